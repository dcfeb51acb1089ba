"""Each column as its distinct values and an index into them, so that text is examined once for each value."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from evenhand.core.errors import DataError
from evenhand.numerics.grouping import renumber
from evenhand.numerics.threads import over_columns
from evenhand.readers.frames import OURS, own_categories
from evenhand.readers.reading import is_text

SAMPLED_ROWS = 1000  # nearly always show every level of an attribute
LONG_COLUMN = 50_000  # rows, from which sampling the levels first pays
SLOTS = 2**16


class Coding(NamedTuple):
    """Each row's index into `values`, or -1 where it is null."""

    codes: np.ndarray
    values: pl.Series


def code_column(series: pl.Series) -> Coding:
    """Code a column of any type."""
    if is_text(series):
        return code_text(series.to_frame(), [series.name])[series.name]
    if series.dtype.is_nested() or series.dtype == pl.Object:
        raise DataError(f"Column '{series.name}' holds lists or records. Give it one value in each row.")
    if (whole := whole_numbers(series)) is not None:
        found, codes = renumber(whole)
        return Coding(codes, pl.Series(found))
    ranks = series.rank("dense").cast(pl.Int64).fill_null(0).to_numpy()
    return Coding(ranks - 1, series.drop_nulls().unique().sort())


def code_text(frame: pl.DataFrame, names: Iterable[str]) -> dict[str, Coding]:
    """Code those of the named columns that hold text, together so that they share the cores."""
    numbered: list[tuple[pl.Series, pl.Series]] = []  # columns of categories, each with its values
    plain: list[pl.Series] = []
    for column in map(frame.get_column, names):
        dtype = column.dtype
        if isinstance(dtype, pl.Enum):
            numbered.append((column, dtype.categories))
        elif isinstance(dtype, pl.Categorical) and dtype.categories.namespace() == OURS:
            numbered.append((column, dtype.categories.to_series()))
        elif isinstance(dtype, pl.String | pl.Categorical):
            plain.append(column.cast(pl.String))
    coded: dict[str, Coding] = {}
    if plain and frame.height >= LONG_COLUMN:
        looked_up = over_columns(_code_few_values, plain, frame.height)
        coded = {column.name: coding for column, coding in zip(plain, looked_up) if coding}
    if rest := [column for column in plain if column.name not in coded]:
        types = [own_categories() for _ in rest]
        cast = pl.DataFrame(rest).select(pl.nth(i).cast(dtype) for i, dtype in enumerate(types))
        numbered += [(column, dtype.categories.to_series()) for column, dtype in zip(cast, types)]
    return coded | _from_categories(numbered) if numbered else coded


def _from_categories(numbered: list[tuple[pl.Series, pl.Series]]) -> dict[str, Coding]:
    physical = pl.DataFrame([column for column, _ in numbered]).select(pl.all().to_physical())
    coded = {}
    for codes, (_, values) in zip(physical, numbered):
        filled = codes.cast(pl.Int32).fill_null(-1) if codes.has_nulls() else codes
        coded[codes.name] = Coding(filled.to_numpy().astype(code_type(len(values))), values)
    return coded


def _code_few_values(text: pl.Series) -> Coding | None:
    """Look each cell up, by its 64-bit hash, among the values of some rows. None if any cell is not among them.

    This takes half the time of polars' cast to categories, which is most of the time of building a sample.
    """
    values = text.gather_every(len(text) // SAMPLED_ROWS | 1).unique(maintain_order=True).drop_nulls()
    if len(values) > SAMPLED_ROWS // 10:
        return None
    known, hashes = values.extend_constant(None, 1).hash().to_numpy(), text.hash().to_numpy()
    hash_at, code_at = np.zeros(SLOTS, np.uint64), np.zeros(SLOTS, np.int16)
    hash_at[known % SLOTS], code_at[known % SLOTS] = known, [*range(len(values)), -1]
    slots = (hashes & (SLOTS - 1)).view(np.int64)
    return Coding(code_at.take(slots), values) if np.array_equal(hash_at.take(slots), hashes) else None


def code_type(count: int) -> type[np.signedinteger]:
    """The integers for `count` codes. Small ones stay in the processor's cache."""
    return np.int16 if count < 2**15 else np.int32


def as_integers(values: pl.Series) -> pl.Series | None:
    """Text as integers, if each value is spelled just as its integer would be."""
    if values.dtype != pl.String:
        return None
    numbers = values.cast(pl.Int64, strict=False)
    return numbers if numbers.cast(pl.String).equals(values) else None


def whole_numbers(series: pl.Series) -> np.ndarray | None:
    """The column, if it is complete and made of non-negative integers."""
    if (
        series.dtype not in (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32)
        or series.has_nulls()
    ):
        return None
    values = series.to_numpy().astype(np.intp, copy=False)
    return values if values.min() >= 0 else None
