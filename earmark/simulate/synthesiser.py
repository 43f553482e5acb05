"""A source-filter synthesiser: glottal pulses and breath through cascaded formants, plus hiss."""

import numpy as np
from scipy.signal import fftconvolve, lfilter

from earmark.compiled import kernel
from earmark.simulate.script import FRAME_MS, Segment
from earmark.simulate.sounds import Sound
from earmark.simulate.tracks import Tracks, make_tracks, release_frame
from earmark.simulate.voices import Voice

SAMPLE_RATE = 16000
HOP = SAMPLE_RATE * FRAME_MS // 1000

_UPPER_FORMANTS = np.array([3500.0, 4500.0, 5500.0, 6500.0, 7500.0])  # Hz, for a man
_BANDWIDTHS = np.array([70.0, 95.0, 150.0, 250.0, 320.0, 420.0, 550.0, 700.0])
# An open velum damps the formants, F1 most, and adds two poles. Each pole's zero lies on it while
# the velum is shut, and rises from it as the velum opens.
_NASAL_DAMPING = np.array([130.0, 50.0, 70.0, 0.0, 0.0, 0.0, 0.0, 0.0])
_NASAL_POLES = np.array([270.0, 950.0])
_NASAL_BANDWIDTHS = np.array([110.0, 160.0])
_ZERO_RISE = np.array([0.2, 0.25])
_REVERBERATION_S = 0.25


def record(segments: list[Segment], voice: Voice, rng: np.random.Generator) -> np.ndarray:
    """The utterance as this speaker's microphone hears it, in 16-bit samples."""
    speech = _speak(segments, voice, rng)
    time = np.arange(round(0.6 * _REVERBERATION_S * SAMPLE_RATE)) / SAMPLE_RATE
    response = rng.standard_normal(len(time)) * 10 ** (-3 * time / _REVERBERATION_S)
    response *= _amplitude(voice.echo_db) / np.sqrt(np.sum(response**2))
    response[:2] += (1, -voice.brightness)
    heard = fftconvolve(speech, response)[: len(speech)]
    heard /= _rms(heard[segments[0].end * HOP : segments[-1].start * HOP])

    noise = lfilter([1, -0.4], [1, -voice.rumble], rng.standard_normal(len(heard)))
    noise *= _amplitude(-voice.snr_db) / _rms(noise)
    audio = (heard + noise) * _amplitude(voice.level_db + rng.normal(0, 1.5))
    return np.rint(32767 * audio / max(1.0, np.abs(audio).max() / 0.99)).astype(np.int16)


def _speak(segments: list[Segment], voice: Voice, rng: np.random.Generator) -> np.ndarray:
    """Dry speech, in which vowels have an RMS of 1."""
    tracks = make_tracks(segments, voice, rng)
    pulses, is_open = _glottis(tracks.pitch, voice, rng)
    turbulence = rng.standard_normal(len(pulses))
    breathy = pulses + _amplitude(voice.breathiness_db) * turbulence * is_open
    source = breathy * _per_sample(tracks.voice) + 0.35 * turbulence * _per_sample(tracks.breath)
    speech = _vocal_tract(source, tracks, voice)
    speech /= _rms(speech[np.repeat(tracks.vowel, HOP)])

    through_walls = lfilter([1], [1, -1.8, 0.815], pulses)  # little above 300 Hz
    speech += through_walls / _rms(through_walls) * _per_sample(tracks.bar)
    for segment in segments:
        if segment.gesture and (segment.gesture.sound.hiss or segment.gesture.sound.burst):
            sound, span = segment.gesture.sound, slice(segment.start * HOP, segment.end * HOP)
            pulsing = 0.5 + 0.7 * is_open[span] if sound.bar or sound.voice else 1.0
            speech[span] += _frication(segment, sound, rng) * pulsing
    return speech


