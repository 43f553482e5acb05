"""Reading configs from YAML, with errors that name the file and the line."""

from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError

from earmark.config import Config
from earmark.errors import Problems, UserError
from earmark.store.text import read_text

Key = tuple[str, ...]


@dataclass
class Layers:
    """Settings from several places, the later ones winning key by key."""

    values: dict[str, Any] = field(default_factory=dict)
    places: dict[Key, str] = field(default_factory=dict)

    def set(self, key: Key, value: object, place: str) -> None:
        section = self.values
        for name in key[:-1]:
            if not isinstance(section.get(name), dict):
                section[name] = {}
            section = section[name]
        section[key[-1]] = value
        self.places[key] = place

    def add_file(self, path: Path, base: Path) -> None:
        """Relative paths in the file count from `base`."""
        loader = yaml.SafeLoader(read_text(path))
        try:
            root = loader.get_single_node()
            if root is not None:
                self._add(loader, root, (), path, base)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise UserError(f"{path}:{line}: {error.problem}. Correct the YAML.") from None

    def _add(self, loader: Any, node: yaml.Node, key: Key, path: Path, base: Path) -> None:
        if not isinstance(node, yaml.MappingNode):
            raise UserError(f"{path}:1: a config is lines of `key: value`. See conf/default.yaml.")
        seen = set()
        for name, child in node.value:
            inner, place = (*key, str(name.value)), f"{path}:{name.start_mark.line + 1}"
            if inner in seen:
                raise UserError(f"{place}: {'.'.join(inner)} is set twice. Keep one.")
            seen.add(inner)
            self.places[inner] = place
            if isinstance(child, yaml.MappingNode):
                self._add(loader, child, inner, path, base)
                continue
            value = loader.construct_object(child, deep=True)
            if isinstance(value, str) and _is_path(inner):
                value = str(base / Path(value).expanduser())
            if inner == ("language",) and isinstance(value, bool):  # YAML reads Norwegian as false
                value = child.value
            if inner == ("systems",) and isinstance(value, str):
                value = value.split()
            self.set(inner, value, place)

    def config(self) -> Config:
        try:
            return Config.model_validate(self.values)
        except ValidationError as error:
            problems = Problems()
            for fault in error.errors():
                problems.add(*self._explain(tuple(map(str, fault["loc"])), fault))
            problems.raise_if_any()
            raise

    def _explain(self, key: Key, fault: Any) -> tuple[str, str]:
        if key[:2] not in self.places and ("train", *key[1:2]) in self.places:
            key = ("train", *key[1:])  # inherited by a network's section
        while key and key not in self.places:
            key = key[:-1]
        place, name = self.places.get(key, "config"), ".".join(key)
        if fault["type"] == "extra_forbidden":
            known = list(_fields(key[:-1]))
            near = get_close_matches(key[-1], known, n=1)
            cure = f"Did you mean {near[0]}?" if near else f"The keys are: {', '.join(known)}."
            return place, f"{name} is not a setting. {cure}"
        if key == ("folds",):
            return place, f"folds is {fault['input']}. Use a whole number from 2, or loso."
        value = "" if isinstance(fault["input"], dict) else f" is {fault['input']}"
        return place, f"{name}{value}: {fault['msg'].removeprefix('Value error, ')}."


def _fields(key: Key) -> dict[str, Any]:
    fields: dict[str, Any] = Config.model_fields
    for name in key:
        default = fields[name].default if name in fields else None
        fields = type(default).model_fields if isinstance(default, BaseModel) else {}
    return fields


def _is_path(key: Key) -> bool:
    info = _fields(key[:-1]).get(key[-1])
    options = (info.annotation, *get_args(info.annotation)) if info else ()
    return any(Path in (option, *get_args(option)) for option in options)


def read_config(path: Path) -> Config:
    """One file, such as the exp/config.yaml that a run saved. Its paths count from here."""
    layers = Layers()
    layers.add_file(path, Path())
    return layers.config()
