"""Decoding whatever users bring to 16 kHz."""

import io
import stat
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
import soxr

from earmark.corpus.utterance import RATE
from earmark.corpus.wholeness import check_bytes, cut_short, states_length
from earmark.errors import UserError

MAX_UTTERANCE_S = 10 * 60
MAX_RECORDING_S = 4 * 3600
_BLOCK = 1 << 16
_GAP_S = 0.1  # within a video's sound, a shorter gap may be only its rounded times
_MAX_CHANNELS = 64
_ARRAY_RATES = 1000, 768_000
_NOT_FILES = {
    stat.S_IFDIR: "a folder",
    stat.S_IFIFO: "a named pipe (FIFO)",
    stat.S_IFSOCK: "a socket",
    stat.S_IFCHR: "a device",
    stat.S_IFBLK: "a device",
}
# Recorders write tags in any encoding. PyAV takes this option only before version 19.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
)


@dataclass(frozen=True)
class Pipe:
    """A command from a wav.scp, and the folder that its relative paths count from."""

    command: str
    directory: Path

    def __str__(self) -> str:
        return f"`{self.command}`"


@dataclass(frozen=True, eq=False)
class Samples:
    """Audio in memory, in any form that `from_array` takes. Messages call it by its name."""

    array: Any
    rate: float
    name: str = "the array"

    def __str__(self) -> str:
        return self.name


Audio = Path | Pipe | Samples


@dataclass(frozen=True)
class Decoded:
    channels: np.ndarray  # [channels, samples] at 16 kHz, with full scale at 1
    source_rate: int


def decode(source: Audio, max_seconds: float = MAX_RECORDING_S) -> Decoded:
    try:
        if isinstance(source, Samples):
            return _convert(source.array, source.rate, max_seconds)
        with _open(source) as file:
            check_bytes(file)
            return _decode(file, max_seconds)
    except UserError as error:
        raise UserError(f"{source} {error}") from None
    except FileNotFoundError:
        raise UserError(f"{source} does not exist. Correct the path.") from None
    except (av.FFmpegError, OSError) as error:
        raise UserError(
            f"{source} cannot be read as audio ({error.strerror}). Export it again, as WAV or FLAC."
        ) from None


def from_array(array: Any, rate: float) -> Decoded:
    """From numpy or torch: mono, [channels, samples] or [samples, channels], at `rate` Hz.

    Floats have full scale at 1, and integers at the limit of their type.
    """
    return decode(Samples(array, rate))


def _convert(array: Any, rate: float, max_seconds: float) -> Decoded:
    if not isinstance(rate, Real) or not _ARRAY_RATES[0] <= float(rate) <= _ARRAY_RATES[1]:
        raise UserError(f"has the rate {rate!r:.40}. Give samples a second, as in 16000.")
    if hasattr(array, "detach"):  # a tensor, which may be on a GPU or of a type that numpy lacks
        array = array.detach().cpu()
        array = (array.float() if array.is_floating_point() else array).numpy()
    try:
        samples = np.asarray(array)
    except ValueError:
        raise UserError("has channels of unequal length. Give one recording.") from None
    if samples.dtype.kind != "f" and samples.dtype.name not in ("int16", "int32"):
        raise UserError(f"holds {samples.dtype.name} values. Give floats, int16 or int32.")
    if not samples.size:
        raise UserError("has no samples. Check how it was loaded.")
    shape, samples = list(samples.shape), np.atleast_2d(samples.squeeze())
    if samples.ndim > 2 or min(samples.shape) > _MAX_CHANNELS:
        raise UserError(
            f"has the shape {shape}. Give one recording, as [samples], [channels, samples] or"
            " [samples, channels]."
        )
    samples = samples.T if len(samples) < samples.shape[1] else samples
    full_scale = 1.0 if samples.dtype.kind == "f" else np.iinfo(samples.dtype).max + 1.0
    blocks = (
        ((samples[at : at + _BLOCK] / full_scale).astype(np.float32), round(rate))
        for at in range(0, len(samples), _BLOCK)
    )
    return _resampled(blocks, max_seconds)


