import pytest
import torch
from torch import nn

from earmark.models.ragged import Ragged
from earmark.models.recurrent import Bidirectional

SIZES = [(39, 128), (40, 100), (200, 100), (1, 8), (1, 16), (7, 13), (7, 21), (3, 4)]
LENGTHS = [[1], [5, 1, 70, 33, 70, 2, 18, 1, 9], [2] * 300 + [3]]


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
@pytest.mark.parametrize(("inputs", "cells"), SIZES)
@pytest.mark.parametrize("lengths", LENGTHS, ids=["one frame", "ragged", "wide"])
def test_states_and_gradients_equal_torch(kind, inputs, cells, lengths):
    torch.manual_seed(0)
    layer = Bidirectional(kind, inputs, cells)
    frames = Ragged(torch.randn(sum(lengths), inputs, requires_grad=True), lengths)
    upstream = torch.randn(sum(lengths), 2 * cells)
    results = []
    for states in (layer(frames).values, layer.reference(frames)):
        loss = (states * upstream).sum()
        results.append([states, *torch.autograd.grad(loss, [frames.values, *layer.parameters()])])
    torch.testing.assert_close(*results, atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_long_and_saturated_sequences_equal_torch_run_one_at_a_time(kind):
    torch.manual_seed(0)
    layer = Bidirectional(kind, 6, 20)
    sequences = [torch.randn(2000, 6), 1000 * torch.randn(30, 6)]
    with torch.no_grad():
        frames = Ragged(torch.cat(sequences), [2000, 30])
        expected = torch.cat([layer.rnn(sequence)[0] for sequence in sequences])
        torch.testing.assert_close(layer(frames).values, expected, atol=1e-4, rtol=0)
        torch.testing.assert_close(layer.reference(frames), expected, atol=1e-4, rtol=0)
