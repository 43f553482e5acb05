"""Studies as tables alone, with no audio and no training."""

import numpy as np

from earmark.config import Scale
from earmark.corpus.utterance import Utterance
from earmark.evaluate.evaluation import evaluate
from earmark.evaluate.evidence import Evidence
from earmark.evaluate.predictions import Prediction
from earmark.evaluate.results import Run, Setup
from earmark.ratings.table import Rating, Ratings


def evidence_of(speech, ratings, systems, **fields):
    """`systems` holds each one's scores by utterance id."""
    predictions = [
        Prediction(id, "utterance", "score", name, 1, score, False)
        for name, scores in systems.items()
        for id, score in scores.items()
    ]
    run = Run(recipe="test", command="run.sh", versions={}, commit=None)
    setups, scales = dict.fromkeys(systems, Setup()), (Scale(high=5),)
    return Evidence(speech, ratings, predictions, setups, scales, run, resamples=200, **fields)


def made_up(ratings, items=3, folds=5, error=0.5):
    """A speaker for each rating, and one system, "a". With 0 folds, the speech has none."""
    random = np.random.default_rng(0)
    speech = [
        Utterance(
            *[f"p{s:03}-{i}", f"p{s:03}"] * 2,
            num_samples=int(random.integers(16000, 48000)),
            fold=folds and 1 + s % folds,
        )
        for s in range(len(ratings))
        for i in range(items)
    ]
    targets = {u.id: float(ratings[int(u.speaker[1:])]) for u in speech}
    table = Ratings([Rating(id, "utterance", "score", "1", v) for id, v in targets.items()])
    scores = {id: rating + random.normal(0, error) for id, rating in targets.items()}
    return evidence_of(speech, table, {"a": scores})


def results_of(evidence):
    return evaluate(evidence).results["score"]