def _open(source: Path | Pipe) -> BinaryIO:
    if isinstance(source, Path):
        # Opening a FIFO waits for a writer, and a device may never end.
        if kind := _NOT_FILES.get(stat.S_IFMT(source.stat().st_mode)):
            raise UserError(f"is {kind}, not a file. Save the audio as a file, and give its path.")
        return source.open("rb")
    result = subprocess.run(
        ["bash", "-o", "pipefail", "-c", source.command],
        cwd=source.directory,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if result.returncode:
        said = " ".join(result.stderr.decode(errors="replace").split())[-200:]
        raise UserError(
            f"failed with status {result.returncode}{f' ({said})' if said else ''}."
            " Mend the command."
        )
    return io.BytesIO(result.stdout)


def _too_long(max_seconds: float) -> UserError:
    return UserError(
        f"is longer than the limit of {max_seconds / 60:g} minutes."
        " Split it, or mark shorter stretches with start and end."
    )


def _decode(file: BinaryIO, max_seconds: float) -> Decoded:
    # With no protocol allowed, a playlist posing as audio cannot make FFmpeg open anything else.
    # Probing more than one packet would take longer than decoding a sentence.
    options = {"protocol_whitelist": "none", "max_probe_packets": "1"}
    with av.open(file, "r", options=options, **_LENIENT_TAGS) as container:
        if not container.streams.audio:
            raise UserError("has no sound track. Correct the path.")
        track = _Track(container)
        decoded = _resampled(_blocks(track.frames(max_seconds)), max_seconds)
        track.check_whole(file)
    return decoded


class _Track:
    """The sound as a player plays it: the default track, silent wherever a video has no sound."""

    def __init__(self, container: "av.container.InputContainer") -> None:
        self._container, streams, kinds = container, container.streams, av.stream.Disposition
        self._sound = max(streams.audio, key=lambda each: bool(each.disposition & kinds.default))
        self._pictures = [
            each for each in streams.video if not each.disposition & kinds.attached_pic
        ]
        self._ends: dict[int, float] = {}  # of each stream, in seconds
        self._seconds = 0.0  # of sound decoded
        self._first_byte: int | None = None
        self._sizes: dict[bytes, int] = {}  # of an MP3's frames, by their header
        self._ends_within_frame = False

    def frames(self, max_seconds: float) -> Iterator[av.AudioFrame]:
        may_guess = self._container.format.name in ("wav", "mp3", "aac")
        if not may_guess and _seconds(self._sound, self._sound.duration) > 1.1 * max_seconds:
            raise _too_long(max_seconds)
        frame = None
        now = min((_seconds(each, each.start_time) for each in self._pictures), default=0.0)
        for frame in self._decoded():
            if self._pictures and frame.time is not None:
                if frame.time - now >= _GAP_S or not self._seconds:
                    yield from _silence(frame, frame.time - now)
                now = frame.time + frame.samples / frame.sample_rate
            self._seconds += frame.samples / frame.sample_rate
            yield frame
        if self._pictures and frame:
            last = max(self._ends.get(each.index, now) for each in self._pictures)
            yield from _silence(frame, last - now)

    def _decoded(self) -> Iterator[av.AudioFrame]:
        is_mp3 = self._container.format.name == "mp3"
        for packet in self._container.demux():
            time = packet.dts if packet.pts is None else packet.pts
            if packet.stream is None:
                continue
            if time is not None:
                end = _seconds(packet.stream, time + (packet.duration or 0))
                self._ends[packet.stream.index] = max(end, self._ends.get(packet.stream.index, 0))
            if packet.stream.index != self._sound.index:
                continue
            if is_mp3 and packet.size:
                self._first_byte = packet.pos if self._first_byte is None else self._first_byte
                usual = self._sizes.setdefault(bytes(memoryview(packet)[:3]), packet.size)
                self._ends_within_frame = packet.size < usual
            yield from self._sound.decode(packet)

    def check_whole(self, file: BinaryIO) -> None:
        """Compare what was decoded with the length that the header promised."""
        format, found = self._container.format.name, self._seconds
        promised = _seconds(self._sound, self._sound.duration)
        if format in ("wav", "aac", "mpeg", "mpegts") or (
            format == "mp3" and not states_length(file, self._first_byte or 0)
        ):
            promised = 0.0
        elif len(self._container.streams) > 1 or not promised:
            # A track may end early. The file is whole if any of them lasts as long as it should.
            found = max(self._ends.values(), default=found)
            promised = (self._container.duration or 0) / av.time_base
        if found < promised - (1.0 if self._pictures else 0.2):
            raise cut_short(found / promised)
        if self._ends_within_frame:
            raise cut_short()


def _seconds(stream: av.stream.Stream, ticks: int | None) -> float:
    base = stream.time_base
    return ticks * base.numerator / base.denominator if ticks and base else 0.0


def _silence(like: av.AudioFrame, seconds: float) -> Iterator[av.AudioFrame]:
    samples = round(seconds * like.sample_rate)
    for at in range(0, samples, _BLOCK):
        frame = av.AudioFrame(like.format.name, like.layout.name, min(samples - at, _BLOCK))
        frame.sample_rate = like.sample_rate
        for plane in frame.planes:
            plane.update((b"\x80" if like.format.bits == 8 else b"\0") * plane.buffer_size)
        yield frame


def _resampled(blocks: Iterator[tuple[np.ndarray, int]], max_seconds: float) -> Decoded:
    pieces, resampler, rate, seconds = [], None, 0, 0.0
    for block, rate in blocks:
        if (seconds := seconds + len(block) / rate) > max_seconds + 0.1:
            raise _too_long(max_seconds)
        if not np.isfinite(block).all():
            raise UserError("has samples that are NaN or infinite. Export it again.")
        if rate != RATE:
            resampler = resampler or soxr.ResampleStream(rate, RATE, block.shape[1])
            block = resampler.resample_chunk(np.ascontiguousarray(block))
        pieces.append(block)
    if not pieces:
        raise UserError("has no samples. Export it again, or remove its row.")
    if resampler:
        pieces.append(resampler.resample_chunk(pieces[0][:0].copy(), last=True))
    return Decoded(np.concatenate(pieces).T, rate)


def _blocks(frames: Iterator[av.AudioFrame]) -> Iterator[tuple[np.ndarray, int]]:
    """[samples, channels] floats, with their rate."""
    # A WAV's frames are tiny, and converting each alone would take longer than decoding it.
    waiting, to_float = av.AudioFifo(), av.AudioResampler(format="flt")
    try:
        for frame in frames:
            frame.pts = None
            waiting.write(frame)
            while block := waiting.read(_BLOCK):
                yield from map(_samples, to_float.resample(block))
    except ValueError as error:
        if isinstance(error, av.FFmpegError):
            raise
        raise UserError("changes its rate or channels midway. Export it again.") from None
    if rest := waiting.read():
        yield from map(_samples, to_float.resample(rest))


def _samples(frame: av.AudioFrame) -> tuple[np.ndarray, int]:
    return frame.to_ndarray().reshape(frame.samples, -1), frame.sample_rate
