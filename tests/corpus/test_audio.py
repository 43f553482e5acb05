import os
import struct
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from helpers import RATE, pcm, peak_hertz, plain_rows, prepared, tone, voice, write_sheet, write_wav

from earmark.config import Config
from earmark.corpus.audio import Pipe, Samples, decode, from_array
from earmark.corpus.clips import cut_clip
from earmark.errors import UserError
from earmark.features.spectral import Fbanks


def read(path, **stretch):
    return cut_clip(decode(path), **stretch)[0]


def write_m4a(path, samples):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("aac", rate=RATE, layout="mono", bit_rate=96000)
        frame = av.AudioFrame.from_ndarray(pcm(samples)[None], format="s16", layout="mono")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])


def write_mp3(path, samples):
    """Not with PyAV, whose version 19 understates the encoder's delay by 529 samples."""
    soundfile.write(path, samples, RATE, bitrate_mode="CONSTANT", compression_level=0.4)


def write_nsp(path, samples):
    header = b"Jan  1 00:00:00 2020" + struct.pack("<IIhh", RATE, len(samples), 32767, -1)
    data = pcm(samples).tobytes()
    body = b"HEDR" + struct.pack("<I", 32) + header + b"SDA_" + struct.pack("<I", len(data)) + data
    path.write_bytes(b"FORMDS16" + struct.pack("<I", len(body)) + body)


@pytest.mark.parametrize("rate", [8000, 16000, 44100, 48000])
def test_each_file_is_read_at_its_true_rate(tmp_path, rate):
    samples = read(write_wav(tmp_path / "a.wav", tone(1000, rate=rate), rate))
    assert (len(samples), peak_hertz(samples)) == (RATE, 1000)


def test_narrow_band_files_are_counted(tmp_path, capsys):
    rows = plain_rows(tmp_path)
    write_wav(tmp_path / "0.wav", voice(0, rate=8000), 8000)
    write_wav(tmp_path / "1.wav", voice(1, rate=44100), 44100)
    prepared(write_sheet(tmp_path / "s.csv", rows))
    assert "1 narrow-band" in capsys.readouterr().out


WRITERS = {
    "24.wav": lambda path, x: soundfile.write(path, x, RATE, "PCM_24"),
    "float.wav": lambda path, x: soundfile.write(path, x, RATE, "FLOAT"),
    "quiet.wav": lambda path, x: soundfile.write(path, x / 3000, RATE, "FLOAT"),
    "loud.wav": lambda path, x: soundfile.write(path, x * 30, RATE, "FLOAT"),
    "a.flac": lambda path, x: soundfile.write(path, x, RATE),
    "a.sph": lambda path, x: soundfile.write(path, x, RATE, format="NIST"),
    "a.nsp": write_nsp,
    "a.mp3": write_mp3,
    "a.m4a": write_m4a,
}


@pytest.mark.parametrize("name", WRITERS)
def test_one_signal_gives_near_equal_features_in_any_format(tmp_path, name):
    signal = voice() + np.random.default_rng(0).normal(0, 0.003, RATE)
    WRITERS[name](tmp_path / name, signal)
    fbanks = Fbanks(Config())
    expected, found = (
        fbanks.finish(fbanks.extract(x[:RATE])) for x in (pcm(signal), read(tmp_path / name))
    )
    assert abs(found - expected).mean() < (0.15 if name.endswith(("mp3", "m4a")) else 0.005)


@pytest.mark.parametrize("left", [0 * voice(), -voice(), tone(50, level=0.5)], ids=range(3))
def test_stereo_gives_the_speech_never_silence_or_hum(tmp_path, left):
    samples = read(write_wav(tmp_path / "a.wav", np.column_stack([left, voice()])))
    assert abs(np.corrcoef(samples, voice())[0, 1]) > 0.999


def test_two_voices_need_a_channel(tmp_path):
    turns = np.column_stack([np.r_[voice(1), np.zeros(RATE)], np.r_[np.zeros(RATE), voice(2)]])
    path = write_wav(tmp_path / "a.wav", turns)
    with pytest.raises(UserError, match="channel column"):
        read(path)
    assert not read(path, channels=(1,))[:RATE].any()
    with pytest.raises(UserError, match="no channel 2"):
        read(path, channels=(2,))


