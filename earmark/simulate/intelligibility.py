"""Adults who say French pseudo-words, distorting, replacing and dropping phones as they go."""

import random
from dataclasses import dataclass, replace

import numpy as np

from earmark.errors import UserError
from earmark.jobs.seeds import derive_seed
from earmark.phonetics.phones import is_vowel
from earmark.phonetics.ppd import load_costs, typed_ppd
from earmark.phonetics.pseudowords import LIST_LENGTH, PseudoWord, word_lists
from earmark.simulate.listeners import LISTENERS, confusable
from earmark.simulate.script import Change, Gesture, Item, Speaker, Word
from earmark.simulate.sounds import Sound, sounds_of
from earmark.simulate.voices import draw_voices

SPEAKERS, ITEMS = 36, LIST_LENGTH
_CONTROL_SHARE = 40 / 126
# The chances, for an average consonant at severity 1. Vowels suffer less, and clusters more.
_DISTORT, _SUBSTITUTE, _DROP = 0.85, 0.55, 0.42
_VOWEL_RISK, _CLUSTER_RISK = 0.6, 1.3


@dataclass(frozen=True)
class _Disorder:
    distort: float
    substitute: float
    drop: float
    leak: float  # coupling to the nose in a wholly distorted phone
    weakness: dict[str, float]  # each phone's factor on the three chances
    habit: dict[str, str]  # each phone's usual substitute


def make_speakers(count: int, items: int, seed: int) -> list[Speaker]:
    if items > LIST_LENGTH:
        raise UserError(f"--items is {items}, but a list has {LIST_LENGTH} words. Use fewer.")
    rng = np.random.default_rng(derive_seed(seed, "intelligibility"))
    controls = round(count * _CONTROL_SHARE)
    patients = count - controls
    spread = (np.arange(patients) + rng.random(patients)) / patients
    # As in a clinic, mild cases outnumber severe ones and overlap with the controls.
    severity = np.concatenate([rng.uniform(0, 0.06, controls), 0.05 + 0.95 * spread**1.4])
    order = rng.permutation(count)
    severity, control = severity[order], order < controls

    sessions = []
    for i, words in zip(range(count), word_lists(seed), strict=False):
        chance = random.Random(derive_seed(seed, "disorder", i))
        disorder = _draw_disorder(severity[i], chance)
        sessions.append([_say(word, disorder, chance) for word in words[:items]])
    voices = draw_voices(_speaker_scores(sessions), children=False, seed=seed)
    return [
        Speaker(voices[i], bool(control[i]), float(severity[i]), sessions[i]) for i in range(count)
    ]


def _draw_disorder(severity: float, rng: random.Random) -> _Disorder:
    distort, substitute, drop = (
        severity * chance * rng.lognormvariate(0, 0.25) for chance in (_DISTORT, _SUBSTITUTE, _DROP)
    )
    return _Disorder(
        distort,
        substitute,
        drop,
        leak=rng.random(),
        weakness={phone: rng.uniform(0.4, 1.6) for phone in sounds_of("fr")},
        habit={phone: confusable(phone, 1.5, rng) for phone in sounds_of("fr")},
    )


def _say(word: PseudoWord, disorder: _Disorder, rng: random.Random) -> Item:
    sounds = sounds_of("fr")
    vowels = [i for i, phone in enumerate(word.phones) if is_vowel(phone)]
    nucleus = rng.choice(vowels)  # one vowel is always made, or there would be no word
    changes = []
    for i, phone in enumerate(word.phones):
        in_cluster = any(0 <= j < len(word.phones) and j not in vowels for j in (i - 1, i + 1))
        risk = _VOWEL_RISK if i in vowels else _CLUSTER_RISK if in_cluster else 1.0
        risk *= disorder.weakness[phone]
        if i != nucleus and rng.random() < risk * disorder.drop:
            changes.append(Change(phone, None, 0.0))
            continue
        if rng.random() < risk * disorder.substitute:
            phone = disorder.habit[phone] if rng.random() < 0.7 else confusable(phone, 1.5, rng)
        distorted = rng.random() < risk * disorder.distort
        changes.append(Change(word.phones[i], phone, rng.uniform(0.2, 1.0) if distorted else 0.0))
    said = [(change.said, change.distortion) for change in changes if change.said]

    # The word keeps its planned length, so that a stopwatch cannot count the dropped phones.
    stretch = sum(sounds[p].ms for p in word.phones) / sum(sounds[p].ms for p, _ in said)
    gestures = [
        Gesture(phone, _distort(phone, distortion, disorder.leak, stretch))
        for phone, distortion in said
    ]
    answers = {f"heard_{n}": who.transcribe(said, rng) for n, who in enumerate(LISTENERS, 1)}
    return Item([Word(word.spelling, gestures)], {"text": word.spelling} | answers, tuple(changes))


def _distort(phone: str, share: float, leak: float, stretch: float) -> Sound:
    """Articulators fall short: formants centre, closures leak, and noise is weak and diffuse."""
    sound = sounds_of("fr")[phone]
    return replace(
        sound.centred(0.6 * share),
        ms=sound.ms * stretch,
        nasal=max(sound.nasal, leak * share),
        voice=sound.voice + 0.7 * share * sound.bar,
        hiss=(1 - 0.7 * share) * sound.hiss + 0.15 * share * sound.burst,
        burst=(1 - 0.8 * share) * sound.burst,
        peak=(1 - 0.3 * share) * sound.peak,
        width=(1 + share) * sound.width,
    )


def _speaker_scores(sessions: list[list[Item]]) -> np.ndarray:
    costs = load_costs()
    return np.mean(
        [
            [
                typed_ppd(item.cells["text"], answer, costs)
                for item in items
                for column, answer in item.cells.items()
                if column != "text"
            ]
            for items in sessions
        ],
        axis=1,
    )
