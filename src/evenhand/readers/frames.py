"""pandas frames to polars, keeping the order of categories and needing no pyarrow."""

from typing import Any

import numpy as np
import polars as pl

from evenhand.core.labels import as_label
from evenhand.numerics.threads import over_columns
from evenhand.readers.grids import distinct_names
from evenhand.readers.reading import Reading

OURS = "evenhand"  # the namespace of a pool of categories that serves one column alone


def from_pandas(frame: Any) -> Reading:
    """Convert a frame. Named levels of its index become columns."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    names, doubled = distinct_names(map(str, frame.columns))
    named = zip(names, (column for _, column in frame.items()))
    return Reading(pl.DataFrame(over_columns(lambda item: _series(*item), named, len(frame))), doubled=doubled)


def with_plain_types(frame: pl.DataFrame) -> pl.DataFrame:
    """Times as text, and durations (in seconds) and decimals as floats, so that no label depends on the format."""
    changed = []
    for name, dtype in frame.schema.items():
        if isinstance(dtype, pl.Datetime):
            changed.append(frame[name].dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00"))
        elif isinstance(dtype, pl.Duration):
            changed.append(frame[name].dt.total_seconds(fractional=True))
        elif isinstance(dtype, pl.Decimal) and dtype.scale:
            changed.append(frame[name].cast(pl.Float64))
    return frame.with_columns(changed) if changed else frame


def compacted(frame: pl.DataFrame) -> pl.DataFrame:
    """The same values in a byte or two each where they allow it, for columns whose cells will be repeated."""
    columns = []
    for column in frame:
        if column.dtype in (pl.String, pl.Categorical):
            distinct = column.n_unique()
            physical = pl.UInt8 if distinct < 2**8 else pl.UInt16 if distinct < 2**16 else pl.UInt32
            column = column.cast(pl.String).cast(own_categories(physical))
        elif column.dtype in (pl.Float64, pl.Int64) and column.cast(pl.Int16, strict=False).equals(column):
            column = column.cast(pl.Int16).shrink_dtype()
        columns.append(column)
    return pl.DataFrame(columns)


def unusable(name: str, height: int) -> pl.Series:
    """A stand-in for a column of lists, matrices or other objects, which is an error only if it is given a role."""
    return pl.Series(name, dtype=pl.List(pl.Null)).clear(height)


def labelled(name: str, codes: np.ndarray, labels: list[str]) -> pl.Series:
    """An Enum from codes into `labels`, which may repeat; a negative code is null."""
    return _decoded(name, codes, labels, pl.Enum(list(dict.fromkeys(labels))))


def own_categories(physical: type[pl.DataType] = pl.UInt32) -> pl.Categorical:
    """A type for one column of text in no order, whose codes can be read off without hashing it again."""
    return pl.Categorical(pl.Categories.random(OURS, physical))


def _decoded(name: str, codes: np.ndarray, labels: list[str], dtype: pl.DataType) -> pl.Series:
    values, places = pl.Series(name, labels, pl.String).cast(dtype), codes.astype(np.uint32)
    if codes.min(initial=0) < 0:
        values, places = values.extend_constant(None, 1), np.where(codes < 0, len(labels), places)
    return values[pl.Series(places)]


def _series(name: str, column: Any) -> pl.Series:
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return pl.Series(name, column.to_numpy(copy=True), nan_to_null=True)
    values = column.array
    if dtype.name == "category":
        return labelled(name, values.codes, [as_label(label) for label in values.categories.tolist()])
    if dtype.kind in "iuf" and hasattr(dtype, "numpy_dtype"):  # a nullable type; long ids would lose digits as floats
        numbers = pl.Series(name, column.to_numpy(dtype.numpy_dtype, na_value=0), nan_to_null=True)
        return numbers.scatter(np.flatnonzero(values.isna()), None)
    if dtype.kind == "m":
        return _series(name, column.dt.total_seconds())
    try:
        codes, distinct = values.factorize()
    except (TypeError, NotImplementedError):  # its cells cannot be compared
        return unusable(name, len(column))
    labels = distinct.tolist() if dtype.name in ("str", "string") else list(map(as_label, distinct.tolist()))
    if dtype.kind == "M":
        labels = [label.removesuffix(" 00:00:00") for label in labels]
    return _decoded(name, codes, labels, own_categories())
