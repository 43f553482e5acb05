"""One YAML file as plain values, with the line of each."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from earmark.config.base import Written
from earmark.errors import UserError
from earmark.store.text import read_text

Key = tuple[str | int, ...]  # names, and positions in lists

MAX_CHARACTERS = 250_000  # of a file, and again of what its aliases stand for
_TAG = "tag:yaml.org,2002:"
_KINDS = {"map", "seq", "str", "null", "bool", "int", "float", "timestamp", "merge", "value"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_FORM = "config is lines of `key: value`. See conf/default.yaml."


def dotted(key: Key) -> str:
    return ".".join(name for name in key if isinstance(name, str))


class Document:
    """Relative paths in it count from `base`."""

    def __init__(self, path: Path, base: Path) -> None:
        self._path, self._base = path, base
        self._allowance = MAX_CHARACTERS
        self.places: dict[Key, str] = {(): str(path)}
        self.values: dict[str, Any] = {}
        root = self._parse()
        if isinstance(root, yaml.MappingNode):
            self.values = self._value(root, (), ())
        elif root is not None and root.tag != _TAG + "null":
            raise UserError(f"{self._place(root)}: a {_FORM}")

    def _parse(self) -> yaml.Node | None:
        path = self._path
        if path.stat().st_size > MAX_CHARACTERS or not path.is_file():
            raise UserError(f"{path}: this is not a small text file. A {_FORM}")
        text = read_text(path)
        try:
            loader = yaml.SafeLoader(text)
            return loader.get_single_node()
        except yaml.reader.ReaderError as error:
            line = text.count("\n", 0, error.position)
            cause = f"this line holds a control character, U+{error.character:04X}"
        except yaml.MarkedYAMLError as error:
            line, cause = error.problem_mark.line if error.problem_mark else 0, str(error.problem)
        except RecursionError:
            line, cause = loader.line, "this is nested too deeply"
        except (ValueError, OverflowError):
            line, cause = loader.line, "a backslash here names no character"
        raise UserError(f"{path}:{line + 1}: {cause}. Correct the YAML.")

    def _value(self, node: yaml.Node, key: Key, within: tuple[yaml.Node, ...]) -> Any:
        place = self.places[key] if key else self._place(node)
        self._allowance -= 10 + len(node.value)
        if node in within:
            raise UserError(f"{place}: this alias stands for what holds it. Write the value out.")
        if self._allowance < 0 or len(within) > 50:
            raise UserError(
                f"{self.places[key[:1]] if key else place}: this holds too many values, or aliases"
                " within aliases. Write out those that are meant."
            )
        if node.tag.removeprefix(_TAG) not in _KINDS:
            raise UserError(f"{place}: a config has no use for the tag {node.tag}. Remove it.")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, key, (*within, node))
        if isinstance(node, yaml.SequenceNode):
            self.places |= {(*key, n): self._place(item) for n, item in enumerate(node.value)}
            return [self._value(v, (*key, n), (*within, node)) for n, v in enumerate(node.value)]
        if _CONTROL.search(node.value):
            raise UserError(
                f"{place}: between double quotes, a backslash here makes a control character."
                " Use single quotes."
            )
        return self._scalar(node)

    def _mapping(self, node: yaml.Node, key: Key, within: tuple[yaml.Node, ...]) -> dict[str, Any]:
        """Keys are text as written. Its own beat those merged by <<, and of those the first."""
        values: dict[str, Any] = {}
        seen = set()
        for merged in (child for name, child in node.value if name.tag == _TAG + "merge"):
            for each in merged.value[::-1] if isinstance(merged, yaml.SequenceNode) else [merged]:
                if not isinstance(each, yaml.MappingNode):
                    raise UserError(f"{self._place(node)}: << takes the alias of a section.")
                values |= self._value(each, key, within)
        for name, child in (pair for pair in node.value if pair[0].tag != _TAG + "merge"):
            if not isinstance(name, yaml.ScalarNode):
                raise UserError(f"{self._place(name)}: a key is text. Put this one in quotes.")
            inner, place = (*key, name.value), self._place(name)
            if name.value in seen:
                raise UserError(f"{place}: {dotted(inner)} is set twice. Keep one.")
            seen.add(name.value)
            self.places[inner] = place
            values[name.value] = self._value(child, inner, within)
        return values

    def _scalar(self, node: yaml.Node) -> object:
        """Text, unless nothing of it is lost. A field that wants a number or a truth parses it.

        YAML alone would read `no` as false, 010 as 8, 5:00 as 300 and 2024-01-13 as a date.
        """
        kind, text = node.tag.removeprefix(_TAG), node.value
        if kind == "null":
            return None
        if kind == "bool" and text.lower() in ("true", "false"):
            return text.lower() == "true"
        if kind in ("int", "float"):
            with suppress(ValueError):
                if str(number := int(text) if kind == "int" else float(text)) == text:
                    return number
        return Written(text).in_folder(self._base)

    def _place(self, node: yaml.Node) -> str:
        return f"{self._path}:{node.start_mark.line + 1}"
