"""The respondents given the population: a Hamiltonian step for each (Neal 2011), all at once.

Write beta_i = shifts w_i + E z_i, where E E' is the covariance and E' H E is diagonal for the mean information H. Then
z_i has a standard normal prior, and the curvature of its posterior, I + E' H_i E, is nearly diagonal. That diagonal is
the respondent's mass, so that a few long leaps cross their posterior, however small the spreads become.
"""

import numpy as np

from evenhand.numerics.mixed_logit.model import State, TasteModel, times

LENGTH = 2.1  # of the longest trajectory: just over a quarter turn of a normal posterior, which is an independent draw
WIDE = 8  # from so many coefficients on, three leaps gave more effective draws a second than two
ACCEPTANCE = 0.8  # a respondent's leaps are shortened until this share of their moves is accepted
REFIT = 4  # iterations of the warm-up between estimates of H_i
MEMORY = 15  # of those estimates in their running mean, which so forgets the start


class RespondentMove:
    def __init__(self, model: TasteModel) -> None:
        self.model = model
        self.information = np.zeros((model.width, model.width, len(model.weights)), np.float32)  # H_i
        self.mean_information = np.zeros((model.width, model.width))  # H
        self.leaps = 3 if model.width >= WIDE else 2
        self.sizes = np.full(len(model.weights), LENGTH / self.leaps, np.float32)
        self.adapted = 0

    def step(self, state: State, rng: np.random.Generator, adapting: bool) -> None:
        model = self.model
        if adapting and self.adapted % REFIT == 0:
            self._fit_information(state)
        axes, inverse = self._axes(state.precision)
        means, z = model.means(state.shifts), times(inverse, state.deviations)
        size = self.sizes * rng.uniform(0.8, 1.1) / np.sqrt(self._masses(axes))

        momentum = rng.standard_normal(z.shape, np.float32)
        before = (z**2 + momentum**2).sum(axis=1) / 2 - state.loglik
        momentum += size / 2 * (times(axes.mT, state.gradient) - z)
        for leap in range(1, self.leaps + 1):
            z += size * momentum
            deviations = times(axes, z)
            loglik, gradient, _ = model.panel.likelihood(means + deviations, state.offset)
            momentum += (size if leap < self.leaps else size / 2) * (times(axes.mT, gradient) - z)
        after = (z**2 + momentum**2).sum(axis=1) / 2 - loglik

        moves = after - before < rng.standard_exponential(before.shape, np.float32)
        state.loglik = np.where(moves, loglik, state.loglik)
        state.deviations = np.where(moves[:, None], deviations, state.deviations)
        state.gradient = np.where(moves[:, None], gradient, state.gradient)
        if adapting:
            self.sizes *= np.exp((moves.mean(axis=0) - ACCEPTANCE) / np.sqrt(10 + self.adapted))
            np.minimum(self.sizes, LENGTH / self.leaps, out=self.sizes)
            self.adapted += 1

    def _axes(self, precision: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """E and its inverse."""
        lower = np.linalg.cholesky(precision)
        root = np.linalg.inv(lower.mT)
        rotation = np.linalg.eigh(root.mT @ self.mean_information @ root).eigenvectors
        return root @ rotation, (lower @ rotation).mT

    def _masses(self, axes: np.ndarray) -> np.ndarray:
        """The diagonal of I + E' H_i E."""
        chains, width, _ = axes.shape
        pairs = np.einsum("cjm,ckm->cmjk", axes, axes).reshape(chains * width, -1)
        return 1 + times(pairs, self.information.reshape(width**2, -1)).reshape(chains, width, -1)

    def _fit_information(self, state: State) -> None:
        """Add to the running mean of H_i its value in one chain, each in turn."""
        model, count = self.model, self.adapted // REFIT
        chances = model.panel.likelihood(model.beta(state), state.offset)[2]
        share = max(1 / MEMORY, 2 / (2 + count))
        self.information += share * (model.panel.information(chances[count % len(chances)]) - self.information)
        self.mean_information = model.total(self.information) / model.size