def test_a_streamed_header_takes_its_length_from_the_samples(tmp_path):
    content = bytearray(write_wav(tmp_path / "a.wav", voice()).read_bytes())
    content[4:8] = content[40:44] = b"\xff" * 4
    (tmp_path / "a.wav").write_bytes(content)
    assert len(read(tmp_path / "a.wav")) == len(read(Pipe("cat a.wav", tmp_path))) == RATE


def test_all_bad_audio_is_named_at_once(tmp_path):
    rows = plain_rows(tmp_path, "abcdefghi")
    (tmp_path / "0.wav").write_bytes((tmp_path / "0.wav").read_bytes()[:20000])
    (tmp_path / "1.wav").write_bytes(b"")
    write_wav(tmp_path / "2.wav", np.zeros(RATE))
    write_wav(tmp_path / "3.wav", np.r_[voice(), np.nan], subtype="FLOAT")
    write_wav(tmp_path / "4.wav", voice(seconds=0.01))
    (tmp_path / "5.wav").write_text("not audio")
    flac = write_wav(tmp_path / "6.flac", voice(6, seconds=3))
    flac.write_bytes(flac.read_bytes()[:15000])
    rows[6]["audio"] = "6.flac"
    with pytest.raises(UserError) as error:
        prepared(write_sheet(tmp_path / "s.csv", rows))
    causes = ["cut short", "is empty", "digital silence", "NaN", "25 ms", "as audio", "6.flac"]
    for number, (line, cause) in enumerate(zip(str(error.value).split("\n"), causes, strict=False)):
        assert f"s.csv:{number + 2}: " in line and cause in line
    assert "7 problems" in str(error.value) and not list(tmp_path.glob("*clean*"))


def test_an_utterance_past_the_limit_is_refused(tmp_path):
    rows = plain_rows(tmp_path)
    write_wav(tmp_path / "0.wav", tone(300, seconds=605, rate=1000), 1000)
    with pytest.raises(UserError, match=r"s.csv:2: .* limit of 10 minutes"):
        prepared(write_sheet(tmp_path / "s.csv", rows))
    rows[0] |= {"start": 603, "end": 605}
    assert prepared(write_sheet(tmp_path / "s.csv", rows))[0].duration == 2


