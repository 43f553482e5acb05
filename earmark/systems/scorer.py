"""The one scorer, for stage 4 and `earmark score`: a fitted system, with those that it stacks."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from earmark.config import Config
from earmark.corpus.utterance import Utterance
from earmark.systems.base import PROMPT_LIMIT, Predictions, State
from earmark.systems.catalog import make_system, parts_of, spec_of
from earmark.systems.dataset import Dataset, Source


class Scorer:
    def __init__(
        self,
        name: str,
        config: Config,
        state_of: Callable[[str], State],
        trust_prompts: bool = False,
    ) -> None:
        self.parts = [make_system(part, config) for part in parts_of(name, config)]
        for system in self.parts:
            system.state = dict(state_of(system.name))
            if trust_prompts:
                system.state.pop(PROMPT_LIMIT, None)

    def score(self, utterances: list[Utterance], source: Source) -> Predictions:
        *members, system = self.parts
        data, ids = Dataset(utterances, source), [u.id for u in utterances]
        heard = {member.name: member.score(data) for member in members}
        scores = {name: dict(zip(ids, p.scores.tolist(), strict=True)) for name, p in heard.items()}
        predictions = system.score(replace(data, member_scores=scores))
        predictions.fallbacks.update(*(each.fallbacks for each in heard.values()))
        if members:
            _show_members(predictions, list(heard.values()), system.state["weights"])
        if doubted := set().union(*(each.other_words for each in heard.values())):
            self._set_prompts_aside(data.where(lambda u: u.id in doubted), ids, heard, predictions)
        return predictions

    def _set_prompts_aside(
        self, doubted: Dataset, ids: list[str], heard: dict[str, Predictions], stack: Predictions
    ) -> None:
        """A stack's weights hold only for all its members, so those that need no prompt vote."""
        stack.other_words = {u.id for u in doubted.utterances}
        rows, votes = [id in stack.other_words for id in ids], []
        for member in self.parts[:-1]:
            if (scores := member.predict_by_sound(doubted.blind())) is not None:
                votes.append(scores)
            elif not spec_of(member.name).needs_text:
                votes.append(heard[member.name].scores[rows])
        if votes:
            scale = self.parts[-1].config.scale
            stack.scores[rows] = np.mean(votes, axis=0).clip(scale.low, scale.high)
            stack.fallbacks |= stack.other_words
        else:
            stack.withheld = set(stack.other_words)

    def score_alone(self, utterances: list[Utterance], source: Source) -> Predictions:
        """Each utterance as if its speaker had said nothing else."""
        return self.score([replace(u, speaker=u.id) for u in utterances], source)

    def score_together(self, groups: list[list[Utterance]], source: Source) -> np.ndarray:
        """One score for each group, as a sitting of its own. No utterance is in two groups."""
        sittings = [
            replace(u, speaker=str(number), visit="")
            for number, group in enumerate(groups)
            for u in group
        ]
        sizes = np.array([len(group) for group in groups])
        scores = self.score(sittings, source).scores
        return np.add.reduceat(scores.astype(float), np.cumsum(sizes) - sizes) / sizes


def _show_members(stack: Predictions, members: list[Predictions], weights: np.ndarray) -> None:
    """A stack hears nothing itself. It shows its weightiest member's words, rated ones first."""
    learnt = ["rated" in each.detail_kinds.values() for each in members]
    for member in (members[n] for n in np.lexsort(np.array([weights, learnt]))[::-1]):
        if stack.details is None:
            stack.details, stack.detail_kinds = member.details, member.detail_kinds
        if stack.novelty is None:
            stack.novelty = member.novelty
