"""Calibration of `regress` and `describe`."""

import numpy as np
import polars as pl
from scipy.special import expit

import evenhand as eh
from benchmarks.calibration.cases import case, only
from evenhand.analyses.regress.small_groups import AMPLE_GROUP


def _offices(seed, offices, treated, families):
    """Whole offices of unequal size are treated, to no effect."""
    rng = np.random.default_rng(seed)
    office = np.repeat(np.arange(offices), rng.integers(10, 40, offices))
    latent = 0.5 * rng.normal(size=offices)[office] + rng.normal(size=len(office))
    outcomes = {"linear": latent, "logit": latent > 0, "probit": latent > 0, "tobit": latent.clip(-1, 1)}
    outcomes["poisson"] = rng.poisson(np.exp(latent / 2))
    for family in families:
        frame = pl.DataFrame({"office": office, "treated": (office < treated) * 1, "y": outcomes[family]})
        result = eh.regress(frame, formula="y ~ treated", family=family, cluster="office")
        label = f"`regress`, {treated} of {offices} unequal clusters treated: {family}"
        yield label, only(result, "marginal_effect").with_columns(truth=0.0)


@case(1500)
def regress_few_clusters(seed):
    yield from _offices(seed, 12, 4, ("linear", "logit", "probit", "tobit", "poisson"))


@case(2000)
def regress_few_treated(seed):
    yield from _offices(seed, 30, 3, ("linear", "logit"))


@case(1500)
def regress_difference_in_differences(seed):
    """Firms take up a policy in different years, and their errors persist from year to year."""
    rng = np.random.default_rng(seed)
    for firms in (20, 200):
        firm, year = np.divmod(np.arange(firms * 8), 8)
        policy = (year >= rng.integers(2, 12, firms)[firm]) * 1
        noise = rng.normal(size=(firms, 8)).cumsum(axis=1).ravel()
        y = 0.5 * policy + rng.normal(size=firms)[firm] + np.sqrt(year) + noise
        frame = pl.DataFrame({"firm": firm, "year": year, "policy": policy, "y": y})
        result = eh.regress(frame, formula="y ~ policy | firm + year", cluster="firm")
        yield f"`regress`, firm and year effects, {firms} firms", only(result, "coefficient").with_columns(truth=0.5)


@case(1500)
def regress_effects_across_clusters(seed):
    """Each pair of rows is a group, and lies in two of 25 clusters."""
    rng = np.random.default_rng(seed)
    pair, x = np.arange(400) // 2, rng.normal(size=400)
    y = 0.5 * x + rng.normal(size=200)[pair] + rng.normal(size=400)
    frame = pl.DataFrame({"pair": pair, "office": rng.integers(0, 25, 400), "x": x, "y": y})
    result = eh.regress(frame, formula="y ~ x | pair", cluster="office")
    yield "`regress`, effects of pairs that cut across 25 clusters", only(result, "coefficient").with_columns(truth=0.5)


@case(1000)
def regress_absorbing_in_likelihoods(seed):
    """The regressor is correlated with the effects. The counts are overdispersed, and the logit is as modelled."""
    rng = np.random.default_rng(seed)
    for family, firms, size in (("poisson", 150, 4), ("logit", 150, 30), ("logit", 150, 4), ("logit", 1000, 2)):
        firm = np.arange(firms * size) // size
        effect = rng.normal(size=firms)[firm]
        x = (rng.random(len(firm)) < expit(effect)) * 1
        index = effect - 0.4 * x
        counts = rng.poisson(np.exp(index) * rng.gamma(4, 1 / 4, len(firm)))
        frame = pl.DataFrame(
            {"firm": firm, "x": x, "y": counts if family == "poisson" else rng.random(len(x)) < expit(index)}
        )
        result = eh.regress(frame, formula="y ~ x | firm", family=family, cluster="firm")
        label = f"`regress`, {family} with {firms:,} fixed effects, {size} rows each"
        if family == "logit" and size < AMPLE_GROUP:
            yield f"{label}: conditional", only(result, "conditional_coefficient").with_columns(truth=-0.4)
            label += ": unconditional, marked as biased"
        yield label, only(result, "coefficient").with_columns(truth=-0.4)


@case(1500)
def describe_balance(seed):
    rng = np.random.default_rng(seed)
    school = np.repeat(np.arange(40), rng.integers(5, 30, 40))
    age = 30 + 3 * rng.normal(size=40)[school] + 5 * rng.normal(size=len(school))
    frame = pl.DataFrame({"school": school, "arm": school % 2, "age": age, "older": age > 35})
    result = eh.describe(frame, by="arm", cluster="school").differences()
    yield "`describe`, balance between arms of 20 clusters", result.table.with_columns(truth=0.0)
