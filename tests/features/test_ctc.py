import numpy as np
import pytest

from earmark.errors import UserError
from earmark.features.pretrained.ctc import Vocabulary
from earmark.features.pretrained.summary import goodness
from earmark.phonetics.lexicon import Lexicon, read_lexicon, words_of

LETTERS = "| ' " + " ".join("abcdefghijklmnopqrstuvwxyz")
ESPEAK = "ə ɐ ɾ ɜː ɑː ɑːɹ ɚ ɡ ɹ r ʃ ɪ ɛ ʌ ɔː oʊ w k d t b"


def scores(vocabulary, emitted, prompt, lexicon=None):
    """Each word's score from a recogniser that is sure of `emitted`. A wrong frame costs 8."""
    tokens, lexicon = ["<pad>", *vocabulary.split()], lexicon or Lexicon("en")
    columns = [column for token in emitted for column in (tokens.index(token), 0)]
    logits = 8 * np.eye(len(tokens), dtype=np.float32)[columns]
    scorer = Vocabulary({token: n for n, token in enumerate(tokens)}, 0, lexicon)
    return scorer.score_words(logits, words_of(prompt, lexicon.language)).tolist()


def lexicon_of(tmp_path, text):
    (tmp_path / "lexicon.txt").write_text(text, "utf-8")
    return Lexicon("en", read_lexicon(tmp_path / "lexicon.txt"))


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("1990", "nineteen|ninety"),
        ("1990", "one|thousand|nine|hundred|ninety"),
        ("5:00", "five|o'clock"),
        ("$5.50", "five|fifty"),
        ("20%", "twenty|percent"),
        ("9637", "nine|six|three|seven"),
    ],
)
def test_any_usual_reading_of_a_number_loses_nothing(written, said):
    assert scores(LETTERS, f"say|{said}|now", f"Say {written} [noise] now") == [0, 0, 0]


def test_a_wrong_number_costs_that_number_only():
    before, number, after = scores(LETTERS, "say|nineteen|eighty|now", "say 1990 now")
    assert (before, after) == (0, 0)
    assert number < -2


def test_a_number_has_the_mean_goodness_of_its_words():
    figures, spelt_out = (
        goodness(np.array(scores(LETTERS, "nine|sex|tree|seven", prompt))).mean()
        for prompt in ("9637", "nine six three seven")
    )
    assert figures == pytest.approx(spelt_out)
    assert figures < -1


def test_a_recogniser_may_write_a_number_in_figures():
    assert scores(LETTERS + " 0 1 9", "in|1990", "in 1990") == [0, 0]


@pytest.mark.parametrize("emitted", ["你好世界", "你好|世界"])
def test_chinese_is_scored_by_character_with_or_without_gaps(emitted):
    assert scores("| 你 好 世 界 是", emitted, "你好，世界", Lexicon("zh")) == [0, 0, 0, 0]
    assert scores("| 你 好 世 界 是", emitted, "你好，是界", Lexicon("zh")) == [0, 0, -8, 0]


def test_an_ipa_lexicons_phones_are_all_kept(tmp_path):
    lexicon = lexicon_of(tmp_path, "grow ɡ r ˈoʊ\nbird b ɜː d\nwater w ɔː ɾ ɚ\ncar k ɑː ɹ\n")
    said = "ɡ r oʊ b ɜː d w ɔː ɾ ɚ k ɑːɹ"
    assert scores(ESPEAK, said.split(), "grow bird water car", lexicon) == [0, 0, 0, 0]
    wrong = said.replace("ɡ", "k").replace("ɚ", "ɪ")
    assert scores(ESPEAK, wrong.split(), "grow bird water car", lexicon) == [-8, 0, -8, 0]


def test_espeaks_sounds_are_refused_without_a_lexicon_in_them(tmp_path):
    for lexicon in (None, lexicon_of(tmp_path, "A AH0\nCAR K AA1 R\n<UNK> SPN\n")):
        with pytest.raises(UserError, match="`lexicon`"):
            scores(ESPEAK, ["ɐ", "k", "ɑːɹ"], "a car", lexicon)


def test_a_schwa_a_flap_and_a_second_pronunciation_lose_nothing():
    said = "ð i ə ð ɚ w ɔ ɾ ɚ".split()  # noqa: SIM905
    assert scores("ð i ə ɚ w ɔ ɾ t ʃ ɪ", said, "the other water") == [0, 0, 0]


def test_a_nasal_vowel_is_not_its_oral_one():
    assert scores("b ʃ ʁ ɔ̃ ɔ o", ["b", "ɔ"], "bon", Lexicon("fr")) == [-8]
    assert scores("b ʃ ʁ ɔ̃ ɔ o", ["b", "ɔ"], "beau", Lexicon("fr")) == [0]
