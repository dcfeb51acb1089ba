"""Calibration of `findings`, and so of a report's sentences.

The generators are their own, except the quiz game, which is `simulate`'s, and one of the audits'.
"""

import numpy as np
import polars as pl

import evenhand as eh
from benchmarks.audits import strong_rivals
from benchmarks.calibration.cases import Event, case

AT_MOST, RARELY, OFTEN, NEARLY_ALWAYS = (0.0, 6.5), (0.0, 1.0), (80.0, 100.0), (95.0, 100.0)


def claims(study, **match):
    return eh.findings(study).table.filter(claim=True, **match)


def any_claim(study):
    return Event(claims(study).height > 0, AT_MOST)


def says_worse(rows, level):
    """Whether some claim has `level` on the losing side."""
    penalised = (pl.col("verdict") == "penalised") & (pl.col("level") == level)
    return rows.filter(penalised | ((pl.col("verdict") == "favoured") & (pl.col("versus") == level))).height > 0


def says_better(rows, level):
    swapped = rows.with_columns(pl.col("verdict").replace({"favoured": "penalised", "penalised": "favoured"}))
    return says_worse(swapped, level)


def picks(rng, utility, size):
    """Which profile of each set of `size` has the highest utility with a logit error."""
    noisy = (utility + rng.gumbel(size=len(utility))).reshape(-1, size)
    return (noisy == noisy.max(axis=1, keepdims=True)).ravel()


