"""Linear, logit and Poisson regression with absorbed fixed effects.

By the theorem of Frisch, Waugh and Lovell, the coefficients and their clustered variance are those of the columns less
their fits on the fixed effects. In a logit or Poisson model those fits are weighted by each row's curvature.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from evenhand.core.method import Variance
from evenhand.numerics import families, links
from evenhand.numerics.clusters import Clusters
from evenhand.numerics.families import Family, IndexModel, Terms
from evenhand.numerics.fixed_effects import FixedEffects
from evenhand.numerics.identify import identify
from evenhand.numerics.newton import HALVINGS, ROUNDING, maximise
from evenhand.numerics.regression import INDEX_OF_MEAN, ITERATIONS, LinearFit, Regression, null_fit
from evenhand.numerics.threads import over_columns
from evenhand.numerics.variance import Clustered, cluster_terms

ABSORBED = 1e-14  # a column that keeps less of its sum of squares than this was a sum of fixed effects
SETTLED = 1e-16  # a row's mean gain in log-likelihood, under which the fixed effects have converged
LEAST_CURVATURE = 1e-12  # keeps a group's weight positive while its effect runs off to infinity
DIVERGED = 1e-6  # a coefficient left with less of its starting information than this has run off to infinity


def absorbed_regression(
    x: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray | None,
    family: str,
    effects: FixedEffects,
    clusters: Clusters,
    method: Variance,
) -> Regression:
    """Fit and cluster. `x` has no constant, and no group has a single row or an infinite effect."""
    project = effects.projection(weights)
    within, sizes = _less_fits(x, project)
    cross_products = families.cross_products(within, weights)
    varies = np.diag(cross_products) > ABSORBED * sizes
    basis = identify(cross_products * np.outer(varies, varies))
    kept, width = basis.kept, x.shape[1]
    within, jacobian = within if len(kept) == width else within[:, kept], np.eye(width)[:, kept]
    found = Regression(None, np.zeros(width, bool), basis, np.zeros(width), jacobian, getattr(links, family))
    if not len(kept):
        return found

    # The parameters that the fixed effects spent, counted as fixest and reghdfe count them.
    absorbed = (effects if method == Variance.MODEL else effects.across(clusters.ways)).rank()
    spent, information = max(absorbed, 1), cross_products[np.ix_(kept, kept)]
    if family == "linear":
        centred = y - np.average(y, weights=weights)
        y_within = centred - project(centred)
        solved = LinearFit.of(within, y_within, weights, information)
        clustered = solved.clustered(y, clusters, method, spent)
        found = replace(
            found,
            loglik=solved.loglik(),
            r_squared=solved.r_squared(centred),
            within_r_squared=solved.r_squared(y_within),
        )
    else:
        level, null = null_fit(y, weights, family)
        own = np.ones(len(y)) if weights is None else weights
        groups = effects.codes[effects.largest]  # with no coefficients, their effects fit their means
        index = INDEX_OF_MEAN[family](np.bincount(groups, own * y) / np.bincount(groups, own))[groups]
        model = _Profiled(within, y, own, getattr(families, family), effects, index)
        fit = maximise(model, iterations=ITERATIONS)
        null_curvature = model.family(np.array([level]), y[:1])[2][0]
        found.separated[kept] = _diverged(fit.terms, null_curvature * information)
        if not fit.converged or found.separated.any():
            return found
        clustered = cluster_terms(fit.beta, fit.terms, clusters, method, weights, spent=len(kept) + spent)
        found = found.likelihood(fit.terms.loglik, null, y, weights, family)
    return replace(found, clustered=_allowing_for(absorbed, clustered), beta=jacobian @ clustered.beta)


@dataclass
class _Profiled:
    """The likelihood of the coefficients, with the fixed effects at their best for each. Its Hessian is exact.

    Attributes
    ----------
    x
        It keeps the columns as last centred. They differ from the first only by fixed effects, so the model is the
        same, and a step in the coefficients then moves the fixed effects nearly as they should.
    index, beta
        At the best point so far, from which the next search for the fixed effects starts.
    """

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    family: Family
    effects: FixedEffects
    index: np.ndarray
    beta: np.ndarray | float = 0.0
    height: float = -np.inf

    def terms(self, beta: np.ndarray) -> Terms:
        index = self.index + self.x @ (beta - self.beta)
        terms = self._at(index)
        for _ in range(ITERATIONS):  # Newton's method in the fixed effects alone
            project = self.effects.projection(terms.curvature)
            step = project(terms.residual / terms.curvature)
            if step @ terms.residual < SETTLED * terms.curvature.sum():
                break
            for _ in range(HALVINGS):
                trial = self._at(index + step)
                if trial.loglik >= terms.loglik - ROUNDING * abs(terms.loglik):
                    break
                step /= 2
            index, terms = index + step, trial
        rows = _less_fits(self.x, project)[0]
        if terms.loglik >= self.height - ROUNDING * abs(terms.loglik):
            self.x, self.index, self.beta, self.height = rows, index, beta, terms.loglik
        return replace(terms, rows=rows)

    def _at(self, index: np.ndarray) -> Terms:
        terms = IndexModel(index[:, None], self.y, self.weights, self.family).terms(np.ones(1))
        np.maximum(terms.curvature, LEAST_CURVATURE * terms.curvature.mean(), out=terms.curvature)
        return terms


def _less_fits(x: np.ndarray, project: Callable[[np.ndarray], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each column less its fit on the fixed effects, and the sum of squares that it had about its first value."""
    within = np.empty(x.shape, order="F")

    def centre(j: int) -> float:
        column = np.subtract(x[:, j], x[0, j], out=within[:, j])  # a year and its square keep their digits
        size = float(column @ column)
        column -= project(column)
        return size

    return within, np.array(over_columns(centre, range(x.shape[1]), len(x)))


def _diverged(terms: Terms, at_start: np.ndarray) -> np.ndarray:
    """The coefficients that have lost their information, because the rows that had it are now fitted perfectly."""
    values, axes = np.linalg.eigh(terms.information / np.sqrt(np.outer(np.diag(at_start), np.diag(at_start))))
    variances = (axes**2 / np.maximum(values, DIVERGED**2)).sum(axis=1) / np.diag(at_start)
    return variances * DIVERGED > np.diag(np.linalg.inv(at_start))


def _allowing_for(absorbed: int, clustered: Clustered) -> Clustered:
    """What the absorbed parameters cost the methods other than CR1, whose factor has counted them.

    CR2 sees the leverage of the columns alone. That is exact for effects within clusters (Pustejovsky and Tipton
    2018). The leverage of the others is taken as spread evenly over the rows, as CR1 takes it.
    """
    if clustered.method == Variance.MODEL:
        return replace(clustered, rows=clustered.rows - absorbed)
    if clustered.method != Variance.CR2:
        return clustered
    free = clustered.rows - len(clustered.beta)
    return replace(clustered, ways=[replace(way, factor=free / max(free - absorbed, 1)) for way in clustered.ways])
