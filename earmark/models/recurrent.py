"""A bidirectional LSTM or GRU layer over ragged batches."""

import torch
from torch import Tensor, nn
from torch.nn.utils import rnn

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
        packed, _ = self.rnn(rnn.pack_sequence(list(frames.sequences()), enforce_sorted=False))
        padded, _ = rnn.pad_packed_sequence(packed, batch_first=True)
        lengths = torch.tensor(frames.lengths, device=padded.device)
        return padded[torch.arange(padded.shape[1], device=padded.device) < lengths[:, None]]
