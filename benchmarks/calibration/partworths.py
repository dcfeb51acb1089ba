"""Calibration of `partworths`."""

import numpy as np
import polars as pl
from scipy.special import expit

import evenhand as eh
from benchmarks.calibration.cases import QUICK, Event, case, conjoint, only

ROLES = {"outcome": "y", "respondent": "id", "task": "task"}
EFFECTS = {"race": [0, -0.6], "skill": [0, 0.4, 0.9], "job": [0, 0.5]}
LESS = {"claim": "discriminates less", "condition": "arm", "value": "B", "than": "A", "attribute": "race"}


def choices(
    seed, respondents, tasks, effects, *, profiles=2, share_b=0.5, in_b=None, careless=0.0, items=None, own=0.0
):
    """Logit choices in two arms. Arm B has the effects `in_b`, and a `careless` share who answer at random.

    With `items`, every task is one of that many fixed ones, whose profiles have effects of their `own` with that sd.
    """
    rng, shape = np.random.default_rng(seed), (respondents, tasks, profiles)
    arm_b = (np.arange(respondents) < share_b * respondents)[:, None, None]
    item = rng.integers(0, items or 1, shape[:2])
    utility, columns = own * rng.standard_normal((items or 1, profiles))[item], {}
    for name, values in effects.items():
        codes = rng.integers(0, len(values), (items, profiles))[item] if items else rng.integers(0, len(values), shape)
        utility = utility + np.where(arm_b, np.take((in_b or {}).get(name, values), codes), np.take(values, codes))
        columns[name] = np.array(list("abcdefghij"))[codes]
    utility = np.where(arm_b & (rng.random((respondents, 1, 1)) < careless), 0, utility) + rng.gumbel(size=shape)
    columns |= dict(zip(("id", "task", "place"), np.indices(shape)))
    columns |= {"arm": np.where(arm_b, "B", "A"), "y": (utility == utility.max(axis=2, keepdims=True)) * 1}
    columns["rank"] = (-utility).argsort(axis=2).argsort(axis=2) + 1
    return pl.DataFrame({name: np.broadcast_to(values, shape).ravel() for name, values in columns.items()})


def fit(frame, effects=EFFECTS, **keys):
    return eh.partworths(frame, **ROLES | {"attributes": list(effects)} | QUICK | keys)


def known(table, effects):
    """A table with each level's true effect."""
    table = table.filter(pl.col("attribute").is_in(effects))
    truths = [effects[name][ord(level) - ord("a")] for name, level in table.select("attribute", "level").rows()]
    return table.with_columns(truth=pl.Series(truths, dtype=pl.Float64))


@case(200)
def conditions(seed):
    frame = choices(seed, 400, 6, EFFECTS, share_b=0.2, in_b={"race": [0, 0.4]})
    result = fit(frame, by="arm", exchange="job")
    average = EFFECTS | {"race": [0, 0.8 * -0.6 + 0.2 * 0.4]}
    yield "`partworths`, arms of 80% and 20% with opposed effects: average", known(only(result, "average"), average)
    yield "The same: spread of that effect", known(only(result, "spread"), {"race": [0, np.sqrt(0.5)]})
    equal = only(result, "spread").filter(pl.col("attribute") == "job")["lower"][0]
    yield "The same: the spread of an equal effect excludes zero", Event(equal > 0, (0, 6.5))
    centred = {name: np.subtract(values, np.mean(values)) for name, values in average.items()}
    yield "The same: centred part-worths", known(result.centred().table.filter(pl.col("arm").is_null()), centred)
    rates = {name: np.divide(values, 0.5) for name, values in average.items()}
    yield "The same: exchange rates", known(result.exchange_rates().table.filter(pl.col("arm").is_null()), rates)


@case(200)
def importance(seed):
    effects = {"null": [0] * 10, "small": [0, 0.3], "large": [0, 0.5]}
    shares = fit(choices(seed, 300, 5, effects), effects).importance().table["estimate"]
    yield "`partworths`: a null attribute of 10 levels outranks an effect of 0.3", Event(shares[0] > shares[1], (0, 25))
    result = fit(choices(seed, 300, 5, EFFECTS), interactions=[["race", "skill"]])
    yield (
        "`partworths`, 300 respondents: importance",
        result.importance().table.with_columns(truth=pl.Series([0.3, 0.45, 0.25])),
    )
    yield "The same: interactions", only(result, "interaction").with_columns(truth=0.0)
    beats = result.chances(other={"race": "b", "skill": "c"}).table.filter(profile_name="other", quantity="beats")
    yield "The same: a named profile beats the reference", beats.with_columns(truth=expit(0.3))


