"""Copy a recipe into a folder of your own, to edit and run."""

import argparse
import re
import shlex
import shutil
import sys
from pathlib import Path

from earmark.errors import UserError
from earmark.store.paths import SHELL_TREE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    recipes = sorted(path.parent.name for path in SHELL_TREE.glob("egs/*/run.sh"))
    parser.add_argument("recipe", choices=recipes)
    parser.add_argument("dir", type=Path, metavar="DIR")


def run(args: argparse.Namespace) -> None:
    recipe = SHELL_TREE / "egs" / args.recipe
    files = [
        Path("cmd.sh"),
        *(p.relative_to(recipe) for p in recipe.glob("conf/*.*")),
        Path("run.sh"),
    ]
    for file in files:
        if (args.dir / file).exists():
            raise UserError(f"{args.dir / file} already exists. Choose another folder.")
    (args.dir / "conf").mkdir(parents=True, exist_ok=True)
    for file in files:
        shutil.copyfile(recipe / file, args.dir / file)

    # The copy calls the steps where they are installed, in the environment that made it.
    tree, scripts = (shlex.quote(str(p)) for p in (SHELL_TREE, Path(sys.executable).parent))
    script = args.dir / "run.sh"
    text = re.sub(
        r"(?m)^root=.*$", lambda _: f"root={tree}\nPATH={scripts}:$PATH", script.read_text()
    )
    script.write_text(text)
    script.chmod(0o755)
    print(f"Made {args.dir}. Edit {args.dir}/conf/default.yaml if need be, then run {script}")
