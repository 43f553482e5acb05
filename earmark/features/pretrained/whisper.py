"""Whisper: the encoder hears the speech, and the decoder is made to read the prompt against it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from earmark.corpus.utterance import RATE
from earmark.errors import UserError
from earmark.features.pretrained.network import Encoded, Text, WhisperNetwork
from earmark.features.pretrained.spelling import Span, Speller
from earmark.features.pretrained.summary import FRAME_RATE, Sound, Summary, goodness, pack
from earmark.phonetics.prompts import Word, read_prompt

_LEEWAY = 0.4  # how far a window's words may differ from its share of the remaining time
_PASSES = 3  # a word's best form can change with those before it, but seldom twice
_CLEARLY = 2.0  # nats by which a form must lead, for the words after it to be read again
_LOGIT_ROWS = 32
_WELL_HEARD = -1.0  # mean goodness, which a wrong prompt does not reach
_HEARD_AT_ALL = -1.5  # likewise, below which a transcript is a guess, and is not kept
_TOKENS_A_SECOND = 7  # more than anyone says, so it stops only a transcript that repeats itself
_LEAST_GAIN, _MOST_GAIN = -2.0, 4.0  # nats for one word, so that no word can decide for the rest


@dataclass
class _Reading:
    """Spans read against one window, each in the form that has suited the speech best so far."""

    speech: Encoded
    spans: list[Span]
    chosen: list[int]
    scores: np.ndarray  # each span's best log probability, over its forms and the passes
    # The middle third's [tokens + 1, layers * width]. They are always those of the usual forms,
    # so that a close choice between two forms cannot make the features jump.
    states: np.ndarray = field(init=False)
    opening: np.ndarray = field(
        init=False
    )  # the last layer's first state, which names the language


@dataclass
class _Progress:
    windows: list[np.ndarray]
    unread: list[Span]
    sound: Sound
    transcripts: list[str] | None = None  # for each window, if they are to stand in for a prompt
    states: list[np.ndarray] = field(default_factory=list)  # for each window
    scores: list[float] = field(default_factory=list)  # for each word
    word_states: list[np.ndarray] = field(default_factory=list)  # likewise
    opening: np.ndarray | None = None  # see `_Reading`

    def summary(self, detailed: bool) -> Summary:
        summary = self.sound.summary()
        if not self.states:
            return summary
        unscored = sum(span.words for span in self.unread)
        prompt = np.concatenate(self.states).mean(axis=0)
        words = np.array(self.scores + [np.nan] * unscored)
        if self.transcripts and goodness(words).mean() < _HEARD_AT_ALL:
            return summary
        transcript = " ".join(self.transcripts or [])
        summary = replace(summary, prompt=prompt, words=words, transcript=transcript)
        if not detailed:
            return summary
        # A word that was never read has no state of its own, and takes the prompt's.
        states = np.array(self.word_states + [prompt] * unscored)
        by_layer = states.reshape(len(states), -1, len(summary.spread))
        return replace(summary, word_states=pack([by_layer.mean(axis=1)]))


class Whisper:
    def __init__(
        self, name: str, folder: Path, language: str, arithmetic: str, tail: bool = False
    ) -> None:
        """`tail` is the config's front_end.silent_tail."""
        self.name, self.folder, self.language, self._tail = name, folder, language, tail
        self.network = WhisperNetwork(name, folder, arithmetic)
        self.joins = self.network.joins

    @cached_property
    def speller(self) -> Speller:
        return Speller(self.name, self.folder, self.language)

    def summarise(
        self,
        batch: Sequence[tuple[list[np.ndarray], Sequence[Word] | None]],
        detailed: bool = True,
    ) -> list[Summary]:
        """From each utterance's windows and words, or None to have those transcribed.

        If not `detailed`, a summary serves only to score the utterance as a whole.
        """
        prompts = [self.speller.spell(words) if words else [] for _, words in batch]
        everyone = [
            _Progress(
                windows, spans, Sound(detailed), [] if words is None and self._can_write else None
            )
            for (windows, words), spans in zip(batch, prompts, strict=True)
        ]
        for index in range(max(len(each.windows) for each in everyone)):
            going = [each for each in everyone if index < len(each.windows)]
            heard, readers = self._hear([each.windows[index] for each in going]), []
            self._transcribe(going, heard)
            for each, speech in zip(going, heard, strict=True):
                each.sound.add(speech.layers)
                if each.unread:
                    share = len(each.windows[index]) / sum(map(len, each.windows[index:]))
                    share = 1 if each.transcripts else share
                    readers.append((each, self._offer(speech, each.unread, share), share))
            unsettled = [reading for _, reading, _ in readers]
            for _ in range(_PASSES):
                unsettled = unsettled and self._read(unsettled)
            for each, reading, share in readers:
                self._accept(each, reading, share)
        summaries = [each.summary(detailed) for each in everyone]
        if not detailed:
            return summaries
        return self._with_languages(self._with_gains(summaries, prompts), everyone)

    def _hear(self, windows: list[np.ndarray]) -> list[Encoded]:
        heard = self.network.encode(windows, self._tail)
        return list(map(self.network.then_silence, heard)) if self._tail else heard

    def _transcribe(self, going: list[_Progress], heard: list[Encoded]) -> None:
        """Add each window's likeliest words to what is to be read.

        The decoder was trained with silence after the speech. Given none, it starts over.
        """
        wanted = {n: heard[n] for n, each in enumerate(going) if each.transcripts is not None}
        if not wanted:
            return
        speech = [x if self._tail else self.network.then_silence(x) for x in wanted.values()]
        limits = [_TOKENS_A_SECOND * (len(x.layers[0]) // FRAME_RATE + 1) for x in speech]
        starts = [self._preamble] * len(speech)
        written = self.network.extend(speech, starts, max(limits), self.speller.end)
        for index, tokens, limit in zip(wanted, written, limits, strict=True):
            text, each = self.speller.tokeniser.decode(tokens[:limit]).strip(), going[index]
            if words := read_prompt(text, self.language).words:
                each.transcripts = [*(each.transcripts or []), text]
                each.unread = each.unread + self.speller.spell(words)

    @cached_property
    def _can_write(self) -> bool:
        """Speech without prompts is scored by its sound in any language, known or not."""
        try:
            return bool(self._preamble)
        except UserError:
            return False

    def _with_languages(self, summaries: list[Summary], everyone: list[_Progress]) -> list[Summary]:
        openings = {n: each.opening for n, each in enumerate(everyone) if each.opening is not None}
        if not openings or len(self._preamble) < 4:  # an English-only model is told no language
            return summaries
        # The languages' tokens lie between the one that starts a transcript and those of the tasks.
        first, own, task = self._preamble[0] + 1, *self._preamble[1:3]
        logits = self.network.logits(np.array(list(openings.values())))
        for index, row in zip(openings, logits, strict=True):
            language = row[own] - np.logaddexp.reduce(row[first:task], dtype=float)
            summaries[index] = replace(summaries[index], language=float(language))
        return summaries

    def _with_gains(self, summaries: list[Summary], prompts: list[list[Span]]) -> list[Summary]:
        """Poor speech makes its own prompt likelier than silence does, and other words do not.

        To save time, a prompt that was well heard is given the most gain without a second reading.
        """
        readings = {}
        for index, (summary, spans) in enumerate(zip(summaries, prompts, strict=True)):
            if not (spans and np.isfinite(summary.words).any()):
                continue
            if goodness(summary.words).mean() > _WELL_HEARD:
                summaries[index] = replace(summary, gain=_MOST_GAIN)
            else:
                readings[index] = self._offer(self._silence, spans, 1)
        if readings:
            self._read(list(readings.values()))
        for index, reading in readings.items():
            sizes = [span.words for span in reading.spans]
            unheard = np.repeat(reading.scores / sizes, sizes)
            gains = summaries[index].words[: len(unheard)] - unheard
            gain = float(np.nanmean(gains.clip(_LEAST_GAIN, _MOST_GAIN)))
            summaries[index] = replace(summaries[index], gain=gain)
        return summaries

    @cached_property
    def _silence(self) -> Encoded:
        (silence,) = self._hear([np.zeros(RATE, np.float32)])
        self.network.remember(silence)
        return silence

    @cached_property
    def _preamble(self) -> list[int]:
        return self.speller.preamble()

    @cached_property
    def _room(self) -> int:
        return self.network.config["max_target_positions"] - len(self._preamble)

    def _offer(self, speech: Encoded, unread: list[Span], share: float) -> _Reading:
        """As many spans as may lie in a window that has this share of the remaining time."""
        ends = np.cumsum([len(span.forms[0].tokens) for span in unread])
        fits = ends <= min(self._room, max((1 + _LEEWAY) * share * ends[-1], ends[0]))
        count = int(fits.sum())
        return _Reading(speech, unread[:count], [0] * count, np.full(count, -np.inf))

    def _accept(self, progress: _Progress, reading: _Reading, share: float) -> None:
        count, totals = len(reading.spans), np.cumsum([0, *reading.scores])
        ends = _ends(reading.spans, [0] * count)
        if share < 1 and count:
            # Words that lie beyond the window are improbable: cut where the scores fall away.
            lead = totals - ends * totals[-1] / ends[-1]
            first = int(count * (1 - _LEEWAY) / (1 + _LEEWAY))
            count = first + int(lead[first:].argmax())
        progress.states.append(reading.states[: ends[count] + 1])
        for span, score, start, end in zip(
            reading.spans[:count], reading.scores, ends, ends[1:], strict=False
        ):
            progress.scores += [score / span.words] * span.words
            progress.word_states += [reading.states[start + 1 : end + 1].mean(axis=0)] * span.words
        if progress.opening is None:
            progress.opening = reading.opening
        progress.unread = progress.unread[count:]

    def _read(self, readings: list[_Reading]) -> list[_Reading]:
        """Score every form of every span. Give the readings that found a better form."""
        trees = [self._branch(reading) for reading in readings]
        read = self.network.decode([each.speech for each in readings], [text for text, _ in trees])
        depth, start = len(read[0]), len(self._preamble) - 1
        rows, questions = list[np.ndarray](), []
        for reading, layers, (_, places) in zip(readings, read, trees, strict=True):
            if not any(reading.chosen):
                middle = np.concatenate(layers[depth // 3 : max(2 * depth // 3, 1)], axis=1)
                reading.states, reading.opening = middle[start:], layers[-1][0]
            wanted = sorted({row for path in places.values() for row in path})
            numbers = {row: n for n, row in enumerate(wanted, sum(map(len, rows)))}
            rows.append(layers[-1][wanted])
            for (index, choice), path in places.items():
                form = reading.spans[index].forms[choice]
                pairs = zip(path, form.tokens, strict=True)
                questions += [(numbers[row], token, form.has_figures) for row, token in pairs]
        answers = iter(self._log_probabilities(np.concatenate(rows), questions))

        unsettled = []
        for reading, (_, places) in zip(readings, trees, strict=True):
            scores: list[dict[int, float]] = [{} for _ in reading.spans]
            for (index, choice), path in places.items():
                scores[index][choice] = sum(next(answers) for _ in path)
            reading.scores = np.maximum(reading.scores, [max(each.values()) for each in scores])
            best = [
                max(each, key=each.__getitem__) if max(each.values()) > each[n] + _CLEARLY else n
                for each, n in zip(scores, reading.chosen, strict=True)
            ]
            if best != reading.chosen and _ends(reading.spans, best)[-1] <= self._room:
                reading.chosen = best
                unsettled.append(reading)
        return unsettled

    def _branch(self, reading: _Reading) -> tuple[Text, dict[tuple[int, int], list[int]]]:
        """The chosen forms as a trunk, with every other form as a branch where its span begins.

        Also, for each span and form, the rows that predict its tokens.
        """
        pairs = zip(reading.spans, reading.chosen, strict=True)
        tokens = self._preamble + [token for span, n in pairs for token in span.forms[n].tokens]
        parents, places = list(range(-1, len(tokens) - 1)), {}
        starts = _ends(reading.spans, reading.chosen)
        children = {(parent, tokens[row]): row for row, parent in enumerate(parents)}
        for index, (span, start) in enumerate(zip(reading.spans, starts, strict=False)):
            for choice, form in enumerate(span.forms):
                if start + len(form.tokens) > self._room:
                    continue
                path = [len(self._preamble) - 1 + int(start)]
                for token in form.tokens[:-1]:
                    if (path[-1], token) not in children:
                        children[path[-1], token] = len(tokens)
                        tokens.append(token)
                        parents.append(path[-1])
                    path.append(children[path[-1], token])
                places[index, choice] = path
        return Text(tokens, parents), places

    def _log_probabilities(
        self, states: np.ndarray, questions: list[tuple[int, int, bool]]
    ) -> list[float]:
        """For each row, token, and whether other figures are its rivals.

        Capitals and punctuation cannot be heard, so the choice is among words, in either case.
        """
        speller, answers = self.speller, [0.0] * len(questions)
        order = sorted(range(len(questions)), key=questions.__getitem__, reverse=True)
        for first in range(0, len(states), _LOGIT_ROWS):
            logits = self.network.logits(states[first : first + _LOGIT_ROWS])
            logits = logits[:, : speller.end]
            words = _log_sum(logits + self._only_words)
            while order and questions[order[-1]][0] < first + _LOGIT_ROWS:
                row, token, with_figures = questions[number := order.pop()]
                own, rivals = logits[row - first], words[row - first]
                right = np.logaddexp.reduce(own[speller.cases_of(token)], dtype=float)
                if with_figures:
                    rivals = np.logaddexp(
                        rivals, np.logaddexp.reduce(own[self._figures], dtype=float)
                    )
                if not (
                    speller.has_letters[token] or (with_figures and speller.has_figures[token])
                ):
                    rivals = np.logaddexp(rivals, right)
                answers[number] = min(right - rivals, 0.0)
        return answers

    @cached_property
    def _only_words(self) -> np.ndarray:
        return np.where(self.speller.has_letters, np.float32(0), np.float32(-np.inf))

    @cached_property
    def _figures(self) -> np.ndarray:
        return np.flatnonzero(self.speller.has_figures & ~self.speller.has_letters)


def _ends(spans: list[Span], chosen: list[int]) -> np.ndarray:
    """The number of tokens before each span, and after the last."""
    return np.cumsum([0, *(len(s.forms[n].tokens) for s, n in zip(spans, chosen, strict=True))])


def _log_sum(logits: np.ndarray) -> list[float]:
    """Each row's logsumexp. It overwrites the logits."""
    logits -= (top := logits.max(axis=1, keepdims=True))
    return (top[:, 0] + np.log(np.exp(logits, out=logits).sum(axis=1))).tolist()
