"""The recordings that the speech detector is fitted on and judged by, in two halves.

docs/speech.md says how to lay out their folder. A speaker, a language's voice or a sound with its
numbered variants is in one half only.
"""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr

from earmark.corpus.pcm import read_pcm
from earmark.corpus.tables import invert, read_table
from earmark.corpus.utterance import RATE

SOUND_S = 5
_SUFFIXES = (".wav", ".ogg", ".oga", ".opus", ".flac", ".mp3")
_WORDS = re.compile(r"_desc_(\w\w)\.ogg|ktuberling/sounds/(\w+)/|asterisk/sounds/(\w+)/")
# These hold words, singing or a crowd's talk, to judge by their names.
_DOUBTFUL = re.compile(
    r"symbols/|_desc|Vocals/|voices/|audio-channel|PartyNoise|dreydl|apollo_lander|roll-call"
    r"|coffee-shop|ktuberling|/silence/|beep|tone\b|tt-monkeys|excuseme|radio|chat|crowd"
    r"|areyousure|youcannot|tuxok|tv_news|water-rescue"
)


@dataclass(frozen=True)
class Clip:
    kind: str
    name: str
    source: int  # even in the half that is fitted on, odd in the half that judges
    samples: np.ndarray  # in the int16 range
    worst: bool = False  # its speaker is in the worst-rated tenth


def read_half(folder: Path, half: int) -> list[Clip]:
    clips = [*_rated(folder, "pvqd", half), *_rated(folder, "speechocean762", half)]
    for path in sorted(folder.glob("simulated/*/**/*.wav")):
        clips += _read("simulated", path, path.stem.split("-")[0], half)
    for path in sorted(folder.glob("noise/*.ogg")):
        clips += [] if _DOUBTFUL.search(path.name) else _read("sound", path, path.stem, half)
    for path in sorted(p for p in (folder / "debian").rglob("*") if p.suffix in _SUFFIXES):
        if voice := _WORDS.search(str(path)):
            if _hash(path.name) % 4 == 0 and not re.search("silence|beep|tone|monkeys", str(path)):
                clips += _read("word", path, voice[voice.lastindex or 0][:2], half)
        elif not _DOUBTFUL.search(str(path)):
            source = re.sub(r"[-_ ]?\d+$", "", path.stem.lower())
            clips += _read("sound", path, source, half)
    return clips


def _rated(folder: Path, corpus: str, half: int) -> Iterator[Clip]:
    """Speakers go to the halves in turn, from the worst-rated down."""
    audio, scores = (read_table(folder / corpus / name) for name in ("wav.scp", "utt2score"))
    ids = {s: u.split() for s, u in invert(read_table(folder / corpus / "utt2spk")).items()}
    means = {speaker: np.mean([float(scores[u]) for u in ids[speaker]]) for speaker in ids}
    ranked = sorted(ids, key=lambda speaker: (means[speaker], speaker), reverse=corpus == "pvqd")
    files = {re.split(r"(?<=\d)\D", p.name)[0].upper(): p for p in folder.glob(f"{corpus}_files/*")}
    for rank, speaker in list(enumerate(ranked))[half::2]:
        worst = rank < round(len(ranked) / 10)
        for id in ids[speaker]:
            yield Clip(corpus, id, rank, read_pcm(Path(audio[id])), worst)
        if speaker in files:  # with its sustained vowels
            yield Clip("sitting", speaker, rank, _samples(files[speaker], 40), worst)


def _read(kind: str, path: Path, source: str, half: int) -> list[Clip]:
    if _hash(source) % 2 != half:
        return []
    try:
        samples = _samples(path, SOUND_S)
    except soundfile.LibsndfileError:
        return []
    audible = len(samples) >= RATE // 10 and np.ptp(samples) > 100
    return [Clip(kind, path.stem, _hash(source), samples)] if audible else []


def _samples(path: Path, seconds: int) -> np.ndarray:
    with soundfile.SoundFile(path) as file:
        samples = file.read(seconds * file.samplerate, "float32", always_2d=True)[:, 0]
        return 32000 * soxr.resample(samples, file.samplerate, RATE)


def _hash(text: str) -> int:
    return zlib.crc32(text.encode())