def _glottis(
    pitch: np.ndarray, voice: Voice, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The derivative of a t² - t³ flow pulse, with jitter and shimmer, and when it is open."""
    step = _per_sample(pitch * rng.lognormal(0, 0.008, len(pitch))) / SAMPLE_RATE
    phase = np.cumsum(step)
    cycle = phase.astype(int)
    opening = np.minimum((phase - cycle) / voice.open_quotient, 1)
    flow = opening**2 * (1 - opening) * rng.lognormal(0, 0.04, cycle[-1] + 1)[cycle]
    pulses = lfilter([1, -1], [1, -voice.tilt], flow) / step
    return pulses / _rms(pulses), opening < 1


def _vocal_tract(source: np.ndarray, tracks: Tracks, voice: Voice) -> np.ndarray:
    frames, nasal = len(tracks.nasal), tracks.nasal[:, None]
    upper = _UPPER_FORMANTS * voice.tract
    upper = upper[upper < 0.48 * SAMPLE_RATE]
    formants = np.hstack([tracks.formants, np.tile(upper, (frames, 1))])
    bandwidths = _BANDWIDTHS * voice.bandwidth * voice.tract + _NASAL_DAMPING * nasal
    poles = np.tile(_NASAL_POLES * voice.tract * voice.nose, (frames, 1))

    oral = _resonators(formants, bandwidths[:, : formants.shape[1]])
    nasal_poles = _resonators(poles, _NASAL_BANDWIDTHS)
    nasal_zeros = _resonators(poles * (1 + _ZERO_RISE * nasal), _NASAL_BANDWIDTHS)
    return _cascade(source, nasal_zeros, np.hstack([nasal_poles, oral]))


def _resonators(frequency: np.ndarray, bandwidth: np.ndarray) -> np.ndarray:
    """(frames, resonators, 2): b and c of y[n] = (1 - b - c) x[n] + b y[n-1] + c y[n-2]."""
    radius = np.broadcast_to(np.exp(-np.pi * bandwidth / SAMPLE_RATE), frequency.shape)
    return np.stack([2 * radius * np.cos(2 * np.pi * frequency / SAMPLE_RATE), -(radius**2)], -1)


@kernel
def _cascade(source: np.ndarray, zeros: np.ndarray, poles: np.ndarray) -> np.ndarray:
    """Run inverse resonators, then resonators. Coefficients slide from frame to frame."""
    output = np.empty_like(source)
    inputs = np.zeros((zeros.shape[1], 2))
    outputs = np.zeros((poles.shape[1], 2))
    for n in range(len(source)):
        now = n // HOP
        then = min(now + 1, len(poles) - 1)
        share = (n - now * HOP) / HOP
        x = source[n] + 1e-20  # keeps silences clear of denormal numbers, which are slow
        for k in range(zeros.shape[1]):
            b = zeros[now, k, 0] + share * (zeros[then, k, 0] - zeros[now, k, 0])
            c = zeros[now, k, 1]
            y = (x - b * inputs[k, 0] - c * inputs[k, 1]) / (1 - b - c)
            inputs[k, 1], inputs[k, 0], x = inputs[k, 0], x, y
        for k in range(poles.shape[1]):
            b = poles[now, k, 0] + share * (poles[then, k, 0] - poles[now, k, 0])
            c = poles[now, k, 1] + share * (poles[then, k, 1] - poles[now, k, 1])
            x = b * outputs[k, 0] + c * outputs[k, 1] + (1 - b - c) * x
            outputs[k, 1], outputs[k, 0] = outputs[k, 0], x
        output[n] = x
    return output


def _frication(segment: Segment, sound: Sound, rng: np.random.Generator) -> np.ndarray:
    """Noise from a constriction: a hiss during the hold, and a burst at the release."""
    length = (segment.end - segment.start) * HOP
    hold = (release_frame(segment, sound) - segment.start) * HOP
    frequency = np.fft.rfftfreq(length, 1 / SAMPLE_RATE)
    shape = frequency / (frequency + 500) / (1 + ((frequency - sound.peak) / sound.width) ** 2)
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(length)) * shape, length)

    ms = np.arange(length) * 1000 / SAMPLE_RATE
    envelope = sound.hiss * np.minimum(ms / 20, 1)
    envelope[hold:] += sound.burst * np.exp(-ms[: length - hold] / sound.decay_ms)
    return noise / _rms(noise) * envelope * np.minimum(ms[::-1] / 8, 1)


def _per_sample(track: np.ndarray) -> np.ndarray:
    """Straight lines between the frames' edges, where the value is the mean of the two frames."""
    edges = np.concatenate([track[:1], (track[:-1] + track[1:]) / 2, track[-1:]])
    return (edges[:-1, None] + np.diff(edges)[:, None] * (np.arange(HOP) / HOP)).ravel()


def _amplitude(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def _rms(signal: np.ndarray) -> float:
    return float(np.sqrt(np.mean(signal**2)))
