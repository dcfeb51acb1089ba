"""The regression behind AMCEs and adjusted means: its columns, its fit in one cell, and contrasts of that fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evenhand.analyses.marginal.factorial import AveragedLogit, Factorial, averaged_logit, factorial_of
from evenhand.analyses.marginal.strata import Corner
from evenhand.analyses.marginal.terms import Terms
from evenhand.analyses.shared.subgroups import EMPTY, Subgroup
from evenhand.numerics.clusters import Clusters
from evenhand.numerics.design import Coded
from evenhand.numerics.estimate import Estimate
from evenhand.numerics.least_squares import Solved, least_squares
from evenhand.study.randomisation.fixed_sets import FixedSet
from evenhand.study.sample import Rows, Sample

NO_REFERENCE = "Not estimable: no profile here has the level that it is compared with."
NO_STRATUM = "Not estimable: no two profiles differ in these levels alone, since other attributes always change too."
THIN_STRATA = "Not estimable: too few profiles differ in these levels alone, since other attributes change too."
NOT_IDENTIFIED = "Not estimable: here it does not vary, or other attributes determine it."


class Contrast(NamedTuple):
    """A weight for each column of the design, or else the reason for having none."""

    weights: np.ndarray | None
    reason: str | None = None
    strata: int | None = None  # how many it averages over, if its attribute is crossed with others


@dataclass(frozen=True, eq=False)
class Model:
    """What to fit in every cell.

    Attributes
    ----------
    used
        Whether each row takes part; None for all.
    population
        Target shares of some attributes' levels.
    fixed_set
        The few vignettes or tasks that were shown, if so. Means are then averaged over the full factorial.
    by_logit
        Whether choices are fitted by a conditional logit, and not by least squares.
    by_overlap
        The attributes whose strata weigh by their rows, since equal weights would rest on a few rare combinations.
    spent
        The number of coefficients that CR1 allows for, if not all.
    """

    sample: Sample
    terms: Terms
    clusters: Clusters
    weights: np.ndarray | None
    used: np.ndarray | None = None
    population: Mapping[str, np.ndarray] = field(default_factory=dict)
    fixed_set: FixedSet | None = None
    by_logit: bool = False
    by_overlap: Sequence[str] = ()
    spent: int | None = None

    @cached_property
    def factorial(self) -> Factorial:
        return factorial_of(self.sample, self.terms, self.population, uniform=self.fixed_set is not None)


@dataclass(frozen=True, eq=False)
class CellFit:
    """A model in one cell. It is fitted when an estimate is first asked for."""

    model: Model
    group: Subgroup

    @cached_property
    def rows(self) -> Rows:
        rows, used = self.group.rows, self.model.used
        return rows if used is None else np.arange(len(used))[rows][used[rows]]

    @cached_property
    def design(self) -> Coded:
        return self.model.terms.design(self.model.sample, self.rows)

    @cached_property
    def counts(self) -> np.ndarray:
        """The rows at each code of each block."""
        return self.design.counts()

    @property
    def size(self) -> int:
        return self.design.height

    @cached_property
    def average_profile(self) -> np.ndarray:
        """The mean of each column over the profiles that estimates are averaged over.

        Those are the profiles shown, unless there is a factorial whose mean the fit identifies. It does not where
        some attributes determine another, as the dummies of one brand do.
        """
        if self.model.by_logit or self.model.fixed_set:
            profile = self.model.factorial.within(self.counts).mean()
            if self.estimates([Contrast(profile)])[0]:
                return profile
        weights = np.ones(self.size) if self.model.weights is None else self.model.weights[self.rows]
        return self.design.project(weights) / max(weights.sum(), 1e-300)

    def count(self, at: Mapping[str, int]) -> int:
        """The rows that have the given levels, of attributes in one block."""
        block, columns = self.model.terms.block_of(next(iter(at)))
        return block.count(at, self.counts[columns])

    def contrast(self, corners: Sequence[Corner]) -> Contrast:
        """The signed sum of the means at some levels, over the strata in which they all occur."""
        if not self.count(corners[0][1]):
            return Contrast(None, EMPTY)
        if not all(self.count(at) for _, at in corners[1:]):
            return Contrast(None, NO_REFERENCE)
        model, name = self.model, next(iter(corners[0][1]))
        block, columns = model.terms.block_of(name)
        weights = np.zeros(self.design.width)
        weights[columns], strata = block.contrast(
            corners, self.counts[columns], model.population, by_overlap=name in model.by_overlap
        )
        if not strata:
            return Contrast(None, THIN_STRATA if name in model.by_overlap else NO_STRATUM, 0)
        return Contrast(weights, None, strata)

    def mean_at(self, name: str, weights: np.ndarray) -> Contrast:
        """The mean of the average profile, with the block of one attribute set to its part of `weights`."""
        profile, columns = self.average_profile.copy(), self.model.terms.block_of(name)[1]
        profile[columns] = weights[columns]
        return Contrast(profile)

    def slope(self, column: int) -> Contrast:
        return Contrast(np.eye(1, self.design.width, column)[0]) if self.size else Contrast(None, EMPTY)

    def estimates(self, contrasts: Sequence[Contrast]) -> list[Estimate | None]:
        """The estimate of each contrast that has weights, and that the design identifies."""
        weights = [each.weights for each in contrasts if each.weights is not None]
        if not weights or self.solution is None:
            return [None] * len(contrasts)
        found = iter(self.solution.estimates(np.array(weights)))
        return [None if each.weights is None else next(found) for each in contrasts]

    @cached_property
    def solution(self) -> Solved | AveragedLogit | None:
        """The fit; None if the cell has nothing to fit."""
        model, rows, method = self.model, self.rows, self.group.method
        if not self.size:
            return None
        if model.by_logit:
            factorial = model.factorial.within(self.counts)
            return averaged_logit(model.sample, model.terms, rows, factorial, model.clusters, method)
        weights = None if model.weights is None else model.weights[rows]
        y = model.sample.favour[rows]
        return least_squares(self.design, y, weights, model.clusters.at(rows), method, spent=model.spent)
