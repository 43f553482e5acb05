"""The figures of docs/speech.md, on the half of the recordings that the detector never heard.

Usage: python benchmarks/speech_checks.py DIR refusals
       python benchmarks/speech_checks.py DIR CORPUS SYSTEM    such as: DIR pvqd encoder
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soxr
from detector_data import Clip, read_half
from scipy.signal import butter, fftconvolve, sosfilt

from earmark.config import Config
from earmark.corpus.pcm import frame_powers, to_pcm
from earmark.corpus.tables import read_table
from earmark.corpus.utterance import RATE, Utterance
from earmark.features.sounds import SPEECH_ODDS, odds_of_speech, other_sounds
from earmark.features.speech import anchored
from earmark.predict.takes import BatchSource
from earmark.systems.base import Fitting, System
from earmark.systems.catalog import make_system
from earmark.systems.dataset import Dataset

HIGHEST = {"pvqd": 100, "speechocean762": 10}
EVERY = {"pvqd": 1, "speechocean762": 4}  # nth utterance is used
DISTURBED_SPEAKERS = 16
COUGHS = ("Cough", "Sneeze")
OFF = {"longest_pause_ms": None, "mute_sounds": False}


def loudest(samples: np.ndarray, seconds: float) -> np.ndarray:
    size = min(round(seconds * RATE), len(samples) - 1)
    sums = np.cumsum(samples.astype(float) ** 2)
    return samples[(sums[size:] - sums[:-size]).argmax() :][:size]


def by_telephone(samples: np.ndarray) -> np.ndarray:
    band = sosfilt(butter(4, (300, 3400), "bandpass", fs=RATE, output="sos"), samples)
    return soxr.resample(soxr.resample(band, RATE, 8000), 8000, RATE)


def refusals(clips: list[Clip]) -> None:
    groups: dict[str, list[np.ndarray]] = {}
    for clip in clips:
        name = clip.kind + ", worst-rated tenth" * clip.worst
        groups.setdefault(name, []).append(clip.samples)
        if clip.kind in ("pvqd", "simulated"):
            groups.setdefault(f"{name}, by telephone", []).append(by_telephone(clip.samples))
        if clip.kind == "pvqd":
            groups.setdefault(f"{name}, loudest 0.4 s", []).append(loudest(clip.samples, 0.4))
    for name, group in sorted(groups.items()):
        pcms = list(map(to_pcm, group))
        refused = np.mean([odds_of_speech(pcm) < SPEECH_ODDS for pcm in pcms])
        muted = np.mean([bool(other_sounds(anchored(pcm)[0])) for pcm in pcms])
        print(f"{name}: {len(group)}, {refused:.1%} refused, {muted:.1%} muted in part", flush=True)


def room_of(clip: Clip, clips: list[Clip]) -> np.ndarray:
    """2 s of noise like the quietest 100 ms of the whole sitting, or else of the clip."""
    sittings = (c for c in clips if c.kind == "sitting" and c.source == clip.source)
    pcm, size = (next(sittings, clip) if clip.kind == "pvqd" else clip).samples, RATE // 10
    powers = frame_powers(pcm, size)
    quietest = pcm[np.where(powers > 0.1, powers, np.inf).argmin() * size :][:size]
    white = np.random.default_rng(0).normal(size=2 * RATE + size - 1)
    return fftconvolve(white, (quietest - quietest.mean()) / size**0.5, "valid")


def disturbances(
    pcm: np.ndarray, room: np.ndarray, sound: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """Pauses go at the quietest moment of the speech's middle third. Sounds are as loud as it."""
    powers, size = frame_powers(pcm), RATE // 50
    first, last = np.flatnonzero(powers > powers.max() / 100)[[0, -1]]
    third = (last - first) // 3
    at = (first + third + powers[first + third : last - third + 1].argmin()) * size + size // 2

    sound = sound * np.sqrt(powers.max() / frame_powers(sound).max())
    event = np.concatenate([room[: RATE // 4], sound + np.resize(room, len(sound))])
    event = np.concatenate([event, room[-RATE // 4 :]])
    for name, place, added in (
        ("2 s of the room", at, room),
        ("2 s of zeros", at, np.zeros(2 * RATE)),
        ("a sound before", 0, event),
        ("a sound in a pause", at, event),
        ("a sound after", len(pcm), event),
    ):
        yield name, to_pcm(np.concatenate([pcm[:place], added, pcm[place:]]))


def shifts(folder: Path, corpus: str, name: str, halves: list[list[Clip]]) -> None:
    """A system is fitted on one half's speakers, with the front end's two rules off and on."""
    texts, scores = (read_table(folder / corpus / table) for table in ("text", "utt2score"))
    train, test = ([c for c in half if c.kind == corpus][:: EVERY[corpus]] for half in halves)
    sounds = [c.samples for c in halves[1] if c.name.startswith(COUGHS)]
    speakers = sorted({c.source for c in test})
    chosen = {speakers[i] for i in np.linspace(0, len(speakers) - 1, DISTURBED_SPEAKERS, dtype=int)}
    few = [c for c in test if c.source in chosen]
    disturbed = [
        dict(disturbances(c.samples, room_of(c, halves[1]), sounds[n % len(sounds)]))
        for n, c in enumerate(few)
    ]

    def on_data(system: System, act: Callable, clips: list[Clip], pcms: list[np.ndarray]) -> object:
        source, ids = BatchSource(system.config), [c.name for c in clips]
        utterances = [
            Utterance(id, str(c.source), id, id, len(pcm), text=texts[id])
            for id, c, pcm in zip(ids, clips, pcms, strict=True)
        ]
        with source.holding(dict(zip(ids, pcms, strict=True))):
            return act(Dataset(utterances, source, {id: float(scores[id]) for id in ids}))

    def by_speaker(clips: list[Clip], values: object) -> np.ndarray:
        _, index = np.unique([c.source for c in clips], return_inverse=True)
        return np.bincount(index, np.asarray(values)) / np.bincount(index)

    def score(system: System, clips: list[Clip], pcms: list[np.ndarray]) -> np.ndarray:
        return by_speaker(clips, on_data(system, lambda d: system.score(d).scores, clips, pcms))

    def fit(front_end: dict) -> System:
        settings = {"scale": {"high": HIGHEST[corpus]}, "front_end": front_end}
        system = make_system(name, Config.model_validate(settings))
        with TemporaryDirectory() as scratch:
            fitting = Fitting(0, Path(scratch))
            on_data(system, lambda d: system.fit(d, fitting), train, [c.samples for c in train])
        return system

    ratings = by_speaker(test, [float(scores[c.name]) for c in test])
    for title, front_end in (("on", {}), ("off", OFF)):
        system = fit(front_end)
        clean = score(system, test, [c.samples for c in test])
        print(f"{title}: speaker r {np.corrcoef(clean, ratings)[0, 1]:.3f}", flush=True)
        clean = clean[np.isin(speakers, list(chosen))]
        for kind in disturbed[0]:
            moved = score(system, few, [each[kind] for each in disturbed]) - clean
            moved = abs(moved) / HIGHEST[corpus]
            print(f"  {kind}: mean {moved.mean():.1%}, most {moved.max():.1%}", flush=True)


if __name__ == "__main__":
    folder, task = Path(sys.argv[1]), sys.argv[2]
    if task == "refusals":
        refusals(read_half(folder, 1))
    else:
        shifts(folder, task, sys.argv[3], [read_half(folder, half) for half in (0, 1)])
