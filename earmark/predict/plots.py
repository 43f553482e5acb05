"""The report's figure of waveform, spectrogram and attention, for new recordings."""

import re
import tempfile
from itertools import count
from pathlib import Path

from earmark.corpus.pcm import write_pcm
from earmark.corpus.utterance import Utterance
from earmark.jobs.atomic import replacing
from earmark.predict.model import Attention
from earmark.report.attention import FRAME_S, Attended
from earmark.report.attention_plots import over_time
from earmark.report.canvas import house_style, short
from earmark.report.speakers import Speaker

_ROW_S = 4.0  # as much as the figure shows in one row


def draw_attention(attention: Attention, folder: Path, *, simulated: bool) -> Path:
    """Write a PNG named after the recording. No file is overwritten."""
    recording, starts = attention.recording, attention.starts
    weights = attention.weights * len(starts)  # so that 1 is uniform
    received = weights if weights.ndim == 1 else weights.mean(axis=0)
    rows = (starts - starts[0] + FRAME_S / 2) // _ROW_S
    name = Path(recording.id).name
    stem = re.sub(r"[^\w-]+", "_", name)[:60]
    paths = (folder / f"{stem}{f'-{n}' if n > 1 else ''}.png" for n in count(1))
    path = next(path for path in paths if not path.exists())

    with tempfile.TemporaryDirectory() as scratch, house_style():
        with (audio := Path(scratch, "speech.wav")).open("wb") as file:
            write_pcm(file, attention.pcm)
        utterance = Utterance("", "", "", "", len(attention.pcm), audio)
        unrated = Speaker([utterance], 0.0, {"": 0.0})  # only for titles, which are replaced
        stretches = [
            Attended(unrated, utterance, [], starts[rows == row], received[rows == row])
            for row in sorted(set(rows))
        ]
        figure = over_time(stretches, "")
        for axes in figure.axes:
            axes.set_title("")
        shown = short(name.encode(errors="replace").decode(), 48)
        source = "  ·  model of simulated speech" if simulated else ""
        figure.axes[0].set_title(f"{shown}  ·  predicted {recording.score:.2f}{source}")
        with replacing(path) as draft:
            figure.savefig(draft)
    return path
