"""The one clustered-variance routine: CR1, CR2 and the one-step jackknife, one-way or two-way.

With information H, and H_g and s_g the information and score of cluster g, each is a sum of d_g d_g' where
d_g = H^(-1/2) (I - H^(-1/2) H_g H^(-1/2))^(-p) H^(-1/2) s_g. The power p is 0 for CR1, 1/2 for CR2 (Bell and
McCaffrey 2002) and 1 for the jackknife. Two-way variances add both ways and subtract their intersection (Cameron,
Gelbach and Miller 2011).
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce

import numpy as np

from evenhand.core.method import Variance
from evenhand.numerics.clusters import Clusters
from evenhand.numerics.design import Dense, check_size
from evenhand.numerics.families import Terms
from evenhand.numerics.grouping import CHUNK, renumber
from evenhand.numerics.leverage import Leverage, adjusted_scores, decompose
from evenhand.numerics.residuals import Residuals, against_rivals, cluster_scores, cuts_across, net_of_names
from evenhand.numerics.support import Support
from evenhand.numerics.threads import on_threads

POWER = {Variance.CR2: 0.5, Variance.JACKKNIFE: 1.0}
# From this many equal clusters up, CR1 covers as well as CR2, costs far less, and is what Stata prints.
FEW_CLUSTERS = 100


@dataclass(frozen=True)
class Way:
    """One grouping of the rows into clusters."""

    sign: int
    ids: np.ndarray
    scores: np.ndarray  # (coefficients, clusters), adjusted for leverage
    factor: float  # the small-sample multiplier
    leverage: Leverage | None = None
    # A two-way variance is at least this multiple of the way's signed part: 1 for an ordinary way, and 0 for one that
    # counts some noise several times.
    floor: float = 1.0


@dataclass(frozen=True, eq=False)
class Clustered:
    """Coefficients, with what each cluster contributes to their error. With no `ways`, the bread is the variance.

    Attributes
    ----------
    method
        As it was settled: never "auto".
    automatic
        Whether "auto" settled it. A caller who names a method gets that method's numbers, with no corrections.
    support
        The rows, from which each contrast's own number of clusters is found.
    """

    beta: np.ndarray
    bread: np.ndarray
    ways: Sequence[Way] = ()
    rows: int = 0
    method: Variance = Variance.MODEL
    automatic: bool = False
    support: Support | None = None
    shared: dict["Clustered", list[np.ndarray]] = field(default_factory=dict, repr=False)

    @cached_property
    def clusters(self) -> int:
        return min((len(way.ids) for way in self.ways), default=self.rows)

    def covariances(self, other: "Clustered") -> list[np.ndarray]:
        """Each way's signed part of the covariance with another fit, from the clusters that they share."""
        if not self.ways or not other.ways:
            return [self.bread if other is self else np.zeros((len(self.beta), len(other.beta)))]
        if other not in self.shared:
            parts = []
            for mine, theirs in zip(self.ways, other.ways):
                if other is self:
                    meat = _outer_sum(mine.scores)
                else:
                    _, here, there = np.intersect1d(mine.ids, theirs.ids, assume_unique=True, return_indices=True)
                    if not len(here):
                        parts.append(np.zeros((len(self.beta), len(other.beta))))
                        continue
                    meat = mine.scores[:, here] @ theirs.scores[:, there].T
                parts.append(mine.sign * np.sqrt(mine.factor * theirs.factor) * self.bread @ meat @ other.bread)
            self.shared[other] = parts
        return self.shared[other]

    def covariance(self, other: "Clustered | None" = None) -> np.ndarray:
        return np.sum(self.covariances(other or self), axis=0)


