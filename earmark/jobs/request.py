"""Kaldi's runner command line: `[options] [JOB=1:N] LOG COMMAND...`, and the bash that it means."""

import os
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from earmark.errors import UserError
from earmark.jobs.task import Task

MAX_TASKS = 1_000_000
_RANGE = re.compile(r"([A-Za-z_]\w*)=(\d{1,18})(?::(\d{1,18}))?", re.ASCII)
_LEAST = {"num_threads": 1, "max_jobs_run": 1, "gpu": 0}
OPERATORS = frozenset(["|", "|&", "||", "&&", ";", "&", "(", ")", "{", "}", "!"])
# ">", "2>&1", or ">file" in one argument. A symbol such as "<unk>" is no redirection.
_REDIRECTION = re.compile(r"([0-9]?[<>]&[0-9]|(?:[0-9&]?>>?|<)(?=[^\s<>]*\Z))(\S*)")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*=)(.+)", re.ASCII | re.DOTALL)


class Request(NamedTuple):
    options: dict[str, str]  # --num-threads 2 is {"num_threads": "2"}
    queue_flags: list[str]  # one-dash options, such as -p long, are the scheduler's own
    variable: str | None  # JOB
    indices: range
    log: str
    command: list[str]

    @property
    def threads(self) -> int:
        return int(self.options.get("num_threads", 1))

    def tasks(self) -> list[Task]:
        """One task for each index, with the variable replaced in the log and the command."""
        kept = self._folders_named_like_variable()
        words = [_split_at(self.variable, word, kept) for word in (self.log, *self.command)]
        tasks = []
        for index in self.indices:
            log, *command = (str(index).join(pieces) for pieces in words)
            tasks.append(Task(index, Path(log), command_line(command), self.threads))
        if len(tasks) > 1 and tasks[0].log == tasks[1].log:
            raise UserError(
                f"{self.log}: all {len(tasks)} jobs would write to this one log. "
                f"Put {self.variable} in its name."
            )
        return tasks

    def _folders_named_like_variable(self) -> list[str]:
        """Folders such as /home/JOB/work, which we are in or were given, longest first."""
        places = [os.getcwd(), os.environ.get("PWD", ""), __file__, sys.executable]
        places += [os.path.dirname(word) for word in self.command if os.path.isfile(word)]
        if self.variable and self.variable in os.path.basename(self.log):
            places.append(os.path.dirname(self.log))
        paths = [Path(place) for place in places if os.path.isabs(place)]
        folders = {str(folder) for path in paths for folder in (path, *path.parents)}
        named = (folder for folder in folders if self.variable and self.variable in folder)
        return sorted(filter(os.path.isdir, named), key=len, reverse=True)


def parse_request(arguments: Sequence[str]) -> Request:
    """Options may stand on either side of the range, as in Kaldi."""
    rest = list(arguments)
    options: dict[str, str] = {}
    queue_flags: list[str] = []
    variable, indices = None, range(1, 2)

    def value_of(switch: str) -> str:
        if not rest or rest[0].startswith("--"):
            raise UserError(f"{switch} needs a value.")
        return rest.pop(0)

    while rest:
        word = rest.pop(0)
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            _set_option(options, name.replace("-", "_"), value if equals else value_of(word))
        elif word == "-tc":  # this and the next three are GridEngine's, found in old cmd.sh files
            _set_option(options, "max_jobs_run", value_of(word))
        elif word == "-pe":
            value_of(word)
            _set_option(options, "num_threads", value_of(word))
        elif word == "-sync":
            value_of(word)
        elif word == "-V":
            pass
        elif word.startswith("-"):
            queue_flags += [word, value_of(word)]
        elif variable is None and re.fullmatch(r"\w+=[^/.]*", word):
            variable, indices = _parse_range(word)
        elif word and rest:
            return Request(options, queue_flags, variable, indices, word, rest)
        else:
            break
    raise UserError("Give a log file and a command: [options] [JOB=1:N] LOG COMMAND...")


def check_option(name: str, value: str) -> None:
    if name in _LEAST and not (re.fullmatch("[0-9]{1,9}", value) and int(value) >= _LEAST[name]):
        switch = "--" + name.replace("_", "-")
        raise UserError(f'{switch} is "{value}". Use a whole number, {_LEAST[name]} or more.')


def _set_option(options: dict[str, str], name: str, value: str) -> None:
    check_option(name, value)
    if name == "max_jobs_run":  # the user's limit and a step's limit must both hold
        value = min(value, options.get(name, value), key=int)
    options[name] = value


def _parse_range(word: str) -> tuple[str, range]:
    if match := _RANGE.fullmatch(word):
        first, last = int(match[2]), int(match[3] or match[2])
        if 1 <= first <= last < first + MAX_TASKS:
            return match[1], range(first, last + 1)
    raise UserError(
        f'"{word}" is not a range of jobs. Write JOB=1:8, counting up from 1 or more, '
        f"for at most {MAX_TASKS:,} jobs."
    )


def _split_at(variable: str | None, word: str, kept: list[str]) -> list[str]:
    """Split at each JOB that is not part of a kept folder's path."""
    if variable is None:
        return [word]
    pattern = "|".join([*(re.escape(folder) + r"(?![\w.-])" for folder in kept), variable])
    pieces, start = [], 0
    for match in re.finditer(pattern, word):
        if match[0] == variable:
            pieces.append(word[start : match.start()])
            start = match.end()
    return [*pieces, word[start:]]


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
