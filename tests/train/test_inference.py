import numpy as np
import pytest

from earmark.errors import UserError
from earmark.models import base
from earmark.models.networks import NETWORKS, build_network
from earmark.train.inference import attention, embed, load_weights, predict, weights_of

SCORERS = [name for name in NETWORKS if name != "tdnn"]


def matrices(*lengths):
    random = np.random.default_rng(0)
    return [random.standard_normal((length, 39), dtype=np.float32) for length in lengths]


@pytest.mark.parametrize("name", SCORERS)
def test_a_prediction_is_the_same_alone_and_in_any_batch(name):
    network = build_network(name, 39, seed=0)
    examples = [[matrix] for matrix in matrices(30, 1000, 1, 30, 7, 64, 2, 19, 5)]
    alone = [predict(network, [example])[0] for example in examples]
    assert predict(network, iter(examples)).tolist() == alone
    assert predict(network, examples[:0:-1]).tolist() == alone[:0:-1]


def test_speakers_keep_their_own_sentences_in_a_batch():
    network = build_network("blstm_hierarchical", 39, seed=0)
    speakers = [matrices(20, 5, 9), matrices(3), matrices(40, 1)]
    assert predict(network, speakers).tolist() == [predict(network, [s])[0] for s in speakers]
    assert predict(network, [speakers[0][::-1]]) == pytest.approx(predict(network, speakers[:1]))


@pytest.mark.parametrize("name", SCORERS)
def test_loaded_weights_give_the_same_predictions(name):
    source, other = (build_network(name, 39, seed=seed) for seed in (0, 1))
    examples = [matrices(12)]
    assert predict(other, examples) != predict(source, examples)
    load_weights(other, weights_of(source))
    assert predict(other, examples) == predict(source, examples)


def test_weights_of_another_network_are_refused():
    with pytest.raises(UserError, match="do not fit"):
        load_weights(build_network("ffdnn", 39, seed=0), {"w": np.zeros(3)})


@pytest.mark.parametrize("name", SCORERS)
def test_features_of_another_width_are_refused(name):
    with pytest.raises(ValueError, match=r"\[rows, 40\], not torch.float32 \[\d+, 39\]"):
        predict(build_network(name, 40, seed=0), [matrices(5)])


def test_an_empty_matrix_is_refused():
    with pytest.raises(ValueError, match="empty"):
        predict(build_network("blstm_mean", 39, seed=0), [matrices(0)])


@pytest.mark.parametrize(
    ("name", "shape"), [("blstm_attention", (17,)), ("bigru_attention", (17, 17))]
)
def test_attention_weights_sum_to_one(name, shape):
    weights = attention(build_network(name, 39, seed=0), *matrices(17))
    assert weights.shape == shape
    np.testing.assert_allclose(weights.sum(-1), 1, rtol=1e-5)


def test_an_xvector_pools_every_matrix_however_short_and_however_split(monkeypatch):
    network = build_network("tdnn", 39, seed=0, classes=4, width=32, embedding_dim=16)
    words = matrices(1, 3, 50, 20)
    whole = embed(network, words)
    assert whole.shape == (16,)
    assert not np.allclose(embed(network, words[1:]), whole, atol=1e-5)
    monkeypatch.setattr(base, "FRAME_CAP", 10)
    np.testing.assert_allclose(embed(network, reversed(words)), whole, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("ffdnn", 40 * 512 + 2 * 513 * 512 + 513),
        ("blstm_mean", 2 * 4 * 128 * (39 + 128 + 2) + 257),
        ("blstm_attention", 2 * 4 * 128 * (39 + 128 + 2) + 256 + 257),
        ("bigru_attention", 600 * (141 + 2 * 302) + 200 + 3 * 10100 + 101),
    ],
)
def test_networks_have_the_stated_sizes(name, count):
    assert (
        sum(array.size for array in weights_of(build_network(name, 39, seed=0)).values()) == count
    )
