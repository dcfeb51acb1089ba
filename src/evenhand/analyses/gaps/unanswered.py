"""Requests with no readable answer, and profiles left unranked, by group."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from evenhand.analyses.gaps import quantities as q
from evenhand.analyses.gaps.audit import Audit
from evenhand.core.column import Column, Form, shown
from evenhand.core.labels import NOT_SHOWN
from evenhand.core.quantity import Quantity
from evenhand.core.result import Result
from evenhand.core.rows import Row, long_table
from evenhand.numerics.grouping import cross, first_rows, renumber
from evenhand.readers.layouts.screen_replies import ReplyKind
from evenhand.study.columns import Columns, Factor

Key = tuple[str, ...]  # a level of each `by` column, and then the group's

COLUMNS = (
    Column("events", "Count"),
    *shown("n"),
    Column("bound_lower", "Rate if all were no", form=Form.LIKE_ESTIMATE),
    Column("bound_upper", "Rate if all were yes", form=Form.LIKE_ESTIMATE),
)


def unanswered(audit: Audit, result: Result) -> Result:
    """The part "unanswered" of `gaps`, with each rate if the missing answers were all no or all yes (Manski 1990)."""
    rows = [row for factor in audit.factors for row in _rows(audit, factor)]
    title = "Share of each group with no readable answer, and the bounds that leaves on its rate"
    return result.derive("unanswered", title, long_table(result.context.by, rows), variance=(), columns=COLUMNS)


def _rows(audit: Audit, factor: Factor) -> Iterator[Row]:
    sample, real = audit.sample, audit.used(slice(None))
    keys = [Factor(each.name, each.codes[real], each.levels) for each in (*sample.cells.factors, factor)]
    answered, events, unranked = (
        _totals(keys, values) for values in (None, sample.favour[real], np.isinf(sample.marked[real]))
    )
    missing, refused = Counter[Key](), None
    if (lost := sample.unanswered) is not None and factor.name in lost.reading.columns:
        missing = _lost_totals(lost, keys)
        if lost.settings.screen:
            is_refusal = lost.series("reply").cast(str) == ReplyKind.REFUSED.value
            refused = _lost_totals(lost.take(is_refusal.to_numpy()), keys)
    for key in sorted(answered | missing, key=lambda key: _order(keys, key)):
        asked = int(answered[key] + missing[key])
        row = _share(q.UNANSWERED, factor, key, missing[key], asked)
        if audit.has_rates:
            row.more |= {"bound_lower": events[key] / asked, "bound_upper": (events[key] + missing[key]) / asked}
        yield row
        if refused is not None:
            yield _share(q.REFUSED, factor, key, refused[key], asked)
        if sample.kind == "rank":
            yield _share(q.UNRANKED, factor, key, unranked[key], asked)


def _share(quantity: Quantity, factor: Factor, key: Key, count: float, asked: int) -> Row:
    more = {"estimate": count / asked, "events": int(count), "n": asked}
    return Row(quantity, factor.name, key[-1], key[:-1], more=more)


def _totals(keys: list[Factor], values: np.ndarray | None = None) -> Counter[Key]:
    """The number of rows, or the sum of `values`, at each combination of levels."""
    codes = renumber(cross(*(factor.codes for factor in keys)))[1]
    labels = [tuple(factor.levels[factor.codes[row]] for factor in keys) for row in first_rows(codes)]
    return Counter(dict(zip(labels, np.bincount(codes, values).tolist())))


def _lost_totals(lost: Columns, keys: list[Factor]) -> Counter[Key]:
    return _totals([lost.factor(key.name, blank=NOT_SHOWN) for key in keys]) if len(lost) else Counter()


def _order(keys: list[Factor], key: Key) -> list[int]:
    """As the levels are ordered, with any that were never answered last."""
    return [(*factor.levels, level).index(level) for factor, level in zip(keys, key)]
