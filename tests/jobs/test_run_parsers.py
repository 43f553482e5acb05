"""The runners' command line, and the bash that it becomes."""

import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.errors import UserError
from earmark.jobs.request import OPERATORS, command_line, parse_request, quote

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
shell_text = st.text("ab= \t\n\r'\"\\$`!*?~#%,;|&<>(){}[]éɑ̃") | st.binary().map(os.fsdecode)
words = shell_text.filter(lambda word: "\0" not in word)


def words_seen_by_bash(line):
    printed = subprocess.run(["bash", "-c", f"printf '%s\\0' {line}"], stdout=subprocess.PIPE)
    return os.fsdecode(printed.stdout).split("\0")[:-1]


@seeded
@given(st.lists(words, min_size=1))
def test_bash_reads_back_any_quoted_word_from_one_line(arguments):
    line = " ".join(map(quote, arguments))
    assert "\n" not in line
    assert words_seen_by_bash(line) == arguments


def is_text(word):
    return word not in OPERATORS and not word.lstrip("0123456789&").startswith(("<", ">"))


@seeded
@given(st.lists(words.filter(is_text), min_size=1))
def test_arguments_other_than_operators_reach_the_program_intact(arguments):
    assert words_seen_by_bash(command_line(arguments)) == arguments


def test_symbols_and_sentences_in_angle_brackets_are_text():
    arguments = ["<unk>", "<eps>", "</s>", "> 3 words", "a>b", "ark:gunzip -c x.gz |"]
    assert words_seen_by_bash(command_line(arguments)) == arguments


@seeded
@given(st.data(), st.integers(1, 64), st.integers(1, 50), st.integers(0, 5))
def test_options_mean_the_same_in_any_form_and_order(data, threads, first, more):
    thread_forms = [
        ["--num-threads", str(threads)],
        [f"--num_threads={threads}"],
        ["-pe", "smp", str(threads)],
    ]
    groups = [
        data.draw(st.sampled_from(thread_forms)),
        [f"N={first}:{first + more}"],
        *(["--mem", "4G"], ["-V"], ["-sync", "y"], ["-p", "long"]),
        *(["-tc", "9"], ["--max-jobs-run", "10"]),
    ]
    options = [word for group in data.draw(st.permutations(groups)) for word in group]
    request = parse_request([*options, "x.N.log", "echo", "--mem", "N"])
    assert request.options == {"num_threads": str(threads), "mem": "4G", "max_jobs_run": "9"}
    assert request.queue_flags == ["-p", "long"]
    assert [(str(task.log), task.command) for task in request.tasks()] == [
        (f"x.{number}.log", f"echo --mem {number}") for number in range(first, first + more + 1)
    ]


fragments = ["--gpu", "--num-threads", "-pe", "-tc", "--", "-", "JOB=1:3", "JOB=2", "1", "a.JOB"]


@seeded
@given(st.lists(st.sampled_from(fragments) | words, max_size=7))
def test_any_command_line_gives_tasks_or_a_message(arguments):
    try:
        outcome = parse_request(arguments).tasks()
    except UserError as error:
        outcome = str(error)
    assert outcome


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("JOB=0:3 a.JOB.log true", "not a range"),
        ("JOB=3:1 a.JOB.log true", "not a range"),
        ("JOB=1: a.JOB.log true", "not a range"),
        ("JOB=1:abc a.JOB.log true", "not a range"),
        ("JOB=1:99999999999 a.JOB.log true", "at most 1,000,000"),
        ("JOB=1:2 a.log true", "Put JOB in its name"),
        ("--num-threads 0 a.log true", "1 or more"),
        ("--gpu yes a.log true", "whole number"),
        ("--mem --gpu 1 a.log true", "--mem needs a value"),
        ("JOB=1:2 a.JOB.log", "a log file and a command"),
    ],
)
def test_bad_command_lines_say_what_to_mend(line, complaint):
    with pytest.raises(UserError, match=complaint):
        parse_request(line.split()).tasks()
