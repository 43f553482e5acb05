"""How well and how fast sittings are cut.

python benchmarks/cutting.py PVQD_SHEET SPEECHOCEAN762 [--part tuning] [--pairs N] [--only NAME...]

PVQD_SHEET has a row for each sentence, with `audio speaker text start end` and its severity in
`score_*`. SPEECHOCEAN762 is that corpus's root.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import sittings
import torch
from sittings import Speaker, third

from earmark.align.cutting.cutter import Cutter, open_whisper
from earmark.align.cutting.script import Script
from earmark.align.cutting.single import find_other_voice
from earmark.align.cutting.takes import Cuts
from earmark.config import Config
from earmark.corpus.utterance import RATE
from earmark.features.pretrained.extractors import EncoderSummaries
from earmark.features.pretrained.summary import Summary
from earmark.jobs.cores import available_cores
from earmark.jobs.forks import spread
from earmark.systems.head import Examples, Head, predict_head

MAMA = "My mama makes lemon muffins | My mama makes lemon jam"
CAPE_V = [
    *("/a/", "/i/", "The blue spot is on the key again", "How hard did he hit him"),
    *("We were away a year ago", "We eat eggs every Easter", MAMA, "Peter will keep at the peak"),
]
FOUND = 0.7  # intersection over union
INTRUSION = 0.3  # seconds of the other speaker in a cut

Times = tuple[float, float]


def overlap(a: Times, b: Times) -> float:
    return max(min(a[1], b[1]) - max(a[0], b[0]), 0)


def agreement(a: Times | None, b: Times) -> float:
    return overlap(a, b) / (max(a[1], b[1]) - min(a[0], b[0])) if a else 0


def by_text(cuts: Cuts) -> dict[str, Times]:
    return {take.text: (take.start, take.end) for take in cuts.takes}


def share(flags: list[bool]) -> str:
    return f"{sum(flags)} of {len(flags)} ({np.mean(flags):.1%})"


class Benchmark:
    def __init__(self, args: argparse.Namespace) -> None:
        self.all_pvqd = sittings.pvqd(args.pvqd)
        self.pvqd = third(self.all_pvqd, args.part)
        self.so762 = third(sittings.speechocean762(args.speechocean762), args.part)
        self.pairs, self.spread = args.pairs, partial(spread, jobs=args.nj)
        self.whisper = open_whisper(Config())
        self.rng = np.random.default_rng(0)

    def cutter(self, lines: list[str]) -> Cutter:
        return Cutter(Script(lines), lambda: self.whisper)

    def whole(self) -> None:
        """PVQD's own files, and the scores that follow from their cuts."""
        cutter = self.cutter(CAPE_V)
        files = [sittings.read(each.sentences[0].audio) for each in self.pvqd]
        _ = cutter.listener

        def timed(pcm: np.ndarray) -> tuple[Cuts, float]:
            began = time.process_time()
            return cutter.cut(pcm), time.process_time() - began

        cuts, seconds = zip(*self.spread(timed, files), strict=True)
        found = {
            speaker.name: [
                agreement(own.get(s.text), (s.start, s.end or 0)) >= FOUND
                for s in speaker.sentences
            ]
            for speaker, own in zip(self.pvqd, map(by_text, cuts), strict=True)
        }
        worst = sorted(self.pvqd, key=lambda each: -each.severity)[: round(len(self.pvqd) / 10)]
        print("Sentences found:", share([x for each in found.values() for x in each]))
        print("In the worst-rated tenth:", share([x for each in worst for x in found[each.name]]))
        print("Files with a second voice:", share([bool(each.others) for each in cuts]))
        print("Files with /a/:", share(["/a/" in by_text(each) for each in cuts]))
        print("Takes to check:", share([bool(t.doubt) for each in cuts for t in each.takes]))
        print(
            f"Times real time on one core: {sum(map(len, files)) / RATE / sum(seconds):.1f}",
            flush=True,
        )
        self._scores(files, cuts)

    def _scores(self, files: list[np.ndarray], cuts: tuple[Cuts, ...]) -> None:
        """By the `encoder` system's sound view and regression, fitted on the tuning speakers."""
        extractor, training = EncoderSummaries(Config()), third(self.all_pvqd, "tuning")
        extractor.listener = self.whisper

        def views(speech: list[tuple[np.ndarray, str]]) -> np.ndarray:
            return np.stack([Summary.from_matrix(m).sound for m in extractor.extract_all(speech)])

        def given(speakers: list[Speaker]) -> list[list[tuple[np.ndarray, str]]]:
            return [[(s.pcm(), s.text) for s in each.sentences] for each in speakers]

        ours = [
            [
                (pcm[round(t.start * RATE) : round(t.end * RATE)], t.text)
                for t in own.takes
                if "/" not in t.text
            ]
            for pcm, own in zip(files, cuts, strict=True)
        ]
        heard = list(self.spread(views, [*given(training), *given(self.pvqd), *ours]))
        rows = np.vstack(heard[: len(training)])
        owners = np.array([speaker.name for speaker in training for _ in speaker.sentences])
        ratings = np.array([[speaker.severity] for speaker in training for _ in speaker.sentences])
        examples = Examples(rows[:, None], [rows.shape[1] // 6] * 6)
        state = Head(examples, [[1] * 6], ratings, owners, owners).state(0, rows[:, :0])
        scores = [predict_head(state, x, x[:, :0]).mean() for x in heard[len(training) :]]
        theirs, own = np.reshape(scores, (2, -1))
        print(f"Speakers' scores: r {np.corrcoef(theirs, own)[0, 1]:.4f},", end=" ")
        print(f"and the largest difference is {abs(theirs - own).max():.1f} of 100")

    def clinician(self) -> None:
        """Sittings built from two speakers. The worst-rated tenth is always among the patients."""
        for name, speakers in (("PVQD", self.pvqd), ("speechocean762", self.so762)):
            ranked = sorted(self._shuffled(speakers), key=lambda each: -each.severity)
            tenth = round(len(ranked) / 10)
            patients = [*ranked[:tenth], *self._shuffled(ranked[tenth:])][: self.pairs]
            built = [
                sittings.after_another(p, sittings.partner(p, speakers, self.rng), self.rng)
                for p in patients
            ]

            def cut(each: sittings.Built) -> Cuts:
                return self.cutter([MAMA if p in MAMA else p for p in each.prompts]).cut(each.pcm)

            found, intruded = [], []
            for each, own in zip(built, map(by_text, self.spread(cut, built)), strict=True):
                found += [agreement(own.get(text), at) >= FOUND for text, at in each.takes.items()]
                intruded += [
                    sum(overlap(at, x) for x in each.others) > INTRUSION for at in own.values()
                ]
            print(
                f"{name}: takes found {share(found)}; the other speaker's {share(intruded)}",
                flush=True,
            )

    def single(self) -> None:
        """The check of one take for another voice, with no recogniser."""
        for name, speakers in (("PVQD", self.pvqd), ("speechocean762", self.so762)):
            takes = [(s.pcm(), s.text) for speaker in speakers for s in speaker.sentences]
            began = time.process_time()
            found = [x for pcm, text in takes if (x := find_other_voice(pcm, text, "en"))]
            cost = 1000 * (time.process_time() - began) / sum(len(pcm) / RATE for pcm, _ in takes)
            refused = sum(each.patient is None for each in found)
            print(
                f"{name}: of {len(takes)} takes of one voice, {len(found) - refused} were cut"
                f" and {refused} refused, at {cost:.1f} ms a second"
            )
        right = []
        for speaker in self.pvqd:
            theirs = {s.text: s for s in sittings.partner(speaker, self.pvqd, self.rng).sentences}
            for own in [s for s in speaker.sentences if s.text in theirs][:2]:
                built = sittings.build([(False, theirs[own.text]), (True, own)], [], self.rng)
                other = find_other_voice(built.pcm, own.text, "en")
                patient = other.patient if other else None
                right.append(agreement(patient, built.takes[own.text]) >= FOUND)
        print("PVQD, with another speaker first: the patient's take was cut out in", share(right))

    def _shuffled(self, speakers: list[sittings.Speaker]) -> list[sittings.Speaker]:
        return [speakers[index] for index in self.rng.permutation(len(speakers))]


if __name__ == "__main__":
    parts = ["whole", "clinician", "single"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pvqd", type=Path)
    parser.add_argument("speechocean762", type=Path)
    parser.add_argument("--part", choices=("tuning", "test"), default="test")
    parser.add_argument("--pairs", type=int, default=40, help="sittings built from each corpus")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--nj", type=int, default=available_cores())
    torch.set_num_threads(1)
    benchmark = Benchmark(args := parser.parse_args())
    for part in args.only:
        getattr(benchmark, part)()
