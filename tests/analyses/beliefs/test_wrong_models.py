"""beliefs where the paper's model is wrong, and on the scale of probabilities."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy.special import expit
from studies import one, rows

import evenhand as eh
from benchmarks.calibration.beliefs import (
    ALONE,
    UNEQUAL,
    VOTES,
    aguero,
    belief,
    evaluators,
    games,
    noisy,
    slider,
)
from evenhand.analyses.beliefs import fits
from evenhand.analyses.beliefs.quantities import Doubt


def near(row, truth):
    assert abs(row["estimate"] - truth) < 3 * row["std_error"], row


def doubt_of(result, name):
    return next(row.doubt for row in result.rows if row.quantity.name == name)


@pytest.mark.parametrize(
    ("rule", "keys"),
    [
        (lambda black, good, trials: 2.5 * (good < trials), {}),
        (lambda black, good, trials: 3 * (good < 0.7 * trials), {"signals": (4, 20), "accuracy": np.array([0.8, 0.6])}),
    ],
)
def test_voters_who_never_see_race_are_not_convicted(rule, keys):
    frame = games(1, 400, rule, **keys)
    result, paper = eh.beliefs(frame, **VOTES), eh.beliefs(frame, **VOTES, paper=True)
    for name in ("updating_gap", "prior_gap", "average_gap"):
        near(one(result, quantity=name), 0)
    assert one(paper, quantity="updating_gap")["p_value"] < 0.001
    for each in (result, paper):
        assert one(each.part("linearity"))["p_value"] < 0.001
        assert each.notes[0].startswith("The data reject the linear model")
        assert doubt_of(each, "updating") is Doubt.MISFIT


@pytest.mark.parametrize(("shift", "least"), [(fits.SLIGHT_SHIFT, 0.936), (fits.SLIGHT_SHIFT_AT_PERFORMANCE, 0.927)])
def test_keeping_the_linear_gaps_costs_the_coverage_that_is_stated(shift, least):
    """In units of the curved fit's error. It differs from the linear fit by independent noise, less the bias."""
    own, added = np.random.default_rng(0).standard_normal((2, 200_000))
    narrow = 1 / fits.SLIGHT_WIDENING
    curved = narrow * own + np.sqrt(1 - narrow**2) * added

    def coverage(linear):
        return np.where(abs(linear - curved) < shift, abs(linear) < 1.96 * narrow, abs(curved) < 1.96).mean()

    assert min(coverage(bias + narrow * own) for bias in np.linspace(0, 1.5, 16)) == pytest.approx(least, abs=0.002)


def test_groups_that_share_no_performance_have_no_gap():
    frame = games(1, 60, aguero(UNEQUAL), signals=(2, 3))
    frame = frame.with_columns(questions=pl.col("questions") + 2 * (pl.col("race") == "B"))
    result = eh.beliefs(frame, **VOTES)
    assert one(result, quantity="average_gap")["estimate"] is None
    assert doubt_of(result, "average_gap") is Doubt.NO_OVERLAP


def test_the_parts_stay_within_bounds_and_test_their_own_gaps():
    result = eh.beliefs(games(3, 20, aguero(UNEQUAL)), **VOTES)
    split = result.part("counterfactual").table.drop_nulls("lower")
    for name in ("prior_part", "updating_part"):
        part = rows(split, quantity=name)
        assert part["lower"].min() > -1 and part["upper"].max() < 1
        assert ((part["lower"] > 0) | (part["upper"] < 0)).equals(part["p_value"] < 0.05, check_names=False)
    expected = one(result, quantity="prior_gap")["p_value"]
    assert rows(split, quantity="prior_part")["p_value"].to_numpy() == pytest.approx(expected)


def test_performance_counts_players_and_not_ballots():
    frame = games(1, 10, aguero(UNEQUAL))
    table = eh.beliefs(frame, **VOTES).part("performance").table
    perfect = frame.filter(pl.col("correct") == pl.col("questions"), race="W").height
    assert one(table, level="W", share_correct=1)["n"] == perfect
    assert table["n"].sum() == 90


