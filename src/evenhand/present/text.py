"""A result for the terminal."""

from rich.cells import cell_len

from evenhand.core.result import Result
from evenhand.present.display import display, without_repeats

MOST_ROWS = 1000
MOST_DATA_ROWS = 20


def as_text(result: Result) -> str:
    """Aligned columns that are never cut short, whatever the width of the terminal."""
    table = without_repeats(display(result, most=MOST_DATA_ROWS if result.method.get("data") else MOST_ROWS))
    widths = [max(map(cell_len, column)) for column in zip(table.headers, *table.rows)]

    def line(cells: list[str]) -> str:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(cells, widths)]
        return "  ".join(
            gap + cell if right else cell + gap for cell, gap, right in zip(cells, gaps, table.numeric)
        ).rstrip()

    body = [line(table.headers), line(["-" * width for width in widths]), *map(line, table.rows)]
    return "\n".join([table.title, "", *body, "", *table.notes])
