"""The taste sampler: its likelihood against the formula, its derivatives, and its draws against the prior."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from evenhand.numerics.mixed_logit.covariance import Covariance, draw_scales
from evenhand.numerics.mixed_logit.location import LocationMove
from evenhand.numerics.mixed_logit.model import NU, SCALE, taste_model
from evenhand.numerics.mixed_logit.sampler import TasteSampler
from evenhand.numerics.mixed_logit.spreads import Conditional, SpreadMove


def ragged(rng, people=300):
    """Unequal numbers of tasks and of rivals, two varying coefficients and a common one, a covariate and weights."""
    owner = np.arange(people).repeat(rng.integers(1, 12, people))
    task = np.arange(len(owner)).repeat(rng.integers(1, 4, len(owner)))
    x, weights = rng.normal(size=(len(task), 3)), rng.uniform(0.5, 1.5, people)
    covariates = np.column_stack([np.ones(people), rng.normal(size=people)])
    return taste_model(x[:, :2], x[:, 2:], task, owner[task], covariates, weights, True), x, task, owner, weights


@pytest.mark.parametrize("people", [300, 9000])
def test_the_likelihood_is_the_multinomial_logit(people):
    rng = np.random.default_rng(0)
    model, x, task, owner, weights = ragged(rng, people)
    beta, who = rng.normal(0, 3, (people, 2)), owner[task]
    odds = np.exp((x[:, :2] * beta[who]).sum(axis=1) + 0.5 * x[:, 2])
    total = 1 + np.bincount(task, odds)
    loglik, gradient, _ = model.panel.likelihood(model.panel.in_order(beta)[None], model.offset(np.array([[0.5]])))
    assert model.total(loglik)[0] == pytest.approx(-weights[owner] @ np.log(total), rel=1e-7)
    expected = -np.bincount(who, odds / total[task] * x[:, 1])
    assert model.panel.by_respondent(gradient)[0, :, 1] == pytest.approx(expected, abs=1e-5)


def test_the_information_is_the_slope_of_the_gradient():
    model = ragged(np.random.default_rng(3))[0]
    step = 0.01 * np.eye(5)
    at = 0.3 + np.vstack([step, -step, np.zeros(5)])  # a chain at each point
    state, move = TasteSampler(model, len(at), 1, False).state, LocationMove(model)
    state.shifts, state.common, state.deviations = at[:, :4].reshape(-1, 2, 2), at[:, 4:], state.deviations[:1]
    state.loglik, state.gradient, chances = model.panel.likelihood(model.beta(state), model.offset(state.common))
    gradient = move.density(state, chances)[1]
    assert move.information(chances[-1]) == pytest.approx((gradient[5:10] - gradient[:5]) / 0.02, abs=0.05)
    own = model.panel.information(chances[-1])
    assert own[0] == pytest.approx((state.gradient[5] - state.gradient[0]) / 0.02, abs=0.002)


def test_the_spread_move_follows_its_own_density():
    rng = np.random.default_rng(1)
    model = ragged(rng, 70)[0]
    state = TasteSampler(model, 1, 1, False).state
    precision = np.array([[[2.0, 0.7], [0.7, 1.0]]])
    scales = draw_scales(precision, rng)
    root = Covariance(scales).root
    assert Covariance(scales).precision() == pytest.approx(precision)
    assert root @ root.mT == pytest.approx(np.linalg.inv(precision))

    posterior = Conditional(model, state, root, np.array([[1.5, 0.4], [0.4, 0.8]]))
    assert posterior.at(scales).deviations == pytest.approx(state.deviations, abs=1e-5)
    for row, column in ((0, 0), (0, 1), (1, 0), (2, 0), (2, 1)):
        step = np.zeros_like(scales)
        step[0, row, column] = 0.005
        above, below = (posterior.log_density(posterior.at(at))[0] for at in (scales + step, scales - step))
        assert posterior.at(scales).force[0, row, column] == pytest.approx((above - below) / 0.01, abs=0.01)


def ranks_of_the_truth(rng, non_centred, iterations, people=12):
    """The rank of each true parameter among 20 draws, for data simulated from the prior."""
    mixing = rng.normal(0, SCALE / 2**0.5, 2) ** 2
    covariance = stats.invwishart.rvs(NU + 1, np.diag(2 * NU * mixing), random_state=rng)
    means, x = rng.normal(0, 2.5, 3), rng.normal(0, 0.6, (people * 5, 3))
    beta, who = rng.multivariate_normal(means[:2], covariance, people), np.arange(people).repeat(5)
    wins = rng.random(len(x)) < expit((x[:, :2] * beta[who]).sum(axis=1) + x[:, 2] * means[2])
    x *= (1 - 2 * wins)[:, None]
    model = taste_model(x[:, :2], x[:, 2:], np.arange(len(x)), who, np.ones((people, 1)), np.ones(people), True)
    sampler = TasteSampler(model, 20, rng.integers(2**32), False)
    if non_centred:
        sampler.spreads = SpreadMove(model, sampler.respondents)
    for _ in range(iterations):
        sampler.iterate(adapting=True)
    draws = sampler.advance(iterations)[..., -1]
    return (draws < np.r_[means, covariance.ravel()][:, None]).sum(axis=1)


@pytest.mark.parametrize(("non_centred", "iterations"), [(False, 60), (True, 12)])
def test_simulation_based_calibration(non_centred, iterations):
    """With data from the prior, the truth's rank among independent chains is uniform. Centred steps need longer."""
    rng = np.random.default_rng(2)
    ranks = np.array([ranks_of_the_truth(rng, non_centred, iterations) for _ in range(150)])
    uniform = (ranks + rng.random(ranks.shape)) / 21
    assert min(stats.kstest(column, "uniform").pvalue for column in uniform.T) > 0.001
