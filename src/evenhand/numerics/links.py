"""The mean outcome as a function of the index, with the derivatives that marginal effects need."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from evenhand.numerics.families import LARGEST_INDEX, density


class Response(NamedTuple):
    """The mean outcome m(eta) and its derivatives. Only a tobit's depend on sigma."""

    mean: np.ndarray
    slope: np.ndarray  # in the index
    bend: np.ndarray  # the second derivative
    mean_in_sigma: np.ndarray | float = 0.0
    slope_in_sigma: np.ndarray | float = 0.0


Link = Callable[[np.ndarray], Response]


def linear(eta: np.ndarray) -> Response:
    return Response(eta, np.ones_like(eta), np.zeros_like(eta))


def logit(eta: np.ndarray) -> Response:
    p = 1 / (1 + np.exp(-np.maximum(eta, -LARGEST_INDEX)))  # four times as quick as SciPy's expit
    slope = p * (1 - p)
    return Response(p, slope, slope * (1 - 2 * p))


def probit(eta: np.ndarray) -> Response:
    height = density(eta)
    return Response(ndtr(eta), height, -eta * height)


def poisson(eta: np.ndarray) -> Response:
    mean = np.exp(eta)
    return Response(mean, mean, mean)


def tobit(eta: np.ndarray, sigma: float, low: float, high: float) -> Response:
    """The mean of the outcome as observed, that is, censored at both limits.

    With a and b the limits in standard units, it is low Phi(a) + high Phi(-b) + eta (Phi(b) - Phi(a)) +
    sigma (phi(a) - phi(b)).
    """
    a, b = (low - eta) / sigma, (high - eta) / sigma
    inside, edges = ndtr(b) - ndtr(a), density(a) - density(b)
    mean = low * ndtr(a) + high * ndtr(-b) + eta * inside + sigma * edges
    return Response(mean, inside, edges / sigma, edges, (a * density(a) - b * density(b)) / sigma)
