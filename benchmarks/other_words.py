"""How well wrong prompts are told from right ones, for docs/other-words.md.

It takes the data/clean of a rated corpus. Each sampled utterance is scored with its own prompt and
with the next in its speaker's list, by models whose training and limit owe nothing to that speaker.
"""

import argparse
import random
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from earmark.config import Config
from earmark.corpus.datadir import read_corpus, read_stored_ratings
from earmark.corpus.utterance import Utterance, by_sitting
from earmark.features.kinds import kind_of
from earmark.systems.base import PROMPT_LIMIT, Fitting
from earmark.systems.catalog import make_system
from earmark.systems.dataset import Dataset, Source


class Remembering(Source):
    """The pretrained model hears each pair of speech and prompt once."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.kept: dict[tuple[str, str], np.ndarray] = {}

    def matrices(self, kind: str, utterances: list[Utterance]) -> Iterator[np.ndarray]:
        assert kind_of(kind).pretrained
        new = [u for u in utterances if (u.id, u.text) not in self.kept]
        self.kept |= zip([(u.id, u.text) for u in new], super().matrices(kind, new), strict=True)
        return (self.kept[u.id, u.text] for u in utterances)


def sample(
    corpus: list[Utterance], merit: dict[str, float], speakers: int, items: int
) -> list[Utterance]:
    """A third of the speakers are the worst-rated, and the others are drawn at random."""
    rng = random.Random(0)
    groups = sorted(by_sitting(corpus).values(), key=lambda g: np.mean([merit[u.id] for u in g]))
    worst, others = groups[: speakers // 3], groups[speakers // 3 :]
    chosen = worst + rng.sample(others, min(speakers - len(worst), len(others)))
    return [u for group in chosen for u in group[:items]]


def measure(name: str, config: Config, data: Dataset, worst: set[str], folds: int) -> None:
    groups = list(by_sitting(data.utterances).values())
    shifted = {u.id: g[(n + 1) % len(g)].text for g in groups for n, u in enumerate(g)}
    groups.sort(key=lambda g: np.mean([data.ratings[u.id] for u in g]))
    rows, limits = [], []
    for fold in range(folds):
        tested = {u.speaker for g in groups[fold::folds] for u in g}
        right = data.where(lambda u: u.speaker in tested)  # noqa: B023
        wrong = replace(
            right, utterances=[replace(u, text=shifted[u.id]) for u in right.utterances]
        )
        system = make_system(name, config)
        others = data.where(lambda u: u.speaker not in tested)  # noqa: B023
        system.fit(others, Fitting(0, Path()))
        checked = [system.score(each) for each in (right, wrong)]
        limits.append(system.state.pop(PROMPT_LIMIT, np.array([np.nan])).item())
        trusting = [system.score(each) for each in (right, wrong)]
        for n, u in enumerate(right.utterances):
            facts = u.id in worst, u.text != shifted[u.id], data.ratings[u.id]
            flags = (u.id in each.other_words for each in checked)
            rows.append((u.speaker, *facts, *flags, *(p.scores[n] for p in checked + trusting)))

    speakers, is_worst, differs, rating, alarm, caught, *scores = map(
        np.array, zip(*rows, strict=True)
    )
    print(f"{name}: {len(groups)} speakers; limits {np.round(limits, 2)}")
    for title, part in ("worst tenth", is_worst), ("the rest", ~is_worst):
        print(
            f"  {title}: flags {alarm[part].sum()} of {part.sum()} right prompts, and"
            f" {caught[part & differs].sum()} of {(part & differs).sum()} wrong ones"
        )
    who = np.unique(speakers, return_inverse=True)[1]
    rated, *means = (np.bincount(who, each) / np.bincount(who) for each in (rating, *scores))
    for title, n in ("checked", 0), ("trusted", 2):
        moves = abs(means[n + 1] - means[n]) / (config.scale.high - config.scale.low)
        print(
            f"  {title}: utterance r {np.corrcoef(rating, scores[n])[0, 1]:.4f}, speaker r"
            f" {np.corrcoef(rated, means[n])[0, 1]:.4f}; off by one moves a speaker by"
            f" {moves.mean():.1%} of the scale, at most {moves.max():.1%}, and"
            f" {(moves >= 0.05).sum()} by 5% or more"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clean", type=Path)
    parser.add_argument("best", type=float, help="the scale's end for the best speech")
    parser.add_argument("worst", type=float)
    parser.add_argument("--speakers", type=int, default=60)
    parser.add_argument("--items", type=int, default=6)
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--systems", nargs="+", default=["encoder"])
    args = parser.parse_args()

    (low, high), rising = sorted([args.best, args.worst]), args.best > args.worst
    config = Config.model_validate(
        {"scale": {"low": low, "high": high, "higher_is_better": rising}}
    )
    corpus, stored = read_corpus(args.clean), read_stored_ratings(args.clean, config.scale.name)
    ratings = stored.targets(config.scale.name, corpus)
    merit = {id: rating if rising else -rating for id, rating in ratings.items()}
    worst = set(sorted(merit, key=merit.__getitem__)[: len(merit) // 10])
    speech = sample([u for u in corpus if u.id in merit], merit, args.speakers, args.items)
    for name in args.systems:
        measure(name, config, Dataset(speech, Remembering(config), ratings), worst, args.folds)


if __name__ == "__main__":
    main()