@case(600)
def hypotheses(seed):
    designs = {
        "30% of one arm answer at random": ({"careless": 0.3}, (0, 6.5)),
        "the arms are alike, one a fifth of the sample": ({"share_b": 0.2}, (0, 6.5)),
        "one arm's effect is a third of the other's": ({"in_b": {"race": [0, -0.2]}}, (80, 100)),
    }
    for label, (keys, target) in designs.items():
        (answer,) = fit(choices(seed, 1000, 8, EFFECTS, **keys), by="arm", hypotheses=[LESS]).verdicts
        yield f'"Discriminates less" is supported where {label}', Event(answer.verdict == "supported", target)


@case(150)
def fixed_sets(seed):
    for own, label in ((0, "logit choices"), (0.3, "profiles with effects of their own")):
        result = fit(choices(seed, 300, 12, EFFECTS, items=36, own=own))
        yield f"`partworths`, a fixed set of 36 pairs, {label}", known(result.table, EFFECTS)


@case(200)
def task_order(seed):
    rng, (who, task) = np.random.default_rng(seed), np.indices((300, 6)).reshape(2, -1)
    race, job = rng.random(len(who)) < np.where(task < 2, 0.85, 0.35), rng.random(len(who)) < 0.5
    y = 0.5 * (task < 2) + 0.5 * job + rng.normal(size=300)[who] + rng.normal(size=len(who))
    frame = pl.DataFrame(
        {"id": who, "task": task, "y": y, "race": np.where(race, "b", "a"), "job": np.where(job, "b", "a")}
    )
    effects = {"race": [0, 0], "job": [0, 0.5]}
    yield "`partworths`, ratings that drift, a level that comes early", known(fit(frame, effects).table, effects)


@case(200)
def rankings(seed):
    frame = choices(seed, 60, 3, EFFECTS, profiles=5)
    yield (
        "`partworths`, rankings of five, 60 respondents",
        known(fit(frame, outcome="rank", outcome_marks="rank").table, EFFECTS),
    )
    tied = frame.with_columns(pl.col("rank").replace({2: 1, 5: 4}))
    yield (
        "The same, with the first two and the last two tied",
        known(fit(tied, outcome="rank", outcome_marks="rank").table, EFFECTS),
    )


@case(100, scale=300)
def many_tasks(seed, scale):
    study = conjoint(seed, scale, 200, tasks=10, taste_sd=1, between=["arm"], within=["topic"]).study
    result = eh.partworths(study, **QUICK)
    yield "`partworths`, 200 respondents, 20 tasks, taste sd 1: cells", only(result, "partworth")
    yield "The same: average of the cells", only(result, "average")
    yield "The same: difference within respondents", result.compare("topic", "B", "A").table
    yield "The same: difference between respondents", result.compare("arm", "B", "A").table


@case(100, scale=400)
def small(seed, scale):
    study = conjoint(seed, scale, 80, (4,) * 10, tasks=6, taste_sd=0.3).study
    yield "`partworths`, 80 respondents, 6 tasks, 30 coefficients", eh.partworths(study, position=False, **QUICK).table


@case(200, scale=1000)
def other_outcomes(seed, scale):
    data = conjoint(seed, scale, 60, tasks=10, profiles=1, taste_sd=0.7)
    yield "`partworths`, yes/no, 60 respondents", eh.partworths(data.study, **QUICK).table
    noise = pl.Series(np.random.default_rng(seed).normal(size=data.table.height))
    rated = data.table.with_columns(chosen=pl.col("chosen") + noise, w=pl.col("respondent") % 3 + 1)
    result = eh.partworths(rated, **data.keys | {"outcome_type": "rating"}, weights="w", **QUICK)
    yield "`partworths`, weighted ratings, 60 respondents", result.table
