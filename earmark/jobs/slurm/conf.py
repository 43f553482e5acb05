"""Kaldi's conf/slurm.conf, which turns a runner's options into an sbatch command."""

import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from earmark.errors import Problems, UserError
from earmark.jobs.request import check_option

USUAL_PATH = Path("conf/slurm.conf")
BUILT_IN = """\
command sbatch --nodes=1 --ntasks=1
option time=* --time $0
option mem=* --mem $0
option mem=0
option num_threads=* --cpus-per-task $0
option gpu=* --gres=gpu:$0
option gpu=0
"""
_RUNNER_OPTIONS = ("config", "max_jobs_run")  # these need no line in the file
_FORMS = '"command sbatch ...", "option NAME=VALUE FLAGS..." or "default NAME=VALUE"'


class SlurmConf(NamedTuple):
    source: str
    command: list[str]
    rules: dict[str, dict[str, list[str]]]  # option -> its value, or "*" -> sbatch's flags
    defaults: dict[str, str]

    def sbatch_command(self, options: dict[str, str]) -> list[str]:
        """A usual option that the file never mentions keeps its built-in meaning."""
        rules = parse_conf(BUILT_IN, "").rules | self.rules
        command = list(self.command)
        for name, value in (self.defaults | options).items():
            if name in _RUNNER_OPTIONS:
                continue
            by_value = rules.get(name, {})
            flags = by_value.get(value, by_value.get("*"))
            if flags is None:
                raise UserError(
                    f"{self.source} does not describe --{name.replace('_', '-')} {value}. "
                    f'Check the spelling, or put "option {name}=* SBATCH_FLAG $0" in {USUAL_PATH}.'
                )
            command += [flag.replace("$0", value) for flag in flags]
        return command


def load_conf(given_path: str | None) -> SlurmConf:
    if given_path is None and not USUAL_PATH.exists():
        return parse_conf(BUILT_IN, "The built-in configuration")
    path = USUAL_PATH if given_path is None else Path(given_path)
    if not path.is_file():
        raise UserError(f"{path}: no such file. Mend --config, or leave it out.")
    return parse_conf(path.read_text("utf-8-sig", errors="replace"), str(path))


def parse_conf(text: str, source: str) -> SlurmConf:
    conf, problems = SlurmConf(source, [], {}, {}), Problems()
    for number, line in enumerate(text.split("\n"), 1):
        try:
            _read_line(line, conf)
        except UserError as error:
            problems.add(f"{source}:{number}", error)
    if not conf.command and not problems.messages:
        problems.add(source, 'there is no "command" line. Add "command sbatch".')
    problems.raise_if_any()
    return conf


def _read_line(line: str, conf: SlurmConf) -> None:
    try:
        # Kaldi hands these words to a shell, so files rely on quotes and on $VARIABLES.
        words = [os.path.expandvars(word) for word in shlex.split(line, comments=True)]
    except ValueError:
        raise UserError("a quote or a backslash is left open. Close it on this line.") from None
    match words:
        case []:
            pass
        case ["command", _, *_]:
            conf.command[:] = words[1:]
        case ["option", setting, *flags] if re.fullmatch("[^=]+=.+", setting):
            name, value = setting.split("=", 1)
            conf.rules.setdefault(name.replace("-", "_"), {})[value] = flags
        case ["default", setting] if re.fullmatch("[^=]+=.+", setting):
            name, value = setting.split("=", 1)
            check_option(name.replace("-", "_"), value)
            conf.defaults.setdefault(name.replace("-", "_"), value)
        case _:
            raise UserError(f'cannot read "{line.strip()}". Write {_FORMS}.')
