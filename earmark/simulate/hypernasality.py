"""Children who read English sentences with a velum that leaks, and five raters who score them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from earmark.errors import UserError
from earmark.jobs.seeds import derive_seed
from earmark.phonetics import english
from earmark.phonetics.phones import canonical, phone_class
from earmark.simulate.script import Gesture, Item, Speaker, Word
from earmark.simulate.sounds import sounds_of
from earmark.simulate.voices import draw_voices

SPEAKERS, ITEMS = 38, 20
_CONTROL_SHARE = 10 / 38
_RATERS = 5
_RATER_BIAS, _RATER_NOISE = 0.2, 0.64  # deviations, which put pairwise agreement near 0.8
# Coupling to the nose at severities 0 (normal), 1 (borderline), 2 (mild), 3 (moderate), 4 (severe).
_COUPLING = {
    "high vowel": (0, 0.2, 0.5, 0.7, 0.9),
    "low vowel": (0, 0, 0.1, 0.5, 0.8),
    "semivowel": (0, 0, 0.1, 0.5, 0.8),
    "voiced stop": (0, 0, 0, 0.1, 0.7),
}


def make_speakers(count: int, items: int, seed: int) -> list[Speaker]:
    sentences = Path(__file__).with_name("sentences.txt").read_text("utf-8").splitlines()
    if items > len(sentences):
        raise UserError(f"--items is {items}, but there are {len(sentences)} sentences. Use fewer.")
    rng = np.random.default_rng(derive_seed(seed, "hypernasality"))
    controls = round(count * _CONTROL_SHARE)
    patients = count - controls
    spread = (np.arange(patients) + rng.random(patients)) / patients
    severity = rng.permutation(np.concatenate([np.zeros(controls), 0.5 + 3.5 * spread]))
    opinions = rng.normal(0, _RATER_BIAS, _RATERS) + rng.normal(0, _RATER_NOISE, (count, _RATERS))
    ratings = np.clip(np.rint(severity[:, None] + opinions), 0, 4).astype(int)

    speakers = []
    for i, voice in enumerate(draw_voices(ratings.mean(axis=1), children=True, seed=seed)):
        cells = {f"score_{rater}": str(rating) for rater, rating in enumerate(ratings[i], 1)}
        rng = np.random.default_rng(derive_seed(seed, "velum", i))
        resting = rng.uniform(0, 0.12)  # typical speakers differ in nasality too
        read = [
            Item(_read(sentence, severity[i], resting, rng), {"text": sentence} | cells)
            for sentence in sentences[:items]
        ]
        speakers.append(Speaker(voice, bool(severity[i] == 0), float(severity[i]), read))
    return speakers


def _read(sentence: str, severity: float, resting: float, rng: np.random.Generator) -> list[Word]:
    this_time = rng.lognormal(0, 0.2)  # closure is better in some sentences than in others

    def gesture(label: str) -> Gesture:
        phone = canonical(label)
        sound, kind = sounds_of("en")[phone], phone_class(phone)
        if kind in _COUPLING:
            leak = float(np.interp(severity, range(5), _COUPLING[kind]))
            leak = min(1.0, leak * this_time * rng.lognormal(0, 0.2))
            if kind == "voiced stop":
                # Air escapes by the nose: the closure hums, and less pressure is left to burst.
                hum = sounds_of("en")["n"].voice
                sound = replace(sound, nasal=leak, voice=leak * hum, burst=(1 - leak) * sound.burst)
            else:
                sound = replace(sound, nasal=min(1.0, resting + leak))
        return Gesture(phone, sound, stressed=not label.endswith("0"))

    return [
        Word(word, [gesture(label) for label in english.arpabet(word)[0]])
        for word in sentence.lower().split()
    ]
