"""Figures of how well the scores follow the ratings."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from earmark.config import Scale
from earmark.evaluate.markdown import Results, label
from earmark.evaluate.metrics import Estimate
from earmark.report.canvas import (
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    HALF_WIDTH,
    MARKERS,
    ORANGE,
    new_figure,
    short,
)
from earmark.report.opening import system_names
from earmark.report.speakers import Speaker

Row = tuple[str, str, str, Sequence[Estimate | None]]  # label, colour, marker, one for each panel

_KINDS = {"control": (GREEN, "s"), "patient": (BLUE, "o"), "": (GREY, "^")}
_MOST_PROBES = 16


def systems(results: Results) -> Figure:
    rows: list[Row] = []
    for name, levels in results["systems"].items():
        look = (GREY, "s") if name in ("mean", "length") else (BLUE, "o")
        figures = [levels["speaker"].get(metric) for metric in ("pearson", "rmse")]
        rows.append((label(results, name), *look, figures))
    if raters := results["raters"]:
        agreement = raters["speaker"]["one_against_rest"]
        rows.append(("one rater against the rest", GREEN, "D", [agreement, None]))
    figure, (left, right) = _forest(rows, ["Pearson r, speakers", "RMSE, speakers"])
    _correlation_axis(left)
    right.set_xlim(0, 1.03 * right.get_xlim()[1])
    return figure


def audit(results: Results) -> Figure:
    audited = results["audit"]
    groups = {"all speakers": results["systems"] | audited["probes"]}
    if audited["patients"]:
        groups["patients only"] = audited["patients"]["systems"]

    def figures(name: str) -> list[Estimate]:
        return [group[name]["speaker"]["pearson"] for group in groups.values()]

    rows: list[Row] = [(label(results, n), BLUE, "o", figures(n)) for n in system_names(results)]
    strongest_first = sorted(audited["probes"], key=lambda n: -(figures(n)[0]["value"] or 0))
    for name in strongest_first[:_MOST_PROBES]:
        probe = audited["probes"][name]
        look = (ORANGE, "^") if probe["predicts"] else (GREY, "s")
        rows.append((short(probe["title"]), *look, figures(name)))
    figure, panels = _forest(rows, [f"Pearson r, {title}" for title in groups], sharex=True)
    for axes in panels:
        _correlation_axis(axes)
        axes.axhline(len(system_names(results)) - 0.5, color=GREY, linewidth=0.5, linestyle=":")
    return figure


def prediction(speakers: list[Speaker], system: str, scale: Scale) -> Figure:
    figure = new_figure(3.5, HALF_WIDTH)
    axes = figure.subplots()
    ratings, scores = _points(speakers, system)
    low, high = min(ratings.min(), scores.min()), max(ratings.max(), scores.max())
    margin = 0.06 * (high - low or 1)
    limits = (low - margin, high + margin)
    axes.plot(limits, limits, color=GREY, linewidth=0.7)
    _scatter(axes, speakers, ratings, scores)
    axes.set(xlim=limits, ylim=limits, title=system)
    axes.set(xlabel=f"Rated {short(scale.name)}", ylabel=f"Predicted {short(scale.name)}")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    return figure


def bland_altman(speakers: list[Speaker], system: str, agreement: Results) -> Figure:
    figure = new_figure(3.5, HALF_WIDTH)
    axes = figure.subplots()
    ratings, scores = _points(speakers, system)
    _scatter(axes, speakers, (scores + ratings) / 2, scores - ratings)
    for key, line in (("upper_limit", "--"), ("bias", "-"), ("lower_limit", "--")):
        if (estimate := agreement[key])["value"] is None:
            continue
        axes.axhline(estimate["value"], color=GREY, linewidth=0.8, linestyle=line)
        if estimate["low"] is not None:
            axes.axhspan(estimate["low"], estimate["high"], color=GREY, alpha=0.1, linewidth=0)
        place = axes.get_yaxis_transform()
        text = f"{estimate['value']:+z.2f}".replace("-", "−")
        axes.text(1.01, estimate["value"], text, transform=place, va="center", size=7.5)
    axes.set(xlabel="Mean of prediction and rating", ylabel="Prediction − rating", title=system)
    return figure


def items_needed(results: Results, best: str) -> Figure:
    figure = new_figure(2.7)
    panels = figure.subplots(1, 2)
    looks = zip(cycle(COLOURS), cycle(MARKERS))
    for (name, reduction), (colour, marker) in zip(
        results["reduction"].items(), looks, strict=False
    ):
        items = [point["items"] for point in reduction["curve"]]
        for axes, metric in zip(panels, ("spearman", "rmse"), strict=True):
            value, low, high = (
                np.array([point[metric][key] for point in reduction["curve"]], float)
                for key in ("value", "low", "high")
            )
            every = max(len(items) // 10, 1)
            axes.plot(items, value, color=colour, marker=marker, ms=3, markevery=every, label=name)
            if name == best:
                axes.fill_between(items, low, high, color=colour, alpha=0.15, linewidth=0)
    for axes, title in zip(panels, ("Spearman ρ, speakers", "RMSE, speakers"), strict=True):
        axes.set(xlabel="Items, drawn at random", ylabel=title)
        axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


def _forest(rows: list[Row], titles: list[str], sharex: bool = False) -> tuple[Figure, list[Axes]]:
    figure = new_figure(0.75 + 0.21 * len(rows))
    panels = list(figure.subplots(1, len(titles), sharex=sharex, sharey=True, squeeze=False)[0])
    for height, (_, colour, marker, estimates) in enumerate(rows):
        for axes, estimate in zip(panels, estimates, strict=True):
            if estimate and estimate["value"] is not None:
                interval = np.array([estimate["low"], estimate["high"]], float)
                axes.plot(interval, [height, height], color=colour)
                axes.plot(estimate["value"], height, color=colour, marker=marker)
    panels[0].set_yticks(range(len(rows)), [row[0] for row in rows])
    for axes, title in zip(panels, titles, strict=True):
        axes.set(xlabel=title, ylim=(len(rows) - 0.5, -0.5))
        axes.spines["left"].set_visible(False)
        axes.tick_params(axis="y", length=0)
        axes.grid()
    return figure, panels


def _correlation_axis(axes: Axes) -> None:
    axes.axvline(0, color="black", linewidth=0.6, zorder=1)
    axes.set_xlim(right=1.06)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))


def _points(speakers: list[Speaker], system: str) -> np.ndarray:
    return np.array([(s.rating, s.scores[system]) for s in speakers], float).T


def _scatter(axes: Axes, speakers: list[Speaker], x: np.ndarray, y: np.ndarray) -> None:
    kinds = np.array([speaker.kind for speaker in speakers])
    several = len(set(kinds)) > 1
    for kind, look in _KINDS.items():
        if (chosen := kinds == kind).any():
            colour, marker = look if several else _KINDS["patient"]
            axes.plot(
                x[chosen],
                y[chosen],
                marker,
                color=colour,
                markersize=5 if len(speakers) <= 150 else 3,
                markeredgecolor="white",
                markeredgewidth=0.4,
                alpha=0.85,
                label=f"{kind}s" if kind else "no group",
            )
    if several:
        axes.legend(loc="lower right", bbox_to_anchor=(1.02, 1.07), ncols=3, borderaxespad=0)
