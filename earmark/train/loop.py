"""The training loop."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from earmark.errors import UserError
from earmark.jobs.seeds import derive_seed
from earmark.models.base import Network, capped
from earmark.models.ragged import Batch
from earmark.train.adam import Adam
from earmark.train.checkpoints import restore_checkpoint, save_checkpoint
from earmark.train.device import reuse_freed_memory, steady_arithmetic, training_device
from earmark.train.examples import Examples, epoch_batches
from earmark.train.schedule import Schedule


def fit(
    network: Network,
    examples: Examples,
    schedule: Schedule,
    *,
    seed: int,
    checkpoint: Path,
    progress: Callable[[float, str], None],
) -> None:
    """Train in place, from `checkpoint` if it exists, and leave the network on the CPU.

    Each epoch seeds its own randomness, so a resumed run ends with the bytes of an unbroken one.
    """
    reuse_freed_memory()
    network.to(training_device()).train()
    optimiser = Adam(network)
    state = network.state_dict() | optimiser.state()
    done = restore_checkpoint(checkpoint, state) if checkpoint.exists() else 0
    with steady_arithmetic():
        for epoch in range(done, schedule.epochs):
            torch.manual_seed(derive_seed(seed, "dropout", epoch))
            batches = epoch_batches(examples, schedule, derive_seed(seed, "order", epoch))
            total = 0.0
            for count, batch in enumerate(batches, start=1):
                total += accumulate_gradients(network, examples, batch)
                if not math.isfinite(total):
                    raise UserError(
                        f"{checkpoint.parent}: the loss became {total} in epoch {epoch + 1}. "
                        "Lower the learning rate, or look for features that are not finite."
                    )
                optimiser.step(schedule.rate_at(epoch))
                progress(
                    (epoch + count / len(batches)) / schedule.epochs,
                    f"epoch {epoch + 1}/{schedule.epochs}, loss {total / count:.2f}",
                )
            save_checkpoint(checkpoint, state, epoch + 1)
    network.cpu().eval()


def accumulate_gradients(network: Network, examples: Examples, batch: np.ndarray) -> float:
    """Add the gradient of the mean loss, a frame-capped piece at a time. Return that loss."""
    read = ((example, examples.read(example, version)) for example, version in batch.tolist())
    total = 0.0
    for piece in capped(read, lambda item: sum(map(len, item[1]))):
        chosen, matrices = zip(*piece, strict=True)
        targets = torch.from_numpy(examples.targets[list(chosen)]).to(network.device)
        loss = network.losses(Batch.of(matrices, network.device), targets).sum() / len(batch)
        loss.backward()
        total += loss.item()
    return total
