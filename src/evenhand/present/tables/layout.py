"""From a result to a laid-out table."""

import math
from collections.abc import Sequence

from evenhand.analyses.combine import Combined
from evenhand.core.errors import SettingsError
from evenhand.core.labels import as_label, clean
from evenhand.core.options.output import TableOptions
from evenhand.core.result import Result
from evenhand.core.rows import STATUS, Record, Status
from evenhand.present.tables import fits, notes
from evenhand.present.tables.cells import Selected, Writer, checked, is_worded, select, tests_of_differences
from evenhand.present.tables.headings import flat, headed
from evenhand.present.tables.side_by_side import extras, side_by_side
from evenhand.present.tables.sizes import sizes, spanned
from evenhand.present.tables.table import Align, Entry, Grid, Table

DEFAULTS = TableOptions.model_construct()
MOST_SUBGROUPS = 4  # that a page has room for, with their differences
# Subgroups stand in columns only if this share of the cells would be filled; pooled rows leave the others empty.
LEAST_FILLED = 0.75
PAGE = 50  # ems: a line of 6.5 inches in 9-point type


def lay_out(
    result: Result,
    options: TableOptions = DEFAULTS,
    *,
    most: int | None = None,
    result_notes: bool = True,
) -> Table:
    """A result as a paper prints it: rounded and labelled, under headings, with a few lines of notes.

    Parameters
    ----------
    most
        The rows of the result to show; a note says so if there are more.
    result_notes
        False if the caller prints ``result.notes`` elsewhere.
    """
    return headed(*arranged(result, options, paper=True, most=most, result_notes=result_notes))


def lay_out_flat(result: Result, options: TableOptions) -> Table:
    """As `lay_out`, but with each label in its own column, for formats that have no headings."""
    return flat(*arranged(result, options, paper=True))


def arranged(
    result: Result, options: TableOptions, *, paper: bool, most: int | None = None, result_notes: bool = True
) -> tuple[Grid, str, list[str]]:
    """A result's grid, title and notes. Unless it is for a `paper`, subgroups stay in rows, with all their numbers."""
    title, height = clean(result.method.title if options.caption is None else options.caption), result.table.height
    whole = most is None or height <= most
    sentences = [] if whole else [f"The first {most} of {height:,} rows are shown; save the result for all."]
    if result.method.data:
        grid = _data(result, options, most)
        sentences += notes.of_method(result, counts=True)
    else:
        options, records = checked(result, options), result.records(None if options.sort else most)
        across = columns_across(result, records, options, paper and whole)
        if fits.is_regression(result):
            records = fits.as_journals_print(result, records)
        if options.sort:
            records = _sorted(records, options.sort)[:most]
        grid, legend = _estimates(result, records, across, options)
        if across and columns_across(result, records, options, paper=False) is None and _too_wide(grid):
            grid, legend = _estimates(result, records, None, options)  # nobody asked for those columns
        sentences += legend
    if result_notes and options.notes != "none":
        sentences += notes.of_result(result, every=options.notes == "all")
    if options.footnote:
        sentences.append(clean(options.footnote))
    return grid, title, sentences


def columns_across(result: Result, records: Sequence[Record], options: TableOptions, paper: bool) -> list[str] | None:
    """The columns whose values stand side by side; None for a long table."""
    if options.across or options.layout == "long":
        return options.across or None
    by, details, forced = list(result.context.by), result.method.details, options.layout == "columns"
    tests = tests_of_differences(result, options)
    if tests and (options.starred or tests.keys() & {*options.show, *options.hide}):
        forced = True  # only columns have the differences to which those options apply
    models = ["model"] if fits.has_several_formulas(result) else []
    if isinstance(details, Combined):
        return [details.column, *models]
    if models:
        return models
    if by and (forced or (paper and _suits_columns(result, records, by[-1]))):
        return by[-1:]
    if fits.is_regression(result) and (paper or forced):
        return []
    if forced:
        raise SettingsError("This table has no subgroups or models to set side by side. Give the analysis by.")
    return None


def _estimates(
    result: Result, records: Sequence[Record], across: Sequence[str] | None, options: TableOptions
) -> tuple[Grid, list[str]]:
    """The grid of some records, and the notes on how to read it."""
    selected = select(result, records, options)
    writer = Writer(result.context, options, sampled=result.method.sampling is not None)
    if across is None:
        grid = _long(records, selected, writer)
    else:
        grid = side_by_side(result, records, selected, across, writer)
    return grid, notes.of_grid(result, grid, writer)


def _too_wide(grid: Grid) -> bool:
    return spanned(sizes(headed(grid, "", [])).least) > PAGE


def _suits_columns(result: Result, records: Sequence[Record], name: str) -> bool:
    """Whether the subgroups of a column are few, have estimates, and fill most of a grid."""
    levels, table = {row[name] for row in records}, result.table
    if not 1 < len(levels) <= MOST_SUBGROUPS or "versus" in table.columns or table["std_error"].count() < 2:
        return False
    selected = select(result, records, DEFAULTS)
    if len(extras(selected)) > 1 and "differences" not in result.parts:
        return False  # it would lose those columns, and gain no differences
    keys = [key.name for key in selected.keys if key.name != name]
    rows = {tuple(row[key] for key in keys) for row in records}
    return len(records) >= LEAST_FILLED * len(rows) * len(levels)


def _sorted(records: Sequence[Record], column: str) -> list[Record]:
    """Largest first, and then reference levels and the rows that have no number there."""

    def place(row: Record) -> float:
        return math.inf if row[column] is None or row[STATUS] is Status.REFERENCE else -row[column]

    return sorted(records, key=place)


def _long(records: Sequence[Record], selected: Selected, writer: Writer) -> Grid:
    """A line for each row of the result."""
    entries = []
    for row in records:
        first, *rest = (writer.text(column, row) for column in selected.values)
        entries.append(Entry(writer.labels(selected.keys, row), [[writer.marked(first, row, selected.test), *rest]]))
    align = [Align.LEFT if is_worded(column, records) else Align.RIGHT for column in selected.values]
    return Grid(selected.keys, entries, [column.display for column in selected.values], align)


def _data(result: Result, options: TableOptions, most: int | None) -> Grid:
    if unused := options.model_fields_set - {"caption", "footnote", "notes", "digits"}:
        raise SettingsError(f"{min(unused)} applies to estimates, but this table is data. Remove it.")
    table, digits = result.table if most is None else result.table.head(most), options.digits

    def text(value: object) -> str:
        return clean(as_label(round(value, 4 if digits is None else digits) if isinstance(value, float) else value))

    entries = [Entry((), [list(map(text, row))]) for row in table.iter_rows()]
    align = [Align.RIGHT if dtype.is_numeric() else Align.LEFT for dtype in table.dtypes]
    return Grid([], entries, list(map(clean, table.columns)), align)
