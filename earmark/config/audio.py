"""How recordings and their alignments are taken in."""

from typing import Literal

from earmark.config.base import Section, UserPath


class Twins(Section):
    """The check for one recording saved twice."""

    check: bool = True


class Align(Section):
    words: UserPath | None = None  # a CTM, or a folder of TextGrids
    phones: UserPath | None = None  # a CTM
    word_tier: str | None = None  # in the TextGrids, if its name does not show which it is
    phone_tier: str | None = None
    times_from: Literal["auto", "utterance", "recording"] = "auto"
