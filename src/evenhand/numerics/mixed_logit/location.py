"""The shifts and the common coefficients, with each respondent's deviation from their mean held fixed.

So held, the model is a conditional logit with an offset, and its posterior is nearly normal. The proposal is a damped
Newton step plus noise (Gamerman 1997; Cotter, Roberts, Stuart and White 2013): with H the information, g the gradient
and d the damping, the step is N(d H^-1 g, d (2 - d) H^-1). For a normal posterior it is always accepted, and with
d = 1 it is an independent draw.
"""

from dataclasses import replace

import numpy as np

from evenhand.numerics.mixed_logit.model import MEAN_PRECISION, State, TasteModel
from evenhand.numerics.pooled.likelihoods import PRIOR_SD

ACCEPTANCE = 0.6  # near the best for a step that follows the gradient
REFIT = 60  # iterations of the warm-up between estimates of H


class LocationMove:
    def __init__(self, model: TasteModel) -> None:
        self.model = model
        self.damping, self.adapted = 0.5, 0
        self.whiten = np.empty((0, 0))  # W, with W W' = H^-1
        self.cell_weights = np.empty_like(model.panel.padding)
        for block in model.panel.blocks:
            block.view(self.cell_weights)[:] = model.weights[block.respondents]

    def step(self, state: State, rng: np.random.Generator, adapting: bool) -> None:
        model = self.model
        chances = model.panel.likelihood(model.beta(state), state.offset)[2]
        if adapting and self.adapted % REFIT == 0:
            self.whiten = np.linalg.inv(np.linalg.cholesky(self.information(chances[0]))).T
        # A short step now and then escapes a long tail.
        damping = np.minimum(1.0, self.damping * rng.uniform(0.3, 1.5, (len(chances), 1)))
        variance = damping * (2 - damping)

        density, gradient = self.density(state, chances)
        noise = np.sqrt(variance) * rng.standard_normal(gradient.shape)
        step = damping * gradient @ self.whiten + noise
        in_shifts, in_common = np.split(step @ self.whiten.T, [state.shifts[0].size], axis=1)
        shifts, common = state.shifts + in_shifts.reshape(state.shifts.shape), state.common + in_common
        proposal = replace(state, shifts=shifts, common=common, offset=model.offset(common))
        proposal.loglik, proposal.gradient, chances = model.panel.likelihood(model.beta(proposal), proposal.offset)

        new_density, new_gradient = self.density(proposal, chances)
        noise_back = step + damping * new_gradient @ self.whiten
        gain = new_density - density + ((noise**2 - noise_back**2) / (2 * variance)).sum(axis=1)
        chance = state.accept(proposal, gain, rng)
        if adapting:
            self.adapted += 1
            self.damping = min(1.5, self.damping * np.exp(2 * (chance - ACCEPTANCE) / np.sqrt(self.adapted)))

    def density(self, state: State, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each chain's log posterior, and its gradient in the shifts and then the common coefficients."""
        model, chains = self.model, len(chances)
        in_shifts = model.products(state.gradient, model.covariates).reshape(chains, -1)
        in_common = -(chances * self.cell_weights) @ model.common.T
        location = state.location()
        pull = location / PRIOR_SD**2  # the prior's precision times the location
        if not model.half_t:
            pull[:, : in_shifts.shape[1]] = MEAN_PRECISION * (state.precision @ state.shifts).reshape(chains, -1)
        return model.total(state.loglik) - np.vecdot(pull, location) / 2, np.hstack([in_shifts, in_common]) - pull

    def information(self, chances: np.ndarray) -> np.ndarray:
        """H in one chain: the sum over tasks of the covariance of their columns under the profiles' chances."""
        model = self.model
        size = model.width * len(model.covariates) + len(model.common)
        information = np.eye(size) / PRIOR_SD**2
        for block in model.panel.blocks:
            covariates, weights = model.covariates[:, block.respondents], model.weights[block.respondents]
            for x, common, chance in zip(block.x, block.view(model.common).swapaxes(0, 1), block.view(chances)):
                shifted = np.einsum("rki,pi->kpri", x, covariates).reshape(-1, *chance.shape)
                columns = np.concatenate([shifted, common], dtype=float) * np.sqrt(weights)
                expected = columns * chance
                mean = expected.sum(axis=1)
                information += expected.reshape(size, -1) @ columns.reshape(size, -1).T - mean @ mean.T
        return information
