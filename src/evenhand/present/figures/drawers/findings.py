"""The figure of findings: the gaps of the attributes that they speak of."""

from matplotlib.figure import Figure

from evenhand.core.result import Result
from evenhand.core.rows import Record
from evenhand.present.figures.canvas import Look
from evenhand.present.figures.drawers import gaps

KIND = gaps.KIND
QUANTITIES = ("gap", "slope", "bend")


def draw(result: Result, rows: list[Record], look: Look) -> Figure:
    levels, attributes = result.part("levels"), {row["attribute"] for row in rows}
    return gaps.draw(levels, [row for row in levels.records() if row["attribute"] in attributes], look)
