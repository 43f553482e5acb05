import argparse
import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.cli import ppd as command
from earmark.errors import UserError
from earmark.phonetics import french
from earmark.phonetics.costs import DEFAULT_COSTS
from earmark.phonetics.phones import inventory, is_vowel
from earmark.phonetics.ppd import deviation, load_costs, typed_ppd

COSTS = load_costs()


@pytest.mark.parametrize(
    ("target", "heard", "score"),
    [
        ("pastu", "bastu", 1 / 5),  # voiced
        ("pastu", "dastou", 3 / 5),  # voiced, acute; back
        ("pastu", "patu", 5 / 5),  # a deletion
        ("pastu", "paste", 5 / 5),  # the e is mute
        ("pastu", "plastu", 5 / 5),  # an insertion
        ("messo", "méso", 1 / 4),  # one s between vowels is z
        ("banfou", "bafou", 1 / 4),  # nasal
        ("banfou", "bannefou", 6 / 4),  # nasal, and n inserted; the e is mute
        ("rinta", "renta", 2 / 4),  # open, back
        ("mouco", "moucho", 2 / 4),  # continuant, acute
        ("guito", "gito", 2 / 4),  # continuant, acute
        ("cogu", "cogue", 5 / 4),
        ("patu", "pad", 6 / 4),  # the d is sounded, as that is nearer
        ("gabi", "anticonstitutionnellement", 5),  # no worse than no answer
    ],
)
def test_examples_worked_by_hand(target, heard, score):
    assert typed_ppd(target, heard, COSTS) == pytest.approx(score)


@pytest.mark.parametrize("heard", ["", "  ", "?", "???", "-", "…", "xxx"])
def test_no_answer_scores_five(heard):
    assert typed_ppd("pastu", heard, COSTS) == typed_ppd("spaclant", heard, COSTS) == 5


SAME_SOUND = {
    "mouco": "moukau mouqueau mouccot moucko mouquaud moûcô moukhos moucaux mmoucco moocoo",
    "messo": "méço mèsseau maiçau meisso mêssot mayssau méceau",
    "banfou": "benphou banffoux bamfou bhanfout banfoue banfoup banfoù baanfouu",
    "rinta": "raintat reintà rhuntas ryntha rimta rrïnttah",
    "pastu": "PASTU pastue pastus pastût passtu pas-tu pastu? pa\u0302stu pas\u00a0tu",
    "choniou": "chognou shaugnoux schonyou chonniou chogniou cho-ni-ou",
    "daillu": "dayu daïu dailliu dahyu",
    "nouillou": "nouyou nouïou",
    "pillo": "piyo pio pillot",
    "pilo": "pillo pyleau",
    "noksa": "noxa nocça nauxat",
    "tougzu": "touxu",
    "bleja": "bléja blégea blaijat ble\u0301ja",
    "quiga": "kiga quygua qu’iga",
    "zouzant": "zousan zouzent zousang zouzamp zoozand",
    "yainzi": "ienzi yinzie hyunzy iainzit",
    "souquin": "çoukain soucun soukeing",
    "pasté": "paster pastez pastet pastai pastée paste pastait",
    "moiti": "mwati mouati moyti",
    "fami": "famie phammy",
    "janti": "gentil genty",
}


@pytest.mark.parametrize("target", SAME_SOUND)
def test_all_spellings_of_one_sound_cost_nothing(target):
    spellings = SAME_SOUND[target].split(" ")
    assert [heard for heard in spellings if typed_ppd(target, heard, COSTS)] == []


@given(st.text("abcdefghijklmnopqrstuvwxyzéèëïüçœ '-", max_size=14))
def test_any_french_letters_are_read_and_score_zero_against_themselves(text):
    assert set(french.read(text)) <= set(inventory("fr"))
    assert 0 <= typed_ppd("pastu", text, COSTS) <= 5
    if french.read(text):
        assert typed_ppd(text, text, COSTS) == 0


@pytest.mark.parametrize("heard", ["p4stu", "0", "паст", "=pastu", "#N/A", "paʃtu", "pÃ©tu"])
def test_what_is_not_french_is_refused(heard):
    with pytest.raises(UserError, match="cannot be read as French"):
        typed_ppd("pastu", heard, COSTS)


def test_a_target_needs_a_sound():
    with pytest.raises(UserError, match="no sounds"):
        typed_ppd("?", "pastu", COSTS)


def test_a_vowel_for_a_consonant_costs_more_than_any_change_within_a_class():
    pairs = list(itertools.combinations({*inventory("fr"), *inventory("en")}, 2))
    within = [deviation([a, "a"], [b, "a"], COSTS) for a, b in pairs if is_vowel(a) == is_vowel(b)]
    across = [deviation([a, "a"], [b, "a"], COSTS) for a, b in pairs if is_vowel(a) != is_vowel(b)]
    assert max(within) < min(across)


def test_every_english_phone_differs_from_every_other():
    assert all(deviation([a], [b], COSTS) for a, b in itertools.combinations(inventory("en"), 2))


def test_unlisted_phones_get_the_stated_cost():
    assert (deviation("да", "да", COSTS), deviation("да", "та", COSTS)) == (0, 3 / 2)


def edited_costs(tmp_path, old, new):
    path = tmp_path / "costs.yaml"
    path.write_text(DEFAULT_COSTS.read_text("utf-8").replace(old, new), "utf-8")
    return path


def test_a_users_costs_are_used(tmp_path):
    costs = load_costs(edited_costs(tmp_path, "pairs: []", "pairs: [[p, b, 2.5]]"))
    assert (typed_ppd("pastu", "bastu", costs), typed_ppd("bastu", "pastu", costs)) == (0.5, 0.2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("insertion: 5", "insertion: -1", "insertion"),
        ("insertion: 5", "insertion: .nan", "insertion"),
        ("insertion: 5", "insertoin: 5", "insertoin"),
        ("insertion: 5", "insertion: 5: 6", r"costs.yaml:4:"),
        ("  ʃ:", "  S:", "ʃ not listed"),
        ("  p: []", "  p: []\n  i: []", "both a vowel and a consonant"),
        ("pairs: []", "pairs: [[p, q, 1]]", '"q"'),
    ],
)
def test_a_faulty_cost_file_is_refused(tmp_path, old, new, message):
    with pytest.raises(UserError, match=message):
        load_costs(edited_costs(tmp_path, old, new))


def test_the_command_shows_alignments_and_ends_with_the_mean(capsys):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    command.run(parser.parse_args(["pastu", "bastu", "patu"]))
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {"heard b a s t y", "heard p a - t y"} <= set(lines)
    assert float(lines[-1].split()[-1]) == 0.6
