"""The config that travels with a model. It names nothing outside the model's own folder."""

import json
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from earmark.config import Config
from earmark.errors import UserError
from earmark.features.kinds import kind_of
from earmark.features.pretrained.names import is_pinned
from earmark.predict.manifest import MANIFEST, Manifest, damaged
from earmark.store.atomic import write_json
from earmark.systems.catalog import members_of, parts_of, spec_of

_ALWAYS = ("language", "seeds", "front_end", "mfcc", "fbank")
_MODEL_SETTINGS = ("encoder.model", "gop.model")  # a Hugging Face name, or a folder
_PRETRAINED_FILE = re.compile(
    r"(model|pytorch_model|adapter)[\w.-]*\.(safetensors|bin)(\.index\.json)?|merges\.txt"
    r"|(\w*config|tokenizer|vocab|normalizer|added_tokens|special_tokens_map)\.json"
)


def pack_settings(
    names: Iterable[str], config: Config, folder: Path
) -> tuple[dict[str, Any], dict[str, str]]:
    """The sections that `names` need, without paths, and the files copied into `folder` for them.

    Most of the user's files serve only in fitting. Pretrained models read theirs again.
    """
    parts = list(dict.fromkeys(part for name in names for part in parts_of(name, config)))
    kinds = [kind_of(kind) for part in parts for kind in spec_of(part).features(config)]
    keys = [key for part in parts for key in spec_of(part).settings]
    keys += [key for kind in kinds for key in kind.settings]
    stored = config.model_dump(mode="json", include={k.split(".")[0] for k in (*_ALWAYS, *keys)})
    stored["systems"] = parts
    for name in parts:
        if members := members_of(name, config):
            stored[name]["members"] = members
    for key, value in _leaves(config):
        if isinstance(value, Path):
            _put(stored, key, None)

    bundled: dict[str, str] = {}
    copies: dict[Path, str] = {}  # two systems may share one model
    for key, path in _files_read_in_scoring(config, stored, any(k.pretrained for k in kinds)):
        if path not in copies:
            copies[path] = key.replace(".", "_")
            (_copy_pretrained if path.is_dir() else shutil.copyfile)(path, folder / copies[path])
        bundled[key] = copies[path]
        _put(stored, key, None)
    return stored, bundled


def unpack_settings(manifest: Manifest, folder: Path) -> Config:
    """A model may come from anyone, so its config is held to what `pack_settings` can write."""
    place, stored = folder / MANIFEST, json.loads(json.dumps(manifest.config))
    inside = {key: str(folder.absolute() / name) for key, name in manifest.bundled.items()}
    try:
        for key in inside.keys() & {"lexicon", *_MODEL_SETTINGS}:
            _put(stored, key, inside[key])
        config = Config.model_validate(stored | {"scale": [each.scale for each in manifest.scales]})
    except (ValueError, TypeError, AttributeError):
        raise damaged(place, "has settings that this version of earmark does not know") from None

    for key, value in _leaves(config):
        is_model = key in _MODEL_SETTINGS and value is not None
        if not (is_model or isinstance(value, Path)):
            continue
        if str(value) == inside.get(key):
            if Path(value).resolve().is_relative_to(folder.resolve()):
                continue
        elif is_model and (is_pinned(value) or key.split(".")[0] not in stored):
            continue
        raise damaged(place, f"sets {key} to a file outside the model, which is never read")
    return config


def hub_models(manifest: Manifest) -> list[str]:
    """The pretrained models that are named, and are not in the folder."""
    sections = (key.split(".")[0] for key in _MODEL_SETTINGS)
    return sorted({manifest.config.get(each, {}).get("model") for each in sections} - {None})


def _files_read_in_scoring(
    config: Config, sections: dict[str, Any], pretrained: bool
) -> list[tuple[str, Path]]:
    files = [("lexicon", config.lexicon)] if pretrained and config.lexicon else []
    for key, value in _leaves(config):
        if key in _MODEL_SETTINGS and value and key.split(".")[0] in sections:
            if (path := Path(value).expanduser()).is_dir():
                files.append((key, path))
            elif not is_pinned(value):
                raise UserError(f"{key} is {value}, which is gone. Put that folder back.")
    return files


def _copy_pretrained(source: Path, target: Path) -> None:
    """Only what transformers loads, less its notes of where the files once lay."""
    target.mkdir()
    for file in sorted(source.iterdir()):
        if file.name.endswith("config.json") and _PRETRAINED_FILE.fullmatch(file.name):
            fields = json.loads(file.read_bytes()).items()
            kept = {key: value for key, value in fields if not key.endswith(("_path", "_file"))}
            write_json(target / file.name, kept)
        elif _PRETRAINED_FILE.fullmatch(file.name):
            shutil.copyfile(file, target / file.name)


def _leaves(section: BaseModel, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in section:
        if isinstance(value, BaseModel):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _put(tree: dict[str, Any], key: str, value: object) -> None:
    """Set a dotted key, if the tree has it."""
    first, _, rest = key.partition(".")
    if first in tree:
        if rest:
            _put(tree[first], rest, value)
        else:
            tree[first] = value
