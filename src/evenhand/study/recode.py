"""The new columns of [recode]."""

from itertools import pairwise

import numpy as np
import polars as pl

from evenhand.core.errors import DataError, SettingsError, listing
from evenhand.core.labels import folded, natural_order
from evenhand.core.preparation import Recode
from evenhand.numerics.grouping import first_rows
from evenhand.readers.frames import labelled
from evenhand.readers.reading import CODE
from evenhand.study.columns import Columns
from evenhand.study.keep import kept_rows, matching

LABEL_ERROR = 0.005  # relative; about three significant digits
MOST_DECIMALS = 17  # all that a float holds
Recoded = tuple[np.ndarray, list[str]]  # each row's level, or -1; and the levels


def with_recodes(columns: Columns) -> Columns:
    """All rows, with each recoded column added in turn. One named like its source takes the source's place."""
    settings = columns.settings
    for key, rule in settings.recode.items():
        source = columns.name(rule.source)
        name = source if folded(key) == folded(source) else key
        if name != source and folded(name) in map(folded, columns.reading.columns):
            raise SettingsError(f"[recode] makes the column '{name}', which the data already have. Choose a new name.")
        # [levels] describes the column that is left, not the one that is replaced.
        levels = {each: order for each, order in settings.levels.items() if folded(each) != folded(name)}
        before = Columns(columns.reading, settings.model_copy(update={"levels": levels}), notes=columns.notes)
        if rule.levels:
            recoded = _merged(before, source, name, rule.levels)
        elif rule.quantiles:
            recoded = _quantile_groups(before, source, name, rule)
        else:
            recoded = _cut(before.numbers(source), rule.cut)
        frame = columns.reading.frame.drop(CODE + name, strict=False).with_columns(labelled(name, *recoded))
        columns = Columns(columns.reading.then(frame), settings, notes=columns.notes)
    return columns


def _merged(columns: Columns, source: str, name: str, groups: dict[str, list[str]]) -> Recoded:
    """The new levels in their order, then any values that none of them lists."""
    codes, values = columns.distinct(source)
    level_of = np.full(len(values), -1)
    for place, members in enumerate(groups.values()):
        matches = matching(columns, source, members, f"[recode.{name}]")
        if (twice := matches & (level_of >= 0)).any():
            shown = columns.quote(source, values.filter(twice).fill_null(""))
            raise SettingsError(f"[recode.{name}] puts {shown} in two levels. Remove it from one.")
        level_of[matches] = place
    used = np.isin(np.arange(len(values)), codes)
    unlisted = used & (level_of < 0) & values.is_not_null().to_numpy()
    if not unlisted.any():
        return level_of[codes], list(groups)
    if columns.is_private(source, "other"):
        columns.fail(unlisted[codes], f"[recode.{name}] gives no level to the value of '{source}'", "List every value.")
    # In the order of the file's own categories, or else in a natural one.
    rest = values.filter(unlisted).to_list()
    order = rest if columns.reading.frame[source].dtype == pl.Enum else natural_order(rest)
    place_of = {label: place for place, label in enumerate(order, len(groups))}
    level_of[unlisted] = [place_of[label] for label in rest]
    columns.note(f"[recode.{name}] does not list {listing(order)}, so each stays a level of its own.")
    return level_of[codes], [*groups, *order]


def _cut(numbers: np.ndarray, starts: list[float]) -> Recoded:
    """Intervals that include their lower end."""
    ends = [f"{start:.10g}" for start in starts]
    labels = [f"Under {ends[0]}", *(f"{low} to under {high}" for low, high in pairwise(ends)), f"{ends[-1]} and over"]
    return np.where(np.isnan(numbers), -1, np.searchsorted(starts, numbers, side="right")), labels


def _quantile_groups(columns: Columns, source: str, name: str, rule: Recode) -> Recoded:
    """Intervals that include their upper end, at the quantiles of type 7 (Hyndman and Fan 1996), as in pandas' qcut.

    The quantiles are those of the rows that pass the filters on the file's own columns.
    """
    assert rule.quantiles is not None
    settings = columns.settings
    own = set(map(folded, columns.reading.columns)) - set(map(folded, settings.recode))
    kept, _ = kept_rows(columns, {key: each for key, each in settings.keep.items() if folded(key) in own})
    numbers = np.full(len(columns), np.nan)
    numbers[kept.select(np.arange(len(columns)))] = kept.numbers(source)
    answered = ~np.isnan(numbers)
    if not answered.any():
        raise DataError(f"Column '{source}' is blank in every row that is kept, so [recode.{name}] has no quantiles.")
    values = _once_per_respondent(columns.take(answered), numbers[answered])
    ends = np.quantile(values, np.arange(1, rule.quantiles) / rule.quantiles)
    group = np.searchsorted(ends, values)
    if len(np.unique(group)) < rule.quantiles:
        raise DataError(
            f"Too many values of '{source}' are equal to form {rule.quantiles} quantiles. Under [recode.{name}], ask "
            "for fewer, or give cut."
        )
    ranges = [(values[group == each].min(), values[group == each].max()) for each in range(rule.quantiles)]
    return np.where(answered, np.searchsorted(ends, numbers), -1), range_labels(ranges)


def _once_per_respondent(columns: Columns, numbers: np.ndarray) -> np.ndarray:
    """A respondent's own value counts once, however many tasks they did. A profile's values all count."""
    if not columns.settings.respondent:
        return numbers
    respondent = columns.ids(columns.settings.respondent, "respondent")
    own = numbers[first_rows(respondent)]
    return own if (own[respondent] == numbers).all() else numbers


def range_labels(ranges: list[tuple[float, float]]) -> list[str]:
    """Such as "18 to 34", with the fewest decimals that are close to each end and tell the ends apart."""
    ends = sorted({end for pair in ranges for end in pair})
    for decimals in range(MOST_DECIMALS + 1):
        shown = {end: f"{end:.{decimals}f}" for end in ends}
        close = all(abs(float(text) - end) <= LABEL_ERROR * abs(end) for end, text in shown.items())
        if close and len(set(shown.values())) == len(ends):
            break
    return [shown[low] if low == high else f"{shown[low]} to {shown[high]}" for low, high in ranges]
