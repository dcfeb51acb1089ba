"""Likelihoods. Each reduces to rows, residuals and curvatures, so that one optimiser and one variance serve all."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self, TypeVar

import numpy as np
from scipy.special import expit, gammaln, log_ndtr, ndtr

from evenhand.numerics.design import gram
from evenhand.numerics.grouping import CHUNK
from evenhand.numerics.threads import over_columns

Out = TypeVar("Out")

FAR = 37.0  # standard deviations beyond which a normal tail underflows
LARGEST_INDEX = 500.0  # its exponential, and sums of those, are still finite
LOG_ROOT_2PI = 0.5 * np.log(2 * np.pi)
_SCALE_ROW = 2.0  # marks a tobit's row for log(1 / sigma)


@dataclass(frozen=True)
class Terms:
    """A likelihood at one point: the score is rows' residual, and the information rows' diag(curvature) rows."""

    loglik: float
    rows: np.ndarray
    residual: np.ndarray
    curvature: np.ndarray
    outcome: np.ndarray | None = None  # of a linear model, whose residuals vanish wherever it does not vary

    @cached_property
    def score(self) -> np.ndarray:
        return self.residual @ self.rows

    @cached_property
    def information(self) -> np.ndarray:
        parts = over_chunks(lambda rows: gram(self.rows[rows], self.curvature[rows]), len(self.rows))
        return sum(parts, np.zeros((self.rows.shape[1],) * 2))


class Model(Protocol):
    @property
    def x(self) -> np.ndarray: ...

    def terms(self, beta: np.ndarray) -> Terms: ...


# Index and outcome to log-likelihood, its derivative in the index, and the information about the index.
Pointwise = tuple[np.ndarray, np.ndarray, np.ndarray]
Family = Callable[[np.ndarray, np.ndarray], Pointwise]


def over_chunks(work: Callable[[slice], Out], rows: int) -> list[Out]:
    """`work` done on runs of rows that stay in cache, which is about twice as quick as on whole columns."""
    return over_columns(work, [slice(start, start + CHUNK) for start in range(0, rows, CHUNK)], rows)


def density(z: np.ndarray) -> np.ndarray:
    """The standard normal's."""
    return np.exp(-0.5 * z**2 - LOG_ROOT_2PI)


def linear(eta: np.ndarray, y: np.ndarray) -> Pointwise:
    """The normal likelihood at unit variance, less its constant."""
    return -0.5 * (y - eta) ** 2, y - eta, np.ones_like(eta)


def logit(eta: np.ndarray, y: np.ndarray) -> Pointwise:
    """y eta - log(1 + e^eta), in which the logarithm is eta - log p. Also the fractional logit, for y from 0 to 1."""
    floored = np.maximum(eta, -LARGEST_INDEX)
    odds_against = np.exp(-floored)
    p = 1 / (1 + odds_against)
    q = odds_against * p
    return y * eta - (floored - np.log(p)), y * q - (1 - y) * p, p * q


def probit(eta: np.ndarray, y: np.ndarray) -> Pointwise:
    """log Phi(z), where z is eta for a 1 and -eta for a 0. The information is the expected phi^2 / (Phi (1 - Phi))."""
    sign = 2 * y - 1
    z = np.clip(sign * eta, -1e3, FAR)
    near = np.minimum(np.abs(z), FAR)
    tail, height = ndtr(-near), density(near)
    seen = np.where(z < 0, tail, 1 - tail)
    loglik, ratio = np.log(seen), height / seen
    if (far := z < -FAR).any():  # log_ndtr is twice as slow, so it serves only where the chance would underflow
        loglik[far] = log_ndtr(z[far])
        ratio[far] = np.exp(-0.5 * z[far] ** 2 - LOG_ROOT_2PI - loglik[far])
    return loglik, sign * ratio, height / tail * height / (1 - tail)


def poisson(eta: np.ndarray, y: np.ndarray) -> Pointwise:
    """Without log y!, which `poisson_constant` gives."""
    mean = np.exp(np.minimum(eta, LARGEST_INDEX))
    return y * eta - mean, y - mean, mean


def poisson_constant(y: np.ndarray, weights: np.ndarray | None) -> float:
    return -float(gammaln(y + 1).sum() if weights is None else weights @ gammaln(y + 1))


