"""From a model's name to its files: a folder, or a Hugging Face name with an optional @revision."""

import json
import re
import sys
from pathlib import Path
from typing import Any

from earmark.errors import UserError

_PINNED = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?@[0-9a-f]{40}")
_WEIGHTS = [
    f"{stem}{index}"
    for stem in ("model.safetensors", "pytorch_model.bin")
    for index in ("", ".index.json")
]
_PROCESSOR = ["preprocessor_config.json", "processor_config.json"]


def locate(name: str) -> tuple[str, str | None]:
    """The folder or repository, and the revision. As in transformers, a folder comes first."""
    if (folder := Path(name).expanduser()).is_dir():
        return str(folder), None
    repository, _, revision = name.partition("@")
    if Path(repository).is_dir():
        raise UserError(
            f"The folder {repository} would be read in place of {name} from Hugging Face."
            " Rename it, or run from another folder."
        )
    return repository, revision or None


def is_pinned(name: str) -> bool:
    return bool(_PINNED.fullmatch(name))


def pin(name: str, language: str = "en") -> str | None:
    """Fetch the whole model, and give name@commit, which keeps its meaning. None for a folder."""
    repository = locate(name)[0]
    return None if Path(repository).is_dir() else f"{repository}@{fetch(name, language).name}"


def fetch(name: str, language: str = "en") -> Path:
    """The folder of the model's files. The hub is asked only for those that the cache lacks."""
    repository, revision = locate(name)
    if Path(repository).is_dir():
        return Path(repository)
    try:
        folder = _cached(repository, revision or "main")
        if not (folder / "config.json").is_file():
            folder = _download(repository, revision, ["config.json"]).parent
        while choices := _lacking(folder, language):
            _download(repository, folder.name, choices)
    except Exception as error:  # the hub and its HTTP client each have their own kinds
        raise unloadable(name, error) from None
    return folder


def weight_files(folder: Path) -> list[Path]:
    """One file, or the shards that an index lists. Safetensors come first."""
    for file in (folder / name for name in _WEIGHTS):
        if file.is_file() and file.suffix == ".json":
            return [folder / each for each in sorted(set(read_json(file)["weight_map"].values()))]
        if file.is_file():
            return [file]
    return []


def adapter_language(folder: Path, language: str) -> str | None:
    """The model's own code for the language, if, like MMS, it has a vocabulary for each."""
    codes = [k for k, v in read_json(folder / "vocab.json").items() if isinstance(v, dict)]
    if not codes:
        return None
    from babel.core import get_global

    shorter = get_global("language_aliases")
    stems = {code: code.split("-")[0] for code in codes}
    found = [code for code, stem in stems.items() if language in (stem, shorter.get(stem))]
    return found[0] if len(found) == 1 else None


def read_json(file: Path) -> dict[str, Any]:
    """Empty if the model has no such file."""
    return json.loads(file.read_bytes()) if file.is_file() else {}


def unloadable(name: str, error: Exception | str) -> UserError:
    reason = str(error).strip().split("\n")[0]
    return UserError(
        f"The model {name} cannot be loaded: {reason}\nGive a Hugging Face name that this machine"
        " can download, or a folder with config.json, the weights and the processor's files."
    )


def _cached(repository: str, revision: str) -> Path:
    """By the cache's documented layout, since the hub's client takes long to import."""
    from huggingface_hub.constants import HF_HUB_CACHE

    root = Path(HF_HUB_CACHE, "--".join(["models", *repository.split("/")]))
    reference = root / "refs" / revision
    return root / "snapshots" / (reference.read_text().strip() if reference.is_file() else revision)


def _lacking(folder: Path, language: str) -> list[str]:
    """The next file to fetch, under each name that it may have. Empty once the model is whole."""
    config = read_json(folder / "config.json")
    needs = [_PROCESSOR, _WEIGHTS, *([str(f.relative_to(folder))] for f in weight_files(folder))]
    if config.get("model_type") == "whisper":
        needs.append(["tokenizer.json", "vocab.json"])
        if not (folder / "tokenizer.json").is_file():
            needs += [["merges.txt"], ["added_tokens.json"]]
    elif has_ctc_head(config):
        needs.append(["vocab.json"])
        if config.get("adapter_attn_dim") and (code := adapter_language(folder, language)):
            needs.append([f"adapter.{code}.safetensors", f"adapter.{code}.bin"])
    return next((names for names in needs if not any((folder / n).is_file() for n in names)), [])


def has_ctc_head(config: dict[str, Any]) -> bool:
    return any(each.endswith("ForCTC") for each in config.get("architectures") or [])


def _download(repository: str, revision: str | None, choices: list[str]) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    for file in choices:
        try:
            if file.endswith((".safetensors", ".bin")):
                size = hf_hub_download(repository, file, revision=revision, dry_run=True).file_size
                notice = f"Downloading {(size or 0) / 1e6:,.0f} MB of {repository}"
                print(
                    notice,
                    "from Hugging Face. This is needed only once.",
                    file=sys.stderr,
                    flush=True,
                )
            return Path(hf_hub_download(repository, file, revision=revision))
        except LocalEntryNotFoundError:
            raise FileNotFoundError(
                f"its {file} is not in the cache, and the hub cannot be reached."
            ) from None
        except EntryNotFoundError:
            continue
    raise FileNotFoundError(f"it has no {' or '.join(choices)}.")
