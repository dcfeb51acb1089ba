"""Tests of many estimates at once. All go through the sign flips of `numerics.flips`.

Each estimate enters as the normal score of its own p-value, so it keeps its degrees of freedom and its safeguards. One
whose error is withheld takes no part.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy.special import chdtrc, ndtr, stdtr

from evenhand.analyses.shared.small_samples import Judged, judge
from evenhand.core.quantity import Quantity
from evenhand.core.rows import Cell, Row, Status
from evenhand.numerics import flips
from evenhand.numerics.estimate import Estimate, covariance, fits_behind, weighted_sum
from evenhand.numerics.identify import identify

Level = TypeVar("Level")

NOT_TESTABLE = "Not testable: no estimates with errors are left to compare."
# Wald's statistic is given for comparison with other software, up to the size at which that would run.
MOST_WALD_CONTRASTS = 500


@dataclass(frozen=True)
class JointTest:
    """The p-value of the flipped sum of squares; and Wald's statistic, if the clusters outnumber the contrasts."""

    statistic: float | None
    df: int
    p_chisq: float | None
    p_value: float


def joint_row(test: JointTest | None, quantity: Quantity, attribute: str | None = None, cell: Cell = ()) -> Row:
    """The row of a test, or the reason for none."""
    if test is None:
        return Row(quantity, attribute, cell=cell, note=NOT_TESTABLE, status=Status.NOT_ESTIMABLE)
    return Row(quantity, attribute, cell=cell, more=dict(vars(test)))


def all_zero(estimates: Sequence[Estimate], wald: Sequence[Estimate] | None = None) -> JointTest | None:
    """Test that every estimate is zero.

    Parameters
    ----------
    wald
        The contrasts for Wald's statistic, if they are not the estimates themselves.
    """
    judged = judge(estimates)
    p_values = judged.p_value()
    usable = np.flatnonzero(np.isfinite(p_values))
    if not len(usable):
        return None
    tested = [estimates[i] for i in usable.tolist()]
    statistic, df = _wald(tested if wald is None else wald)
    if df == 1:
        return _with_wald(statistic, df, p_values[usable].max())
    return _with_wald(statistic, df, flips.sum_of_squares_p(p_values[usable], judged.df[usable], flips.flipped(tested)))


def all_equal(sets: Sequence[Sequence[Estimate]], wald: Sequence[Estimate] | None = None) -> JointTest | None:
    """Test that within each set, such as one effect in each condition, the estimates are equal.

    Each is compared with its set's mean, weighted by clusters, so that the order of the conditions does not matter.
    """
    estimates = [estimate for members in sets for estimate in members]
    judged, owner = judge(estimates), np.repeat(np.arange(len(sets)), [len(members) for members in sets])
    usable = np.isfinite(judged.error)
    usable &= np.bincount(owner, usable, len(sets))[owner] > 1
    if not usable.any():
        return None
    tested, owner = [each for each, use in zip(estimates, usable) if use], owner[usable]
    spans = np.split(np.arange(len(owner)), np.flatnonzero(np.diff(owner)) + 1)
    if wald is None:
        wald = [tested[i] - tested[span[0]] for span in spans for i in span[1:]]
    statistic, df = _wald(wald)
    if df == 1:
        return all_zero([tested[spans[0][1]] - tested[spans[0][0]]], wald)

    values, error, own_df = judged.values[usable], _cautious_error(judged)[usable], judged.df[usable]
    clusters = np.array([max(fit.clusters for fit in each.gradient) for each in tested], float)
    draws, t, t_df = flips.flipped(tested), np.empty(len(tested)), np.empty(len(tested))
    for span in spans:
        share, here = clusters[span] / clusters[span].sum(), slice(span[0], span[-1] + 1)
        draws[here] *= (error[span] / error[span].max())[:, None]
        draws[here] -= share.astype(np.float32) @ draws[here]
        spread = np.maximum(flips.spread_of(draws[here]), 1e-6) * error[span].max()
        t[span] = (values[span] - share @ values[span]) / spread
        t_df[span] = _df_from_mean(error[span] ** 2, own_df[span], share)
    p_values = 2 * stdtr(t_df, -np.abs(t))
    return _with_wald(statistic, df, flips.sum_of_squares_p(p_values, t_df, flips.standardised(draws)))


def family_p_values(estimates: Sequence[Estimate], judged: Judged | None = None) -> np.ndarray:
    """P-values against zero that hold the chance of any false finding among them; not-a-number for no test.

    A caller who has `judged` the estimates already may pass that.
    """
    p_values = (judged or judge(estimates)).p_value()
    usable = np.flatnonzero(np.isfinite(p_values))
    if len(usable):
        draws = flips.flipped([estimates[i] for i in usable.tolist()], normal=True)
        p_values[usable] = flips.step_down_p(p_values[usable], draws)
    return p_values


def centred(levels: Sequence[Estimate], weights: Sequence[float] | np.ndarray) -> list[Estimate]:
    """Each level's effect or mean (the reference's included) less their weighted mean, which no reference affects."""
    mean = weighted_sum(levels, np.divide(weights, np.sum(weights)))
    return [level - mean for level in levels]


def centred_alike(
    cells: Sequence[Mapping[Level, Estimate]], weights: Mapping[Level, float]
) -> list[dict[Level, Estimate]]:
    """One attribute's levels in several cells, each less the weighted mean of the levels that all the cells have."""
    cells = [cell for cell in cells if len(cell) > 1]
    common = [level for level in weights if all(level in cell for cell in cells)]
    shares = np.array([weights[level] for level in common], float)
    means = [weighted_sum([cell[level] for level in common], shares / shares.sum()) for cell in cells]
    return [{level: each - mean for level, each in cell.items()} for cell, mean in zip(cells, means)]


def _cautious_error(judged: Judged) -> np.ndarray:
    """The errors; but where few events make one too small, what the interval that replaced it implies."""
    one_error = 2 * ndtr(1) - 1
    lower, upper = judged.interval(one_error)
    scarce = np.array([status is Status.FEW_EVENTS for status in judged.status])
    return np.where(scarce, np.maximum(judged.error, (upper - lower) / 2), judged.error)


def _df_from_mean(variances: np.ndarray, df: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Welch's degrees of freedom for each estimate less the mean of all, in which each has its `share`."""
    in_mean, in_own = share**2 * variances, (1 - share) ** 2 * variances
    total = in_mean.sum() - in_mean + in_own
    return total**2 / ((in_mean**2 / df).sum() + (in_own**2 - in_mean**2) / df)


def _wald(contrasts: Sequence[Estimate]) -> tuple[float | None, int]:
    """Wald's statistic and its number of independent contrasts; or None and the number of all, if they are too many."""
    contrasts = [each for each in contrasts if each.gradient]
    if len(contrasts) > MOST_WALD_CONTRASTS:
        return None, len(contrasts)
    fits = fits_behind(contrasts)
    if any(len(fit.ways) > 1 for fit in fits):  # a two-way covariance need not be positive definite
        return None, len(contrasts)
    joint = covariance(contrasts)
    kept = identify(joint).kept
    if not len(kept) or len(kept) >= sum(fit.clusters - 1 for fit in fits) and len(contrasts) > 1:
        return None, len(contrasts)
    values = np.array([contrasts[i].value for i in kept])
    return float(values @ np.linalg.solve(joint[np.ix_(kept, kept)], values)), len(kept)


def _with_wald(statistic: float | None, df: int, p_value: float) -> JointTest:
    return JointTest(statistic, df, None if statistic is None else float(chdtrc(df, statistic)), float(p_value))
