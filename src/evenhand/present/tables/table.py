"""A table of text, laid out once for the terminal, HTML, Markdown, LaTeX and Word."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple, Self

from evenhand.core.column import Column


class Align(StrEnum):
    LEFT = auto()
    RIGHT = auto()
    CENTER = auto()


class Kind(StrEnum):
    """What a line of a table is."""

    MAJOR = auto()  # a heading across the table, for a quantity or a condition
    MINOR = auto()  # one for an attribute
    ROW = auto()
    TITLED = auto()  # the only row of a major heading, which is then its label
    INDENTED = auto()  # a level under its attribute
    UNDER = auto()  # more of the row above, such as its errors


class Marked(str):
    """A number with its stars and the letter of its note, which print raised wherever they can."""

    number: str
    stars: str
    letter: str

    def __new__(cls, number: str, stars: str, letter: str) -> Self:
        text = super().__new__(cls, number + stars + (f" ({letter})" if letter else ""))
        text.number, text.stars, text.letter = number, stars, letter
        return text

    @property
    def raised(self) -> str:
        return self.stars + self.letter


class Line(NamedTuple):
    """A line of cells. A heading has just one."""

    cells: Sequence[str]
    kind: Kind = Kind.ROW

    @property
    def is_heading(self) -> bool:
        return self.kind in (Kind.MAJOR, Kind.MINOR)


class Spanner(NamedTuple):
    """A header above the headers of `width` columns."""

    text: str
    width: int


class Entry(NamedTuple):
    """A row of a `Grid`: its label in each key, and its lines of values."""

    labels: Sequence[str]
    lines: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Grid:
    """A table before its labels are arranged. `headers`, `align`, `spanners` and `foot` are those of its values."""

    keys: list[Column]
    entries: list[Entry]
    headers: list[str]
    align: list[Align]
    spanners: list[Spanner] = field(default_factory=list)
    foot: dict[str, list[str]] = field(default_factory=dict)
    legend: str = ""  # how to read a cell


@dataclass(frozen=True)
class Table:
    """A laid-out table. Its `spanners`, if it has any, cover every column; its `foot` holds each column's counts."""

    title: str
    spanners: list[Spanner]
    headers: list[str]
    align: list[Align]
    lines: list[Line]
    foot: list[Line]
    notes: list[str]

    def columns(self) -> list[tuple[str, ...]]:
        """The cells of each column, below its header."""
        rows = [line.cells for line in (*self.lines, *self.foot) if not line.is_heading]
        return list(zip(*rows)) or [()] * len(self.headers)

    def spans(self) -> list[tuple[str, slice]]:
        """Each spanner's text and columns."""
        spans, start = [], 0
        for text, width in self.spanners:
            spans.append((text, slice(start, start + width)))
            start += width
        return spans

    def whole_headers(self) -> list[str]:
        """Each header after its spanner, for a format that has one line of headers."""
        above = [text for text, width in self.spanners for _ in range(width)] or [""] * len(self.headers)
        return [", ".join(filter(None, pair)) for pair in zip(above, self.headers)]
