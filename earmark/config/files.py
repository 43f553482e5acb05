"""Laying configs over each other, with errors that name the file and the line."""

from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from earmark.config import Config
from earmark.config.document import Document, Key, dotted
from earmark.errors import Problems


@dataclass
class Layers:
    """Settings from several places. A section merges with a section; all else replaces."""

    values: dict[str, Any] = field(default_factory=dict)
    places: dict[Key, str] = field(default_factory=dict)

    def set(self, key: tuple[str, ...], value: object, place: str) -> None:
        self._forget(key)
        for name in reversed(key[1:]):
            value = {name: value}
        _lay_over(self.values, {key[0]: value})
        self.places[key] = place

    def add_file(self, path: Path, base: Path) -> None:
        """Relative paths in the file count from `base`."""
        document = Document(path, base)
        if isinstance(systems := document.values.get("systems"), str):
            document.values["systems"] = systems.split()
        above, below = document.values.get("scale"), self.values.get("scale")
        if isinstance(above, dict) and isinstance(below, list) and below:
            # One scale changes the first of a list. Under another name, it has only its range.
            below = self.values["scale"] = dict(below[0])
            if above.get("name", below.get("name")) != below.get("name"):
                for key in ("consensus", "words", "phones"):
                    below.pop(key, None)
        if isinstance(above, dict) and "labels" in above and isinstance(below, dict):
            for key in ("high", "ordinal"):  # the labels set these, unless this file does
                below.pop(key, None)
        _lay_over(self.values, document.values)
        self.places |= document.places

    def config(self) -> Config:
        try:
            return Config.model_validate(self.values)
        except ValidationError as error:
            problems = Problems()
            faults = [(self._as_written(fault["loc"]), fault) for fault in error.errors()]
            # A value that may take several forms fails as each. The form that it has is the news.
            deeper = {
                key[:depth]
                for key, fault in faults
                for depth in range(len(key) + (not _is_about_form(fault)))
            }
            for key, fault in faults:
                if not (_is_about_form(fault) and key in deeper):
                    problems.add(self._place(key), _explain(key, fault))
            problems.raise_if_any()
            raise

    def _as_written(self, location: Key) -> Key:
        """Pydantic's location, less the steps that name a type, or that a validator added."""
        if location and location[0] in Config.networks():
            own = self.values.get(str(location[0]), {})
            if isinstance(own, dict) and location[1:] and location[1] not in own:
                location = ("train", *location[1:])  # inherited
        key: Key = ()
        value: Any = self.values
        for step in location:
            steps = range(len(value)) if isinstance(value, list) else value
            if isinstance(steps, range | dict) and step in steps:
                key, value = (*key, step), value[step]
        return key

    def _place(self, key: Key) -> str:
        outward = (key[:depth] for depth in range(len(key), -1, -1))
        return next((self.places[each] for each in outward if each in self.places), "config")

    def _forget(self, key: Key) -> None:
        self.places = {k: place for k, place in self.places.items() if k[: len(key)] != key}


def _lay_over(below: dict[str, Any], above: dict[str, Any]) -> None:
    for name, value in above.items():
        if isinstance(value, dict) and isinstance(below.get(name), dict):
            _lay_over(below[name], value)
        else:
            below[name] = value


def _is_about_form(fault: Any) -> bool:
    return fault["type"].endswith(("_type", "too_short"))  # a list is short once its items fail


def _explain(key: Key, fault: Any) -> str:
    name, cause = dotted(key), fault["msg"].removeprefix("Value error, ").removesuffix(".")
    if fault["type"] == "extra_forbidden":
        known = list(_fields(key[:-1]))
        near = get_close_matches(str(fault["loc"][-1]), known, n=1)
        cure = f"Did you mean {near[0]}?" if near else f"The keys are: {', '.join(known)}."
        return f"{name} is not a setting. {cure}"
    if fault["type"] == "missing":
        return f"{name} lacks {fault['loc'][-1]}. Add it."
    if key == ("folds",):
        return f"folds is {fault['input']}. Use a whole number from 2, loso or site."
    value = "" if isinstance(fault["input"], dict) else f" is {fault['input']!s:.100}"
    return f"{name}{value}: {cause}." if name else f"{cause}."


def _fields(key: Key) -> dict[str, Any]:
    """The settings that may stand under a key. Positions and users' own names are passed over."""
    fields = _settings_in(Config)
    for name in key:
        if isinstance(name, str) and name in fields:
            fields = _settings_in(fields[name].annotation)
    return fields


def _settings_in(annotation: Any) -> dict[str, Any]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return {info.alias or name: info for name, info in annotation.model_fields.items()}
    return {n: info for inner in get_args(annotation) for n, info in _settings_in(inner).items()}


def read_config(path: Path) -> Config:
    """One file, such as the exp/config.yaml that a run saved. Its paths count from here."""
    layers = Layers()
    layers.add_file(path, Path())
    return layers.config()
