"""Word and phone ratings through stages 0 to 5, on speech that says nothing about them."""

import numpy as np
import pytest
from helpers import read_rows, write_sheet
from packing import Study
from tiny_models import buzz, save_whisper

from earmark.corpus.pcm import write_pcm
from earmark.evaluate.results import read_results

SPEAKERS, TAKES = 12, 5  # enough words in a fold for their ratings to be learnt
POSITIONS = [("", ""), (1, ""), (2, ""), (1, 1), (1, 2), (2, 1), (2, 2)]  # of "we saw"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    root, random = tmp_path_factory.mktemp("levels"), np.random.default_rng(0)
    rows = []
    for speaker, take in np.ndindex(SPEAKERS, TAKES):
        with (root / (audio := f"{speaker}-{take}.wav")).open("wb") as file:
            write_pcm(file, buzz(0.5, 0.1 * 1.3**speaker, TAKES * speaker + take))
        for word, phone in POSITIONS:
            cells = {"audio": audio, "speaker": f"s{speaker:02}", "text": "we saw"}
            score = random.uniform(0, 2 if phone else 10)
            rows.append(cells | {"word": word, "phone": phone, "score": f"{score:.2f}"})
    write_sheet(root / "corpus.csv", rows)
    return Study(
        root,
        root / "corpus.csv",
        scale={"high": 10, "phones": {"low": 0, "high": 2}},
        systems=["encoder"],
        encoder={"model": save_whisper(tmp_path_factory.mktemp("whisper"))},
        twins={"check": False},  # buzzes of one pitch are one sound
    )


def test_random_ratings_score_at_chance_at_every_level(study):
    (results,) = read_results(study.exp).values()
    assert not results.systems["encoder"]["utterance"]["pearson"].above_zero
    for level, items in {"word": 2, "phone": 4}.items():
        parts = results.parts[level]
        assert parts.kinds == {"encoder": "rated"}
        assert parts.groups["all"].items == SPEAKERS * TAKES * items
        found = parts.groups["all"].systems["encoder"]
        assert not found["pearson"].above_zero and not found["pearson_within"].above_zero


def test_the_files_hold_the_scores_that_were_judged(study):
    words, phones = (
        read_rows(study.exp / "encoder" / f, "\t") for f in ("words.tsv", "phones.tsv")
    )
    assert list(words[0]) == ["utt", "speaker", "position", "word", "score"]
    assert [row["phone"] for row in phones[:4]] == ["w", "i", "s", "ɔ"]
    errors = [abs(float(row["score"]) - float(row["rating"])) for row in phones]
    (results,) = read_results(study.exp).values()
    mae = results.parts["phone"].groups["all"].systems["encoder"]["mae"].value
    assert np.mean(errors) == pytest.approx(mae, abs=1e-3)
