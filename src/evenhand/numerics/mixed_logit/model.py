"""The hierarchical multinomial logit: its data, and the state of its chains.

Respondent i has coefficients beta_i ~ N(shifts w_i, covariance); the `common` coefficients are everyone's. The default
prior is Huang and Wand's (2013): covariance ~ IW(NU + K - 1, 2 NU diag(xi^2)) with xi_k ~ N(0, SCALE^2 / 2), which
gives half-t spreads and uniform correlations. The other is bayesm's: covariance ~ IW(K + 3, (K + 3) I), and each column
of shifts ~ N(0, 100 covariance).

A sampling weight a_i multiplies all that respondent i tells the population, but not what their tasks tell about
themselves. The chain then settles around the maximum of sum a_i log p(tasks of i), the pseudo-likelihood of
Rabe-Hesketh and Skrondal (2006). Weights are scaled so that sum a_i = sum a_i^2, which is Kish's effective size, and
so the draws spread as they would with that many respondents. With equal weights the sampler is exact.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from evenhand.numerics.mixed_logit.panel import Panel, lay_out

NU = 2.0  # the one value that makes correlations uniform
SCALE = 1.0  # of a spread, in log-odds on a standardised column
MEAN_PRECISION = 0.01  # of bayesm's prior, relative to the population's


@dataclass
class State:
    """Where the chains are. They lie along the first axis, and move in step but independently."""

    shifts: np.ndarray  # (chains, K, P)
    common: np.ndarray  # (chains, C)
    precision: np.ndarray  # (chains, K, K): the inverse of the covariance
    deviations: np.ndarray  # (chains, K, respondents): beta_i - shifts w_i
    # These follow from the above, and are carried from step to step to save computing them again.
    offset: np.ndarray  # (chains, cells): what the common coefficients and the padding add to utility
    loglik: np.ndarray  # (chains, respondents)
    gradient: np.ndarray  # of `loglik` in beta

    def location(self) -> np.ndarray:
        """The shifts and then the common coefficients: shape (chains, K P + C)."""
        return np.hstack([self.shifts.reshape(len(self.shifts), -1), self.common])

    def accept(self, proposal: Self, gain: np.ndarray, rng: np.random.Generator) -> float:
        """Move each chain to the proposal with chance min(1, exp(gain)), and return the mean of that chance."""
        chance = np.where(np.isnan(gain), 0, np.exp(np.minimum(gain, 0)))
        moves = rng.random(len(chance)) < chance
        for field in fields(self):
            getattr(self, field.name)[moves] = getattr(proposal, field.name)[moves]
        return float(chance.mean())


@dataclass(frozen=True)
class TasteModel:
    panel: Panel
    common: np.ndarray  # (C, cells): the columns of the common coefficients
    covariates: np.ndarray  # (P, respondents): w, the first of which is one
    weights: np.ndarray  # (respondents,): a
    half_t: bool

    @property
    def width(self) -> int:
        """K, the number of coefficients that vary."""
        return self.panel.width

    @cached_property
    def size(self) -> float:
        """The effective number of respondents."""
        return float(self.weights.sum(dtype=float))

    @cached_property
    def covariate_axes(self) -> tuple[np.ndarray, np.ndarray]:
        """The eigenvalues and eigenvectors of sum a_i w_i w_i'."""
        return np.linalg.eigh(self.products(self.covariates.astype(float), self.covariates))

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum over respondents of a_i values_i, in double precision."""
        return values @ self.weights.astype(float)

    def products(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """The sum over respondents of a_i left_i right_i'."""
        return left @ (right * self.weights).mT

    def means(self, shifts: np.ndarray) -> np.ndarray:
        """Each respondent's prior mean, shifts w_i."""
        return times(shifts, self.covariates)

    def offset(self, common: np.ndarray) -> np.ndarray:
        """What the common coefficients and the padding add to each cell's utility."""
        return common.astype(np.float32) @ self.common + self.panel.padding

    def beta(self, state: State) -> np.ndarray:
        """Each respondent's coefficients."""
        return self.means(state.shifts) + state.deviations


def taste_model(
    varying: np.ndarray,
    common: np.ndarray,
    task: np.ndarray,
    respondent: np.ndarray,
    covariates: np.ndarray,
    weights: np.ndarray,
    half_t: bool,
) -> TasteModel:
    """The model of some choices.

    Parameters
    ----------
    varying, common
        Each rival's columns less those of the profile chosen: shapes (rivals, K) and (rivals, C).
    task, respondent
        Each rival's, numbered from zero and sorted.
    covariates, weights
        Each respondent's: shapes (respondents, P) and (respondents,). The weights have Kish's scale.
    """
    panel = lay_out(varying, task, respondent)
    in_cells = np.zeros((common.shape[1], len(panel.padding)), np.float32)
    in_cells[:, panel.cell] = common.T
    return TasteModel(panel, in_cells, panel.in_order(covariates), panel.in_order(weights), half_t)


def times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Each chain's small matrix times every respondent's vector, in the vectors' single precision."""
    if matrices.shape[-1] == 1:  # the same product, for which `@` is several times as slow
        return matrices.astype(np.float32) * vectors
    return matrices.astype(np.float32) @ vectors
