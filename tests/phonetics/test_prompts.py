import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.config import Config
from earmark.phonetics.lexicon import Lexicon, words_of
from earmark.phonetics.prompts import (
    describe_left_out,
    language_problem,
    read_prompt,
    script_problem,
)


@pytest.mark.parametrize(
    "text",
    [
        "we [noise] saw it",
        "[NOISE] we saw it [door slams] [00:01:23]",
        "we (laughs) saw (clears his throat) it (INAUDIBLE)",
        "we *coughs* saw ((phone)) it (0.5)",
        "<unk> we {breath} saw <SPOKEN_NOISE> [noise] it </s>",
        "!SIL we ++BREATH++ saw %HESITATION it",
        "SPEAKER 1: we saw it",
        "Speaker B: we saw. SPEAKER_02: it",
        "Interviewer: we saw it",
        "P01: we saw it",
        "Speaker one: we #noise saw (SPEAKER 2) it",
        "JOHN: we saw it",
        "*CHI:\twe &-uh saw (.) &=laughs xxx it [*] +... \x151200_3400\x15\n%mor:\tpro|we v|see",
        "<we saw> [!] 0the it@w [: that] .",
    ],
)
def test_annotations_are_left_out(text):
    assert words_of(text, "en") == ["we", "saw", "it"]
    assert read_prompt(text, "en").left_out


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("my dog (a big one) barks", "my dog a big one barks"),
        ("it was (really) *very* hot (and he laughs)", "it was really very hot and he laughs"),
        ("She said: stop", "she said stop"),
        ("Remember: the doctor: he knows", "remember the doctor he knows"),
        ("WARNING: hot", "warning hot"),
        ("MARY SAID: GO", "mary said go"),
        ("(be)cause a < b and c > d", "because a b and c d"),
        ("Stop! Go at 5:00", "stop go at 5:00"),
    ],
)
def test_real_words_in_brackets_or_before_a_colon_stay(text, words):
    assert words_of(text, "en") == words.split()
    assert not read_prompt(text, "en").left_out


def test_what_was_left_out_is_counted_in_one_line():
    line = describe_left_out(["a [noise] b [noise]", "plain", "(laughs) c"])
    assert line == "Left 3 annotations out of 2 prompts: [noise] (2), (laughs) (1)"
    assert describe_left_out(["plain", ""]) is None


@pytest.mark.parametrize(
    ("language", "written", "said"),
    [
        ("en", "1990", "nineteen ninety; one thousand nine hundred ninety; one nine nine oh"),
        ("en", "2005", "two thousand five; two thousand and five; twenty oh five"),
        ("en", "9637", "nine six three seven; ninety six thirty seven"),
        ("en", "105", "a hundred and five; one hundred five; one oh five"),
        ("en", "007", "double oh seven; zero zero seven"),
        ("en", "1,500", "fifteen hundred; one thousand five hundred"),
        ("en", "5:00", "five; five o'clock"),
        ("en", "17:45", "five forty five; seventeen forty five; quarter to six"),
        ("en", "$5.50", "five fifty; five dollars fifty; five dollars and fifty cents"),
        ("en", "£1", "one pound; a pound"),
        ("en", "$2 million", "two million dollars"),
        ("en", "20 %", "twenty percent"),
        ("en", "21st", "twenty first"),
        ("en", "1980s", "nineteen eighties"),
        ("en", "0.25", "zero point two five; point two five"),
        ("en", "3/4", "three quarters"),
        ("en", "½", "a half; one half"),
        ("en", "-4°", "minus four degrees"),
        ("en", "5kg", "five kilograms"),
        ("en", "20 °C", "twenty degrees; twenty degrees celsius"),
        ("fr", "1 h", "une heure"),
        ("fr", "1990", "mille neuf cent quatre vingt dix; dix neuf cent nonante"),
        ("fr", "5 h 30", "cinq heures trente; cinq heures et demie"),
        ("fr", "5,50 €", "cinq euros cinquante"),
        ("fr", "2 500", "deux mille cinq cents"),
        ("de", "1990", "neunzehnhundertneunzig"),
        ("de", "20 %", "zwanzig prozent"),
        ("zh", "1990", "一九九零; 一千九百九十"),
        ("zh", "10015", "一万零一十五"),
        ("zh", "２０％", "百分之二十"),
    ],
)
def test_a_number_is_one_word_with_its_usual_readings(language, written, said):
    (word,) = read_prompt(written, language).words
    assert set(said.split("; ")) <= set(word.readings)
    assert " " not in word.label
    assert word.readings[-1] == word.written.lower()


