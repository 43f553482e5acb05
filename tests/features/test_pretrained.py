from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from tiny_models import LETTERS, buzz, save_wav2vec2, save_whisper, transformers

from earmark.config import Config, FrontEnd
from earmark.errors import UserError
from earmark.features.kinds import kind_of, make_extractor
from earmark.features.pretrained.ctc import Vocabulary
from earmark.features.pretrained.network import Text, WhisperNetwork
from earmark.features.pretrained.summary import Summary
from earmark.features.pretrained.waveform import speech_samples, windows
from earmark.phonetics.lexicon import Lexicon


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    return save_whisper(tmp_path_factory.mktemp("whisper"))


def summarise(model, pcm, text="", **settings):
    extractor = make_extractor("encoder", Config(encoder={"model": model}, **settings))
    return Summary.from_matrix(extractor.extract(pcm, text))


def test_a_model_hears_the_same_samples_whatever_the_gain_and_the_ends():
    pcm, hiss = buzz(1), np.random.default_rng(1).normal(0, 10, 20011).astype(np.int16)
    heard = speech_samples(pcm, FrontEnd())
    assert np.array_equal(speech_samples(np.pad(pcm, (12345, 777)), FrontEnd()), heard)
    assert np.array_equal(speech_samples(np.concatenate([hiss, pcm, hiss]), FrontEnd()), heard)
    assert np.allclose(speech_samples(pcm * 2, FrontEnd()), heard, atol=1e-6)


@pytest.mark.parametrize("seconds", [0.1, 26, 26.1, 52, 77.9, 200])
def test_windows_hold_every_sample_once_and_fit_whisper(seconds):
    samples = np.random.default_rng(0).normal(size=int(16000 * seconds))
    parts = windows(samples)
    assert np.array_equal(np.concatenate(parts), samples)
    assert max(map(len, parts)) <= 30 * 16000


def test_a_long_recording_is_cut_in_a_pause():
    samples = np.random.default_rng(0).normal(size=40 * 16000)
    samples[21 * 16000 : int(21.3 * 16000)] = 0
    assert 21 < len(windows(samples)[0]) / 16000 < 21.3


@torch.inference_mode()
def test_on_thirty_seconds_the_float32_network_is_the_stock_one(whisper):
    samples = np.random.default_rng(0).normal(0, 0.1, 30 * 16000).astype(np.float32)
    tokens = [257, 258, 261, 262, 70, 71, 72]
    mels = transformers.WhisperFeatureExtractor()(samples, sampling_rate=16000, return_tensors="pt")
    model = transformers.WhisperForConditionalGeneration.from_pretrained(whisper)
    stock = model(**mels, decoder_input_ids=torch.tensor([tokens]), output_hidden_states=True)

    ours = WhisperNetwork(whisper, Path(whisper), "float32")
    (speech,) = ours.encode([samples])
    (layers,) = ours.decode([speech], [Text(tokens)])
    lower_two = torch.cat(stock.encoder_hidden_states[2:0:-1], 2)[0]
    assert np.allclose(np.hstack(speech.layers[1:]), lower_two, atol=1e-3)
    assert np.allclose(layers[1], stock.decoder_hidden_states[2][0], atol=1e-3)
    assert np.allclose(ours.logits(layers[-1]), stock.logits[0], atol=1e-3)


def test_a_silent_tail_stands_in_for_padding_to_thirty_seconds(whisper):
    network = WhisperNetwork(whisper, Path(whisper), "float32")
    samples = buzz(1).astype(np.float32) / 9000
    whole = np.pad(samples, (0, 30 * 16000 - len(samples)))
    padded, bare, tailed = (
        network.encode([x], tail)[0].states[:48]
        for x, tail in ((whole, False), (samples, False), (samples, True))
    )
    assert np.linalg.norm(tailed - padded) < np.linalg.norm(bare - padded) / 2
    assert np.allclose(network.encode([whole], tail=True)[0].states[:48], padded, atol=1e-4)


def test_the_prompts_case_and_punctuation_do_not_matter(whisper):
    plain, shouted = (summarise(whisper, buzz(1), t) for t in ("i see mary 2", "I SEE... Mary 2!"))
    assert len(plain.words) == 4
    assert (plain.words < 0).all()
    assert np.array_equal(plain.to_matrix(), shouted.to_matrix())


def test_words_in_another_script_are_scored(whisper):
    assert (summarise(whisper, buzz(1), "Добрый день", language="ru").words < 0).sum() == 2


def test_every_word_of_a_long_passage_is_scored_in_one_short_row(whisper):
    summary = summarise(whisper, buzz(60), "we saw a sheep " * 40)
    assert np.isfinite(summary.words).sum() == 160
    assert len(summary.sound) == len(summarise(whisper, buzz(0.3)).sound)


