"""The highest of a mixture's many maxima, from random starts."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from evenhand.numerics.latent_class.likelihood import Choices, Mixture
from evenhand.numerics.threads import on_threads

# A small class may never choose some level, and its coefficient then runs off to infinity. The search holds every
# parameter with a normal prior of this standard deviation, which is too wide to move one that the data can bound.
RIDGE_SD = 10.0
UNBOUNDED_ERROR = 2.0  # with a larger standard error, in log-odds, the ridge and not the data has set a parameter
SAME_FIT = 0.05  # starts whose log-likelihoods are this close have found the same maximum
START_DISTANCE = 1.5  # from the pooled fit to a class's start, in standard errors of one respondent's own fit
GRADIENT_TOLERANCE = 0.003  # in standard errors of a fit with known classes
MOST_ITERATIONS = 2000  # a climb usually takes under 100
POLISHING_STEPS = 4  # Newton's, from so near the maximum that each doubles the digits that are right
THREADED_NUMBERS = 1_000_000  # in a smaller design, starts on threads mostly wait for the interpreter


@dataclass(frozen=True)
class ClassFit:
    """The best fit with some number of classes, largest class first."""

    mixture: Mixture
    information: np.ndarray  # never less than the ridge's, so that it has an inverse
    unbounded: np.ndarray  # the parameters that the data do not pin down
    starts: int
    starts_at_best: int
    converged: bool

    @property
    def classes(self) -> int:
        return len(self.mixture.parameters)

    @property
    def free_parameters(self) -> int:
        return self.mixture.parameters.size - 1  # the shares sum to one

    @property
    def bic(self) -> float:
        """Schwarz's (1978) criterion. Its sample is the respondents, who are what is independent."""
        return -2 * self.mixture.loglik + self.free_parameters * float(np.log(self.mixture.choices.weights.sum()))


def fit_pooled(choices: Choices) -> ClassFit:
    """One class: the conditional logit, which has a single maximum."""
    zero = np.zeros((1, len(choices.x) + 1))
    return _best_of(choices, [_climb(choices, zero, _whitening(_information(Mixture(choices, zero))))])


def fit_classes(pooled: ClassFit, classes: int, starts: int, seed: int, finished: Callable[[], None]) -> ClassFit:
    """Climb from `starts` random points around the `pooled` fit, calling `finished` after each."""
    choices, centre = pooled.mixture.choices, pooled.mixture.parameters
    size, width = choices.weights.sum(), len(choices.x)
    whiten = _whitening(pooled.information) * np.sqrt(classes)
    whiten[-1, -1] = np.sqrt(classes / size)

    def climb(rng: np.random.Generator) -> tuple[float, np.ndarray, bool]:
        away = rng.normal(0, START_DISTANCE * np.sqrt(size / classes / width), (classes, width + 1))
        away[:, -1] = 0
        found = _climb(choices, centre + away @ whiten.T, whiten)
        finished()
        return found

    streams = np.random.default_rng([seed, classes]).spawn(starts)
    return _best_of(choices, on_threads(climb, streams, starts if choices.x.size > THREADED_NUMBERS else 1))


def _climb(choices: Choices, start: np.ndarray, whiten: np.ndarray) -> tuple[float, np.ndarray, bool]:
    """The height, place and convergence of the maximum that L-BFGS reaches. `whiten` sets its coordinates."""

    def place(step: np.ndarray) -> np.ndarray:
        return start + step.reshape(start.shape) @ whiten.T

    def depth(step: np.ndarray) -> tuple[float, np.ndarray]:
        parameters = place(step)
        mixture, pull = Mixture(choices, parameters), parameters / RIDGE_SD**2
        return np.vdot(pull, parameters) / 2 - mixture.loglik, ((pull - mixture.gradient()) @ whiten).ravel()

    options = {"gtol": GRADIENT_TOLERANCE, "ftol": 0, "maxiter": MOST_ITERATIONS, "maxcor": 20}
    found = minimize(depth, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options)
    return -found.fun, place(found.x), bool(np.abs(found.jac).max() <= GRADIENT_TOLERANCE)


def _best_of(choices: Choices, climbs: list[tuple[float, np.ndarray, bool]]) -> ClassFit:
    """The highest climb; if the data bound all its parameters, Newton's steps free it of the ridge."""
    best, parameters, converged = max(climbs, key=lambda climb: climb[0])
    mixture = Mixture(choices, parameters[np.argsort(-parameters[:, -1])])
    information = _information(mixture)
    covariance = np.linalg.inv(information)
    variances = covariance.diagonal().reshape(parameters.shape).copy()
    variances[:, -1] -= RIDGE_SD**2 / len(parameters)  # the logits' common level means nothing, and is the ridge's
    unbounded = variances > UNBOUNDED_ERROR**2
    if not unbounded.any():
        for _ in range(POLISHING_STEPS):
            step = (covariance @ mixture.gradient().ravel()).reshape(parameters.shape)
            mixture = max(mixture, Mixture(choices, mixture.parameters + step), key=lambda each: each.loglik)
        information = _information(mixture)
    at_best = sum(bool(height > best - SAME_FIT) for height, _, _ in climbs)
    return ClassFit(mixture, information, unbounded, len(climbs), at_best, converged)


def _information(mixture: Mixture) -> np.ndarray:
    """The observed information; but the ridge's, along a direction in which the likelihood is flatter than that."""
    values, vectors = np.linalg.eigh(mixture.information())
    return (vectors * np.maximum(values, RIDGE_SD**-2)) @ vectors.T


def _whitening(information: np.ndarray) -> np.ndarray:
    """W such that W W' is the inverse of the information."""
    return np.linalg.inv(np.linalg.cholesky(information)).T
