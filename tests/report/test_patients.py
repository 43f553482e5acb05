"""What is shown of scores: patients' pages, TextGrids and the terminal's table."""

import os
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import RATE, write_wav
from scored import recording, scale_model, scores_of

from earmark.corpus.textgrids import read_textgrid
from earmark.predict.figures import is_weak
from earmark.predict.formats import as_table, remarks
from earmark.predict.reference import Band, Reference
from earmark.predict.results import Aside
from earmark.report.naming import file_names
from earmark.report.patients import write_pages
from earmark.report.textgrids import write_textgrids
from earmark.systems.base import PhoneScore, WordScore

HOSTILE = "</title><script>document.body.remove()</script><img src=x onerror=alert(1)>{{7*7}}\"'"
CONTROLS = {"score": Band(speakers=30, low=0.1, median=0.4, high=0.8)}
KINDS = {"word": "rated", "phone": "calibrated"}
MODEL = SimpleNamespace(
    folder=Path("model"),
    manifest=SimpleNamespace(cautions=list, reference=Reference(), scales=[scale_model()]),
)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data * (self.lasttag != "style")


def word(text, score, start=1.0):
    return WordScore(text, score, start, start + 0.5, (PhoneScore("s", score, start, start + 0.1),))


def page_of(scores, tmp_path):
    write_pages(MODEL, scores, tmp_path / "page.html")
    return Page((tmp_path / "page.html").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("score", "words"),
    [(0.5, "No worse than"), (1.5, "Perhaps worse than"), (3.2, "Clearly worse than")],
)
def test_a_speaker_is_clearly_worse_only_if_the_whole_interval_is(score, words, tmp_path):
    text = page_of(scores_of([recording(score)], controls=CONTROLS), tmp_path).text
    assert words in text and "not a diagnosis" in text and "gop" not in text


def test_unfamiliar_speech_is_not_set_beside_the_controls(tmp_path):
    scores = scores_of([recording(3.2, flags=("unfamiliar",))], controls=CONTROLS)
    text = page_of(scores, tmp_path).text
    assert "Unfamiliar speech" in text and "0 to 4" in text and "worse" not in text


def test_each_patient_has_a_page_with_nothing_of_the_others(tmp_path):
    names = ["Ada", "ada", "../Bo/b", ".._Bo_b", "\udcff"]
    heard = [
        recording(1, name, audio=f"own{n}.wav", word_details=(word(f"own{n}", 3),))
        for n, name in enumerate(names)
    ]
    asides = [Aside(name, "", f"own{n}.wav", 1, 2, f"own{n}") for n, name in enumerate(names)]
    scores = scores_of(heard, asides=asides, detail_kinds=KINDS)
    scores.notes.append("own0 own1")
    assert "each patient" in write_pages(MODEL, scores, tmp_path / "page.html")
    pages = [path.read_text(encoding="utf-8") for path in tmp_path.iterdir()]
    assert len({path.name.casefold() for path in tmp_path.iterdir()}) == len(names)
    assert sorted([n for n in range(5) if f"own{n}" in page] for page in pages) == [
        [n] for n in range(5)
    ]
    assert file_names({"a/b": "a/b"})["a/b"] != file_names({"a?b": "a?b"})["a?b"]


def test_chromium_shows_and_prints_a_page_with_hostile_names_as_text(tmp_path):
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium and os.environ.get("CI") != "true":
        pytest.skip("Chromium is not on the PATH")
    said = {"text": HOSTILE, "audio": "<b>.wav", "word_details": (word(HOSTILE, 3),)}
    heard = [recording(x, HOSTILE, f"{HOSTILE} {x}", **said) for x in (3, 2.9, 1)]
    asides = [Aside(HOSTILE, heard[0].visit, "<u>.wav", 1, 2, HOSTILE)]
    page_of(scores_of(heard, controls=CONTROLS, asides=asides, detail_kinds=KINDS), tmp_path)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync"
    flags += " --disable-background-networking --disable-component-update --dump-dom"
    flags += " --no-sandbox" * (os.geteuid() == 0)
    places = [f"--user-data-dir={tmp_path}", f"--print-to-pdf={tmp_path}/page.pdf"]
    command = [chromium, *flags.split(), *places, (tmp_path / "page.html").as_uri()]
    page = Page(subprocess.check_output(command, encoding="utf-8", timeout=180))
    assert page.text.count(HOSTILE) >= 8 and "better" in page.text
    assert {"svg", "polyline", "mark"} <= page.tags and not page.tags & {"script", "img", "u"}
    assert (tmp_path / "page.pdf").read_bytes().count(b"/Type /Page\n") in (1, 2)


def test_a_textgrid_spans_the_file_and_spares_the_users_own(tmp_path):
    audio = str(write_wav(tmp_path / "take.wav", np.ones(9 * RATE) / 4))
    (tmp_path / "take.TextGrid").write_text("mine")
    unplaced = WordScore("lost", None, None, None, ())
    heard = [
        recording(1, audio=audio, start=a, end=a + 2, word_details=(word('"hi"', 2, a), unplaced))
        for a in (5, 1, 2)
    ]
    assert "2 TextGrids" in write_textgrids(scores_of(heard), tmp_path)
    grids = [read_textgrid(path) for path in tmp_path.glob("*.scores.TextGrid")]
    tiers = max(({t.name: t.tokens for t in grid} for grid in grids), key=lambda t: len(t["words"]))
    assert [token[:3] for token in tiers["words"]] == [(1, 1.5, '"hi"'), (5, 5.5, '"hi"')]
    assert tiers["phone scores"][1][:3] == (5, 5.1, "2.00")
    assert all("xmax = 9 " in path.read_text() for path in tmp_path.glob("*.scores.TextGrid"))
    assert (tmp_path / "take.TextGrid").read_text() == "mine"


def test_the_table_is_plain_and_has_no_idle_decimals():
    details = (word("fine", 0.2), word("poor", 3))
    heard = [recording(x, "A\x1b[2J", word_details=details) for x in (2.3456, 2.4567)]
    scores = scores_of(heard, controls=CONTROLS, detail_kinds=KINDS)
    table = " ".join(as_table(scores).split())
    assert "2.4 1.4 to 3.4 borderline to moderate 0.1 to 0.8" in table and "poor" in table
    assert not any(text in table for text in ("gop", "2.35", "fine", "\x1b"))
    hoarse = [recording(x, word_details=(word("even", x), word("odd", x + 0.6))) for x in (3, 3.1)]
    table = as_table(scores_of(hoarse, detail_kinds={"word": "calibrated"}))
    assert "odd" in table and "even" not in table
    assert any("phones are estimates" in line for line in remarks(scores))


@pytest.mark.parametrize(("text", "is_listed"), [("/a/", False), ("bus", True)])
def test_a_sustained_vowel_is_no_weak_word(text, is_listed):
    take = replace(recording(3.5), text=text, word_details=(word(text, 3.5),))
    scores = scores_of([take], detail_kinds=KINDS)
    assert is_weak(scores, take, take.word_details[0]) == is_listed
