"""From a decoded recording to one utterance's samples, and how well they were recorded."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from earmark.corpus.audio import MAX_UTTERANCE_S, Decoded
from earmark.corpus.channels import microphone
from earmark.corpus.pcm import FULL_SCALE, between_zeros, frame_powers, to_pcm
from earmark.corpus.utterance import RATE, Quality, Utterance
from earmark.errors import UserError
from earmark.wording import count

MIN_SAMPLES = 400  # one 25 ms window
OVERSHOOT_S = 0.1  # segment ends are often rounded up
_QUIET_PEAK = 0.03 * FULL_SCALE
_SLIGHT_OFFSET = 0.03  # of the deviation: it adds 0.004 dB to the power


def cut_clip(
    recording: Decoded, start: float = 0.0, end: float | None = None, channels: tuple[int, ...] = ()
) -> tuple[np.ndarray, Quality]:
    """16-bit samples of a stretch. A UserError reads on from the recording's name."""
    length = recording.channels.shape[1] / RATE
    if start >= length or (end or 0) > length + OVERSHOOT_S:
        raise UserError(
            f"lasts {length:.2f} s, but the segment runs from {start:g} to {end or length:g} s."
            " Give start and end in seconds, inside the recording."
        )
    stretch = recording.channels[:, round(start * RATE) : round((end or length) * RATE)]
    if stretch.shape[1] < MIN_SAMPLES:
        raise UserError(
            f"gives {stretch.shape[1] / RATE * 1000:.0f} ms of audio, shorter than one 25 ms"
            " window. Correct or remove its row."
        )
    if stretch.shape[1] > MAX_UTTERANCE_S * RATE:
        raise UserError(
            f"gives an utterance longer than the limit of {MAX_UTTERANCE_S // 60} minutes."
            " Mark shorter stretches with start and end."
        )
    if (last := max(channels, default=0)) >= len(stretch):
        raise UserError(f"has no channel {last}. It has {len(stretch)}, counted from 0.")

    choice = list(channels or range(len(stretch)))
    channel = choice[microphone(stretch[choice]) if len(choice) > 1 else 0]
    samples = stretch[channel] * FULL_SCALE
    if np.ptp(samples) < 0.01 or (np.ptp(samples) <= 2 and _is_16_bit(samples)):
        raise UserError("is digital silence. Check the recording and its channel.")
    samples = _without_offset(samples)
    quality = _measure(samples, recording.source_rate)
    quality = replace(quality, channel=channel, channels=len(stretch))
    peak = np.abs(samples).max()
    if peak < _QUIET_PEAK and not _is_16_bit(samples):
        samples = samples * (FULL_SCALE / 2 / peak)  # or rounding would bury a quiet 24-bit take
    return to_pcm(samples), quality


def describe_channels(utterances: Iterable[Utterance]) -> str:
    """Which channels were read, as a sentence. It is empty if every recording had only one."""
    used = Counter((u.quality.channels, u.quality.channel) for u in utterances)
    parts = [
        f"{'mono' if total == 1 else f'channel {channel} of {total}'} in {count(n, 'utterance')}"
        for (total, channel), n in sorted(used.items())
    ]
    return f"Channels, counted from 0: {', '.join(parts)}." if used.keys() - {(1, 0)} else ""


def _is_16_bit(samples: np.ndarray) -> bool:
    return bool((samples == np.rint(samples)).all())


def _without_offset(samples: np.ndarray) -> np.ndarray:
    """Take away a DC offset, which would count as the speech's power. Silent stretches stay zeros.

    The slight mean that any recording has is left, so that most keep their exact samples.
    """
    sound = samples[inside := between_zeros(samples)]
    if abs(offset := float(sound.mean())) < _SLIGHT_OFFSET * sound.std():
        return samples
    silent = _in_runs(abs(samples) < 0.01 * abs(offset))  # resampling leaves no exact zeros
    silent[: inside.start] = silent[inside.stop :] = True
    offset = float(samples[~silent].mean())
    # Silence that was shifted with the rest shows the offset exactly.
    still = samples[1:][_in_runs(abs(np.diff(samples)) < 0.01) & ~silent[1:]]
    if len(still) and abs(np.median(still) - offset) < _SLIGHT_OFFSET * samples[~silent].std():
        offset = float(np.median(still))
    return np.where(silent, 0, samples - (round(offset) if _is_16_bit(samples) else offset))


def _in_runs(flags: np.ndarray, least: int = RATE // 200) -> np.ndarray:
    lengths = np.diff(np.flatnonzero(np.r_[True, flags[1:] != flags[:-1], True]))
    return flags & np.repeat(lengths >= least, lengths)


def _measure(samples: np.ndarray, source_rate: int) -> Quality:
    powers = frame_powers(samples)
    powers = powers[powers > 1e-10 * powers.max()] if powers.any() else np.ones(1)
    level = powers[powers >= powers.max() / 100].mean()
    floor = np.percentile(powers, 5)

    size = min(512, len(samples))
    frames = samples[: len(samples) // size * size].reshape(-1, size)
    loudest = frames[np.argsort(frames.var(axis=1))[-16:]]
    spectrum = (np.abs(np.fft.rfft(loudest * np.hanning(size))) ** 2).sum(axis=0)
    above_telephone = spectrum[round(4400 / RATE * size) :].sum() / (spectrum[2:].sum() + 1e-20)

    # Flat tops, at whatever level: a clipped take may have been turned down since.
    magnitudes = np.abs(samples)
    at_peak = magnitudes >= 0.999 * magnitudes.max()
    return Quality(
        level_db=round(float(10 * np.log10(level / FULL_SCALE**2)), 2),
        snr_db=round(float(10 * np.log10(level / floor)), 2),
        clipped=round(float((at_peak[1:] & at_peak[:-1]).mean()), 5),
        narrow_band=bool(source_rate < RATE or above_telephone < 1e-7),
    )
