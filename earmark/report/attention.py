"""Where a network listened, always in speech that its fold held out."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from earmark.config import Scale
from earmark.corpus.ctm import Token
from earmark.corpus.utterance import Utterance
from earmark.evaluate.privacy import Names
from earmark.jobs.seeds import derive_seed
from earmark.phonetics.phones import PHONE_CLASSES, phone_class
from earmark.report.canvas import short
from earmark.report.speakers import Speaker

FRAME_S = 0.01
LONGEST_S = 30  # a map grows with the square of the length
MOST_SPEAKERS, MOST_SECONDS = 120, 1200


@dataclass(frozen=True)
class Attended:
    caption: list[str]
    pcm: np.ndarray
    phones: list[Token]
    starts: np.ndarray  # [frames], in seconds
    weights: np.ndarray  # [frames] or [frames, frames], times the frame count: 1 is uniform

    @property
    def received(self) -> np.ndarray:
        """[frames]. For self-attention, the mean of what all frames pay to each."""
        return self.weights if self.weights.ndim == 1 else self.weights.mean(axis=0)


@dataclass(frozen=True)
class Band:
    """Speakers of about one severity."""

    title: str
    attention: np.ndarray  # [speakers, phone classes], NaN where a speaker has none of a class


@dataclass(frozen=True)
class Attention:
    """One network's attention, on one scale."""

    name: str
    scale: Scale
    pairs: bool  # it weighs each pair of frames
    listen: Callable[[Utterance], tuple[np.ndarray, np.ndarray, np.ndarray]]  # pcm, starts, weights
    phones: dict[str, list[Token]]
    names: Names

    def of(self, speaker: Speaker, utterance: Utterance) -> Attended:
        pcm, starts, weights = self.listen(utterance)
        caption = [
            speaker.title,
            f"rated {speaker.rating:.2f} overall, predicted {speaker.scores[self.name]:.2f}",
            *([f"“{short(utterance.text, 38)}”"] if utterance.text else []),
        ]
        phones = self.phones.get(utterance.id, [])
        return Attended(caption, pcm, phones, starts, weights * len(starts))

    def examples(self, speakers: list[Speaker]) -> list[Attended]:
        """The best-rated control and the worst-rated speaker, on one prompt if they share any."""
        ranked = [s for s in _mildest_first(speakers, self.scale) if self._usable(s)]
        if len(ranked) < 2:
            return []
        pair = next((s for s in ranked[:-1] if s.kind == "control"), ranked[0]), ranked[-1]

        def unfitness(two: tuple[Utterance, Utterance]) -> tuple[int, bool, float]:
            unaligned = sum(u.id not in self.phones for u in two)
            # Two seconds of speech fill a panel and leave room for the phones' labels.
            return unaligned, two[0].text != two[1].text, max(abs(u.duration - 2) for u in two)

        pairs = ((a, b) for a in self._usable(pair[0])[:200] for b in self._usable(pair[1])[:200])
        return list(map(self.of, pair, min(pairs, key=unfitness)))

    def by_phone_class(self, speakers: list[Speaker]) -> list[Band]:
        """From a bounded sample: speakers spread over the scale, and as many items of each."""
        ranked = [s for s in _mildest_first(speakers, self.scale) if self._aligned(s)]
        if not ranked:
            return []
        spread = np.linspace(0, len(ranked) - 1, min(len(ranked), MOST_SPEAKERS)).round()
        chosen = [ranked[int(index)] for index in spread]
        means = {}
        for index in sorted(range(len(chosen)), key=lambda i: chosen[i].utterances[0].fold):
            items = sorted(self._aligned(chosen[index]), key=lambda u: derive_seed(0, u.id))
            enough = np.cumsum([u.duration for u in items]).searchsorted(MOST_SECONDS / len(chosen))
            means[index] = class_means([self.of(chosen[index], u) for u in items[: enough + 1]])

        bands = defaultdict(list)
        for index, title in enumerate(severity_titles(_ratings(chosen), self.scale)):
            bands[title].append(means[index])
        found = [Band(title, np.array(rows)) for title, rows in bands.items()]
        return found if any(np.isfinite(band.attention[:, :-1]).any() for band in found) else []

    def _aligned(self, speaker: Speaker) -> list[Utterance]:
        return [u for u in self._usable(speaker) if u.id in self.phones]

    def _usable(self, speaker: Speaker) -> list[Utterance]:
        """Short, and not someone saying their name."""
        brief = (u for u in speaker.utterances if u.duration <= LONGEST_S)
        return [u for u in brief if not self.names.occur_in(u.text)]


def class_means(items: list[Attended]) -> np.ndarray:
    """The mean attention to a frame of each phone class."""
    totals, frames = np.zeros((2, len(PHONE_CLASSES)))
    for item in items:
        received, middles = item.received, item.starts + FRAME_S / 2
        for phone in item.phones:
            if kind := phone_class(phone.label):
                first, last = middles.searchsorted([phone.start, phone.end])
                totals[PHONE_CLASSES.index(kind)] += received[first:last].sum()
                frames[PHONE_CLASSES.index(kind)] += last - first
    return totals / np.where(frames > 0, frames, np.nan)


def severity_titles(ratings: np.ndarray, scale: Scale) -> list[str]:
    """Each speaker's band: the nearest point of a short ordinal scale, or else their quartile."""
    if scale.ordinal and scale.high - scale.low <= 5:
        return [f"{point:g}" for point in np.floor(ratings + 0.5)]
    quartiles = np.quantile(ratings, [0.25, 0.5, 0.75]).searchsorted(ratings)
    peers = (ratings[quartiles == quartile] for quartile in quartiles)
    return [f"{each.min():.2f} to {each.max():.2f}" for each in peers]


def _ratings(speakers: list[Speaker]) -> np.ndarray:
    return np.array([speaker.rating for speaker in speakers], float)


def _mildest_first(speakers: list[Speaker], scale: Scale) -> list[Speaker]:
    return sorted(speakers, key=lambda s: s.rating or 0, reverse=scale.higher_is_better)
