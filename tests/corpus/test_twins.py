import av
import numpy as np
import pytest
import soundfile
import soxr
from helpers import RATE, pcm, prepared, tone, write_sheet, write_wav
from scipy.signal import lfilter

from earmark.corpus import twins
from earmark.corpus.audio import decode
from earmark.corpus.leaks import join_folds
from earmark.corpus.twins import MarkSet, TwinIndex, mark_of, print_of
from earmark.errors import UserError


@pytest.fixture(scope="module")
def speech(tiny_sheet):
    return [decode(path).channels[0] for path in sorted(tiny_sheet.parent.rglob("*.wav"))]


def write_coded(path, samples, codec):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=RATE, layout="mono", bit_rate=32000)
        frame = av.AudioFrame.from_ndarray(pcm(samples)[None], format="s16", layout="mono")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])


COPIES = {
    "a.mp3": lambda path, x: soundfile.write(path, x, RATE),
    "a.opus": lambda path, x: write_coded(path, x, "libopus"),
    "a.m4a": lambda path, x: write_coded(path, x, "aac"),
    "quieter.wav": lambda path, x: write_wav(path, 0.89 * x),
    "inverted.wav": lambda path, x: write_wav(path, -x),
    "44k.wav": lambda path, x: write_wav(path, soxr.resample(x, RATE, 44100), 44100),
    "8k.wav": lambda path, x: write_wav(path, soxr.resample(x, RATE, 8000), 8000),
    "10ms.wav": lambda path, x: write_wav(path, x[160:]),
    "middle.wav": lambda path, x: write_wav(path, x[len(x) // 4 + 1 : -len(x) // 4]),
    "padded.mp3": lambda path, x: soundfile.write(path, np.pad(x[777:], (20001, 9000)), RATE),
}


def stage_0(folder, clips, *more, **settings):
    """Each clip is a speaker of their own. Further rows follow them."""
    rows = [{"audio": write_wav(folder / f"{n}.wav", x).name} for n, x in enumerate(clips)]
    rows = [{"speaker": f"s{n}", "score": n % 4} | row for n, row in enumerate([*rows, *more])]
    return prepared(write_sheet(folder / "s.csv", rows), **settings)


def twins_among(clips):
    index = TwinIndex()
    found = [index.add(n, print_of(pcm(x))) for n, x in enumerate(clips)]
    return {n: twin for n, twin in enumerate(found) if twin is not None}


@pytest.mark.parametrize("name", COPIES)
def test_a_recording_saved_again_under_another_speaker_is_refused(tmp_path, speech, name):
    COPIES[name](tmp_path / name, speech[1])
    with pytest.raises(UserError, match=r"s.csv:6: s4 .* s1 at .*s.csv:3, .* leak .* twins.check"):
        stage_0(tmp_path, speech[:4], {"audio": name})


def test_a_twin_under_one_speaker_would_count_twice_unless_the_check_is_off(tmp_path, speech):
    COPIES["a.mp3"](tmp_path / "a.mp3", speech[1])
    with pytest.raises(UserError, match=r"count twice.*twins\.check"):
        stage_0(tmp_path, speech[:4], {"audio": "a.mp3", "speaker": "s1"})
    assert len(stage_0(tmp_path, speech[:4], {"audio": "a.mp3"}, twins={"check": False})) == 5


def test_a_clip_cut_from_a_longer_file_with_other_bounds_is_refused(tmp_path, speech):
    long = np.concatenate(speech[:4])
    write_wav(tmp_path / "long.wav", long)
    soundfile.write(tmp_path / "long.mp3", long, RATE)
    first = {"audio": "long.wav", "start": 2, "end": 5}
    for again in ({"start": 2.6, "end": 5.8}, {"audio": "long.mp3", "start": 1.7, "end": 4.6}):
        with pytest.raises(UserError, match="leak"):
            stage_0(tmp_path, speech[4:7], first, first | again)
    with pytest.raises(UserError, match="leak"):
        stage_0(tmp_path, speech[3:7], {"audio": "long.mp3"})


def test_neighbouring_segments_and_one_speakers_parts_are_kept(tmp_path, speech):
    write_wav(tmp_path / "long.wav", np.concatenate(speech[:8]))
    turns = [{"audio": "long.wav", "start": 2 * n, "end": 2 * n + 2.4} for n in range(5)]
    word = {"audio": "long.wav", "start": 0.5, "end": 1.5, "speaker": "s0"}
    assert len(stage_0(tmp_path, [], *turns, word)) == 6
    assert len(stage_0(tmp_path, speech[7:10], {"audio": "long.wav", "speaker": "s0"})) == 4


def test_two_edits_of_one_sitting_are_kept_and_named(tmp_path, speech, capsys):
    write_wav(tmp_path / "a.wav", np.concatenate(speech[:3]))
    write_wav(tmp_path / "b.wav", np.concatenate([speech[0], speech[2], speech[1]]))
    edits = [{"audio": "a.wav", "start": 0, "end": 1.5}, {"audio": "b.wav", "start": 0, "end": 1.6}]
    assert len(stage_0(tmp_path, speech[4:7], *edits)) == 5
    assert "s4 has the same speech as s3" in capsys.readouterr().out


def test_speakers_who_are_one_person_share_a_fold():
    one_each = {"a": 1, "b": 2, "c": 3, "d": 4, "e": 5}
    joined = join_folds(one_each, [("b", "d"), ("d", "a")])
    assert joined == {"a": 1, "b": 1, "c": 2, "d": 1, "e": 3}
    assert join_folds({"a": 0, "b": 1, "c": 1}, [("b", "a")]) == {"a": 0, "b": 0, "c": 1}


def test_honest_takes_are_not_twins_whatever_sound_they_share(speech):
    hiss = np.random.default_rng(0).normal(0, speech[0].std() / 2, 6 * RATE)
    beep, takes = tone(1000, level=0.9), speech[1:13]
    word = [x[len(x) // 2 - 4000 : len(x) // 2 + 4000] for x in takes]
    assert not twins_among(speech)
    assert not twins_among([np.r_[beep, x / 20, beep] for x in word])
    assert not twins_among([np.r_[speech[0], x] for x in word])  # a played prompt
    assert not twins_among([np.pad(x, (0, len(hiss) - len(x))) + hiss for x in takes])
    assert not twins_among([np.zeros(RATE), np.zeros(400), beep, beep[:400], beep / 2])


def test_a_twin_is_found_among_clips_that_all_begin_with_a_beep(speech):
    clips = [np.r_[tone(1000, 0.3), x] for x in speech]
    assert twins_among([*clips, 0.5 * clips[3][99:]]) == {len(clips): 3}


def test_steady_vowels_on_one_note_are_told_from_a_copy():
    def vowel(seed):
        random = np.random.default_rng(seed)
        phase = np.cumsum(220 * (1 + 0.01 * random.normal(size=2 * RATE))) / RATE
        buzz = sum(np.sin(2 * np.pi * k * phase) / k**2 for k in range(1, 12))
        return 0.2 * buzz + lfilter([1], [1, -0.9], random.normal(0, 0.003, len(buzz)))

    vowels = [vowel(seed) for seed in range(6)]
    assert twins_among([*vowels, -0.7 * vowels[4][321:]]) == {6: 4}


def test_a_clip_is_compared_with_few_others_however_many_resemble_it(speech, monkeypatch):
    compared = []
    monkeypatch.setattr(twins, "_same_recording", lambda *pair: compared.append(pair))
    twins_among([speech[0]] * 100)
    assert 0 < len(compared) < 100


def test_a_mark_finds_its_recording_again_and_no_other(tmp_path, speech):
    marks = [mark_of(pcm(x)) for x in speech[:18]]
    known = MarkSet(marks)
    assert {len(mark) for mark in marks} == {48}
    assert [known.find(pcm(x)) for x in speech] == [*range(18), *[None] * 18]
    for name in COPIES.keys() - {"middle.wav"}:
        COPIES[name](tmp_path / name, speech[5])
        assert known.find(pcm(decode(tmp_path / name).channels[0])) == 5, name
    assert MarkSet([]).find(pcm(speech[0])) is None


def test_stored_marks_keep_their_meaning():
    noise = (np.arange(2 * RATE, dtype=np.int64) ** 3 % 20011 - 10000).astype(np.int16)
    stored = (
        "9d5b65d9eafe3b349da500ab3772573eff55f6c72badb0b4"
        "7772d33295e5924ecc3a57de13386b4e8a292cdc033a2ed7"
    )
    assert MarkSet([bytes.fromhex(stored)]).find(noise) == 0
