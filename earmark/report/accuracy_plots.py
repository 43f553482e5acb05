"""Figures of how well the scores follow the ratings. Each holds every scale."""

from collections.abc import Iterator, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from earmark.evaluate.results import Estimate, Results, best_r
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
from earmark.report.speakers import Speaker

Row = tuple[str, str, str, Sequence[Estimate | None]]  # label, colour, marker, one for each panel
Speakers = dict[str, list[Speaker]]  # by scale

_KINDS = {"control": (GREEN, "s"), "patient": (BLUE, "o"), "": (GREY, "^")}
_MOST_PROBES, _MOST_PROBES_OF_SEVERAL = 16, 3


def figures(scales: list[Results], speakers: Speakers) -> Iterator[tuple[str, Figure]]:
    """By name, for scales that have ratings."""
    yield "systems", _systems(scales)
    yield "prediction", _prediction(scales, speakers)
    yield "bland_altman", _bland_altman(scales, speakers)
    if all(results.audit for results in scales):
        yield "audit", _audit(scales)
    if any(results.reduction for results in scales):
        yield "items_needed", _items_needed(scales)


def _systems(scales: list[Results]) -> Figure:
    def rows(results: Results) -> Iterator[Row]:
        for name, levels in results.systems.items():
            look = (
                (GREY, "s") if name in results.setup and results.setup[name].probe else (BLUE, "o")
            )
            estimates = [levels["speaker"].get(metric) for metric in ("pearson", "rmse")]
            yield short(results.label(name), 44), *look, estimates
        if results.raters and (rest := results.raters.speaker["one_against_rest"]).value:
            yield "one rater against the rest", GREEN, "D", [rest, None]

    groups = {results.scale.name: list(rows(results)) for results in scales}
    figure, (left, right) = _forest(groups, ["Pearson r, speakers", "RMSE, speakers"])
    _correlation_axis(left)
    right.set_xlim(0, 1.03 * right.get_xlim()[1])
    return figure


def _audit(scales: list[Results]) -> Figure:
    titles = ["Pearson r, all speakers"]
    if any(results.audit and results.audit.patients for results in scales):
        titles.append("Pearson r, patients only")

    def rows(results: Results) -> Iterator[Row]:
        assert results.audit
        probes, patients = results.audit.probes, results.audit.patients

        def both(name: str, r: Estimate) -> list[Estimate | None]:
            return [r, best_r(patients.systems[name]["speaker"]) if patients else None][
                : len(titles)
            ]

        for name in [results.most_accurate()] if scales[1:] else results.names:
            r = results.systems[name]["speaker"]["pearson"]
            yield short(results.label(name), 44), BLUE, "o", both(name, r)
        strongest_first = sorted(probes, key=lambda name: -(probes[name].r.value or 0))
        for name in strongest_first[: _MOST_PROBES_OF_SEVERAL if scales[1:] else _MOST_PROBES]:
            look = (ORANGE, "^") if probes[name].predicts else (GREY, "s")
            yield short(probes[name].title), *look, both(name, probes[name].r)

    groups = {results.scale.name: list(rows(results)) for results in scales}
    figure, panels = _forest(groups, titles, sharex=True)
    for axes in panels:
        _correlation_axis(axes)
        if not scales[1:]:
            axes.axhline(len(scales[0].names) - 0.5, color=GREY, linewidth=0.5, linestyle=":")
    return figure


def _prediction(scales: list[Results], speakers: Speakers) -> Figure:
    figure, panels = _panels(scales)
    for results, axes in zip(scales, panels, strict=True):
        tested = speakers[results.scale.name]
        ratings, scores = _points(tested, results.most_accurate())
        low, high = min(ratings.min(), scores.min()), max(ratings.max(), scores.max())
        margin = 0.06 * (high - low or 1)
        limits = (low - margin, high + margin)
        axes.plot(limits, limits, color=GREY, linewidth=0.7)
        _scatter(axes, tested, ratings, scores, crowded=bool(scales[1:]))
        axes.set(xlim=limits, ylim=limits)
    name = short(scales[0].scale.name)
    labels = ("Rating", "Prediction") if scales[1:] else (f"Rated {name}", f"Predicted {name}")
    return _labelled(figure, panels, *labels)


def _bland_altman(scales: list[Results], speakers: Speakers) -> Figure:
    figure, panels = _panels(scales)
    for results, axes in zip(scales, panels, strict=True):
        tested, best = speakers[results.scale.name], results.most_accurate()
        ratings, scores = _points(tested, best)
        _scatter(axes, tested, (scores + ratings) / 2, scores - ratings, crowded=bool(scales[1:]))
        for key, line in (("upper_limit", "--"), ("bias", "-"), ("lower_limit", "--")):
            if (estimate := results.agreement.systems[best][key]).value is None:
                continue
            axes.axhline(estimate.value, color=GREY, linewidth=0.8, linestyle=line)
            if estimate.low is not None and estimate.high is not None:
                axes.axhspan(estimate.low, estimate.high, color=GREY, alpha=0.1, linewidth=0)
            if not scales[1:]:
                place = axes.get_yaxis_transform()
                text = f"{estimate.value:+z.2f}".replace("-", "−")
                axes.text(1.01, estimate.value, text, transform=place, va="center", size=7.5)
    return _labelled(figure, panels, "Mean of prediction and rating", "Prediction − rating")


