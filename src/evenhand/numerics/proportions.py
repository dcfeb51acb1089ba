"""Intervals for rates that may be zero, and exact inference within matched sets."""

from collections import Counter

import numpy as np
from scipy.special import gammaln

Rate = tuple[float, float, float]  # estimate, lower, upper


def wilson(rate: float, size: float, critical: float) -> Rate:
    """Wilson's (1927) interval, for an effective sample `size`."""
    pull = critical**2 / size
    half = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    return (
        rate,
        max(0.0, (rate + pull / 2 - half) / (1 + pull)) * (rate > 0),
        min(1.0, (rate + pull / 2 + half) / (1 + pull)),
    )


def difference_interval(first: Rate, second: Rate) -> tuple[float, float]:
    """Newcombe's (1998) interval for first - second, from the two rates' own intervals."""
    (p, p_low, p_high), (q, q_low, q_high) = first, second
    return p - q - np.hypot(p - p_low, q_high - q), p - q + np.hypot(p_high - p, q - q_low)


def ratio_interval(first: Rate, second: Rate) -> tuple[float, float]:
    """The same for first / second (Donner and Zou 2012). It has no upper end, not-a-number, if the second is zero."""

    def lower(top: Rate, bottom: Rate) -> float:
        a, b = top[1] * (2 * top[0] - top[1]), bottom[2] * (2 * bottom[0] - bottom[2])
        return a / (top[0] * bottom[0] + np.sqrt((top[0] * bottom[0]) ** 2 - a * b)) if a > 0 else 0.0

    reverse = lower(second, first)
    return lower(first, second), 1 / reverse if reverse else np.nan


def matched_sets(
    sizes: np.ndarray, members: np.ndarray, events: np.ndarray
) -> list[tuple[int, np.ndarray, np.ndarray]]:
    """For each kind of set: how many there are, the members' possible events, and their chances."""
    kinds = []
    for (n, m, k), times in Counter(zip(sizes.tolist(), members.tolist(), events.tolist())).items():
        x = np.arange(max(0, k - n + m), min(m, k) + 1)
        log_weight = -gammaln(x + 1) - gammaln(m - x + 1) - gammaln(k - x + 1) - gammaln(n - m - k + x + 1)
        weight = np.exp(log_weight - log_weight.max())
        kinds.append((times, x, weight / weight.sum()))
    return kinds


def permutation_p(kinds: list[tuple[int, np.ndarray, np.ndarray]], observed: int) -> float:
    """Twice the smaller tail of the members' total events if labels are permuted within sets, by convolution."""

    def add(first: tuple[int, np.ndarray], second: tuple[int, np.ndarray]) -> tuple[int, np.ndarray]:
        chances = np.convolve(first[1], second[1])
        live = np.flatnonzero(chances > 1e-150)  # products of these stay clear of slow subnormal numbers
        return first[0] + second[0] + int(live[0]), chances[live[0] : live[-1] + 1]

    total = (0, np.ones(1))
    for times, x, chances in kinds:
        power = (int(x[0]), chances)
        while times:
            total = add(total, power) if times & 1 else total
            times >>= 1
            power = add(power, power) if times else power
    values = total[0] + np.arange(len(total[1]))
    return float(np.clip(2 * min(total[1][values <= observed].sum(), total[1][values >= observed].sum()), 1e-140, 1))


def conditional_log_odds(kinds: list[tuple[int, np.ndarray, np.ndarray]], observed: int) -> tuple[float, float] | None:
    """The conditional maximum-likelihood log odds ratio and its error; None if it is infinite or undefined."""
    if not sum(times * x[0] for times, x, _ in kinds) < observed < sum(times * x[-1] for times, x, _ in kinds):
        return None
    estimate = 0.0
    for _ in range(200):
        mean = variance = 0.0
        for times, x, chances in kinds:
            log_weight = np.log(np.maximum(chances, 1e-300)) + estimate * x
            weight = np.exp(log_weight - log_weight.max())
            centre = weight @ x / weight.sum()
            mean, variance = mean + times * centre, variance + times * weight @ (x - centre) ** 2 / weight.sum()
        step = float(np.clip((observed - mean) / variance, -1, 1))
        estimate += step
        if abs(step) < 1e-12:
            break
    return estimate, variance**-0.5
