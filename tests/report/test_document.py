import shutil
import subprocess
from html import escape, unescape

import pytest
from markdown_it import MarkdownIt

from earmark.evaluate.results import Estimate
from earmark.report import document as d

TEXTS = [
    r"<script>x</script> &amp; $\input{x}$ ~~a~~ 5% #1 ^ a_b",
    "[a](b) | *c* `d` _e_ __f__",
    "# one",
    "1. one",
    "- one -- two",
]
ROWS = [d.Row([text, d.Number(Estimate(value=-0.5, low=-1, high=0.25))]) for text in TEXTS]
BLOCKS = [*map(d.Paragraph, TEXTS), d.Table(TEXTS[0], [TEXTS[1], "ρ"], ROWS, TEXTS[2])]
DOCUMENT = d.Document(TEXTS[0], False, [d.Section("one", TEXTS[1], BLOCKS)])


def test_text_stays_text_in_markdown():
    reader = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    html = reader.render(d.as_markdown(DOCUMENT))
    for text in TEXTS:
        assert f"<p>{escape(text)}</p>" in html and f"<td>{escape(text)}</td>" in html
    assert html.count(f"<p>{TEXTS[2]}</p>") == 2


def test_text_stays_text_in_html():
    html = d.as_html(DOCUMENT, {})
    assert "<script" not in html and "−0.50 <small>[−1.00, 0.25]" in html
    assert all(f"<p>{text}</p>" in unescape(html) for text in TEXTS)


def test_text_stays_text_in_latex():
    latex = d.as_latex(DOCUMENT)
    assert r"\&amp; \$\textbackslash{}input\{x\}\$" in latex and r"5\% \#1" in latex
    assert r"\input" not in latex and "\n{[}a{]}(b)" in latex


def test_pdflatex_sets_it(tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not on the PATH")
    (tmp_path / "results.tex").write_text(d.as_latex(DOCUMENT), encoding="utf-8")
    command = ["pdflatex", "-interaction=batchmode", "-halt-on-error", "results.tex"]
    assert subprocess.run(command, cwd=tmp_path).returncode == 0
