"""What the audit found, in sentences. `quote` makes a user's text safe for where they will go."""

from collections.abc import Callable, Iterable
from typing import Any

from earmark.wording import count

ALPHA = 0.05
SMALLEST_R = 0.2  # thousands of speakers would make any trifle significant

PROBES_EXPLAINED = (
    "Each probe predicts the rating from one thing alone, under the same folds as the systems. It"
    f" counts when its speaker r is at least {SMALLEST_R} and its p, corrected for the number of"
    f" probes, is under {ALPHA}. A negative r is an artefact of pooling folds, and means chance."
)


def findings(audit: dict[str, Any], quote: Callable[[str], str] = str) -> list[str]:
    """A warning for each confound that predicts the rating, the strongest first."""
    sentences = []
    for name in sorted(audit["probes"], key=lambda name: -_strength(audit, name)):
        if not audit["probes"][name]["predicts"]:
            continue
        sentence = (
            f"The {quote(audit['probes'][name]['title'])} alone predicts the rating"
            f" (speaker r {_strength(audit, name):.2f})."
        )
        if behind := _behind(audit, name):
            sentences.append(
                f"{sentence} {_do_not(behind)} beat it, and so may be measuring that instead of"
                " the speech."
            )
        else:
            sentences.append(f"{sentence} Every system beats it, but may still draw on it.")
    return sentences


def remarks(audit: dict[str, Any], quote: Callable[[str], str] = str) -> list[str]:
    """What a reader of the audit should know, but needs no warning of."""
    sentences = []
    if not any(probe["predicts"] for probe in audit["probes"].values()):
        sentences.append("No probe was found to predict the rating.")
        if behind := [n for n, gaps in audit["margins"].items() if not beats_all(gaps)]:
            sentences.append(f"Even so, {_do_not(behind)} beat them all.")
    if audit["skipped_columns"]:
        columns = listed(f"“{quote(column)}”" for column in audit["skipped_columns"])
        sentences.append(f"Left out, as ids, free text or constants: {columns}.")
    if missing := audit["without_non_speech"]:
        sentences.append(
            f"In {count(missing, 'utterance')}, no stretch lay far enough from speech for the"
            " non-speech probe to hear."
        )
    return sentences


def beats_all(margins: dict[str, Any]) -> bool:
    return all(margin["beats"] for margin in margins.values())


def listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def _strength(audit: dict[str, Any], probe: str) -> float:
    r = audit["probes"][probe]["speaker"]["pearson"]["value"]
    return -1 if r is None else r


def _behind(audit: dict[str, Any], probe: str) -> list[str]:
    return [name for name, margins in audit["margins"].items() if not margins[probe]["beats"]]


def _do_not(systems: list[str]) -> str:
    return f"{listed(systems)} {'does' if len(systems) == 1 else 'do'} not clearly"
