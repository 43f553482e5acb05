"""What the training loop asks of a network."""

from collections.abc import Callable, Iterable, Iterator

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from earmark.models.ragged import Batch, Ragged

# Frames that go through a network at once. Training keeps up to 20 kB for each.
FRAME_CAP = 13_000


class Network(nn.Module):
    """Maps a batch to one score an example."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def losses(self, batch: Batch, targets: Tensor) -> Tensor:
        """One loss an example, so that the pieces of a batch add up to the whole."""
        return (self(batch) - targets).square()

    def attention(self, utterance: Ragged) -> Tensor:
        raise TypeError(f"{type(self).__name__} has no attention.")


def capped[Item](items: Iterable[Item], frames: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Runs of items with at most FRAME_CAP frames. A longer item comes alone."""
    piece: list[Item] = []
    total = 0
    for item in items:
        if piece and total + frames(item) > FRAME_CAP:
            yield piece
            piece, total = [], 0
        piece.append(item)
        total += frames(item)
    if piece:
        yield piece


def summarise_in_pieces(summarise: Callable[[Ragged], Tensor], frames: Ragged) -> Tensor:
    """One row a sequence, in bounded memory however much a speaker says.

    Past the cap, activations are not kept but computed again in the backward pass.
    """
    pieces = list(capped(frames.lengths, int))
    if len(pieces) == 1:
        return summarise(frames)
    parts = map(Ragged, frames.values.split([sum(piece) for piece in pieces]), pieces)
    if not torch.is_grad_enabled():
        return torch.cat([summarise(part) for part in parts])
    return torch.cat([checkpoint(summarise, part, use_reentrant=False) for part in parts])
