"""From a runner's arguments to a line of bash."""

import os
import re
import shlex
from collections.abc import Iterable

OPERATORS = frozenset(["|", "|&", "||", "&&", ";", "&", "(", ")", "{", "}", "!"])
# ">", "2>&1", or ">file" in one argument. A symbol such as "<unk>" is no redirection.
_REDIRECTION = re.compile(r"([0-9]?[<>]&[0-9]|(?:[0-9&]?>>?|<)(?=[^\s<>]*\Z))(\S*)")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*=)(.+)", re.ASCII | re.DOTALL)


def quote(word: str) -> str:
    """One line of bash that stands for exactly this word."""
    if word.isprintable():
        return shlex.quote(word)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"


def command_line(arguments: Iterable[str]) -> str:
    """Pipes, redirections and other operators act, as in Kaldi. All other text is literal."""
    return " ".join(map(_shell_word, arguments))


def _shell_word(argument: str) -> str:
    if argument in OPERATORS:
        return argument
    if match := _REDIRECTION.fullmatch(argument) or _ASSIGNMENT.fullmatch(argument):
        syntax, text = match.groups()
        return syntax + (_quote_path(text) if text else "")
    return _quote_path(argument)


def _quote_path(word: str) -> str:
    """Spell the home directory as a variable, which keeps the user's name out of the logs."""
    home = os.environ.get("HOME", "/")
    if len(home) > 1 and word.startswith(home + "/"):
        return '"$HOME"' + quote(word.removeprefix(home))
    return quote(word)
