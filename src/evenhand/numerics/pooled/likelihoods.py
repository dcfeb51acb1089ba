"""The likelihood of all cells' coefficients, in the form that the pooled sampler takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtri, stdtrit

from evenhand.numerics.design import gram
from evenhand.numerics.families import LARGEST_INDEX
from evenhand.numerics.identify import Basis
from evenhand.numerics.variance import Clustered, joint_covariance

PRIOR_SD = 2.5  # of the root's coefficients, as Adam et al. (2021) coded it
LEAST_VARIANCE = 1e-8  # as a share of the model's: an outcome that never varied still needs an invertible covariance
MODE_ITERATIONS, MODE_TOLERANCE = 30, 1e-4  # the mode only centres a proposal, so it need not be exact


@dataclass(frozen=True)
class Quadratic:
    """The log-likelihood linear . theta - theta' precision theta / 2, over cells and coefficients."""

    precision: np.ndarray  # (cells, K, cells, K)
    linear: np.ndarray  # (cells, K)


@dataclass(frozen=True)
class CellFit:
    """A cell's estimate of ``basis.alias @ theta``."""

    fit: Clustered
    basis: Basis
    dispersion: float  # the variance that the model itself implies is this times the bread
    thin: float  # information below this means that a few rows decide a direction


def normal_likelihood(cells: Sequence[CellFit | None], width: int) -> Quadratic:
    """Take the cells' stacked estimates as one observation b ~ N(A theta, V), where A holds each cell's aliases.

    The precision is A' V^-1 A, and the linear term A' V^-1 b.
    """
    fitted = {number: cell for number, cell in enumerate(cells) if cell}
    fits = list(fitted.values())
    if fits[0].fit.ways:
        covariance = _as_known(fits)
    else:
        covariance = _block_diagonal([cell.dispersion * cell.fit.bread for cell in fits])
    alias = np.zeros((len(covariance), len(cells), width))
    for (number, cell), block in zip(fitted.items(), _blocks([len(cell.fit.beta) for cell in fits])):
        alias[block, number] = cell.basis.alias
    a = alias.reshape(len(covariance), -1)
    weighted = np.linalg.solve(covariance, a)
    precision, linear = a.T @ weighted, np.concatenate([cell.fit.beta for cell in fits]) @ weighted
    shape = (len(cells), width)
    return Quadratic(((precision + precision.T) / 2).reshape(*shape, *shape), linear.reshape(shape))


def _as_known(cells: Sequence[CellFit]) -> np.ndarray:
    """The joint clustered covariance, made fit to be used as if it were known.

    Errors grow by the ratio of Student's to the normal 97.5% point. Correlations move towards the model's as the
    coefficients come to outnumber the clusters, where the estimate would be singular; variances stay clustered.
    """
    sizes = [len(cell.fit.beta) for cell in cells]
    covariance, modelled = _clustered(cells), _block_diagonal([cell.fit.bread for cell in cells])
    for cell, block in zip(cells, _blocks(sizes)):
        covariance[block, block] += _shortfall(cell, covariance[block, block])
    model_sd = np.sqrt(np.diag(modelled))
    sd = np.maximum(np.sqrt(np.diag(covariance)), np.sqrt(LEAST_VARIANCE) * model_sd)
    shrinkage = np.repeat(_shrinkage(cells), sizes)
    own, model = np.sqrt(1 - shrinkage) / sd, np.sqrt(shrinkage) / model_sd
    correlation = covariance * np.outer(own, own) + modelled * np.outer(model, model)
    np.fill_diagonal(correlation, 1)
    widened = sd * np.repeat([stdtrit(cell.fit.clusters - 1, 0.975) / ndtri(0.975) for cell in cells], sizes)
    return correlation * np.outer(widened, widened)


def _clustered(cells: Sequence[CellFit]) -> np.ndarray:
    """The cells' joint covariance.

    Two-way clustering can give negative eigenvalues, which become zero (Cameron, Gelbach and Miller 2011), and a
    variance below that of either way alone, which then stands in (MacKinnon, Nielsen and Webb 2024).
    """
    covariance = joint_covariance([cell.fit for cell in cells])
    if len(cells[0].fit.ways) == 1:
        return covariance
    values, vectors = np.linalg.eigh(covariance)
    covariance = (vectors * np.maximum(values, 0)) @ vectors.T
    one_way = [np.max([np.diag(way) for way in cell.fit.covariances(cell.fit)], axis=0) for cell in cells]
    return covariance + np.diag(np.maximum(np.concatenate(one_way) - np.diag(covariance), 0))


