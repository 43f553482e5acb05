"""The models that come with earmark, and what a model's name means."""

import sys
from os import PathLike
from pathlib import Path

from earmark.errors import UserError

READY = ("voice", "pronunciation")
HOME = Path(__file__).parents[1] / "ready"


def find_model(name: str | PathLike[str]) -> Path:
    """The folder of a ready-made model, or any other path as it is. The user's own come first."""
    path = Path(name)
    word = str(path)
    # A folder of recordings may well be called `voice`, and is no model.
    if word in READY and not (path / "model.json").exists():
        if not (HOME / word).is_dir():
            raise UserError(f"This copy of earmark lacks its model {word}. Install it again.")
        return HOME / word
    if word in READY:
        print(
            f"The folder ./{word} is used, not the ready-made model of that name. For that one,"
            f" give {HOME / word}.",
            file=sys.stderr,
        )
    elif word == "hypernasality" and not (path / "model.json").exists():
        raise UserError(
            "There is no ready-made hypernasality model, because we have no real, rated speech to"
            " check one on. Train your own with egs/hypernasality. The ready-made models are"
            f" {' and '.join(READY)}."
        )
    return path
