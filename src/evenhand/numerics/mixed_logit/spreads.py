"""The covariance, with the respondents carried along: a partially non-centred Hamiltonian step.

When a respondent's few tasks say little, their coefficients follow the population and the population follows them, so
that alternating between the two crawls (Papaspiliopoulos, Roberts and Sköld 2007). Write beta_i = shifts w_i + L z_i,
with z_i standard normal. If their log-likelihood were quadratic, with slope s_i at the population's mean and with the
mean information H, the posterior mean of z_i would be A s_i, where A = (I + L' H L)^-1 L'. This step moves L and holds
u_i = z_i - A s_i fixed, which says little about L. The change from z to u has a Jacobian of one, so the step is exact
however poor the quadratic is.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evenhand.numerics.mixed_logit.covariance import Covariance, draw_scales
from evenhand.numerics.mixed_logit.model import State, TasteModel, times
from evenhand.numerics.mixed_logit.respondents import RespondentMove

ACCEPTANCE = 0.8  # above the usual 0.65, since the curvature changes as a spread nears zero
LENGTH = 5.0  # of a trajectory, in standard deviations given u; those of the posterior are two or three times as wide
MOST_LEAPS = 32  # bounds the cost of an iteration
MEMORY = 30  # iterations in the running mean of the masses
DIVERGED = 100  # no scale is so large in a posterior, and a trajectory that went on from there would overflow


class Point(NamedTuple):
    """What follows from some scales."""

    covariance: Covariance
    z: np.ndarray
    deviations: np.ndarray
    loglik: np.ndarray
    gradient: np.ndarray  # of `loglik` in beta
    force: np.ndarray  # the gradient of the log density in the scales


class Conditional:
    """The posterior of the scales given u, the shifts and the common coefficients."""

    def __init__(self, model: TasteModel, state: State, root: np.ndarray, information: np.ndarray) -> None:
        self.model, self.offset, self.information = model, state.offset, information
        self.means = model.means(state.shifts)
        self.slopes = model.panel.likelihood(self.means, state.offset)[1]  # s
        shrinkage = self._variance(root) @ root.mT
        self.u = times(np.linalg.inv(root), state.deviations) - times(shrinkage, self.slopes)

    def at(self, scales: np.ndarray) -> Point:
        model, covariance = self.model, Covariance(scales)
        root = covariance.root
        variance = self._variance(root)
        shrinkage = variance @ root.mT  # A
        z = self.u + times(shrinkage, self.slopes)
        deviations = times(root, z)
        loglik, gradient, _ = model.panel.likelihood(self.means + deviations, self.offset)

        # L acts directly, and through A: dA = (I + L' H L)^-1 (dL' - dL' H L A - L' H dL A).
        q = variance @ model.products(times(root.mT, gradient) - z, self.slopes)
        through_shrinkage = q.mT - self.information @ root @ (shrinkage @ q.mT + q @ shrinkage.mT)
        force = covariance.gradient(model.products(gradient, z) + through_shrinkage)
        return Point(covariance, z, deviations, loglik, gradient, force)

    def log_density(self, point: Point) -> np.ndarray:
        return self.model.total(point.loglik - (point.z**2).sum(axis=1) / 2) + point.covariance.log_prior()

    def _variance(self, root: np.ndarray) -> np.ndarray:
        """(I + L' H L)^-1."""
        return np.linalg.inv(np.eye(root.shape[1]) + root.mT @ self.information @ root)


class SpreadMove:
    """The masses are mean squared gradients, which estimate the curvature."""

    def __init__(self, model: TasteModel, respondents: RespondentMove) -> None:
        self.model, self.respondents = model, respondents
        self.free = np.vstack([np.ones(model.width), np.tri(model.width)])  # T is zero above its diagonal
        self.mass = np.ones(self.free.shape)
        self.size, self.adapted = 0.2, 0

    def step(self, state: State, rng: np.random.Generator, adapting: bool) -> None:
        start = draw_scales(state.precision, rng)
        posterior = Conditional(self.model, state, Covariance(start).root, self.respondents.mean_information)
        point = posterior.at(start)
        if adapting:
            squares = np.fmax((point.force**2).mean(axis=0), 1)  # the prior's own curvature is about one
            self.mass += max(1 / MEMORY, 1 / (1 + self.adapted)) * (squares - self.mass)
        size = self.size * rng.uniform(0.5, 1.2, (len(start), 1, 1)) / np.sqrt(self.mass)
        leaps = min(MOST_LEAPS, 1 + int(LENGTH * rng.uniform(0.6, 1.4) / self.size))

        scales, momentum = start, self.free * rng.standard_normal(start.shape)
        before = (momentum**2).sum(axis=(1, 2)) / 2 - posterior.log_density(point)
        diverged = ~(np.abs(start).max(axis=(1, 2)) < DIVERGED)
        for _ in range(leaps):
            momentum += size / 2 * point.force
            scales = scales + size * momentum
            diverged |= ~(np.abs(scales).max(axis=(1, 2)) < DIVERGED)
            scales[diverged] = start[diverged]
            point = posterior.at(scales)
            momentum += size / 2 * point.force
        after = (momentum**2).sum(axis=(1, 2)) / 2 - posterior.log_density(point)

        proposal = replace(
            state,
            precision=point.covariance.precision(),
            deviations=point.deviations,
            loglik=point.loglik,
            gradient=point.gradient,
        )
        chance = state.accept(proposal, np.where(diverged, -np.inf, before - after), rng)
        if adapting:
            self.adapted += 1
            self.size = min(1.0, self.size * np.exp(2 * (chance - ACCEPTANCE) / np.sqrt(2 + self.adapted)))
