"""The peer: both papers' models as fast as plain PyTorch trains them on a CPU.

It has every advantage that a careful user could give it: batches of equal length with no padding,
masks or packing, time-major tensors, fused attention and Adam, no denormals and no checkpoints.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from earmark.train.examples import Examples, epoch_batches
from earmark.train.schedule import Schedule


class BlstmAttention(nn.Module):
    def __init__(self, dims: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(dims, 128, bidirectional=True)
        self.w = nn.Linear(256, 1, bias=False)
        self.output = nn.Linear(256, 1)

    def forward(self, x: Tensor) -> Tensor:  # [frames, batch, dims]
        h = functional.dropout(self.lstm(x)[0], 0.5)
        a = self.w(h).softmax(0)
        return self.output((a * h).sum(0))[:, 0]


class BigruAttention(nn.Module):
    def __init__(self, dims: int) -> None:
        super().__init__()
        self.gru = nn.GRU(dims, 100, num_layers=3, bidirectional=True)
        self.norm = nn.LayerNorm(100)
        self.dense = nn.Sequential(
            *(layer for _ in range(3) for layer in (nn.Linear(100, 100), nn.ReLU(inplace=True)))
        )
        self.output = nn.Linear(100, 1)

    def forward(self, x: Tensor) -> Tensor:
        forwards, backwards = self.gru(x)[0].chunk(2, dim=2)
        h = (forwards + backwards).transpose(0, 1)[:, None]  # [batch, 1, frames, 100]
        h = self.norm(h + functional.scaled_dot_product_attention(h, h, h))[:, 0]
        return self.output((h + self.dense(h)).max(1).values)[:, 0]


MODELS = {"blstm_attention": BlstmAttention, "bigru_attention": BigruAttention}


def bucketed_batches(examples: Examples, schedule: Schedule, epoch: int) -> list[list[list[int]]]:
    """The epoch's (example, version) pairs, in batches of like length and in random order."""
    shown = np.concatenate(epoch_batches(examples, schedule, epoch)).tolist()
    shown.sort(key=lambda pair: examples.lengths[pair[0]][pair[1]])
    size = schedule.batch_size
    starts = np.random.default_rng(epoch).permutation(range(0, len(shown), size))
    return [shown[start : start + size] for start in starts]


def train(name: str, examples: Examples, schedule: Schedule) -> int:
    """Train on one thread, and return the number of frames that were trained on.

    Each batch is cut to its shortest member, so that is a little fewer than the examples hold.
    """
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    model = MODELS[name](examples.read(0, 0)[0].shape[1])
    optimiser = torch.optim.Adam(model.parameters(), fused=True)
    targets = torch.tensor(examples.targets, dtype=torch.float32)
    frames = 0
    for epoch in range(schedule.epochs):
        optimiser.param_groups[0]["lr"] = schedule.rate_at(epoch)
        for batch in bucketed_batches(examples, schedule, epoch):
            matrices = [examples.read(example, version)[0] for example, version in batch]
            length = min(map(len, matrices))
            x = torch.from_numpy(np.stack([matrix[:length] for matrix in matrices], axis=1))
            loss = functional.mse_loss(model(x), targets[[example for example, _ in batch]])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            frames += length * len(batch)
    return frames