def _shortfall(cell: CellFit, covariance: np.ndarray) -> np.ndarray:
    """What lifts a covariance to the model's own, in the directions that a few rows decide (such as a rare level)."""
    variances, axes = np.linalg.eigh(cell.fit.bread)
    thin = variances > 1 / cell.thin
    axes, sd = axes[:, thin], np.sqrt(variances[thin] * cell.dispersion)
    ratios, turn = np.linalg.eigh((axes / sd).T @ covariance @ (axes / sd))
    lift = (axes * sd) @ turn * np.sqrt(np.maximum(1 - ratios, 0))
    return lift @ lift.T


def _shrinkage(cells: Sequence[CellFit]) -> list[float]:
    """Each cell's weight on the model's correlations: r^2 / (1 + r^2), for r coefficients a cluster.

    A cluster that appears in several cells carries the coefficients of them all.
    """
    ids = [cell.fit.ways[0].ids for cell in cells]
    per_cluster = [np.full(len(own), len(cell.fit.beta) / cell.fit.clusters) for cell, own in zip(cells, ids)]
    carried = np.bincount(np.concatenate(ids), np.concatenate(per_cluster))
    return [1 - 1 / (1 + carried[own].mean() ** 2) for own in ids]


def _blocks(sizes: Sequence[int]) -> list[slice]:
    return [slice(end - size, end) for size, end in zip(sizes, np.cumsum(sizes))]


def _block_diagonal(matrices: Sequence[np.ndarray]) -> np.ndarray:
    sizes = [len(each) for each in matrices]
    whole = np.zeros((sum(sizes), sum(sizes)))
    for each, block in zip(matrices, _blocks(sizes)):
        whole[block, block] = each
    return whole


@dataclass(frozen=True)
class Counts:
    """The exact row-logit likelihood: each cell's distinct rows, how often each occurs, and X'y."""

    patterns: Sequence[np.ndarray]
    totals: Sequence[np.ndarray]
    successes: np.ndarray  # (cells, K)

    def loglik(self, theta: np.ndarray, cells: Sequence[int]) -> np.ndarray:
        """For `theta` of shape (chains, cells given, K): shape (chains, cells given)."""
        values = np.einsum("nck,ck->nc", theta, self.successes[list(cells)])
        for i, cell in enumerate(cells):
            eta = theta[:, i] @ self.patterns[cell].T
            np.exp(np.minimum(eta, LARGEST_INDEX, out=eta), out=eta)
            eta += 1
            values[:, i] -= np.log(eta, out=eta) @ self.totals[cell]
        return values

    def expand(self, theta: np.ndarray) -> Quadratic:
        """The quadratic with the likelihood's mean gradient and curvature over `theta`, shape (points, cells, K)."""
        cells, width = self.successes.shape
        precision, linear = np.zeros((cells, width) * 2), np.empty((cells, width))
        for c, (x, totals) in enumerate(zip(self.patterns, self.totals)):
            p = expit(theta[:, c] @ x.T)
            precision[c, :, c] = gram(x, totals * (p * (1 - p)).mean(axis=0))
            linear[c] = (
                self.successes[c] - (totals * p.mean(axis=0)) @ x + precision[c, :, c] @ theta[:, c].mean(axis=0)
            )
        return Quadratic(precision, linear)

    def expand_at_mode(self) -> Quadratic:
        """The expansion at each cell's mode under a weak prior, which exists even under separation."""
        theta, ridge = np.zeros((1, *self.successes.shape)), np.eye(self.successes.shape[1]) / PRIOR_SD**2
        for _ in range(MODE_ITERATIONS):
            quadratic = self.expand(theta)
            own = np.einsum("cjck->cjk", quadratic.precision)
            step = np.linalg.solve(own + ridge, quadratic.linear[..., None])[..., 0] - theta
            theta += step
            if np.abs(step).max() < MODE_TOLERANCE:
                break
        return quadratic
