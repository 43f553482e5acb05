"""Errors that the user can mend. The command line prints them without a traceback."""

import re

_FEW = 10  # so many problems are all listed
_EXAMPLES, _MOST_KINDS = 3, 40


class UserError(Exception):
    """Bad input or a stale output. The message names the place, the cause and the cure."""


class Problems:
    """Collects faults, so that one run lists all of them."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    def add(self, place: object, message: object) -> None:
        self.messages.append(f"{place}: {message}")

    def raise_if_any(self) -> None:
        lines = messages = list(dict.fromkeys(self.messages))
        if len(messages) > _FEW:
            lines = [line for kind in _by_kind(messages)[:_MOST_KINDS] for line in _summary(kind)]
        if len(messages) > 1:
            lines = [*lines, f"{len(messages):,} problems in all."]
        if lines:
            raise UserError("\n".join(lines))


def _by_kind(messages: list[str]) -> list[list[str]]:
    """Messages of one kind end in the same cure, and share most of their plain words."""
    kinds: list[list[str]] = []
    by_cure: dict[tuple[str, ...], list[tuple[set[str], list[str]]]] = {}
    for message in messages:
        unquoted = re.sub(r'"[^"]*"', "", message.partition(": ")[2] or message)
        words = [word for word in unquoted.split() if re.fullmatch(r"[A-Za-z][a-z]*[.,]?", word)]
        plain, known = set(words), by_cure.setdefault(tuple(words[-2:]), [])
        alike = (kind for other, kind in known if 2 * len(plain & other) >= len(plain | other))
        if (kind := next(alike, None)) is None:
            kinds.append(kind := [])
            known.append((plain, kind))
        kind.append(message)
    return kinds


def _summary(kind: list[str]) -> list[str]:
    if len(kind) <= _EXAMPLES:
        return kind
    places = list(dict.fromkeys(message.partition(": ")[0] for message in kind))[1:_EXAMPLES]
    examples = f", as at {' and '.join(places)}" if places else ""
    return [f"{kind[0]} ({len(kind):,} problems of this kind{examples})"]
