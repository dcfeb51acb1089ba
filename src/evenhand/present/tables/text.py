"""A result for the terminal."""

import shutil
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from rich.cells import cell_len

from evenhand.core.options.output import TableOptions
from evenhand.core.result import Result
from evenhand.present.tables.headings import flat, headed
from evenhand.present.tables.layout import DEFAULTS, arranged
from evenhand.present.tables.table import Align, Kind, Line, Marked, Table

MOST_ROWS = 1000
MOST_DATA_ROWS = 20
GAP = "  "
NARROWEST_WRAP = 40  # characters: a column of sentences wraps, and one of labels does not


def as_text(result: Result, options: TableOptions = DEFAULTS) -> str:
    """Aligned columns that are never cut short. If they are too wide for a terminal, outer labels become headings."""
    room = shutil.get_terminal_size((10**6, 0)).columns
    most = MOST_DATA_ROWS if result.method.data else MOST_ROWS
    asked_for_notes = "notes" in options.model_fields_set  # otherwise the command line prints them apart
    grid, title, notes = arranged(result, options, paper=False, most=most, result_notes=asked_for_notes)
    table = _padded(flat(grid, title, notes, repeats=False))
    if grid.foot or _span(_widths(table)) > room:
        table = _padded(headed(grid, title, notes))
    widths = _widths(table)
    widest = max(range(len(widths)), key=widths.__getitem__)
    if table.align[widest] is Align.LEFT and widths[widest] > NARROWEST_WRAP:
        widths[widest] = max(NARROWEST_WRAP, widths[widest] - max(0, _span(widths) - room))

    def written(lines: Sequence[Line]) -> Iterator[str]:
        for line in lines:
            if line.is_heading:
                yield f"\n{line.cells[0]}" if line.kind is Kind.MAJOR else line.cells[0]
                continue
            if line.kind is Kind.TITLED:
                yield ""
            wrapped = [_wrapped(cell, width) for cell, width in zip(line.cells, widths)]
            for cells in zip_longest(*wrapped, fillvalue=""):
                yield GAP.join(map(_aligned, cells, widths, table.align)).rstrip()

    spanners = GAP.join(_aligned(text, _span(widths[span]), Align.CENTER) for text, span in table.spans()).rstrip()
    rule = Line(["-" * width for width in widths])
    lines = [Line(table.headers), rule, *table.lines, *([rule, *table.foot] if table.foot else [])]
    sentences = [line for note in table.notes for line in _wrapped(note, room)]
    return "\n".join([table.title, "", *filter(None, [spanners]), *written(lines), "", *sentences])


def _padded(table: Table) -> Table:
    """Levels are indented, and numbers line up however long their marks are."""

    def marks(cell: str) -> int:
        return len(cell) - len(cell.number) if isinstance(cell, Marked) else 0

    longest = [max(map(marks, column), default=0) for column in table.columns()]

    def padded(line: Line) -> Line:
        if line.is_heading:
            return line
        cells = [cell + " " * (most - marks(cell)) for cell, most in zip(line.cells, longest)]
        return Line([" " + cells[0], *cells[1:]] if line.kind is Kind.INDENTED else cells, line.kind)

    headers = [
        header + " " * most if align is Align.RIGHT else header
        for header, most, align in zip(table.headers, longest, table.align)
    ]
    return replace(table, headers=headers, lines=[*map(padded, table.lines)], foot=[*map(padded, table.foot)])


def _widths(table: Table) -> list[int]:
    widths = [max(map(cell_len, (header, *column))) for header, column in zip(table.headers, table.columns())]
    for text, span in table.spans():
        widths[span.start] += max(0, cell_len(text) - _span(widths[span]))
    return widths


def _span(widths: Sequence[int]) -> int:
    return sum(widths) + len(GAP) * (len(widths) - 1)


def _wrapped(text: str, width: int) -> list[str]:
    return [text] if cell_len(text) <= width else textwrap.wrap(text, width, break_long_words=False)


def _aligned(text: str, width: int, align: Align) -> str:
    spare = max(0, width - cell_len(text))
    before = {Align.LEFT: 0, Align.CENTER: (spare + 1) // 2, Align.RIGHT: spare}[align]
    return " " * before + text + " " * (spare - before)
