"""Alignments that users bring, as CTMs or TextGrids, put on each utterance's own clock."""

import re
import unicodedata
from pathlib import Path

from earmark.config import Align
from earmark.corpus.ctm import Token, read_ctm
from earmark.corpus.utterance import Utterance
from earmark.errors import Problems, UserError
from earmark.store.stamps import files_under
from earmark.store.text import read_text

OVERSHOOT_S = 0.05
_NOT_WORDS = {"", "sil", "sp", "<sil>", "!sil", "<eps>", "<s>", "</s>", "<p:>", "_", "#"}
_TIER_NAMES = {"words": "word|^mots?$|^ort", "phones": "phon|^mau$|segment"}

Tiers = dict[str, list[Token]]


def read_given(
    settings: Align, utterances: list[Utterance], remarks: list[str]
) -> tuple[Tiers, Tiers]:
    """Words and phones, by utterance id. What cannot be used is left out, with a remark."""
    if settings.words is None:
        return {}, {}
    if settings.words.is_dir() or settings.words.suffix.lower() == ".textgrid":
        words, phones = _read_textgrids(settings.words)
    else:
        words, phones = read_ctm(settings.words), {}
    phones = read_ctm(settings.phones) if settings.phones else phones
    words = {
        key: [t for t in tier if t.label.lower() not in _NOT_WORDS] for key, tier in words.items()
    }

    keys = {u.id: key for u in utterances if (key := _key(u, words))}
    if not keys:
        raise UserError(
            f"{settings.words}: none of its ids is an utterance or a recording of this corpus."
            f" Use ids such as {utterances[0].name}, or the recordings' file names."
        )
    _refuse_shared_names(settings.words, utterances, keys)
    own = [(u, words[keys[u.id]]) for u in utterances if keys.get(u.id) in (u.id, u.name)]
    from_recording = _timed_from_recording(settings, own)
    found: tuple[Tiers, Tiers] = {}, {}
    for u in utterances:
        if u.id not in keys:
            continue
        whole_recording = keys[u.id] not in (u.id, u.name)
        for source, target in zip((words, phones), found, strict=True):
            tokens = source.get(keys[u.id], [])
            if whole_recording or from_recording:
                tokens = [
                    t._replace(start=t.start - u.offset, end=t.end - u.offset) for t in tokens
                ]
            if whole_recording:
                tokens = [t for t in tokens if 0 <= (t.start + t.end) / 2 <= u.duration]
            if tokens := _fitted(tokens, u, remarks):
                target[u.id] = tokens
    return found


def _key(utterance: Utterance, tiers: Tiers) -> str | None:
    in_folder = f"{utterance.speaker_name}/{utterance.recording}"
    names = (utterance.id, utterance.name, in_folder, utterance.recording)
    return next((name for name in names if name in tiers), None)


def _refuse_shared_names(path: Path, utterances: list[Utterance], keys: dict[str, str]) -> None:
    starts: dict[tuple[str, float], Utterance] = {}
    for u in utterances:
        if u.id in keys and (other := starts.setdefault((keys[u.id], u.offset), u)) is not u:
            raise UserError(
                f"{path}: {keys[u.id]} could mean {other.name} or {u.name}, whose recordings have"
                " one name. Use those ids, or give each speaker's TextGrids a folder."
            )


def _timed_from_recording(settings: Align, tiers: list[tuple[Utterance, list[Token]]]) -> bool:
    """Tools differ in whether a segment's times count from its start or from its recording's."""
    if settings.times_from != "auto":
        return settings.times_from == "recording"
    segments = [(u, tokens) for u, tokens in tiers if u.offset > 0 and tokens]

    def fits(tokens: list[Token], start: float, duration: float) -> bool:
        return all(-OVERSHOOT_S <= (t.start + t.end) / 2 - start <= duration for t in tokens)

    own = sum(fits(tokens, 0, u.duration) for u, tokens in segments)
    recording = sum(fits(tokens, u.offset, u.duration) for u, tokens in segments)
    if own == recording > 0:
        raise UserError(
            f"{settings.words}: its times fit whether they count from each segment or from its"
            " recording. Set align.times_from to utterance or recording."
        )
    return recording > own


def _fitted(tokens: list[Token], utterance: Utterance, remarks: list[str]) -> list[Token]:
    """Small overshoots and overlaps are trimmed. A larger one spoils the utterance's whole tier."""
    fitted, reached = [], 0.0
    for token in sorted(tokens):
        start, end = max(token.start, reached), min(token.end, utterance.duration)
        if (excess := max(start - token.start, token.end - end)) > OVERSHOOT_S + 1e-6:
            fault = "runs past the end" if end < token.end else "overlaps what comes before it"
            remarks.append(
                f'{token.place}: "{token.label}" {fault} by {excess:.2f} s,'
                f" so this alignment of {utterance.name} is not used."
            )
            return []
        if " " in token.label:
            remarks.append(
                f"{token.place}: this interval holds several words,"
                f" so {utterance.name} is aligned afresh."
            )
            return []
        if end - start < 0.001:
            remarks.append(f'{token.place}: "{token.label}" lasts no time, and is left out.')
        elif token.label:
            fitted.append(Token(start, end, token.label))
            reached = end
    return fitted


def _read_textgrids(folder: Path) -> tuple[Tiers, Tiers]:
    tiers: dict[str, Tiers] = {"words": {}, "phones": {}}
    problems = Problems()
    for path in files_under(folder):
        if path.suffix.lower() == ".textgrid" and not path.name.startswith("."):
            try:
                for level, tokens in read_textgrid(path).items():
                    for key in (path.stem, f"{path.parent.name}/{path.stem}"):
                        tiers[level][unicodedata.normalize("NFC", key)] = tokens
            except UserError as error:
                problems.messages.append(str(error))
    problems.raise_if_any()
    return tiers["words"], tiers["phones"]


def read_textgrid(path: Path) -> Tiers:
    """Its word and phone tiers. Several speakers' tiers of one level are merged."""
    from praatio.utilities.textgrid_io import parseTextgridStr

    text = read_text(path)
    try:
        grid = parseTextgridStr(text)
        intervals = {
            tier["name"]: [
                Token(float(start), float(end), label.strip(), f"{path}: at {float(start):g} s")
                for start, end, label in tier["entries"]
            ]
            for tier in grid["tiers"]
            if tier["class"] == "IntervalTier"
        }
    except Exception as error:  # praatio's parser raises whatever the damage leads to
        raise UserError(f"{path}: not a text TextGrid ({error}). Save it again in Praat.") from None
    found = {
        level: [
            t for name, tier in intervals.items() if re.search(pattern, name.lower()) for t in tier
        ]
        for level, pattern in _TIER_NAMES.items()
        if any(re.search(pattern, name.lower()) for name in intervals)
    }
    # Otherwise tiers are usually named for speakers, and hold words or whole sentences.
    return found or {"words": [token for tier in intervals.values() for token in tier]}
