"""A point and its interval for each row."""

from matplotlib.figure import Figure

from evenhand.core.quantity import Scale
from evenhand.core.result import Result
from evenhand.core.rows import Record
from evenhand.present.figures.canvas import Look
from evenhand.present.figures.facets import SCALE
from evenhand.present.figures.intervals import interval_plot
from evenhand.present.tables import fits

KIND = "intervals"
PLACES = True


def draw(result: Result, rows: list[Record], look: Look) -> Figure:
    quantities = list(dict.fromkeys(row["quantity"] for row in rows))
    first, log = quantities[0], quantities[0].scale is Scale.LOG
    guide = first.null if first.guide is None else first.guide
    if chances := {row.get("chance") for row in rows} - {None}:
        guide = chances.pop() if len(chances) == 1 else None
    alike = all(quantity in (first, first.corrected()) for quantity in quantities)
    label = first.axis or (first.display if alike else "Estimate")
    if result.method.table == "differences":
        label = result.method.title
    if fits.is_regression(result):
        rows, outcomes = _with_outcomes(result, rows)
        label += f" (outcome: {' or '.join(outcomes)})"
    if result.method.analysis == "describe":  # each number is in its own unit, and only shares are alike
        rows = [row | {SCALE: row["attribute"] if row["level"] is None else None} for row in rows]
        if any(row["level"] is not None for row in rows):
            label += " (of a level: its share)"
    label += " (log scale)" if log else ""
    return interval_plot(result.context, rows, look, x_label=label, guide=guide, log=log)


def _with_outcomes(result: Result, rows: list[Record]) -> tuple[list[Record], list[str]]:
    """A regression's outcomes; and its rows, with each formula named by its outcome if those differ."""
    models = list(dict.fromkeys(row.get("model") for row in rows))
    places = [{name: row.get(name) for name in (*result.context.by, "model")} for row in rows]
    distinct = [dict(items) for items in dict.fromkeys(tuple(place.items()) for place in places)]
    own = fits.foot(result, distinct)[fits.OUTCOME]
    outcomes = list(dict.fromkeys(own))
    if len(outcomes) > 1 and len(models) > 1 and "model" not in result.context.by:
        rows = [row | {"model": f"{row['model']} {own[distinct.index(place)]}"} for row, place in zip(rows, places)]
    return rows, outcomes
