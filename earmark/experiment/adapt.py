"""`earmark adapt`: a packed model, recalibrated on a few rated speakers of a new site."""

import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

from earmark.corpus.pcm import read_pcm
from earmark.corpus.twins import MARK_BYTES, mark_of
from earmark.corpus.utterance import Utterance, by_sitting
from earmark.errors import Problems, UserError
from earmark.evaluate.formatting import literal, table
from earmark.experiment.outside import counterpart_of, read_for_judging, score_corpus, trained_on
from earmark.predict.arrays import MARKS, Arrays
from earmark.predict.correction import FEWEST_TO_ADAPT, Correction, correct
from earmark.predict.formats import printable
from earmark.predict.intervals import Intervals
from earmark.predict.manifest import CARD, Manifest, ScaleModel, write_manifest
from earmark.predict.model import load_model
from earmark.predict.results import SpeakerScore
from earmark.ratings.table import Targets
from earmark.store.atomic import write_text
from earmark.store.outputs import Output
from earmark.store.stamps import Stamp, sha256_of
from earmark.wording import count, listed

_METHOD = """\
A mean error (the rating, less the score) is corrected only if it is clearly more than chance, and \
if that lowers the RMSE when each speaker is corrected by the others alone. The widths change only \
if clearly more or fewer than one rating in ten lies outside its interval."""


def adapt(
    path: Path,
    corpus: Path,
    out: Path,
    ratings: Sequence[Path] = (),
    config_file: Path | None = None,
) -> dict[str, Correction]:
    """Write the new model in `out`. Returns what was found, by the name of the model's scale."""
    model, problems = load_model(path), Problems()
    if out.resolve().is_relative_to(model.folder.resolve()):
        raise UserError(f"{out} would change the model that is read. Choose another --dir.")
    config, rated, _ = read_for_judging([model], corpus, ratings, config_file, problems)
    output = Output(out)
    draft = output.begin(Stamp(7, {}))  # with no sources: it is shared with the model
    try:
        rated.decode(draft / ".audio", config, problems)
        print(*rated.lines, sep="\n", flush=True)
        speech, trained = rated.utterances, trained_on(model, rated.utterances)
        if trained and config.twins.check:
            speakers = listed(dict.fromkeys(u.speaker_name for u in trained), 10)
            raise UserError(
                f"{model.folder} has already learnt from recordings of {speakers}, so its errors"
                f" on them are too small to adapt by. Remove those speakers from {corpus} or, if"
                " they are other recordings, set `twins: {check: false}` in the config."
            )
        scores = score_corpus(model, rated, config)
        for error in scores.errors:
            print(printable(error), file=sys.stderr)

        corrections, counterpart = {}, counterpart_of(list(model.systems), config)
        for name, intervals in model.intervals.items():
            targets = rated.ratings.targets(s.name, speech) if (s := counterpart(name)) else {}
            own = [score for score in scores.speakers if score.scale == name]
            if len(errors := _errors(own, intervals, speech, targets)) >= FEWEST_TO_ADAPT:
                corrections[name] = correct(*np.array(errors).T)
        if not corrections:
            raise UserError(
                f"{corpus} has fewer than {FEWEST_TO_ADAPT} speakers with both a rating and a"
                " score, too few to adapt by. Rate more: ten or twenty is a start."
            )
        _write_model(model.folder, model.manifest, corrections, speech, draft)
        said = "\n\n".join(_describe(model.manifest, corrections, speech, trained is not None))
        write_text(draft / CARD, _card(model.folder / CARD, said))
        output.commit()
    finally:
        output.discard()  # it holds the patients' audio
    print("", said, "", f"{out}: the new model. Its {CARD} says this too.", sep="\n")
    return corrections


def _errors(
    scores: list[SpeakerScore], intervals: Intervals, speech: list[Utterance], targets: Targets
) -> list[np.ndarray]:
    """For each speaker, as a mean over visits: their error, and their interval's half-width."""
    sittings, found = by_sitting(u for u in speech if u.id in targets), defaultdict(list)
    for each in scores:
        if own := sittings.get((each.speaker, each.visit)):
            miss = fmean(targets[u.id] for u in own) - each.score
            found[each.speaker].append((miss, intervals.margin(each.items).at(each.score)))
    return [np.mean(visits, axis=0) for visits in found.values()]


