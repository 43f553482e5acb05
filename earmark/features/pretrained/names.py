"""A model's name: a folder, or a Hugging Face name with an optional @revision."""

import re
from pathlib import Path

from earmark.errors import UserError

_PINNED = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?@[0-9a-f]{40}")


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


def pin(name: str) -> str | None:
    """name@commit, which keeps its meaning when the hub's model changes. None for a folder."""
    from huggingface_hub import hf_hub_download

    repository, revision = locate(name)
    if Path(repository).is_dir():
        return None
    try:
        # The cache files a model under its commit, and answers alone when there is no network.
        commit = Path(hf_hub_download(repository, "config.json", revision=revision)).parent.name
    except Exception as error:  # the hub and its HTTP client each have their own kinds
        raise unloadable(name, error) from None
    return f"{repository}@{commit}"


def unloadable(name: str, error: Exception) -> UserError:
    reason = str(error).strip().split("\n")[0]
    return UserError(
        f"The model {name} cannot be loaded: {reason}\nGive a Hugging Face name that this machine"
        " can download, or a folder with config.json, model.safetensors and the processor's files."
    )