def cross_products(x: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """X'WX."""
    return x.T @ x if weights is None else gram(x, weights)


@dataclass(frozen=True)
class IndexModel:
    """Independent rows whose likelihood depends on x beta."""

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    family: Family

    def terms(self, beta: np.ndarray) -> Terms:
        residual, curvature = np.empty((2, len(self.y)))

        def fill(rows: slice) -> float:
            loglik, slope, information = self.family(_index(self.x[rows], beta), self.y[rows])
            np.multiply(self.weights[rows], slope, out=residual[rows])
            np.multiply(self.weights[rows], information, out=curvature[rows])
            return float(self.weights[rows] @ loglik)

        loglik = sum(over_chunks(fill, len(self.y)))
        return Terms(loglik, self.x, residual, curvature, self.y if self.family is linear else None)

    def select(self, columns: np.ndarray) -> Self:
        return self if len(columns) == self.x.shape[1] else replace(self, x=np.asfortranarray(self.x[:, columns]))

    def spread(self) -> np.ndarray:
        """A matrix whose null space holds what the model cannot identify."""
        return gram(self.x, self.weights)

    def skew(self, beta: np.ndarray) -> np.ndarray:
        """Derivative of the log curvature of a logit in its index, for Firth's penalty."""
        return 1 - 2 * expit(self.x @ beta)

    def margins(self) -> np.ndarray:
        """Rows m such that moving along d never lowers the likelihood if every m d >= 0."""
        rises = self.y > 0
        falls = np.ones_like(rises) if self.family is poisson else self.y < 1
        return np.vstack([self.x[rises], -self.x[falls]])


def _index(x: np.ndarray, beta: np.ndarray) -> np.ndarray:
    """x beta. NumPy's matrix product is ten times too slow for one column, and `dot` copies a chunk of several."""
    return x.dot(beta) if len(beta) == 1 else x @ beta


def tobit(x: np.ndarray, y: np.ndarray, weights: np.ndarray, low: float, high: float) -> tuple[IndexModel, np.ndarray]:
    """The two-limit tobit in Olsen's (1978) concave form, and the observation behind each of its rows.

    The parameters are beta / sigma and 1 / sigma. An uncensored observation has two rows: one for its squared
    residual and one for log(1 / sigma).
    """
    inside = np.flatnonzero((y > low) & (y < high))
    source = np.concatenate([np.arange(len(y)), inside])
    rows = np.zeros((len(source), x.shape[1] + 1), order="F")
    rows[: len(y), :-1], rows[: len(y), -1], rows[len(y) :, -1] = x, -np.clip(y, low, high), 1
    side = np.concatenate([(y >= high) * 1.0 - (y <= low), np.full(len(inside), _SCALE_ROW)])
    return IndexModel(rows, side, weights[source], _tobit_rows), source


def _tobit_rows(eta: np.ndarray, side: np.ndarray) -> Pointwise:
    """log Phi(side eta) if `side` is -1 or 1 (censored), log phi(eta) if it is 0, and log eta for `_SCALE_ROW`."""
    loglik, residual, curvature = -0.5 * eta**2 - LOG_ROOT_2PI, -eta, np.ones_like(eta)
    censored, scale = np.abs(side) == 1, side == _SCALE_ROW
    z = side[censored] * eta[censored]
    tail = log_ndtr(z)
    ratio = np.exp(loglik[censored] - tail)
    loglik[censored], residual[censored], curvature[censored] = tail, side[censored] * ratio, ratio * (ratio + z)
    precision = np.maximum(eta[scale], 1e-100)
    loglik[scale], residual[scale], curvature[scale] = np.log(precision), 1 / precision, precision**-2
    return loglik, residual, curvature


@dataclass(frozen=True)
class HeteroskedasticProbit:
    """P(y = 1) = Phi(x beta / exp(w z)) (Harvey 1976), with parameters beta and then w."""

    x: np.ndarray
    z: np.ndarray
    y: np.ndarray
    weights: np.ndarray

    def terms(self, beta: np.ndarray) -> Terms:
        shrink = np.exp(-np.clip(beta[-1], -30, 30) * self.z)
        eta = self.x @ beta[:-1] * shrink
        loglik, residual, curvature = probit(eta, self.y)
        rows = np.column_stack([self.x * shrink[:, None], -eta * self.z])
        return Terms(float(self.weights @ loglik), rows, self.weights * residual, self.weights * curvature)
