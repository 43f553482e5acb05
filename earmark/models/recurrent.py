"""A bidirectional LSTM or GRU layer over ragged batches."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from earmark.models.backend import kernels_for
from earmark.models.ragged import Ragged


class Bidirectional(nn.Module):
    """[frames, inputs] to [frames, 2 * cells], the forward direction first."""

    def __init__(self, kind: type[nn.LSTM] | type[nn.GRU], inputs: int, cells: int) -> None:
        super().__init__()
        self.rnn = kind(inputs, cells, bidirectional=True)

    def forward(self, frames: Ragged) -> Ragged:
        x, learn = frames.values, torch.is_grad_enabled()
        if (fused := kernels_for(x)) and self.rnn.hidden_size >= fused.FEWEST_CELLS:
            states = fused.Recurrence.apply(x, frames.bounds(), learn, *self.rnn.parameters())
            return frames.holding(states)
        return frames.holding(self.reference(frames))

    def reference(self, frames: Ragged) -> Tensor:
        """Torch's own module on packed sequences, which is fast on a GPU only."""
        lengths = np.array(frames.lengths)
        longest_first, steps = (
            np.argsort(-lengths, kind="stable"),
            np.arange(lengths.max())[:, None],
        )
        # One gather each way. Torch's helpers launch several kernels for every sequence.
        is_real = steps < lengths[longest_first]
        order = ((lengths.cumsum() - lengths)[longest_first] + steps)[is_real]
        there, back = torch.from_numpy(np.stack([order, order.argsort()])).to(frames.values.device)
        packed = PackedSequence(frames.values[there], torch.from_numpy(is_real.sum(axis=1)))
        return self.rnn(packed)[0].data[back]
