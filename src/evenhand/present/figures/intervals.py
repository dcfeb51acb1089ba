"""The interval plot: a point and its interval for each level, with any condition as colour, row or column."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from evenhand.core import limits
from evenhand.core.context import Context
from evenhand.core.rows import Record
from evenhand.present.figures.canvas import GUIDE, LINE, MARKERS, Look, lines_in, panels, text_width, wrapped
from evenhand.present.figures.facets import SCALE, UNIT, effect_label, panel_titles, share_out

INDENT = 0.1
ASIDE = "\0aside"  # a record's key for a short text between its label and the panel, such as a rate
MOST_LINES = 1500  # over twenty feet of figure
DODGE = 0.065  # inches between the colours of one line
LOG_TICKS = (  # from fine to coarse
    [0.7, 0.8, 0.9, 1, 1.1, 1.25, 1.5],
    [0.25, 0.35, 0.5, 0.7, 1, 1.5, 2, 3, 4],
    *([base**power for power in range(-8, 9)] for base in (2.0, 4.0, 10.0, 1000.0)),
)

Label = tuple[str, str]  # a heading, if any, and the label beneath it


class Text(NamedTuple):
    text: str
    indent: float
    depth: float
    bold: bool


@dataclass
class Labels:
    """The labels at the left of a row of panels. Depths are in inches below its top."""

    texts: list[Text] = field(default_factory=list)
    depths: dict[Label, float] = field(default_factory=dict)
    height: float = 0.04

    def add(self, text: str, indent: float, bold: bool, height: float) -> float:
        """Put a text below the others, and return the depth of its middle."""
        depth = self.height + height / 2
        self.texts.append(Text(text, indent, depth, bold))
        self.height += height
        return depth


def interval_plot(
    context: Context, rows: Sequence[Record], look: Look, *, x_label: str, guide: float | None = 0.0, log: bool = False
) -> Figure:
    """A posterior's inner 90% interval is the thick bar. A hollow point is a reference level."""
    colour, down, across = share_out(context, rows, look)
    series: dict[tuple[int, int, int], list[Record]] = defaultdict(list)
    named: list[list[Label]] = [[] for _ in down.values]
    for row in rows:
        series[down.index(row), across.index(row), colour.index(row)].append(row)
        named[down.index(row)].append(effect_label(context, row))
    every = list(dict.fromkeys(effect_label(context, row) for row in rows))
    lines = [list(dict.fromkeys(own)) if SCALE in rows[0] else every for own in named]
    limits.check(sum(map(len, lines)), MOST_LINES, "lines in the figure", "Plot fewer conditions.")

    widest = max(max(text_width(heading, True), text_width(label, not heading) + INDENT) for heading, label in every)
    asides = {effect_label(context, row): row[ASIDE] for row in rows if row.get(ASIDE)}
    room = min(widest, look.width * (0.42 if len(across.values) < 3 else 0.32)) + 0.12
    left = room + max(map(text_width, asides.values()), default=0)
    labels = [_laid_out(own, room, left, len(colour.values)) for own in lines]
    marks = [(look.ink(k), MARKERS[k % len(MARKERS)]) for k in range(len(colour.values))]
    legend = [
        (Line2D([], [], color=ink, marker=marker, markersize=3.5), colour.label(k, False))
        for k, (ink, marker) in enumerate(marks)
    ]
    titles, filled = panel_titles(down, across), {(i, j) for i, j, _ in series}
    figure, grid = panels(
        look,
        [[title if (i, j) in filled else "" for j, title in enumerate(own)] for i, own in enumerate(titles)],
        [own.height for own in labels],
        left=left,
        x_label=x_label,
        legend=legend if colour.names else (),
        legend_title=colour.heading,
    )

    for i, (axes_row, own) in enumerate(zip(grid, labels)):
        for j, axes in enumerate(axes_row):
            axes.set_visible((i, j) in filled)
            units = {_unit(row) for k in range(len(marks)) for row in series.get((i, j, k), ())}
            _frame(axes, own, [row for row in rows if _unit(row) in units] or rows, guide, log)
        top, tall = axes_row[0].get_position().y1, figure.get_figheight()
        for text, indent, depth, bold in own.texts:
            at = (0.05 + indent) / look.width, top - depth / tall
            figure.text(*at, text, va="center", weight="bold" if bold else "normal", linespacing=1.05)
        for label, text in asides.items():
            at = (left - 0.06) / look.width, top - own.depths[label] / tall
            figure.text(*at, text, va="center", ha="right", color="#555555", linespacing=1.05)
    for (i, j, k), members in series.items():
        depths = np.array([labels[i].depths[effect_label(context, row)] for row in members])
        _draw(grid[i][j], members, depths + DODGE * (k - (len(marks) - 1) / 2), *marks[k])
    return figure


