"""Functions of fitted coefficients, with delta-method errors that stay joint across fits."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, reduce

import numpy as np
from scipy.special import chdtrc, expit, fdtrc

from evenhand.numerics.identify import identify
from evenhand.numerics.variance import Clustered


@dataclass(frozen=True, slots=True)
class Estimate:
    """A value and its gradient in the coefficients of each fit behind it. Arithmetic carries the gradient along."""

    value: float
    gradient: dict[Clustered, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, fit: Clustered, contrast: np.ndarray) -> "Estimate":
        return cls(float(contrast @ fit.beta), {fit: contrast})

    def chain(self, value: float, slope: float) -> "Estimate":
        """A function of this estimate, given its value and derivative."""
        return Estimate(float(value), {fit: slope * row for fit, row in self.gradient.items()})

    def __add__(self, other: "Estimate | float") -> "Estimate":
        if not isinstance(other, Estimate):
            return Estimate(self.value + other, self.gradient)
        gradient = dict(self.gradient)
        for fit, row in other.gradient.items():
            gradient[fit] = gradient[fit] + row if fit in gradient else row
        return Estimate(self.value + other.value, gradient)

    def __mul__(self, other: "Estimate | float") -> "Estimate":
        if not isinstance(other, Estimate):
            return self.chain(self.value * other, other)
        return self * other.value + other.chain(0, self.value)

    def __sub__(self, other: "Estimate | float") -> "Estimate":
        return self + other * -1.0

    def __rsub__(self, other: float) -> "Estimate":
        return self * -1.0 + other

    def __pow__(self, power: float) -> "Estimate":
        return self.chain(self.value**power, power * self.value ** (power - 1))

    def __truediv__(self, other: "Estimate | float") -> "Estimate":
        return self * other**-1.0

    def exp(self) -> "Estimate":
        return self.chain(np.exp(self.value), np.exp(self.value))

    def log(self) -> "Estimate":
        return self.chain(np.log(self.value), 1 / self.value)

    def expit(self) -> "Estimate":
        p = expit(self.value)
        return self.chain(p, p * (1 - p))

    def logit(self) -> "Estimate":
        return self.log() - (1 - self).log()


def coefficients(fit: Clustered) -> list[Estimate]:
    """Each coefficient of a fit."""
    return [Estimate.of(fit, row) for row in np.eye(len(fit.beta))]


def errors(estimates: Sequence[Estimate]) -> tuple[np.ndarray, np.ndarray]:
    """Standard errors and their degrees of freedom; not-a-number for constants and for fits on one cluster."""
    error, df = np.full((2, len(estimates)), np.nan)
    for fits, members, rows in _by_fits(estimates):
        if min(fit.clusters for fit in fits) < 2:
            continue
        own = np.zeros((len(fits), len(members)))
        ways = np.zeros((3, len(members)))
        for i, first in enumerate(fits):
            for j, second in enumerate(fits[: i + 1]):
                for way, block in enumerate(first.covariances(second)):
                    part = ((rows[i] @ block) * rows[j]).sum(axis=1)
                    ways[way] += part if i == j else 2 * part
                    own[i] += part * (i == j)
        total = ways.sum(axis=0)
        # A two-way variance can come out negative; the larger one-way variance then stands in.
        error[members] = np.sqrt(np.where(total > 0, total, ways.max(axis=0, initial=0)))
        df[members] = _degrees(fits, rows, np.maximum(own, 1e-100))
    return error, df


def covariance(estimates: Sequence[Estimate]) -> np.ndarray:
    """The joint covariance of estimates."""
    fits = list(dict.fromkeys(fit for estimate in estimates for fit in estimate.gradient))
    rows = [np.array([each.gradient.get(fit, np.zeros(len(fit.beta))) for each in estimates]) for fit in fits]
    total = np.zeros((len(estimates),) * 2)
    for i, first in enumerate(fits):
        for j, second in enumerate(fits[: i + 1]):
            block = rows[i] @ first.covariance(second) @ rows[j].T
            total += block if i == j else block + block.T
    return total


@dataclass(frozen=True)
class Wald:
    statistic: float
    df: int
    p_chisq: float
    p_value: float


def wald(estimates: Sequence[Estimate]) -> Wald | None:
    """Test that all estimates are zero; None if there are too few clusters for so many.

    `p_value` refers the statistic to Hotelling's distribution, since the chi-squared one rejects far too often when
    the clusters are not many times the restrictions (Pustejovsky and Tipton 2018).
    """
    df = errors(estimates)[1]
    if not len(estimates) or np.isnan(df).any():
        return None
    joint = covariance(estimates)
    kept = identify(joint).kept
    count, eta = len(kept), float(np.mean(df))
    if not count or eta - len(estimates) + 1 < 1:
        return None
    values = np.array([estimates[i].value for i in kept])
    statistic = float(values @ np.linalg.solve(joint[np.ix_(kept, kept)], values))
    spare = eta - count + 1
    p_value = fdtrc(count, spare, statistic * spare / (eta * count))
    return Wald(statistic, count, float(chdtrc(count, statistic)), float(p_value))


def as_one_regression(estimates: Sequence[Estimate]) -> list[Estimate]:
    """Estimates from separate CR1 fits, with the small-sample factor of the one regression that joins those fits."""
    fits = list(dict.fromkeys(fit for estimate in estimates for fit in estimate.gradient))
    rows, size = sum(fit.rows for fit in fits), sum(len(fit.beta) for fit in fits)
    counts = [len(reduce(np.union1d, [way.ids for way in ways])) for ways in zip(*(fit.ways for fit in fits))]
    factors = [count / max(count - 1, 1) * (rows - 1) / max(rows - size, 1) for count in counts]
    joined = {
        fit: replace(fit, ways=[replace(way, factor=factor) for way, factor in zip(fit.ways, factors)], shared={})
        for fit in fits
    }
    return [Estimate(each.value, {joined[fit]: row for fit, row in each.gradient.items()}) for each in estimates]


def _by_fits(estimates: Sequence[Estimate]) -> Iterator[tuple[tuple[Clustered, ...], list[int], list[np.ndarray]]]:
    """Estimates that rest on the same fits, with their gradients stacked for each fit."""
    groups = defaultdict(list)
    for i, estimate in enumerate(estimates):
        if estimate.gradient:
            groups[tuple(estimate.gradient)].append(i)
    for fits, members in groups.items():
        yield fits, members, [np.array([estimates[i].gradient[fit] for i in members]) for fit in fits]


def _degrees(fits: Sequence[Clustered], rows: Sequence[np.ndarray], own: np.ndarray) -> np.ndarray:
    """Satterthwaite's degrees of freedom under CR2; otherwise clusters less one, combined across fits as by Welch."""
    if modelled := [fit.rows - len(fit.beta) for fit in fits if not fit.ways]:
        return np.full(own.shape[1], max(1, min(modelled)))

    @cache
    def ids(way: int) -> np.ndarray:
        return reduce(np.union1d, [fit.ways[way].ids for fit in fits])

    ways = range(min(2, len(fits[0].ways)))
    if all(fit.ways[0].leverage for fit in fits):
        each = [[_satterthwaite(fits, way, ids(way), contrast) for contrast in zip(*rows)] for way in ways]
        return np.min(each, axis=0)
    welch = own.sum(axis=0) ** 2 / (own**2 / np.array([[fit.clusters - 1] for fit in fits])).sum(axis=0)
    return np.minimum(welch.round(9), min(len(ids(way)) for way in ways) - 1)


def _satterthwaite(fits: Sequence[Clustered], way: int, ids: np.ndarray, contrasts: Sequence[np.ndarray]) -> float:
    q, blocks = np.zeros(len(ids)), []
    for fit, contrast in zip(fits, contrasts):
        leverage, place = fit.ways[way].leverage, np.searchsorted(ids, fit.ways[way].ids)
        assert leverage is not None
        squares, shared = leverage.moments(contrast)
        q[place] += squares
        blocks.append(np.zeros((len(contrast), len(ids))))
        blocks[-1][:, place] = shared
    t = np.vstack(blocks)
    lengths = (t**2).sum(axis=0)
    inner = t @ t.T if len(t) < len(ids) else t.T @ t
    square = q @ q - 2 * q @ lengths + (inner**2).sum()
    return max(1.0, float((q.sum() - lengths.sum()) ** 2 / square)) if square > 0 else 1.0
