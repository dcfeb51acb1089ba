"""Coordinates for the covariance L L' in which Huang and Wand's prior is nearly round.

The precision is D^-1 T T' D^-1, where D = diag(sqrt(2 NU) xi) and T is the Bartlett factor of a standard Wishart
with NU + K - 1 degrees of freedom. So L = D R with R = T^-T. Write L = diag(sd) C, where C is R with its rows scaled
to length one. Then, given T, sd_k ~ N(0, NU SCALE^2 |R_k|^2), and the likelihood is smooth through sd_k = 0.

`scales` has shape (chains, K + 1, K). Its first row is sd, and the rest is T with the log of its diagonal.
"""

import numpy as np

from evenhand.numerics.mixed_logit.model import NU, SCALE
from evenhand.numerics.mixed_logit.population import draw_mixing


def draw_scales(precision: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The scales, given the precision. Drawing xi settles how it divides between D and T."""
    k, mixing = np.arange(precision.shape[1]), np.sqrt(2 * NU * draw_mixing(precision, rng))[:, None]
    bartlett = np.linalg.cholesky(precision * mixing * mixing.mT)
    sd = mixing * np.linalg.norm(np.linalg.inv(bartlett), axis=1, keepdims=True)
    bartlett[:, k, k] = np.log(bartlett[:, k, k])
    return np.concatenate([sd, bartlett], axis=1)


class Covariance:
    """The root L at some `scales`, with their prior."""

    def __init__(self, scales: np.ndarray) -> None:
        k = np.arange(scales.shape[2])
        self.df = NU + len(k) - 1 - k  # of the chi-squareds whose roots are on T's diagonal
        self.sd, self.bartlett = scales[:, 0, :, None], scales[:, 1:].copy()
        self.diagonal = self.bartlett[:, k, k] = np.exp(self.bartlett[:, k, k])
        self.rows = np.linalg.inv(self.bartlett.mT)  # R
        self.lengths = np.sqrt(np.vecdot(self.rows, self.rows))[..., None]
        self.variance = NU * (SCALE * self.lengths) ** 2  # of sd, given T
        self.directions = self.rows / self.lengths  # C
        self.root = self.sd * self.directions

    def precision(self) -> np.ndarray:
        """D^-1 T T' D^-1, where D is sd over the lengths of R's rows."""
        factor = self.bartlett * self.lengths / self.sd
        return factor @ factor.mT

    def log_prior(self) -> np.ndarray:
        of_sd = -(self.sd**2 / self.variance / 2 + np.log(self.lengths)).sum(axis=(1, 2))
        return of_sd + np.log(self.diagonal) @ self.df - (self.bartlett**2).sum(axis=(1, 2)) / 2

    def gradient(self, in_root: np.ndarray) -> np.ndarray:
        """The log posterior's gradient in the scales, by the chain rule from the likelihood's in L."""
        k = np.arange(len(self.df))
        in_sd = np.vecdot(in_root, self.directions)[..., None]
        in_length = self.sd**2 / self.variance - 1 - self.sd * in_sd  # in its log
        in_rows = (self.sd * in_root + in_length * self.directions) / self.lengths
        in_bartlett = (-self.rows @ in_rows.mT @ self.rows - self.bartlett) * (k[:, None] >= k)
        in_bartlett[:, k, k] = in_bartlett[:, k, k] * self.diagonal + self.df
        return np.concatenate([(in_sd - self.sd / self.variance).mT, in_bartlett], axis=1)
