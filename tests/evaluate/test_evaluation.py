import json
import tarfile
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT
from tables import evidence_of, made_up, results_of

from benchmarks import null_studies
from earmark.errors import UserError
from earmark.evaluate.evaluation import evaluate
from earmark.evaluate.evidence import Evidence
from earmark.evaluate.predictions import Interval, Line, Prediction, read_lines, write_lines
from earmark.evaluate.privacy import anonymous
from earmark.evaluate.results import Setup, read_results, write_results
from earmark.ratings.table import Ratings
from earmark.report.description import describe
from earmark.report.document import as_markdown

RATINGS = np.random.default_rng(0).uniform(0, 4, 30)


def with_second_scale(evidence):
    """The first six speakers are not rated on it."""
    rows = [row._replace(scale="effort") for row in evidence.ratings.rows if row.id >= "p006"]
    return replace(
        evidence,
        ratings=Ratings(evidence.ratings.rows + rows),
        predictions=[
            p._replace(scale=s) for s in ("score", "effort") for p in evidence.predictions
        ],
        scales=(*evidence.scales, evidence.scales[0].model_copy(update={"name": "effort"})),
    )


def text_of(evidence):
    return as_markdown(describe(evaluate(evidence).results))


@pytest.mark.parametrize("folds", [5, 20])
def test_null_studies_seldom_claim_anything_and_a_confound_is_found(folds):
    rates = null_studies.rates(25, 20, folds)
    wins = [rate for claim, rate in rates.items() if "beats" in claim]
    assert np.mean(wins) <= 0.04 and max(wins) <= 0.12
    assert rates["an audit has a finding"] <= 0.12
    direct = rates["true confound: a direct test does, corrected"]
    assert rates["true confound: the audit finds it"] >= direct > 0


def test_no_lead_comes_from_a_negative_r():
    found = [results_of(null_studies.study(number, 20, 20)) for number in range(4)]
    assert min(each.systems["length"]["speaker"]["pearson"].value for each in found) < -0.4
    for each in found:
        own = max(each.systems["noise"]["speaker"]["pearson"].value, 0)
        assert each.differences["noise"]["length"]["speaker"]["pearson"].value <= own
        assert all(lead.value <= own for lead in each.audit.margins["noise"].values())


@pytest.mark.parametrize("speakers", [1, 2, 3, 4])
def test_four_speakers_or_fewer_get_no_interval(speakers):
    evidence = made_up(np.arange(speakers), error=0.01, folds=0)
    results = results_of(evidence)
    for levels in results.systems.values():
        assert all(e.low is None and e.p is None for each in levels.values() for e in each.values())
    assert not results.audit.findings and not results.clearly_beats("a")
    assert "With fewer than 5 speakers, no interval" in text_of(evidence)


def test_raters_who_never_share_a_speaker_are_said_in_words():
    evidence = made_up(RATINGS)
    rows = [row._replace(rater=str(int(row.id[1:4]) % 3)) for row in evidence.ratings.rows]
    text = text_of(replace(evidence, ratings=Ratings(rows)))
    assert "No two of the 3 raters ever rated the same speech" in text
    assert "| two raters" not in text and "against the rest" not in text


def test_a_scale_has_the_same_results_alone_as_among_others_and_they_round_trip(tmp_path):
    one = made_up(RATINGS)
    for evidence in (one, with_second_scale(one)):
        results = evaluate(evidence).results
        write_results(tmp_path / "results.json", results)
        assert read_results(tmp_path) == results
        assert results["score"] == results_of(one)
    assert (results["effort"].speakers, results["effort"].corpus.unrated) == (24, 18)


def test_the_first_releases_results_load_whole(tmp_path):
    with tarfile.open(ROOT / "tests/release/0.1.0.tar.xz") as archive:
        stored = archive.extractfile("./study/exp/results.json").read()
    (tmp_path / "results.json").write_bytes(stored)
    results = read_results(tmp_path)
    assert "gop (own HMMs)" in as_markdown(describe(results))
    write_results(tmp_path / "again.json", results)
    then, now = json.loads(stored), json.loads((tmp_path / "again.json").read_bytes())
    assert then.pop("scale").items() <= now.pop("scale").items() and then == now


