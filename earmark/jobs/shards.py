"""Splitting ordered work among jobs."""

from collections.abc import Sequence
from itertools import accumulate


def shard[Item](items: Sequence[Item], costs: Sequence[float], job: int, jobs: int) -> list[Item]:
    """Job `job` of `jobs`, from 1: a run of neighbours with about its share of the cost."""
    total = sum(costs)
    return [
        item
        for item, cost, end in zip(items, costs, accumulate(costs), strict=True)
        if min(int((end - cost / 2) / total * jobs), jobs - 1) == job - 1
    ]
