"""Standard errors and degrees of freedom, from the clusters behind each estimate and not only behind its fit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.core.method import Variance
from evenhand.numerics.estimate import Estimate
from evenhand.numerics.support import BLOCK, MATERIAL_SHARE, Sides
from evenhand.numerics.variance import Clustered

# With fewer effective clusters than this behind a contrast, CR1's 95% interval covers under 94% of the time.
THIN_CLUSTERS = 50
# CR2 and the jackknife allow for leverage themselves, so only a contrast with fewer than this needs a closer look.
VERY_THIN_CLUSTERS = 10
# Clusters are very unequal if their effective number is under this part of their count.
VERY_UNEQUAL = 1 / 3
ROUNDING = 1e-9  # an error this small, relative to the outcome, is the rounding error of an exact zero


@dataclass(frozen=True)
class Uncertainty:
    """For each estimate; not-a-number for a constant, and for one from a fit on a single cluster.

    Attributes
    ----------
    flat
        Whether the residuals behind it vanish, so that they show no error at all.
    sides
        Those sides, of estimates that may rest on little, that hold a material share of the variance.
    """

    error: np.ndarray
    df: np.ndarray
    flat: np.ndarray
    sides: Sides


def errors(estimates: Sequence[Estimate]) -> tuple[np.ndarray, np.ndarray]:
    """Standard errors and their degrees of freedom."""
    found = uncertainty(estimates)
    return found.error, found.df


def uncertainty(estimates: Sequence[Estimate]) -> Uncertainty:
    """The errors of estimates, with what they rest on."""
    error, df = np.full((2, len(estimates)), np.nan)
    flat, sides = np.zeros(len(estimates), bool), []
    for fits, members, gradients in _by_fits(estimates):
        if min(fit.clusters for fit in fits) < 2:
            continue
        variance, own = _variances(fits, gradients)
        modelled = np.array([((rows @ fit.bread) * rows).sum(axis=1) for fit, rows in zip(fits, gradients)])
        part_of_whole = modelled / np.maximum(modelled.sum(axis=0), 1e-300)
        own_df, rounding = np.empty_like(own), np.zeros(len(members))
        for i, (fit, rows) in enumerate(zip(fits, gradients)):
            shortfall, own_df[i], found = _thin_contrasts(fit, rows, modelled[i], own[i])
            variance = variance + np.maximum(own[i], 0) * (1 / (1 - shortfall) - 1)
            rounding += _rounding_variance(fit) * modelled[i]
            if len(found):
                found = replace(found, share=found.share * part_of_whole[i, found.owner], owner=members[found.owner])
                sides.append(found.where(found.share >= MATERIAL_SHARE))
        error[members], flat[members] = np.sqrt(variance), variance <= rounding
        df[members] = _degrees(fits, gradients, np.maximum(own, 1e-100), own_df)
    return Uncertainty(error, df, flat, Sides.joined(sides))


def _by_fits(estimates: Sequence[Estimate]) -> Iterator[tuple[tuple[Clustered, ...], np.ndarray, list[np.ndarray]]]:
    """Estimates that rest on the same fits, with their gradients stacked for each fit."""
    groups = defaultdict(list)
    for i, estimate in enumerate(estimates):
        if estimate.gradient:
            groups[tuple(estimate.gradient)].append(i)
    for fits, members in groups.items():
        yield fits, np.array(members), [np.array([estimates[i].gradient[fit] for i in members]) for fit in fits]


def _variances(fits: Sequence[Clustered], gradients: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each estimate's variance, and each fit's own part of it: shape (fits, estimates)."""
    own, ways = np.zeros((len(fits), len(gradients[0]))), np.zeros((3, len(gradients[0])))
    for i, first in enumerate(fits):
        for j, second in enumerate(fits[: i + 1]):
            for way, block in enumerate(first.covariances(second)):
                part = ((gradients[i] @ block) * gradients[j]).sum(axis=1)
                ways[way] += part if i == j else 2 * part
                if i == j:
                    own[i] += part
    total = ways.sum(axis=0)
    # A two-way variance can come out too small, or negative. The larger one-way variance then stands in (MacKinnon,
    # Nielsen and Webb 2024); a method that the caller named keeps its own number while that is positive.
    one_way = ways.max(axis=0, initial=0)
    floors = [
        min((fit.ways[way].floor for fit in fits if len(fit.ways) > way), key=abs, default=1.0)
        for way in range(len(ways))
    ]
    least = (ways * np.array(floors)[:, None]).max(axis=0, initial=0) if any(fit.automatic for fit in fits) else 0
    kept = np.maximum(total, least)
    return np.where(kept > 0, kept, one_way), own


def _rounding_variance(fit: Clustered) -> float:
    """The residual variance that rounding alone would leave in a linear fit."""
    if fit.support is None or fit.support.outcome is None:
        return 0.0
    return ROUNDING**2 * (fit.support.dispersion + float(fit.support.outcome[0]) ** 2)


