"""The report's figure of waveform, spectrogram and attention, for new recordings."""

import re
from dataclasses import replace
from itertools import count
from pathlib import Path

from earmark.predict.hearing import Attention
from earmark.report.attention import FRAME_S, Attended
from earmark.report.attention_plots import SHOWN_S, over_time
from earmark.report.canvas import house_style, short
from earmark.store.atomic import replacing


def draw_attention(attention: Attention, folder: Path, *, simulated: bool) -> Path:
    """Write a PNG named after the recording. No file is overwritten."""
    recording, starts = attention.recording, attention.starts
    name = Path(recording.id).name
    caption = [
        short(name.encode(errors="replace").decode(), 48),
        f"predicted {recording.score:.2f}",
    ]
    caption += ["model of simulated speech"] * simulated
    whole = Attended([], attention.pcm, [], starts, attention.weights * len(starts))
    rows = (starts - starts[0] + FRAME_S / 2) // SHOWN_S
    first, *rest = (
        replace(whole, starts=starts[rows == row], weights=whole.received[rows == row])
        for row in sorted(set(rows))
    )

    stem = re.sub(r"[^\w-]+", "_", name)[:60]
    paths = (folder / f"{stem}{f'-{n}' if n > 1 else ''}.png" for n in count(1))
    path = next(path for path in paths if not path.exists())
    with house_style(), replacing(path) as draft:
        over_time([replace(first, caption=caption), *rest]).savefig(draft)
    return path