def test_chances_at_equal_performance_match_a_logits_average_prediction():
    frame = evaluators(1, 300, slider, belief)
    table = eh.beliefs(frame, outcome="hired", paper=True, **ALONE).part("equal_performance")
    good, bad = frame["correct"].to_numpy(), (frame["questions"] - frame["correct"]).to_numpy()

    def design(black):
        return np.column_stack([good * 0 + 1, good, bad, black + 0 * good, black * good, black * bad])

    fit = sm.Logit(frame["hired"].to_numpy(), design((frame["race"] == "B").to_numpy())).fit(disp=0)
    chances = [fit.predict(design(black)) for black in (0, 1)]
    assert rows(table, quantity="chance")["estimate"].to_list() == pytest.approx(np.mean(chances, axis=1))
    gradient = sum(sign * (p * (1 - p)) @ design(j) for j, (sign, p) in enumerate(zip((-1, 1), chances))) / len(good)
    error = np.sqrt(gradient @ fit.cov_params() @ gradient)
    assert one(table, quantity="chance_gap")["std_error"] == pytest.approx(error, rel=0.1)


def test_a_constant_gap_in_votes_has_the_chances_that_it_implies():
    frame = games(2, 600, lambda black, good, trials: 0.7 * black)
    gap = one(eh.beliefs(frame, **VOTES).part("equal_performance"), quantity="chance_gap")
    black = np.arange(8)  # of a candidate's seven rivals
    odds, weights = 7 + np.expm1(0.7) * black, np.bincount(np.random.default_rng(0).binomial(7, 0.38, 10**5), None, 8)
    near(gap, np.average(expit(0.7 - np.log(odds)) - expit(-np.log(odds)), weights=weights))
    assert gap["std_error"] < 0.006


@pytest.mark.parametrize(("say", "doubt"), [(slider, Doubt.SCALE), (noisy(0.3, 1.2), Doubt.NOISE)])
def test_scale_and_noise_establish_no_updating_gap(say, doubt):
    result = eh.beliefs(evaluators(1, 1000, say), outcome="said", **ALONE)
    gap = one(result, quantity="updating_gap")
    assert abs(gap["estimate"]) > 4 * gap["std_error"]
    assert gap["p_value"] > 0.05 and gap["lower"] < 0 < gap["upper"]
    assert doubt_of(result, "updating_gap") is doubt
    assert one(result, quantity="average_gap")["p_value"] < 1e-6


@pytest.mark.parametrize("taste", [0, 0.5])
def test_noise_in_stated_beliefs_is_not_a_taste(taste):
    frame = evaluators(1, 3000, noisy(0.8, 0.8), lambda black, *seen: belief(black, *seen) - taste * black)
    result = eh.beliefs(frame, outcome="hired", stated="said", **ALONE)
    near(one(result, quantity="unexplained_gap"), taste)
    near(one(result, quantity="belief_slope"), 1)
    uncorrected = one(result, quantity="uncorrected_gap")
    assert uncorrected["lower"] > taste and uncorrected["p_value"] is None


def test_beliefs_that_ignore_the_signals_explain_nothing():
    frame = evaluators(1, 200, lambda rng, black, good, bad: rng.random(len(good)), belief)
    result = eh.beliefs(frame, outcome="hired", stated="said", **ALONE)
    assert one(result, quantity="unexplained_gap")["estimate"] is None
    assert doubt_of(result, "unexplained_gap") is Doubt.WEAK_SIGNALS


def test_a_group_that_meets_stronger_rivals_has_no_gap():
    rng, row = np.random.default_rng(0), np.arange(12_000)
    group, signal, degree = rng.integers(0, 2, (3, len(row)))
    degree |= group[row ^ 1] * rng.random(len(row)) > 0.4
    utility = signal + 1.5 * degree + rng.gumbel(size=len(row))
    drawn = {"group": group, "signal": signal, "degree": degree}
    frame = pl.DataFrame(drawn | {"id": row // 12, "task": row // 2, "y": utility > utility[row ^ 1]})
    study = eh.Study(frame, outcome="y", respondent="id", cluster="id", task="task", attributes=list(drawn))
    keys = {"group": "group", "good": {"signal": ["1"]}}
    near(one(eh.beliefs(study, **keys), quantity="average_gap"), 0)
    assert one(eh.beliefs(study, restrictions="ignore", **keys), quantity="average_gap")["lower"] > 0.1
