"""What each difference between two phones costs. costs.yaml holds the default."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import yaml
from pydantic import AfterValidator, BaseModel, Field, ValidationError

from earmark.errors import Problems, UserError
from earmark.phonetics.phones import inventory
from earmark.store.text import read_text

DEFAULT_COSTS = Path(__file__).with_name("costs.yaml")

_Phone = Annotated[str, AfterValidator(lambda phone: unicodedata.normalize("NFC", phone))]
_Cost = Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)]
_PositiveCost = Annotated[_Cost, Field(gt=0)]


class _CostFile(BaseModel, extra="forbid"):
    insertion: _PositiveCost
    deletion: _PositiveCost
    vowel_consonant: _PositiveCost
    unknown: _PositiveCost
    vowels: dict[_Phone, frozenset[str]]
    consonants: dict[_Phone, frozenset[str]]
    pairs: list[tuple[_Phone, _Phone, _Cost]] = []


@dataclass(frozen=True)
class Costs:
    insertion: float
    deletion: float
    unknown: float
    matrix: dict[tuple[str, str], float]

    def substitution(self, target: str, heard: str) -> float:
        return 0.0 if target == heard else self.matrix.get((target, heard), self.unknown)


def read_costs(path: Path) -> Costs:
    file = _parse(path)
    features = file.vowels | file.consonants
    problems = Problems()
    for phone in sorted(file.vowels.keys() & file.consonants.keys()):
        problems.add(path, f'"{phone}" is both a vowel and a consonant. Keep one.')
    for phone in sorted({phone for pair in file.pairs for phone in pair[:2]} - features.keys()):
        problems.add(path, f'pairs names "{phone}". Add it to vowels or consonants.')
    # A look-alike letter, such as r for ʁ, would otherwise get the `unknown` cost in silence.
    missing = min(
        ([p for p in inventory(language) if p not in features] for language in ("fr", "en")),
        key=len,
    )
    if missing:
        problems.add(path, f"{' '.join(missing)} not listed. List all French or English phones.")
    problems.raise_if_any()

    matrix = {
        (a, b): float(len(features[a] ^ features[b]))
        if (a in file.vowels) == (b in file.vowels)
        else file.vowel_consonant
        for a in features
        for b in features
    }
    matrix |= {(target, heard): cost for target, heard, cost in file.pairs}
    return Costs(file.insertion, file.deletion, file.unknown, matrix)


def _parse(path: Path) -> _CostFile:
    cure = f"Follow the form of {DEFAULT_COSTS}."
    try:
        return _CostFile.model_validate(yaml.safe_load(read_text(path)))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"{path}:{line}: {error.problem}. {cure}") from None
    except yaml.YAMLError:
        raise UserError(f"{path}: this is not YAML. {cure}") from None
    except ValidationError as error:
        faults = [
            f"{path}: {'.'.join(map(str, fault['loc'])) or 'the file'}: {fault['msg']}."
            for fault in error.errors()
        ]
        raise UserError("\n".join([*faults, cure])) from None