@pytest.mark.parametrize(
    ("language", "text", "units"),
    [
        ("zh", "你好，世界。", "你 好 世 界"),
        ("zh", "你好 世界", "你 好 世 界"),
        ("zh", "我有2个iPhone", "我 有 2 个 iphone"),
        ("ja", "きょうはコーヒーを飲む（笑）", "きょ う は コー ヒー を 飲 む"),
        ("th", "ไปมาดี", "ไป มา ดี"),
    ],
)
def test_scripts_without_spaces_are_cut_into_characters(language, text, units):
    assert words_of(text, language) == units.split()
    assert not any(word.spaced for word in read_prompt(text, language).words)


def test_a_lexicon_of_whole_chinese_words_serves_their_characters():
    lexicon = Lexicon("zh", {"喜欢": [("x", "i3", "h", "uan1")], "我": [("w", "o3")]})
    words = words_of("我喜欢你", "zh")
    assert lexicon.pronounce_all(words) == [
        [("w", "o3")],
        [("x", "i3")],
        [("h", "uan1")],
        [("你",)],
    ]
    assert lexicon.unknown(words) == ["你"]


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "你好"),
        ("en", "say да"),
        ("fr", "مرحبا"),
        ("zh", "こんにちは"),
        ("ru", "hello there"),
    ],
)
def test_a_script_that_the_language_cannot_have_is_a_problem(language, text):
    assert "`language`" in script_problem(text, language)
    assert script_problem(text, language, listed=set(text.split())) is None
    assert script_problem(text, "und") is None


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "naïve café, 5° [笑]"),
        ("zh", "我的iPhone"),
        ("ja", "コーヒーを飲む"),
        ("sr", "dobar дан"),
        ("ru", "12"),
        ("xx", "да"),
    ],
)
def test_a_languages_own_scripts_are_no_problem(language, text):
    assert script_problem(text, language) is None


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("en", ["en-US", "EN", "en_GB.UTF-8", "English", "eng", "US English", "anglais"]),
        ("fr", ["fr_CA", "Français", "francais", "French", "fra", "fre"]),
        ("zh", ["zh-Hans", "Mandarin", "cmn", "中文"]),
        ("no", ["no", False, "nb-NO", "Norwegian"]),
        ("jw", ["jw", "Javanese"]),
        ("yue", ["yue", "Cantonese"]),
        ("und", ["und"]),
    ],
)
def test_a_language_may_be_named_in_any_usual_way(code, names):
    assert {Config(language=name).language for name in names} == {code}
    assert language_problem(code) is None


def test_an_unknown_language_still_loads_but_is_a_problem():
    assert '"Englsh"' in language_problem(Config(language="Englsh").language)


def test_a_plain_code_needs_no_locale_data():
    code = (
        "import sys, earmark.config as c; c.Config(language='en-US'); print('babel' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@given(
    st.text("0123456789 .,:/$€%°-hsta½٣([<*)]>我ー่é", max_size=20) | st.text(max_size=12),
    st.sampled_from(["en", "fr", "de", "zh", "ja", "ru", "ar", "xx", "no such"]),
)
def test_any_text_is_read_and_every_word_gets_phones(text, language):
    words = words_of(text, language)
    assert all(word and word.split() == [word] for word in words)
    assert all(ways and all(ways) for ways in Lexicon(language).pronounce_all(words))
    script_problem(text, language)


@pytest.mark.parametrize("piece", ["9", "(", "[", "<a", "*", " ", "1,", "+", "A", "\n"])
def test_a_long_odd_text_is_read_at_once(piece):
    start = time.process_time()
    Lexicon("en").pronounce_all(words_of(piece * 2000, "en"))
    assert time.process_time() - start < 2
