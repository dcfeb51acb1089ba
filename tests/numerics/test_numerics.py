"""The numerical routines against textbook formulas, finite differences and other libraries."""

from itertools import product

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from evenhand.numerics import families, proportions
from evenhand.numerics.choices import ConditionalLogit
from evenhand.numerics.clusters import Clusters
from evenhand.numerics.design import Coded
from evenhand.numerics.identify import identify
from evenhand.numerics.mcmc.diagnostics import diagnose
from evenhand.numerics.multiplicity import benjamini_hochberg, holm
from evenhand.numerics.newton import fit_logit, maximise
from evenhand.numerics.variance import cluster_terms

seeds = st.integers(0, 10_000)


def models(rng):
    x, w = rng.normal(size=(60, 3)), rng.uniform(0.5, 2, 20).repeat(3)
    y = rng.integers(0, 2, 60) * 1.0
    for family in (families.linear, families.logit, families.probit, families.poisson):
        yield families.IndexModel(x, y, w, family), 3
    yield ConditionalLogit(x, np.tile([0.0, 1, 0], 20), w, np.full(20, 3)), 3
    yield families.tobit(x, rng.normal(size=60), w, -0.5, 0.8)[0], 4
    yield families.HeteroskedasticProbit(x, y[::-1], y, w), 4


@given(seeds)
def test_scores_and_information_are_derivatives(seed):
    rng = np.random.default_rng(seed)
    for model, width in models(rng):
        beta = rng.uniform(0.2, 0.8, width)
        terms = model.terms(beta)
        assert terms.score == pytest.approx(
            optimize.approx_fprime(beta, lambda b, m=model: m.terms(b).loglik), abs=1e-4
        )
        expected = getattr(model, "family", None) is families.probit or hasattr(model, "z")
        if not expected:
            assert -terms.information == pytest.approx(
                optimize.approx_fprime(beta, lambda b, m=model: m.terms(b).score), abs=1e-3
            )


@given(seeds, st.lists(st.integers(1, 9), min_size=1, max_size=5))
def test_a_coded_design_equals_its_dummies(seed, sizes):
    rng = np.random.default_rng(seed)
    design = Coded([rng.integers(0, size, 900) for size in sizes], sizes, [rng.normal(size=900)])
    x, w, groups = design.dense(np.arange(design.width)), rng.random(900), rng.integers(0, 7, 900)
    assert design.gram(w) == pytest.approx(x.T * w @ x)
    assert design.residuals(w, w[: design.width]) == pytest.approx(w - x @ w[: design.width])
    assert design.group_sums(np.arange(design.width), w, groups, 7) == pytest.approx(x.T * w @ np.eye(7)[groups])


@given(seeds)
def test_estimable_contrasts_are_the_row_space(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(40, 3)) @ rng.integers(-2, 3, (3, 6)) * 10.0 ** rng.integers(-3, 4, 6)
    basis = identify(x.T @ x)
    assert len(basis.kept) == np.linalg.matrix_rank(x)
    assert basis.estimable(x).all()
    assert not basis.estimable(np.linalg.svd(x)[2][-1] * basis.scale**2)


@pytest.mark.parametrize("size", [2, 12])
def test_the_jackknife_is_its_formula(size):
    rng = np.random.default_rng(1)
    x, groups = rng.normal(size=(20 * size, 4)), rng.permutation(np.arange(20).repeat(size))
    fit = maximise(families.IndexModel(x, rng.integers(0, 2, len(x)) * 1.0, np.ones(len(x)), families.logit))
    steps = []
    for here in groups == np.arange(20)[:, None]:
        own = x[here].T * fit.terms.curvature[here] @ x[here]
        steps.append(np.linalg.solve(fit.terms.information - own, fit.terms.residual[here] @ x[here]))
    ours = cluster_terms(fit.beta, fit.terms, Clusters.of(groups), "jackknife").covariance()
    assert ours == pytest.approx(19 / 20 * np.array(steps).T @ np.array(steps))


def test_two_way_clustering_matches_statsmodels():
    rng = np.random.default_rng(2)
    x, y, groups = rng.normal(size=(900, 3)), rng.normal(size=900), rng.integers(0, 30, (2, 900))
    fit = maximise(families.IndexModel(x, y, np.ones(900), families.linear))
    theirs = sm.OLS(y, x).fit(cov_type="cluster", cov_kwds={"groups": groups.T}).cov_params()
    assert cluster_terms(fit.beta, fit.terms, Clusters.of(*groups), "cr1").covariance() == pytest.approx(theirs)


def test_firth_adds_a_half_to_each_cell_of_a_separated_table():
    x, y = np.column_stack([np.ones(30), np.arange(30) < 10]), np.r_[np.zeros(10), np.arange(20) < 8]
    fit = fit_logit(families.IndexModel(x, y, np.ones(30), families.logit))
    assert fit.separated.tolist() == [False, True]
    assert fit.beta == pytest.approx([np.log(8.5 / 12.5), np.log(0.5 / 10.5) - np.log(8.5 / 12.5)])


