"""Stage 7's trials: how far gain, format and another room move a score, and the probe."""

import io
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache

import numpy as np
import soundfile
import soxr

from earmark.augment.rooms import Room
from earmark.config import Config, Scale
from earmark.corpus.pcm import FULL_SCALE, read_pcm, to_pcm
from earmark.corpus.utterance import NEVER_TESTED, RATE, Utterance, by_sitting
from earmark.experiment.calibration import fold_scorer
from earmark.experiment.finished import Experiment
from earmark.jobs.seeds import derive_seed
from earmark.predict.manifest import Probe, Steadiness
from earmark.predict.probe import in_float32, probe_scores
from earmark.predict.takes import BatchSource, batched, grouped
from earmark.simulate import hypernasality, intelligibility
from earmark.simulate.script import schedule
from earmark.simulate.synthesiser import record
from earmark.simulate.voices import draw_voices
from earmark.store.provenance import versions
from earmark.systems.catalog import parts_of, spec_of
from earmark.systems.scorer import Scorer

_SAMPLE_S, _PRETRAINED_SAMPLE_S = 240, 30
_QUIET_PEAK, _LOUD_PEAK = 0.05, 0.9  # of full scale: 25 dB apart
_MP3_RATE = 44_100
_MP3_LEVEL = (320 - 128) / (320 - 32)  # 128 kbit/s, within libsndfile's range
_FEWEST_MOVED, _MOST_MOVED, _MOVED_SHARE = 4, 24, 5  # sittings; one in five between those limits
_MOVED_S = 12  # of each
ROOMS = {
    "reverberation": Room(decay_s=0.5, direct_db=0),
    "noise": Room(snr_db=20),
    "microphone": Room(colour_db=4),
    "telephone": Room(band_hz=(300, 3400)),
}
_PROBES, _PROBE_SNR_DB = 4, 50


