"""Linear, logit, probit, Poisson and tobit regression on a design matrix, through the one engine."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import special

from evenhand.core.method import Variance
from evenhand.numerics import families, links
from evenhand.numerics.clusters import Clusters
from evenhand.numerics.design import Dense
from evenhand.numerics.estimate import Estimate
from evenhand.numerics.families import IndexModel
from evenhand.numerics.identify import Basis, identify
from evenhand.numerics.newton import TINY, Fit, cluster_fit, fit_logit, maximise, separation
from evenhand.numerics.residuals import Residuals
from evenhand.numerics.variance import Clustered, cluster, cluster_terms

ITERATIONS = 60  # from a poor start, a Poisson model's index falls by only one in each
FAR_FROM_ZERO = 10  # standard deviations: a column with a mean beyond this, such as a year, is shifted for the fit
INDEX_OF_MEAN = {"logit": special.logit, "probit": special.ndtri, "poisson": np.log}


@dataclass(frozen=True)
class Regression:
    """A fit, for every column of its design.

    Attributes
    ----------
    clustered
        None if the likelihood has no maximum, or no column can be estimated.
    separated
        For each column, whether the likelihood rises for ever along it.
    beta
        For each column, and zero for those that others span; then sigma, for a tobit.
    jacobian
        Of `beta` in the fitted parameters.
    r_squared
        McFadden's, unless the model is linear.
    """

    clustered: Clustered | None
    separated: np.ndarray
    basis: Basis
    beta: np.ndarray
    jacobian: np.ndarray
    link: links.Link
    loglik: float = np.nan
    r_squared: float = np.nan
    within_r_squared: float | None = None

    def estimate(self, value: float, gradient: np.ndarray) -> Estimate:
        """A function of `beta`, given its value and gradient."""
        assert self.clustered is not None
        return Estimate(float(value), {self.clustered: gradient[: len(self.beta)] @ self.jacobian})

    def likelihood(
        self, loglik: float, null: float, y: np.ndarray, weights: np.ndarray | None, family: str
    ) -> "Regression":
        """With the whole log-likelihood, and McFadden's 1 - loglik / null."""
        constant = families.poisson_constant(y, weights) if family == "poisson" else 0.0
        return replace(self, loglik=loglik + constant, r_squared=1 - (loglik + constant) / (null + constant))


@dataclass(frozen=True)
class LinearFit:
    """The solution of X'WX b = X'Wy. Its `residuals` are times their weights, and `squares` is their weighted sum."""

    x: np.ndarray
    weights: np.ndarray | None
    information: np.ndarray
    beta: np.ndarray
    residuals: np.ndarray
    squares: float

    @classmethod
    def of(cls, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None, information: np.ndarray) -> "LinearFit":
        beta = np.linalg.solve(information, (y if weights is None else y * weights) @ x)
        residuals = x.dot(-beta)
        residuals += y
        weighted = residuals if weights is None else residuals * weights
        return cls(x, weights, information, beta, weighted, max(float(residuals @ weighted), TINY))

    def clustered(self, outcome: np.ndarray, clusters: Clusters, method: Variance, absorbed: int = 0) -> Clustered:
        """Its errors, given the `absorbed` parameters that were spent beside its own."""
        spent = len(self.beta) + absorbed
        residuals = Residuals(Dense(self.x), self.residuals, self.weights, self.weights, outcome)
        found = cluster(self.beta, self.information, residuals, clusters, method, spent=spent)
        if method != Variance.MODEL:
            return found
        return replace(found, bread=found.bread * self.squares / max(len(self.x) - spent, 1))

    def loglik(self) -> float:
        """The normal log-likelihood, -n/2 (log(2 pi RSS / n) + 1)."""
        size = len(self.x) if self.weights is None else self.weights.sum()
        return float(-size / 2 * (np.log(2 * np.pi * self.squares / size) + 1))

    def r_squared(self, explained: np.ndarray) -> float:
        total = explained @ (explained if self.weights is None else explained * self.weights)
        return float(1 - self.squares / max(total, TINY))


