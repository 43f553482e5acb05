"""Alignments that users bring, as CTMs or TextGrids, put on each utterance's own clock."""

import re
import unicodedata
from collections import Counter
from collections.abc import Container
from functools import cache
from pathlib import Path

from earmark.config import Align
from earmark.corpus.ctm import Token, read_ctm
from earmark.corpus.textgrids import Tier, read_textgrid
from earmark.corpus.utterance import Utterance
from earmark.errors import Problems, UserError
from earmark.store.stamps import files_under

OVERSHOOT_S = 0.05
_NOT_WORDS = {"", "sil", "sp", "<sil>", "!sil", "<eps>", "<s>", "</s>", "<p:>", "_", "#"}
_WORD_TIER = re.compile(r"word|\bmots?\b|^ort", re.IGNORECASE)
_PHONE_TIER = re.compile(r"(?<![a-z])phon|(?-i:Phon)|^mau$|segment", re.IGNORECASE)

Tiers = dict[str, list[Token]]


def read_given(
    settings: Align, utterances: list[Utterance], remarks: list[str]
) -> tuple[Tiers, Tiers]:
    """Words and phones, by utterance id. What cannot be used is left out, with a remark."""
    if settings.words is None:
        return {}, {}
    if settings.words.is_dir() or settings.words.suffix.lower() == ".textgrid":
        files = _textgrids_by_name(settings.words)
        keys = _keys(settings.words, utterances, files)
        grids = [(u, files[keys[u.id]]) for u in utterances if u.id in keys]
        words, phones = _read_textgrids(settings, grids, remarks)
    else:
        ctm = read_ctm(settings.words)
        keys = _keys(settings.words, utterances, ctm)
        words, phones = {id: ctm[key] for id, key in keys.items()}, {}
    if settings.phones:
        ctm = read_ctm(settings.phones)
        phones = {id: ctm.get(key, []) for id, key in keys.items()}
    words = {
        id: [t for t in tier if t.label.lower() not in _NOT_WORDS] for id, tier in words.items()
    }

    own = [(u, words[u.id]) for u in utterances if keys.get(u.id) in (u.id, u.name)]
    from_recording = _timed_from_recording(settings, own)
    found: tuple[Tiers, Tiers] = {}, {}
    for u in utterances:
        if u.id not in keys:
            continue
        whole_recording = keys[u.id] not in (u.id, u.name)
        for source, target in zip((words, phones), found, strict=True):
            tokens = source.get(u.id, [])
            if whole_recording or from_recording:
                tokens = [
                    t._replace(start=t.start - u.offset, end=t.end - u.offset) for t in tokens
                ]
            if whole_recording:
                tokens = [t for t in tokens if 0 <= (t.start + t.end) / 2 <= u.duration]
            if tokens := _fitted(tokens, u, remarks):
                target[u.id] = tokens
    return found


def _keys(path: Path, utterances: list[Utterance], known: Container[str]) -> dict[str, str]:
    """By utterance id, the name that the user's files give to it or to its recording."""
    keys = {}
    for u in utterances:
        names = (u.id, u.name, f"{u.speaker_name}/{u.recording}", u.recording)
        if key := next((name for name in names if name in known), None):
            keys[u.id] = key
    if not keys:
        raise UserError(
            f"{path}: none of its ids is an utterance or a recording of this corpus."
            f" Use ids such as {utterances[0].name}, or the recordings' file names."
        )
    starts: dict[tuple[str, float], Utterance] = {}
    for u in utterances:
        if u.id in keys and (other := starts.setdefault((keys[u.id], u.offset), u)) is not u:
            raise UserError(
                f"{path}: {keys[u.id]} could mean {other.name} or {u.name}, whose recordings have"
                " one name. Use those ids, or give each speaker's TextGrids a folder."
            )
    return keys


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


def _textgrids_by_name(folder: Path) -> dict[str, Path]:
    return {
        unicodedata.normalize("NFC", name): path
        for path in files_under(folder)
        if path.suffix.lower() == ".textgrid" and not path.name.startswith(".")
        for name in (path.stem, f"{path.parent.name}/{path.stem}")
    }


