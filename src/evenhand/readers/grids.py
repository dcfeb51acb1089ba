"""Grids of text cells, somewhere below the top of which is a header."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import polars as pl

from evenhand.core.errors import DataError, counted
from evenhand.core.ledger import left_out
from evenhand.readers.reading import ROW, Reading

HEAD = 30  # records in which to look for the separator and the header
LEAST_SUMMED = 10  # numbers; the last of fewer could equal the sum of the others by chance
TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")


def below_header(grid: pl.DataFrame, file_name: str) -> Reading:
    """Name the columns, and number the rows as a spreadsheet does. What is above the header is a title."""
    cells = grid.columns
    grid = grid.with_row_index(ROW, 1)
    empty = _empty_rows(grid, cells)
    if len(empty):
        grid = grid.filter(~pl.col(ROW).is_in(empty.implode()))
    head = grid.head(HEAD).drop(ROW).rows()
    top = header_row(head)
    if grid.height < top + 2:
        raise DataError(f"'{file_name}' has no rows of data below a header.")
    names, doubled = distinct_names((cell or "").strip() for cell in head[top])
    table = grid.slice(top + 1)
    _refuse_second_header(table, cells, head[top], file_name)
    totals = 0
    while _ends_in_totals(table.head(table.height - totals).drop(ROW)):
        totals += 1
    return Reading(
        table.head(table.height - totals).rename(dict(zip(cells, names))),
        notes=(f"Took {counted(top, 'row')} above the header of '{file_name}' as a title.",) if top else (),
        ledger=left_out("empty", len(empty)) + left_out("totals below the table", totals),
        doubled=doubled,
    )


def header_row(records: Sequence[Sequence[str | None]]) -> int:
    """The index of the first record that is more than half as full as the fullest."""
    filled = [sum(bool(cell and cell.strip()) for cell in record) for record in records]
    return next((i for i, count in enumerate(filled) if count > max(filled) / 2), 0)


def distinct_names(header: Iterable[str]) -> tuple[list[str], frozenset[str]]:
    """A name for each column, and the names that the header gives to several."""
    names, seen = [], Counter[str]()
    for number, name in enumerate(header, 1):
        seen[name] += 1
        names.append(name if name and seen[name] == 1 else f"{name} (column {number})".strip())
    return names, frozenset(name for name, times in seen.items() if times > 1)


def _empty_rows(grid: pl.DataFrame, cells: list[str]) -> pl.Series:
    """The numbers of the rows that hold nothing. The first cell rules out nearly all, at a small part of the cost."""
    if not cells:
        return grid[ROW]
    suspects = grid.filter(_blank(pl.col(cells[0])))
    if suspects.is_empty():
        return suspects[ROW]
    return suspects.filter(pl.all_horizontal(_blank(pl.exclude(ROW))))[ROW]


def _refuse_second_header(table: pl.DataFrame, cells: list[str], header: tuple, file_name: str) -> None:
    """Files that were pasted together may use the same ids for different people, so the row is not just left out."""
    named = [(cell, name) for cell, name in zip(cells, header) if name]
    if len(named) < 2:
        return
    below = table.slice(1)  # the first row may label the columns, as in a Qualtrics export
    starts_alike = below[named[0][0]].eq_missing(named[0][1])
    if not starts_alike.any():
        return
    again = below.filter(starts_alike).filter(*(pl.col(cell) == name for cell, name in named))
    if len(again):
        raise DataError(
            f"'{file_name}' repeats its header in row {again[ROW][0]}, as if files were pasted together. Remove that "
            'row or, if each part has ids of its own, stack the parts: data = { first = "a.csv", second = "b.csv" }.'
        )


def _ends_in_totals(table: pl.DataFrame) -> bool:
    """Whether the last row is unlike a case, and either alone starts with "Total" or holds the sum of a column."""
    if table.height < 2:
        return False
    first_column, last_row = table.to_series(), table.row(-1)
    label = last_row[0] or ""
    if label.strip(" :").casefold() in TOTALS:
        unlike = None in last_row or (first_column[-2] or "").strip().isdecimal()
        return unlike and first_column.eq(label).sum() == 1
    alone_blank = any(cell is None and blanks == 1 for cell, blanks in zip(last_row, table.null_count().row(0)))
    return alone_blank and any(_ends_in_sum(column) for column, cell in zip(table, last_row) if cell)


def _ends_in_sum(column: pl.Series) -> bool:
    numbers = column.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    last, above = numbers[-1], numbers.head(-1)
    if last is None or (above > 0).sum() < LEAST_SUMMED:
        return False
    return math.isclose(last, above.sum())


def _blank(cells: pl.Expr) -> pl.Expr:
    return cells.str.strip_chars().fill_null("") == ""
