"""Attributes that must be modelled together, and contrasts averaged over the strata that they form."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.core import limits
from evenhand.core.errors import listing
from evenhand.numerics.grouping import cross, renumber
from evenhand.study.columns import Factor

Corner = tuple[float, Mapping[str, int]]  # a sign, and a level of some of the attributes
# A combination is rare if it has fewer rows than this, and under this part of the average combination's.
RARE_ROWS, RARE_SHARE = 10, 0.1
# The residuals of a combination with n rows show only (n - 1) / n of its variance, and those of a single row none.
LEAST_ROWS = 4
MOST_COMBINATIONS = 1000 * limits.COEFFICIENTS  # those that never occur included


@dataclass(frozen=True)
class Block:
    """Attributes linked by restrictions or interactions, as one factor whose levels are their combinations."""

    factors: tuple[Factor, ...]
    codes: np.ndarray
    size: int
    index: np.ndarray  # an axis for each attribute: the combination's code, or -1 if it never occurs

    @cached_property
    def rows(self) -> np.ndarray:
        """Of each combination, in the whole sample."""
        return np.bincount(self.codes, minlength=self.size)

    @property
    def is_lopsided(self) -> bool:
        """Whether rare combinations would give most of the variance, sum 1/n, of an average with equal weights."""
        rare = self.rows < min(RARE_ROWS, RARE_SHARE * self.rows.mean())
        return bool(np.average(rare, weights=1 / self.rows) > 0.5)

    def contrast(
        self, corners: Sequence[Corner], counts: np.ndarray, shares: Mapping[str, np.ndarray], *, by_overlap: bool
    ) -> tuple[np.ndarray, int]:
        """The signed sum of `corners`, averaged over the strata of the other attributes in which all corners occur.

        Strata weigh equally, or by the target `shares` of their levels. `by_overlap`, they weigh 1 / sum(1 / n) over
        the corners' rows n (Li, Morgan and Zaslavsky 2018), and each corner needs a few. Returns the contrast and the
        strata used.
        """
        free = [factor for factor in self.factors if factor.name not in corners[0][1]]
        cells = [self.index[tuple(at.get(f.name, slice(None)) for f in self.factors)].ravel() for _, at in corners]
        weight = np.ones(1)
        for factor in free:
            weight = np.outer(weight, shares.get(factor.name, np.ones(len(factor.levels)))).ravel()
        least = 1
        if by_overlap:
            weight, least = 1 / np.sum([1 / self.rows[cell] for cell in cells], axis=0), LEAST_ROWS
        used = np.all([(cell >= 0) & (counts[cell] >= least) for cell in cells], axis=0) & (weight > 0)
        contrast = np.zeros(self.size)
        for (sign, _), cell in zip(corners, cells):
            contrast[cell[used]] += sign * weight[used] / max(weight[used].sum(), 1e-300)
        return contrast, int(used.sum())

    def by_level(self, name: str) -> np.ndarray:
        """`index`, with a row for each level of one attribute and a column for each stratum of the others."""
        axis = [factor.name for factor in self.factors].index(name)
        return np.moveaxis(self.index, axis, 0).reshape(self.index.shape[axis], -1)

    def count(self, at: Mapping[str, int], counts: np.ndarray) -> int:
        """The rows that have the given levels."""
        cells = np.asarray(self.index[tuple(at.get(factor.name, slice(None)) for factor in self.factors)])
        return int(counts[cells[cells >= 0]].sum())


def link(factors: Sequence[Factor], links: Iterable[Iterable[str]]) -> list[Block]:
    """Join the attributes that any of `links` connects. Rows with no level (opt-outs) get an arbitrary code."""
    return [_block(members) for members in linked_factors(factors, links)]


def can_link(factors: Sequence[Factor], links: Iterable[Iterable[str]]) -> bool:
    """Whether `link` would stay within the limits of a fit."""
    return all(
        math.prod(len(factor.levels) for factor in members) <= MOST_COMBINATIONS
        and cross(*(factor.codes + 1 for factor in members)).max() < limits.COEFFICIENTS
        for members in linked_factors(factors, links)
        if len(members) > 1
    )


def linked_factors(factors: Sequence[Factor], links: Iterable[Iterable[str]]) -> list[tuple[Factor, ...]]:
    """The factors, in the sets that `links` connect."""
    place = {factor.name: i for i, factor in enumerate(factors)}
    sets = linked_sets(len(factors), ([place[name] for name in names] for names in links))
    return [tuple(factors[i] for i in members) for members in sets]


def linked_sets(count: int, links: Iterable[Iterable[int]]) -> list[list[int]]:
    """The numbers below `count`, in the sets that `links` connect."""
    group = list(range(count))
    for members in links:
        joined = {group[i] for i in members}
        group = [min(joined) if number in joined else number for number in group]
    return [[i for i in range(count) if group[i] == number] for number in sorted(set(group))]


def _block(factors: tuple[Factor, ...]) -> Block:
    shape = tuple(len(factor.levels) for factor in factors)
    if len(factors) == 1:
        return Block(factors, factors[0].codes, shape[0], np.arange(shape[0]))
    what = f"combinations of the linked attributes {listing(factor.name for factor in factors)}"
    remedy = 'Use fewer interactions or attributes; restrictions = "ignore" gives the naive estimates.'
    limits.check(math.prod(shape), MOST_COMBINATIONS, what, remedy)
    present, codes = renumber(np.ravel_multi_index(tuple(factor.codes for factor in factors), shape, mode="clip"))
    limits.check(len(present), limits.COEFFICIENTS, what, remedy)
    index = np.full(math.prod(shape), -1)
    index[present] = np.arange(len(present))
    return Block(factors, codes, len(present), index.reshape(shape))
