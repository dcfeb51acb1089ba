"""What all figures share: sizes, colours, fonts, safe text and a grid of panels laid out in inches."""

import logging
import math
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from rich.cells import cell_len, chop_cells

from evenhand.core import limits
from evenhand.core.labels import clean

WIDTHS = {"single": 3.35, "double": 6.9}  # a journal's columns, in inches
CHARACTER, LINE = 0.064, 0.135  # of 8-point text, in inches
BOLD = 1.12  # how much wider bold text is
MARGIN, RIGHT_MARGIN, TICKS, NARROWEST_PANEL = 0.08, 0.15, 0.24, 0.35  # inches; TICKS is the room under a panel
MOST_PANELS = 120  # more would take minutes to draw, and could not be read
MOST_PIXELS = 30_000  # in the height of a picture; a taller one is drawn with fewer to the inch
GUIDE: dict[str, Any] = {"color": "#777777", "linewidth": 0.6, "linestyle": (0, (3, 2))}  # a line at zero, or at chance
# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999933")
GREYS = ("#111111", "#8c8c8c", "#4d4d4d", "#b8b8b8")
MARKERS = "osD^vPX"
OTHER_SCRIPTS = (
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "Microsoft YaHei",
    "Hiragino Sans",
    "Malgun Gothic",
    "Arial Unicode MS",
    "Noto Sans Devanagari",
    "Noto Sans Thai",
    "Noto Sans Bengali",
    "Nirmala UI",
)


@dataclass(frozen=True)
class Look:
    """How the caller wants a figure. `colour`, `row` and `column` name columns of the table."""

    width: float
    grey: bool = False
    colour: str | None = None
    row: str | None = None
    column: str | None = None

    def ink(self, index: int) -> str:
        palette = GREYS if self.grey else COLOURS
        return palette[index % len(palette)]


@contextmanager
def style() -> Iterator[None]:
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)  # a fallback font may have no bold
    settings: dict[Any, Any] = {
        "font.size": 8,
        "font.family": _fonts(),
        "text.usetex": False,
        "text.parse_math": True,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": "#777777",
        "axes.linewidth": 0.6,
        "axes.formatter.useoffset": False,
        "pdf.fonttype": 42,
        "svg.hashsalt": "evenhand",
    }
    with matplotlib.rc_context(settings):
        yield


def write_figure(figure: Figure, target: Path | IO[Any], kind: str, *, outlines: bool = True) -> None:
    """Without `outlines`, an SVG's text stays text for the browser to draw."""
    undated: dict[str, Any] = {
        "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
        "pdf": {"CreationDate": None},
    }
    with style(), matplotlib.rc_context({"svg.fonttype": "path" if outlines else "none"}):
        figure.savefig(
            target, format=kind, dpi=min(300, MOST_PIXELS / figure.get_figheight()), metadata=undated.get(kind)
        )


def wrapped(text: str, inches: float, bold: bool = False) -> str:
    """Text broken to fit a width, with dollar signs kept from starting mathematics."""
    characters, text = max(4, int(inches / CHARACTER / (BOLD if bold else 1))), clean(text)
    lines = [part for line in textwrap.wrap(text, characters) for part in chop_cells(line, characters)]
    return "\n".join(lines).replace("$", r"\$")


def text_width(text: str, bold: bool = False) -> float:
    return (cell_len(text) + 1) * CHARACTER * (BOLD if bold else 1)


def lines_in(text: str) -> int:
    return text.count("\n") + 1 if text else 0


def panels(
    look: Look,
    titles: Sequence[Sequence[str | None]],
    height: float | Sequence[float],
    *,
    left: float,
    x_label: str,
    legend: Sequence[tuple[Artist, str]] = (),
    legend_title: str = "",
    gap: float = 0.18,
) -> tuple[Figure, list[list[Axes]]]:
    """A grid with a panel for each title that is not None, a legend above and a label below.

    Parameters
    ----------
    height
        Of every panel, or of those in each row. All lengths are in inches.
    left, gap
        The room for labels at the left, and that between two panels.
    """
    columns = len(titles[0])
    limits.check(len(titles) * columns, MOST_PANELS, "panels in the figure", "Plot fewer conditions, or one quantity.")
    room_for = int((look.width - left) / (NARROWEST_PANEL + gap))
    limits.check(columns, room_for, "panels side by side", "Use row for them, or a wider figure.")
    width = (look.width - left - RIGHT_MARGIN - gap * (columns - 1)) / columns
    heights = np.broadcast_to(height, len(titles))
    headings = [[wrapped(title or "", width + gap / 2) for title in row] for row in titles]
    tops = [0.1 + LINE * max(map(lines_in, row)) for row in headings]

    entries = [wrapped(label, look.width - 0.7) for _, label in legend]
    across = max(1, int((look.width - 0.2) / (0.45 + max((text_width(label) for _, label in legend), default=0))))
    legend_title = wrapped(legend_title, look.width - 0.2) if legend else ""
    legend_lines = math.ceil(len(entries) / across) * max(map(lines_in, entries), default=0) + lines_in(legend_title)
    above = (LINE + 0.035) * legend_lines + MARGIN
    # The label is centred under the panels, or as near to that as its width allows.
    below = wrapped(x_label, look.width - 2 * RIGHT_MARGIN)
    half_label = max(map(text_width, below.split("\n"))) / 2
    centre = min((left + look.width - RIGHT_MARGIN) / 2, look.width - MARGIN - half_label)
    total = above + sum(tops) + float(np.sum(heights + TICKS)) + LINE * lines_in(below) + MARGIN

    figure, grid, y = Figure(figsize=(look.width, total)), list[list[Axes]](), total - above
    for row, texts, top, tall in zip(titles, headings, tops, heights):
        y -= top + tall
        grid.append([])
        for j, text in enumerate(texts):
            if row[j] is not None:
                x = left + j * (width + gap)
                axes = figure.add_axes((x / look.width, y / total, width / look.width, tall / total))
                axes.xaxis.set_major_locator(_ticks(width))
                figure.text((x + width / 2) / look.width, (y + tall + 0.04) / total, text, ha="center", va="bottom")
                grid[-1].append(axes)
        y -= TICKS
    figure.text(centre / look.width, 0.05 / total, below, ha="center", va="bottom")
    if legend:
        handles = [handle for handle, _ in legend]
        labels = [f" {entry}" for entry in entries]  # matplotlib hides a label that starts with an underscore
        figure.legend(
            handles,
            labels,
            loc="upper center",
            ncols=across,
            frameon=False,
            title=legend_title or None,
            handletextpad=0.2,
            columnspacing=1.0,
            borderaxespad=0.1,
        )
    return figure, grid


def in_rows(titles: Sequence[str], across: int) -> list[list[str | None]]:
    """Titles as a grid, padded with None."""
    across = min(across, len(titles))
    padded = [*titles, *[None] * (-len(titles) % across)]
    return [padded[start : start + across] for start in range(0, len(padded), across)]


def _ticks(inches: float) -> MaxNLocator:
    """Round numbers about half an inch apart, and at least three if there is room."""
    spaces = int(inches / 0.55)
    return MaxNLocator(max(2, min(6, spaces)), steps=[1, 2, 5, 10], min_n_ticks=3 if spaces >= 3 else 2)


@cache
def _fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return ["DejaVu Sans", *(name for name in OTHER_SCRIPTS if name in installed)]
