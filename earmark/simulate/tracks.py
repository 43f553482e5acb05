"""From timed phones to the synthesiser's controls, with one value a frame."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from earmark.phonetics.phones import is_vowel
from earmark.simulate.script import FRAME_MS, Segment
from earmark.simulate.sounds import Sound
from earmark.simulate.voices import Voice


@dataclass(frozen=True)
class Tracks:
    formants: np.ndarray  # (frames, 3), Hz
    pitch: np.ndarray  # Hz
    voice: np.ndarray  # amplitudes, as in sounds.tsv
    bar: np.ndarray
    breath: np.ndarray
    nasal: np.ndarray  # coupling to the nose, 0 to 1
    vowel: np.ndarray  # true within vowels


def release_frame(segment: Segment, sound: Sound) -> int:
    """Where the hold ends."""
    return segment.end - round(sound.release * (segment.end - segment.start))


def make_tracks(segments: list[Segment], voice: Voice, rng: np.random.Generator) -> Tracks:
    voicing, bar, breath, nasal, accent, vowel = np.zeros((6, segments[-1].end))
    for segment in segments:
        if segment.gesture:
            sound, whole = segment.gesture.sound, slice(segment.start, segment.end)
            release = release_frame(segment, sound)
            voicing[segment.start : release] = sound.voice
            bar[whole] = sound.bar
            breath[release : segment.end] = sound.breath
            nasal[whole] = sound.nasal
            if is_vowel(segment.phone):
                vowel[whole] = 1
                accent[whole] = rng.uniform(0.02, 0.2) * segment.gesture.stressed

    # Pitch and effort both fall in the course of an utterance.
    progress = np.interp(np.arange(len(vowel)), (segments[0].end, segments[-1].start), (0, 1))
    wander = _smooth(rng.normal(0, 0.15, len(vowel)), 50)
    melody = rng.normal(0, 0.05) + rng.uniform(0.05, 0.3) * (0.3 - progress) + wander
    effort = 1 - rng.uniform(0.1, 0.45) * progress**2
    return Tracks(
        formants=_formants(segments),
        pitch=voice.pitch * np.exp(melody + _smooth(accent, 45)),
        voice=_smooth(voicing, 5) * effort,
        bar=_smooth(bar, 5) * effort,
        breath=_smooth(breath, 3),
        # The velum is slow, so a nasal also colours its neighbours.
        nasal=np.maximum(_smooth(nasal, 5), _smooth(nasal, 45)),
        vowel=vowel > 0,
    )


def _formants(segments: list[Segment]) -> np.ndarray:
    """Straight transitions between each phone's targets, with rounded corners."""
    spoken = [(segment, segment.gesture.sound) for segment in segments if segment.gesture]
    vowels = [(segment, sound) for segment, sound in spoken if is_vowel(segment.phone)] or spoken
    times: list[float] = []
    targets: list[np.ndarray] = []
    for segment, sound in spoken:
        length = segment.end - segment.start
        if is_vowel(segment.phone):
            margin = min(0.35 * length, 45 / FRAME_MS)
            times += [segment.start + margin, segment.end - margin]
            targets += [sound.formants, sound.glide]
        else:
            _, neighbour = min(vowels, key=lambda pair: _gap(segment, pair[0]))
            # F1 follows the constriction, which leaves little room for the vowel's pull.
            pull = np.array([sound.pull**4, sound.pull, sound.pull])
            locus = sound.formants + pull * (neighbour.formants - sound.formants)
            first = segment.start + 0.1 * length
            times += [first, max(first, release_frame(segment, sound) - 0.1 * length)]
            targets += [locus, locus]
    frames = np.arange(segments[-1].end)
    straight = [np.interp(frames, times, column) for column in np.transpose(targets)]
    return _smooth(np.transpose(straight), 6)


def _gap(consonant: Segment, vowel: Segment) -> float:
    """Frames between the two. The vowel that follows wins a tie."""
    return max(vowel.start - consonant.end, consonant.start - vowel.end + 0.5)


def _smooth(track: np.ndarray, sigma_ms: float) -> np.ndarray:
    return gaussian_filter1d(track, sigma_ms / FRAME_MS, axis=0, mode="nearest")
