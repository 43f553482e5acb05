"""What all sections of the config share."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, PlainSerializer

from earmark.store.paths import portable

UserPath = Annotated[Path, AfterValidator(Path.expanduser), PlainSerializer(portable)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
