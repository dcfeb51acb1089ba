"""The filters of [keep]."""

from collections.abc import Iterator, Mapping
from datetime import date, datetime, time

import numpy as np

from evenhand.core.errors import DataError, SettingsError, listing, suggest
from evenhand.core.labels import FALSE, TRUE, folded
from evenhand.core.ledger import LeftOut, left_out
from evenhand.core.preparation import Filter
from evenhand.study.columns import Columns
from evenhand.study.dates import read_times

HINTS = 1000  # values searched for a near miss; more would make the error slow


def kept_rows(columns: Columns, filters: Mapping[str, Filter] | None = None) -> tuple[Columns, tuple[LeftOut, ...]]:
    """Apply [keep], or only the given `filters`. The ledger continues the reader's."""
    ledger = columns.reading.ledger
    for column, rule in (columns.settings.keep if filters is None else filters).items():
        name = columns.name(column)
        keep = np.ones(len(columns), bool)
        for fails, reason in _conditions(columns, name, rule):
            ledger += left_out(f"'{name}' {reason}", (keep & fails).sum())
            keep &= ~fails
        if not keep.any():
            raise DataError(f"No row passes every filter of [keep], once '{name}' is applied. Loosen one.")
        columns = columns.take(keep)
    return columns, ledger


def _conditions(columns: Columns, name: str, rule: Filter) -> Iterator[tuple[np.ndarray, str]]:
    """The rows that fail each part of a filter, with the reason."""
    if rule.values:
        shown = "among the values kept" if columns.is_private(name) else listing(rule.values)
        yield ~_holds(columns, name, rule.values), f"is not {shown}"
    if rule.excluded:
        shown = "among the values left out" if columns.is_private(name) else listing(rule.excluded)
        yield _holds(columns, name, rule.excluded), f"is {shown}"
    if isinstance(rule.min, date) or isinstance(rule.max, date):
        times = read_times(columns, name)
        yield np.isnat(times), "is blank"
        if isinstance(rule.min, date):
            yield times < _moment(rule.min, time.min), f"is before {rule.min}"
        if isinstance(rule.max, date):
            yield times > _moment(rule.max, time.max), f"is after {rule.max}"
    elif rule.min is not None or rule.max is not None:
        numbers = columns.numbers(name)
        yield np.isnan(numbers), "is blank"
        if rule.min is not None:
            yield numbers < rule.min, f"is below {rule.min:.10g}"
        if rule.max is not None:
            yield numbers > rule.max, f"is above {rule.max:.10g}"


def _holds(columns: Columns, name: str, wanted: list[str]) -> np.ndarray:
    """Whether each row holds one of the `wanted` values. An empty one stands for a blank."""
    codes, _ = columns.coding(name)
    return matching(columns, name, wanted, "[keep]")[codes]


def matching(columns: Columns, name: str, wanted: list[str], key: str) -> np.ndarray:
    """Which of a column's distinct values are `wanted`, in any case. Each of those must occur in the file."""
    typed = [folded(value or "") for value in columns.distinct(name, as_typed=True)[1]]
    blank = columns.distinct(name)[1].is_null().to_numpy()
    asked = [folded(label) for label in wanted]
    present = {value for value, is_blank in zip(typed, blank) if not is_blank}
    yes, no = present & TRUE, present & FALSE
    if present == yes | no and len(yes) <= 1 and len(no) <= 1:  # then yes, true and 1 are alike
        spelling = {word: own for words, held in ((TRUE, yes), (FALSE, no)) for own in held for word in words}
        asked = [spelling.get(label, label) for label in asked]
    known = set(typed)
    for label, value in zip(wanted, asked):
        if value in known:
            continue
        if columns.is_private(name):
            raise SettingsError(
                f"{key} lists a value (number {wanted.index(label) + 1}) that column '{name}' never holds."
            )
        hint = suggest(label, columns.distinct(name)[1].drop_nulls().head(HINTS))
        raise SettingsError(f"{key} asks for {listing([label])}, which column '{name}' never holds. {hint}")
    chosen = set(asked)
    matches = np.array([value in chosen for value in typed])
    return matches | blank if "" in chosen else matches


def _moment(bound: date, time_of_day: time) -> np.datetime64:
    """A bound as a moment. A day without a time is kept whole."""
    moment = bound if isinstance(bound, datetime) else datetime.combine(bound, time_of_day)
    return np.datetime64(moment.replace(tzinfo=None))