def test_a_playlist_cannot_pull_in_another_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wav(tmp_path / "other.wav", voice())
    (tmp_path / "a.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(UserError, match="cannot be read as audio"):
        decode(tmp_path / "a.wav")


def test_a_tag_in_a_windows_encoding_does_not_stop_decoding(tmp_path):
    plain = write_wav(tmp_path / "plain.wav", voice())
    tag = b"INFO" + b"IART" + struct.pack("<I", 4) + "Zoé\0".encode("cp1252")
    wav = plain.read_bytes()
    body = wav[8:36] + b"LIST" + struct.pack("<I", len(tag)) + tag + wav[36:]
    (tmp_path / "tagged.wav").write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    assert np.array_equal(read(tmp_path / "tagged.wav"), read(plain))


def test_what_is_not_a_file_is_named_and_never_opened(tmp_path):
    os.mkfifo(tmp_path / "a.wav")
    for path, kind in [
        (tmp_path / "a.wav", "FIFO"),
        (tmp_path, "folder"),
        (Path(os.devnull), "dev"),
    ]:
        with pytest.raises(UserError, match=f"{path} is a .*{kind}"):
            decode(path)


def test_an_array_in_any_form_gives_the_samples_of_its_file(tmp_path):
    import torch

    x = pcm(voice(rate=44100))
    expected = read(write_wav(tmp_path / "a.wav", x, 44100))
    stereo = np.stack([0 * x, x])
    tensor = torch.tensor(stereo / 32768, requires_grad=True)
    for array in (x, x.astype("i4") << 16, x / 32768, stereo, stereo.T, tensor, tensor[None]):
        assert np.array_equal(cut_clip(from_array(array, 44100))[0], expected)


@pytest.mark.parametrize(
    ("array", "rate", "cause"),
    [
        (voice(), 44.1, "the rate 44.1"),
        (voice(), None, "the rate None"),
        (np.zeros((80, 300)), RATE, r"the shape \[80, 300\]"),
        (np.zeros(0), RATE, "no samples"),
        (np.arange(RATE, dtype="i8"), RATE, "int64"),
        (np.r_[voice(), np.inf], RATE, "infinite"),
    ],
    ids=range(6),
)
def test_a_bad_array_is_named(array, rate, cause):
    with pytest.raises(UserError, match=f"take 3 .*{cause}"):
        decode(Samples(array, rate, "take 3"))


def write_container(path, tracks, video_seconds=0, codec="aac", **options):
    """Each track is its samples and its start in seconds. The last one is the default."""
    with av.open(str(path), "w", options=options) as container:
        if video_seconds:
            video = container.add_stream("mpeg4", rate=10, width=32, height=32)
        sounds = [container.add_stream(codec, rate=RATE, layout="mono") for _ in tracks]
        if len(tracks) > 1:
            sounds[-1].disposition = av.stream.Disposition.default.value
        for number in range(10 * video_seconds):
            picture = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
            picture.pts = number
            container.mux(video.encode(picture))
        for stream, (samples, start) in zip(sounds, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(pcm(samples)[None], format="s16", layout="mono")
            frame.sample_rate, frame.pts = RATE, start * RATE
            container.mux([*stream.encode(frame), *stream.encode(None)])
        if video_seconds:
            container.mux(video.encode(None))
    return path


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_video_gives_its_default_sound_track(tmp_path, name):
    path = write_container(tmp_path / name, [(tone(300), 0), (tone(1000), 0)], 1)
    assert peak_hertz(read(path)) == pytest.approx(1000, abs=2)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_times_in_a_video_count_from_its_first_picture(tmp_path, name):
    samples = read(write_container(tmp_path / name, [(tone(1000), 1)], 4), end=4)
    sound = np.flatnonzero(abs(samples) > 3000) / RATE
    assert [sound[0], sound[-1], len(samples) / RATE] == pytest.approx([1, 2, 4], abs=0.02)


def test_a_video_whose_sound_ends_early_is_whole(tmp_path):
    path = write_container(tmp_path / "a.wmv", [(tone(1000), 0)], 4, "mp3")
    assert len(read(path)) / RATE == pytest.approx(4, abs=0.2)


def by_soundfile(format, **options):
    return lambda path, x: soundfile.write(path, x, RATE, format=format, **options)


WHOLE = {
    **{
        f"a.{format}": by_soundfile(format)
        for format in ["RF64", "W64", "CAF", "AIFF", "AU", "MP3", "OGG"]
    },
    "rifx.wav": by_soundfile("WAV", endian="BIG"),
    "a.nsp": write_nsp,
    "bare.mp3": lambda path, x: write_container(path, [(x, 0)], codec="mp3", write_xing="0"),
    "a.opus": lambda path, x: write_container(path, [(x, 0)], codec="libopus"),
    "a.webm": lambda path, x: write_container(path, [(x, 0)], codec="libopus"),
    "a.mkv": lambda path, x: write_container(path, [(x, 0)], 6),
    "a.avi": lambda path, x: write_container(path, [(x, 0)], 6, "pcm_s16le"),
}


@pytest.mark.parametrize("name", WHOLE)
def test_half_a_file_is_refused_in_any_format(tmp_path, name):
    WHOLE[name](path := tmp_path / name, voice(seconds=6))
    assert len(read(path)) / RATE == pytest.approx(6, abs=0.15)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UserError, match="cut short"):
        decode(path)


def test_a_header_that_stops_halfway_is_refused_but_trailing_tags_are_not(tmp_path):
    wav = (path := write_wav(tmp_path / "a.wav", voice())).read_bytes()
    for tail in (
        b"LIST" + struct.pack("<I", 5000) + b"x" * 5000,
        b"ID3" + b"\4" * 5000,
        bytes(5000),
    ):
        path.write_bytes(wav + tail)
        assert len(read(path)) == RATE
    for broken in (wav[:40] + struct.pack("<I", RATE) + wav[44:], wav + wav):
        path.write_bytes(broken)
        with pytest.raises(UserError, match="header that counts only 50%"):
            decode(path)
