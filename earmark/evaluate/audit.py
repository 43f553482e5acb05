"""Is it the speech, or the way that it was recorded? Confounds, judged as the systems are."""

import re
from collections.abc import Iterator

import numpy as np

from earmark.corpus.utterance import Quality, Utterance
from earmark.evaluate.background import MEASURES
from earmark.evaluate.comparison import Judged
from earmark.evaluate.metadata import Traits
from earmark.evaluate.probes import Measures, prompt_measures
from earmark.evaluate.results import LENGTH, YARDSTICKS, Audit, Comparison, Lead, Probe, best_r
from earmark.wording import count, listed

ALPHA = 0.05
SMALLEST_R = 0.2  # thousands of speakers would make any trifle significant
_BEATEN = "Every system beats it, but may still draw on it."

PROBES_EXPLAINED = (
    "Each probe predicts the rating from one thing alone. Its r and p come from a direct fit to the"
    f" tested speakers. It counts when r is at least {SMALLEST_R} and p, corrected for the number"
    f" of probes, is under {ALPHA}."
)


class Confounds:
    """What each probe knows of the speech. All scales share it."""

    def __init__(
        self,
        speech: list[Utterance],
        traits: Traits,
        backgrounds: dict[str, list[float]] | None,
        language: str,
    ) -> None:
        self.traits, self.titles = traits, {LENGTH: YARDSTICKS[LENGTH]}
        self.measures: dict[str, Measures] = {}
        self.without_non_speech = 0
        if any(u.quality != Quality() for u in speech):
            self._add("level", "speech level", Measures.of(speech, lambda u: u.quality.level_db))
            ratios = Measures.of(speech, lambda u: u.quality.snr_db)
            self._add("snr", "signal-to-noise ratio", ratios)
        if backgrounds is not None:
            sounds = Measures.of(speech, lambda u: backgrounds.get(u.id, [np.nan] * MEASURES))
            self._add("non_speech", "non-speech sound", sounds)
            self.without_non_speech = sum(u.id not in backgrounds for u in speech)
        if prompts := prompt_measures(speech, language):
            self._add("prompt", "choice of prompts", prompts)
        for number, trait in enumerate(traits.usable, start=1):
            # The name is also a folder's, so it takes only plain letters from the user's text.
            name = f"column{number}_{re.sub('[^a-z0-9]+', '_', trait.column.casefold())[:30]}"
            cells = Measures.of(speech, trait.measure, ends_in_number=trait.middle is not None)
            self._add(name.rstrip("_"), f"column “{' '.join(trait.column.split())}”", cells)

    def _add(self, name: str, title: str, measures: Measures) -> None:
        self.titles[name], self.measures[name] = title, measures


def audit(
    judged: Judged, systems: list[str], confounds: Confounds, patients: Comparison | None
) -> Audit:
    """`judged` holds the systems and every probe."""
    tests = [judged.direct[name] for name in confounds.titles]
    ps, varies = np.array([test.p for test in tests]), [test.dims > 0 for test in tests]
    ps[varies] = holm(ps[varies])  # a constant cannot raise a false alarm
    probes = {}
    for (name, title), p in zip(confounds.titles.items(), ps.tolist(), strict=True):
        utterance, speaker = judged.systems[name]["utterance"], judged.systems[name]["speaker"]
        predicts = p < ALPHA and (best_r(speaker).value or 0) >= SMALLEST_R
        probes[name] = Probe(
            title=title, p=p, predicts=predicts, utterance=utterance, speaker=speaker
        )

    def lead(system: str, probe: str) -> Lead:
        gap = judged.lead(system, probe, "speaker", "pearson")
        return Lead(**gap.model_dump(exclude_unset=True), beats=gap.above_zero)

    margins = {system: {name: lead(system, name) for name in probes} for system in systems}
    return Audit(
        probes=probes,
        margins=margins,
        skipped_columns=confounds.traits.skipped,
        restating_columns=confounds.traits.restating,
        without_non_speech=confounds.without_non_speech,
        patients=patients,
        findings=_findings(probes, margins),
    )


def holm(ps: np.ndarray) -> np.ndarray:
    """Each p, corrected for how many there are (Holm 1979)."""
    order = np.argsort(ps, kind="stable")
    corrected = np.maximum.accumulate(ps[order] * np.arange(len(ps), 0, -1)).clip(max=1)
    return corrected[np.argsort(order)]


def _findings(probes: dict[str, Probe], margins: dict[str, dict[str, Lead]]) -> list[str]:
    """A warning for each confound that predicts the rating, the strongest first."""
    sentences = []
    for name, probe in sorted(probes.items(), key=lambda each: -(each[1].r.value or 0)):
        if not probe.predicts:
            continue
        sentence = f"The {probe.title} alone predicts the rating (speaker r {probe.r.value:.2f})."
        if behind := [system for system, leads in margins.items() if not leads[name].beats]:
            sentences.append(
                f"{sentence} {_do_not(behind)} beat it, and so may be measuring that instead of"
                " the speech."
            )
        else:
            sentences.append(f"{sentence} {_BEATEN}")
    return sentences


def joint_findings(audits: dict[str, Audit]) -> Iterator[str]:
    """A warning for each confound, however many scales it predicts. `audits` are by scale."""
    for name, probe in next(iter(audits.values())).probes.items() if audits else ():
        if not (found := {s: a for s, a in audits.items() if a.probes[name].predicts}):
            continue
        rs = listed(f"{s} (speaker r {a.probes[name].r.value:.2f})" for s, a in found.items())
        behind = [
            f"{system} on {scale}"
            for scale, each in found.items()
            for system, leads in each.margins.items()
            if not leads[name].beats
        ]
        doubt = f"These do not clearly beat it, and may be measuring it: {listed(behind)}."
        yield f"The {probe.title} alone predicts {rs}. {doubt if behind else _BEATEN}"


def remarks(audit: Audit) -> list[str]:
    """What a reader of the audit should know, but needs no warning of."""
    sentences = []
    if not audit.findings:
        sentences.append("No probe was found to predict the rating.")
        if behind := [name for name, leads in audit.margins.items() if not beats_all(leads)]:
            sentences[0] += f" Even so, {_do_not(behind)} beat them all."
    for columns, reason in (
        (audit.skipped_columns, "as ids, free text or constants"),
        (audit.restating_columns, "since they restate the ratings"),
    ):
        if columns:
            sentences.append(f"Left out, {reason}: {listed(f'“{each}”' for each in columns)}.")
    if missing := audit.without_non_speech:
        sentences.append(
            f"In {count(missing, 'utterance')}, no stretch lay far enough from speech for the"
            " non-speech probe to hear."
        )
    return sentences


def beats_all(leads: dict[str, Lead]) -> bool:
    return all(lead.beats for lead in leads.values())


def _do_not(systems: list[str]) -> str:
    return f"{listed(systems)} {'does' if len(systems) == 1 else 'do'} not clearly"
