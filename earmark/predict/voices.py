"""Leaving only the patient's takes to be scored: cutting sittings, and taking out other voices."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from earmark.align.cutting.cutter import Cutter
from earmark.align.cutting.script import Script, held_vowel
from earmark.align.cutting.single import find_other_voice, without_other_voice
from earmark.align.cutting.takes import Cuts
from earmark.corpus.decoding import cut_clips
from earmark.errors import UserError
from earmark.features import acoustic
from earmark.jobs.forks import spread
from earmark.predict.inputs import Item, Log
from earmark.predict.screening import Usual, measure
from earmark.predict.takes import Take

if TYPE_CHECKING:
    from earmark.features.pretrained.whisper import Whisper

# Times a prompt's length. With less speech, a recording is one take if it has its prompt, or if
# listening to it would take a download that nobody asked for.
_WITH_TEXT, _WORTH_A_DOWNLOAD = 2.0, 2.5


@dataclass
class Voices:
    language: str
    whisper: "Callable[[], Whisper]"
    has_whisper: bool  # the model scores with it anyway
    patient: str = "auto"

    def cut_sittings(
        self,
        items: list[Item],
        script: Script,
        was_asked: bool,
        jobs: int,
        on_progress: Callable[[float, int], object] | None,
        log: Log,
    ) -> list[Item]:
        """The items, with each sitting's takes in its place."""
        cutter, found = Cutter(script, self.whisper, self.patient), dict[str, Cuts | UserError]()
        bare = 0.0 if was_asked or self.has_whisper else _WORTH_A_DOWNLOAD
        for own, least in (
            ([item for item in items if not item.text], bare),
            ([item for item in items if item.text and was_asked], _WITH_TEXT),
        ):
            tell = partial(_tell, on_progress, len(own))
            entries = [item.entry for item in own]
            each = cutter.cut_entries(entries, least, partial(spread, jobs=jobs), tell)
            found |= zip((item.id for item in own), each, strict=True)
            tell(len(own))
        kept = []
        for item in items:
            cuts = found.get(item.id)
            # If it could not be read, reading it again gives the usual message.
            if not isinstance(cuts, Cuts) or self._has_only_false_vowels(item, cuts, script):
                kept.append(item)
            elif not cuts.is_sitting:
                sure = [take.text for take in cuts.takes if not take.doubt]
                kept.append(replace(item, text=item.text or "".join(sure) * (len(sure) == 1)))
            elif not cuts.takes:
                cure = "If it is the patient's, give --patient only."
                log.refuse(item, "only another voice says the prompts.", cure)
            else:
                kept += _items(item, cuts)
                _log_cuts(item, cuts, log)
        return kept

    def _has_only_false_vowels(self, item: Item, cuts: Cuts, script: Script) -> bool:
        """Words that are not on the list can pass for its vowels, and would score as bad ones."""
        has_words = any(part.words for part in script.parts)
        are_vowels = [held_vowel(take.text, self.language) for take in cuts.takes]
        if not (has_words and are_vowels and all(are_vowels)):
            return False
        takes = list(_items(item, cuts)) if cuts.is_sitting else [item]
        clips = (c for c in cut_clips([t.entry for t in takes]) if not isinstance(c, UserError))
        return not any(acoustic.is_sustained(acoustic.measure(pcm)) for pcm, _ in clips)

    def alone(self, takes: Iterable[Take], usual: Usual, log: Log) -> Iterator[Take]:
        """The takes with any other voice silenced, less those that cannot be parted from it."""
        for take in takes:
            item, cut = take.item, self._cut if self.has_whisper else None
            is_checked = self.patient in ("auto", "second") and not item.is_cut
            if not (
                is_checked and (other := find_other_voice(take.pcm, item.text, self.language, cut))
            ):
                yield take
            elif other.patient:
                start, end = (item.entry.start + time for time in other.patient)
                log.aside(item, "Only this was scored, since another voice speaks too.", start, end)
                log.notes.append(
                    f"{item.id} holds another voice, so only {start:.1f} to {end:.1f} s was scored."
                    " If both are the patient's, give --patient only."
                )
                pcm = without_other_voice(take.pcm, other.patient)
                flags = usual.flags(measure(np.trim_zeros(pcm), take.utterance.quality))
                yield replace(take, pcm=pcm, flags=tuple(flags))
            else:
                log.refuse(
                    item,
                    "two voices speak, and the patient's take could not be cut out.",
                    "Give its start and end in a sheet, or the list as --prompts. If only the"
                    " patient speaks, give --patient only.",
                )

    def _cut(self, script: Script, pcm: np.ndarray) -> Cuts:
        return Cutter(script, self.whisper, self.patient).cut(pcm)


def _tell(on_progress: Callable[[float, int], object] | None, total: int, done: float) -> None:
    if on_progress:
        on_progress(done, total)


def _log_cuts(item: Item, cuts: Cuts, log: Log) -> None:
    log.notes.append(f"{item.id} was cut into {len(cuts.takes)} takes.")
    log.notes += [f"{item.id}: {line}." for line in cuts.remarks()]
    for take in cuts.others:
        log.aside(item, "Cut out: another voice.", take.start, take.end)
    for take in cuts.repeats:
        log.aside(item, "Cut out: a further attempt at a prompt.", take.start, take.end)
    for take in (take for take in cuts.takes if take.doubt):
        log.aside(item, f"Listen to “{take.text}”: {take.doubt}.", take.start, take.end)
    for line in cuts.missing:
        log.aside(item, f"Not found: “{line}”.")
    if cuts.doubt:
        log.aside(item, f"Listen to it: {cuts.doubt.partition(';')[0]}.")


def _items(sitting: Item, cuts: Cuts) -> Iterator[Item]:
    row = replace(sitting.entry.row, cells=sitting.entry.row.cells | {"phones": ""})
    for take in cuts.takes:
        entry = replace(sitting.entry, row=row, start=take.start, end=take.end)
        id = f"{sitting.id} {take.start:g}-{take.end:g} s"
        yield replace(sitting, entry=entry, id=id, text=take.text, is_cut=True)
