"""pandas frames to polars, keeping the order of categories and needing no pyarrow."""

from typing import Any

import numpy as np
import polars as pl

from evenhand.core.errors import DataError, listing
from evenhand.core.labels import as_label
from evenhand.numerics.threads import over_columns

OURS = "evenhand"  # the namespace of a pool of categories that serves one column alone


def from_pandas(frame: Any) -> pl.DataFrame:
    """Convert a frame. Named levels of its index become columns."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    if frame.columns.has_duplicates:
        raise DataError(f"Several columns are named {listing(frame.columns[frame.columns.duplicated()])}. Rename them.")
    return pl.DataFrame(over_columns(lambda item: _series(str(item[0]), item[1]), frame.items(), len(frame)))


def labelled(name: str, codes: np.ndarray, labels: list[str]) -> pl.Series:
    """An Enum from codes into `labels`, which may repeat; a negative code is null."""
    return _decoded(name, codes, labels, pl.Enum(list(dict.fromkeys(labels))))


def own_categories() -> pl.Categorical:
    """A type for one column of text in no order, whose codes can be read off without hashing it again."""
    return pl.Categorical(pl.Categories.random(OURS))


def _decoded(name: str, codes: np.ndarray, labels: list[str], dtype: pl.DataType) -> pl.Series:
    if codes.min(initial=0) >= 0:
        return pl.Series(name, labels, dtype=dtype)[codes.astype(np.uint32)]
    return pl.Series(name, [*labels, None], dtype=dtype)[np.where(codes < 0, len(labels), codes.astype(np.uint32))]


def _series(name: str, column: Any) -> pl.Series:
    if column.dtype.name == "category":
        values = column.array
        return labelled(name, values.codes, [as_label(label) for label in values.categories.tolist()])
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(name, column.to_numpy(copy=True), nan_to_null=True)
    if column.dtype.kind in "iuf":
        whole = column.dtype.kind != "f" and not column.hasnans
        return pl.Series(
            name, column.to_numpy(int) if whole else column.to_numpy(float, na_value=np.nan), nan_to_null=True
        )
    codes, values = column.factorize()
    return _decoded(name, codes, [as_label(value) for value in values.tolist()], own_categories())
