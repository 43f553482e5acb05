"""The scores of recordings, words and phones as TextGrids, to be opened beside the sound."""

from collections.abc import Iterable
from pathlib import Path

from earmark.corpus.audio import decode
from earmark.corpus.ctm import Token
from earmark.corpus.textgrids import write_textgrid
from earmark.corpus.utterance import RATE
from earmark.predict.results import RecordingScore, Scores
from earmark.predict.takes import grouped
from earmark.report.naming import file_names
from earmark.systems.base import PhoneScore, WordScore
from earmark.wording import count

SUFFIX = ".scores.TextGrid"  # so that the user's own, beside the sound, is never written over


def write_textgrids(scores: Scores, folder: Path) -> str:
    """One for each audio file, and more where its recordings overlap. Says what was written."""
    grids: dict[str, list[RecordingScore]] = {}
    firsts = (each for each in scores.recordings if each.scale == scores.scale.name)
    for own in grouped(firsts, lambda each: each.audio):
        layers: list[list[RecordingScore]] = []
        for each in sorted(own, key=lambda each: each.start):
            if (free := next((x for x in layers if x[-1].end <= each.start + 1e-3), None)) is None:
                layers.append(free := [])
            free.append(each)
        grids |= {f"{n} {own[0].audio}": layer for n, layer in enumerate(layers)}

    names = file_names({key: Path(own[0].audio).stem for key, own in grids.items()})
    for key, own in grids.items():
        words = [word for each in own for word in each.word_details]
        phones = [phone for word in words for phone in word.phones]
        seconds = own[-1].end
        if (audio := Path(own[0].audio)).is_file():
            seconds = decode(audio).channels.shape[1] / RATE
        tiers = {}
        for name, parts, labels in (
            ("prompt", own, [each.text for each in own]),
            ("word", words, [each.word for each in words]),
            ("phone", phones, [each.phone for each in phones]),
        ):
            values = ["" if each.score is None else f"{each.score:.2f}" for each in parts]
            tiers[f"{name}s"] = _tokens(parts, labels, seconds)
            tiers[f"{name} scores"] = _tokens(parts, values, seconds)
        write_textgrid(folder / f"{names[key]}{SUFFIX}", seconds, tiers)

    is_timed = any(w.start is not None for each in scores.recordings for w in each.word_details)
    lack = " They have no words, since this model did not time any." * (not is_timed)
    return f"Wrote {count(len(grids), 'TextGrid')} in {folder}.{lack}"


def _tokens(
    parts: Iterable[RecordingScore | WordScore | PhoneScore], labels: list[str], seconds: float
) -> list[Token]:
    """Those that have times. Rounding must not make two overlap."""
    tokens, reached = [], 0.0
    for part, label in zip(parts, labels, strict=True):
        if part.start is not None and part.end is not None:
            start, end = max(part.start, reached), min(part.end, seconds)
            if start < end:
                tokens.append(Token(start, reached := end, label))
    return tokens
