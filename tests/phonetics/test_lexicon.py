import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.errors import UserError
from earmark.phonetics.lexicon import Lexicon, read_lexicon, words_of
from earmark.phonetics.phones import inventory


@pytest.mark.parametrize(
    ("text", "language", "words"),
    [
        ("“DON’T stop,” she said—‘well-known’!", "en", "don't stop she said well known"),
        ("21 cats, 1,000 dogs, the 2nd", "en", "21 cats 1,000 dogs the 2nd"),
        ("2.5", "en", "2.5"),
        ("L’e\u0301te\u0301 de 3,5 jours", "fr", "l'été de 3,5 jours"),
        ("नमस्ते, दुनिया।", "hi", "नमस्ते दुनिया"),
        ("Привет, 2", "ru", "привет 2"),
        ("so\u00adfa 12", "xx", "sofa 12"),
        (" ... ", "en", ""),
    ],
)
def test_words_of_a_prompt(text, language, words):
    assert words_of(text, language) == words.split()


def test_english_comes_from_the_cmu_dictionary():
    lexicon = Lexicon("en")
    assert lexicon.pronounce("Cheese") == [("tʃ", "i", "z")]
    assert set(lexicon.pronounce("read")) == {("ɹ", "i", "d"), ("ɹ", "ɛ", "d")}
    assert lexicon.knows("café")


def test_an_unknown_english_word_is_guessed():
    assert not Lexicon("en").knows("shrabbick")
    assert Lexicon("en").pronounce("shrabbick") == [("ʃ", "ɹ", "æ", "b", "ɪ", "k")]


@given(st.text(max_size=12))
def test_any_word_gets_phones_and_english_ones_are_in_the_inventory(word):
    for language in ("en", "fr", "xx"):
        pronunciations = Lexicon(language).pronounce(word)
        assert pronunciations and all(pronunciations)
    assert set(Lexicon("en").pronounce(word)[0]) <= set(inventory("en"))


def test_entries_come_first_then_french_spelling_then_letters():
    lexicon = Lexicon("fr", {"ville": [("v", "i", "l")]})
    assert lexicon.pronounce("ville") == [("v", "i", "l")]
    assert lexicon.pronounce("château") == [("ʃ", "a", "t", "o")]
    assert (lexicon.knows("château"), lexicon.knows("niño")) == (True, False)
    assert Lexicon("ru").pronounce("да") == [("д", "а")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "THE\tDH AH\r\nTHE\tDH IY\r\n",
        "the 1.0 DH AH0\nthe 0.3 DH IY1\n",
        "the 1 dh ah\nthe 0.3 dh iy\n",
        ";;; a comment\nTHE  DH AH0\nTHE(2)  DH AH1 # stressed\nTHE(3)  DH IY0\n",
    ],
)
def test_every_lexicon_style_gives_the_same_entries(tmp_path, text, encoding):
    (tmp_path / "lexicon.txt").write_bytes(text.encode(encoding))
    assert read_lexicon(tmp_path / "lexicon.txt") == {"the": [("ð", "ʌ"), ("ð", "i")]}


def test_another_phone_set_is_kept(tmp_path):
    (tmp_path / "lexicon.txt").write_text("euh 2\nchat S a\npeur p 9 R\n")
    assert read_lexicon(tmp_path / "lexicon.txt") == {
        "euh": [("2",)],
        "chat": [("S", "a")],
        "peur": [("p", "9", "R")],
    }


def test_words_without_phones_are_all_named_by_line(tmp_path):
    (tmp_path / "lexicon.txt").write_text("a AH\nb\n\nc\n")
    with pytest.raises(UserError, match=r'(?s)lexicon.txt:2: "b".*lexicon.txt:4: "c"'):
        read_lexicon(tmp_path / "lexicon.txt")
