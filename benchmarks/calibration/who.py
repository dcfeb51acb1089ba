"""Calibration of `disagreement` and `moderators`, on studies whose respondents' own effects are known."""

import numpy as np
import polars as pl
from scipy.special import expit, ndtri

import evenhand as eh
from benchmarks.calibration.cases import FALSE_POSITIVES, Event, case, only

ROLES = {"outcome": "y", "respondent": "id", "task": "task", "attributes": ["group", "skill"]}
SKILL = 0.8
# For each kind of population: respondents, tasks, and equally likely tastes in log-odds.
TASTES = {
    "equal tastes": (1400, 5, np.array([-0.5])),
    "normal tastes": (500, 10, -0.5 + ndtri(np.arange(0.5, 2000) / 2000)),
    "a quarter penalise": (500, 10, np.array([-3.0, 0, 0, 0])),
    "opposed camps": (1400, 5, np.array([-1.5, 1.5])),
}


def choices(rng, tastes, tasks, levels=2):
    """Forced choices between pairs. Each respondent has a taste for level 1 of `group`, and all value `skill`."""
    shape = len(tastes), tasks, 2
    group, skill = rng.integers(0, levels, shape), rng.integers(0, 2, shape)
    utility = tastes[:, None, None] * (group == 1) + SKILL * skill + rng.gumbel(size=shape)
    respondent, task, _ = np.indices(shape)
    columns = {"id": respondent, "task": task, "group": group, "skill": skill}
    columns["y"] = (utility == utility.max(axis=2, keepdims=True)) * 1
    return pl.DataFrame({name: values.ravel() for name, values in columns.items()})


def own_effects(tastes, levels=2):
    """Each taste's effect on the chance of being chosen, averaged over the rival's level and both skills."""
    skills = SKILL * np.array([-1, 0, 0, 1])[:, None]
    rivals = [(1 / levels, tastes), (1 - 1 / levels, 0 * tastes)]
    return sum(p * (expit(tastes - rival + skills) - expit(skills - rival)).mean(axis=0) for p, rival in rivals)


def spread(result, truth, **where):
    return only(result, "sd").filter(**{"attribute": "group", "level": "1"} | where).with_columns(truth=truth)


def found(result):
    return only(result.part("tests"), "disagreement").drop("lower", "upper")


@case(1000)
def populations(seed):
    rng = np.random.default_rng(seed)
    for name, (respondents, tasks, tastes) in TASTES.items():
        result = eh.disagreement(choices(rng, rng.choice(tastes, respondents), tasks), **ROLES)
        effects = own_effects(tastes)
        yield f"`disagreement`, {name}: spread", spread(result, effects.std())
        if name == "equal tastes":
            yield "The same: test that respondents differ", found(result)
        elif effects.mean() < -0.01:
            bound = only(result, "share_affected").filter(attribute="group")
            yield "The same: least share", bound.with_columns(truth=effects.mean() ** 2 / np.mean(effects**2))


@case(600)
def many_levels(seed):
    rng, tastes = np.random.default_rng(seed), np.array([-2.0, 0.5])
    frame = choices(rng, rng.choice(tastes, 800), 8, levels=6)
    weighted = frame.with_columns(w=rng.lognormal(0, 0.5, 800)[frame["id"]])
    result = eh.disagreement(weighted, **ROLES, weights="w", attribute="group")
    yield "`disagreement`, six levels, weights: spread", spread(result, own_effects(tastes, 6).std())
    equal = eh.disagreement(choices(rng, np.full(300, -0.5), 6, levels=6), **ROLES, attribute="group")
    yield "The same, 300 respondents with equal tastes: test", found(equal)


@case(1000)
def ratings(seed):
    rng, (respondent, task) = np.random.default_rng(seed), np.indices((400, 8))
    group, skill = rng.integers(0, 3, (2, 400, 8))
    y = rng.normal(0, 1.5, (400, 1)) + rng.normal(-0.5, 0.7, (400, 1)) * (group == 1) + 0.5 * skill
    columns = {"id": respondent, "task": task, "group": group, "skill": skill, "y": y + rng.normal(size=y.shape)}
    result = eh.disagreement(pl.DataFrame({name: values.ravel() for name, values in columns.items()}), **ROLES)
    yield "`disagreement`, ratings from lenient and harsh raters: spread", spread(result, 0.7)
    yield "The same: test for an attribute that all value alike", found(result).filter(attribute="skill")


