"""Does `nasality` hear nasals in real voices that it was not trained on?

Usage: python benchmarks/nasality.py DIR/data/clean DIR/exp/config.yaml [--fold K]

Fits the system without one fold's speakers. On those it measures how well frames of nasal and oral
sounds are told apart, and how the raw score moves under a nasal filter and under a control.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import bootstrap
from sklearn.metrics import roc_auc_score

from earmark.config.files import read_config
from earmark.corpus.pcm import read_pcm, to_pcm
from earmark.corpus.utterance import RATE, by_sitting
from earmark.experiment.fits import Design, Fit
from earmark.systems import nasality
from earmark.systems.base import Fitting
from earmark.systems.dataset import Dataset, Source

# A peak and a dip, in Hz. Nasal coupling adds a low resonance and weakens the first formant.
FILTERS = {"nasal": (250, 750), "control": (2000, 6000)}
STRENGTHS_DB = (0, 4, 8, 12)
CONTRASTS = {
    "all voiced sounds": (nasality.NASAL, nasality.ORAL),
    "consonants": ([nasality.NASAL_CONSONANT], [nasality.ORAL_CONSONANT]),
    "vowels": ([nasality.NASAL_VOWEL], [nasality.ORAL_VOWEL]),
}


def filtered(pcm: np.ndarray, peak_hz: float, dip_hz: float, db: float) -> np.ndarray:
    """Two bells on a scale of octaves, each with a deviation of half an octave."""
    size = 1 << len(pcm).bit_length()
    hertz = np.fft.rfftfreq(size, 1 / RATE).clip(1)
    peak, dip = (np.exp(-2 * np.log2(hertz / centre) ** 2) for centre in (peak_hz, dip_hz))
    spectrum = np.fft.rfft(pcm, size) * 10 ** (db * (peak - dip) / 20)
    return to_pcm(np.fft.irfft(spectrum)[: len(pcm)])


def summary(values: Sequence[float] | np.ndarray) -> str:
    """The speakers' mean, with its 95% bootstrap interval."""
    found = bootstrap((values,), np.mean, method="percentile", random_state=0)
    low, high = found.confidence_interval
    return f"{np.mean(values):.3f} [{low:.3f}, {high:.3f}]"


def print_frame_aucs(system: nasality.Nasality, speakers: list[Dataset]) -> None:
    aucs: dict[str, list[float]] = {name: [] for name in CONTRASTS}
    for speaker in speakers:
        frames, classes = map(np.concatenate, zip(*system.labelled_frames(speaker), strict=True))
        ratios = system.frame_ratios(frames)[0]
        for name, (nasal, oral) in CONTRASTS.items():
            used = np.isin(classes, nasal + oral)
            aucs[name].append(roc_auc_score(np.isin(classes[used], nasal), ratios[used]))
    for name, values in aucs.items():
        print(f"frame AUC, {name}: {summary(values)}")


def print_rises(system: nasality.Nasality, speakers: list[Dataset]) -> None:
    def mean_scores(peak_hz: float, dip_hz: float, db: float) -> list[float]:
        source = Source(system.config, lambda u: filtered(read_pcm(u.audio), peak_hz, dip_hz, db))
        raws = (system.predict(replace(each, source=source)).raw for each in speakers)
        return [float(raw.mean()) for raw in raws if raw is not None]

    for name, (peak_hz, dip_hz) in FILTERS.items():
        scores = np.array([mean_scores(peak_hz, dip_hz, db) for db in STRENGTHS_DB])
        for db, row in zip(STRENGTHS_DB[1:], scores[1:], strict=True):
            print(f"{name} filter, {db} dB: the score moves by {summary(row - scores[0])}")
        rising = (np.diff(scores, axis=0) > 0).all(axis=0).sum()
        print(f"{name} filter: it rises at every step for {rising} of {len(speakers)} speakers")
    print(f"deviation between speakers, unfiltered: {scores[0].std(ddof=1):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("corpus", type=Path, help="a data/clean with text")
    parser.add_argument("config", type=Path)
    parser.add_argument("--fold", type=int, default=1)
    arguments = parser.parse_args()

    config = read_config(arguments.config)
    design = Design(config, arguments.corpus.parent, Path())
    train, test = design.split(Fit("nasality", arguments.fold))
    system, source = nasality.Nasality("nasality", config), Source(config)
    system.fit(
        Dataset(train, source, design.targets[config.scale.name]), Fitting(config.seed, Path())
    )
    speakers = [Dataset(own, source) for own in by_sitting(test).values()]
    print(f"{len(speakers)} held-out speakers, {len(test)} utterances")
    print_frame_aucs(system, speakers)
    print_rises(system, speakers)


if __name__ == "__main__":
    main()
