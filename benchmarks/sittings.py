"""Real speakers for the benchmarks of cutting, and sittings built from their sentences."""

import csv
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from earmark.config import FrontEnd
from earmark.corpus.audio import decode
from earmark.corpus.clips import cut_clip
from earmark.corpus.pcm import to_pcm
from earmark.corpus.utterance import RATE
from earmark.features.pretrained.waveform import speech_samples


@dataclass
class Sentence:
    audio: Path
    text: str
    start: float = 0.0
    end: float | None = None

    def pcm(self) -> np.ndarray:
        return read(self.audio)[round(self.start * RATE) : self.end and round(self.end * RATE)]


@dataclass
class Speaker:
    name: str
    site: str
    severity: float = 0.0
    sentences: list[Sentence] = field(default_factory=list)


@cache
def read(path: Path) -> np.ndarray:
    return cut_clip(decode(path))[0]


def pvqd(sheet: Path) -> list[Speaker]:
    """From a sheet with `audio speaker text start end`, and the severity in `score_*`."""
    speakers: dict[str, Speaker] = {}
    for row in csv.DictReader(sheet.read_text().splitlines()):
        ratings = [float(cell) for key, cell in row.items() if key.startswith("score") and cell]
        name = row["speaker"]
        site, severity = name.rstrip("0123456789"), float(np.mean(ratings))
        own = speakers.setdefault(name, Speaker(name, site, severity))
        times = float(row["start"]), float(row["end"])
        own.sentences.append(Sentence(sheet.parent / row["audio"], row["text"], *times))
    return [speakers[name] for name in sorted(speakers)]


def speechocean762(root: Path) -> list[Speaker]:
    def table(name: str) -> dict[str, str]:
        lines = (root / "train" / name).read_text().splitlines()
        return dict(line.split(maxsplit=1) for line in lines)

    texts, files, sentences = table("text"), table("wav.scp"), defaultdict(list)
    for utt, speaker in table("utt2spk").items():
        sentences[speaker].append(Sentence(root / files[utt], texts[utt]))
    return [Speaker(name, "speechocean762", 0, sentences[name]) for name in sorted(sentences)]


def third(speakers: list[Speaker], part: str) -> list[Speaker]:
    """Every third speaker is for fitting and setting thresholds, and the others are for testing."""
    return [each for n, each in enumerate(speakers) if (n % 3 == 0) == (part == "tuning")]


@dataclass
class Built:
    """A sitting of two voices, and the truth about it. Times are in seconds."""

    pcm: np.ndarray
    prompts: list[str]
    takes: dict[str, tuple[float, float]]  # the patient's, by prompt
    others: list[tuple[float, float]]


def build(
    turns: list[tuple[bool, Sentence]], prompts: list[str], rng: np.random.Generator
) -> Built:
    """From sentences, each the patient's or not, at one level and under one room's noise."""
    built, bits, at = Built(np.empty(0), prompts, {}, []), [], 0
    for is_patient, sentence in turns:
        pause, speech = np.zeros(round(rng.uniform(0.25, 1.2) * RATE)), trimmed(sentence)
        bits += [pause, speech * rng.uniform(0.8, 1.25) * 2000 / speech.std()]
        times = (at + len(pause)) / RATE, (at := at + len(pause) + len(speech)) / RATE
        if is_patient:
            built.takes[sentence.text] = times
        else:
            built.others.append(times)
    samples = np.concatenate([*bits, np.zeros(RATE // 2)])
    built.pcm = to_pcm(samples + rng.normal(0, 20, len(samples)))
    return built


def trimmed(sentence: Sentence) -> np.ndarray:
    """Without the silence at its ends, by the front end's own rule."""
    if sentence.end:
        return sentence.pcm().astype(float)
    return speech_samples(sentence.pcm(), FrontEnd()).astype(float)


def partner(speaker: Speaker, speakers: list[Speaker], rng: np.random.Generator) -> Speaker:
    """Someone from the same site, and so mostly with the same microphone, of either sex."""
    others = [each for each in speakers if each is not speaker]
    near = [each for each in others if each.site == speaker.site] or others
    return near[rng.choice(len(near))]


def after_another(patient: Speaker, other: Speaker, rng: np.random.Generator) -> Built:
    """The other speaker says each prompt first, and the patient skips one.

    No two speakers of speechocean762 share a sentence. There the other speaker says something else
    before each take, as chat, and is alone in saying the prompt that is skipped.
    """
    own = [patient.sentences[n] for n in rng.permutation(len(patient.sentences))[:6]]
    theirs = {each.text[:8]: each for each in other.sentences}
    skipped, turns, prompts = int(rng.integers(len(own))), [], []
    for n, sentence in enumerate(own):
        first = theirs.get(sentence.text[:8], sentence) if sentence.end else other.sentences[n]
        turns += [(False, first)] * (first is not sentence) + [(True, sentence)] * (n != skipped)
        prompts.append(first.text if n == skipped else sentence.text)
    return build(turns, sorted(prompts), rng)
