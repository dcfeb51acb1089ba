"""Choose and draw the figure for a result."""

from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from matplotlib.figure import Figure

from evenhand.analyses.shared.terms import INTERCEPT
from evenhand.core.errors import SettingsError, listing
from evenhand.core.labels import find
from evenhand.core.quantity import Scale
from evenhand.core.result import Result
from evenhand.core.rows import Record
from evenhand.present.figures.canvas import WIDTHS, Look, style
from evenhand.present.figures.facets import INDEX, UNIT
from evenhand.present.tables import fits

MOST_RECORDS = 100_000  # of a longer table, which only a drawer that reads the frame itself can show


def plot(
    result: Result,
    *,
    kind: str | None = None,
    quantity: str | Sequence[str] | None = None,
    colour: str | None = None,
    row: str | None = None,
    column: str | None = None,
    grey: bool = False,
    width: str | float = "double",
) -> Figure:
    """Draw a result, or a part of one such as ``fit.importance()``.

    Parameters
    ----------
    kind
        "intervals" suits any table, and "histograms" and "traces" any with draws. Some tables have their own default.
    quantity
        Which of the table's quantities to draw.
    colour, row, column
        The `by` column (or "quantity") to show in that way. Those not placed are shared out.
    grey
        Greys instead of the colour-blind-safe colours.
    width
        "single" or "double" for a journal's columns, or inches.

    Examples
    --------
    >>> import evenhand as eh
    >>> study = eh.simulate(eh.Study(levels={"gender": ["Woman", "Man"]}, simulate={})).study
    >>> float(eh.plot(eh.amce(study), width="single").get_figwidth())
    3.35
    """
    if not isinstance(result, Result) or result.method.data:
        raise SettingsError("Only the result of an analysis has a figure. Run one on these data first.")
    inches = WIDTHS[find(width, WIDTHS, "width")] if isinstance(width, str) else float(width)
    if not 2 <= inches <= 40:
        raise SettingsError("A figure's width must be from 2 to 40 inches.")
    drawer = _drawer(result, kind)
    if (colour or row or column) and not getattr(drawer, "PLACES", False):
        raise SettingsError(f"colour, row and column do not apply to {drawer.KIND}. Remove them.")
    rows = _rows(result, [quantity] if isinstance(quantity, str) else quantity, drawer)
    with style():
        return drawer.draw(result, rows, Look(inches, grey, colour, row, column))


def _drawer(result: Result, kind: str | None) -> ModuleType:
    names = [result.method.figure, "intervals", *(() if result.draws is None else ("histograms", "traces"))]
    drawers = {module.KIND: module for module in (import_module(f"{__package__}.drawers.{name}") for name in names)}
    return drawers[find(kind or next(iter(drawers)), drawers, f"figure of the table '{result.method.table}' called")]


def _rows(result: Result, names: Sequence[str] | None, drawer: ModuleType) -> list[Record]:
    """The records of the quantities that were named, or else of those that are drawn by default."""
    records: list[Record] = [record | {INDEX: i} for i, record in enumerate(result.records(MOST_RECORDS))]
    present = {
        record["quantity"].name: record["quantity"]
        for record in records
        if record["estimate"] is not None or record["lower"] is not None
    }
    if not present:
        raise SettingsError(f"The table '{result.method.table}' has no estimates to draw.")
    selected = result.selection.wanted.get("quantity", ()) if result.selection else ()
    traces = drawer.KIND == "traces"
    if names:
        wanted = [find(name, present, "quantity") for name in names]
    else:
        usual = getattr(drawer, "QUANTITIES", [name for name, each in present.items() if each.drawn or traces])
        if fits.is_regression(result):
            usual = fits.quantities_to_draw(result)
        choices = ([name for name in choice if name in present] for choice in (selected, usual, list(present)[:1]))
        wanted = next(choice for choice in choices if choice)
    if len({present[name].scale is Scale.LOG for name in wanted}) > 1:
        raise SettingsError(f"{listing(wanted)} are on different scales. Draw them apart.")
    rows = [record for record in records if record["quantity"].name in wanted]
    # Of a quantity given both overall and in each cell, the cells are drawn.
    in_cells = [row for row in rows if all(row[name] is not None for name in result.context.by)]
    rows = in_cells if in_cells and len(wanted) == 1 and not traces else rows
    if fits.is_regression(result):
        quantities = ([row for row in rows if row["quantity"].name == name] for name in wanted)
        rows = [row for own in quantities for row in fits.as_journals_print(result, own)]  # with reference levels
    rows = [row | {UNIT: unit} for row, unit in zip(rows, fits.units_of(result, rows))]
    return [row for row in rows if row["attribute"] != INTERCEPT] or rows
