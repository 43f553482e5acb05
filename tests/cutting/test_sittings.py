"""Cutting simulated sittings in memory."""

import numpy as np
import pytest
from helpers import RATE
from scipy.signal import lfilter

from earmark.align.cutting.cutter import Cutter
from earmark.align.cutting.script import Script, held_vowel, read_script, shared_prompts
from earmark.align.cutting.search import Search
from earmark.align.cutting.single import find_other_voice
from earmark.align.cutting.sound import Sound
from earmark.errors import UserError


def assert_takes(cuts, expected):
    assert [take.text for take in cuts.takes] == [text for text, _ in expected]
    for take, (_, times) in zip(cuts.takes, expected, strict=True):
        assert (take.start, take.end) == pytest.approx(times, abs=0.3)


def held(formants, seconds=2.0, pitch=130):
    sound = (np.arange(round(seconds * RATE)) % (RATE // pitch) == 0) * 1.0
    for hertz in (*formants, 3500):
        radius = np.exp(-np.pi * 90 / RATE)
        sound = lfilter([1], [1, -2 * radius * np.cos(2 * np.pi * hertz / RATE), radius**2], sound)
    return (sound - sound.mean()) * 2000 / sound.std()


def test_prompts_come_in_any_order_and_may_be_skipped_repeated_or_restarted(cast, whisper):
    false_start = cast.said(1, 0)[: RATE // 2]
    pcm, times = cast.sitting((1, 3), false_start, (1, 0), (1, 1), (1, 3))
    first, second, skipped, last = cast.prompts
    lines = [f"We eat eggs every Easter | {first.upper()}!", second, skipped, last]
    cuts = Cutter(Script(lines), whisper).cut(pcm)
    assert_takes(cuts, [(f"{first.upper()}!", times[2]), (second, times[3]), (last, times[4])])
    assert (cuts.missing, cuts.others, cuts.is_sitting) == ([skipped], [], True)


def test_the_clinicians_takes_are_left_out_even_of_a_prompt_that_the_patient_skips(cast, whisper):
    turns = [("man", 0), (3, 0), ("man", 1), (3, 1), ("man", 2), ("man", 3), (3, 3)]
    pcm, times = cast.sitting(*turns)
    script = Script(cast.prompts)
    cuts = Cutter(script, whisper).cut(pcm)
    assert_takes(cuts, [(cast.prompts[turns[n][1]], times[n]) for n in (1, 3, 6)])
    assert cuts.missing == [cast.prompts[2]]
    overruled = Cutter(script, whisper, "first").cut(pcm)
    assert overruled.takes[0].start == pytest.approx(times[0][0], abs=0.3)


def test_a_passage_is_one_take_and_a_sentence_that_is_not_listed_is_no_sitting(cast, whisper):
    pcm, times = cast.sitting(*((0, n) for n in range(4)))
    passage = ". ".join(cast.prompts)
    script = Script([passage])
    assert len(script.parts) > 1
    assert_takes(Cutter(script, whisper).cut(pcm), [(passage, (times[0][0], times[3][1]))])
    cuts = Cutter(Script(cast.prompts[1:]), whisper).cut(cast.sitting((0, 0))[0])
    assert (cuts.takes, cuts.is_sitting) == ([], False)


def test_sustained_vowels_are_told_apart_with_no_model(cast):
    a, i = held((750, 1200, 2500)), held((290, 2300, 3000))
    pcm, times = cast.sitting(i, (0, 0), a, a)
    cuts = Cutter(Script(["ah", "/i/", "ah", "/u/"]), whisper=None).cut(pcm)
    assert_takes(cuts, [("/i/", times[0]), ("ah", times[2]), ("ah", times[3])])
    assert cuts.missing == ["/u/"]


@pytest.mark.parametrize(
    ("vowel", "ways"),
    [
        ("a", ["/a/", "[a:]", "aaa", "Ah", "Ahhh...", "/ɑː/", "Sustained /a/ (5 s)", "a", "あー"]),
        ("i", ["/i/", "ee", "Eeee", "iii", "sustained vowel i"]),
        ("u", ["/u/", "oo", "ooh"]),
        ("e", ["/e/", "eh"]),
        ("", ["a cat", "hi", "Say it", "we", "sss", "long", "how"]),
    ],
)
def test_the_usual_ways_to_write_a_vowel(vowel, ways):
    assert {way: held_vowel(way, "en") for way in ways} == dict.fromkeys(ways, vowel)


def test_a_list_is_read_as_people_save_it_and_its_faults_are_named(tmp_path):
    (path := tmp_path / "prompts.txt").write_text(" Un café |Un thé\r\n\r\n[a]\r\n", "utf-16")
    assert [part.text for part in read_script(path, "fr").parts] == ["Un café", "Un thé", "[a]"]
    path.write_text("One\n---\nПривет\n")
    with pytest.raises(
        UserError, match=r"(?s)prompts.txt:2: .*no words.*prompts.txt:3: .*language"
    ):
        read_script(path, "en")


def test_a_model_keeps_only_the_prompts_that_speakers_share():
    said = [(f"s{n}", "How hard did he hit him") for n in range(8)]
    said += [(f"s{n}", f"My mama makes lemon {'jam' if n < 3 else 'muffins'}") for n in range(8)]
    assert shared_prompts([*said, ("s1", "I live in Leeds")], "en") == [
        "How hard did he hit him",
        "My mama makes lemon jam | My mama makes lemon muffins",
    ]
    assert shared_prompts([(f"s{n}", f"sentence {n}") for n in range(9)], "en") == []


def test_the_windows_of_a_long_sitting_own_each_piece_once_and_fit_whisper(cast):
    pcm, _ = cast.sitting(*[(n % 6, n % 4) for n in range(60)], pause=0.35)
    search = Search(Sound(pcm), Script(cast.prompts).parts)
    windows = list(search.windows())
    assert [n for first, own, _ in windows for n in range(first, own)] == list(
        range(len(search.pieces))
    )
    for first, _, end in windows:
        seconds = sum(each.seconds for each in search.pieces[first:end])
        assert seconds + search.gaps[first + 1 : end].clip(max=0.4).sum() < 28.6


def test_a_voice_that_says_the_prompt_first_is_found_with_no_model(cast):
    pcm, times = cast.sitting(("man", 1), (3, 1))
    assert find_other_voice(pcm, cast.prompts[1], "en").patient == pytest.approx(times[1], abs=0.3)


def test_one_voice_is_left_alone_with_its_pauses_and_coughs(cast):
    cough = np.random.default_rng(0).normal(0, 4000, RATE // 3) * np.linspace(1, 0, RATE // 3)
    for speaker in range(6):
        for number, text in enumerate(cast.prompts):
            pcm, _ = cast.sitting(*np.array_split(cast.said(speaker, number), 2), cough)
            assert find_other_voice(pcm, text, "en") is None


def test_other_talk_is_cut_out_with_a_model_and_refused_without(cast, whisper):
    pcm, times = cast.sitting((5, 0), ("man", 3), ("man", 2))

    def cut(script, samples):
        return Cutter(script, whisper).cut(samples)

    assert find_other_voice(pcm, cast.prompts[0], "en").patient is None
    found = find_other_voice(pcm, cast.prompts[0], "en", cut)
    assert found.patient == pytest.approx(times[0], abs=0.3)
