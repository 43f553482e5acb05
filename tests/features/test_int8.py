"""The quick path of the pretrained models: near float32, and blind to the batch."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from tiny_models import buzz, save_wav2vec2, save_whisper

from earmark.config import Config
from earmark.features.kinds import make_extractor
from earmark.features.pretrained import arithmetic as paths
from earmark.features.pretrained.arithmetic import arithmetic
from earmark.features.pretrained.loading import kept
from earmark.features.pretrained.network import Text, WhisperNetwork
from earmark.features.pretrained.products import Int8Linear, one_thread, quantise, survey
from earmark.features.pretrained.summary import Summary
from earmark.predict.workers import spread

needs_int8 = pytest.mark.skipif(not arithmetic().startswith("int8"), reason="no int8 path here")
TEXTS = ["we saw 1990 sheep", "", "Mary", "a b c d e f g h " * 4]


@pytest.fixture(scope="module", params=[save_whisper, save_wav2vec2])
def model(request, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("model"))


@pytest.fixture(autouse=True)
def even_narrow_models_in_int8(monkeypatch):
    monkeypatch.setattr(paths, "NARROWEST", 0)


def extractor(model, precision="auto"):
    return make_extractor("encoder", Config(encoder={"model": model, "precision": precision}))


@pytest.mark.parametrize("narrowest", [0, 768], ids=["int8", "float32"])
def test_features_do_not_depend_on_neighbours_order_or_process(model, narrowest, monkeypatch):
    monkeypatch.setattr(paths, "NARROWEST", narrowest)
    lengths = [0.1, 1.37, 27, 0.61, 5.3, 2.9, 0.61]
    speech = [(buzz(x, seed=n), TEXTS[n % 4]) for n, x in enumerate(lengths)]
    ours = extractor(model)

    def together(part):
        return [row.tobytes() for row in ours.extract_all(part)]

    alone = [ours.extract(*each).tobytes() for each in speech]
    assert together(speech) == alone
    assert list(spread(together, [speech[:2:-1], speech[:2]], jobs=2)) == [alone[:2:-1], alone[:2]]


@needs_int8
def test_int8_features_lie_far_nearer_float32s_than_to_other_speech(model):
    speech = [(buzz(1.5, brightness), "we saw it") for brightness in (0.2, 3)]
    quick, exact = (
        [Summary.from_matrix(row) for row in extractor(model, precision).extract_all(speech)]
        for precision in ("auto", "float32")
    )
    error, contrast = (np.linalg.norm(each.sound - exact[0].sound) for each in (quick[0], exact[1]))
    assert 0 < error < contrast / 5
    assert np.allclose(quick[0].words, exact[0].words, rtol=0.05)


@needs_int8
def test_a_wide_product_is_accurate_beside_huge_channels_and_the_same_in_any_company():
    torch.manual_seed(0)
    weight, inputs = torch.randn(768, 3072), torch.randn(400, 3072)
    inputs[:, 7] += 300
    weight[:, 7] /= 300
    layer = Int8Linear(quantise(weight, None, survey(inputs[:100])), arithmetic())
    whole, exact = layer(inputs), inputs @ weight.T
    assert (whole - exact).std() < 0.025 * exact.std()
    for rows in (slice(0, 1), slice(3, 20), slice(131, 400)):
        assert torch.equal(layer(inputs[rows]), whole[rows])


@needs_int8
def test_with_avx2_alone_sums_do_not_overflow():
    script = """
import torch
from earmark.features.pretrained.arithmetic import arithmetic
from earmark.features.pretrained.products import Int8Linear, quantise, survey
torch.manual_seed(0)
weight, inputs = torch.randn(64, 64), torch.randn(64, 64)
error = Int8Linear(quantise(weight, None, survey(inputs)), arithmetic())(inputs) - inputs @ weight.T
print(arithmetic(), float(error.abs().max()) < 0.6)
"""
    limited = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=limited, text=True)
    assert printed.split() == ["int8-avx2", "True"]


@pytest.mark.parametrize(
    ("flags", "limit", "path"),
    [
        ("avx2 avx512_vnni avx512_bf16", "", "int8-bf16"),
        ("avx2 avx512_vnni avx512_bf16", "avx512_core_vnni", "int8-vnni"),
        ("avx2 avx512_vnni avx512_bf16", "AVX512_CORE", "int8-avx2"),
        ("avx2 avx512_vnni", "", "int8-vnni"),
        ("avx2 avx512f", "", "int8-avx2"),
        ("", "", "float32"),
    ],
)
def test_the_path_follows_the_processor(monkeypatch, flags, limit, path):
    monkeypatch.setattr(paths, "_has_gpu", lambda: False)
    monkeypatch.setattr(paths, "_processor_flags", flags.split)
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", limit)
    assert (arithmetic(), arithmetic("float32")) == (path, "float32")


def test_converted_weights_are_kept_by_content_and_a_bad_cache_only_costs_time(
    tmp_path, monkeypatch
):
    made = []

    def convert(content):
        (source := tmp_path / f"{len(made)}.bin").write_bytes(bytes([content]) * (1 << 20))
        return kept("test", [source], lambda: made.append(1) or {"x": torch.tensor([content])})["x"]

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert (convert(1), convert(1), convert(2), len(made)) == (1, 1, 2, 2)
    for file in (tmp_path / "cache").rglob("*.safetensors"):
        file.write_bytes(file.read_bytes()[:-3])
    assert (convert(1), convert(1), len(made)) == (1, 1, 3)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "0.bin"))  # no folder can be made there
    assert (convert(1), len(made)) == (1, 4)


def test_a_tree_of_tokens_reads_as_its_branches_and_extending_takes_the_likeliest(tmp_path):
    network = WhisperNetwork("tiny", Path(save_whisper(tmp_path)), "float32")
    with one_thread():
        speech = network.encode([buzz(0.5, seed=n).astype(np.float32) / 9000 for n in range(2)])
        tree, branch = Text([257, 70, 71, 72, 73], [-1, 0, 1, 1, 3]), Text([257, 70, 72, 73])
        whole, part = network.decode(speech[:1] * 2, [tree, branch])
        assert np.allclose(whole[-1][[0, 1, 3, 4]], part[-1], atol=1e-4)

        starts = [[257], [257, 70, 71]]
        added = network.extend(speech, starts, most=4, end=10**6)
        for heard, start, tokens in zip(speech, starts, added, strict=True):
            heard.memory = []
            states = network.decode([heard], [Text(start + tokens)])[0][-1]
            assert network.logits(states[len(start) - 1 : -1]).argmax(axis=1).tolist() == tokens
            assert len(tokens) == 4
        assert network.extend(speech, starts, most=4, end=0) == [[], []]
