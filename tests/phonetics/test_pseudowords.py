import argparse
import csv
import io
import re
from collections import Counter

import pytest

from earmark.cli import pseudowords as command
from earmark.errors import UserError
from earmark.phonetics import french
from earmark.phonetics.pseudowords import cluster_class, word_lists

# Quintas et al. 2023, Table 1
TABLE_1 = """banfou bleja boucti brimpli chessant choniou clifant cogu crimpin daillu dinrant dredi
fanrsi flinrpu fouma fravi gabi glunou grorvo guchin joutu juro lanvin lerda messo mouco nianlo
niejo noksa nouillou pastu pidant ploniou pripin psila quiga rinta rurnu sanvrin scuna souquin
spaclant sticho tangri tougzu tradrou virjant vumou yainzi yaltin zebou zouzant"""
CLUSTERS = {"initial": 10, "medial": 10, "both": 6, "none": 26}
VOWEL = "(ɑ̃|ɛ̃|[aiuyeo])"


def test_the_papers_list_has_its_published_clusters():
    found = Counter(map(cluster_class, TABLE_1.split()))
    assert found == {"initial": 16 - 5, "medial": 16 - 5, "both": 5, "none": 25}


def test_the_papers_list_reads_as_phonetically_balanced():
    onsets, first, medials, second = slots(french.read(word) for word in TABLE_1.split())
    first.update({"u": -1, "o": 1})  # as printed, it has one "ou" too many and one "o" too few
    assert_balanced(onsets, first, medials, second)


def slots(words):
    parts = [re.split(VOWEL, "".join(phones))[:4] for phones in words]
    return [Counter(slot) for slot in zip(*parts, strict=True)]


def assert_balanced(onsets, first, medials, second):
    for consonants in (onsets, medials):
        assert Counter((len(c), n) for c, n in consonants.items()) == {(1, 2): 18, (2, 1): 16}
    assert first == {"a": 7, "i": 7, "u": 7, "e": 7, "y": 6, "o": 6, "ɑ̃": 6, "ɛ̃": 6}
    assert second == {"a": 8, "i": 8, "u": 8, "y": 7, "o": 7, "ɑ̃": 7, "ɛ̃": 7}


@pytest.mark.parametrize("text", ["", "pa", "ami", "strapi", "pataka", "pas tu", "pastur", "p4tu"])
def test_other_texts_have_no_cluster_class(text):
    assert cluster_class(text) is None


def test_lists_are_balanced_and_read_back_for_any_seed():
    for seed in range(-1, 100):
        words = next(word_lists(seed))
        assert_balanced(*slots(word.phones for word in words))
        assert len({word.spelling for word in words}) == 52
        assert Counter(w.cluster for w in words) == CLUSTERS
        assert all(french.read(word.spelling) == word.phones for word in words)
        assert all(cluster_class(word.spelling) == word.cluster for word in words)


def run(capsys, *arguments):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    command.run(parser.parse_args([str(argument) for argument in arguments]))
    return list(csv.DictReader(io.StringIO(capsys.readouterr().out)))


def test_the_bare_command_prints_one_list_to_fill_in(capsys):
    rows = run(capsys)
    assert len(rows) == 52
    assert " ".join(rows[0]) == "speaker audio text phones cluster heard_1 heard_2 heard_3"


def test_a_list_depends_on_the_seed_and_not_on_how_many_follow(capsys):
    one, three = run(capsys, "--seed", 4), run(capsys, "--seed", 4, "--speakers", 3)
    assert three[:52] == one != run(capsys, "--seed", 5)
    assert len({row["text"] for row in three}) > 150


def test_excluded_words_and_their_homophones_are_left_out(capsys, tmp_path):
    words = {row["text"] for row in run(capsys)}
    respelt = [word.replace("f", "ph").upper() for word in words]
    (tmp_path / "words.txt").write_text("\n".join(respelt), "utf-16")
    for option in (["--exclude", *respelt], ["--exclude-file", tmp_path / "words.txt"]):
        assert not words & {row["text"] for row in run(capsys, *option)}


def test_a_file_is_marked_as_utf8_for_excel_and_is_never_overwritten(capsys, tmp_path):
    sheet = tmp_path / "lists.csv"
    run(capsys, "--output", sheet, "--semicolons")
    written = sheet.read_bytes()
    assert written.startswith(b"\xef\xbb\xbfspeaker;audio;")
    with pytest.raises(UserError, match="exists"):
        run(capsys, "--output", sheet)
    assert sheet.read_bytes() == written
