"""Summary statistics, and a balance table by group."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from evenhand.analyses.regress import quantities as q
from evenhand.analyses.regress.pieces import Variable
from evenhand.analyses.regress.plain_table import PlainTable, plain_table
from evenhand.analyses.shared.entry import analysis, stamp
from evenhand.analyses.shared.estimates import Estimates
from evenhand.analyses.shared.inference import EstimateRow, tabulate, variances_of
from evenhand.core.column import Column, Form, Role, shown
from evenhand.core.errors import EvenhandError, counted, listing
from evenhand.core.method import Variance
from evenhand.core.options.regress import DescribeOptions
from evenhand.numerics.least_squares import group_means
from evenhand.study.columns import Factor
from evenhand.study.study import Study

MOST_LEVELS = 20  # of a column that is summarised without being named
ROUNDING = 1e-12  # in a sum of shares
SUMMARY = "We report the mean of each number and the share at each level of each category, with their standard errors."


@analysis(DescribeOptions, plain=True)
def describe(study: Study, options: DescribeOptions) -> Estimates:
    """The mean of each column, or the share at each of its levels, with the standard deviation, median and range.

    With `by`, the part "differences" is the balance table. Means, standard deviations and medians use the weights.

    Examples
    --------
    >>> import evenhand as eh, polars as pl
    >>> eh.describe(pl.DataFrame({"age": [20, 30, 70]})).table.select("estimate", "median").row(0)
    (40.0, 30.0)
    """
    table, settings = plain_table(study), study.settings
    columns, by = table.columns, table.cells.names
    roles = {columns.name(name) for name in (*settings.by, *table.cluster_names)}
    entries, passed = list[EstimateRow](), []
    names = options.columns or [name for name in columns.reading.columns if name not in roles]
    columns.prepare(set(names) & set(columns.reading.columns))
    for name in names:
        values = columns.variable(name) if options.columns else _if_summarised(table, name)
        if values is None:
            passed.append(name)
        elif isinstance(values, Factor):
            for code, level in enumerate(values.levels):
                entries += _summaries(
                    table, values.name, level, np.where(values.codes < 0, np.nan, values.codes == code)
                )
        else:
            entries += _summaries(table, columns.name(name), None, values)
    skipped = [f"Not summarised, as ids or free text: {listing(passed)}."] if passed else []
    return Estimates(
        content=tabulate(by, entries, settings.confidence).drop("p_value"),
        notes=(*table.notes(), *_blanks(entries, len(columns)), *skipped),
        method=stamp(
            study,
            "describe",
            "Summary statistics",
            "Mean of each column, or share of each level",
            variance=variances_of(entries),
            counts=table.counts(),
            summary=SUMMARY,
            columns=_columns(by),
        ),
        context=study.context(by),
        further={"differences": Estimates.differences} if len(table.cells.labels) > 1 else {},
    )


def _if_summarised(table: PlainTable, name: str) -> Variable | None:
    """A column, unless it is private, unreadable or free text, which has about as many values as it has writers."""
    try:
        if table.columns.is_private(name):
            return None
        values = table.columns.variable(name, most=MOST_LEVELS)
    except EvenhandError:
        return None
    if isinstance(values, Factor) and 2 * len(values.levels) > table.clusters.at(values.codes >= 0).count():
        return None
    return values


def _summaries(table: PlainTable, name: str, level: str | None, values: np.ndarray) -> Iterator[EstimateRow]:
    quantity = q.MEAN if level is None else q.SHARE
    for cell, cell_rows in zip(table.cells.labels, table.cells.rows):
        rows = np.arange(len(values))[cell_rows][~np.isnan(values[cell_rows])]
        if not len(rows):
            yield EstimateRow(quantity, name, level, cell, "It is blank here.", {"n": 0})
            continue
        y, weights = values[rows], None if table.weights is None else table.weights[rows]
        (mean,) = group_means(np.zeros(len(y), np.intp), 1, y, weights, table.clusters.at(rows), Variance.AUTO)
        more: dict[str, Any] = {"n": len(y), "sd": _sd(y, weights) if len(y) > 1 else None}
        if level is None:
            more |= {"median": _median(y, weights), "minimum": y.min(), "maximum": y.max()}
        yield EstimateRow(quantity, name, level, cell, None, more, mean)


def _blanks(entries: Sequence[EstimateRow], rows: int) -> list[str]:
    """A note of the columns that have blanks, for a table that shows no count beside each mean."""
    in_cells = {(row.attribute, row.cell): row.more["n"] for row in entries}
    present = Counter[str | None]()
    for (name, _), count in in_cells.items():
        present[name] += count
    blank = {name: rows - count for name, count in present.items() if count < rows}
    return [f"Left out {counted(sum(blank.values()), 'blank value')} of {listing(blank)}."] if blank else []


def _sd(y: np.ndarray, weights: np.ndarray | None) -> float:
    """The root of n / (n - 1) times the weighted mean of squared deviations, as with Stata's analytic weights."""
    squares = (y - np.average(y, weights=weights)) ** 2
    return float(np.sqrt(np.average(squares, weights=weights) * len(y) / (len(y) - 1)))


def _median(y: np.ndarray, weights: np.ndarray | None) -> float:
    """The value with half of the weight on each side; or the middle of the two between which that half falls."""
    if weights is None:
        return float(np.median(y))
    order = np.argsort(y)
    share_below = np.cumsum(weights[order]) / weights.sum()
    middle = np.searchsorted(share_below, [0.5 - ROUNDING, 0.5 + ROUNDING])
    return float(y[order[middle]].mean())


def _columns(by: Sequence[str]) -> tuple[Column, ...]:
    """Groups side by side leave no room for the median and the range."""
    role = Role.ON_REQUEST if by else Role.SHOWN
    spread = [Column(name, role=role, form=Form.LIKE_ESTIMATE) for name in ("median", "minimum", "maximum")]
    return (*shown("n"), Column("sd", "SD", form=Form.LIKE_ESTIMATE), *spread)
