"""Takes that a person has marked, in a TextGrid or in ELAN."""

import re
from pathlib import Path

from earmark.align.cutting.script import Script
from earmark.align.cutting.takes import Cuts, Take
from earmark.corpus.ctm import Token
from earmark.corpus.elan import read_eaf, read_tab_delimited
from earmark.corpus.textgrids import Tier, read_textgrid, write_textgrid
from earmark.errors import UserError
from earmark.wording import count, listed

READERS = {".textgrid": read_textgrid, ".eaf": read_eaf} | dict.fromkeys(
    (".txt", ".tsv", ".tab"), read_tab_delimited
)
TAKES = "takes"  # the tier that is read back
_PATIENT = re.compile(r"(?i)^takes$|patient|client|subject|child|\b(pat|par|chi|pt|participant)\b")
_CLINICIAN = re.compile(
    r"(?i)clinic|therap|examin|experiment|investig|interviewer|doctor|orthophon|logop"
    r"|\b(slp|slt|inv|exa?|dr|other|check)\b"
)
_MOST_WORDS = 200


def write_marks(path: Path, cuts: Cuts) -> None:
    def token(take: Take, label: str) -> Token:
        return Token(take.start, take.end, label)

    other = [token(take, f"earlier try: {take.text}") for take in cuts.repeats]
    other += [token(take, f"other voice: {take.text}".removesuffix(": ")) for take in cuts.others]
    other.sort()
    apart = [
        t
        for n, t in enumerate(other)
        if all(t.start >= each.end for each in other[max(n - 9, 0) : n])
    ]
    tiers = {
        TAKES: [token(take, take.text) for take in cuts.takes],
        "check": [token(take, take.doubt) for take in cuts.takes if take.doubt],
        "other": apart,
    }
    write_textgrid(path, cuts.seconds, tiers)


def read_marks(path: Path, script: Script, speaker: str, tier: str | None) -> Cuts:
    """Every interval that names a prompt is a take. `seconds` is left at 0."""
    tiers = READERS.get(path.suffix.lower(), read_tab_delimited)(path)
    found = [(each, *_takes(each.tokens, script)) for each in tiers]
    named = [each for each in found if tier in (each[0].name, str(each[0].number))]
    named = named or [each for each in found if tier and tier in each[0].name.split()]
    ours = [each for each in found if each[0].name == TAKES]
    if tier and not (named or ours):
        raise UserError(f'{path} has no tier "{tier}". Give --tier one of {_names(tiers)}.')
    _, takes, strays = (named or ours or [_patients(path, found, speaker)])[0]
    cuts = Cuts(0.0, takes, missing=script.missing(take.text for take in takes))
    if strays:
        examples = listed((f'"{each.label[:40]}" at {each.start:.1f} s' for each in strays), 3)
        cuts.doubt = f"left out {count(len(strays), 'label')} that the list lacks: {examples}"
    return cuts


_Found = tuple[Tier, list[Take], list[Token]]


def _patients(path: Path, found: list[_Found], speaker: str) -> _Found:
    own = [each for each in found if each[1] and not _CLINICIAN.search(each[0].name)]
    if not own:
        raise NoMarks(
            f"{path}: no tier of the patient's has a prompt as a label. Label each take with its"
            " prompt, or name the tier with --tier."
        )
    speakers = re.compile(rf"(?i)(?<![^\W_]){re.escape(speaker)}(?![^\W_])")
    for name in (speakers, _PATIENT):
        own = [each for each in own if name.search(each[0].name)] or own
    # A tier of sentences and one of their words mark the same takes.
    most = max(own, key=lambda each: (len(each[1]), -len(each[0].tokens)))
    if not all(
        any(a.start < b.end and b.start < a.end for b in most[1]) for _, t, _ in own for a in t
    ):
        raise UserError(
            f"{path}: the tiers {_names([each[0] for each in own])} each have prompts. Name the"
            " patient's with --tier."
        )
    return most


class NoMarks(UserError):
    """The file is about something else."""


def _takes(tokens: list[Token], script: Script) -> tuple[list[Take], list[Token]]:
    """A take may be one interval, or one for each word. Also, the labels that are neither."""
    takes, strays, at = [], [], 0
    while at < len(tokens):
        labels, found = "", None
        for end, token in enumerate(tokens[at : at + _MOST_WORDS], at + 1):
            labels = f"{labels} {token.label}"
            if text := script.written(labels):
                found = end, text
            if (found and end == at + 1) or not script.may_begin(labels):
                break
        if found:
            takes.append(Take(tokens[at].start, tokens[found[0] - 1].end, found[1]))
        else:
            strays.append(tokens[at])
        at = found[0] if found else at + 1
    return takes, strays


def _names(tiers: list[Tier]) -> str:
    return listed(f'"{tier.name}"' for tier in tiers)
