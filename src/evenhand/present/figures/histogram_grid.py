"""Histograms of draws on one scale, with conditions as rows, columns and colours."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from evenhand.core.result import Result
from evenhand.core.rows import Record
from evenhand.present.figures.canvas import GUIDE, Look, panels
from evenhand.present.figures.facets import INDEX, effect_label, share_out
from evenhand.present.tables.cells import NEARLY_ONE
from evenhand.present.wording import probability

BINS = 60  # across all the panels' draws
PANEL_HEIGHT = 0.7  # inches


def histogram_grid(result: Result, rows: list[Record], look: Look) -> Figure:
    """Each effect has its own columns. A lone histogram of a signed quantity states its share above zero."""
    assert result.draws is not None
    context, draws = result.context, result.draws
    colour, down, across = share_out(context, rows, look, colours=False)
    effects = list(dict.fromkeys(effect_label(context, row) for row in rows))
    names = [": ".join(filter(None, effect)) if len(effects) > 1 else "" for effect in effects]
    titles: list[list[str | None]] = [
        [
            "; ".join(filter(None, [name, down.label(i), across.label(j)]))
            for name in names
            for j in range(len(across.values))
        ]
        for i in range(len(down.values))
    ]
    legend = [(Patch(color=look.ink(k), alpha=0.6), colour.label(k, False)) for k in range(len(colour.values))]
    figure, grid = panels(
        look,
        titles,
        PANEL_HEIGHT,
        left=0.15,
        x_label=result.method.title,
        legend=legend if colour.names else (),
        legend_title=colour.heading,
    )
    edges = np.histogram_bin_edges(draws[[row[INDEX] for row in rows]], BINS)
    for row in rows:
        axes = grid[down.index(row)][effects.index(effect_label(context, row)) * len(across.values) + across.index(row)]
        heights = np.histogram(draws[row[INDEX]], edges)[0]
        axes.stairs(heights, edges, fill=True, color=look.ink(colour.index(row)), alpha=0.6, linewidth=0)
        if row.get("prob_positive") is not None and not colour.names:
            axes.axvline(0, **GUIDE, ymax=0.78)
            share = f"P(> 0) {probability(min(row['prob_positive'], NEARLY_ONE))}"
            axes.text(0.5, 1, share, transform=axes.transAxes, ha="center", va="top", size=7)
    for axes in figure.axes:
        axes.set(yticks=[], ylim=(0, 1.25 * axes.get_ylim()[1]))
        axes.spines["left"].set_visible(False)
    return figure
