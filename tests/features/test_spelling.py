"""Whisper's word scores, from a small model that has learnt by heart how Whisper writes."""

import numpy as np
import pytest
import torch
import transformers
from tiny_models import buzz
from tokenizers import ByteLevelBPETokenizer

from earmark.config import Config
from earmark.features.kinds import make_extractor
from earmark.features.pretrained.summary import Summary
from earmark.phonetics.prompts import words_of

# Its scores depend on the text alone. Each starts with another word, so only that word is in doubt.
WRITTEN = {
    " We saw Mary with an iPhone": "en",
    " Born in 1990 here": "en",
    " Built in nineteen ninety here": "en",
    " At 5:00 it cost $5.50": "en",
    " Up by 20% now": "en",
    " Call 9-6-3-7 now": "en",
    " Der kleine Schmetterling fliegt": "de",
    "我们今天去学校": "zh",
    "きょうはがっこうへ": "ja",
}
WELL_SAID, WRONG = -0.5, -3


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder, learner = tmp_path_factory.mktemp("writer"), ByteLevelBPETokenizer()
    spaced = [text for text in WRITTEN if text.startswith(" ")]
    words = [*spaced, " 1985", "我们", "今天", "学校", "きょう", "がっこう"]  # each becomes a token
    learner.train_from_iterator(words, min_frequency=1, show_progress=False)
    learner.add_special_tokens(["<|endoftext|>"])
    names = ["startoftranscript", "en", "de", "zh", "ja", "transcribe", "notimestamps"]
    learner.add_special_tokens([f"<|{name}|>" for name in names])
    learner.save(str(folder / "tokenizer.json"))

    end = learner.token_to_id("<|endoftext|>")
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 64}
    config = transformers.WhisperConfig(
        vocab_size=learner.get_vocab_size(),
        d_model=32,
        **{f"{half}_{name}": n for half in ("encoder", "decoder") for name, n in sizes.items()},
        **{f"{name}_token_id": end for name in ("pad", "bos", "eos", "decoder_start")},
        begin_suppress_tokens=None,
    )
    torch.manual_seed(0)
    network = transformers.WhisperForConditionalGeneration(config)
    texts = [
        f"<|startoftranscript|><|{language}|><|transcribe|><|notimestamps|>{text}"
        for text, language in WRITTEN.items()
    ]
    learner.enable_padding(pad_id=end)
    ids = torch.tensor([each.ids for each in learner.encode_batch(texts)])
    optimiser = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(120):
        heard = (torch.randn(len(ids), 2, 32),)
        logits = network(encoder_outputs=heard, decoder_input_ids=ids[:, :-1]).logits
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(logits[:, 3:].mT, ids[:, 4:]).backward()
        optimiser.step()
    network.save_pretrained(folder)
    transformers.WhisperFeatureExtractor().save_pretrained(folder)
    return str(folder)


def scores(model, text, language="en"):
    extractor = make_extractor("encoder", Config(encoder={"model": model}, language=language))
    words = Summary.from_matrix(extractor.extract(buzz(0.3), text)).words
    assert len(words) == len(words_of(text, language))
    return words


@pytest.mark.parametrize(
    ("text", "language"),
    [("We saw Mary with an iPhone", "en"), ("Der kleine Schmetterling fliegt", "de")],
)
def test_a_name_or_a_german_noun_loses_no_marks_in_any_case(model, text, language):
    found = scores(model, text, language)
    assert found[1:].min() > WELL_SAID
    for other in (text.lower(), text.upper()):
        assert np.array_equal(scores(model, other, language), found)


@pytest.mark.parametrize(
    "text",
    [
        "born in 1990 here",
        "built in 1990 here",
        "at 5:00 it cost $5.50",
        "up by 20% now",
        "call 9637 now",
    ],
)
def test_any_usual_reading_of_a_number_is_accepted(model, text):
    assert scores(model, text)[1:].min() > WELL_SAID


def test_another_name_or_number_is_still_wrong(model):
    assert scores(model, "we saw John")[2] < WRONG
    assert scores(model, "born in 1985")[2] < WRONG


@pytest.mark.parametrize(
    ("text", "language", "count"),
    [("我们 今天，去学校。", "zh", 7), ("きょうはがっこうへ", "ja", 7)],
)
def test_chinese_and_japanese_are_scored_by_character_with_no_spaces(model, text, language, count):
    found = scores(model, text, language)
    assert len(found) == count
    assert found.min() > WELL_SAID
    assert scores(model, text.replace("学校", "家").replace("へ", "に"), language)[-1] < WRONG