def regression(
    x: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray | None,
    family: str,
    limits: Sequence[float] | None,
    clusters: Clusters,
    method: Variance,
) -> Regression:
    """Fit and cluster. `limits` are a tobit's."""
    width, constant = x.shape[1], bool((x[:, 0] == 1).all())
    centred, turn, cross_products = x, np.eye(width), families.cross_products(x, weights)
    if constant and (far := _far_from_zero(cross_products)).any():
        # Less their first values, such columns keep their digits, and constant ones become exactly zero.
        turn[0, far] = -x[0, far]
        centred = x - np.where(far, x[0], 0)
        cross_products = families.cross_products(centred, weights)
    inner = identify(cross_products)
    kept = inner.kept
    basis = replace(inner, alias=turn[np.ix_(kept, kept)] @ inner.alias @ np.linalg.inv(turn))
    design, jacobian = centred if len(kept) == width else centred[:, kept], turn[:, kept]
    found = Regression(None, np.zeros(width, bool), basis, np.zeros(width), jacobian, getattr(links, family))
    if not len(kept):
        return found
    if family == "linear":
        solved = LinearFit.of(design, y, weights, cross_products[np.ix_(kept, kept)])
        return replace(
            found,
            clustered=solved.clustered(y, clusters, method),
            beta=jacobian @ solved.beta,
            loglik=solved.loglik(),
            r_squared=solved.r_squared(y - np.average(y, weights=weights) if constant else y),
        )
    own = np.ones(len(y)) if weights is None else weights
    if limits is not None:
        return _tobit(found, design, y, own, limits, constant, clusters, method)

    model, (level, null) = IndexModel(design, y, own, getattr(families, family)), null_fit(y, weights, family)
    start = np.zeros(len(kept))
    start[0] = level if constant else 0.0
    fit = maximise(model, start, iterations=ITERATIONS)
    if not fit.converged and family == "logit":
        fit = fit_logit(model)
    if fit.separated is not None or not fit.converged:
        found.separated[kept] = separation(replace(model, x=x[:, kept]))
    if not fit.converged:
        return found
    clustered = cluster_fit(fit, clusters, method, weights, spent=1)
    found = found.likelihood(fit.terms.loglik, null, y, weights, family)
    return replace(found, clustered=clustered, beta=jacobian @ fit.beta)


def null_fit(y: np.ndarray, weights: np.ndarray | None, family: str) -> tuple[float, float]:
    """The index and the log-likelihood of the model with only a constant, which fits the mean m.

    Each row adds m log m - m to a Poisson likelihood, and m log m + (1 - m) log(1 - m) to a binary one.
    """
    mean, size = float(np.average(y, weights=weights)), len(y) if weights is None else weights.sum()
    rest = -mean if family == "poisson" else (1 - mean) * np.log(1 - mean)
    return float(INDEX_OF_MEAN[family](mean)), float(size * (mean * np.log(mean) + rest))


def _far_from_zero(cross_products: np.ndarray) -> np.ndarray:
    """For each column, from its products with itself and with the constant, which is the first."""
    mean, mean_square = cross_products[0] / cross_products[0, 0], np.diag(cross_products) / cross_products[0, 0]
    far = mean**2 > FAR_FROM_ZERO**2 * (mean_square - mean**2)
    far[0] = False
    return far


def _tobit(
    found: Regression,
    x: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    limits: Sequence[float],
    constant: bool,
    clusters: Clusters,
    method: Variance,
) -> Regression:
    """The fit is of g = beta / sigma and t = 1 / sigma, so beta = g / t, with derivatives sigma and -beta sigma."""

    def fitted(columns: np.ndarray, has_constant: bool) -> tuple[Fit, np.ndarray]:
        model, source = families.tobit(columns, y, weights, *limits)
        start = np.zeros(columns.shape[1] + 1)
        start[0], start[-1] = y.mean() / y.std() if has_constant else 0.0, 1 / y.std()
        return maximise(model, start), source

    fit, source = fitted(x, constant)
    if not fit.converged:
        return found
    null, sigma = fitted(np.ones((len(y), 1)), True)[0].terms.loglik, 1 / fit.beta[-1]
    beta = np.append(found.jacobian @ fit.beta[:-1] * sigma, sigma)
    return replace(
        found.likelihood(fit.terms.loglik, null, y, weights, "tobit"),
        clustered=cluster_terms(fit.beta, fit.terms, clusters.at(source), method, spent=1),
        beta=beta,
        jacobian=np.column_stack([np.vstack([found.jacobian * sigma, np.zeros(x.shape[1])]), -beta * sigma]),
        link=partial(links.tobit, sigma=sigma, low=limits[0], high=limits[1]),
    )