def test_firth_in_a_conditional_logit_maximises_the_penalised_likelihood():
    rng = np.random.default_rng(3)
    x = np.column_stack([rng.normal(size=90), np.arange(90) % 9 == 1])
    model = ConditionalLogit(x, np.tile([1.0, 0, 0], 30), np.ones(90), np.full(30, 3))
    best = optimize.minimize(lambda b: -(t := model.terms(b)).loglik - np.linalg.slogdet(t.information)[1] / 2, [0, 0])
    assert fit_logit(model).beta == pytest.approx(best.x, abs=1e-4)


def test_diagnostics_match_arviz():
    from arviz_stats.base import array_stats
    from scipy.signal import lfilter

    rng = np.random.default_rng(4)
    draws = np.array([lfilter([1], [1, -rho], rng.standard_t(3, (4, 800))) for rho in (-0.3, 0, 0.6, 0.95)])
    draws[1, 0] *= 2
    found = diagnose(draws)
    assert found.rhat == pytest.approx(array_stats.rhat(draws), abs=1e-4)
    assert found.ess == pytest.approx(array_stats.ess(draws), rel=0.01)
    assert found.ess_tail == pytest.approx(array_stats.ess(draws, method="tail", prob=(0.05, 0.95)), rel=0.02)
    assert not found.converged


def test_geweke_is_standard_normal_until_a_chain_drifts():
    draws = np.random.default_rng(5).normal(size=(400, 4, 200))
    assert diagnose(draws).geweke.std() == pytest.approx(1, abs=0.12)
    draws[..., :20] += 1
    assert diagnose(draws).geweke.min() > 2


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_adjusted_p_values_match_statsmodels(p):
    padded = np.array([np.nan, *p])
    assert holm(padded)[1:] == pytest.approx(multipletests(p, method="holm")[1])
    assert benjamini_hochberg(padded)[1:] == pytest.approx(multipletests(p, method="fdr_bh")[1])


def test_intervals_for_rates_match_statsmodels():
    first, second = (proportions.wilson(k / n, n, stats.norm.ppf(0.975)) for k, n in ((0, 40), (9, 50)))
    assert second[1:] == pytest.approx(proportion_confint(9, 50, method="wilson"))
    low, high = proportions.ratio_interval(first, second)
    assert low == 0 and high == pytest.approx(confint_proportions_2indep(0, 40, 9, 50, "score", "ratio")[1], rel=0.15)


def test_the_permutation_test_is_an_enumeration():
    sizes, members, events = np.array([4, 4, 4, 3, 5]), np.array([2, 2, 2, 1, 3]), np.array([1, 1, 2, 2, 3])
    chances = np.zeros(20)
    for draw in product(range(4), repeat=5):
        chances[sum(draw)] += stats.hypergeom.pmf(draw, sizes, events, members).prod()
    assert proportions.permutation_p(proportions.matched_sets(sizes, members, events), 2) == pytest.approx(
        2 * chances[:3].sum()
    )


def test_long_coded_designs_on_threads_equal_dense_ones():
    rng, sizes, rows = np.random.default_rng(0), [7, 11, 9, 2, 40], 120_000
    design = Coded([rng.integers(0, size, rows) for size in sizes], sizes)
    x, w, groups = design.dense(np.arange(design.width)), rng.random(rows), rng.integers(0, 7, rows)
    assert design.gram() == pytest.approx(x.T @ x)
    assert design.counts() == pytest.approx(x.sum(axis=0))
    assert design.project(w) == pytest.approx(w @ x)
    assert design.group_sums(np.arange(design.width), w, groups, 7) == pytest.approx(x.T * w @ np.eye(7)[groups])


def test_the_probit_is_exact_far_into_its_tails():
    z = np.array([-300, -37.5, -36.5, -9, -0.3, 0, 2, 9])
    loglik, score, curvature = families.probit(-z, np.zeros(len(z)))
    ratio = np.exp(stats.norm.logpdf(z) - stats.norm.logcdf(z))
    assert loglik == pytest.approx(stats.norm.logcdf(z))
    assert -score == pytest.approx(ratio)
    assert curvature == pytest.approx(ratio * np.exp(stats.norm.logpdf(z) - stats.norm.logsf(z)))


@pytest.mark.parametrize("ordered", [True, False])
def test_a_long_coded_design_equals_its_dummies(ordered):
    rng, size = np.random.default_rng(0), 300_000
    design = Coded([rng.integers(0, 3, size), rng.integers(0, 4, size)], [3, 4], [rng.normal(size=size)])
    groups = np.repeat(np.arange(5), [10, 140_000, 7, 159_000, 983])
    groups, values, columns = (
        groups if ordered else rng.permutation(groups),
        rng.normal(size=size),
        np.array([1, 2, 4, 6, 7]),
    )
    expected = (design.dense(columns).T * values) @ np.eye(5)[groups]
    assert design.group_sums(columns, values, groups, 5) == pytest.approx(expected)
    assert np.allclose(
        design.residuals(np.zeros(design.height), np.arange(8.0)), -design.dense(np.arange(8)) @ np.arange(8.0)
    )