def _thin_contrasts(
    fit: Clustered, contrasts: np.ndarray, modelled: np.ndarray, variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray, Sides]:
    """The part of each contrast's variance that its residuals cannot show, its degrees of freedom, and its sides.

    A side with m effective clusters spends one on its own mean, so CR1 misses 1/m of its variance and has m - 1
    degrees of freedom for it. The sides combine by their shares s as in Welch's test, 1/df = sum s^2 / (m - 1), up to
    the effective clusters of the whole contrast less one. This is Young's (2016) correction, for a difference of means.
    """
    shortfall, df = np.zeros(len(contrasts)), np.full(len(contrasts), fit.clusters - 1.0)
    corrected = fit.automatic and fit.method == Variance.CR1
    ample, b = THIN_CLUSTERS if corrected else VERY_THIN_CLUSTERS, contrasts @ fit.bread
    doubtful = np.flatnonzero(fit.support.doubtful(b, modelled, variance, ample)) if fit.support else np.arange(0)
    if fit.support is None or not len(doubtful):
        return shortfall, df, Sides.joined([])
    sides, effective = fit.support.sides(b[doubtful])
    thin = effective < ample
    if corrected:
        # A side of one cluster gets a reason and no error; the bound only keeps the arithmetic finite.
        shortfall[doubtful] = np.minimum(sides.total(sides.share / sides.effective, len(doubtful)), 0.9) * thin
    if corrected or fit.method == Variance.JACKKNIFE:
        inverse = sides.total(sides.share**2 / np.maximum(sides.effective - 1, 1), len(doubtful))
        welch = np.minimum(1 / np.maximum(inverse, 1e-300), effective - 1)
        df[doubtful[thin]] = np.maximum(welch[thin].round(), 1)
    return shortfall, df, replace(sides, owner=doubtful[sides.owner])


def _degrees(
    fits: Sequence[Clustered], gradients: Sequence[np.ndarray], own: np.ndarray, own_df: np.ndarray
) -> np.ndarray:
    """Satterthwaite's degrees of freedom under CR2; otherwise each fit's own, combined as by Welch."""
    if modelled := [fit.rows - len(fit.beta) for fit in fits if not fit.ways]:
        return np.full(own.shape[1], max(1, min(modelled)))
    ways = [way for way, grouping in enumerate(fits[0].ways) if grouping.sign > 0]
    ids = [
        np.unique(np.concatenate([fit.ways[way].ids for fit in fits])) if fits[1:] else fits[0].ways[way].ids
        for way in ways
    ]
    if all(fit.method == Variance.CR2 for fit in fits):
        return np.min([_satterthwaite(fits, way, ids[way], gradients) for way in ways], axis=0)
    for i, fit in enumerate(fits):
        if fit.method == Variance.CR2:
            own_df[i] = _degrees([fit], gradients[i : i + 1], own[i : i + 1], own_df[i : i + 1])
    welch = own.sum(axis=0) ** 2 / (own**2 / own_df).sum(axis=0)
    return np.minimum(welch.round(9), min(map(len, ids)) - 1)


def _satterthwaite(fits: Sequence[Clustered], way: int, ids: np.ndarray, gradients: Sequence[np.ndarray]) -> np.ndarray:
    """(trace M)^2 / trace(M^2), where M = diag(q) - T'T is the covariance of the clusters' contributions under the
    model (Bell and McCaffrey 2002)."""
    width = sum(len(fit.beta) for fit in fits)
    step, found = max(1, BLOCK // (width * len(ids))), []
    for start in range(0, len(gradients[0]), step):
        count = len(gradients[0][start : start + step])
        q, t, done = np.zeros((count, len(ids))), np.zeros((count, width, len(ids))), 0
        for fit, rows in zip(fits, gradients):
            leverage, place = fit.ways[way].leverage, np.searchsorted(ids, fit.ways[way].ids)
            assert leverage is not None
            own_q, t[:, done : done + len(fit.beta), place] = leverage.moments(rows[start : start + step])
            q[:, place] += own_q
            done += len(fit.beta)
        lengths = (t**2).sum(axis=1)
        inner = t @ t.mT if width < len(ids) else t.mT @ t
        trace = (q - lengths).sum(axis=1)
        trace_of_square = (q * (q - 2 * lengths)).sum(axis=1) + (inner**2).sum(axis=(1, 2))
        df = np.where(trace_of_square > 0, trace**2 / np.maximum(trace_of_square, 1e-300), 1)
        if len(fits) == 1 and fits[0].automatic:
            df = np.minimum(df, _df_if_effects_differ(fits[0], way, gradients[0][start : start + step], q - lengths))
        found.append(df)
    return np.maximum(np.concatenate(found), 1)


def _df_if_effects_differ(fit: Clustered, way: int, contrasts: np.ndarray, q: np.ndarray) -> np.ndarray:
    """A bound on the degrees of freedom for very unequal clusters, after Imbens and Kolesár (2016).

    Satterthwaite's formula takes rows as independent, so that a cluster's contribution d_g has the variance s^2 q_g.
    If the effect differs between clusters it has u_g = s^2 q_g (1 + k q_g), and the largest few count for more. k is
    found by maximum likelihood, mostly from the many small clusters. The bound is (sum u)^2 / sum u^2.
    """
    assert fit.support is not None
    bound, q = np.full(len(q), np.inf), np.maximum(q, 0)
    present = q > 1e-9 * q.max(axis=1, keepdims=True)
    unequal = np.flatnonzero(q.sum(axis=1) ** 2 < VERY_UNEQUAL * present.sum(axis=1) * (q**2).sum(axis=1))
    for i in unequal if fit.support.dispersion > 0 else ():
        own = q[i, present[i]]
        squares = (contrasts[i] @ fit.bread @ fit.ways[way].scores[:, present[i]]) ** 2 / fit.support.dispersion
        k = np.append(0, np.geomspace(0.1 / own.max(), 100 / np.median(own), 25))
        u = own * (1 + k[:, None] * own)
        likeliest = u[np.argmin((np.log(u) + squares / u).sum(axis=1))]
        bound[i] = likeliest.sum() ** 2 / (likeliest @ likeliest)
    return bound
