"""What the run's systems need of stages 1 to 3, which make nothing else."""

from earmark.config import Config
from earmark.features.kinds import kind_of
from earmark.systems.catalog import feature_kinds


def needs_copies(config: Config) -> bool:
    """Alignments serve only the copies and the networks' plots, so they are needed together."""
    return any(kind_of(kind).has_copies(config) for kind in feature_kinds(config))


def print_needs_copies(config: Config) -> None:
    print(str(needs_copies(config)).lower())


def print_feature_kinds(config: Config) -> None:
    for kind in feature_kinds(config):
        print(kind, "copies" if kind_of(kind).has_copies(config) else "originals", sep=":")