def _items_needed(scales: list[Results]) -> Figure:
    """One scale's systems, or else the most accurate system of each scale that has a curve."""
    curves = {name: each.curve for name, each in scales[0].reduction.items()}
    if scales[1:]:
        bests = ((r, r.most_accurate(list(r.reduction))) for r in scales if r.reduction)
        curves = {f"{short(r.scale.name)}: {name}": r.reduction[name].curve for r, name in bests}
    figure = new_figure(2.55 + 0.15 * -(-len(curves) // 3))
    panels = figure.subplots(1, 2)
    looks = zip(cycle(COLOURS), cycle(MARKERS))
    for (name, curve), (colour, marker) in zip(curves.items(), looks, strict=False):
        items = [point.items for point in curve]
        for axes, metric in zip(panels, ("spearman", "rmse"), strict=True):
            estimates = [getattr(point, metric) for point in curve]
            value, low, high = np.array([(e.value, e.low, e.high) for e in estimates], float).T
            every = max(len(items) // 10, 1)
            axes.plot(items, value, color=colour, marker=marker, ms=3, markevery=every)
            if name == scales[0].most_accurate():
                axes.fill_between(items, low, high, color=colour, alpha=0.15, linewidth=0)
    for axes, title in zip(panels, ("Spearman ρ, speakers", "RMSE, speakers"), strict=True):
        axes.set(xlabel="Items, drawn at random", ylabel=title)
        axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
    figure.legend(panels[0].get_lines(), list(curves), loc="outside upper center", ncols=3)
    return figure


def _panels(scales: list[Results]) -> tuple[Figure, list[Axes]]:
    """One for each scale, titled with its most accurate system."""
    columns = 2 if len(scales) == 4 else min(len(scales), 3)
    rows = -(-len(scales) // columns)
    figure = new_figure(0.4 + rows * 6 / columns) if scales[1:] else new_figure(3.5, HALF_WIDTH)
    panels = [figure.add_subplot(rows, columns, n + 1) for n in range(len(scales))]
    for results, axes in zip(scales, panels, strict=True):
        scale = f"{short(results.scale.name, 16)}: " if scales[1:] else ""
        axes.set_title(scale + short(results.most_accurate(), 20), y=1)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(4 if scales[1:] else 7, steps=[1, 2, 5, 10]))
    return figure, panels


def _labelled(figure: Figure, panels: list[Axes], x: str, y: str) -> Figure:
    columns = sum(axes.get_subplotspec().is_first_row() for axes in panels)  # type: ignore[union-attr]
    for axes in panels[-columns:]:
        axes.set_xlabel(x)
    for axes in panels[::columns]:
        axes.set_ylabel(y)
    kinds = {
        t: h for axes in panels for h, t in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if len(kinds) > 1:
        figure.legend(kinds.values(), kinds, loc="outside upper right", ncols=3)
    return figure


def _forest(
    groups: dict[str, list[Row]], titles: list[str], sharex: bool = False
) -> tuple[Figure, list[Axes]]:
    """Several groups each get a heading."""
    rows: list[Row] = []
    for name, group in groups.items():
        rows += [(short(name), "", "", [None] * len(titles))] * (len(groups) > 1) + group
    figure = new_figure(0.75 + (0.21 if len(groups) == 1 else 0.16) * len(rows))
    panels = list(figure.subplots(1, len(titles), sharex=sharex, squeeze=False)[0])
    for number, (axes, title) in enumerate(zip(panels, titles, strict=True)):
        for colour, marker in dict.fromkeys(row[1:3] for row in rows if row[1]):
            drawn = [
                (height, estimate.value, estimate.low, estimate.high)
                for height, row in enumerate(rows)
                if row[1:3] == (colour, marker) and (estimate := row[3][number])
            ]
            heights, value, low, high = np.array(drawn, float).reshape(-1, 4).T
            known = np.isfinite(low)
            axes.hlines(heights[known], low[known], high[known], color=colour)
            axes.plot(value, heights, marker, color=colour)
        # Plain text and one set of lines cost far less to draw than a tick for each row.
        place = axes.get_yaxis_transform()
        lined = [height for height, row in enumerate(rows) if row[1]]
        axes.hlines(lined, 0, 1, transform=place, color="#e4e4e4", linewidth=0.6, zorder=0)
        axes.set(xlabel=title, ylim=(len(rows) - 0.5, -0.5), yticks=[])
        axes.spines["left"].set_visible(False)
        axes.grid(axis="x")
    place = panels[0].get_yaxis_transform()
    for height, (label, colour, *_) in enumerate(rows):
        weight = "normal" if colour else "bold"
        panels[0].text(
            -0.02, height, label, transform=place, ha="right", va="center", size=8, weight=weight
        )
    return figure, panels


def _correlation_axis(axes: Axes) -> None:
    axes.axvline(0, color="black", linewidth=0.6, zorder=1)
    axes.set_xlim(right=1.06)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))


def _points(speakers: list[Speaker], system: str) -> np.ndarray:
    return np.array([(s.rating, s.scores[system]) for s in speakers], float).T


def _scatter(
    axes: Axes, speakers: list[Speaker], x: np.ndarray, y: np.ndarray, *, crowded: bool
) -> None:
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
                markersize=5 if len(speakers) <= (50 if crowded else 150) else 3,
                markeredgecolor="white",
                markeredgewidth=0.4,
                alpha=0.85,
                label=f"{kind}s" if kind else "no group",
            )
