"""Words and phones as levels of an evaluation; the raters' median and ceiling; sites left out."""

from dataclasses import replace

import numpy as np
import pytest
from tables import made_up, results_of

from earmark.config import Scale
from earmark.evaluate.evaluation import evaluate
from earmark.evaluate.evidence import SITES, Evidence
from earmark.evaluate.predictions import Prediction
from earmark.evaluate.privacy import anonymous
from earmark.evaluate.results import Setup
from earmark.ratings.table import Rating, Ratings
from earmark.report.description import describe
from earmark.report.document import as_markdown

POSITIONS = {"word": ["1", "2", "3"], "phone": ["1 1", "1 2", "2 1", "3 1"]}
SCALE = Scale(high=5, consensus="median", phones={"low": 0, "high": 2})


def with_parts(score, kind="rated"):
    """Twelve speakers, half of them children. `score` has an utterance's ratings and the part's."""
    evidence, random = made_up(np.linspace(0, 4, 12)), np.random.default_rng(1)
    ratings, predictions, truth = [], [], {"word": [], "phone": []}
    for u in evidence.speech:
        for level, positions in POSITIONS.items():
            panels = random.uniform(0, 2, (len(positions), 1)) + random.normal(0, 0.3, (1, 3))
            for position, panel in zip(positions, panels, strict=True):
                id, value = f"{u.id} {position}", score(panels, panel) + random.normal(0, 1e-9)
                ratings += [Rating(id, level, "score", str(n), v) for n, v in enumerate(panel)]
                predictions.append(Prediction(id, level, "score", "a", u.fold, value, False))
                truth[level].append((value, np.median(panel), panel.mean()))
    ages = {u.id: {"age": "8" if int(u.speaker[1:]) % 2 else "30"} for u in evidence.speech}
    evidence = replace(
        evidence,
        speech=[replace(u, metadata=ages[u.id]) for u in evidence.speech],
        ratings=Ratings(evidence.ratings.rows + ratings),
        predictions=evidence.predictions + predictions,
        systems={"a": Setup(kinds=dict.fromkeys(POSITIONS, kind))},
        scales=(SCALE,),
        audit=False,
    )
    return evidence, {level: np.array(rows).T for level, rows in truth.items()}


def text_of(evidence):
    return as_markdown(describe(evaluate(evidence).results))


def test_words_are_judged_against_the_median_and_phones_against_the_mean():
    evidence, truth = with_parts(lambda panels, panel: panel[0])
    parts = results_of(evidence).parts
    for level, column in {"word": 1, "phone": 2}.items():
        scores, ratings = truth[level][[0, column]]
        everyone, children, adults = parts[level].groups.values()
        found = everyone.systems["a"]
        assert found["pearson"].value == pytest.approx(np.corrcoef(scores, ratings)[0, 1])
        assert found["mae"].value == pytest.approx(abs(scores - ratings).mean())
        assert found["pearson"].low < found["pearson"].value < found["pearson"].high
        assert children.items == adults.items == len(scores) / 2 and children.speakers == 6
        assert 0.6 < everyone.raters["pairwise"].value < everyone.raters["one_against_rest"].value


def test_repeating_an_utterance_s_score_does_not_pass_for_finding_the_fault():
    evidence, _ = with_parts(lambda panels, panel: panels.mean())
    found = results_of(evidence).parts["phone"].groups["all"].systems["a"]
    assert found["pearson"].low > 0.3 and not found["pearson_within"].above_zero


def test_scores_in_other_units_have_no_error_and_the_results_say_their_kind():
    evidence, _ = with_parts(lambda panels, panel: panel[0], "calibrated")
    word, phone = (each.groups["all"].systems["a"] for each in results_of(evidence).parts.values())
    assert "rmse" in word and "rmse" not in phone
    assert "The phone scores of a were calibrated on ratings of longer" in text_of(evidence)
    whole = Ratings([row for row in evidence.ratings.rows if row.level == "utterance"])
    assert "No tested word is rated" in text_of(replace(evidence, ratings=whole))


def test_an_export_keeps_words_and_phones_and_counts_those_without_a_score(tmp_path):
    evidence, _ = with_parts(lambda panels, panel: panel[0])
    evidence = replace(evidence, predictions=evidence.predictions[:-2])
    anonymous(evidence).write(tmp_path / "evidence.json")
    assert "p001" not in (tmp_path / "evidence.json").read_text()
    text = text_of(Evidence.read(tmp_path / "evidence.json"))
    assert text == text_of(evidence) and "gave no score: 2 rated phones" in text


def test_a_faultless_system_reaches_the_raters_ceiling():
    random = np.random.default_rng(0)
    evidence = replace(made_up(random.normal(2, 1, 600), items=1, error=0), audit=False)
    rows = [
        row._replace(rater=rater, value=row.value + random.normal(0, 1))
        for row in evidence.ratings.rows
        for rater in "abc"
    ]
    results = results_of(replace(evidence, ratings=Ratings(rows)))
    faultless = results.systems["a"]["speaker"]["pearson"].value
    assert results.raters.speaker["ceiling"].value == pytest.approx(faultless, abs=0.03)
    assert faultless < 0.9


def test_each_site_is_judged_by_the_models_that_never_heard_it():
    evidence = made_up(np.linspace(0, 4, 12), folds=4, error=0)
    sites = {u.id: "abc"[int(u.speaker[1:]) % 3] for u in evidence.speech}
    speech = [replace(u, metadata={"site": sites[u.id]}) for u in evidence.speech]
    apart = [p._replace(value=p.value + (sites[p.id] == "b")) for p in evidence.predictions]
    evidence = replace(evidence, speech=speech, audit=False)
    assert not results_of(evidence).sites
    found = results_of(replace(evidence, variants={SITES: apart})).sites
    biases = {site.value: site.systems["a"]["bias"].value for site in found}
    assert biases == pytest.approx({"": 1 / 3, "a": 0, "b": 1, "c": 0})
    by_site = [replace(u, fold=1 + "abc".index(sites[u.id])) for u in speech]
    assert "Each site, left out" in text_of(replace(evidence, speech=by_site))
