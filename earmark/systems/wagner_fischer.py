"""The baseline of Fredouille et al. 2019, as Quintas et al. describe it: a machine's PPD."""

from functools import cached_property

import numpy as np

from earmark.align.graph import STATES
from earmark.align.hmm import UNSEEN, Aligned
from earmark.compiled import kernel
from earmark.phonetics.costs import Costs
from earmark.phonetics.phones import SILENCE
from earmark.phonetics.ppd import deviation, load_costs
from earmark.systems.base import Fitting, Predictions, as_array, from_array
from earmark.systems.dataset import Dataset
from earmark.systems.typical import HmmSystem, typical_speakers


class WagnerFischer(HmmSystem):
    """Align the prompt, keep the boundaries, relabel each segment, and measure the distance."""

    def fit(self, train: Dataset, fitting: Fitting) -> None:
        costs = load_costs(self.config.ppd_costs)
        pairs = sorted(costs.matrix.items())
        self.state["costs"] = as_array([costs.insertion, costs.deletion, costs.unknown, pairs])
        self.fit_hmms(typical_speakers(train, self.config.scale), fitting)
        self.calibrate(train, fitting)
        self.fit_details(train, fitting)

    def predict(self, data: Dataset) -> Predictions:
        """Speech that cannot be aligned at all scores as an empty answer does."""
        distances, fallbacks, evidence, details = [], set(), [], []
        for utterance, (heard, aligned) in zip(data.utterances, self.align(data), strict=True):
            evidence.append(self.evidence(heard, aligned))
            if aligned is None:
                fallbacks.add(utterance.id)
                distances.append(deviation([SILENCE], [], self._costs))
            else:
                distances.append(deviation(*self._relabel(aligned), self._costs))
            details.append(self.details(data, utterance, heard, distances[-1]))
        raw = np.array(distances)
        found = Predictions(self.calibrated(raw), raw, None, fallbacks, np.array(evidence))
        return self.with_details(found, details)

    @cached_property
    def _costs(self) -> Costs:
        insertion, deletion, unknown, pairs = from_array(self.state["costs"])
        return Costs(insertion, deletion, unknown, {(a, b): cost for (a, b), cost in pairs})

    def _relabel(self, aligned: Aligned) -> tuple[list[str], list[str]]:
        """The prompt's phones, and the phone whose HMM best explains each one's frames."""
        phones = self.hmms.phones
        banned = np.where(np.isin(phones, [SILENCE, UNSEEN]), -np.inf, 0)
        spoken = [segment for segment in aligned.segments() if segment.word is not None]
        best = [(_viterbi(aligned.scores[s.start : s.end]) + banned).argmax() for s in spoken]
        return [segment.phone for segment in spoken], [phones[number] for number in best]


@kernel
def _viterbi(scores: np.ndarray) -> np.ndarray:
    """[frames, pdfs] to each phone's best left-to-right path. Transitions cost all phones alike."""
    best = np.full((scores.shape[1] // STATES, STATES), -np.inf)
    best[:, 0] = scores[0, ::STATES]
    for frame in scores[1:]:
        for phone in range(len(best)):
            for state in range(STATES - 1, -1, -1):
                before = max(best[phone, state], best[phone, max(state - 1, 0)])
                best[phone, state] = before + frame[STATES * phone + state]
    return best[:, -1].copy()
