"""How wide a table's columns are in print, in ems of a serif font. The typesetter has the last word."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from rich.cells import cell_len

from evenhand.present.tables.table import Align, Kind, Marked, Table

GAP = 1.0  # the least space between columns
INDENT = 1.0
SLACK = 1.1  # a label that just overran its column would wrap
NARROWEST_LABEL = 8.0  # a column of labels wraps, down to this
NARROWEST_HEADER = 5.5  # a header wraps to the width of its numbers, down to this
HEADER_ROOM = 28.0  # or down to its share of this, in a table of few columns
# The widths of Computer Modern, which is wider than Times. Digits and most small letters are half an em.
_NARROW, _MIDDLING, _WIDE = " .,:;'![]|ijlf", "()rst", "-mw%&@=<>+×−≥≤"


@dataclass(frozen=True)
class Sizes:
    """Each column's width with its cells on one line, and the least to which it can wrap."""

    natural: list[float]
    least: list[float]
    header: float  # a header no wider than this stays on one line, however narrow its numbers


def sizes(table: Table) -> Sizes:
    indent = INDENT if any(line.kind is Kind.INDENTED for line in table.lines) else 0.0
    natural, least, floor = [], [], max(NARROWEST_HEADER, HEADER_ROOM / len(table.headers))
    for j, (header, cells, align) in enumerate(zip(table.headers, table.columns(), table.align)):
        width = max(map(_cell_ems, cells), default=0.0) + (0.0 if j else indent)
        if align is Align.LEFT:
            natural.append(SLACK * max(width, ems(header)))
            least.append(min(natural[-1], NARROWEST_LABEL))
        else:
            natural.append(max(width, *map(ems, wrapped(header, max(width, floor)))))
            least.append(natural[-1])
    for text, span in table.spans():
        spare = max(map(ems, wrapped(text, max(spanned(least[span]), floor)))) - spanned(least[span])
        natural[span.start] += max(spare, 0)
        least[span.start] += max(spare, 0)
    return Sizes(natural, least, floor)


def spanned(widths: Sequence[float]) -> float:
    """The width of some columns with the gaps between them."""
    return sum(widths) + GAP * (len(widths) - 1)


def wrapped(header: str, room: float) -> list[str]:
    """A header's lines, for a column of this width. Only a word over twice as wide is broken."""
    if ems(header) <= room:
        return [header]
    longest, lines = max(1, int(2 * room * len(header) / ems(header))), list[str]()
    for word in header.split():
        if lines and ems(f"{lines[-1]} {word}") <= room:
            lines[-1] += f" {word}"
        else:
            lines += textwrap.wrap(word, longest, break_on_hyphens=False)
    return lines


def ems(text: str) -> float:
    return sum(map(_character_ems, text))


def _cell_ems(cell: str) -> float:
    return ems(cell.number) + 0.45 * len(cell.raised) if isinstance(cell, Marked) else ems(cell)


@lru_cache(4096)
def _character_ems(character: str) -> float:
    for characters, width in ((_NARROW, 0.3), (_MIDDLING, 0.39), (_WIDE, 0.8)):
        if character in characters:
            return width
    if character.isdigit():
        return 0.5
    return 0.78 if character.isupper() else 0.53 * cell_len(character)
