"""One attribute's levels in one cell, adjusted for the design: what needs no reference level."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.analyses.marginal.model import NO_STRATUM, NOT_IDENTIFIED, CellFit, Contrast
from evenhand.analyses.shared.subgroups import EMPTY
from evenhand.numerics.estimate import Estimate
from evenhand.study.columns import Factor


@dataclass(frozen=True)
class Levels:
    """The levels of a categorical attribute. Whatever the data cannot identify is None.

    Attributes
    ----------
    barred
        The reason for each level that has no effect by design.
    """

    fit: CellFit
    factor: Factor
    barred: dict[str, str]

    @cached_property
    def counts(self) -> dict[str, int]:
        """The profiles with each level."""
        block, columns = self.fit.model.terms.block_of(self.factor.name)
        counts = self.fit.counts[columns]
        if self.barred:  # their rows may take no part in the fit
            counts = np.bincount(self.factor.codes[self.fit.group.rows], minlength=len(self.factor.levels))
        elif len(block.factors) > 1:
            codes = block.by_level(self.factor.name)
            counts = np.where(codes >= 0, counts[codes], 0).sum(axis=1)
        return dict(zip(self.factor.levels, counts.tolist()))

    @cached_property
    def deviations(self) -> dict[str, Estimate | None]:
        """Each level's effect against the average level of the strata in which it occurs.

        With mu the mean at level k in stratum s, it is the sum over s of P(s | l) (mu_ls - sum_k P(k | s) mu_ks). All
        are zero if the attribute has no effect, whatever company the design gave its levels.
        """
        return dict(zip(self.factor.levels, self.fit.estimates(self._deviations)))

    @cached_property
    def means(self) -> dict[str, Estimate | None]:
        """The overall mean plus each level's deviation.

        Their differences are the AMCEs, unless the attribute is crossed with another: then see `rates`.
        """
        overall = self.fit.average_profile
        means = [each if each.weights is None else Contrast(overall + each.weights) for each in self._deviations]
        return dict(zip(self.factor.levels, self.fit.estimates(means)))

    def why_no_mean(self, level: str) -> str:
        """Why `means` has None for a level."""
        return self._deviations[self.factor.index(level)].reason or NOT_IDENTIFIED

    def contrast(self, level: str, versus: str) -> Estimate | None:
        """The AMCE of `level` with `versus` as the reference: over the strata in which both occur."""
        return self.fit.estimates([self.between(level, versus)])[0]

    def reason(self, level: str, versus: str) -> str:
        """Why `contrast` is None."""
        return self.between(level, versus).reason or NOT_IDENTIFIED

    def rates(self, level: str, versus: str) -> tuple[Estimate, Estimate] | None:
        """The adjusted means of two levels over the strata in which both occur, whose difference is `contrast`."""
        weights = self.between(level, versus).weights
        if weights is None:
            return None
        sides = [self.fit.mean_at(self.factor.name, np.maximum(sign * weights, 0)) for sign in (1, -1)]
        first, second = self.fit.estimates(sides)
        return (first, second) if first and second else None

    def between(self, level: str, versus: str) -> Contrast:
        """`contrast`, before it is estimated."""
        return self.between_codes(self.factor.index(level), self.factor.index(versus))

    def between_codes(self, level: int, versus: int) -> Contrast:
        name, labels = self.factor.name, self.factor.levels
        if reason := self.barred.get(labels[level]) or self.barred.get(labels[versus]):
            return Contrast(None, reason)
        if self._indicators is not None and self.counts[labels[level]] and self.counts[labels[versus]]:
            return Contrast(self._indicators[level] - self._indicators[versus])
        return self.fit.contrast([(1, {name: level}), (-1, {name: versus})])

    @cached_property
    def _indicators(self) -> np.ndarray | None:
        """Each level's own column of the design, if the attribute is crossed with no other."""
        block, columns = self.fit.model.terms.block_of(self.factor.name)
        return np.eye(block.size, self.fit.design.width, columns.start) if len(block.factors) == 1 else None

    @cached_property
    def _deviations(self) -> list[Contrast]:
        block, columns = self.fit.model.terms.block_of(self.factor.name)
        codes = block.by_level(self.factor.name)
        shares = np.where(codes >= 0, self.fit.average_profile[columns][codes], 0)  # (levels, strata)
        level_given_stratum = shares / np.maximum(shares.sum(axis=0), 1e-300)
        found = []
        for i, (level, own) in enumerate(zip(self.factor.levels, shares)):
            if level in self.barred or not self.counts[level] or not own.any():
                found.append(Contrast(None, self.barred.get(level, EMPTY)))
                continue
            if (level_given_stratum[i, own > 0] == 1).all() and np.count_nonzero(shares.any(axis=1)) > 1:
                found.append(Contrast(None, NO_STRATUM))
                continue
            table = (np.eye(len(shares), 1, -i) - level_given_stratum) * own / own.sum()
            weights = np.zeros(self.fit.design.width)
            weights[columns][codes[codes >= 0]] = table[codes >= 0]
            found.append(Contrast(weights))
        return found
