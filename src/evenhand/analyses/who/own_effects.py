"""Each respondent's own, very noisy, estimate of some effects; and regressions of those on respondents' traits."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from evenhand.analyses.shared.inference import EstimateRow
from evenhand.analyses.who.effects import Effects
from evenhand.numerics.estimate import Estimate
from evenhand.numerics.grouping import first_rows, renumber
from evenhand.numerics.ratios import Members, ratios_of_sums
from evenhand.study.columns import Factor
from evenhand.study.randomisation.restrictions import FALSE_ALARM
from evenhand.study.sample import Attribute

ROUNDING = 1e-12  # information below this part of the whole is the rounding error of none


class OwnEffects:
    """Respondent i's effect, less the mean effect, is estimated by d_i / h_i, with a precision that grows with h_i.

    Least squares of that on a trait, weighted by h, is to first order the coefficient of the interaction in a
    regression of the outcome on the attributes, the trait and their products. It takes no further pass over the rows.

    Attributes
    ----------
    d, h, a
        Of shape (respondents, effects): the weighted sums over a respondent's rows of a_j e_j, of a_j^2 / mean(a^2)
        and of a_j, with a_j and e_j as in `effects`.
    """

    def __init__(self, effects: Effects, rows: Sequence[EstimateRow]) -> None:
        self.effects, self.rows = effects, rows
        respondent, weights = effects.respondent, effects.weights
        self.weight = np.bincount(respondent, weights)
        self.mean_residual = np.bincount(respondent, weights * effects.residuals) / self.weight
        starts = first_rows(respondent)
        self.d, self.h, self.a = np.empty((3, len(starts), len(rows)))
        for k, row in enumerate(rows):
            a = effects.row_weights(row)
            weighted = a * weights
            self.a[:, k] = np.add.reduceat(weighted, starts)
            self.d[:, k] = np.add.reduceat(weighted * effects.residuals, starts)
            self.h[:, k] = np.add.reduceat(weighted * a, starts)
        self.h *= self.weight.sum() / self.h.sum(axis=0)
        self.h[self.h < ROUNDING * self.weight[:, None]] = 0

    def shown_differently(self, trait: Attribute) -> bool:
        """Whether the levels shown depend on a trait t: whether sum_i (t_i - m) a_i is not zero."""
        respondents = self.effects.respondents
        if isinstance(trait, Factor):
            codes = renumber(trait.codes[respondents])[1]
            groups = Members(codes)
            totals, squares = groups.sums(self.a), groups.sums(self.a**2)
        else:
            t = trait.values[respondents] - np.average(trait.values[respondents], weights=self.weight)
            totals, squares = t @ self.a, t**2 @ self.a**2
        # Where levels are balanced within respondents, the a_i are rounding errors.
        floor = ROUNDING * self.weight.sum() * (1 if isinstance(trait, Factor) else np.mean(t**2))
        return bool((totals**2 > ndtri(FALSE_ALARM / (2 * totals.size)) ** 2 * squares + floor).any())

    def slopes(self, trait: np.ndarray) -> list[Estimate | None]:
        """Each effect's slope on a numeric trait: b = sum (t - m) d / sum (t - m)^2 h, with m the h-weighted mean."""
        if not np.ptp(trait):
            return [None] * len(self.rows)
        t, sums = trait - np.average(trait, weights=self.weight), self.effects.members.sums
        general = t * ((self.weight * t) @ self.mean_residual / (self.weight @ t**2))
        # For each cluster, the sums of h, h t and h t^2; and of d and d t, once the trait's main effect is out.
        h, ht, htt = (sums(self.h, t**power) for power in range(3))
        d, dt = (sums(self.d, t**power) - sums(self.a, general * t**power) for power in range(2))
        centre, intercept = ht.sum(axis=0) / h.sum(axis=0), d.sum(axis=0) / h.sum(axis=0)
        information = htt - 2 * centre * ht + centre**2 * h
        information *= information.sum(axis=0) > ROUNDING * htt.sum(axis=0)
        totals = dt - centre * d - intercept * (ht - centre * h)
        return ratios_of_sums(totals, information, self.effects.members.ids)

    def group_means(self, groups: np.ndarray, count: int) -> list[list[Estimate | None]]:
        """For each effect, its distance from the mean effect in each group of respondents."""
        members = self.effects.members
        totals, information = np.zeros((2, len(members.ids), len(self.rows), count))
        for group in np.unique(groups):
            inside = groups == group
            general = np.average(self.mean_residual, weights=self.weight * inside)
            totals[..., group] = members.sums(self.d, inside) - general * members.sums(self.a, inside)
            information[..., group] = members.sums(self.h, inside)
        shape = len(members.ids), -1
        found = ratios_of_sums(totals.reshape(shape), information.reshape(shape), members.ids)
        return [found[start : start + count] for start in range(0, len(found), count)]
