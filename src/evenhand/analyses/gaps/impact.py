"""Impact ratios: each group's rate over the highest, and the four-fifths rule (29 CFR 1607.4D)."""

from collections.abc import Iterator
from enum import StrEnum

import numpy as np

from evenhand.analyses.gaps import quantities as q
from evenhand.analyses.gaps.rates import NOT_POSITIVE, Rates, below_zero
from evenhand.analyses.shared.inference import EstimateRow
from evenhand.analyses.shared.small_samples import judge
from evenhand.numerics.estimate import Estimate
from evenhand.numerics.proportions import ratio_interval

FOUR_FIFTHS = 0.8  # the ratio of selection rates below which US guidelines presume adverse impact (29 CFR 1607.4)
ROUNDING = 1e-9  # 32% over 40% is four-fifths exactly, which floating point does not know
MOST_RIVALS = 12  # groups that may be the most selected; it keeps 200 groups from making 40,000 comparisons


class FourFifths(StrEnum):
    """Where an impact ratio and its interval lie against four-fifths."""

    BELOW = "below"
    UNCERTAIN = "below, but uncertain"
    MAY_BE_BELOW = "may be below"
    NOT_BELOW = "not below, which does not show fairness"


def impact_rows(rates: Rates) -> Iterator[EstimateRow]:
    """Which rate is the highest is itself uncertain, so each limit is the least against any group.

    The lower limits need no adjustment for that; the upper ones have Bonferroni's.
    """
    values = np.array([rate.estimate if mean else np.nan for rate, mean in zip(rates.limits, rates.means)])
    selected = np.flatnonzero(values > 0).tolist()
    if not selected:
        for i, mean in enumerate(rates.means):
            yield rates.row(q.IMPACT_RATIO, i, None, "No group was ever selected." if mean else rates.missing(i))
        return
    best = max(selected, key=lambda i: values[i])
    rivals = sorted(selected, key=lambda i: (i != best, -np.nan_to_num(rates.limits[i].upper)))[:MOST_RIVALS]
    limits = _pair_limits(rates, rivals)
    for i, mean in enumerate(rates.means):
        if mean is None or below_zero(rates, [i]):
            yield rates.row(q.IMPACT_RATIO, i, None, NOT_POSITIVE if mean else rates.missing(i))
            continue
        ratio = float(values[i] / values[best])
        row = rates.row(q.IMPACT_RATIO, i, Estimate(ratio), "The most selected group." if i == best else None)
        # A limit is unknown if it is so against the highest group; a rival that has no error sets no limit.
        known = not np.isnan(limits[i, 0, 0] + rates.limits[i].upper)
        lower, upper = np.nanmin(limits[i], axis=0, initial=1.0) if known else (np.nan, np.nan)
        row.interval = lower, upper
        row.more["four_fifths"] = _verdict(ratio, lower, upper).value
        yield row


def _pair_limits(rates: Rates, rivals: list[int]) -> np.ndarray:
    """The limits of each rate over each rival's: shape (levels, rivals, 2)."""
    limits = np.full((len(rates.means), len(rivals), 2), np.nan)
    logs = {i: mean.log() for i, mean in enumerate(rates.means) if mean and rates.regular[i]}
    pairs = [(i, k) for i in logs for k, rival in enumerate(rivals) if rival in logs and rival != i]
    if pairs:
        judged = judge([logs[i] - logs[rivals[k]] for i, k in pairs], linear=False)
        strict = 1 - (1 - rates.confidence) / max(len(rivals) - 1, 1)
        ends = judged.interval(rates.confidence)[0], judged.interval(strict)[1]
        limits[tuple(np.array(pairs).T)] = np.exp(np.minimum(np.column_stack(ends), 0))  # none exceeds one
    for i, k in zip(*np.nonzero(np.isnan(limits[..., 0]))):
        own, other = rates.limits[i], rates.limits[rivals[k]]
        if i == rivals[k]:
            limits[i, k] = 1
        elif not np.isnan(own.upper + other.upper):
            limits[i, k] = ratio_interval(own, other)
    return limits


def _verdict(ratio: float, lower: float, upper: float) -> FourFifths:
    least = FOUR_FIFTHS - ROUNDING
    if upper < least:
        return FourFifths.BELOW
    if lower >= least:
        return FourFifths.NOT_BELOW
    return FourFifths.UNCERTAIN if ratio < least else FourFifths.MAY_BE_BELOW
