"""Intervals for rates that may be zero, and exact inference within matched sets."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, softmax

NEGLIGIBLE = 1e-150  # chances below this are dropped, so that their products stay clear of slow subnormal numbers
LEAST_P = 1e-140  # what is left is accurate down to about here
NEWTON_STEPS = 200  # each moves the log odds ratio by at most one, so these reach any that data can give
NEWTON_TOLERANCE = 1e-12


class Rate(NamedTuple):
    estimate: float
    lower: float
    upper: float


class MatchedSets(NamedTuple):
    """Some `times` sets of one kind: the `events` that a group's members can have in one, and their `chances`."""

    times: int
    events: np.ndarray
    chances: np.ndarray


class _Sum(NamedTuple):
    """The distribution of a count: the chances of `least`, of one more, and so on."""

    least: int
    chances: np.ndarray

    def plus(self, other: "_Sum") -> "_Sum":
        chances = np.convolve(self.chances, other.chances)
        first, last = np.flatnonzero(chances > NEGLIGIBLE)[[0, -1]]
        return _Sum(self.least + other.least + int(first), chances[first : last + 1])


def wilson(rate: float, size: float, critical: float) -> Rate:
    """Wilson's (1927) interval: the p with (rate - p)^2 = critical^2 p (1 - p) / size, for an effective `size`."""
    k = critical**2 / size
    centre, half = (rate + k / 2) / (1 + k), np.sqrt(k * rate * (1 - rate) + k**2 / 4) / (1 + k)
    return Rate(rate, max(0.0, centre - half) if rate > 0 else 0.0, min(1.0, centre + half))


def ratio_interval(first: Rate, second: Rate) -> tuple[float, float]:
    """Limits for first / second from the two rates' own. It has no upper one, not-a-number, if the second is zero."""
    reverse = _lower_ratio(second, first)
    return _lower_ratio(first, second), 1 / reverse if reverse else np.nan


def matched_sets(sizes: np.ndarray, members: np.ndarray, events: np.ndarray) -> list[MatchedSets]:
    """In a set of n with m members and k events, the members' events x are hypergeometric if labels are permuted."""
    kinds = []
    for (n, m, k), times in Counter(zip(sizes.tolist(), members.tolist(), events.tolist())).items():
        x = np.arange(max(0, k - n + m), min(m, k) + 1)
        log_weight = -gammaln(x + 1) - gammaln(m - x + 1) - gammaln(k - x + 1) - gammaln(n - m - k + x + 1)
        kinds.append(MatchedSets(times, x, softmax(log_weight)))
    return kinds


def permutation_p(kinds: Sequence[MatchedSets], observed: int) -> float:
    """Twice the smaller tail of the members' total events over all sets. Like sets are added by repeated doubling."""
    total = _Sum(0, np.ones(1))
    for times, events, chances in kinds:
        doubled = _Sum(int(events[0]), chances)
        while times:
            times, odd = divmod(times, 2)
            if odd:
                total = total.plus(doubled)
            if times:
                doubled = doubled.plus(doubled)
    values = total.least + np.arange(len(total.chances))
    tail = min(total.chances[values <= observed].sum(), total.chances[values >= observed].sum())
    return float(np.clip(2 * tail, LEAST_P, 1))


def conditional_log_odds(kinds: Sequence[MatchedSets], observed: int) -> tuple[float, float] | None:
    """The conditional maximum-likelihood log odds ratio b and its error; None if it is infinite or undefined.

    Given b, a set's chances are proportional to those under the null times exp(b x). Newton's method finds the b at
    which the expected total is the observed one, and the total's variance is the information.
    """
    least, most = (sum(kind.times * kind.events[end] for kind in kinds) for end in (0, -1))
    if not least < observed < most:
        return None
    estimate = 0.0
    for _ in range(NEWTON_STEPS):
        mean = variance = 0.0
        for times, x, chances in kinds:
            tilted = softmax(np.log(np.maximum(chances, 1e-300)) + estimate * x)
            centre = tilted @ x
            mean += times * centre
            variance += times * tilted @ (x - centre) ** 2
        step = float(np.clip((observed - mean) / variance, -1, 1))
        estimate += step
        if abs(step) < NEWTON_TOLERANCE:
            break
    return estimate, variance**-0.5


def _lower_ratio(top: Rate, bottom: Rate) -> float:
    """The least r for which the interval of top - r bottom, recovered from theirs, holds zero (Donner and Zou 2012).

    With rates p and q, top's lower limit l and bottom's upper limit u, it solves a - 2 p q r + b r^2 = 0, where
    a = l (2p - l) and b = u (2q - u).
    """
    a = top.lower * (2 * top.estimate - top.lower)
    b = bottom.upper * (2 * bottom.estimate - bottom.upper)
    product = top.estimate * bottom.estimate
    return a / (product + np.sqrt(product**2 - a * b)) if a > 0 else 0.0
