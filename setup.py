"""Packs the shell tree inside the library, as earmark/shell. pyproject.toml has the rest."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

SHELL_TREE = ("path.sh", "steps/*.sh", "local/*.sh", "utils/*.*", "egs/*/*.sh", "egs/*/conf/*.*")


class BuildWithShellTree(build_py):
    def run(self) -> None:
        super().run()
        for file in (file for pattern in SHELL_TREE for file in Path().glob(pattern)):
            target = Path(self.build_lib, "earmark", "shell", file)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, target)


setup(cmdclass={"build_py": BuildWithShellTree})
