"""A table as it was read, with what the reader learned on the way."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from evenhand.core import limits
from evenhand.core.errors import DataError, SettingsError, listing
from evenhand.core.labels import WHOLE, find, folded
from evenhand.core.ledger import LeftOut

# The readers' own columns start with a character that no header can hold.
OWN = "\0"
ROW = OWN + "row"  # the row's number in the file, as a spreadsheet shows it
CODE = OWN + "code "  # followed by a column's name: the numbers behind its value labels
AS_NAMED = OWN + "as named "  # followed by task or profile: its code in the names of a wide file's columns
NUMBERS_IN_A_CASE = 2  # a header with so many names that are numbers may be a row of data
ROWS_NAMED = 5  # in an error
SOURCE = "source"  # of stacked files: the column that says which file a row came from


def check_rows(count: int) -> None:
    limits.check(count, limits.ROWS, "rows", "Analyse the data in parts.")


def is_text(series: pl.Series) -> bool:
    return isinstance(series.dtype, pl.String | pl.Categorical | pl.Enum)


@dataclass(frozen=True)
class Reading:
    frame: pl.DataFrame
    inputs: tuple[Path, ...] = ()
    roles: Mapping[str, Any] = field(default_factory=dict)  # study keys that the file's layout settles
    questions: Mapping[str, str] = field(default_factory=dict)  # question text or variable label, by column
    notes: tuple[str, ...] = ()
    ledger: tuple[LeftOut, ...] = ()
    doubled: frozenset[str] = frozenset()  # names that the header gives to several columns
    semicolons: bool = False  # files so separated come from places that write 1.234 for a thousand and more
    heads: Mapping[str, "Reading"] = field(default_factory=dict)  # of stacked files: the first rows of each
    order_lost: frozenset[str] = frozenset()  # columns whose categories have an order that could not be read

    @property
    def stacked(self) -> bool:
        """Whether these are several files, named in the column SOURCE, each with ids of its own."""
        return bool(self.heads)

    @cached_property
    def columns(self) -> list[str]:
        return [name for name in self.frame.columns if not name.startswith(OWN)]

    @cached_property
    def comparable(self) -> list[str]:
        """The columns that hold one plain value in each row, and not lists or other objects."""
        types = self.frame.schema
        return [name for name in self.columns if types[name] != pl.Object and not types[name].is_nested()]

    @cached_property
    def _names(self) -> frozenset[str]:
        return frozenset(self.columns)

    def has(self, column: str) -> bool:
        """Whether there is a column of that name, in any case."""
        return column in self._names or folded(column) in map(folded, self.columns)

    def name(self, column: str) -> str:
        """The column's name as the file spells it."""
        name = column if column in self._names else self._spelled_otherwise(column)
        if name in self.doubled:
            raise DataError(f"Several columns are named '{name}'. Rename all but one in the file.")
        return name

    def _spelled_otherwise(self, column: str) -> str:
        try:
            return find(column, self.columns, "column")
        except SettingsError:
            if sum(bool(re.fullmatch(r"-?[\d.,]+", name)) for name in self.columns) < NUMBERS_IN_A_CASE:
                raise
        raise SettingsError(  # with no list of the names, which may be someone's answers
            f"There is no column '{column}'. The first row holds numbers: if it is not a header, add one."
        )

    def text(self, column: str) -> pl.Series:
        """A column of ids or answers as text, null where it is blank."""
        return as_ids(self.frame[self.name(column)])

    def rows_at(self, mask: pl.Series) -> str:
        """Name the rows where `mask` holds."""
        numbers = self.frame[ROW].filter(mask).unique(maintain_order=True)
        return ("row " if len(numbers) == 1 else "rows ") + listing(numbers, ROWS_NAMED).replace("'", "")

    def then(self, frame: pl.DataFrame, *notes: str, ledger: tuple[LeftOut, ...] = (), **changes: Any) -> "Reading":
        """The reading after one more step."""
        return replace(self, frame=frame, notes=self.notes + notes, ledger=self.ledger + ledger, **changes)


def with_names(frame: pl.DataFrame, renamed: Mapping[str, str]) -> pl.DataFrame:
    """Rename columns, and any codes behind them."""
    return frame.rename({**renamed, **{CODE + old: CODE + new for old, new in renamed.items()}}, strict=False)


def without(frame: pl.DataFrame, names: Collection[str]) -> pl.DataFrame:
    """Drop columns, and any codes behind them."""
    return frame.drop(*names, *(CODE + name for name in names), strict=False)


def as_text(series: pl.Series) -> pl.Series:
    """Trimmed text, null where blank, with whole numbers spelled without a decimal point."""
    if series.dtype.is_float():
        return series.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return series.cast(pl.String).str.strip_chars().replace("", None)


def as_ids(series: pl.Series) -> pl.Series:
    """Text to match with another column's, in which 3 and 3.0 are one value."""
    return as_text(series).str.replace(WHOLE, "$1")