def _unit(row: Record) -> tuple:
    return row.get(UNIT), row.get(SCALE)


def _laid_out(lines: Sequence[Label], room: float, heading_room: float, colours: int) -> Labels:
    """Each label under its heading, wrapped to its room. One without a heading is set as a heading is."""
    groups: dict[Label, list[str]] = defaultdict(list)
    for heading, label in lines:
        groups[heading, "" if heading else label].append(label)
    labels = Labels()
    for (heading, _), members in groups.items():
        if heading:
            labels.height += 0.03
            text = wrapped(heading, heading_room - 0.1, bold=True)
            labels.add(text, 0.0, True, LINE * lines_in(text) + 0.025)
        for label in members:
            indent = INDENT if heading else 0.0
            text = wrapped(label, room - 0.1 - indent, bold=not heading)
            height = max(LINE * lines_in(text) + 0.025, DODGE * colours + 0.085)
            labels.depths[heading, label] = labels.add(text, indent, not heading, height)
    labels.height += 0.04
    return labels


def _frame(axes: Axes, labels: Labels, rows: Sequence[Record], guide: float | None, log: bool) -> None:
    """An axis that holds every interval of `rows`, a faint line for each label, and the guide."""
    ends = [row[key] for row in rows for key in ("estimate", "lower", "upper") if row[key] is not None]
    ends += [] if guide is None else [guide]
    scaled = np.log([end for end in ends if end > 0] or [1]) if log else np.array(ends or [0])
    pad = 0.06 * (np.ptp(scaled) or 1)
    low, high = scaled.min() - pad, scaled.max() + pad
    if log:
        low, high = np.exp(low), np.exp(high)
        _log_axis(axes, low, high)
    axes.set(xlim=(low, high), ylim=(labels.height, 0), yticks=[])
    axes.spines["left"].set_visible(False)
    depths = list(labels.depths.values())
    axes.plot(*_segments([low] * len(depths), [high] * len(depths), depths), color="#ececec", linewidth=0.5, zorder=0)
    if guide is not None:
        axes.axvline(guide, **GUIDE, zorder=1)


def _log_axis(axes: Axes, low: float, high: float) -> None:
    """Use the finest set of ticks that about spans the axis, and has room."""
    room = max(3, axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi / 0.38)
    spanning = [ticks for ticks in LOG_TICKS if 0.75 * ticks[0] < low and high < ticks[-1] / 0.75]
    inside = ([tick for tick in ticks if low <= tick <= high] for ticks in spanning)
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(FixedLocator(next((ticks for ticks in inside if len(ticks) <= room), [1])))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.3g}"))
    axes.xaxis.set_minor_locator(NullLocator())


def _draw(axes: Axes, rows: Sequence[Record], y: np.ndarray, ink: str, marker: str) -> None:
    def values(key: str) -> np.ndarray:
        return np.array([row.get(key) for row in rows], float)

    estimate, lower = values("estimate"), values("lower")
    upper = np.where(np.isnan(values("upper")) & ~np.isnan(lower), axes.get_xlim()[1], values("upper"))
    axes.plot(*_segments(lower, upper, y), color=ink, linewidth=0.9, solid_capstyle="butt")
    if "inner_lower" in rows[0]:
        axes.plot(
            *_segments(values("inner_lower"), values("inner_upper"), y), color=ink, linewidth=2, solid_capstyle="butt"
        )
    for chosen, face in ((~np.isnan(lower), ink), (np.isnan(lower), "white")):
        axes.plot(
            estimate[chosen], y[chosen], marker, color=ink, markerfacecolor=face, markersize=3.4, markeredgewidth=0.7
        )
    for place in y[np.isnan(estimate) & np.isnan(lower)]:
        across = axes.get_yaxis_transform()
        axes.text(0.01, place, "no estimate", transform=across, va="center", color=ink, size=6.5, style="italic")


def _segments(
    start: Sequence[float] | np.ndarray, end: Sequence[float] | np.ndarray, y: Sequence[float] | np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Many level lines as one broken line, which draws far faster."""
    return np.column_stack([start, end, np.full(len(y), np.nan)]).ravel(), np.repeat(y, 3)
