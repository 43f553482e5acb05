"""Sections, paragraphs and tables, written out as Markdown, HTML or LaTeX.

Every string here is plain text. Each format escapes all of them, so none can turn into markup.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from earmark.evaluate.formatting import ABSENT, figure, literal, table
from earmark.evaluate.results import Estimate


@dataclass(frozen=True)
class Number:
    estimate: Estimate | None
    signed: bool = False
    interval: bool = True

    @staticmethod
    def of(value: float | None, *, signed: bool = False) -> "Number":
        return Number(Estimate(value=value, low=None, high=None), signed)

    def __str__(self) -> str:
        return figure(self.estimate, signed=self.signed, interval=self.interval)


class Strong(str):
    """A cell that should catch the eye."""


Cell = str | Number


@dataclass(frozen=True)
class Row:
    cells: Sequence[Cell]
    look: Literal["", "best", "reference"] = ""


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead_in: str = ""  # its first words, in bold
    look: Literal["", "lead", "note", "warning", "simulated"] = ""


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Row]
    caption: str = ""


@dataclass(frozen=True)
class Plot:
    """Only the HTML shows it, and only if the figure of that name was drawn."""

    name: str
    title: str
    caption: str
    narrow: bool = False  # two fit side by side


@dataclass(frozen=True)
class Command:
    text: str


Block = Paragraph | Table | Plot | Command


@dataclass(frozen=True)
class Section:
    id: str
    title: str
    blocks: list[Block]


@dataclass(frozen=True)
class Document:
    title: str
    simulated: bool
    sections: list[Section] = field(default_factory=list)


def as_markdown(document: Document) -> str:
    parts = [f"# {literal(document.title)}"]
    for section in document.sections:
        if text := markdown_of(section.blocks):
            parts += [f"## {literal(section.title)}", text] if section.title else [text]
    return "\n\n".join(parts) + "\n"


def markdown_of(blocks: Iterable[Block]) -> str:
    """It also reads well in a terminal."""

    def cell(content: Cell) -> str:
        if isinstance(content, Number):
            return str(content)
        return f"**{literal(content)}**" if isinstance(content, Strong) else literal(content)

    def prose(text: str) -> str:
        """Its first sign must not start a list, a heading or a quotation."""
        return re.sub(r"^(\d*)([-+#>]|(?<=\d)[.)])", r"\1\\\2", literal(text))

    parts = []
    for block in blocks:
        if isinstance(block, Paragraph):
            parts.append((block.lead_in and f"**{literal(block.lead_in)}** ") + prose(block.text))
        elif isinstance(block, Command):
            parts.append("\n".join(f"    {line}" for line in block.text.splitlines()))
        elif isinstance(block, Table):
            parts += [block.title and f"### {literal(block.title)}", prose(block.caption)]
            rows = ([*map(cell, row.cells)] for row in block.rows)
            parts.append(table([*map(literal, block.header)], rows))
    return "\n\n".join(filter(None, parts))


def as_html(document: Document, images: Mapping[str, str]) -> str:
    """`images` holds a data URL for each figure that was drawn."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("earmark.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"kind": lambda part: type(part).__name__, "rounded": _rounded}
    template = environment.get_template("page.html.jinja")
    return template.render(document=document, images=images, absent=ABSENT)


def _rounded(value: float, signed: bool = False) -> str:
    return f"{value:{'+' if signed else ''}z.2f}".replace("+0.00", "0.00").replace("-", "−")


_PREAMBLE = r"""\documentclass{article}
\usepackage[a4paper,landscape,margin=18mm]{geometry}
\usepackage{iftex,booktabs,longtable}
\iftutex\usepackage{fontspec}\else\usepackage[T1]{fontenc}\fi
\setlength{\parindent}{0pt}\setlength{\parskip}{1ex}
\setlength{\tabcolsep}{4pt}\setlength{\LTleft}{0pt}
\begin{document}"""
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*-`"}  # after \\ or in pairs, these mean more
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\textquotedbl{}"}
    | {"ρ": r"$\rho$", "κ": r"$\kappa$", "−": "$-$", "±": r"$\pm$"}
)


def as_latex(document: Document) -> str:
    """A whole document, whose tables can also be copied out. They need booktabs and longtable."""
    parts = [_PREAMBLE, rf"{{\LARGE\bfseries {_latex(document.title)}\par}}"]
    for section in document.sections:
        if blocks := [part for block in section.blocks for part in _latex_parts(block)]:
            parts += [rf"\section*{{{_latex(section.title)}}}"] * bool(section.title) + blocks
    return "\n\n".join([*parts, r"\end{document}"]) + "\n"


def _latex_parts(block: Block) -> Iterator[str]:
    def line(cells: Iterable[Cell]) -> str:
        return " & ".join(map(_latex, cells)) + r" \\"

    if isinstance(block, Paragraph):
        yield (block.lead_in and f"{_latex(Strong(block.lead_in))} ") + _latex(block.text)
    elif isinstance(block, Command):
        yield rf"{{\raggedright\ttfamily {_latex(block.text)}\par}}"
    elif isinstance(block, Table):
        yield from [rf"\subsection*{{{_latex(block.title)}}}"] * bool(block.title)
        yield from [_latex(block.caption)] * bool(block.caption)
        head = [r"\toprule", line(block.header), r"\midrule\endhead"]
        body = [line(row.cells) for row in block.rows]
        begin = rf"{{\footnotesize\begin{{longtable}}{{{'l' * len(block.header)}}}"
        yield "\n".join([begin, *head, *body, r"\bottomrule", r"\end{longtable}}"])


def _latex(content: Cell) -> str:
    if isinstance(content, Number):
        return str(content).replace("-", "$-$")
    text = "".join(filter(str.isprintable, " ".join(content.split()))).translate(_LATEX)
    return rf"\textbf{{{text}}}" if isinstance(content, Strong) else text