def test_words_beyond_the_decoders_reach_are_marked_unscored(whisper):
    words = summarise(whisper, buzz(1), "sheep " * 100).words
    assert len(words) == 100
    assert np.isfinite(words[0])
    assert np.isnan(words[-1])


@pytest.mark.parametrize("architecture", ["Wav2Vec2ForCTC", "HubertModel", "WavLMForCTC"])
def test_the_wav2vec2_family_hears_even_one_window_of_samples(tmp_path, architecture):
    model = save_wav2vec2(tmp_path, architecture)
    assert np.isfinite(summarise(model, buzz(1)[5000:5400]).sound).sum() == 32
    scored = 2 if architecture.endswith("CTC") else 0
    assert np.isfinite(summarise(model, buzz(1), "a sheep").words).sum() == scored


def recognised(tokens, frames):
    """Logits that favour each frame's token by 8 nats over all others."""
    return 8 * np.eye(len(tokens), dtype=np.float32)[[tokens.index(each) for each in frames]]


def vocabulary(tokens, language="en"):
    return Vocabulary({token: n for n, token in enumerate(tokens)}, 0, Lexicon(language))


def test_a_wrong_letter_costs_its_own_word_only():
    logits = recognised(LETTERS, ["<pad>", *"WWE|SO", "<pad>", *"W|IT"])
    scores = vocabulary(LETTERS).score_words(logits, ["we", "saw", "it"])
    assert scores.tolist() == [0, -8, 0]


@pytest.mark.parametrize("phones", ["w iː ʃ ɪ p ɑ", "W IY1 SH IH0 P AA1"])
def test_a_vocabulary_of_phones_is_read_through_the_lexicon(phones):
    tokens = ["<pad>", *phones.split()]
    w, i, sh, short_i, p, _ = tokens[1:]
    logits = recognised(tokens, [w, i, sh, short_i, p])
    assert vocabulary(tokens).score_words(logits, ["we", "ship"]).tolist() == [0, 0]
    assert vocabulary(tokens).score_words(logits, ["we", "sheep"]).tolist() == [0, -8]


def test_accents_are_dropped_and_what_cannot_be_spelt_or_fitted_is_unscored():
    logits = recognised(LETTERS, "ETE")
    scores = vocabulary(LETTERS, "fr").score_words(logits, ["été", "день"])
    assert np.array_equal(scores, [0, np.nan], equal_nan=True)
    assert np.isnan(vocabulary(LETTERS).score_words(logits, ["summer"])).all()


def test_a_folders_files_enter_the_stamp(whisper):
    sources = kind_of("encoder").sources(Config(encoder={"model": whisper}))
    assert list(map(str, sources)) == [whisper]


def test_a_folder_that_is_no_model_is_named(tmp_path):
    with pytest.raises(UserError, match=f"{tmp_path.name} cannot be loaded"):
        summarise(str(tmp_path), buzz(0.3))


@pytest.mark.parametrize("save", [save_whisper, save_wav2vec2])
def test_pickled_weights_load_but_never_code_or_part_of_a_model(tmp_path, save):
    model, file = save(tmp_path), tmp_path / "model.safetensors"
    before = summarise(model, buzz(0.3), "we").to_matrix()
    weights = {name: each.clone() for name, each in load_file(file).items()}
    file.unlink()
    torch.save(weights, tmp_path / "pytorch_model.bin")
    assert np.allclose(summarise(model, buzz(0.3), "we").to_matrix(), before, atol=1e-5)

    class Code:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save(weights | {"extra": Code()}, tmp_path / "pytorch_model.bin")
    with pytest.raises(UserError, match="cannot be loaded"):
        summarise(model, buzz(0.3))
    assert not (tmp_path / "ran").exists()

    del weights[lost := next(name for name in weights if name.endswith("v_proj.weight"))]
    save_file(weights, file, {"format": "pt"})
    with pytest.raises(UserError, match=f"no weights for {lost.removeprefix('model.')}"):
        summarise(model, buzz(0.3), "we")


def test_a_model_that_cannot_do_the_job_is_refused(tmp_path, whisper):
    transformers.BertConfig().save_pretrained(tmp_path / "bert")
    with pytest.raises(UserError, match="is a bert"):
        summarise(str(tmp_path / "bert"), buzz(0.3))
    headless = save_wav2vec2(tmp_path / "hubert", "HubertModel")
    with pytest.raises(UserError, match="no CTC head"):
        make_extractor("gop", Config(gop={"model": headless})).extract(buzz(0.3), "we")
    with pytest.raises(UserError, match='language "xx"'):
        summarise(whisper, buzz(0.3), "we", language="xx")
    english_only = save_whisper(tmp_path / "english", multilingual=False)
    with pytest.raises(UserError, match='language "fr"'):
        summarise(english_only, buzz(0.3), "oui", language="fr")
