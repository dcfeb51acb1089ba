"""A free function of performance, common to all groups.

If evaluators' real rule is curved and the groups differ in accuracy, the linear model's group terms absorb the curve.
Adding this function leaves them only what differs between the groups at equal performance.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evenhand.analyses.shared.terms import Term
from evenhand.numerics.grouping import cross, first_rows

CURVE = "performance"
# Each coefficient has a normal penalty with standard deviation 2, which keeps that of a rare performance finite.
RIDGE = 0.25
MOST_KNOTS = 8  # for each of the two counts, so at most 64 coefficients


@dataclass(frozen=True)
class Curve:
    """A bilinear spline in the numbers of good and of bad signals.

    While each number takes few values, every value is a knot, and there is one indicator for each performance seen.
    """

    good_knots: np.ndarray
    bad_knots: np.ndarray
    used: np.ndarray  # the pairs of knots that some profile is near
    terms: list[Term]

    @classmethod
    def through(cls, good: np.ndarray, bad: np.ndarray, real: np.ndarray) -> Self:
        """The curve for these counts. Only the `real` rows have one: an opt-out is zero in every term."""
        performance = cross(good.astype(np.intp), bad.astype(np.intp))
        first, counts = first_rows(performance), np.bincount(performance, real)
        knots = _knots(good[first], counts), _knots(bad[first], counts)
        table = _tensor(good[first], bad[first], *knots)
        used = np.flatnonzero(table[counts > 0].any(axis=0))
        source = np.where(real, performance, len(table))
        terms = [Term(CURVE, str(j), source, table=np.append(table[:, j], 0)) for j in used]
        return cls(*knots, used, terms)

    def at(self, good: float, bad: float) -> np.ndarray:
        """The value of each term at one performance."""
        return _tensor(np.array([good]), np.array([bad]), self.good_knots, self.bad_knots)[0, self.used]


def _knots(signals: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Every value, if they are few. Else quantiles, and the two least: the first miss often counts for most."""
    values = np.unique(signals[rows > 0])
    if len(values) <= MOST_KNOTS:
        return values
    shares, above = np.linspace(0, 1, MOST_KNOTS - 1)[1:], np.where(signals > values[1], rows, 0)
    return np.union1d(values[:2], np.quantile(signals, shares, method="inverted_cdf", weights=above))


def _tensor(good: np.ndarray, bad: np.ndarray, good_knots: np.ndarray, bad_knots: np.ndarray) -> np.ndarray:
    """The products of the two counts' hat functions, each of which is 1 at its own knot and 0 at the others."""
    left, right = (
        np.column_stack([np.interp(counts, knots, peak) for peak in np.eye(len(knots))])
        for counts, knots in ((good, good_knots), (bad, bad_knots))
    )
    return (left[:, :, None] * right[:, None, :]).reshape(len(good), -1)