def _changes(correction: Correction) -> bool:
    return correction.offset != 0 or correction.stretch != 1


def _corrected(model: ScaleModel, correction: Correction | None) -> ScaleModel:
    if not correction:
        return model
    content = model.model_dump()
    content["offset"] += correction.offset
    for margin in (content["intervals"]["recording"], *content["intervals"]["by_items"]):
        margin["widening"]["centre"] += correction.offset  # each speaker keeps their width
        if correction.stretch != 1:  # then what was measured of the old widths no longer holds
            margin["half_width"] *= correction.stretch
            margin |= dict.fromkeys(("coverage", "worst_third_coverage", "mean_width"))
    return ScaleModel.model_validate(content)


def _write_model(
    source: Path,
    manifest: Manifest,
    corrections: Mapping[str, Correction],
    speech: list[Utterance],
    folder: Path,
) -> None:
    for name in manifest.checksums:
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(source / name, folder / name)
    changed = any(map(_changes, corrections.values()))
    if changed and f"{MARKS}.safetensors" in manifest.checksums:
        new = [list(mark_of(read_pcm(u.audio))) for u in speech]
        marks = sorted([*Arrays(source).read(MARKS)[MARKS].tolist(), *new])
        (arrays := Arrays(folder)).add(MARKS, {MARKS: np.array(marks, np.uint8)})
        arrays.save()
    # If the room caused an offset, controls score as they did; if the raters did, they do not.
    moved = {name for name, each in corrections.items() if each.offset}
    controls = {k: band for k, band in manifest.reference.controls.items() if k not in moved}
    update = {
        "scales": tuple(_corrected(m, corrections.get(m.scale.name)) for m in manifest.scales),
        "simulated": manifest.simulated or (changed and any(u.simulated for u in speech)),
        "reference": manifest.reference.model_copy(update={"controls": controls}),
        "checksums": {name: sha256_of(folder / name) for name in manifest.checksums},
    }
    write_manifest(folder, manifest.model_copy(update=update).model_dump(mode="json"))


def _describe(
    manifest: Manifest,
    corrections: Mapping[str, Correction],
    speech: list[Utterance],
    has_marks: bool,
) -> Iterator[str]:
    def row(name: str) -> list[str]:
        if not (each := corrections.get(name)):
            return [literal(name), f"under {FEWEST_TO_ADAPT}", "", "unchanged", "", "", "unchanged"]
        return [
            literal(name),
            str(each.speakers),
            f"{each.mean_error:+.2f}",
            f"{each.offset:+.2f}" if each.offset else "unchanged",
            f"{each.error_before:.2f}" + f", then {each.error_after:.2f}" * bool(each.offset),
            str(each.outside),
            "unchanged" if each.stretch == 1 else f"{each.stretch:.2f} times as wide",
        ]

    noun = "simulated speaker" if any(u.simulated for u in speech) else "speaker"
    speakers = count(len({u.speaker for u in speech}), noun)
    if not any(map(_changes, corrections.values())):
        yield f"**Nothing was changed**, because on {speakers} of a new site no change helped."
    else:
        yield f"**This model was adapted** to {speakers} of a new site, and is meant for that site."
    header = ["scale", "speakers", "mean error", "scores", "RMSE", "outside", "intervals"]
    yield table(header, [row(each.scale.name) for each in manifest.scales])
    yield _METHOD
    if not has_marks:
        yield "The model keeps no marks to tell whether it was trained on these speakers."
    elif any(map(_changes, corrections.values())):
        yield f"It also keeps a {MARK_BYTES}-byte mark of each of their recordings."


def _card(old: Path, said: str) -> str:
    """The old card, with a section on this after its title."""
    text = old.read_text(encoding="utf-8") if old.is_file() else "# Model card\n\n"
    title, _, rest = text.partition("\n\n")
    return f"{title}\n\n## Adaptation\n\n{said}\n\n## The model before that\n\n{rest}"
