"""A regression on what a frozen pretrained model makes of the speech and its prompt."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from earmark.align.cutting.script import held_vowel
from earmark.corpus.utterance import Utterance
from earmark.errors import UserError
from earmark.features.pretrained.summary import Summary, goodness
from earmark.jobs.seeds import derive_seed
from earmark.ratings.table import Targets
from earmark.systems.base import Fitting, Predictions, State, System, WordScore, nest, unnest
from earmark.systems.dataset import Dataset, rating_groups
from earmark.systems.details import Detailer, detail_kinds, fit_details
from earmark.systems.head import Examples, Head, predict_head, standardise
from earmark.systems.novelty import fit_novelty, novelty
from earmark.systems.other_words import RECOGNISER

# The views are six encoder layers from the top down, the lowest one's deviations, four decoder
# layers, and the words' mean score. A mix gives each its share.
_SOUND_PARTS, _PROMPT_PARTS = 6, 4
_BY_SOUND = ([0, 0, 0, 1, 1, 1, 1], [1, 1, 1, 1, 1, 1, 0])
_WITH_PROMPT = [0.05] * _SOUND_PARTS + [0] + [0.125] * _PROMPT_PARTS + [0.2]
MIXES = {"vowels": _BY_SOUND[:1], "unprompted": _BY_SOUND, "prompted": (*_BY_SOUND, _WITH_PROMPT)}
_FEWEST_HOLDING = 10  # speakers of sustained vowels, for those to have a head of their own
_MOSTLY = 0.8  # of a scale's rated utterances, which another scale must have too if it is to help
_TRANSCRIPT_SHARE = 1 / 3  # of the prompted head: a transcript is kinder to speech than its prompt
_AT_ONCE = 256  # utterances


class Encoder(System):
    """Up to three heads: for speech with its prompt, without it, and for sustained vowels."""

    def fit(self, train: Dataset, fitting: Fitting) -> None:
        rated = train.rated()
        scales = {self.config.scale.name: rated.ratings} | {
            name: ratings
            for name, ratings in rated.other_ratings.items()
            if len(ratings) >= _MOSTLY * len(rated.ratings)
        }
        names = sorted(scales)
        key = "heads", *names, *(u.id for u in rated.utterances)
        heads = fitting.shared(key, lambda: list(self._heads(rated, scales, fitting)))
        for name, utterances, head in heads:
            extras = np.array([self._extras(rated, u) for u in utterances])
            views = None if name == "prompted" else _SOUND_PARTS + 1
            self.state |= nest(name, head.state(names.index(self.config.scale.name), extras, views))
        self.state |= nest("novelty", fitting.shared(("novelty", *key), lambda: _usual(rated)))
        if self._reads_prompts:
            gains = fitting.shared(
                ("gains", *(u.id for u in train.utterances)),
                lambda: np.array([each.gain for each in _summaries(train)]),
            )
            self.fit_prompt_limit(train, gains, RECOGNISER)
        self.state |= fit_details(train, self.config, fitting)

    def predict(self, data: Dataset) -> Predictions:
        return self._predict(data, self._reads_prompts, detail_kinds(self.state))

    def predict_by_sound(self, data: Dataset) -> np.ndarray:
        return self._predict(data, with_prompts=False, kinds={}).scores

    @property
    def remark(self) -> str:
        return "" if self._reads_prompts else "without prompts"

    @property
    def _reads_prompts(self) -> bool:
        return "prompted.mean" in self.state

    def _predict(self, data: Dataset, with_prompts: bool, kinds: dict[str, str]) -> Predictions:
        detailer, details = Detailer(self.state, self.config), list[list[WordScore]]()
        count, usual = len(data.utterances), unnest("novelty", self.state)
        scores, gains, distances = np.empty(count), np.empty(count), np.zeros(count)
        fallbacks, heard = set(), enumerate(zip(data.utterances, _summaries(data), strict=True))
        while block := list(islice(heard, _AT_ONCE)):
            by_head = defaultdict(list)
            for index, (utterance, summary) in block:
                name = "prompted" if with_prompts and _is_read(summary) else "unprompted"
                name = (
                    "vowels" if "vowels.mean" in self.state and self._is_held(utterance) else name
                )
                if with_prompts and name == "unprompted":
                    fallbacks.add(utterance.id)
                by_head[name].append((index, summary, self._extras(data, utterance)))
                gains[index] = summary.gain
            for name, own in by_head.items():
                indices, summaries, extras = map(list, zip(*own, strict=True))
                scores[indices] = self._apply(name, summaries, np.array(extras))
                if usual:
                    distances[indices] = novelty(usual, np.stack(list(map(_top, summaries))))
            for index, (utterance, summary) in block if kinds else []:
                if summary.transcript and with_prompts:
                    timing = self._extras(data, utterance)[None]
                    (as_read,) = self._apply("prompted", [summary], timing)
                    scores[index] += _TRANSCRIPT_SHARE * (as_read - scores[index])
                scores[index], words = detailer.score(utterance, summary, scores[index])
                details.append(words)
        found = Predictions(scores, fallbacks=fallbacks, evidence=gains, novelty=distances)
        return replace(found, details=details if kinds else None, detail_kinds=kinds)

    def _apply(self, name: str, summaries: list[Summary], extras: np.ndarray) -> np.ndarray:
        head = unnest(name, self.state)
        views = [_views(each, name == "prompted") for each in summaries]
        if is_kernel := "duals" in head:
            views = [each[:_SOUND_PARTS] + each[_SOUND_PARTS + 1 :] for each in views]
        inputs = np.stack(list(map(np.concatenate, views)))
        if inputs.shape[1] != len(head["mean"]):
            raise UserError(
                f"{self.config.encoder.model} is not the model that {self.name} was fitted on."
                " Put that model back, or fit again from stage 3."
            )
        return (
            _kernel_of_format_1(head, inputs) if is_kernel else predict_head(head, inputs, extras)
        )

    def _extras(self, data: Dataset, utterance: Utterance) -> np.ndarray:
        """The model is not given long pauses, so a scale of timing is told their length."""
        return np.log1p([data.pause_cut(utterance)] if self.config.scale.timing else [])

    def _is_held(self, utterance: Utterance) -> bool:
        return bool(held_vowel(utterance.text, self.config.language))

    def _heads(
        self, rated: Dataset, scales: dict[str, Targets], fitting: Fitting
    ) -> Iterator[tuple[str, list[Utterance], Head]]:
        speech = sorted(rated.utterances, key=lambda u: derive_seed(fitting.seed, u.id))
        speech, held = speech[: self.config.encoder.max_examples], []
        parts = [[u for u in speech if self._is_held(u) == kind] for kind in (False, True)]
        if all(len({u.speaker for u in part}) >= _FEWEST_HOLDING for part in parts):
            speech, held = parts
        worded = [u for u in speech if _is_read(Summary.from_matrix(rated.features("encoder", u)))]
        chosen = {"unprompted": speech, "vowels": held}
        chosen["prompted"] = worded if 2 * len(worded) > len(speech) else []
        if serves_both := len(worded) == len(speech):  # its fit has tried the sound alone too
            del chosen["unprompted"]
        for number, (name, utterances) in enumerate(chosen.items()):
            if not utterances:
                continue
            fitting.progress(number / len(chosen), name)
            examples = self._examples(rated, utterances, name == "prompted")
            targets = np.transpose([_filled(scales[s], utterances) for s in sorted(scales)])
            speakers = np.array([u.speaker for u in utterances])
            groups = rating_groups(utterances, targets)
            head = Head(examples, MIXES[name], targets, groups, speakers)
            yield name, utterances, head
            if serves_both and name == "prompted":
                yield "unprompted", utterances, head

    def _examples(self, data: Dataset, utterances: list[Utterance], prompted: bool) -> Examples:
        def versions(utterance: Utterance) -> list[list[np.ndarray]]:
            count = len(data.lengths("encoder", utterance)) if self.config.encoder.copies else 1
            rows = [data.features("encoder", utterance, version) for version in range(count)]
            if self.config.augment.room_copies:
                rows += list(data.features("rooms", utterance)[:, None])
            return [_views(Summary.from_matrix(row), prompted) for row in rows]

        widths = list(map(len, versions(utterances[0])[0]))
        rows = (np.stack(list(map(np.concatenate, versions(u)))) for u in utterances)
        return Examples(rows, widths)


def _summaries(data: Dataset) -> Iterator[Summary]:
    return map(Summary.from_matrix, data.all_features("encoder"))


def _is_read(summary: Summary) -> bool:
    return bool(len(summary.words)) and not summary.transcript


def _views(summary: Summary, prompted: bool) -> list[np.ndarray]:
    views = [*np.array_split(summary.sound, _SOUND_PARTS), np.log(summary.spread + 1e-3)]
    if prompted:
        views += np.array_split(summary.prompt, _PROMPT_PARTS)
        views.append(goodness(summary.words).mean(keepdims=True, dtype=np.float32))
    return views


def _top(summary: Summary) -> np.ndarray:
    """The highest layer, which hears language and kind of speech more than the voice."""
    return np.array_split(summary.sound, _SOUND_PARTS)[0].copy()


def _usual(data: Dataset) -> State:
    speakers = np.array([u.speaker for u in data.utterances])
    return fit_novelty(np.stack(list(map(_top, _summaries(data)))), speakers)


def _filled(ratings: Targets, utterances: list[Utterance]) -> np.ndarray:
    values = np.array([ratings.get(u.id, np.nan) for u in utterances])
    return np.where(np.isnan(values), np.mean(list(ratings.values())), values)


def _kernel_of_format_1(head: State, inputs: np.ndarray) -> np.ndarray:
    """Such a head is a Gaussian kernel over its training examples, in sixteenths of a deviation."""
    scale = head["scale"].astype(float)
    points, examples = standardise(head, inputs) * scale, head["examples"] * (scale / 16)
    lengths = np.vecdot(points, points)[:, None] + np.vecdot(examples, examples)
    return np.exp(-0.2 * (lengths - 2 * points @ examples.T)) @ head["duals"] + head["offset"]
