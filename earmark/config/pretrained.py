"""Settings of the systems that go beyond the papers. docs/pretrained.md explains them."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from earmark.config.base import Section, UserPath

ModelName = Annotated[str, Field(min_length=1)]  # on Hugging Face, as name[@revision], or a folder


class Encoder(Section):
    model: ModelName = "openai/whisper-small"
    prompt: bool = True
    precision: Literal["auto", "float32"] = "auto"  # of every pretrained model, gop's too
    copies: bool = False
    max_examples: Annotated[int, Field(ge=100)] | None = None


class Gop(Section):
    model: ModelName | None = None  # None: HMMs trained inside the fold


class Nasality(Section):
    corpus: UserPath | None = None  # None: the training fold's typical speakers
    training_minutes: PositiveFloat = 20
    epochs: PositiveInt = 8


class Fusion(Section):
    members: tuple[str, ...] | None = None
    inner_folds: Annotated[int, Field(ge=2)] = 4