def _read_textgrids(
    settings: Align, grids: list[tuple[Utterance, Path]], remarks: list[str]
) -> tuple[Tiers, Tiers]:
    """One tier of words and at most one of phones, by utterance id."""
    read, problems = cache(read_textgrid), Problems()
    for path in dict.fromkeys(path for _, path in grids):
        try:
            read(path)
        except UserError as error:
            problems.messages.append(str(error))
    problems.raise_if_any()

    found: tuple[Tiers, Tiers] = {}, {}
    used: tuple[Counter[str], Counter[str]] = Counter(), Counter()
    for u, path in grids:
        words = _word_tier(path, read(path), settings.word_tier, u.speaker_name)
        phones = _phone_tier(path, read(path), settings.phone_tier, words) if words else None
        for tier, target, names in zip((words, phones), found, used, strict=True):
            target[u.id] = tier.tokens if tier else []
            names.update([tier.name] if tier else [])
    for level, names in zip(("word", "phone"), used, strict=True):
        if names and not (level == "phone" and settings.phones):
            listed = ", ".join(f'"{name}" ({count})' for name, count in names.most_common(3))
            remarks.append(
                f"{settings.words}: the utterances' {level}s are from the tier {listed}"
                f"{', and others' * (len(names) > 3)}. align.{level}_tier chooses another."
            )
    if not used[0]:
        remarks.append(f"{settings.words}: no tier of words was found. Set align.word_tier.")
    return found


def _word_tier(path: Path, tiers: list[Tier], chosen: str | None, speaker: str) -> Tier | None:
    """Of several, the speaker's own, or else the plain one. Another's words would be wrong."""
    if chosen:
        return _chosen(path, tiers, chosen, "word_tier")
    filled = [tier for tier in tiers if tier.tokens]
    named = re.compile(rf"(?<![^\W_]){re.escape(speaker)}(?![^\W_])", re.IGNORECASE)
    likely = [tier for tier in tiers if _WORD_TIER.search(tier.name)]
    if not likely:  # tiers are then usually named for speakers, and hold words or whole sentences
        has_phones = any(_PHONE_TIER.search(tier.name) for tier in tiers)
        likely = [tier for tier in tiers if named.fullmatch(tier.name) or not has_phones]
    own = [tier for tier in likely if named.search(tier.name)]
    likely = [tier for tier in own or likely if tier in filled]
    likely = [tier for tier in likely if not _whose(tier)] or likely
    if len(likely) > 1:
        raise UserError(
            f"{path}: the words of {speaker} could be in {_listed(likely)}."
            " Set align.word_tier to one name or number."
        )
    return likely[0] if likely else None


def _phone_tier(path: Path, tiers: list[Tier], chosen: str | None, words: Tier) -> Tier | None:
    """The first that goes with the words. Two transcriptions of one voice share their times."""
    if chosen:
        return _chosen(path, tiers, chosen, "phone_tier")
    voices = {_whose(tier) for tier in tiers if _WORD_TIER.search(tier.name)} - {frozenset()}
    likely = [
        tier
        for tier in tiers
        if tier.tokens and tier is not words and _PHONE_TIER.search(tier.name)
        if not _WORD_TIER.search(tier.name) and _whose(tier) not in voices - {_whose(words)}
    ]
    return min(likely, key=lambda tier: _whose(tier) != _whose(words), default=None)


def _whose(tier: Tier) -> frozenset[str]:
    """What its name says beside its level: "Ada - words" is Ada's."""
    parts = re.findall(r"[^\W_]+", tier.name.lower())
    return frozenset(p for p in parts if not (_WORD_TIER.match(p) or _PHONE_TIER.match(p)))


def _chosen(path: Path, tiers: list[Tier], chosen: str, setting: str) -> Tier:
    named = [tier for tier in tiers if tier.name.casefold() == chosen.strip().casefold()]
    named = named or [tier for tier in tiers if str(tier.number) == chosen]
    if len(named) != 1:
        raise UserError(
            f'{path}: align.{setting} is "{chosen}", which names {len(named)} of its interval'
            f" tiers. Use the name or number of {_listed(tiers)}."
        )
    return named[0]


def _listed(tiers: list[Tier]) -> str:
    return " or ".join(f'tier {tier.number} "{tier.name}"' for tier in tiers)
