"""The rows of `tastes`: how each is computed from the draws, and which the data cannot support."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from scipy.special import ndtr

from evenhand.analyses.shared.posterior import Recipe
from evenhand.analyses.shared.terms import INTERCEPT, Term, with_references
from evenhand.analyses.who import taste_quantities as q
from evenhand.analyses.who.rivals import UNKNOWN
from evenhand.analyses.who.taste_design import TasteDesign, at_cell
from evenhand.core.context import Condition
from evenhand.core.rows import LongTable, Row, Status

NOT_NORMAL = "Withheld: it assumes that this taste is normal across respondents, which the data reject. Use camps."
VAGUE = "Too few tasks to learn this spread: the data allow next to none, or a large one."
# A spread is vague if its interval runs from under a fifth of its top to over half a log-odds.
VAGUE_RATIO, LARGE_SPREAD = 5, 0.5
POPULATION = 200  # respondents over whose covariates a share is averaged


def recipes(design: TasteDesign, size: float | None) -> Iterator[Recipe]:
    """Each row, with the function that gives its draws from the sampler's."""
    utility, shifters = design.utility, design.shifters
    sample, units = utility.sample, utility.units
    everyone = np.eye(len(shifters))[0]
    patterns, counts = np.unique(design.population(POPULATION), axis=0, return_counts=True)

    def mean(j: int, values: np.ndarray, draws: np.ndarray) -> np.ndarray:
        places = {p: place for p in range(len(shifters)) if (place := design.parameter(j, p)) is not None}
        return np.tensordot(values[..., list(places)], draws[list(places.values())], 1) * units[j]

    def sd(j: int, draws: np.ndarray) -> np.ndarray:
        k = design.random.index(j)
        return np.sqrt(design.covariance(draws)[k, k]) * units[j]

    def share(j: int, sign: int, beyond: float, draws: np.ndarray) -> np.ndarray:
        """P(sign * taste > beyond) = Phi((sign * mean - beyond) / sd), averaged over respondents' covariates."""
        return np.average(ndtr((sign * mean(j, patterns, draws) - beyond) / sd(j, draws)), axis=0, weights=counts)

    def recipe(row: Row, j: int, values: np.ndarray, compute: Callable[[np.ndarray], np.ndarray]) -> Recipe:
        if design.known[j, values != 0].all():
            return row, compute
        return replace(row, note=UNKNOWN, status=Status.NOT_ESTIMABLE), None

    cells = {cell: at_cell(shifters, sample.cells.names, cell) for cell in sample.cells.labels if cell}
    for cell, values in ({(): everyone} | cells).items():
        for j, attribute, level in with_references(sample, utility.listed):
            if j is None:
                yield Row(q.MEAN, attribute, level, cell, status=Status.REFERENCE), None
            else:
                yield recipe(Row(q.MEAN, attribute, level, cell), j, values, partial(mean, j, values))
    for j, term in zip(design.random, design.varying):
        yield recipe(Row(q.SD, term.attribute, term.level), j, everyone, partial(sd, j))
    tails = {q.SHARE_POSITIVE: (1, 0.0), q.SHARE_NEGATIVE: (-1, 0.0)}
    if size:
        tails |= {q.SHARE_ABOVE: (1, size), q.SHARE_BELOW: (-1, size)}
    for quantity, tail in tails.items():
        for j, term in zip(design.random, design.varying):
            if term.attribute != INTERCEPT:  # nobody favours or penalises a constant
                yield recipe(Row(quantity, term.attribute, term.level), j, everyone, partial(share, j, *tail))
    for p, shifter in list(enumerate(shifters))[1:]:
        step = np.eye(len(shifters))[p] / shifter.scale
        for j, term in enumerate(utility.listed):
            row = Row(q.SHIFT, term.attribute, term.level, more={"given": Condition(shifter.attribute, shifter.level)})
            yield recipe(row, j, step, partial(mean, j, step))


def without_shares(table: LongTable, draws: np.ndarray, terms: list[Term]) -> tuple[LongTable, np.ndarray]:
    """The table and its draws, with a reason in place of each share that takes these terms' tastes to be normal."""
    named = {(term.attribute, term.level) for term in terms}
    withheld = np.array([row.quantity in q.NORMAL_SHARES and (row.attribute, row.level) in named for row in table.rows])
    blanked = table.frame.with_columns(pl.when(pl.Series(~withheld)).then(pl.col(pl.Float64)))
    table = _noted(LongTable(blanked, table.rows), withheld, NOT_NORMAL, Status.NOT_ESTIMABLE)
    return table, np.where(withheld[:, None, None], np.nan, draws)


def flag_vague_spreads(table: LongTable, units: np.ndarray) -> tuple[LongTable, list[str]]:
    """The table with a note on each vague spread, and their attributes. `units` are those of the varying terms."""
    spreads = np.array([row.quantity == q.SD for row in table.rows])
    lower, upper = (table.frame[end].to_numpy()[spreads] / units for end in ("lower", "upper"))
    vague = np.zeros(len(spreads), bool)
    vague[spreads] = (lower < upper / VAGUE_RATIO) & (upper > LARGE_SPREAD)
    names = table.frame["attribute"].filter(vague).unique(maintain_order=True).to_list()
    return _noted(table, vague, VAGUE, Status.ESTIMATED), names


def _noted(table: LongTable, where: np.ndarray, note: str, status: Status) -> LongTable:
    rows = [replace(row, note=note, status=status) if here else row for row, here in zip(table.rows, where)]
    return LongTable(table.frame.with_columns(note=pl.Series([row.note for row in rows], dtype=pl.String)), rows)
