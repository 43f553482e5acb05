"""How well stretches of a sitting fit the prompts, by Whisper's reading of each against them.

A window is encoded once, and the decoder is then shown one slice of it at a time. Left to
transcribe, Whisper would pass over a sentence that is said twice, and respell a pseudo-word.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from earmark.align.cutting.script import Part
from earmark.align.cutting.sound import Stretch
from earmark.corpus.utterance import RATE
from earmark.features.mel import SHIFT
from earmark.features.pretrained.network import Encoded, Text
from earmark.features.pretrained.whisper import Whisper

KEPT_PAUSE = 40  # frames. Longer pauses are shortened to this.
# Frames of silence round a window, which every slice includes. The decoder rests its attention
# there, and without them it finds even a clear sentence improbable.
_HEAD, _TAIL = 40, 60
_SHORTEST = 400  # frames, since Whisper hears badly in less
_LEVEL = 0.05
_SHORTLISTS = ((1, 48), (3, 3))  # after so many telling tokens, so many spellings go on
_OUT_OF_REACH = 10  # nats behind the likeliest
_ROWS, _LOGIT_ROWS = 512, 64

Tokens = tuple[int, ...]
Slice = tuple[int, int]  # the first and the last piece


class Match(NamedTuple):
    evidence: float  # nats by which the speech makes the words likelier than noise does
    surprise: float  # nats of the words against noise: the most that the evidence can be
    ending: float = 0.0  # the log probability that nothing follows them

    @property
    def fit(self) -> float:
        """1 for words that are plainly heard, and 0 or less for other words."""
        return self.evidence / self.surprise


class Listener:
    def __init__(self, whisper: Whisper, parts: Sequence[Part]) -> None:
        self.network, self._speller = whisper.network, whisper.speller
        self._preamble = self._speller.preamble()
        self._stop: int = self._speller.tokeniser.token_to_id(".") or self._speller.end
        self._is_word = (self._speller.has_letters | self._speller.has_figures).astype(np.float32)
        self.spellings = {n: self._spell(part) for n, part in enumerate(parts) if part.words}
        every = sorted({tokens for each in self.spellings.values() for tokens in each})
        noise = np.random.default_rng(0).normal(size=2 * RATE)
        hiss = Window(self, noise, [Stretch(0, len(noise) // SHIFT)])
        lots = [every[at : at + 16] for at in range(0, len(every), 16)]
        read = self.read([hiss.slice((0, 0))] * len(lots), lots)
        self.expected = {tokens: sums for lot in read for tokens, sums in lot.items()}
        # A carrier phrase, as in "Say ... again", tells nothing about which prompt is meant.
        sharing = Counter(tokens[:n] for tokens in every for n in range(1, len(tokens)))
        self.shared = {t: sum(sharing[t[:n]] > 3 for n in range(1, len(t))) for t in every}

    def _spell(self, part: Part) -> list[Tokens]:
        """In words, and with its numbers in figures."""
        spans = self._speller.spell(part.words)
        figures = [next((f for f in s.forms if f.has_figures), s.forms[0]) for s in spans]
        ways = [span.forms[0] for span in spans], figures
        return list(
            dict.fromkeys(tuple(t for form in way for t in form.tokens)[:200] for way in ways)
        )

    def read(
        self, speech: Sequence[Encoded], lots: Sequence[Sequence[Tokens]], whole: bool = True
    ) -> list[dict[Tokens, np.ndarray]]:
        """For each text of each lot, the log probability of its first token, its first two, ...

        If they are `whole`, one more value follows: that of the speech's ending there.
        """
        results: list[dict[Tokens, np.ndarray]] = []
        while len(results) < len(lots):
            done = len(results)
            sizes = np.cumsum([sum(map(len, lot)) + 5 for lot in lots[done : done + _ROWS // 5]])
            batch = slice(done, done + max(int((sizes <= _ROWS).sum()), 1))
            results += self._read(speech[batch], lots[batch], whole)
        return results

    def _read(
        self, speech: Sequence[Encoded], lots: Sequence[Sequence[Tokens]], whole: bool
    ) -> list[dict[Tokens, np.ndarray]]:
        texts, rows, first = [], dict[tuple[int, Tokens], int](), len(self._preamble) - 1
        for number, lot in enumerate(lots):
            tokens, parents = list(self._preamble), list(range(-1, first))
            nodes: dict[Tokens, int] = {(): first}
            for path in ((*text, self._stop) if whole else text[:-1] for text in lot):
                for n in range(len(path)):
                    if path[: n + 1] not in nodes:
                        nodes[path[: n + 1]] = len(tokens)
                        tokens.append(path[n])
                        parents.append(nodes[path[:n]])
            texts.append(Text(tokens, parents))
            rows |= {(number, path): len(rows) + n for n, path in enumerate(nodes)}
        states = np.concatenate(
            [layers[-1][first:] for layers in self.network.decode(speech, texts)]
        )

        asked: list[set[int]] = [set() for _ in rows]
        for number, lot in enumerate(lots):
            for text in lot:
                for n, token in enumerate(text):
                    asked[rows[number, text[:n]]].add(token)
        answers, words, ends = {}, [], []
        for at in range(0, len(states), _LOGIT_ROWS):
            chances = self.network.logits(states[at : at + _LOGIT_ROWS])
            chances -= chances.max(axis=1, keepdims=True)
            chances /= np.exp(chances, out=chances).sum(axis=1, keepdims=True)
            words += np.einsum("rt,t", chances[:, : self._speller.end], self._is_word).tolist()
            ends += chances[:, self._speller.end].tolist()
            for row, own in enumerate(chances, at):
                for token in asked[row]:  # capitals and punctuation cannot be heard
                    chance = float(own[self._speller.cases_of(token)].sum())
                    answers[row, token] = np.log(min(chance / (words[row] + 1e-12), 1) + 1e-7)

        def sums(number: int, text: Tokens) -> np.ndarray:
            logs = np.cumsum([answers[rows[number, text[:n]], t] for n, t in enumerate(text)])
            if not whole:
                return logs
            last, stop = rows[number, text], rows[number, (*text, self._stop)]
            ending = ends[last] + max(1 - words[last] - ends[last], 0) * ends[stop]
            return np.r_[logs, np.log(ending + 1e-3)]

        return [{text: sums(number, text) for text in lot} for number, lot in enumerate(lots)]


class Window:
    """Pieces that, with their pauses shortened, last under 29 s."""

    def __init__(self, listener: Listener, pcm: np.ndarray, pieces: Sequence[Stretch]) -> None:
        self.listener, self._places = listener, []
        bits, at, side = [], _HEAD, KEPT_PAUSE // 2
        for n, (start, end) in enumerate(pieces):
            low = max(start - side, (pieces[n - 1].end + start) // 2 if n else 0)
            high = min(
                end + side, (end + pieces[n + 1].start) // 2 if pieces[n + 1 :] else end + side
            )
            bit = pcm[low * SHIFT : high * SHIFT].astype(np.float32)
            bits.append(np.pad(bit, (0, (high - low) * SHIFT - len(bit))))
            self._places.append((at + max(start - low - 10, 0), at + min(end + 12, high) - low))
            at += high - low
        samples = np.concatenate(bits)
        samples = (samples - samples.mean()) * np.float32(_LEVEL / (samples.std() + 1e-9))
        padding = _HEAD * SHIFT, max(_TAIL, _SHORTEST - at) * SHIFT
        (self._speech,) = listener.network.encode([np.pad(samples, padding)])
        listener.network.remember(self._speech)

    def slice(self, pieces: Slice) -> Encoded:
        speech, start, end = self._speech, self._places[pieces[0]][0], self._places[pieces[1]][1]

        def cut(states: np.ndarray) -> np.ndarray:  # one for every two frames
            own = states[start // 2 : (end + 1) // 2]
            return np.concatenate([states[: _HEAD // 2], own, states[5 - _TAIL // 2 :]])

        return Encoded(cut(speech.states), [], [cut(each) for each in speech.memory])

    def shortlist(self, slices: Sequence[Slice]) -> list[list[int]]:
        """The parts that each slice is likeliest to begin with."""
        listener = self.listener
        going = [list(listener.expected)] * len(slices)
        for depth, most in _SHORTLISTS:
            if len(listener.expected) <= most:
                continue
            starts = {t: t[: listener.shared[t] + depth] for t in listener.expected}
            read = self._read(slices, [[starts[t] for t in lot] for lot in going], whole=False)
            for n, sums in enumerate(read):
                lead = {
                    t: sums[starts[t]][-1] - listener.expected[t][len(starts[t]) - 1]
                    for t in going[n]
                }
                best = sorted(lead, key=lead.__getitem__, reverse=True)[:most]
                going[n] = [t for t in best if lead[t] > lead[best[0]] - _OUT_OF_REACH]
        spellings = listener.spellings.items()
        return [[n for n, own in spellings if any(t in lot for t in own)] for lot in going]

    def match(self, questions: dict[Slice, list[int]]) -> dict[Slice, dict[int, Match]]:
        """Each slice against each of its parts."""
        spellings, expected = self.listener.spellings, self.listener.expected
        lots = [[t for part in parts for t in spellings[part]] for parts in questions.values()]

        def matched(part: int, sums: dict[Tokens, np.ndarray]) -> Match:
            heard, unheard = (max(x[t][-2] for t in spellings[part]) for x in (sums, expected))
            ending = max(sums[t][-1] for t in spellings[part])
            return Match(float(heard - unheard), max(-float(unheard), 1.0), float(ending))

        read = self._read(list(questions), lots, whole=True)
        return {
            pieces: {part: matched(part, sums) for part in parts}
            for (pieces, parts), sums in zip(questions.items(), read, strict=True)
        }

    def _read(
        self, slices: Sequence[Slice], lots: Sequence[Sequence[Tokens]], whole: bool
    ) -> list[dict[Tokens, np.ndarray]]:
        results = []
        for at in range(0, len(slices), 12):  # each slice holds a copy of its keys and values
            speech = [self.slice(each) for each in slices[at : at + 12]]
            results += self.listener.read(speech, lots[at : at + 12], whole)
        return results