def cluster(
    beta: np.ndarray,
    information: np.ndarray,
    residuals: Residuals,
    clusters: Clusters,
    method: Variance,
    *,
    spent: int | None = None,
) -> Clustered:
    """Cluster a fit's errors.

    Parameters
    ----------
    method
        With G clusters, N rows and K coefficients, CR1 multiplies by G/(G-1) (N-1)/(N-K), "cregg" by G/(G-1) and the
        jackknife by (G-1)/G. "auto" is CR2 if clusters are few, and CR1 otherwise. "model" is the inverse information.
    spent
        K, if it is not the number of coefficients: 1 for a mean or a non-linear model, as in Stata.
    """
    rows, weights = len(residuals.values), residuals.weights
    scale = np.sqrt(np.diag(information))
    lower = np.linalg.cholesky(information / scale / scale[:, None])
    whiten = np.linalg.inv(lower).T / scale[:, None]
    bread = whiten @ whiten.T
    if method == Variance.MODEL:
        return Clustered(beta, bread, rows=rows)

    groupings = [(sign, *renumber(codes)) for sign, codes in clusters.signed()]
    numbered = tuple(groups for sign, _, groups in groupings if sign > 0)
    automatic = method == Variance.AUTO
    if automatic:
        method = Variance.CR2 if any(_few(groups, weights) for groups in numbered) else Variance.CR1
    ways = []
    for sign, ids, groups in groupings:
        count = len(ids)
        check_size(count, len(beta))
        splits_blocks = cuts_across(groups, clusters.blocks)
        balanced = clusters.blocks if splits_blocks else clusters.rotations
        scored = net_of_names(residuals, numbered, balanced) if balanced is not None and sign < 0 else residuals
        scores = cluster_scores(scored, groups, count, clusters.blocks if splits_blocks else clusters.sets)
        leverage = None
        if method in POWER:
            mean_weight = np.bincount(groups, weights, count) / np.bincount(groups)
            leverage = decompose(residuals.root, whiten, groups, mean_weight)
            on_scores = leverage
            if splits_blocks and clusters.blocks is not None:  # a score against rivals has their leverage too
                apart, share = against_rivals(residuals, clusters.blocks)
                on_scores = decompose(apart * np.sqrt(share)[:, None], whiten, groups, mean_weight)
            scores = (lower * scale[:, None]) @ adjusted_scores(whiten.T @ scores, on_scores, POWER[method])
        factor = small_sample_factor(method, count, rows, len(beta) if spent is None else spent)
        floor = 0.0 if splits_blocks or clusters.rotations is not None else 1.0
        if sign < 0 and clusters.rotations is not None:
            surplus = _surplus_counts(clusters)
            factor, floor = factor * surplus, -1 / surplus
        ways.append(Way(sign, ids, scores, factor, leverage if method == Variance.CR2 else None, floor))
    support = Support(
        residuals.design, residuals.outcome, residuals.curvature, weights, numbered, residuals.dispersion()
    )
    return Clustered(beta, bread, ways, rows, Variance(method), automatic, support)


def cluster_terms(
    beta: np.ndarray,
    terms: Terms,
    clusters: Clusters,
    method: Variance,
    weights: np.ndarray | None = None,
    *,
    spent: int | None = None,
) -> Clustered:
    """`cluster` for a likelihood fit. `weights` are the sampling weights that `terms` already include."""
    residuals = Residuals(Dense(terms.rows), terms.residual, terms.curvature, weights, terms.outcome)
    return cluster(beta, terms.information, residuals, clusters, method, spent=spent)


def small_sample_factor(method: Variance, clusters: int, rows: int, spent: int) -> float:
    per_cluster = clusters / max(clusters - 1, 1)
    if method == Variance.CR1:
        return per_cluster * (rows - 1) / max(rows - spent, 1)
    return {Variance.CREGG: per_cluster, Variance.JACKKNIFE: 1 / per_cluster}.get(method, 1.0)


def joint_covariance(fits: Sequence[Clustered]) -> np.ndarray:
    """The covariance of several fits' coefficients, stacked."""
    edges = np.cumsum([0, *(len(fit.beta) for fit in fits)])
    joint = np.zeros((edges[-1], edges[-1]))
    for i, first in enumerate(fits):
        for j, second in enumerate(fits[: i + 1]):
            here, there = slice(*edges[i : i + 2]), slice(*edges[j : j + 2])
            joint[here, there] = first.covariance(second)
            joint[there, here] = joint[here, there].T
    return joint


def _outer_sum(scores: np.ndarray) -> np.ndarray:
    """The sum over clusters of s_g s_g'."""
    parts = [scores[:, start : start + CHUNK] for start in range(0, scores.shape[1], CHUNK)]
    return reduce(np.add, on_threads(lambda part: part @ part.T, parts, len(parts)))


def _surplus_counts(clusters: Clusters) -> float:
    """How many times too often two ways that cut across choice sets count the noise of the choices.

    Among k rivals, a row's difference from the others is c = k / (k - 1) times that from their mean, so each way
    counts that noise c times. The variance V_r of the rotations is that noise once, so the whole is
    V_1 + V_2 - (2c - 1) V_r, and at least V_r.
    """
    assert clusters.sets is not None
    size = len(clusters.sets) / len(np.unique(clusters.sets))
    return 2 * size / max(size - 1, 1) - 1


def _few(groups: np.ndarray, weights: np.ndarray | None) -> bool:
    """Whether there are few clusters, or a few hold most of the weight: their effective number is under half."""
    sizes = np.bincount(groups, weights).astype(float)
    return len(sizes) < FEW_CLUSTERS or sizes.sum() ** 2 / (sizes @ sizes) < FEW_CLUSTERS / 2
