from pathlib import Path

import openpyxl
import pytest

from earmark.config import Config
from earmark.errors import Problems
from earmark.experiment.prepare import read_rated


class Study:
    """Sheets in a folder, read as stage 0 reads them but with no audio."""

    def __init__(self, folder):
        self.folder = folder

    def sheet(self, name, *rows, encoding="utf-8"):
        text = "\n".join(row if isinstance(row, str) else ",".join(map(str, row)) for row in rows)
        (self.folder / name).write_text(text + "\n", encoding=encoding)
        return self.folder / name

    def book(self, name, **worksheets):
        book = openpyxl.Workbook()
        for title, rows in worksheets.items():
            sheet = book.create_sheet(title.replace("_", "-"))
            for row in rows:
                sheet.append(row)
        book.save(self.folder / name)
        return self.folder / name

    def corpus(self, **columns):
        """One recording for each of the speakers s0, s1... A column is a list of cells."""
        n = len(next(iter(columns.values()))) if columns else 4
        ids = {"audio": [f"{i}.wav" for i in range(n)], "speaker": [f"s{i}" for i in range(n)]}
        columns = ids | columns
        return self.sheet("corpus.csv", columns, *zip(*columns.values(), strict=True))

    def read(self, corpus, *ratings, **settings):
        problems = Problems()
        config = Config(ratings=list(ratings), **settings)
        rated = read_rated(config, Path(corpus), problems)
        problems.raise_if_any()
        rated.said = "\n".join(rated.lines)
        rated.raters = sorted({row.rater for row in rated.ratings.rows})
        rated.means = {
            scale.name: [
                rated.ratings.targets(scale.name, rated.utterances).get(u.id)
                for u in rated.utterances
            ]
            for scale in config.scales
        }
        rated.first = rated.means[config.scale.name]
        return rated


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)
