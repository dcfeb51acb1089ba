"""A study's data as a plain table of variables, for the analyses that need no roles."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.analyses.regress.pieces import Piece
from evenhand.analyses.shared.terms import INTERCEPT
from evenhand.core import limits
from evenhand.core.errors import DataError, SettingsError
from evenhand.core.labels import find, folded
from evenhand.core.ledger import LeftOut, left_out
from evenhand.core.method import CellCounts, Counts
from evenhand.numerics.clusters import Clusters
from evenhand.study.attributes import same_name
from evenhand.study.build import code_cells, code_clusters, read_weights
from evenhand.study.columns import Columns
from evenhand.study.ids import are_blank
from evenhand.study.keep import kept_rows
from evenhand.study.sample import Cells
from evenhand.study.study import Study


@dataclass(frozen=True)
class PlainTable:
    """The rows on which some variables are all present. `weights` have mean 1, or are None."""

    columns: Columns
    cells: Cells
    clusters: Clusters
    weights: np.ndarray | None
    ledger: tuple[LeftOut, ...]
    cluster_names: list[str]

    def counts(self) -> Counts:
        weights, clusters, cells = self.columns.settings.weights, self.clusters.count(), self.cells
        members = [self.clusters.at(rows) for rows in cells.rows] if cells.names else []
        in_cells = tuple(CellCounts(cell, len(own.ways[0]), own.count()) for cell, own in zip(cells.labels, members))
        return Counts(len(self.columns), self.cluster_names, clusters, weights, self.ledger, cells.levels, in_cells)

    def notes(self) -> list[str]:
        return list(self.columns.account(self.ledger))


def plain_table(study: Study, variables: Iterable[str] = (), ids: Sequence[str] = ()) -> PlainTable:
    """The rows in use that have these `variables` and `ids`, `by` and the weights. Rows are the default cluster."""
    settings = study.settings
    columns, ledger = (study.sample.columns, study.ledger) if settings.outcome else kept_rows(study.columns)
    _check_display(columns)

    def leave_out(blank: np.ndarray, reason: str) -> None:
        nonlocal columns, ledger
        if blank.all():
            raise DataError(f"No rows are left: {reason} in all that remain.")
        columns, ledger = columns.take(~blank), ledger + left_out(reason, int(np.count_nonzero(blank)))

    for name in filter(lambda name: _may_be_blank(columns, name), variables):
        numbers = columns.holds_numbers(name)
        blank = np.isnan(columns.numbers(name)) if numbers else _has_no_level(columns, name)
        leave_out(blank, f"'{name}' is blank")
    for name in filter(lambda name: _may_be_blank(columns, name), ids):
        leave_out(are_blank(columns, columns.name(name), "unit"), f"'{name}' is blank")
    for name in settings.by:
        leave_out(_has_no_level(columns, name), f"'{name}' is blank")
    weights = None
    if settings.weights:
        leave_out(~(read_weights(columns, settings.weights) > 0), f"'{settings.weights}' is blank or zero")
        weights = read_weights(columns, settings.weights)
        weights = weights / weights.mean()
    names = settings.cluster or ([settings.respondent] if settings.respondent else [])
    clusters = code_clusters(columns, names) or Clusters.of(np.arange(len(columns)))
    return PlainTable(columns, code_cells(columns, settings.by), clusters, weights, ledger, names)


def _check_display(columns: Columns) -> None:
    """Refuse an order or a display name for what is no column. A formula's term in the columns may have a name too."""
    settings = columns.settings
    known = [*columns.reading.columns, *map(same_name, settings.same_as_me), INTERCEPT]
    for name in (*settings.labels, *settings.level_labels, *settings.levels, *settings.numeric):
        if folded(name) not in map(folded, known):
            for read in _columns_of_term(name):
                find(read, known, "column")


def _columns_of_term(text: str) -> Sequence[str]:
    try:
        piece = Piece.read(text)
    except (SyntaxError, SettingsError):
        return [text]
    return piece.names if text.endswith(")") and not piece.categorical else [text]


def _may_be_blank(columns: Columns, name: str) -> bool:
    """False for a complete column of integers, which spares a pass over the rows."""
    series = columns.reading.frame[columns.name(name)]
    return bool(columns.settings.missing) or series.has_nulls() or not series.dtype.is_integer()


def _has_no_level(columns: Columns, name: str) -> np.ndarray:
    return columns.factor(name, most=limits.COEFFICIENTS).codes < 0
