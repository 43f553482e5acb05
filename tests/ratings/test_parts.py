"""Ratings of words and phones: from sheets, from typed answers and from speechocean762."""

import json

import pytest
from helpers import ROOT

from earmark.config.files import Layers
from earmark.errors import Problems, UserError
from earmark.experiment.prepare import read_rated

CONF = ROOT / "egs/speechocean762/conf"
TEN = {"low": 0, "high": 10, "phones": {"low": 0, "high": 2}}


def parts(rated, scale="score"):
    return list(rated.ratings.part_targets(scale).values())


def test_a_phone_is_counted_in_the_corpus_s_phones_or_else_the_lexicon_s(study):
    corpus = study.corpus(
        utt=["a", "b"], text=["the cat"] * 2, phones=["DH IY0 | K AE1 T S", ""], score=[3, 9]
    )
    rows = ["a,2,,r1,4", "a,2,,r2,7", "a,2,4,r1,1", "b,1,2,r1,2"]
    rated = study.read(corpus, study.sheet("r.csv", "utt,word,phone,rater,score", *rows), scale=TEN)
    assert parts(rated) == [{(2,): 5.5, (2, 4): 1}, {(1, 2): 2}]
    assert [u.phones for u in rated.utterances] == [
        (("ð", "i"), ("k", "æ", "t", "s")),
        (("ð", "ʌ"), ("k", "æ", "t")),
    ]
    assert not rated.utterances[0].metadata


@pytest.mark.parametrize(
    ("phones", "rating", "message"),
    [
        ("", "a,2,4,1", 'r.csv:2: phone is 4, but "cat" has 3: k æ t'),
        ("", "a,2,1,7", "r.csv:2: score is 7, outside the scale. Use 0 to 2"),
        ("DH AH K AE T", "a,1,1,1", "corpus.csv:2: phones has 1 word, and the prompt 2"),
        ("2 | 3", "a,1,1,1", 'corpus.csv:2: phones has "2", which is no phone'),
    ],
)
def test_what_would_put_a_rating_on_the_wrong_phone_is_refused(study, phones, rating, message):
    corpus = study.corpus(utt=["a"], text=["the cat"], phones=[phones], score=[3])
    with pytest.raises(UserError, match=message):
        study.read(corpus, study.sheet("r.csv", "utt,word,phone,score", rating), scale=TEN)


def test_typed_answers_rate_the_phones_that_were_misheard(study):
    corpus = study.corpus(text=["pastu"] * 3 + ["ba do"], heard=["pastu", "batu", "?", "ba dlo"])
    rated = study.read(corpus, language="fr", scale={"high": 5})
    right, voiced_and_dropped, nothing, added = parts(rated)
    assert set(right.values()) == {0} and set(nothing.values()) == {5}
    assert [voiced_and_dropped[1, n] for n in range(1, 6)] == [1, 0, 5, 0, 0]
    assert voiced_and_dropped[1,] == pytest.approx(rated.first[1])
    assert {at: value for at, value in added.items() if value} == {(2,): 2.5}


def test_an_answer_in_another_pronunciation_rates_the_expected_phones(study):
    rated = study.read(study.corpus(text=["the thin"], heard=["thee tin"]), scale={"high": 5})
    assert {at for at, value in parts(rated)[0].items() if value} == {(2,), (2, 1)}


def speechocean(folder, *configs):
    (folder / "train").mkdir(exist_ok=True)
    for name, line in {"wav.scp": "a.wav", "utt2spk": "s1", "text": "CALL IT"}.items():
        (folder / "train" / name).write_text(f"u1 {line}\n")
    marks = ["K {AO0} L", "(K) [AH0] AO0 {L} [L]"]
    words = [
        {"text": "CALL", "accuracy": [10, 6], "ref-phones": "K AO0 L", "phones": marks},
        {"text": "IT", "accuracy": [3, 4], "stress": [10, 10]},
    ]
    entry = {"accuracy": [7, 8], "fluency": [9, 9], "prosodic": [5, 6], "total": [1, 1]}
    (folder / "scores-detail.json").write_text(json.dumps({"u1": entry | {"words": words}}))
    layers, problems = Layers(), Problems()
    for path in [CONF / "default.yaml", *configs]:
        layers.add_file(path, path.parent)
    rated = read_rated(config := layers.config(), folder, problems, "speechocean762")
    problems.raise_if_any()
    return config, rated


def test_speechocean762_gives_three_scales_with_words_and_each_rater_s_phones(tmp_path):
    config, rated = speechocean(tmp_path)
    means = {s.name: rated.ratings.targets(s.name, rated.utterances)["u1"] for s in config.scales}
    assert means == {"accuracy": 7.5, "fluency": 9, "prosody": 5.5}
    assert parts(rated, "accuracy") == [{(1,): 8, (1, 1): 1, (1, 2): 1.5, (1, 3): 1.5, (2,): 3.5}]
    assert rated.utterances[0].phones == (("k", "ɔ", "l"), ("ɪ", "t"))


def test_one_scale_of_another_name_is_speechocean762_s_mean_sentence_accuracy(tmp_path):
    (tmp_path / "own.yaml").write_text("scale: {name: mine}\n")
    for path, name in [
        (tmp_path / "own.yaml", "mine"),
        (CONF / "format1.yaml", "sentence accuracy"),
    ]:
        config, rated = speechocean(tmp_path, path)
        (scale,) = config.scales
        assert (scale.name, scale.high, scale.consensus) == (name, 10, "mean")
        assert [row[1:] for row in rated.ratings.rows] == [
            ("utterance", name, "1", 7),
            ("utterance", name, "2", 8),
        ]
