"""conf/slurm.conf means what it means to Kaldi."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.errors import UserError
from earmark.jobs.slurm.conf import BUILT_IN, load_conf, parse_conf

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
LINES = [
    "command sbatch --export=PATH  --ntasks-per-node=1",
    "option mem=* --mem-per-cpu $0",
    "option mem=0   # nothing; it's unlimited",
    "default gpu=0",
    "option gpu=0 -p shared",
    "option gpu=* -p gpu --gres=gpu:$0",
    "# a comment",
    "",
]
START = "sbatch --export=PATH --ntasks-per-node=1"


def sbatch(lines, **options):
    return " ".join(parse_conf("\n".join(lines), "my.conf").sbatch_command(options))


@seeded
@given(st.permutations(LINES), st.sampled_from(["", "\r", "  "]), st.integers(1, 99))
def test_an_exact_value_beats_the_star_in_any_order_of_lines(lines, ending, count):
    lines = [line + ending for line in lines]
    assert sbatch(lines, mem="0") == f"{START} -p shared"
    assert sbatch(lines, mem=f"{count}G") == f"{START} -p shared --mem-per-cpu {count}G"
    assert sbatch(lines, gpu=str(count)) == f"{START} -p gpu --gres=gpu:{count}"


@seeded
@given(st.text())
def test_a_value_stays_one_argument(value):
    conf = parse_conf("command sbatch\noption note=* --comment $0", "my.conf")
    assert conf.sbatch_command({"note": value}) == ["sbatch", "--comment", value]


pieces = st.sampled_from(["command ", "option ", "default ", "gpu", "=", "*", "$0", "'", "\n", " "])


@seeded
@given(st.lists(pieces | st.text(max_size=3)).map("".join))
def test_any_text_gives_a_command_or_a_message_that_names_the_file(text):
    try:
        assert parse_conf(text, "my.conf").command
    except UserError as error:
        assert str(error).startswith("my.conf:")


def test_all_bad_lines_are_listed_by_number():
    with pytest.raises(UserError, match=r"(?s)my.conf:2: .*my.conf:3: .*my.conf:5: .*3 problems"):
        sbatch(["command sbatch", "optoin a=b", "option a=* 'open", "", "default gpu=many"])


def test_an_unknown_option_is_refused_but_a_usual_one_needs_no_line():
    assert sbatch(LINES, num_threads="2") == f"{START} -p shared --cpus-per-task 2"
    with pytest.raises(UserError, match=r"my\.conf does not describe --memory 4G"):
        sbatch(LINES, memory="4G")


def test_variables_expand_as_in_a_shell(monkeypatch):
    monkeypatch.setenv("PROJECT", "cleft")
    assert sbatch(['command sbatch -A "${PROJECT}"']) == "sbatch -A cleft"


def test_the_built_in_configuration_names_no_partition():
    assert sbatch([BUILT_IN], gpu="1") == "sbatch --nodes=1 --ntasks=1 --gres=gpu:1"


def test_a_missing_config_is_an_error(tmp_path):
    with pytest.raises(UserError, match="no such file"):
        load_conf(str(tmp_path / "typo.conf"))
