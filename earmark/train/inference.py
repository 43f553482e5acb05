"""Running a trained network, and moving its weights in and out."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import torch

from earmark.errors import UserError
from earmark.models.base import Network, capped
from earmark.models.ragged import Batch
from earmark.models.xvector import Tdnn
from earmark.train.device import steady_arithmetic


@contextmanager
def evaluating(network: Network) -> Iterator[None]:
    network.eval()
    with torch.no_grad(), steady_arithmetic():
        yield


def predict(network: Network, examples: Iterable[list[np.ndarray]]) -> np.ndarray:
    """One standardised score an example. Examples are read a few at a time."""
    scores: list[float] = []
    for piece in capped(examples, lambda example: sum(map(len, example))):
        with evaluating(network):
            scores += network(Batch.of(piece, network.device)).tolist()
    return np.array(scores)


def embed(network: Network, matrices: Iterable[np.ndarray]) -> np.ndarray:
    """One x-vector, [embedding_dim], from statistics pooled over all of the matrices."""
    assert isinstance(network, Tdnn)
    sums = []
    for piece in capped(matrices, len):
        with evaluating(network):
            sums.append(network.moments(Batch.of([piece], network.device).frames).sum(0))
    with evaluating(network):
        return network.xvectors(torch.stack(sums).sum(0, keepdim=True))[0].cpu().numpy()


def attention(network: Network, matrix: np.ndarray) -> np.ndarray:
    """The attention BLSTM's [frames] weights, or the GRU's [frames, frames] map. Rows sum to 1."""
    with evaluating(network):
        return network.attention(Batch.of([[matrix]], network.device).frames).cpu().numpy()


def weights_of(network: Network) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}


def load_weights(network: Network, weights: dict[str, np.ndarray]) -> None:
    try:
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    except RuntimeError as error:
        raise UserError(
            f"The saved weights do not fit the network. Train the model again.\n{error}"
        ) from error
