"""Chains of the hierarchical multinomial logit. They advance together, in one array."""

from collections.abc import Iterator

import numpy as np

from evenhand.numerics.mcmc.sampling import BATCH
from evenhand.numerics.mixed_logit.location import LocationMove
from evenhand.numerics.mixed_logit.model import State, TasteModel
from evenhand.numerics.mixed_logit.population import draw_precision, draw_shifts
from evenhand.numerics.mixed_logit.respondents import RespondentMove
from evenhand.numerics.mixed_logit.spreads import SpreadMove

WARM_UP = 200  # iterations
CHOOSING = range(50, 100)  # those in which moves may be added: after the start is forgotten, and in time to adapt
SNAPSHOTS = 300  # the fewest draws of each respondent kept for their intervals, over all chains

# A coefficient's signal-to-noise ratio is its variance between respondents times one respondent's information.
WEAK = 0.4  # if a chain falls below this ratio, the non-centred steps repay their cost
CENTRED_DRAWS, NON_CENTRED_DRAWS = 8000, 2000  # usually enough to converge, over all chains


class TasteSampler:
    """Draws are the shifts, the common coefficients and the covariance."""

    def __init__(self, model: TasteModel, chains: int, seed: int, keep_all: bool) -> None:
        self.model, self.chains, self.rng = model, chains, np.random.default_rng(seed)
        self.state = _start(model, chains, self.rng)
        self.respondents = RespondentMove(model)
        self.location = LocationMove(model) if len(model.common) else None
        self.spreads: SpreadMove | None = None

        self.kept = 0
        self.sums = np.zeros((3, *self.state.deviations.shape[1:]))  # of beta, its square, and its being positive
        self.snapshots: list[np.ndarray] = []
        self.stride, self.most_snapshots = 1, None if keep_all else 2 * max(2, SNAPSHOTS // chains)

    @np.errstate(over="ignore", invalid="ignore", divide="ignore")  # a proposal that overflows is refused
    def iterate(self, adapting: bool) -> None:
        """Respondents given the population, the population given them, and then both together."""
        self.respondents.step(self.state, self.rng, adapting)
        draw_shifts(self.model, self.state, self.rng)
        draw_precision(self.model, self.state, self.rng, adapting)
        if self.location:
            self.location.step(self.state, self.rng, adapting)
        if self.spreads:
            self.spreads.step(self.state, self.rng, adapting)

    def warm_up(self) -> Iterator[None]:
        for done in range(WARM_UP):
            if done in CHOOSING:
                self._choose_moves()
            self.iterate(adapting=True)
            if done % BATCH == 0:
                yield

    def usual_draws(self) -> int:
        return max(100, (NON_CENTRED_DRAWS if self.spreads else CENTRED_DRAWS) // self.chains)

    def advance(self, count: int) -> np.ndarray:
        """The next draws: shape (parameters, chains, count)."""
        draws = []
        for _ in range(count):
            self.iterate(adapting=False)
            covariance = np.linalg.inv(self.state.precision).reshape(self.chains, -1)
            draws.append(np.hstack([self.state.location(), covariance]))
            self._keep(self.model.beta(self.state))
        return np.transpose(draws)

    def respondent_moments(self) -> np.ndarray:
        """Each respondent's posterior mean, standard deviation and chance of a positive taste: (3, respondents, K)."""
        mean, square, positive = self.model.panel.by_respondent(self.sums / (self.kept * self.chains))
        return np.stack([mean, np.sqrt(np.maximum(square - mean**2, 0)), positive])

    def respondent_draws(self) -> np.ndarray:
        """Hand over the draws kept, evenly thinned unless all were asked for: (chains, draws, respondents, K)."""
        draws = np.empty((self.chains, len(self.snapshots), len(self.model.weights), self.model.width), np.float32)
        while self.snapshots:  # each is freed as it is copied
            draws[:, len(self.snapshots)] = self.model.panel.by_respondent(self.snapshots.pop())
        return draws

    def _keep(self, beta: np.ndarray) -> None:
        self.kept += 1
        self.sums[0] += beta.sum(axis=0)
        self.sums[1] += (beta**2).sum(axis=0)
        self.sums[2] += (beta > 0).sum(axis=0, dtype=np.float32)
        if self.kept % self.stride == 0:
            self.snapshots.append(beta)
        if len(self.snapshots) == self.most_snapshots:
            self.snapshots, self.stride = self.snapshots[1::2], 2 * self.stride

    def _choose_moves(self) -> None:
        """Add the non-centred moves if respondents' own tasks say little about some coefficient."""
        variances = np.linalg.diagonal(np.linalg.inv(self.state.precision))
        if (variances * self.respondents.mean_information.diagonal()).min() >= WEAK:
            return
        self.location = self.location or LocationMove(self.model)
        if self.model.half_t:  # the other prior keeps spreads away from zero, where the centred steps crawl
            self.spreads = self.spreads or SpreadMove(self.model, self.respondents)


def _start(model: TasteModel, chains: int, rng: np.random.Generator) -> State:
    """Each chain at its own random point. Columns may be in any units under bayesm's prior, so it is scaled to them."""
    largest = np.max([np.abs(block.x).max(axis=(0, 1, 3)) for block in model.panel.blocks], axis=0)
    unit = 0.5 / np.maximum(largest, 1)[:, None]
    shifts = np.zeros((chains, model.width, len(model.covariates)))
    shifts[..., :1] = unit * rng.standard_normal((chains, model.width, 1))
    deviations = unit * rng.standard_normal((chains, model.width, len(model.weights)), np.float32)
    common = np.zeros((chains, len(model.common)))
    offset = model.offset(common)
    loglik, gradient, _ = model.panel.likelihood(model.means(shifts) + deviations, offset)
    return State(shifts, common, np.tile(np.eye(model.width), (chains, 1, 1)), deviations, offset, loglik, gradient)
