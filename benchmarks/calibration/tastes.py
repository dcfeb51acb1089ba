"""Calibration of `tastes` and `camps`."""

import numpy as np
import polars as pl
from scipy import special

import evenhand as eh
from benchmarks.calibration.cases import Event, case, only
from benchmarks.panels import choices, quarter_penalise, study_of

ONE_CHAIN = {"chains": 1, "draws": 600, "max_draws": 600}
MEANS = np.array([0.6, -0.3, 0.0])


def effects(result, quantity):
    return only(result, quantity).filter(level="yes")


@case(250)
def normal_tastes(seed):
    rng = np.random.default_rng(seed)
    own = rng.normal(MEANS, 1, (120, 3))
    fit = eh.tastes(study_of(choices(rng, own, 16, 3)), **ONE_CHAIN)
    yield "`tastes`, 120 respondents, 16 tasks of 3: means", effects(fit, "mean").with_columns(truth=MEANS)
    yield "The same: spreads", only(fit, "sd").with_columns(truth=1.0)
    yield "The same: shares who favour a level", only(fit, "share_positive").with_columns(truth=special.ndtr(MEANS))
    yield "The same: correlations", fit.correlations().table.with_columns(truth=0.0)
    share = special.expit(special.ndtri((np.arange(10_000) + 0.5) / 10_000) + MEANS[0]).mean()
    yield "The same: choice shares", fit.shares(a={"a0": "yes"}, b={}).table.head(1).with_columns(truth=share)
    yield "The same: each respondent's tastes", fit.respondents().table.with_columns(truth=own.ravel())


@case(250)
def weighted_tastes(seed):
    """The population is normal. Some of it is sampled a third as often, by chance or for its tastes."""
    rng, means = np.random.default_rng(seed), np.array([*MEANS[:2], 0.5])
    population = rng.normal(means, [1, 1, 0], (600, 3))
    for name, scarce in (("at random", rng.random(600) < 0.5), ("by taste", population[:, 0] > means[0])):
        weight = np.where(scarce, 3, 1)
        sampled = rng.random(600) < 1 / weight
        frame = choices(rng, population[sampled], 10, 3, w=weight[sampled])
        fit = eh.tastes(study_of(frame, weights="w"), random=["a0", "a1"], **ONE_CHAIN)
        label = f"`tastes`, 400 respondents sampled {name}, with weights of 1 and 3"
        yield f"{label}: means", effects(fit, "mean").with_columns(truth=means)
        yield f"{label}: spreads", only(fit, "sd").with_columns(truth=1.0)


@case(60)
def shares_withheld(seed):
    rng = np.random.default_rng(seed)
    designs = (
        ("a quarter penalise by 3 and the rest are indifferent", quarter_penalise(rng), (80, 100)),
        ("normal tastes, of mean -0.5 and sd 1", rng.normal([-0.5, 0.5, -0.3], [1, 0, 0], (500, 3)), (0, 10)),
    )
    for name, own, target in designs:
        fit = eh.tastes(study_of(choices(rng, own, 10)), chains=1, draws=400, max_draws=400)
        withheld = only(fit, "share_positive")["estimate"][0] is None
        yield f"`tastes` withholds the share, 500 respondents, 10 tasks: {name}", Event(withheld, target)


@case(20)
def equal_tastes_converge(seed):
    fit = eh.tastes(study_of(choices(np.random.default_rng(seed), np.tile([2, 0.5], (300, 1)), 12)))
    label = "`tastes`, 300 respondents, 12 tasks, a shared effect of 2"
    yield f"{label}: converges", Event(fit.method["converged"], (95, 100))
    yield "The same: withholds a share", Event(only(fit, "share_positive")["estimate"].has_nulls(), (0, 10))


@case(100)
def number_of_camps(seed):
    rng = np.random.default_rng(seed)
    designs = (("two where a quarter penalise", quarter_penalise(rng), 2), ("one with equal tastes", MEANS, 1))
    for name, own, classes in designs:
        fit = eh.camps(study_of(choices(rng, np.broadcast_to(own, (500, 3)), 10)))
        yield f"`camps` finds {name}, 500 respondents, 10 tasks", Event(fit.method["classes"] == classes, (95, 100))


@case(1500)
def two_camps(seed):
    rng = np.random.default_rng(seed)
    own = quarter_penalise(rng)
    party = np.where(rng.random(500) < np.where(own[:, 0] < 0, 0.7, 0.3), "R", "D")
    idle = {f"idle{k}": rng.normal(size=500) for k in range(5)}
    frame = choices(rng, own, 10, party=party, w=rng.lognormal(0, 0.5, 500), **idle)
    partworths, shares = np.array([0, 0.5, -0.3, -3, 0.5, -0.3]), np.array([0.75, 0.25])
    for name, weights in (("a quarter penalise", None), ("with weights", "w")):
        fit = eh.camps(study_of(frame, traits=["party", *idle], weights=weights), classes=2, starts=3)
        yield f"`camps`, {name}: part-worths", effects(fit, "partworth").with_columns(truth=partworths)
        yield f"`camps`, {name}: shares", only(fit, "share").with_columns(truth=shares)
        differences = fit.differences().table.with_columns(truth=np.array([-3.0, 0, 0]))
        yield f"`camps`, {name}: differences between camps", differences
        traits = fit.traits().table
        yield (
            f"`camps`, {name}: a trait",
            traits.filter(attribute="party").with_columns(truth=np.array([0.3, 0.7, 0.4])),
        )
        null = traits.filter(pl.col("attribute") != "party", quantity="difference")
        yield f"`camps`, {name}: traits that do not matter", null.select("attribute", "p_value")