def test_outside_predictions_need_no_folds_and_may_lack_some_speech():
    evidence = made_up(RATINGS, folds=0)
    some = {id: score for id, score in evidence.scores("score", "a").items() if id >= "p002"}
    sittings = [
        Prediction(f"p{n:03}", "sitting", "score", "b", 0, rating + 1, False)
        for n, rating in enumerate(RATINGS)
    ]
    evidence = evidence_of(evidence.speech, evidence.ratings, {"a": some})
    systems = evidence.systems | {"b": Setup(unit="speaker")}
    results = results_of(
        replace(evidence, systems=systems, predictions=evidence.predictions + sittings)
    )
    assert (results.speakers, results.corpus.unscored, results.corpus.outside) == (28, 6, True)
    assert results.systems["b"]["speaker"]["mae"].value == pytest.approx(1)
    # The mean is held out, so it does worse than the best constant.
    assert results.systems["mean"]["speaker"]["rmse"].value > RATINGS[2:].std()


def test_coverage_is_the_share_of_ratings_inside_the_intervals():
    rows = [Interval(f"p{n:03}", "sitting", "score", "a", -1, 3.05) for n in range(30)]
    evidence = replace(made_up(np.arange(30) / 8, folds=0), intervals=rows)
    found = results_of(evidence).coverage["a"]["speaker"]
    values = [each.value for each in (found.overall, found.worst_third, found.width)]
    assert values == pytest.approx([25 / 30, 5 / 10, 4.05])
    assert "Coverage of the intervals" in text_of(evidence)


@pytest.mark.parametrize("folds", [0, 5])
def test_stored_evidence_without_names_gives_the_same_results(tmp_path, folds):
    evidence = with_second_scale(made_up(RATINGS, items=6, folds=folds))
    families = ["Okafor", "Lindqvist", "Tanaka", "Moreau", "Haddad", "Novak", "Silva", "Kaur"]

    def described(u):
        number = int(u.speaker[1:])
        family = families[number // 4]
        metadata = {"household": family, "matched": f"p00{number % 2}", "mrn": f"77{number}77"}
        metadata |= {"site": "Lyon" if number % 3 else "Oslo", "notes": f"lives at {number} Elm"}
        name, visit = (
            f"{['Ana', 'Ben', 'Cyd', 'Dov'][number % 4]} {family}",
            f"2031-0{u.id[-1] < '3':d}",
        )
        return replace(u, speaker_name=name, visit=visit, metadata=metadata, text=f"w{u.id[-1]}")

    evidence = replace(evidence, speech=[*map(described, evidence.speech)])
    anonymous(evidence).write(tmp_path / "evidence.json")
    text = text_of(evidence)
    assert text_of(Evidence.read(tmp_path / "evidence.json")) == text
    assert "site: lyon" in text and "household: value" in text
    for private in (*families, "p00", "2031-0", '"77077"', "Elm"):
        assert (
            private.casefold() not in (text + (tmp_path / "evidence.json").read_text()).casefold()
        )


def test_a_system_cannot_take_a_probes_name():
    evidence = made_up(RATINGS)
    with pytest.raises(UserError, match="length is the name of a probe"):
        evaluate(evidence_of(evidence.speech, evidence.ratings, {"length": {"p000-0": 1.0}}))


@pytest.mark.parametrize("scales", [[""], ["a", "b"]])
def test_the_prediction_table_reads_back_and_has_a_scale_only_with_several(tmp_path, scales):
    lines = [Line("=1+1", "-x", 2, None, -0.25, scale) for scale in scales]
    write_lines(path := tmp_path / "predictions.tsv", lines)
    header = ["utt", "speaker", "fold", "rating", "prediction", "scale"][: 4 + len(scales)]
    assert path.read_text().splitlines()[0].split("\t") == header
    assert read_lines(path) == lines


def test_another_tools_table_is_read_and_its_faults_are_placed(tmp_path):
    (path := tmp_path / "other.csv").write_text("Utt;Prediction\na;1,5\nb;\n")
    assert [(each.utt, each.prediction) for each in read_lines(path)] == [("a", 1.5), ("b", None)]
    path.write_text("utt,prediction\na,high\nb,1\nb,2\n")
    with pytest.raises(UserError, match=r'(?s)csv:2: prediction is "high".*csv:4: b has'):
        read_lines(path)


def test_a_confound_of_several_scales_is_one_warning():
    evidence = with_second_scale(made_up(RATINGS, error=9))
    ages = {u.id: f"{20 + 10 * evidence.targets['score'][u.id]:.1f}" for u in evidence.speech}
    speech = [replace(u, metadata={"age": ages[u.id]}) for u in evidence.speech]
    opening = text_of(replace(evidence, speech=speech)).partition("## How well")[0]
    assert opening.count("**Audit.**") == 1
    assert "predicts score (speaker r 1.00) and effort (speaker r 1.00)" in opening
    assert "may be measuring it: a on score and a on effort" in opening
