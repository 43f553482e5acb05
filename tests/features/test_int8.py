"""The quick path of the pretrained models: near float32, and blind to the batch."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from tiny_models import buzz, save_wav2vec2, save_whisper

from earmark.config import Config
from earmark.features.kinds import make_extractor
from earmark.features.pretrained import arithmetic as paths
from earmark.features.pretrained.arithmetic import arithmetic
from earmark.features.pretrained.engines import Layer, from_graph
from earmark.features.pretrained.graphs import graph_of
from earmark.features.pretrained.loading import Tensors, kept
from earmark.features.pretrained.network import Text, WhisperNetwork
from earmark.features.pretrained.summary import Summary
from earmark.jobs.forks import spread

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
    assert np.allclose(quick[0].words, exact[0].words, rtol=0.05, atol=0.02)  # in nats


@needs_int8
@pytest.mark.parametrize("path", [arithmetic(), "int8-avx2"])
def test_a_wide_product_is_accurate_beside_huge_channels_and_the_same_in_any_company(path):
    rng = np.random.default_rng(0)
    weight, inputs = (rng.standard_normal((rows, 3072), np.float32) for rows in (768, 400))
    inputs[:, 7] += 300
    weight[:, 7] /= 300
    layer = from_graph(graph_of(Layer([(weight, np.ones(768))]), path, inputs[:100]))
    (whole,), exact = layer(inputs), inputs @ weight.T + 1
    assert (whole - exact).std() < 0.025 * exact.std()
    for rows in (slice(0, 1), slice(3, 20), slice(131, 400)):
        assert np.array_equal(layer(inputs[rows])[0], whole[rows])


@pytest.mark.parametrize(
    ("flags", "path"),
    [("AVX2 AVX512VNNI", "int8-vnni"), ("AVX2 AVX512F", "int8-avx2"), ("", "float32")],
)
def test_the_path_follows_the_processor(monkeypatch, flags, path):
    monkeypatch.setattr(paths, "_has_gpu", lambda: False)
    monkeypatch.setattr(paths, "_FEATURES", dict.fromkeys(flags.split(), True))
    assert (arithmetic(), arithmetic("float32")) == (path, "float32")


def test_the_engine_for_gpus_agrees_with_the_processors(tmp_path):
    folder, results = Path(save_whisper(tmp_path)), []
    texts = [Text([257, 70, 71, 72, 73], [-1, 0, 1, 1, 3]), Text([257])]
    for path in ("float32", "float32-cpu"):  # torch's, as with float32-cuda
        network = WhisperNetwork("tiny", folder, path)
        short, long = (buzz(n / 2).astype(np.float32) / 9000 for n in (1, 2))
        speech = [*network.encode([short]), *network.encode([long], tail=True)]
        network.remember(speech[1])
        read = network.decode(speech, texts) + network.decode(speech[1:], texts[:1])
        parts = [*speech[1].layers, *(network.logits(layers[-1]) for layers in read)]
        parts += network.extend(speech, [[257], [257, 70]], most=3, end=10**6)
        results.append(np.concatenate(parts, axis=None))
    assert np.allclose(*results, atol=1e-3)


def test_weights_in_bfloat16_are_read(tmp_path):
    save_file({"x": torch.arange(6.0).view(3, 2).bfloat16()}, file := tmp_path / "a.safetensors")
    assert Tensors([file]).read("x", [2, 0]).astype(float).tolist() == [[4, 5], [0, 1]]


def test_whisper_starts_without_torch_or_numba_and_reports_to_nobody(tmp_path):
    script = f"""
import os, sys, numpy as np
from earmark.config import Config
from earmark.features.kinds import make_extractor
extractor = make_extractor("encoder", Config(encoder={{"model": {save_whisper(tmp_path)!r}}}))
extractor.extract(np.random.default_rng(0).integers(-999, 999, 8000, np.int16), "we saw it")
print(os.environ["ORT_DISABLE_TELEMETRY"], *sys.modules)
"""
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    silent, *modules = subprocess.check_output(
        [sys.executable, "-c", script], env=environment
    ).split()
    assert silent == b"1" and not {b"torch", b"numba", b"transformers"} & set(modules)


def test_converted_weights_are_kept_by_content_and_a_bad_cache_only_costs_time(
    tmp_path, monkeypatch
):
    made = []

    def convert(content):
        (source := tmp_path / f"{len(made)}.bin").write_bytes(bytes([content]) * (1 << 20))
        return kept("test", [source], lambda: made.append(1) or {"x": np.array([content])})["x"]

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert (convert(1), convert(1), convert(2), len(made)) == (1, 1, 2, 2)
    for file in (tmp_path / "cache").rglob("*.safetensors"):
        file.write_bytes(file.read_bytes()[:-3])
    assert (convert(1), convert(1), len(made)) == (1, 1, 3)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "0.bin"))  # no folder can be made there
    assert (convert(1), len(made)) == (1, 4)


def test_a_tree_of_tokens_reads_as_its_branches_and_extending_takes_the_likeliest(tmp_path):
    network = WhisperNetwork("tiny", Path(save_whisper(tmp_path)), "float32")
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
