"""The attention figures of Mathad et al. 2021 and Quintas et al. 2023."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.lib.stride_tricks import sliding_window_view

from earmark.corpus.ctm import Token
from earmark.corpus.utterance import RATE
from earmark.phonetics.phones import PHONE_CLASSES, SILENCE, canonical
from earmark.report.attention import FRAME_S, Attended, Band
from earmark.report.canvas import BLUE, GREY, new_figure, short

SHOWN_S = 4.0
_RANGE_DB = 60
_WINDOW, _HOP = 128, 32  # 8 ms: wide-band, so that formants show


def over_time(examples: list[Attended]) -> Figure:
    figure = new_figure(2.55 * len(examples))
    rows = figure.subplots(3 * len(examples), height_ratios=[0.6, 1.3, 1] * len(examples))
    highest = max(example.received.max() for example in examples)
    for example, panels in zip(examples, rows.reshape(-1, 3), strict=True):
        wave, spectrum, attention = panels
        start, end = _span(example)
        samples = example.pcm[round(start * RATE) : round(end * RATE)]
        _waveform(wave, samples / max(abs(samples.astype(float)).max(), 1), start)
        _spectrogram(spectrum, samples.astype(float), start, end)
        middles = example.starts + FRAME_S / 2
        attention.fill_between(middles, example.received, color=BLUE, alpha=0.25, linewidth=0)
        attention.plot(middles, example.received, color=BLUE, linewidth=1)
        attention.axhline(1, color=GREY, linewidth=0.6, linestyle="--")
        attention.set(ylabel="Attention", ylim=(0, 1.05 * highest))

        wave.set_title("  ·  ".join(example.caption))
        for axes in panels:
            axes.set_xlim(start, end)
        wave.set_xticks([])
        phones = _shown_phones(example)
        spectrum.set_xticks(*_phone_ticks(phones, (end - start) / 90))
        spectrum.tick_params(axis="x", length=0)
        edges = sorted({time for phone in phones for time in (phone.start, phone.end)})
        for axes in (wave, attention):
            place = axes.get_xaxis_transform()
            axes.vlines(edges, 0, 1, transform=place, color="#cccccc", linewidth=0.4, zorder=0)
    rows[-1].set_xlabel("Time (s)")
    figure.align_ylabels()
    return figure


def by_phone_class(bands: list[Band], scale_name: str) -> Figure:
    figure = new_figure(2.9)
    axes = figure.subplots()
    width = 0.82 / len(bands)
    # Dark is severe, in grey too.
    colours = colormaps["viridis"](np.linspace(0.9, 0.05, len(bands)))
    for number, (band, colour) in enumerate(zip(bands, colours, strict=True)):
        values = np.ma.masked_invalid(band.attention)
        error = values.std(axis=0, ddof=1) / np.sqrt(values.count(axis=0).clip(1))
        axes.bar(
            np.arange(len(PHONE_CLASSES)) + (number - (len(bands) - 1) / 2) * width,
            values.mean(axis=0).filled(np.nan),
            width,
            yerr=error.filled(0),
            color=colour,
            error_kw={"linewidth": 0.6, "ecolor": "#333333"},
            label=f"{band.title} (n = {len(values)})",
        )
    axes.axhline(1, color=GREY, linewidth=0.6, linestyle="--")
    axes.set_xticks(range(len(PHONE_CLASSES)), [c.replace(" ", "\n") for c in PHONE_CLASSES])
    axes.set(ylabel="Attention (1 is uniform)", xlim=(-0.5, len(PHONE_CLASSES) - 0.5))
    axes.tick_params(axis="x", length=0)
    title = f"Speaker’s rated {short(scale_name)}, from best to worst"
    figure.legend(loc="outside upper center", ncols=len(bands), title=title, handlelength=1)
    return figure


def maps(examples: list[Attended]) -> Figure:
    figure = new_figure(3.7)
    panels = figure.subplots(1, len(examples))
    highest = max(float(np.quantile(example.weights, 0.995)) for example in examples)
    for example, axes in zip(examples, panels, strict=True):
        start, end = _span(example)
        size = round((end - start) / FRAME_S)
        grid = example.weights[:size, :size]
        image = axes.imshow(grid, extent=(start, end, end, start), vmin=0, vmax=highest)
        unit = " (s)"
        if phones := _shown_phones(example):
            unit = ""
            axes.set_xticks(*_phone_ticks(phones, (end - start) / 40))
            axes.set_yticks(*_phone_ticks(phones, (end - start) / 28, aside="{}    "))
            axes.tick_params(length=0, labelsize=7)
            edges = sorted({time for phone in phones for time in (phone.start, phone.end)})
            for lines in (axes.vlines, axes.hlines):
                lines(edges, start, end, color="white", linewidth=0.3, alpha=0.6)
        axes.set(xlim=(start, end), ylim=(end, start), title="\n".join(example.caption))
        axes.set(xlabel=f"Frame attended to{unit}", ylabel=f"Frame attending{unit}")
    figure.colorbar(image, ax=panels, shrink=0.7, extend="max", label="Attention (1 is uniform)")
    return figure


def _span(example: Attended) -> tuple[float, float]:
    start = float(example.starts[0])
    return start, min(float(example.starts[-1]) + FRAME_S, start + SHOWN_S)


def _shown_phones(example: Attended) -> list[Token]:
    start, end = _span(example)
    return [
        phone._replace(label=label)
        for phone in example.phones
        if (label := canonical(phone.label)) != SILENCE
        and start < (phone.start + phone.end) / 2 < end
    ]


def _phone_ticks(
    phones: list[Token], letter_s: float, aside: str = "\n{}"
) -> tuple[list[float], list[str]]:
    """Each label steps `aside` until it finds a row with room. A letter spans `letter_s`."""
    middles, labels = [(p.start + p.end) / 2 for p in phones], []
    free_from = [-np.inf] * len(phones)  # in each row
    for middle, phone in zip(middles, phones, strict=True):
        label = short(phone.label, 4)
        reach = letter_s * (len(label) + 0.3) / 2
        row = next(row for row, start in enumerate(free_from) if start <= middle - reach)
        free_from[row] = middle + reach
        for _ in range(row):
            label = aside.format(label)
        labels.append(label)
    return middles, labels


def _waveform(axes: Axes, samples: np.ndarray, start: float) -> None:
    """As an envelope, which looks the same in print and keeps the PDF small."""
    firsts = np.arange(0, len(samples), max(len(samples) // 1500, 1))
    low, high = np.minimum.reduceat(samples, firsts), np.maximum.reduceat(samples, firsts)
    axes.fill_between(start + firsts / RATE, low, high, color="#333333", linewidth=0.3)
    axes.set(yticks=[], ylim=(-1, 1), ylabel="Wave")
    axes.spines[:].set_visible(False)


def _spectrogram(axes: Axes, samples: np.ndarray, start: float, end: float) -> None:
    emphasised = np.pad(samples[1:] - 0.97 * samples[:-1], _WINDOW // 2)
    frames = sliding_window_view(emphasised, _WINDOW)[::_HOP] * np.hanning(_WINDOW)
    decibels = 20 * np.log10(abs(np.fft.rfft(frames, 2 * _WINDOW)) + 1e-3).T
    axes.imshow(
        decibels,
        extent=(start, end, 0, RATE / 2000),
        origin="lower",
        aspect="auto",
        cmap="gray_r",
        vmin=decibels.max() - _RANGE_DB,
        interpolation="bilinear",
        interpolation_stage="data",
    )
    axes.set(ylabel="kHz", yticks=[0, 4, 8])
