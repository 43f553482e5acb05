"""A prepared corpus, cut, joined, edited or moved, as the corpus of another study."""

import shutil
from dataclasses import replace

import lhotse
import pytest
from helpers import ROOT, plain_rows, prepared, run, voice, write_sheet, write_wav

from earmark.corpus.data_tools import combine, subset, validate
from earmark.corpus.datadir import read_corpus, read_stored_ratings, write_corpus
from earmark.corpus.loading import read_any
from earmark.corpus.tables import read_table, write_table
from earmark.errors import Problems, UserError
from earmark.ratings.table import Rating, Ratings

NAMES = ["Zoé A", "Zoé B", "c 3", "d-4", "e", "f"]


@pytest.fixture
def clean(tmp_path):
    """Six speakers at two visits, with two raters, and the last two kept for testing."""
    rows = [
        {
            "audio": write_wav(tmp_path / f"{n}.wav", voice(n)).name,
            "utt": f"take {n}",
            "speaker": NAMES[n // 2],
            "visit": ["1 May", "June"][n % 2],
            "group": "control" if n < 4 else "cleft",
            "split": "train" if n < 8 else "test",
            "score_1": n // 3,
            "score_2": (n + 1) // 3,
            "age": 5 + n // 2,
            "simulated": "yes",
            "text": f"word {n}",
        }
        for n in range(12)
    ]
    prepared(write_sheet(tmp_path / "s.csv", rows))
    return tmp_path / "clean"


def facts(directory):
    """All that a study knows of each utterance, by the user's name for it."""
    speech, ratings = read_corpus(directory), read_stored_ratings(directory, "score")
    raters = ratings.by_rater("score", speech)
    fields = ("speaker_name", "visit", "group", "metadata", "simulated", "text", "num_samples")
    return {
        u.name: {field: getattr(u, field) for field in fields}
        | {"raters": raters.get(u.id), "is_tested": u.fold > 0}
        for u in speech
    }


def again(corpus):
    prepared(corpus, out := corpus.parent / "again")
    return facts(out)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_split_raters_and_names_survive_subsets_and_their_union(clean, tmp_path):
    subset(clean, tmp_path / "a", "first", 7, None)
    subset(clean, tmp_path / "b", "last", 4, None)  # test speakers alone
    combine([tmp_path / "b", tmp_path / "a"], tmp_path / "both")
    assert "11 utterances" in validate(tmp_path / "both")
    before, after = facts(clean), again(tmp_path / "both")
    assert len(after) == 11 and after == {name: before[name] for name in after}
    assert sum(each["is_tested"] for each in after.values()) == 4


def test_training_speakers_alone_are_dealt_into_folds(clean, tmp_path):
    subset(clean, tmp_path / "a", "first", 8, None)
    assert {u.fold for u in prepared(tmp_path / "a", tmp_path / "again")} == {1, 2}


def test_our_manifests_alone_keep_the_split_names_and_means(clean, tmp_path):
    (folder := tmp_path / "manifests").mkdir()
    for name in ("recordings.jsonl.gz", "supervisions.jsonl.gz"):
        lhotse.load_manifest(clean / name).to_file(folder / name)
    before, after = facts(clean), again(folder)
    for name, each in before.items():
        assert list(after[name].pop("raters").values()) == [sum(each.pop("raters").values()) / 2]
    assert after == before


def test_an_edited_utt2score_replaces_the_raters_of_those_utterances(clean, tmp_path):
    subset(clean, tmp_path / "a", "first", 12, None)
    ids = {u.name: u.id for u in read_corpus(clean)}
    scores = read_table(tmp_path / "a/utt2score") | {ids["take 4"]: "1.25"}
    del scores[ids["take 5"]]
    write_table(tmp_path / "a/utt2score", scores)
    expected = facts(clean)
    expected["take 4"]["raters"], expected["take 5"]["raters"] = {"edited": 1.25}, None
    assert again(tmp_path / "a") == expected


def test_every_scale_and_level_of_rating_survives_and_either_table_may_be_edited(clean, tmp_path):
    speech = read_corpus(clean)
    first, last = speech[0], speech[-1]

    def ratings(utt, speaker):
        return [
            Rating(utt(first), "utterance", "voice quality", "ann", 1.0),
            Rating(utt(first), "utterance", "voice quality", "ann", 2.0),
            Rating(f"{utt(first)} 2", "word", "voice quality", "ann", 3.0),
            Rating(f"{speaker(last)} {last.visit}", "sitting", "strain", "bo", 4.0),
        ]

    def imported():
        listing = read_any(tmp_path / "both", problems := Problems())
        problems.raise_if_any()
        assert not [name for row in listing.rows for name in row.cells if "score" in name]
        return listing.ratings

    write_corpus(tmp_path / "scales", speech, Ratings(ratings(lambda u: u.id, lambda u: u.speaker)))
    assert read_table(tmp_path / "scales/utt2score") == {first.id: "1.5"}
    assert read_table(tmp_path / "scales/utt2score_strain") == {last.id: "4"}
    subset(tmp_path / "scales", tmp_path / "a", "first", 1, None)
    subset(tmp_path / "scales", tmp_path / "b", "last", 1, None)
    assert len(Ratings.read(tmp_path / "a/ratings.tsv").rows) == 3
    combine([tmp_path / "a", tmp_path / "b"], tmp_path / "both")
    named = ratings(lambda u: u.name, lambda u: u.speaker_name)
    assert imported() == named

    table = tmp_path / "both/ratings.tsv"
    table.write_text(table.read_text().replace("bo\t4.0", "bo\t0"))
    write_table(tmp_path / "both/utt2score_voice_quality", {first.id: 0.5})
    assert imported() == [named[2], named[0]._replace(value=0.5), named[3]._replace(value=0)]
    write_table(tmp_path / "both/utt2score_strain", {last.id: 1})
    table.write_text(table.read_text() + "nobody\tutterance\tstrain\tbo\t1\n")
    with pytest.raises(UserError, match=r"(?s)nobody is not in.*whole sitting's"):
        imported()


def test_a_moved_corpus_of_format_1_is_cut_joined_and_imported_whole(tmp_path):
    run("tar", "-xf", ROOT / "tests/release/0.1.0.tar.xz", "-C", tmp_path, "./study/data/clean")
    old = tmp_path / "study/data/clean"
    speakers = sorted(read_table(old / "spk2fold"))
    write_table(old / "spk2fold", {s: int(n % 3 == 0) for n, s in enumerate(speakers)})
    before = facts(old)
    assert again(old) == before and all(len(each["raters"]) > 1 for each in before.values())

    half = len(before) // 2
    subset(old, tmp_path / "a", "first", half, None)
    subset(old, tmp_path / "b", "last", len(before) - half, None)
    combine([tmp_path / "a", tmp_path / "b"], tmp_path / "both")
    assert again(tmp_path / "both") == before
    lhotse.validate(lhotse.load_manifest(tmp_path / "a/recordings.jsonl.gz"), read_data=True)

    first = read_corpus(old)[0]
    write_table(tmp_path / "both/utt2score", read_table(old / "utt2score") | {first.id: 1.125})
    assert again(tmp_path / "both")[first.name]["raters"] == {"edited": 1.125}


def test_corpora_of_both_formats_are_joined_with_all_their_raters(clean, tmp_path):
    run("tar", "-xf", ROOT / "tests/release/0.1.0.tar.xz", "-C", tmp_path, "./study/data/clean")
    old = tmp_path / "study/data/clean"
    combine([old, clean], tmp_path / "both")
    with pytest.raises(UserError, match="split is empty"):  # only one of them has a split
        again(tmp_path / "both")
    (tmp_path / "both/spk2split").unlink()
    raters = {name: each["raters"] for name, each in again(tmp_path / "both").items()}
    assert raters == {name: each["raters"] for name, each in (facts(old) | facts(clean)).items()}


@pytest.mark.parametrize(
    "entry",
    [
        "{wav}",
        "clean/wav/{id}.wav",
        "link/{id}.wav",
        "cat '{wav}' |",
        "cd clean/wav && cat {id}.wav |",
        "dd status=none if={wav} |",
        "sh -c 'cat clean/wav/{id}.wav' |",
        "cat clean/wav/{id}.w?v |",
        "lhotse",
    ],
)
def test_stage_0_never_replaces_the_audio_that_it_was_given(tmp_path, entry):
    speech = prepared(write_sheet(tmp_path / "s.csv", plain_rows(tmp_path)))
    (tmp_path / "link").symlink_to("clean/wav")
    subset(tmp_path / "clean", sub := tmp_path / "sub", "first", 3, None)
    if entry == "lhotse":
        (sub / "wav.scp").unlink()
    else:
        write_table(sub / "wav.scp", {u.id: entry.format(wav=u.audio, id=u.id) for u in speech[:3]})
    before = contents(tmp_path)
    with pytest.raises(UserError, match="is an input of this run"):
        prepared(sub, tmp_path / "clean")
    assert contents(tmp_path) == before


def test_the_table_tools_never_replace_an_input(clean, tmp_path):
    subset(clean, sub := tmp_path / "sub", "first", 4, None)
    shutil.copytree(sub, linked := tmp_path / "linked")
    (linked / "text").unlink()
    (linked / "text").symlink_to(sub / "text")
    before = contents(tmp_path)
    for tool, arguments in (
        (subset, (clean, sub, "spk-list", None, sub / "spk2utt")),
        (subset, (linked, sub, "first", 1, None)),
        (subset, (sub, clean, "first", 1, None)),
        (combine, ([sub], sub)),
        (combine, ([sub], tmp_path)),
    ):
        with pytest.raises(UserError, match=r"an input|a source|stage's output|not written by"):
            tool(*arguments)
    assert contents(tmp_path) == before


def test_the_same_corpus_gives_the_same_bytes_as_lhotse_would_write(clean, tmp_path):
    speech = [replace(u, text="déjà") for u in read_corpus(clean)]
    for name in "ab":
        write_corpus(tmp_path / name, speech, read_stored_ratings(clean, "score"))
    assert sorted(contents(tmp_path / "a").values()) == sorted(contents(tmp_path / "b").values())
    for path in (tmp_path / "a").glob("*.jsonl.gz"):
        entries = list(lhotse.serialization.load_jsonl(path))
        assert entries == [item.to_dict() for item in lhotse.load_manifest(path)]
