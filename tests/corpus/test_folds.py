from collections import Counter

import numpy as np
import pytest
from helpers import plain_rows, prepared, write_sheet

from earmark.config import Config
from earmark.errors import UserError
from earmark.experiment.fits import REFIT, Design, Fit
from earmark.ratings.folds import stratified_folds


def test_folds_are_even_in_size_and_in_score():
    scores = {f"s{n}": n for n in range(38)}
    folds = stratified_folds(scores, scores, 5, seed=1)
    assert sorted(Counter(folds.values()).values()) == [7, 7, 8, 8, 8]
    means = [np.mean([scores[s] for s in scores if folds[s] == k]) for k in range(1, 6)]
    assert np.ptp(means) < 5
    assert folds != stratified_folds(scores, scores, 5, seed=2)


def test_leaving_one_speaker_out_keeps_their_visits_together(tmp_path):
    rows = plain_rows(tmp_path, "aabbcc")
    rows = [row | {"visit": number % 2} for number, row in enumerate(rows)]
    corpus = prepared(write_sheet(tmp_path / "s.csv", rows), folds="loso")
    assert len({(u.speaker, u.fold) for u in corpus}) == len({u.fold for u in corpus}) == 3


def test_a_given_split_never_trains_on_its_test_speakers(tmp_path):
    splits = ["train", "Train", "test", "test"]
    rows = [row | {"split": s} for row, s in zip(plain_rows(tmp_path), splits, strict=True)]
    prepared(write_sheet(tmp_path / "s.csv", rows))
    design = Design(Config(), tmp_path, tmp_path / "exp")
    assert [u.speaker for u in design.split(Fit("x", 1))[1]] == ["c", "d"]
    for fold in (1, REFIT):
        assert [u.speaker for u in design.split(Fit("x", fold))[0]] == ["a", "b"]

    rows[2]["speaker"] = "a"
    with pytest.raises(UserError, match=r"s.csv:4: a is in test here and in train"):
        prepared(write_sheet(tmp_path / "s.csv", rows))


def test_hopeless_designs_are_refused(tmp_path):
    rows = plain_rows(tmp_path)
    with pytest.raises(UserError, match="4 rated speakers, too few for 5 folds"):
        prepared(write_sheet(tmp_path / "s.csv", rows), folds=5)
    with pytest.raises(UserError, match="all scores are equal"):
        prepared(write_sheet(tmp_path / "s.csv", [row | {"score": 2} for row in rows]))
