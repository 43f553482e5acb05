"""Decoding whatever users bring to 16 kHz."""

import io
import stat
import struct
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
from earmark.errors import UserError

MAX_UTTERANCE_S = 10 * 60
MAX_RECORDING_S = 4 * 3600
_UNKNOWN_SIZE = 0x7FFF0000  # and above: what programs that write to a pipe put in a WAV header
_BLOCK = 1 << 16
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
            _check_wav_size(file)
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


def _check_wav_size(file: BinaryIO) -> None:
    """FFmpeg reads a WAV that was cut short without complaint."""
    size = file.seek(0, io.SEEK_END)
    if size == 0:
        raise UserError("is empty. Export it again, or remove its row.")
    file.seek(0)
    if file.read(12)[:4] == b"RIFF":
        while len(header := file.read(8)) == 8:
            chunk, length = struct.unpack("<4sI", header)
            if chunk == b"data":
                if size - file.tell() < length - 1 and length < _UNKNOWN_SIZE:
                    raise _cut_short((size - file.tell()) / length)
                break
            file.seek(length + length % 2, io.SEEK_CUR)
    file.seek(0)


def _cut_short(share: float) -> UserError:
    return UserError(f"is cut short: it has {share:.0%} of its samples. Copy it again.")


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
        stream = container.streams.audio[0]
        promised = 0.0
        if stream.duration and stream.time_base and container.format.name != "wav":
            promised = float(stream.duration * stream.time_base)
        if promised > 1.1 * max_seconds:
            raise _too_long(max_seconds)

        decoded = _resampled(_blocks(container, stream), max_seconds)
        seconds = decoded.channels.shape[1] / RATE
        # MP3 and ADTS lengths may be guesses from the bit rate; other headers count samples.
        if container.format.name not in ("mp3", "aac") and seconds < promised - 0.2:
            raise _cut_short(seconds / promised)
    return decoded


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


def _blocks(
    container: "av.container.InputContainer", stream: av.AudioStream
) -> Iterator[tuple[np.ndarray, int]]:
    """[samples, channels] floats, with their rate."""
    # A WAV's frames are tiny, and converting each alone would take longer than decoding it.
    waiting, to_float = av.AudioFifo(), av.AudioResampler(format="flt")
    try:
        for frame in container.decode(stream):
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
