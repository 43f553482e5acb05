"""A stack: other systems' scores, weighted by how they did on the fold's inner speaker folds."""

import numpy as np
from scipy.optimize import nnls

from earmark.systems.base import Fitting, Predictions, System
from earmark.systems.catalog import members_of
from earmark.systems.dataset import Dataset, rating_groups


class Fusion(System):
    """No weight is negative. Across folds, a member that has learnt nothing correlates negatively
    with the ratings, and that would pass for information.
    """

    def fit(self, train: Dataset, fitting: Fitting) -> None:
        rated = train.rated()
        scores, targets = self._member_scores(rated), rated.targets
        groups = rating_groups(rated.utterances, targets)
        for group in np.flatnonzero(np.bincount(groups) > 1):  # their mean is to match the rating
            scores[groups == group] = scores[groups == group].mean(axis=0)
        means = scores.mean(axis=0)
        weights, _ = nnls(scores - means, targets - targets.mean())
        self.state = {"weights": weights, "offset": np.array([targets.mean() - means @ weights])}

    def predict(self, data: Dataset) -> Predictions:
        return Predictions(self._member_scores(data) @ self.state["weights"] + self.state["offset"])

    @property
    def remark(self) -> str:
        return "of " + ", ".join(members_of(self.name, self.config))

    def _member_scores(self, data: Dataset) -> np.ndarray:
        """[utterances, members]"""
        members = [data.member_scores[name] for name in members_of(self.name, self.config)]
        return np.array([[scores[u.id] for scores in members] for u in data.utterances])
