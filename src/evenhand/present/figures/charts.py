"""Figures other than the interval plot: stacked shares, distributions, traces, curves and ranked employers."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from evenhand.core.context import Context
from evenhand.core.rows import Record
from evenhand.present.figures.canvas import (
    COLOURS,
    GREYS,
    GUIDE,
    LINE,
    MARKERS,
    Look,
    in_rows,
    lines_in,
    panels,
    text_width,
    wrapped,
)
from evenhand.present.figures.facets import effect_label, facet, panel_titles, share_out
from evenhand.present.tables.cells import NEARLY_ONE
from evenhand.present.wording import cell_label, probability

HATCHES = ("", "////", "....")
DASHES = ("-", "--", "-.", ":")


def stacked(context: Context, rows: Sequence[Record], look: Look) -> Figure:
    """Each attribute's share of importance, a bar for each condition."""
    bars, down, across = share_out(context, rows, look)
    attributes, size = list(dict.fromkeys(row["attribute"] for row in rows)), len(GREYS if look.grey else COLOURS)
    fills: list[dict[str, Any]] = [
        {"facecolor": look.ink(i), "hatch": HATCHES[i // size % 3], "edgecolor": "white"}
        for i in range(len(attributes))
    ]
    legend = [(Patch(**fill), context.column_label(name)) for fill, name in zip(fills, attributes)]
    names = [bars.label(i) for i in range(len(bars.values))]
    left = min(max(map(text_width, names)), 0.3 * look.width) + 0.15
    labels = [wrapped(name, left - 0.12) for name in names]
    height = len(names) * max(0.3, LINE * max(map(lines_in, labels)) + 0.05)
    figure, grid = panels(
        look, panel_titles(down, across), height, left=left, x_label="Relative importance (%)", legend=legend, gap=0.3
    )
    filled: dict[tuple[int, int, int], float] = defaultdict(float)
    for row in rows:
        i, j, k = key = down.index(row), across.index(row), bars.index(row)
        share = 100 * (row["estimate"] or 0)
        grid[i][j].barh(k, share, 0.75, filled[key], linewidth=0.5, **fills[attributes.index(row["attribute"])])
        filled[key] += share
    for axes_row in grid:
        for j, axes in enumerate(axes_row):
            axes.set(xlim=(0, max(100, *filled.values())), ylim=(len(names) - 0.5, -0.5))
            axes.set_yticks(range(len(names)), [""] * len(names) if j else labels)
            axes.tick_params(axis="y", length=0)
            axes.spines["left"].set_visible(False)
    return figure


def small_multiples(
    titles: Sequence[str], look: Look, x_label: str, draw: Callable[[int, Axes], None], y_ticks: bool = False
) -> Figure:
    across = max(1, int(look.width / (2.1 if y_ticks else 1.6)))
    figure, grid = panels(
        look,
        in_rows(titles, across),
        0.75,
        left=0.45 if y_ticks else 0.15,
        x_label=x_label,
        gap=0.45 if y_ticks else 0.25,
    )
    for i, axes in enumerate(axes for row in grid for axes in row):
        draw(i, axes)
        axes.yaxis.set_major_locator(MaxNLocator(3))
        if not y_ticks:
            axes.set_yticks([])
            axes.spines["left"].set_visible(False)
    return figure


def title_of(context: Context, row: Record) -> str:
    return "; ".join(filter(None, [": ".join(filter(None, effect_label(context, row))), cell_label(context, row)]))


def histograms(
    context: Context, rows: Sequence[Record], draws: Sequence[np.ndarray], look: Look, x_label: str
) -> Figure:
    """Each row's draws, with the share above zero."""

    def draw(i: int, axes: Axes) -> None:
        heights, edges = np.histogram(draws[i], 30 if draws[i].size < 3000 else 40)
        axes.stairs(heights, edges, fill=True, color=look.ink(int(look.grey)))
        axes.axvline(0, **GUIDE)
        axes.set_ylim(0, 1.3 * heights.max())
        text = f"P(> 0) {probability(min(float(np.mean(draws[i] > 0)), NEARLY_ONE))}"
        axes.text(1, 1, text, transform=axes.transAxes, ha="right", va="top", size=7, bbox={"color": "white", "pad": 0})

    return small_multiples([title_of(context, row) for row in rows], look, x_label, draw)


def traces(context: Context, rows: Sequence[Record], draws: Sequence[np.ndarray], look: Look) -> Figure:
    """Up to four chains of each row, thinned."""

    def draw(i: int, axes: Axes) -> None:
        steps = np.arange(0, draws[i].shape[1], max(1, draws[i].shape[1] // 200))
        for k, chain in enumerate(draws[i][:4]):
            axes.plot(steps, chain[steps], color=look.ink(k), linewidth=0.4, alpha=0.8)

    titles = [f"{row['quantity'].display}, {title_of(context, row)} (R-hat {row['rhat']:.3f})" for row in rows]
    return small_multiples(titles, look, "Draw", draw, y_ticks=True)


def lines(
    context: Context,
    rows: Sequence[Record],
    look: Look,
    *,
    x: str,
    series: Callable[[Record], str],
    labels: tuple[str, str],
    guide: float | None = None,
    log_x: bool = False,
) -> Figure:
    """The estimate against column `x`, a line and a band for each series, and a panel for each condition."""
    cells, names = facet(context, rows, context.by), list(dict.fromkeys(map(series, rows)))
    styles: list[dict[str, Any]] = [
        {
            "color": look.ink(k),
            "marker": MARKERS[k % len(MARKERS)],
            "linestyle": DASHES[k % len(DASHES)],
            "markersize": 3,
            "linewidth": 1.1,
        }
        for k in range(len(names))
    ]
    legend = [(Line2D([], [], **each), name) for each, name in zip(styles, names)]
    titles = in_rows([cells.label(i) for i in range(len(cells.values))], max(1, int(look.width / 2.1)))
    figure, grid = panels(look, titles, 1.9, left=0.7, x_label=labels[0], legend=legend, gap=0.45)
    panes = [axes for row in grid for axes in row]
    for i, axes in enumerate(panes):
        for name, each in zip(names, styles):
            here = [row for row in rows if cells.index(row) == i and series(row) == name]
            at, estimate, lower, upper = (
                np.array([row[key] for row in here], float) for key in (x, "estimate", "lower", "upper")
            )
            axes.plot(at, estimate, **each)
            axes.fill_between(at, lower, upper, color=each["color"], alpha=0.15, linewidth=0)
        if guide is not None:
            axes.axhline(guide, **GUIDE)
        if log_x:
            ticks = sorted({row[x] for row in rows})[:: 1 if look.width > 5 else 3]
            axes.set_xscale("log")
            axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
            axes.minorticks_off()
        elif isinstance(rows[0][x], int):
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    low, high = min(axes.get_ylim()[0] for axes in panes), max(axes.get_ylim()[1] for axes in panes)
    for axes in panes:
        axes.set_ylim(low, high)
    for row_of_axes in grid:
        row_of_axes[0].set_ylabel(wrapped(labels[1], 2.0))
    return figure


def ranked(context: Context, rows: Sequence[Record], look: Look, unit: str, alpha: float) -> Figure:
    """Employers in order of their shrunken gap, with its interval and the raw gap."""
    groups: dict[str, dict[str, dict[str, Record]]] = defaultdict(lambda: defaultdict(dict))
    for row in rows:
        if row.get("unit") is not None and row["estimate"] is not None:
            groups[title_of(context, row)][row["unit"]][row["quantity"].name] = row
    marks: list[dict[str, Any]] = [
        {"marker": "x", "color": "#999999", "markersize": 2.5, "markeredgewidth": 0.6},
        {"marker": "o", "color": look.ink(0), "markersize": 2.2},
        {"marker": "D", "color": look.ink(2 if look.grey else 1), "markersize": 3},
    ]
    names = ("Raw gap", "Shrunken gap", f"Shrunken gap, q < {alpha:.2g}")
    legend = [(Line2D([], [], linestyle="", **mark), name) for mark, name in zip(marks, names)]
    x_label = f"{context.column_label(unit)}, ranked by shrunken gap"
    figure, grid = panels(look, in_rows(list(groups), 1), 2.3, left=0.7, x_label=x_label, legend=legend)
    for (axes,), units in zip(grid, groups.values()):
        pairs = [(each["unit_gap"], each.get("shrunken_gap", each["unit_gap"])) for each in units.values()]
        pairs.sort(key=lambda pair: (pair[1]["estimate"], pair[0]["estimate"]))
        raw, q, shrunk, low, high = np.array(
            [(a["estimate"], a["q_value"], b["estimate"], b["lower"], b["upper"]) for a, b in pairs], float
        ).T
        rank = np.arange(1, len(pairs) + 1)
        axes.vlines(rank, low, high, color=look.ink(0), alpha=0.4, linewidth=0.8)
        for mark, values, chosen in zip(marks, (raw, shrunk, shrunk), (rank > 0, ~(q < alpha), q < alpha)):
            axes.plot(rank[chosen], values[chosen], linestyle="", **mark)
        axes.axhline(0, **GUIDE)
        axes.set_ylabel("Gap")
    return figure
