"""Stages 0 to 7 run once, in this process, and several systems are packed from them."""

import json
import shutil
import sys

import numpy as np
import pytest
import soundfile
from helpers import RATE, pcm, run, voice, write_sheet, write_wav
from packing import SYSTEMS, Study

import earmark
from earmark.config import Config
from earmark.config.settings import Pack
from earmark.corpus.audio import decode
from earmark.errors import UserError
from earmark.experiment import pack
from earmark.experiment.steadiness import Trial
from earmark.predict import formats
from earmark.predict.manifest import write_manifest
from earmark.predict.settings import pack_settings, unpack_settings
from earmark.systems.base import PhoneScore, Predictions, WordScore


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Study.simulated(tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def model(study):
    return earmark.load_model(study.packed("blstm_attention"))


def edited(study, tmp_path, change, system="blstm_attention"):
    """A model whose manifest someone has rewritten, with a checksum to match."""
    folder = shutil.copytree(study.packed(system), tmp_path / "edited")
    content = json.loads((folder / "model.json").read_text())
    del content["format"], content["checksum"]
    change(content)
    write_manifest(folder, content)
    return folder


def test_the_lowest_speaker_rmse_is_chosen_and_the_card_says_so(study, monkeypatch):
    monkeypatch.setattr(Trial, "in_rooms", lambda *given: {"noise": 0.0})
    results = json.loads((study.exp / "results.json").read_text())["systems"]
    best = min(SYSTEMS, key=lambda name: results[name]["speaker"]["rmse"]["value"])
    card = (study.packed(None) / "README.md").read_text()
    assert earmark.load_model(study.packed(None)).system == best
    for words in ("chosen on these results", "not a medical device", "simulated", "coverage"):
        assert words in card
    assert not list(study.exp.glob(".*.json"))


def test_a_model_that_has_learnt_nothing_says_so_and_never_has_enough(study, model):
    scores = model.score(*study.wavs, speaker="all")
    assert any("did not clearly beat the training mean" in note for note in scores.notes)
    assert scores.speakers[0].enough_items is False


def test_an_edited_card_is_kept_when_stage_7_runs_again(study, capsys):
    card = study.pack("blstm_attention") / "README.md"
    card.write_text("Approved by our ethics board.")
    for _ in range(2):
        folder = study.pack("blstm_attention")
    (kept,) = folder.glob("README.edited*")
    assert kept.read_text() == "Approved by our ethics board."
    assert "Model card" in card.read_text() and kept.name in capsys.readouterr().out
    kept.unlink()


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_folds_weights_score_as_they_did_in_stage_4(study, tmp_path, system):
    fallbacks = study.assert_scores_as_in_stage_4(system, tmp_path)
    assert fallbacks == (system in ("wagner_fischer", "fusion"))


def test_a_model_keeps_its_front_end_and_its_probe_notices_another(study, tmp_path):
    def alter(content):
        assert content["config"]["front_end"] == study.config.front_end.model_dump()
        content["config"]["front_end"]["floor_db"] = 20
        content["probe"]["versions"]["numpy"] = "1.0"

    with pytest.raises(UserError, match=r"probe signal .* numpy 1\.0 \(here"):
        earmark.load_model(edited(study, tmp_path, alter, "wagner_fischer"))


def test_scores_are_the_same_on_any_number_of_cores(study, model, monkeypatch):
    monkeypatch.setattr("earmark.predict.hearing.BATCH_S", 20)
    told = []
    alone = model.score(study.sheet, "gone.wav")
    shared = model.score(study.sheet, "gone.wav", jobs=2, on_progress=lambda *n: told.append(n))
    assert shared == alone and len(alone.errors) == 1
    assert len(told) > 2 and told[-1][0] == told[-1][1]


def test_stale_or_missing_results_are_refused(study):
    for change, stage in (({"folds": 3}, "--stage 0"), ({"pack": Pack(system="gop")}, "--systems")):
        with pytest.raises(UserError, match=stage):
            pack.begin(study.config.model_copy(update=change), study.data, study.exp)
    with pytest.raises(UserError, match="--stage 5"):
        fewer = study.config.model_copy(update={"systems": SYSTEMS[:1]})
        pack.begin(fewer, study.data, study.exp)


@pytest.mark.parametrize("system", SYSTEMS)
def test_each_system_scores_alone_as_in_a_batch_and_names_nobody(study, system):
    folder = study.packed(system)
    model = earmark.load_model(folder)
    scores = model.score(study.sheet)
    assert (len(scores.recordings), len(scores.speakers), scores.errors) == (30, 10, [])
    assert all(0 <= s.low <= s.score <= s.high <= 4 for s in scores.recordings + scores.speakers)
    alone = model.score(study.wavs[4], text=study.rows[4]["text"])
    assert alone.speakers[0].score == pytest.approx(scores.recordings[4].score, abs=1e-4)

    assert len({path.stat().st_mode for path in folder.iterdir()}) == 1
    content = b"".join(path.read_bytes() for path in folder.iterdir())
    for private in (study.root.name, *(f'{row["speaker"]}"' for row in study.rows)):
        assert private.encode() not in content


def test_recordings_are_pooled_only_when_asked(study, model):
    apart, pooled = (model.score(*study.wavs[:3], speaker=name) for name in ("", "Ada"))
    assert [s.items for s in apart.speakers] == [1, 1, 1]
    (speaker,) = pooled.speakers
    assert (speaker.id, speaker.items, speaker.scale) == ("Ada", 3, "score")
    assert speaker.score == pytest.approx(np.mean([s.score for s in apart.speakers]))


def test_folders_copies_and_namesakes(study, model, tmp_path):
    for name, wav in (("a/1.wav", 0), ("a/copy.wav", 0), ("b/1.wav", 1)):
        write_wav(tmp_path / name, decode(study.wavs[wav]).channels[0])
    first, second = model.score(tmp_path, speaker_per_folder=True).speakers
    assert (first.items, first.flags, second.items) == (1, ("repeated",), 1)
    sheets = [
        write_sheet(tmp_path / f"{n}.csv", [{"audio": f"{n}/1.wav", "speaker": "s1"}]) for n in "ab"
    ]
    assert len(model.score(*sheets).speakers) == 2


def test_one_take_saved_twice_counts_once_and_is_known_to_have_been_trained_on(study, tmp_path):
    x = decode(study.wavs[1]).channels[0]
    soundfile.write(tmp_path / "again.mp3", 0.7 * x[160:], RATE)
    for system in ("blstm_hierarchical", "blstm_attention"):
        model = earmark.load_model(study.packed(system))
        once = model.score(*study.wavs[1:3], speaker="Ada").speakers[0]
        twice = model.score(*study.wavs[1:3], tmp_path / "again.mp3", speaker="Ada").speakers[0]
        assert (twice.items, twice.flags) == (2, (*once.flags, "repeated"))
        assert twice.score == pytest.approx(once.score, abs=1e-5)
    assert model.was_trained_on(pcm(decode(tmp_path / "again.mp3").channels[0])) is True
    assert model.was_trained_on(pcm(voice(seconds=2))) is False
    assert "mark of each training recording" in (model.folder / "README.md").read_text()


def test_arrays_and_cuts_score_as_their_files_do(study, model):
    from lhotse import Recording

    cut = Recording.from_file(study.wavs[1]).to_cut()
    scores = model.score(study.wavs[1], soundfile.read(study.wavs[1]), cut)
    assert [r.score for r in scores.recordings] == pytest.approx([scores.speakers[0].score] * 3)


def test_a_pipe_runs_only_when_asked(study, model, tmp_path):
    (tmp_path / "wav.scp").write_text(f"take cat {study.wavs[1]} |\n")
    (tmp_path / "utt2spk").write_text("take Ada\n")
    assert "--run-pipes" in model.score(tmp_path).errors[0]
    assert [s.id for s in model.score(tmp_path, run_pipes=True).speakers] == ["Ada"]


def test_sheets_give_stretches_channels_and_visits(study, model, tmp_path):
    a, b = (decode(wav).channels[0] for wav in study.wavs[:2])
    both = np.concatenate([a, b])
    write_wav(tmp_path / "long.wav", np.stack([both[::-1], both], axis=1))
    shared = {"audio": "long.wav", "speaker": "=1+1", "channel": 1}
    rows = [
        shared | {"end": len(a) / RATE, "visit": "May"},
        shared | {"start": len(a) / RATE, "visit": "June"},
    ]
    scores = model.score(write_sheet(tmp_path / "list.dat", rows))
    expected = [r.score for r in model.score(*study.wavs[:2]).recordings]
    assert [s.score for s in scores.speakers] == pytest.approx(expected, abs=1e-4)
    assert [s.visit for s in scores.speakers] == ["May", "June"]
    assert "\t=1+1" not in formats.as_tsv(scores)


def test_gain_format_and_end_silence_hardly_move_a_score(study, model, tmp_path):
    x = decode(study.wavs[0]).channels[0]
    write_wav(tmp_path / "quiet.wav", x / 20, subtype="PCM_24")
    write_wav(tmp_path / "same.flac", x)
    write_wav(tmp_path / "padded.wav", np.pad(x, 12345))
    scores = [r.score for r in model.score(study.wavs[0], tmp_path).recordings]
    assert len(scores) == 4 and np.ptp(scores) < 0.01
    assert scores[1] == pytest.approx(scores[0], abs=1e-5)  # the padded one


def test_a_missing_prompt_is_an_error_only_where_it_is_needed(study):
    scores = earmark.load_model(study.packed("fusion")).score(study.wavs[0])
    assert not scores.recordings and "--text" in scores.errors[0]


def test_asking_for_attention_that_a_model_lacks_names_the_cure(study):
    model = earmark.load_model(study.packed("wagner_fischer"))
    with pytest.raises(UserError, match=r"no attention.*blstm_attention.*stage 7"):
        model.score(study.wavs[0], on_attention=print)


def test_the_command_scores_good_files_among_bad_ones_and_draws(study, tmp_path):
    write_wav(tmp_path / "silent.wav", np.zeros(RATE))
    write_wav(tmp_path / "room.wav", np.random.default_rng(0).normal(0, 0.01, 2 * RATE))
    (tmp_path / "junk.wav").write_bytes(b"junk")
    command = [sys.executable, "-m", "earmark", "score", study.packed("blstm_attention")]
    command += [tmp_path, "gone.wav", study.wavs[0], "--plot", tmp_path / "plots"]
    command += ["--report", tmp_path / "out/page.html", "--textgrid", tmp_path / "out"]
    result = run(*command, "--format", "json", check=False)
    output = json.loads(result.stdout)
    assert [r["id"] for r in output["recordings"]] == [str(study.wavs[0])]
    assert {"id", "score", "low", "high"} <= output["speakers"][0].keys()
    for words in ("digital silence", "no speech", "junk.wav", "gone.wav", "simulated"):
        assert words in result.stderr
    assert len(list(tmp_path.glob("plots/*.png"))) == 1
    assert sorted(path.suffix for path in tmp_path.glob("out/*")) == [".TextGrid", ".html"]
    assert 150 < output["speakers"][0]["measures"]["speech"]["f0"] < 400  # a child's pitch


def test_words_are_timed_in_the_users_file_and_summed_by_phone(study, model, tmp_path, monkeypatch):
    phones = (PhoneScore("m", 1, 0.2, 0.3), PhoneScore("i", 3, 0.3, 0.5))
    words = [WordScore("me", 2, 0.2, 0.5, phones), WordScore("too", np.nan, None, None, ())]
    kinds = {"word": "calibrated", "phone": "calibrated"}
    found = Predictions(np.ones(1), details=[words], detail_kinds=kinds, novelty=np.array([0.9]))
    monkeypatch.setattr("earmark.systems.scorer.Scorer.score", lambda *_: found)
    write_wav(tmp_path / "late.wav", np.pad(decode(study.wavs[1]).channels[0], (3 * RATE, 0)))
    sheet = write_sheet(tmp_path / "late.csv", [{"audio": "late.wav", "start": 3}])
    output = json.loads(formats.as_json(model.score(sheet)), parse_constant=pytest.fail)
    (recording,), (speaker,) = output["recordings"], output["speakers"]
    me, too = recording["word_details"]
    assert (me["start"], me["phones"][1]["end"], too["score"]) == (3.2, 3.5, None)
    assert recording["words"] == [["me", 2]] and "transcribed" in recording["flags"]
    assert [each["name"] for each in speaker["phone_classes"]] == ["high vowel", "nasal"]
    assert "unfamiliar" not in speaker["flags"]
    found.novelty[0] = 1.2
    assert "unfamiliar" in model.score(sheet).speakers[0].flags


def test_an_adult_is_unfamiliar_to_a_model_of_children(study, model, tmp_path):
    rows = [{"audio": study.wavs[1], "speaker": age, "age": age} for age in (8, 40)]
    child, adult = model.score(write_sheet(tmp_path / "ages.csv", rows)).speakers
    assert ("unfamiliar" in child.flags, "unfamiliar" in adult.flags) == (False, True)
    assert (adult.score, adult.low, adult.high) == (pytest.approx(child.score), 0, 4)


@pytest.mark.parametrize(
    ("file", "content", "words"),
    [
        ("blstm_attention.safetensors", "cut", "has changed"),
        ("model.json", "[1", "damaged"),
        ("model.json", '{"format": 99}', "newer"),
    ],
)
def test_damaged_and_newer_models_are_refused(study, tmp_path, file, content, words):
    folder = shutil.copytree(study.packed("blstm_attention"), tmp_path / "model")
    (folder / file).write_text(content)
    with pytest.raises(UserError, match=words):
        earmark.load_model(folder)


@pytest.mark.parametrize(
    "change",
    [
        lambda m, path: m["config"].update(lexicon=path),
        lambda m, path: m["config"].update(encoder={"model": path}),
        lambda m, path: m["bundled"].update(lexicon="../lexicon.txt"),
        lambda m, path: m["scales"][0].update(system="helpers:run"),
    ],
)
def test_a_model_cannot_name_outside_files_or_code(study, tmp_path, change):
    with pytest.raises(UserError):
        earmark.load_model(edited(study, tmp_path, lambda m: change(m, str(tmp_path))))


def test_too_few_held_out_speakers_give_the_whole_scale(study, tmp_path):
    def forget(content):
        (intervals := content["scales"][0]["intervals"])["speakers"] = 8
        for margin in (intervals["recording"], *intervals["by_items"]):
            margin["half_width"] = None

    scores = earmark.load_model(edited(study, tmp_path, forget)).score(study.wavs[0])
    (speaker,) = scores.speakers
    assert (speaker.low, speaker.high, speaker.enough_items) == (0, 4, None)
    assert any("whole scale" in note for note in scores.notes)


def test_a_local_pretrained_model_travels_inside_the_folder(model, tmp_path):
    (own := tmp_path / "own").mkdir()
    (own / "config.json").write_text(json.dumps({"_name_or_path": str(own), "size": 1}))
    (own / "model.safetensors").write_text("weights")
    (own / "training_args.bin").write_text("a pickle")
    systems, named = ["encoder", "gop", "fusion"], {"model": str(own)}
    (folder := tmp_path / "packed").mkdir()
    stored, bundled = pack_settings(
        ["fusion"], Config(systems=systems, encoder=named, gop=named), folder
    )
    files = {path.name: path.read_text() for path in folder.glob("*/*")}
    assert files.keys() == {"config.json", "model.safetensors"}
    assert str(tmp_path) not in json.dumps([stored, bundled, files])

    manifest = model.manifest.model_copy(update={"config": stored, "bundled": bundled})
    config = unpack_settings(manifest, moved := folder.rename(tmp_path / "moved"))
    assert config.encoder.model == config.gop.model == str(moved / "encoder_model")


def test_importing_earmark_loads_no_library():
    code = "import earmark, sys; print('numpy' in sys.modules)"
    assert run(sys.executable, "-c", code).stdout == "False\n"


def test_odd_rows_are_neither_pooled_nor_fatal(study, tmp_path):
    texts = ("[noise] zzyzx", "1,000 <b> $x$", "a " * 500, "...", "привет 你好")
    rows = [{"audio": w, "utt": "same", "text": t} for w, t in zip(study.wavs, texts, strict=False)]
    model = earmark.load_model(study.packed("wagner_fischer"))
    scores = model.score(write_sheet(tmp_path / "odd.csv", rows))
    assert [s.items for s in scores.speakers] == [1, 1, 1]
    assert "fallback" in scores.recordings[2].flags
    assert "odd.csv:5" in scores.errors[-2]
    assert "odd.csv:6" in scores.errors[-1] and "not written in" in scores.errors[-1]
    assert any("annotation" in note and "[noise]" in note for note in scores.notes)
