"""Noisy estimates for many units: the spread of their true values, and each estimate shrunken towards the mean."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from evenhand.numerics.spread import normal_error, variance_interval

ROUNDING = 1e-12  # a smaller variance is the rounding error of zero
NORMAL_DF = 1e6  # a chi-square with this many degrees of freedom stands in for one with no skew


@dataclass(frozen=True)
class Population:
    """The units' true values, by the method of moments (Kline, Rose and Walters 2022).

    Attributes
    ----------
    total, noise
        The variance of the estimates, and the part of it that their errors explain.
    variance_error
        The standard error of the difference of those two.
    """

    count: int
    mean: float
    total: float
    noise: float
    variance_error: float

    @classmethod
    def of(cls, estimates: np.ndarray, noise: np.ndarray) -> "Population":
        """From each unit's estimate, and an unbiased estimate of its sampling variance, which may be zero.

        With F estimates y and variances s^2, the variance of these units' true values is
        sum (y - mean y)^2 / F - (F - 1) / F^2 sum s^2.
        """
        count, mean = len(estimates), float(estimates.mean())
        squares, expected = (estimates - mean) ** 2, (count - 1) / count * noise
        error = (squares - expected).std(ddof=1) / count**0.5
        return cls(count, mean, float(squares.mean()), float(expected.mean()), float(error))

    @property
    def variance(self) -> float:
        return max(self.total - self.noise, 0.0)

    def variance_interval(self, critical: float, confidence: float) -> tuple[float, float]:
        """A mean square is skewed, so the limits are found for log(total), in excess of log(noise).

        They are for the population from which the units came, hence the factor F / (F - 1).
        """
        if min(self.total, self.noise, self.variance_error) <= ROUNDING:
            return np.nan, np.nan
        error = normal_error(self.variance_error / self.total, critical, confidence)
        limits = variance_interval(np.log(self.total / self.noise), error, confidence)
        lower, upper = self.noise * self.count / (self.count - 1) * np.expm1(limits)
        return min(float(lower), self.variance), float(upper)

    def shrunken(self, estimates: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Linear empirical Bayes estimates m + (1 - B)(y - m), with B = s^2 / (A + s^2), and their errors.

        A is the variance of true values and s^2 a unit's noise. After Morris (1983), the squared error is
        (1 - B) s^2 + B^2 var(m) + (y - m)^2 var(B), where the delta method gives var(B) from that of A.
        """
        shrinkage = noise / (self.variance + noise)
        # An estimate of zero for A does not show that all units are alike, so the errors take half its own error.
        variance = max(self.variance, self.variance_error / 2)
        given_population = variance * noise / (variance + noise)
        from_mean = shrinkage**2 * self.total / (self.count - 1)
        from_shrinkage = (noise / (variance + noise) ** 2 * self.variance_error * (estimates - self.mean)) ** 2
        values = self.mean + (1 - shrinkage) * (estimates - self.mean)
        return values, np.sqrt(given_population + from_mean + from_shrinkage)


def units_differ_p(values: np.ndarray, unit: np.ndarray) -> float:
    """The one-sided test that the independent `values` of all units have one mean, whatever each unit's variance.

    With residuals r, Q sums over units the mean of r_i r_j over pairs of a unit's n values. If each residual gets a
    random sign, Q has mean 0, variance 2 sum w^2 (S2^2 - S4) and third cumulant 8 sum w^3 (S2^3 - 3 S2 S4 + 2 S6),
    where w = 1 / (n (n - 1)) and Sk is a unit's sum of r^k. The tail is that of the chi-square with those cumulants
    (Pearson 1959). Unlike an error taken from the spread between units, this holds when few values are not zero.
    """
    sizes = np.bincount(unit)
    kept = sizes[unit] > 1
    unit, r = unit[kept], values[kept] - values[kept].mean()
    w = (sizes > 1) / np.maximum(sizes * (sizes - 1), 1)
    s1, s2, s4, s6 = (np.bincount(unit, r**power, len(sizes)) for power in (1, 2, 4, 6))
    # Estimating the mean took its sampling variance from each unit's products.
    statistic = w @ (s1**2 - s2) + np.count_nonzero(w) * (r @ r) / len(r) ** 2
    variance, third = 2 * w**2 @ (s2**2 - s4), 8 * w**3 @ (s2**3 - 3 * s2 * s4 + 2 * s6)
    if not variance > ROUNDING**2:
        return np.nan
    df = 8 / max(third**2 / variance**3, 8 / NORMAL_DF)
    # If few units hold two values that are not zero, signs show too little noise. Shuffling between units shows it.
    variance = max(variance, 2 * w.sum() * np.mean(r**2) ** 2)
    return float(chdtrc(df, max(df + statistic * np.sqrt(2 * df / variance), 0)))
