"""Sheets that read without a fault, and would still give a wrong number."""

import numpy as np
import pytest

from earmark.errors import UserError

PERCENT = {"name": "severity", "high": 100}
RANDOM = np.random.default_rng(0)
TRUTH = np.linspace(5, 80, 24).round()
A, B, C = ((TRUTH + RANDOM.normal(0, 7, 24)).clip(0, 90).round() for _ in range(3))
UNRELATED = RANDOM.permutation(TRUTH)


@pytest.mark.parametrize(
    "headers",
    [
        ("score_roughness", "score_breathiness"),
        ("score_hypernasality", "score_confidence"),
        ("score_pre", "score_post"),
        ("severity_1", "severity_confidence_1"),
    ],
)
def test_columns_named_like_scales_are_not_raters(study, headers):
    corpus = study.corpus(**dict(zip(headers, (A, B), strict=True)))
    with pytest.raises(UserError, match=f"{headers[1]} would be averaged .*`raters`"):
        study.read(corpus, scale=PERCENT)
    assert "2 raters" in study.read(corpus, scale=PERCENT, raters=headers).said


def test_such_columns_are_scales_once_the_config_lists_them(study):
    corpus = study.corpus(score_roughness=A, score_strain=UNRELATED)
    scales = [{"name": name, "high": 100} for name in ("roughness", "strain")]
    assert study.read(corpus, scale=scales).means == {"roughness": [*A], "strain": [*UNRELATED]}


@pytest.mark.parametrize(
    "headers",
    [
        ("score", "score.1", "score.2"),
        ("score1", "score1b", "score2"),
        ("scoreA", "scoreB", "scoreC"),
        ("score_1", "score_2", "rater4_score"),
        ("Score (Ann)", "Listener B", "R3 severity"),
        ("score_1", "score.1", "score 1 b"),
    ],
)
def test_raters_under_any_usual_header_all_count(study, headers):
    rated = study.read(study.corpus(**dict(zip(headers, (A, B, C), strict=True))), scale=PERCENT)
    assert rated.first == pytest.approx((A + B + C) / 3)
    assert "3 raters" in rated.said and not rated.utterances[0].metadata


@pytest.mark.parametrize(
    "header", ["ann_score", "scoreAnn", "rater_ann", "Second rating", "severity_2"]
)
def test_a_column_that_may_be_a_rater_is_refused_until_the_config_says(study, header):
    corpus = study.corpus(score_1=A, moca_score=UNRELATED, **{header: B})
    with pytest.raises(UserError, match=r"may hold ratings.*`raters`"):
        study.read(corpus, scale=PERCENT)
    rated = study.read(corpus, scale=PERCENT, raters=header)
    assert rated.first == pytest.approx((A + B) / 2)
    assert list(rated.utterances[0].metadata) == ["moca_score"]


@pytest.mark.parametrize("honest", [{"score_a": A}, {"score_a": A, "score_b": B}])
@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        (100 - C, "seems reversed"),
        (C / 100, "stays between"),
        ((C / 10).round(), "stays between"),
        (0 * C, "gives 0 every time"),
        (UNRELATED, "does not agree at all"),
    ],
)
def test_an_odd_rater_is_named(study, honest, odd, cause):
    corpus, key = study.corpus(**honest, score_c=odd), "raters" if odd is UNRELATED else "trust"
    with pytest.raises(UserError, match=f"the rater c {cause}.*{key}: .c.") as refusal:
        study.read(corpus, scale=PERCENT)
    assert "\n" not in str(refusal.value)
    assert "c" in study.read(corpus, scale=PERCENT, **{key: "c"}).raters


def test_raters_of_healthy_voices_need_not_correlate(study):
    low = np.random.default_rng(1).integers(0, 15, (2, 24))
    corpus = study.corpus(score_a=low[0], score_b=low[1], score_c=0 * A)
    assert len(study.read(corpus, scale=PERCENT).raters) == 3


def test_a_scale_on_which_controls_rate_worst(study):
    corpus = study.corpus(score=A, group=["control"] * 8 + ["cancer"] * 16)
    assert study.read(corpus, scale=PERCENT)
    upside_down = PERCENT | {"higher_is_better": True}
    with pytest.raises(UserError, match=r"higher_is_better: false.*trust: \[severity\]"):
        study.read(corpus, scale=upside_down)
    assert study.read(corpus, scale=upside_down, trust="severity")


def test_a_heap_of_99s_is_refused_but_real_99s_are_not(study):
    coded = np.where(np.arange(24) % 8, B, 99)
    corpus = study.corpus(score_a=A, score_b=coded, age=coded)
    with pytest.raises(UserError, match=r"99 is given 3 times.*missing: \[99\].*trust: \[99\]"):
        study.read(corpus, scale=PERCENT)
    rated = study.read(corpus, scale=PERCENT, missing=[99])
    assert (rated.first[0], rated.utterances[0].metadata) == (A[0], {"age": "99.0"})
    assert study.read(corpus, scale=PERCENT, trust=99).first[0] == (A[0] + 99) / 2
    corpus = study.corpus(score_a=[*A[:-2], 92, 100], score_b=coded)
    assert study.read(corpus, scale=PERCENT).first[0] == (A[0] + 99) / 2


def test_raters_who_never_share_a_speaker_are_said_in_words(study):
    corpus = study.corpus(score_a=[1, 2, "", ""], score_b=["", "", 3, 4])
    assert "raters a and b never shared a speaker" in study.read(corpus).said
    assert "never" not in study.read(study.corpus(score_a=[1, 2], score_b=[1, ""])).said


def test_columns_that_restate_the_ratings_are_not_metadata(study):
    mean = (A + B) / 2
    restating = {"mean_score": mean, "score_max": np.maximum(A, B), "MOS": mean, "SD": A - B}
    restating |= {"score_pct_of_scale": [""] * 24, "z_score": (mean - 40) / 20, "strain_a": C}
    restating["impression"] = np.array(["mild", "moderate", "severe"])[(mean // 30).astype(int)]
    corpus = study.corpus(score_a=A, score_b=B, age=TRUTH, mean_f0=TRUTH + 100, **restating)
    rated = study.read(corpus, scale=PERCENT)
    assert rated.first == [*mean] and list(rated.utterances[0].metadata) == ["age", "mean_f0"]
    assert "Ignored columns: score_max, mean_score, mos" in rated.said


def test_usual_words_for_a_control(study):
    controls = [
        "healthy",
        "HC",
        "témoin",
        "Contrôle",
        "Healthy controls",
        "Kontrollgruppe",
        "对照组",
    ]
    patients = ["non-control", "poor control", "cleft", "N"]
    rated = study.read(study.corpus(group=controls + patients))
    assert [u.is_control for u in rated.utterances] == [True] * 7 + [False] * 4
    assert "Controls: 7 of 11 speakers, whose group is healthy or HC" in rated.said
    rated = study.read(study.corpus(group=["n", "normal", "Control"]), controls="N")
    assert [u.group for u in rated.utterances] == ["control", "normal", "Control"]


def test_english_answers_are_read_as_english(study):
    corpus = study.corpus(text=["two", "thin"], heard_a=["too", "tin"])
    same, other = study.read(corpus, scale={"high": 5}, language="en").first
    assert same == 0 < other


def test_a_prompt_in_another_script_is_refused_and_annotations_are_counted(study):
    with pytest.raises(UserError, match=r"corpus.csv:3: the prompt has .*`language`"):
        study.read(study.corpus(text=["hello", "你好"]))
    assert "Left 1 annotation out" in study.read(study.corpus(text=["a [noise] b"])).said
