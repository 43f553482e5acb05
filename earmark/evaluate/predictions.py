"""The predictions table: what each system said of speech that it had not heard."""

from typing import NamedTuple

from earmark.ratings.table import Level


class Prediction(NamedTuple):
    """Ids are as in the ratings table."""

    id: str
    level: Level
    scale: str
    system: str
    fold: int
    value: float
    fallback: bool
