"""The start of every run.sh: take the lock, recall the options, and resolve the config."""

import fcntl
import json
import os
import sys
from pathlib import Path

import yaml

from earmark.config import Config
from earmark.config.files import Layers
from earmark.config.migration import FRONT_END_OF_FORMAT_1
from earmark.errors import UserError
from earmark.store import provenance
from earmark.store.atomic import write_json, write_text
from earmark.store.paths import portable
from earmark.systems.catalog import members_of, spec_of

FORMAT = 2
LOCK_DESCRIPTOR = 9  # run.sh holds it open, so the lock lasts as long as the run does
_IN_RECIPE = "recipe:"
_EXP = Path("exp")


def configure(name: str, recipe: Path, default_corpus: str, *words: str) -> None:
    """Run in --dir, with the given options as name=value. Print the corpus and prompts."""
    try:
        fcntl.flock(LOCK_DESCRIPTOR, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise UserError(
            f"Another run is using {Path.cwd()}. Wait for it to end, or choose another --dir."
        ) from None

    given = dict(word.split("=", 1) for word in words)
    caller = Path(os.environ.get("EARMARK_CALLER", "."))
    for option in given.keys() & {"corpus", "typical"}:
        given[option] = _locate(option, given[option], caller)
    if "prompts" in given:  # as with --config, it may be one of the recipe's own
        own = (recipe / given["prompts"]).is_file() and not (caller / given["prompts"]).exists()
        given["prompts"] = _locate("prompts", given["prompts"], recipe if own else caller)
    if "ratings" in given:
        files = given["ratings"].split("\n")
        given["ratings"] = "\n".join(_locate("ratings", file, caller) for file in files)
    if "cache" in given:
        given["cache"] = portable(caller / os.path.expanduser(given["cache"]))
    if "config" in given:
        given["config"] = _locate_config(Path(os.path.expanduser(given["config"])), caller, recipe)
    run = _earlier_run(name)
    for option, value in run["options"].items():
        for each in [] if option in given else value.split("\n"):
            print(f"Remembered: --{option} {each.removeprefix(_IN_RECIPE)}", file=sys.stderr)
    options = dict(sorted((run["options"] | given).items()))

    # A bare run must never swap a real study for the default corpus.
    config = _resolve(recipe, options, run.get("corpus", default_corpus), run["format"])
    _check_systems(config)
    assert config.corpus
    command = {"options": given, "versions": provenance.versions(), "commit": provenance.commit()}
    run |= {"options": options, "corpus": portable(config.corpus)}
    write_json(_EXP / provenance.RUN, run | {"history": [*run["history"], command]})
    resolved = yaml.safe_dump(config.model_dump(mode="json"), sort_keys=False, allow_unicode=True)
    write_text(_EXP / "config.yaml", f"# Written by each run. Edit your own config.\n{resolved}")
    print(Path(run["corpus"]).expanduser(), options.get("prompts", ""), sep="\n")


def _earlier_run(name: str) -> dict:
    path = _EXP / provenance.RUN
    if not path.exists() and not (_EXP / "config.yaml").exists():
        return {"format": FORMAT, "recipe": name, "options": {}, "history": []}
    try:
        run = json.loads(path.read_bytes())
        recipe, format = run["recipe"], run["format"]
    except (OSError, ValueError, KeyError, TypeError):
        raise UserError(f"{_EXP.absolute()} is not earmark's. Choose another --dir.") from None
    if format > FORMAT:
        raise UserError(f"{path} was written by a newer earmark. Upgrade to read it.")
    if recipe != name:
        raise UserError(f"{Path.cwd()} holds a run of the {recipe} recipe. Choose another --dir.")
    return run


def _locate(option: str, written: str, caller: Path) -> str:
    if not (path := caller / os.path.expanduser(written)).exists():
        raise UserError(f"--{option}: {path} does not exist. Correct the path.")
    return portable(path.parent.resolve() / path.name)


def _locate_config(path: Path, caller: Path, recipe: Path) -> str:
    for folder in (caller, recipe, recipe / "conf"):
        if (found := (folder / path).resolve()).is_file():
            if found.is_relative_to(recipe.resolve() / "conf"):
                return _IN_RECIPE + str(found.relative_to(recipe.resolve()))
            return portable(found)
    raise UserError(f"--config: {path} is neither here nor in {recipe}. Correct the path.")


def _resolve(recipe: Path, options: dict[str, str], corpus: str, format: int) -> Config:
    layers = Layers()
    if format == 1:  # such an experiment's systems heard every pause and sound
        layers.set(("front_end",), dict(FRONT_END_OF_FORMAT_1), "format 1")
        layers.set(("augment", "rooms"), 0, "format 1")
    layers.set(("corpus",), corpus, "--corpus")
    layers.add_file(recipe / "conf" / "default.yaml", recipe / "conf")
    packing = layers.places.get(("pack", "system"))  # where the recipe names a system to pack
    if format == 1 and (then := recipe / "conf" / "format1.yaml").is_file():
        layers.add_file(then, then.parent)
    if chosen := options.get("config"):
        in_recipe = chosen.startswith(_IN_RECIPE)
        file = recipe / chosen.removeprefix(_IN_RECIPE) if in_recipe else Path(chosen).expanduser()
        if not file.is_file():
            raise UserError(f"This --dir's config, {file}, is gone. Give --config again.")
        layers.add_file(file, file.parent)
    for option in ("corpus", "folds", "seed", "cache"):
        if option in options:
            layers.set((option,), options[option], f"--{option}")
    if "typical" in options:
        layers.set(("typical", "corpus"), options["typical"], "--typical")
    if "ratings" in options:
        layers.set(("ratings",), options["ratings"].split("\n"), "--ratings")
    if "systems" in options:
        names = options["systems"].replace(",", " ").split()
        layers.set(("systems",), list(dict.fromkeys(names)), "--systems")
    if "epochs" in options:
        for section in ("train", *Config.networks()):
            layers.set((section, "epochs"), options["epochs"], "--epochs")
    config = layers.config()
    is_the_recipes = packing and packing == layers.places.get(("pack", "system"))
    if is_the_recipes and config.pack.system not in config.systems:
        return config.model_copy(update={"pack": config.pack.model_copy(update={"system": None})})
    return config


def _check_systems(config: Config) -> None:
    studies = config.studies
    for name in (*studies.speaker_count_systems, *filter(None, [config.pack.system])):
        spec_of(name)
    for name in config.systems:
        spec_of(name)
        members_of(name, config)
    if not set(studies.copies_systems) <= set(config.networks()):
        raise UserError(f"studies.copies_systems may list only: {' '.join(config.networks())}.")
