"""One look for every figure, and saving it for a paper and for the page."""

import warnings
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from matplotlib import style
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart under colour blindness. Markers repeat what they say.
BLUE, ORANGE, GREEN, GREY = "#0072B2", "#D55E00", "#009E73", "#666666"
COLOURS = (BLUE, ORANGE, GREEN, "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^Dv"
WIDTH, HALF_WIDTH = 6.9, 3.4  # inches: a journal's page, and one of its two columns

_STYLE = {
    "text.parse_math": False,  # a user's $x$ is text
    "font.size": 8.5,
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "grid.color": "#e4e4e4",
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 1.2,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "savefig.dpi": 300,
}


@contextmanager
def house_style() -> Iterator[None]:
    """Whatever the user's matplotlibrc says. A letter that the font lacks shows as a box."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def new_figure(height: float, width: float = WIDTH) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def short(text: str, width: int = 32) -> str:
    """A user's text, cut to fit beside an axis."""
    text = " ".join(text.split())
    return text if len(text) <= width else f"{text[: width - 1]}…"


def save(figure: Figure, stem: Path, *, simulated: bool) -> str:
    """Write `stem`.pdf and `stem`.png, and return the PNG as a data URL."""
    if simulated:
        figure.supxlabel("Simulated speech and ratings", x=0.995, ha="right", size=7, color=GREY)
    stem.parent.mkdir(exist_ok=True)
    figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
    figure.set_layout_engine("none")  # laying out costs as much as drawing
    figure.savefig(stem.with_suffix(".png"))
    return f"data:image/png;base64,{b64encode(stem.with_suffix('.png').read_bytes()).decode()}"