class Trial:
    """Changed recordings, whose features are made once for all systems and scales."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment, self._fold = experiment, experiment.tested_folds[0]
        self._source = BatchSource(experiment.pinned_config)
        self._regained: dict[str, list[Utterance]] = {}
        self._moved = cache(self._move)

    def measure(self, scale: Scale, name: str) -> Steadiness:
        """On some of a fold's training recordings, turned down, and turned up as an MP3."""
        experiment, config = self._experiment, self._experiment.config
        training, _ = experiment.split(experiment.fit(name, self._fold, scale))
        shuffled = sorted(training, key=lambda u: derive_seed(config.seed, "steadiness", u.id))
        slow = any(spec_of(part).model(config) for part in parts_of(name, config))
        seconds = _PRETRAINED_SAMPLE_S if slow else _SAMPLE_S
        sample = next(batched(shuffled, lambda u: u.duration, seconds))

        scorer = fold_scorer(experiment, scale, name, self._fold)
        heard = [version for utterance in sample for version in self._versions(utterance)]
        scores = scorer.score_alone(heard, self._source).scores.reshape(len(sample), -1)
        span = scale.high - scale.low if scorer.parts[-1].is_calibrated else np.ptp(scores) or 1
        move = abs(scores[:, 1:] - scores[:, :1]).max() / span
        return Steadiness(recordings=len(sample), largest_move=move)

    def in_rooms(self, scale: Scale, name: str, training: bool = False) -> dict[str, float]:
        """The RMS move of speakers' scores, each in a room that no copy was made in.

        They are held-out speakers, or with `training`, a fixed split's training speakers.
        """
        scores = []
        for sittings in grouped(self._moved(training), lambda versions: versions[0][0].fold):
            fold = self._fold if training else sittings[0][0][0].fold
            scorer = fold_scorer(self._experiment, scale, name, fold)
            groups = [version for versions in sittings for version in versions]
            scores += scorer.score_together(groups, self._source).tolist()
        plain, *moved = np.reshape(scores, (-1, 1 + len(ROOMS))).T
        return dict(zip(ROOMS, np.sqrt(np.mean((moved - plain) ** 2, 1)).tolist(), strict=True))

    def _move(self, training: bool) -> list[list[list[Utterance]]]:
        """For some sittings, their first items as they are and then in each of ROOMS."""
        seed, corpus = self._experiment.config.seed, self._experiment.corpus
        sittings = by_sitting(u for u in corpus if (u.fold == NEVER_TESTED) == training)
        count = min(max(len(sittings) // _MOVED_SHARE, _FEWEST_MOVED), _MOST_MOVED)
        moved = []
        for sitting in sorted(sittings, key=lambda each: derive_seed(seed, *each))[:count]:
            items = sorted(sittings[sitting], key=lambda u: derive_seed(seed, u.id))
            items = next(batched(items, lambda u: u.duration, _MOVED_S))
            versions = [[self._held(u, "plain", read_pcm(u.audio)) for u in items]]
            for name, room in ROOMS.items():
                own = derive_seed(seed, name, *sitting)  # one room for all of a sitting
                heard = (room.record(read_pcm(u.audio), np.random.default_rng(own)) for u in items)
                versions.append([self._held(u, name, x) for u, x in zip(items, heard, strict=True)])
            moved.append(versions)
        return moved

    def _held(self, utterance: Utterance, change: str, pcm: np.ndarray) -> Utterance:
        self._source.pcm[id := f"{utterance.id} {change}"] = pcm
        return replace(utterance, id=id, num_samples=len(pcm))

    def _versions(self, utterance: Utterance) -> list[Utterance]:
        if utterance.id not in self._regained:
            pcm = read_pcm(utterance.audio)
            samples = pcm / max(abs(pcm.astype(float)).max(), 1)
            changed = {"quiet": _QUIET_PEAK * samples, "mp3": _through_mp3(_LOUD_PEAK * samples)}
            self._regained[utterance.id] = [
                self._held(utterance, "plain", pcm),
                *(self._held(utterance, n, to_pcm(FULL_SCALE * x)) for n, x in changed.items()),
            ]
        return self._regained[utterance.id]


def _through_mp3(samples: np.ndarray) -> np.ndarray:
    file, wide = io.BytesIO(), soxr.resample(samples, RATE, _MP3_RATE)
    soundfile.write(
        file, wide, _MP3_RATE, format="MP3", bitrate_mode="CONSTANT", compression_level=_MP3_LEVEL
    )
    file.seek(0)
    return soxr.resample(soundfile.read(file)[0], _MP3_RATE, RATE)


def make_probe(config: Config, scorers: Mapping[str, Scorer]) -> tuple[Probe, np.ndarray]:
    """Of a few synthetic recordings, the one that these scorers follow best.

    Its scores should lie inside the scales and move when it is made noisier. A kernel gives its
    mean to whatever is far from its examples, and such a probe would hide any change.
    """
    source, random, tried = BatchSource(config), np.random.default_rng(0), []
    for pcm, text in _synthetic_speech(config.language):
        scores = probe_scores(scorers, source, pcm, text)
        noisy = to_pcm(pcm + random.normal(0, pcm.std() / 30, len(pcm)))
        moved = probe_scores(scorers, source, noisy, text)
        inside = sum(s.low < scores[s.name] < s.high for s in config.scales)
        move = sum(abs(moved[s.name] - scores[s.name]) / (s.high - s.low) for s in config.scales)
        tried.append(((move > 0, inside, move), text, scores, pcm))
    _, text, scores, pcm = max(tried, key=lambda each: each[0])
    kinds = (k for s in scorers.values() for p in s.parts for k in spec_of(p.name).features(config))
    rounded = any(source.extractor(kind).arithmetic().startswith("int8") for kind in kinds)
    exact = probe_scores(scorers, in_float32(config), pcm, text) if rounded else {}
    return Probe(text=text, scores=scores, float32_scores=exact, versions=versions()), pcm


def _synthetic_speech(language: str) -> Iterator[tuple[np.ndarray, str]]:
    """By children and adults, in a quiet room, so that the front end's own floor can be heard."""
    speakers = (intelligibility if language == "fr" else hypernasality).make_speakers(_PROBES, 1, 0)
    half = np.arange(_PROBES // 2)
    voices = [v for young in (False, True) for v in draw_voices(half, children=young, seed=0)]
    random = np.random.default_rng(0)
    for speaker, voice in zip(speakers, voices, strict=True):
        item, quiet = speaker.items[0], replace(voice, snr_db=_PROBE_SNR_DB, level_db=-24)
        yield record(schedule(item.words, quiet, random), quiet, random), item.cells["text"]
