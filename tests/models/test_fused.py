import pytest
import torch

from earmark.models.backend import without_kernels
from earmark.models.intelligibility import SelfAttention
from earmark.models.layers import Dense, Dropout, Score
from earmark.models.networks import NETWORKS, build_network
from earmark.models.pooling import AttentionPooling
from earmark.models.ragged import Batch, Ragged

LENGTHS = [1, 8, 203, 2, 97]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def plain(layer, inputs):
    with without_kernels():
        return layer(inputs)


def assert_same_with_gradients(ours, torchs, inputs):
    upstream = torch.randn_like(ours)
    results = [[out, *torch.autograd.grad(out, inputs, upstream)] for out in (ours, torchs)]
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-5)


@pytest.mark.parametrize("rows", [1, 7, 250])
@pytest.mark.parametrize(("inputs", "outputs"), [(39, 512), (100, 100), (3, 1)])
def test_dense_layers_equal_torch(rows, inputs, outputs):
    x = torch.randn(rows, inputs, requires_grad=True)
    for layer in (Dense(inputs, outputs), Score(inputs)):
        assert_same_with_gradients(layer(x), plain(layer, x), [x, *layer.parameters()])


def test_a_dense_layer_with_dropout_equals_torch_under_the_same_mask():
    x = torch.randn(150, 20, requires_grad=True)
    dense = Dense(20, 50, dropout=0.2)
    ours, whole = dense(x), plain(dense.eval(), x)
    assert (ours > 0).sum() / (whole > 0).sum() == pytest.approx(0.8, abs=0.03)
    assert_same_with_gradients(ours, whole * (ours > 0) / 0.8, [x, *dense.parameters()])


@pytest.mark.parametrize("size", [3, 100, 256])
@pytest.mark.parametrize("spread", [0.3, 1])
def test_both_kinds_of_attention_equal_torch(size, spread):
    h = (spread * torch.randn(sum(LENGTHS), size)).requires_grad_()
    states = Ragged(h, LENGTHS)
    for layer in (AttentionPooling(size), SelfAttention()):
        assert_same_with_gradients(layer(states), plain(layer, states), [h, *layer.parameters()])


@pytest.mark.parametrize("rate", [0.2, 0.5])
def test_dropout_drops_its_share_independently_and_keeps_the_mean(rate):
    ones = torch.ones(2000, 256, requires_grad=True)
    first, second = Dropout(rate)(ones), Dropout(rate)(ones)
    assert first.unique().tolist() == pytest.approx([0, 1 / (1 - rate)])
    assert first.mean().item() == pytest.approx(1, abs=0.01)
    masks = torch.stack([first, second, first.roll(1, 0), first.roll(1, 1)]).flatten(1)
    torch.testing.assert_close(masks.corrcoef(), torch.eye(4), atol=0.01, rtol=0)
    assert torch.equal(torch.autograd.grad(first.sum(), ones)[0], first)
    assert torch.equal(Dropout(rate).eval()(ones), ones)


@pytest.mark.parametrize("name", NETWORKS)
def test_whole_networks_equal_the_path_that_a_gpu_takes(name):
    sizes = {"classes": 3} if name == "tdnn" else {"dropout": 0.0}
    network = build_network(name, 39, seed=0, **sizes).eval()
    batch = Batch(Ragged(torch.randn(sum(LENGTHS), 39), LENGTHS), [1] * len(LENGTHS))
    assert_same_with_gradients(network(batch), plain(network, batch), list(network.parameters()))
