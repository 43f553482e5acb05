"""What all sections of the config share."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, PlainSerializer

from earmark.store.paths import portable


class Written(str):
    """Text from a config file. Only its field knows whether it is a path."""

    folder = Path()  # that a relative path counts from

    def in_folder(self, folder: Path) -> Self:
        self.folder = folder
        return self


def _from_its_file(value: object) -> object:
    return value.folder / _expanded(Path(value)) if isinstance(value, Written) else value


def _expanded(path: Path) -> Path:
    try:
        return path.expanduser()
    except RuntimeError:
        raise ValueError(f"{path.parts[0]} is nobody's home. Write the path in full") from None


UserPath = Annotated[
    Path, BeforeValidator(_from_its_file), AfterValidator(_expanded), PlainSerializer(portable)
]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,  # a header or a label may be 2024
        defer_build=True,
    )
