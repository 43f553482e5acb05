"""For stage 7, until it reads typed results."""

from typing import Any

from earmark.evaluate.results import Results


def label(results: dict[str, Any], name: str) -> str:
    return Results.model_validate(results).label(name)
