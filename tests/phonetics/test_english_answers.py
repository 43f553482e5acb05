import argparse

import pytest

from earmark.cli import ppd
from earmark.errors import UserError
from earmark.phonetics.ppd import load_costs, typed_ppd

COSTS = load_costs()


@pytest.mark.parametrize(
    "pair",
    [
        "two/too",
        "two/2",
        "knight/nite",
        "read/reed",
        "read/red",
        "don't/dont",
        "away/a way",
        "dog/dogg",
        "blick/blik",
        "feep/pheap",
        "the boy ran [noise]/The boy ran.",
    ],
)
def test_what_sounds_the_same_in_english_scores_zero(pair):
    assert typed_ppd(*pair.split("/"), COSTS, language="en") == 0


def test_english_sounds_that_french_spelling_merges_differ():
    assert typed_ppd("thin", "tin", COSTS, language="en") == pytest.approx(2 / 3)
    assert typed_ppd("hair", "air", COSTS, language="en") == pytest.approx(5 / 3)


@pytest.mark.parametrize("answer", ["", "?", "xxx"])
def test_nothing_understood_scores_five(answer):
    assert typed_ppd("thin", answer, COSTS, language="en") == 5


@pytest.mark.parametrize(
    ("answer", "language", "cause"),
    [("#N/A", "en", '"#"'), ("θɪn", "en", '"θ"'), ("tin", "de", 'language is "de"')],
)
def test_what_cannot_be_read_is_refused(answer, language, cause):
    with pytest.raises(UserError, match=cause):
        typed_ppd("thin", answer, COSTS, language=language)


def test_the_command_takes_a_language(capsys):
    ppd.add_arguments(parser := argparse.ArgumentParser())
    ppd.run(parser.parse_args(["two", "too", "--language", "English"]))
    assert capsys.readouterr().out.endswith("PPD: 0.000\n")