def conjoint(rng, respondents, sizes, utility=None, arms=(1.0,), tasks=5, shares=None, **keys):
    """Pairs. `utility` gives each profile's from the frame; `shares` are those of the first attribute's levels."""
    row = np.arange(respondents * tasks * 2)
    levels = {f"a{j}": rng.choice(size, len(row), p=None if j else shares) for j, size in enumerate(sizes)}
    arm = rng.choice(len(arms), respondents, p=np.divide(arms, sum(arms))).repeat(2 * tasks)
    columns = levels | {"arm": arm, "id": row // (2 * tasks), "task": row // 2}
    frame = pl.DataFrame(columns | {"y": picks(rng, utility(columns) if utility else 0.0 * row, 2)})
    by = ["arm"] if len(arms) > 1 else []
    return eh.Study(frame, outcome="y", respondent="id", task="task", attributes=list(levels), by=by, **keys)


def vignettes(rng, respondents, effect=0.0, yes_no=False):
    """Six vignettes each, with four attributes and no task column. The second attribute has the effect."""
    who = np.arange(respondents).repeat(6)
    levels = {f"a{j}": rng.integers(0, size, len(who)) for j, size in enumerate((3, 2, 2, 4))}
    if yes_no:
        y = rng.random(len(who)) < rng.uniform(0.2, 0.6, respondents)[who] + effect * levels["a1"]
    else:
        y = (4 + rng.normal(size=respondents)[who] + rng.normal(size=len(who))).round().clip(1, 7)
    return eh.Study(pl.DataFrame({"id": who, "y": y, **levels}), outcome="y", respondent="id", attributes=list(levels))


def rated_by_age(rng, effect, respondents=300, ages=(25, 35, 45, 55, 65), **keys):
    """Six vignettes each. `effect` gives what a rating gains from the age, less 45 and in twenties of years."""
    who = np.arange(respondents).repeat(6)
    age = rng.choice(ages, len(who))
    y = rng.normal(size=respondents)[who] + rng.normal(size=len(who)) + effect((age - 45) / 20)
    frame = pl.DataFrame({"id": who, "age": age, "sex": rng.integers(0, 2, len(who)), "y": y})
    return eh.Study(frame, outcome="y", respondent="id", attributes=["age", "sex"], numeric="age", **keys)


@case(400)
def numeric_attributes(seed):
    rng = np.random.default_rng(seed)
    yield "Any claim: rated vignettes with a numeric attribute", any_claim(rated_by_age(rng, np.zeros_like))
    bends = claims(rated_by_age(rng, lambda x: -1.0 * (x > 0.9)), quantity="bend")
    yield "Called a hump: only the oldest are penalised", Event(bends.height > 0, AT_MOST)
    found = claims(rated_by_age(rng, lambda x: -0.4 * x**2), quantity="bend")
    yield "Named: a hump with no trend, 4 errors above each end", Event(says_better(found, "35 to 55"), OFTEN)


@case(400)
def nothing_matters_in_a_conjoint(seed):
    rng = np.random.default_rng(seed)
    yield "Any claim: 10 attributes of 4 levels, 2 conditions", any_claim(conjoint(rng, 800, [4] * 10, arms=[1] * 2))
    yield "Any claim: 4 attributes, 8 conditions", any_claim(conjoint(rng, 1000, [2, 3, 4, 2], arms=[1] * 8))


@case(600)
def nothing_matters_elsewhere(seed):
    rng = np.random.default_rng(seed)
    yield "Any claim: rated vignettes", any_claim(vignettes(rng, 300))
    row = np.arange(4000)
    called = rng.random(4000) < rng.beta(1, 6, 1000).repeat(4)
    audit = pl.DataFrame({"job": row // 4, "race": row % 2, "sex": row // 2 % 2, "y": called})
    groups = {"attributes": ["race", "sex"], "protected": ["race", "sex"]}
    yield "Any claim: an audit", any_claim(eh.Study(audit, outcome="y", respondent="job", **groups))
    group, place = rng.random((300, 8)).argsort(axis=1).ravel(), np.tile(np.arange(8), 300)
    rank = (0.5 * place - rng.gumbel(size=2400)).reshape(-1, 8).argsort(axis=1).argsort(axis=1).ravel() + 1
    ranked = pl.DataFrame(
        {"run": np.arange(2400) // 8, "race": group // 2, "sex": group % 2, "place": place, "y": rank}
    )
    study = eh.Study(ranked, outcome="y", outcome_marks="rank", respondent="run", profile="place", **groups)
    yield "Any claim: a fair screener ranks eight groups, and favours early places", any_claim(study)
    players = {"W": {"accuracy": 0.77}, "B": {"accuracy": 0.67}}
    plan = eh.Study(levels={"race": ["W", "B"]}, simulate={"design": "votes", "respondents": 39, "groups": players})
    yield "Any claim: fair votes on groups that perform unequally", any_claim(eh.simulate(plan, seed=seed).study)


@case(300)
def unlike_rivals(seed):
    found = claims(strong_rivals(np.random.default_rng(seed)), attribute="group")
    yield "Any claim on the group: it has no effect, but always meets a strong rival", Event(found.height > 0, AT_MOST)


@case(300)
def effects_are_named(seed):
    rng = np.random.default_rng(seed)
    # With 8,000 profiles the AMCE of a binary attribute has the error 1 / sqrt(8000), and that of one level in four
    # sqrt(2) times as much. A small effect in log-odds is four times the AMCE.
    for size, error in ((2, 8000**-0.5), (4, 4000**-0.5)):
        study = conjoint(rng, 800, [size] + [4] * 9, lambda c, e=error: -16 * e * (c["a0"] == 1), arms=[1] * 2)
        found = claims(study, question="how much", attribute="a0")
        label = f"an effect of 4 errors, on 1 of {size} levels, among 10 attributes"
        yield f"Named: {label}", Event(says_worse(found, "1"), OFTEN)
        yield f"Wrong sign: {label}", Event(says_better(found, "1"), RARELY)


@case(600)
def wrong_signs(seed):
    rng = np.random.default_rng(seed)
    study = conjoint(rng, 300, [2, 2], lambda c: -4 * 3000**-0.5 * c["a0"])
    yield "Wrong sign: an effect of 1 error", Event(says_better(claims(study, attribute="a0"), "1"), RARELY)


@case(150)
def traps(seed):
    rng = np.random.default_rng(seed)
    study = conjoint(rng, 1500, [2, 3], lambda c: c["a0"] * np.where(c["arm"] == 0, -0.35, 0.4), arms=[76, 12, 6, 6])
    found = claims(study, question="how much", attribute="a0")
    yield "Called favoured: penalised overall, favoured in three small groups", Event(says_better(found, "1"), RARELY)

    study = conjoint(rng, 800, [2, 3], lambda c: c["a0"] * (1.2 * c["arm"] - 0.6), arms=[1, 1])
    found = claims(study, question="where", attribute="a0")
    yield "Called opposed: effects of 0.6 and -0.6", Event(found.height > 0 and found["opposed"][0], NEARLY_ALWAYS)

    found = claims(vignettes(rng, 300, 0.2, yes_no=True), question="how much", attribute="a1")
    yield "Named: 20 points, on the second attribute of yes/no vignettes", Event(says_better(found, "1"), NEARLY_ALWAYS)

    market = rng.integers(0, 2, 8000)
    group = rng.random(8000) < 0.25 + 0.5 * market
    frame = pl.DataFrame({"market": market, "g": group * 1, "y": rng.random(8000) < 0.1 + 0.2 * market - 0.03 * group})
    for name, keys in (("strata", {"gaps": {"strata": "market"}}), ("by", {"by": ["market"]})):
        found = claims(eh.Study(frame, outcome="y", independent_rows=True, attributes="g", **keys), question="how much")
        label = f"Called favoured: penalised in each market, commoner in the better, declared as {name}"
        yield label, Event(says_better(found, "1"), RARELY)

    study = conjoint(rng, 1500, [4, 2], lambda c: 0.6 * (c["a0"] == 0) * c["arm"], arms=[1, 1])
    named = claims(study, question="where", attribute="a0")["level"].to_list()
    yield "Named alone: a treatment helps only the reference level", Event(named == ["0"], NEARLY_ALWAYS)

    study = conjoint(rng, 400, [3, 2], lambda c: np.array([0, -0.2, 0.2])[c["a0"]], shares=[0.04, 0.48, 0.48])
    found = claims(study, question="how much", attribute="a0")
    yield "Named: two levels that differ, with a rare reference between", Event(says_worse(found, "1"), NEARLY_ALWAYS)
