"""The population given the respondents' coefficients: the conjugate draws of the centred step."""

import numpy as np
from scipy.special import chdtr, gammaincinv, ndtr, ndtri

from evenhand.numerics.mixed_logit.model import MEAN_PRECISION, NU, SCALE, State, TasteModel
from evenhand.numerics.pooled.likelihoods import PRIOR_SD

OVERRELAXATION = -0.85  # a draw's correlation with the last; it nearly halves the draws that a spread needs
LARGEST_NORMAL = 8  # beyond this, the normal distribution function rounds to one


def draw_shifts(model: TasteModel, state: State, rng: np.random.Generator) -> None:
    """A multivariate regression of beta on w, with beta held fixed.

    The shifts are normal, and independent along the eigenvectors of the precision and of sum a_i w_i w_i'.
    """
    (values, vectors), (loads, axes) = np.linalg.eigh(state.precision), model.covariate_axes
    values = values[..., None]
    prior = PRIOR_SD**-2 if model.half_t else MEAN_PRECISION * values
    information = values * loads + prior
    residuals = model.products(state.deviations, model.covariates)
    score = values * (vectors.mT @ residuals @ axes) - prior * (vectors.mT @ state.shifts @ axes)
    step = vectors @ ((score + np.sqrt(information) * rng.standard_normal(score.shape)) / information) @ axes.T
    state.shifts += step
    state.deviations -= model.means(step)


def draw_precision(model: TasteModel, state: State, rng: np.random.Generator, adapting: bool) -> None:
    """Wishart(df, scatter^-1), where the prior adds to the deviations' degrees of freedom and sum of squares."""
    width, count = state.shifts.shape[1:]
    deviations = state.deviations.astype(float)  # single precision could lose a correlation near one
    scatter = model.products(deviations, deviations)
    if model.half_t:
        df = model.size + NU + width - 1
        scatter += 2 * NU * draw_mixing(state.precision, rng)[..., None] * np.eye(width)
    else:
        df = model.size + width + 3 + count
        scatter += (width + 3) * np.eye(width) + MEAN_PRECISION * state.shifts @ state.shifts.mT
    state.precision = _wishart(df, scatter, state.precision, 0.0 if adapting else OVERRELAXATION, rng)


def draw_mixing(precision: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """xi^2 given the covariance: Gamma((NU + K) / 2, NU precision_kk + 1 / SCALE^2) (Huang and Wand 2013)."""
    diagonal = np.linalg.diagonal(precision)
    return rng.standard_gamma((NU + diagonal.shape[1]) / 2, diagonal.shape) / (NU * diagonal + SCALE**-2)


def _wishart(
    df: float, scatter: np.ndarray, last: np.ndarray, correlation: float, rng: np.random.Generator
) -> np.ndarray:
    """An overrelaxed draw (Adler 1981) from Wishart(df, scatter^-1), which lands opposite the `last`.

    With scatter = U'U, a draw is U^-1 T T' U^-T. Bartlett's factor T has standard normals below its diagonal and the
    roots of chi-squareds on it, which their distribution function turns into standard normals too.
    """
    k, upper = np.arange(last.shape[1]), np.linalg.cholesky(scatter).mT
    normal = np.linalg.cholesky(upper @ last @ upper.mT)
    normal[:, k, k] = ndtri(chdtr(df - k, normal[:, k, k] ** 2)).clip(-LARGEST_NORMAL, LARGEST_NORMAL)
    normal = correlation * normal + np.sqrt(1 - correlation**2) * rng.standard_normal(normal.shape)
    bartlett = normal * (k[:, None] > k)
    bartlett[:, k, k] = np.sqrt(2 * gammaincinv((df - k) / 2, ndtr(normal[:, k, k])))
    root = np.linalg.solve(upper, bartlett)
    return root @ root.mT
