"""Fit earmark/align/cutting/voices.tsv, on the third of the speakers that is kept for tuning.

python benchmarks/fit_voices.py PVQD_SHEET SPEECHOCEAN762
"""

import sys
from pathlib import Path

import numpy as np
import soxr
from scipy.linalg import eigh
from scipy.optimize import nnls
from sittings import Speaker, pvqd, read, speechocean762, third

from earmark.align.cutting import vowels
from earmark.align.cutting.sound import Sound, Stretch, joined
from earmark.align.cutting.voices import MODEL, measure

DIRECTIONS = 20
SPEEDS = (0.9, 1.0, 1.1)  # each makes another speaker
rng = np.random.default_rng(0)


def measured(speaker: Speaker, speed: float) -> tuple[np.ndarray, np.ndarray]:
    """The measures and seconds of the phrases in the speaker's files, and of bits of them."""
    found = []
    for file in dict.fromkeys(each.audio for each in speaker.sentences):
        sound = Sound(soxr.resample(read(file).astype(np.float32), speed, 1))
        held = vowels.held(sound, sound.runs, vowels.PERHAPS)
        runs = [r for r in sound.runs if not any(v.start <= r.start < v.end for v in held)]
        for start, end in (each for each in joined(runs, 40) if each.seconds > 1):
            for length in (min(end - start, 300), *rng.integers(40, 100, 2)):
                at = int(rng.integers(start, end - length + 1))
                found.append(measure(sound, Stretch(at, at + int(length))))
    return np.array([m for m, _ in found]), np.array([seconds for _, seconds in found])


def fit(speakers: list[Speaker]) -> np.ndarray:
    each = [(speaker.site, *measured(speaker, speed)) for speaker in speakers for speed in SPEEDS]
    each = [(site, x, seconds) for site, x, seconds in each if len(x) >= 9]
    sites = np.array([site for site, _, _ in each])
    means = np.array([np.average(x, axis=0, weights=seconds) for _, x, seconds in each])
    strays = np.concatenate([x - mean for (_, x, _), mean in zip(each, means, strict=True)])
    seconds = np.concatenate([seconds for _, _, seconds in each])
    # A site's microphone and room are the same for both people in a sitting.
    apart = np.concatenate(
        [means[sites == s] - means[sites == s].mean(0) for s in sorted({*sites})]
    )
    within = np.cov(strays[seconds > 0.7].T) * 1.2  # a speaker's own mean lies closer to each
    within += np.diag(np.diag(within)) / 50
    spread, directions = (x[..., : -DIRECTIONS - 1 : -1] for x in eigh(np.cov(apart.T), within))
    terms = np.c_[np.ones(len(seconds)), 1 / seconds.clip(min=0.2)]
    noise = np.array([nnls(terms, 1.2 * column**2)[0] for column in (strays @ directions).T]).T
    return np.c_[np.r_[0, 0, 0, means.mean(axis=0)], np.vstack([spread, noise, directions])]


if __name__ == "__main__":
    corpora = pvqd(Path(sys.argv[1])), speechocean762(Path(sys.argv[2]))
    model = fit([speaker for corpus in corpora for speaker in third(corpus, "tuning")])
    np.savetxt(MODEL, model, "%.4g", "\t", header="Written by benchmarks/fit_voices.py")
