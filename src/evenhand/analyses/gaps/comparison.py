"""The groups of one attribute in one cell, compared by least squares with some things held fixed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evenhand.analyses.gaps.held import Held, Why
from evenhand.analyses.gaps.rivals import AgainstAllRivals
from evenhand.analyses.shared.subgroups import Subgroup
from evenhand.analyses.shared.terms import attribute_terms, level_terms
from evenhand.core.method import Variance
from evenhand.core.rows import Cell
from evenhand.numerics.clusters import Clusters
from evenhand.numerics.design import Coded
from evenhand.numerics.estimate import Estimate
from evenhand.numerics.grouping import cross, renumber
from evenhand.numerics.least_squares import Solved, least_squares
from evenhand.numerics.residuals import cuts_across
from evenhand.study.columns import Factor
from evenhand.study.sample import Attribute

ROUNDING = 1e-10  # a column that centring leaves smaller than this did not vary within strata


@dataclass(frozen=True, eq=False)
class Comparison:
    """The fit of y = b[group] + the effects of what is held fixed.

    Attributes
    ----------
    held
        What the design requires to be held fixed.
    covariates
        What else the regression holds fixed.
    blocks
        Sets of rows that differ only in the group. Comparing within them removes their noise from the errors.
    logit
        Gives the rates and gaps in place of least squares, where they would depend on the rivals that were drawn.
    """

    group: Subgroup
    factor: Factor
    held: Sequence[Held] = ()
    covariates: Sequence[Attribute] = ()
    blocks: Factor | None = None
    logit: AgainstAllRivals | None = None

    @property
    def attribute(self) -> str:
        return self.factor.name

    @property
    def cell(self) -> Cell:
        return self.group.cell

    @property
    def held_fixed(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.held)

    @property
    def is_raw(self) -> bool:
        return not (self.held or self.covariates or self.blocks or self.logit)

    @cached_property
    def counts(self) -> dict[str, int]:
        """The rows of each level."""
        return dict(zip(self.factor.levels, np.bincount(self._codes, minlength=self._size).tolist()))

    @cached_property
    def means(self) -> dict[str, Estimate | None]:
        """Each level's rate, had it the same mix of what is held fixed as all the groups together.

        That is the overall rate plus b[level] - sum_k share_k b[k]. If the groups fall into sets that cannot be
        compared, the largest set has rates and the others have None.
        """
        if self.logit:
            return self.logit.means
        found: dict[str, Estimate | None] = dict.fromkeys(self.factor.levels)
        if self._solved is None:
            return found
        if self.is_raw:
            return dict(zip(self.factor.levels, self._solved.estimates(self._unit)))
        inside = self._comparable()
        if inside.sum() < 2:
            return found
        weights = self._weights * inside[self._codes]
        if self._strata is None:
            rest = self._design().project(weights) / weights.sum()
            rest[: self._size] = 0
            return dict(zip(self.factor.levels, self._solved.estimates(self._unit + rest)))
        # Centring within strata took the overall rate out of the fit.
        shares = np.bincount(self._codes, weights, self._size) / weights.sum()
        (overall,), _ = self.group.level_means(np.where(inside[self.factor.codes], 0, -1), 1)
        for level, distance in zip(self.factor.levels, self._solved.estimates(self._unit - shares @ self._unit)):
            found[level] = overall + distance if overall and distance else None
        return found

    def contrast(self, level: str, versus: str) -> Estimate | None:
        """The gap between two levels, or None if the design does not identify it."""
        if self.logit:
            return self.logit.contrast(level, versus)
        if self._solved is None or not (self.counts[level] and self.counts[versus]):
            return None
        first, second = (self._unit[self.factor.levels.index(each)] for each in (level, versus))
        return self._solved.estimate(first - second)

    def rates(self, level: str, versus: str) -> tuple[Estimate | None, Estimate | None]:
        """The two rates whose difference is that gap."""
        return self.means[level], self.means[versus]

    def regression(self, more: Sequence[np.ndarray] = (), without: str | None = None) -> Solved | None:
        """The fit, with `more` columns last, and not holding `without` fixed. None if there are no rows."""
        sample, rows = self.group.sample, self.group.rows
        if not len(self._codes):
            return None
        y, design = sample.favour[rows], self._design(more, without)
        weights, method = sample.weights_at(rows), self.group.method
        clusters = replace(sample.clusters_at(rows), rotations=self._rotations)
        if self._strata is None:
            return least_squares(design, y, weights, clusters, method)
        strata, within = self._strata, self._within_strata(y)
        if self._names_split_strata(clusters, strata):
            return least_squares(design, within, weights, replace(clusters, blocks=strata), method, uncentred=y)
        return least_squares(design, within, weights, clusters, method, strata, uncentred=y)

    def _names_split_strata(self, clusters: Clusters, strata: np.ndarray) -> bool:
        """Whether clusters such as names cut across small strata, to whose other rows centring hands their effects.

        Strata are small if they lie within the clusters of another way, as within documents, or if they are blocks.
        """
        splits = [cuts_across(codes, strata) for codes in clusters.ways]
        if clusters.sets is not None or not any(splits):
            return False
        return not all(splits) or (self.blocks is not None and clusters.count() < len(strata))

    @cached_property
    def _rotations(self) -> np.ndarray | None:
        """The blocks, if they are runs of whole choices that both ways of clustering cut across."""
        clusters = self.group.sample.clusters
        if self.blocks is None or clusters.sets is None or self.group.method != Variance.AUTO:
            return None
        both_cut = all(cuts_across(codes, clusters.sets) for codes in clusters.ways)
        whole = not cuts_across(self.blocks.codes, clusters.sets)
        return self.blocks.codes[self.group.rows] if both_cut and whole else None

    def _design(self, more: Sequence[np.ndarray] = (), without: str | None = None) -> Coded:
        sample, rows = self.group.sample, self.group.rows
        modelled = [each.variable for each in self.held if each.why is not Why.STRATA]
        modelled += [each for each in self.covariates if each.name not in self.held_fixed]
        modelled = [each for each in modelled if each.name != without]
        if self._strata is not None:
            terms = [*level_terms(self.factor, first=0), *attribute_terms(sample, modelled, centred=True, scaled=True)]
            columns = [*(term.column(rows) for term in terms), *more]
            return Coded([0 * self._strata], [1], [self._within_strata(column) for column in columns])
        factors = [self.factor, *(each for each in modelled if isinstance(each, Factor))]
        numeric = [each for each in modelled if not isinstance(each, Factor)]
        slopes = [term.column(rows) * 1.0 for term in attribute_terms(sample, numeric, centred=True, scaled=True)]
        return Coded([f.codes[rows] for f in factors], [len(f.levels) for f in factors], [*slopes, *more])

    def _comparable(self) -> np.ndarray:
        """Of the sets of levels whose gaps are all identified, that with the most rows."""
        assert self._solved is not None
        counts = np.array(list(self.counts.values()))
        waiting, sets = counts > 0, []
        while waiting.any():
            sets.append(waiting & self._solved.basis.estimable(self._unit - self._unit[waiting.argmax()]))
            waiting = waiting & ~sets[-1]
        return max(sets, key=lambda inside: (inside.sum() > 1, counts @ inside))

    @cached_property
    def _solved(self) -> Solved | None:
        return self.regression()

    @cached_property
    def _unit(self) -> np.ndarray:
        """For each level, the contrast that picks out its b. Within strata, a constant comes first."""
        assert self._solved is not None
        return np.eye(self._size, len(self._solved.basis.scale), 0 if self._strata is None else 1)

    @cached_property
    def _strata(self) -> np.ndarray | None:
        absorbed = [each.variable for each in self.held if each.why is Why.STRATA]
        if self._rotations is None and self.blocks is not None:
            absorbed.append(self.blocks)
        codes = [each.codes[self.group.rows] for each in absorbed if isinstance(each, Factor)]
        return renumber(cross(*codes))[1] if codes else None

    def _within_strata(self, values: np.ndarray) -> np.ndarray:
        strata, weights = self._strata, self._weights
        assert strata is not None
        centred = values - (np.bincount(strata, weights * values) / np.bincount(strata, weights))[strata]
        return centred if np.abs(centred).max() > ROUNDING else 0 * centred

    @property
    def _size(self) -> int:
        return len(self.factor.levels)

    @cached_property
    def _codes(self) -> np.ndarray:
        return self.factor.codes[self.group.rows]

    @cached_property
    def _weights(self) -> np.ndarray:
        return self.group.sample.unit_weights()[self.group.rows]
