"""Columns and files end to end, keeping the order of their labels and the codes behind them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl

from evenhand.core.errors import DataError, listing
from evenhand.core.labels import FALSE, TRUE, folded, natural_order
from evenhand.readers.frames import unusable
from evenhand.readers.reading import CODE, OWN, ROW, SOURCE, Reading, as_text, check_rows, with_names

JUDGED_ROWS = 1000  # enough to tell codes from words
Part = tuple[pl.DataFrame, str | None]  # a column of a frame, or as many blanks


def with_source(reading: Reading, name: str, names: Sequence[str]) -> Reading:
    """Add the column that says which of the stacked files this is. One of that name in the file gives way."""
    taken = [column for column in reading.columns if folded(column) == SOURCE]
    frame = with_names(reading.frame, {old: f"own_{old}" for old in taken})
    return reading.then(
        frame.with_columns(pl.lit(name, pl.Enum(names)).alias(SOURCE)),
        *(f"The file's column '{old}' is now 'own_{old}', as '{SOURCE}' names the file." for old in taken),
    )


def stack(readings: Mapping[str, Reading]) -> Reading:
    """The files as one. Columns match by name in any case."""
    check_rows(sum(reading.frame.height for reading in readings.values()))
    spellings: dict[str, dict[str, str]] = {}  # for each column, its name in each file that has it
    for file, reading in readings.items():
        for name in reading.columns:
            twin = file in spellings.get(folded(name), ())  # one file may hold both x and X
            spellings.setdefault(OWN + name if twin else folded(name), {})[file] = name
    partial, columns = [], []
    for spelling in spellings.values():
        name = next(iter(spelling.values()))
        if len(spelling) < len(readings):
            partial.append(name)
        columns += end_to_end(name, [(each.frame, spelling.get(file)) for file, each in readings.items()])
    notes = [f"{file}: {note}" for file, reading in readings.items() for note in reading.notes]
    if partial:
        notes.append(f"Only some of the files have the columns {listing(partial)}; they are blank for the others.")
    parts = list(readings.values())
    return Reading(
        pl.DataFrame([*columns, pl.concat([part.frame[ROW] for part in parts])]),
        inputs=tuple(path for part in parts for path in part.inputs),
        roles=_common_roles(readings),
        questions={name: text for part in reversed(parts) for name, text in part.questions.items()},
        notes=tuple(notes),
        ledger=tuple(
            replace(entry, reason=f"{entry.reason} ({file})") for file in readings for entry in readings[file].ledger
        ),
        doubled=frozenset().union(*(part.doubled for part in parts)),
        semicolons=any(part.semicolons for part in parts),
        heads={file: reading.then(_head(reading.frame)) for file, reading in readings.items()},
        order_lost=frozenset().union(*(part.order_lost for part in parts)),
    )


def _head(frame: pl.DataFrame) -> pl.DataFrame:
    """A copy, since a slice would keep the whole frame in memory."""
    return frame[np.arange(min(JUDGED_ROWS, frame.height))]


def refuse_absent(readings: Mapping[str, Reading], column: str) -> None:
    """Refuse a column that some files have and others lack."""
    absent = [file for file, reading in readings.items() if not reading.has(column)]
    if 0 < len(absent) < len(readings):
        raise DataError(
            f"The data of {listing(absent)} have no column '{column}'. Give it that name there too or, if it was not "
            "part of that study, add it as an empty column."
        )


def refuse_file_twice(readings: Mapping[str, Reading]) -> None:
    """Refuse two files with the same table, as when a line of data was copied and its path not changed."""
    for (first, one), (second, other) in combinations(readings.items(), 2):
        if one.inputs and one.frame.drop(SOURCE).equals(other.frame.drop(SOURCE)):
            raise DataError(f"The data of '{first}' and '{second}' are the same, and would count twice. Check data.")


def refuse_mixed_coding(readings: Mapping[str, Reading], column: str, *, as_numbers: bool) -> None:
    """Refuse a column with codes in one file and words in another, since nothing says which word a code stands for.

    Where it serves `as_numbers`, yes and no do say so, and so do value labels.
    """
    coded, worded = [], []
    for file, reading in readings.items():
        if not reading.has(column):
            continue
        name = reading.name(column)
        if reading.frame[name].dtype.is_nested() or (as_numbers and CODE + name in reading.frame.columns):
            continue
        values = as_text(reading.frame[name]).drop_nulls().unique().str.to_lowercase()
        numbers = values.str.contains(r"^-?[\d.,]+$")
        if len(values) < 2:
            continue
        if numbers.all():
            coded.append(file)
        elif not numbers.any() and not (as_numbers and set(values) <= TRUE | FALSE):
            worded.append(file)
    if coded and worded:
        raise DataError(
            f"Column '{column}' holds numbers in {listing(coded)} but words in {listing(worded)}. Say which belong "
            "together under [recode] or, if all are different, list them under [levels]."
        )


def end_to_end(name: str, parts: Sequence[Part]) -> list[pl.Series]:
    """The parts as one column, followed by its codes if it has value labels that agree on them."""
    pieces = [frame[column] if column else pl.Series().clear(frame.height) for frame, column in parts]
    values = _concatenated(pieces).alias(name)
    coded = [frame.get_column(f"{CODE}{column}", default=None) for frame, column in parts]
    if all(codes is None for codes in coded) or values.dtype.is_nested():
        return [values]
    numbers = [as_text(piece) if codes is None else codes for piece, codes in zip(pieces, coded)]
    pairs = pl.DataFrame({"label": values, "code": pl.concat(n.cast(pl.Float64, strict=False) for n in numbers)})
    known = pl.col("code").drop_nulls()
    counts = pairs.drop_nulls("label").group_by("label").agg(known.n_unique())["code"]
    if (counts != 1).any():
        return [values]
    return [values, pairs.select(known.first().over("label").alias(CODE + name)).to_series()]


def _concatenated(pieces: list[pl.Series]) -> pl.Series:
    """Numbers stay numbers and labels keep their order; any other mixture is text."""
    types = {piece.dtype for piece in pieces if piece.null_count() < len(piece)}
    if any(dtype.is_nested() or dtype in (pl.Object, pl.Binary) for dtype in types):
        return unusable("", sum(map(len, pieces)))
    if types and all(dtype.is_integer() and dtype not in (pl.UInt64, pl.Int128) for dtype in types):
        return pl.concat([piece.cast(pl.Int64) for piece in pieces], rechunk=True)
    if types and all(dtype == pl.Float64 for dtype in types):
        return pl.concat([piece.cast(pl.Float64) for piece in pieces], rechunk=True)
    text = pl.concat([piece if piece.dtype == pl.String else as_text(piece) for piece in pieces], rechunk=True)
    orders = dict.fromkeys(tuple(piece.dtype.categories) for piece in pieces if isinstance(piece.dtype, pl.Enum))
    if not orders:
        return text
    labels = _merged([label.strip() for label in order] for order in orders)
    text = as_text(text)
    return text.cast(pl.Enum(labels + natural_order({*text.drop_nulls().unique()} - {*labels})))


def _merged(orders: Iterable[list[str]]) -> list[str]:
    """The longest order, with each label that it lacks put before the one that follows it elsewhere."""
    merged: list[str] = []
    for order in sorted(orders, key=len, reverse=True):
        place = len(merged)
        for label in reversed(order):
            if label in merged:
                place = merged.index(label)
            else:
                merged.insert(place, label)
    return merged


def _common_roles(readings: Mapping[str, Reading]) -> dict[str, object]:
    """The roles that the files' layouts settle. An attribute counts if any file has it."""
    roles: dict = {}
    for file, reading in readings.items():
        for role, value in reading.roles.items():
            known = roles.setdefault(role, value)
            if isinstance(value, list):
                roles[role] = known + [name for name in value if folded(name) not in map(folded, known)]
            elif isinstance(value, dict):
                roles[role] = known | {
                    key: each for key, each in value.items() if folded(key) not in map(folded, known)
                }
            elif folded(value) != folded(known):
                raise DataError(
                    f"The {role} is '{value}' in the data of '{file}', but '{known}' in an earlier file. "
                    "Give the column one name in all files."
                )
    return roles
