"""Clustered least squares on a design of level codes."""

from dataclasses import dataclass

import numpy as np

from evenhand.core.method import Variance
from evenhand.numerics.clusters import Clusters
from evenhand.numerics.design import Coded, CodedColumns
from evenhand.numerics.estimate import Estimate
from evenhand.numerics.grouping import cross
from evenhand.numerics.identify import Basis, identify
from evenhand.numerics.residuals import Residuals
from evenhand.numerics.variance import Clustered, cluster


@dataclass(frozen=True)
class Solved:
    """A fit on the independent columns of a design, which answers for contrasts of all its columns."""

    fit: Clustered
    basis: Basis

    def estimates(self, contrasts: np.ndarray) -> list[Estimate | None]:
        """Each row's estimate, or None where the design cannot identify it."""
        known, reduced = self.basis.estimable(contrasts), contrasts[:, self.basis.kept]
        values = (reduced @ self.fit.beta).tolist()
        return [Estimate(value, {self.fit: row}) if ok else None for value, row, ok in zip(values, reduced, known)]

    def estimate(self, contrast: np.ndarray) -> Estimate | None:
        return self.estimates(contrast[None])[0]


def least_squares(
    design: Coded,
    y: np.ndarray,
    weights: np.ndarray | None,
    clusters: Clusters,
    method: Variance,
    strata: np.ndarray | None = None,
    *,
    uncentred: np.ndarray | None = None,
    spent: int | None = None,
) -> Solved:
    """Regress y on a design, without building its dummies unless the variance needs them.

    If y and the design were centred within numbered `strata`, the errors allow for the means that this spent,
    and `uncentred` is y as it was. `spent` is as in `cluster`.
    """
    gram = design.gram(weights)
    basis = identify(gram)
    kept = basis.kept
    information = gram[np.ix_(kept, kept)]
    beta = np.zeros(design.width)
    beta[kept] = np.linalg.solve(information, design.project(y if weights is None else y * weights)[kept])
    residual = design.residuals(y, beta)
    if strata is not None:
        residual += _absorbed(residual, np.ones(len(y)) if weights is None else weights, clusters, strata)
    if weights is not None:
        residual *= weights
    residuals = Residuals(CodedColumns(design, kept), residual, weights, weights, y if uncentred is None else uncentred)
    return Solved(cluster(beta[kept], information, residuals, clusters, method, spent=spent), basis)


def group_means(
    groups: np.ndarray,
    count: int,
    y: np.ndarray,
    weights: np.ndarray | None,
    clusters: Clusters,
    method: Variance,
) -> list[Estimate | None]:
    """The mean of y in each group, or None for an empty one. Each mean is its own model: K is 1 under CR1."""
    if not len(y):
        return [None] * count
    solved = least_squares(Coded([groups], [count]), y, weights, clusters, method, spent=1)
    return solved.estimates(np.eye(count))


def _absorbed(residual: np.ndarray, weights: np.ndarray, clusters: Clusters, strata: np.ndarray) -> np.ndarray:
    """What centring took from the residuals, by CR2's rule: nothing, where a stratum lies within one cluster.

    A cluster with the share h of a stratum has its mean residual there shrunken by the root of 1 - h.
    """
    cells = min((cross(strata, codes) for codes in clusters.ways), key=np.max)
    totals = np.bincount(cells, weights)
    slack = 1 - totals[cells] / np.bincount(strata, weights)[strata]
    return (np.bincount(cells, weights * residual) / totals)[cells] * (np.where(slack > 1e-9, slack, 1) ** -0.5 - 1)
