"""Every network, by name."""

from typing import Any

import torch

from earmark.models import hypernasality, intelligibility, xvector
from earmark.models.base import Network

NETWORKS: dict[str, type[Network]] = {
    "ffdnn": hypernasality.Ffdnn,
    "blstm_framewise": hypernasality.BlstmFramewise,
    "blstm_final": hypernasality.BlstmFinal,
    "blstm_mean": hypernasality.BlstmMean,
    "blstm_attention": hypernasality.BlstmAttention,
    "blstm_hierarchical": hypernasality.BlstmHierarchical,
    "bigru_attention": intelligibility.BigruAttention,
    "tdnn": xvector.Tdnn,
    "shallow": xvector.Shallow,
}


def build_network(name: str, input_dim: int, *, seed: int, **sizes: Any) -> Network:
    """A network on the CPU, whose first weights depend on the arguments alone."""
    torch.default_generator.manual_seed(seed)
    return NETWORKS[name](input_dim, **sizes)