@case(1000)
def audits(seed):
    """Every vacancy gets each combination of group and skill once, and vacancies differ in what skill is worth."""
    rng, (vacancy, cell) = np.random.default_rng(seed), np.indices((1500, 4))
    group, skill = np.divmod(cell, 2)
    for name, share in (("a quarter discriminate", 0.25), ("none discriminates", 0)):
        penalty = 0.3 * (rng.random((1500, 1)) < share)
        chance = rng.uniform(0.3, 0.6, (1500, 1)) + rng.choice([0, 0.4], (1500, 1)) * skill - penalty * group
        columns = {"id": vacancy, "group": group, "skill": skill, "y": (rng.random(cell.shape) < chance) * 1}
        frame = pl.DataFrame({name: values.ravel() for name, values in columns.items()})
        result = eh.disagreement(frame, **ROLES | {"task": None})
        truth = 0.3 * (share * (1 - share)) ** 0.5
        yield f"`disagreement`, four applications a vacancy, {name}: spread", spread(result, truth)


def in_versions(rng, respondents, versions):
    """Eight pairs for each respondent, from one of some versions. Skill and age decide, and group plays no part."""
    version = rng.integers(0, versions, respondents)
    group, skill, age = rng.integers(0, 2, (3, versions, 8, 2))[:, version]
    utility = 3 * (skill + age) + rng.gumbel(size=group.shape)
    respondent, task, _ = np.indices(group.shape)
    columns = {"id": respondent, "task": task, "group": group, "skill": skill, "age": age}
    columns["y"] = (utility == utility.max(axis=2, keepdims=True)) * 1
    return pl.DataFrame({name: values.ravel() for name, values in columns.items()})


@case(400)
def shared_versions(seed):
    frame, roles = in_versions(np.random.default_rng(seed), 1000, 100), {"attributes": ["group", "skill", "age"]}
    result = eh.disagreement(frame, **ROLES | roles, attribute="group")
    yield "`disagreement`, 100 versions of a questionnaire, no effect: spread", spread(result, 0.0)
    yield "The same: mean", only(result, "mean").filter(attribute="group", level="1").with_columns(truth=0.0)


def in_cities(rng, vacancies):
    """Nobody discriminates. City 0 got more applications from group 1, and calls back more often."""
    vacancy, task = np.indices((vacancies, 6))
    city = vacancy % 3
    group, skill = rng.random(task.shape) < np.where(city == 0, 0.8, 0.5), rng.integers(0, 2, task.shape)
    y = rng.random(task.shape) < 0.2 + 0.4 * (city == 0) + 0.1 * skill
    columns = {"id": vacancy, "task": task, "group": group * 1, "skill": skill, "y": y * 1}
    return pl.DataFrame({name: values.ravel() for name, values in columns.items()}).with_columns(
        city=pl.Series(np.array(["A", "B", "C"])[city.ravel()])
    )


@case(600)
def shares_that_differ_with_a_trait(seed):
    result = eh.moderators(in_cities(np.random.default_rng(seed), 900), **ROLES, traits="city", attribute="group")
    yield "`moderators`, levels' shares set city by city: each moderation", result.table.with_columns(truth=0.0)
    yield "The same: most minus least", only(result.part("sorted"), "difference").with_columns(truth=0.0)


def with_traits(rng, frame, respondents, **known):
    """Twenty traits that predict nothing: normal, skewed, and of two or four unequal levels."""
    traits = {f"normal {i}": rng.normal(size=respondents) for i in range(6)}
    traits |= {f"skewed {i}": rng.lognormal(0, 0.7, respondents) for i in range(4)}
    traits |= {f"two {i}": rng.choice(["a", "b"], respondents, p=[0.7, 0.3]) for i in range(5)}
    traits |= {f"four {i}": rng.choice(list("abcd"), respondents, p=[0.5, 0.3, 0.15, 0.05]) for i in range(5)}
    traits |= known
    return frame.with_columns(**{name: pl.Series(v[frame["id"]]) for name, v in traits.items()}), list(traits)


@case(1000)
def null_traits(seed):
    rng = np.random.default_rng(seed)
    frame, traits = with_traits(rng, choices(rng, rng.normal(-0.5, 1, 600), 6, levels=4), 600)
    result = eh.moderators(frame, **ROLES, traits=traits)
    yield "`moderators`, 20 null traits: any finding", Event((result.table["p_family"] < 0.05).any(), FALSE_POSITIVES)
    yield "The same: each moderation", result.table.with_columns(truth=0.0)
    yield "The same: most minus least", only(result.part("sorted"), "difference").with_columns(truth=0.0)


@case(1000)
def a_real_moderator(seed):
    rng, tastes = np.random.default_rng(seed), np.array([0.0, -1.5])
    camp = rng.integers(0, 2, 500)
    frame = choices(rng, tastes[camp], 6).with_columns(camp=camp.repeat(12))
    table = eh.moderators(frame, **ROLES, traits="camp", attribute="group").table
    yield "`moderators`, a trait that marks a camp", table.with_columns(truth=np.diff(own_effects(tastes))[0])
