"""From a decoded recording to one utterance's samples, and how well they were recorded."""

import numpy as np

from earmark.corpus.audio import MAX_UTTERANCE_S, Decoded
from earmark.corpus.pcm import FULL_SCALE, frame_powers, to_pcm
from earmark.corpus.utterance import RATE, Quality
from earmark.errors import UserError

MIN_SAMPLES = 400  # one 25 ms window
OVERSHOOT_S = 0.1  # segment ends are often rounded up
_QUIET_PEAK = 0.03 * FULL_SCALE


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
    if (channel := max(channels, default=0)) >= len(stretch):
        raise UserError(f"has no channel {channel}. It has {len(stretch)}, counted from 0.")

    stretch = stretch[list(channels)] if channels else stretch
    samples = stretch[_speech_channel(stretch)] * FULL_SCALE
    if np.ptp(samples) < 0.01 or (np.ptp(samples) <= 2 and _is_16_bit(samples)):
        raise UserError("is digital silence. Check the recording and its channel.")
    quality = _measure(samples, recording.source_rate)
    peak = np.abs(samples).max()
    if peak < _QUIET_PEAK and not _is_16_bit(samples):
        samples = samples * (FULL_SCALE / 2 / peak)  # or rounding would bury a quiet 24-bit take
    return to_pcm(samples), quality


def _is_16_bit(samples: np.ndarray) -> bool:
    return bool((samples == np.rint(samples)).all())


def _speech_channel(channels: np.ndarray) -> int:
    """The channel whose loudness varies most. A mix could cancel, and hum can be loud."""
    if len(channels) == 1:
        return 0
    envelopes = np.sqrt(frame_powers(channels))
    spread = envelopes.std(axis=1) + 1e-3 * envelopes.mean(axis=1)
    best, second = np.argsort(-spread, kind="stable")[:2]
    if (
        envelopes.shape[1] >= 25
        and envelopes[second].std() > max(spread[best] / 3, 0.3 * envelopes[second].mean())
        and np.corrcoef(envelopes[best], envelopes[second])[0, 1] < 0.3
    ):
        raise UserError(
            "has different sounds on its channels, as if from two speakers."
            " Name the right one in a sheet's channel column, counting from 0."
        )
    return int(best)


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
