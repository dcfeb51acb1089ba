"""Calibration on designs other than fresh, independent draws."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

import evenhand as eh
from benchmarks import audits, drawn
from benchmarks.calibration.cases import Event, case, only
from benchmarks.drawn import pair_means, partworths, study, with_truth

SEVEN, FOUR = (2, 2, 3, 3, 4, 4, 5), (2, 2, 3, 3)
ALWAYS, SELDOM = (99, 100), (0, 5)


def fails(own):
    return Event(bool(eh.checks(own).method["failed"]), SELDOM)


@case(300)
def decks(seed):
    rng = np.random.default_rng(seed)
    for count in (40, 60):
        own = study(drawn.decks(rng, SEVEN, count), SEVEN)
        table = eh.amce(own).table
        yield f"`amce`, {count} vignettes in decks, 600 respondents", with_truth(table, partworths(SEVEN))
        yield f"The same ({count}): every AMCE is estimated", Event(table["estimate"].null_count() == 0, ALWAYS)
    yield "The same (60): `checks` fails", fails(own)
    own = study(drawn.decks(rng, SEVEN, 60, vignette_sd=0.2), SEVEN)
    yield "`amce`, 60 vignettes with effects of their own, sd 0.2", with_truth(eh.amce(own).table, partworths(SEVEN))


@case(250)
def fixed_pairs(seed):
    rng, truth = np.random.default_rng(seed), pair_means(partworths(FOUR))
    for count in (12, 36, 72):
        own = study(drawn.fixed_pairs(rng, FOUR, count, respondents=200), FOUR, profile="profile")
        yield f"`amce`, everyone sees the same {count} pairs", with_truth(eh.amce(own).table, truth)
        if count == 36:
            yield "The same (36): `means`", with_truth(eh.means(own).table, truth, against_first=False)
            yield "The same (36): `checks` fails", fails(own)


@case(600)
def ties(seed):
    rng, effects = np.random.default_rng(seed), [np.array([0, 0.8]), np.array([0, 0.3, 0.6])]
    own = study(drawn.arms_by_ties(rng, (2, 3), effects), (2, 3), by="arm")
    result = eh.amce(own)
    yield "`amce`, one of two arms never ties", with_truth(result.table, pair_means(effects))
    yield "The same: omnibus test", result.part("tests").table
    varied = study(drawn.arms_by_ties(rng, (2, 3), effects, taste_sd=1.0), (2, 3), by="arm")
    differences = eh.means(varied).differences().table
    yield "The same, with taste sd 1: differences of `means`", differences.with_columns(truth=0.0)


@case(500)
def restriction(seed):
    rng, sizes = np.random.default_rng(seed), (3, 3, 2)
    levels = drawn.restricted(rng, sizes, lambda x: (x[..., 0] == 2) & (x[..., 1] == 0), 400, 5, 2)
    table = drawn.frame(levels, drawn.choices(rng, 0.8 * levels[..., 1]))
    own = study(table, sizes, never_together=[{"a0": ["2"], "a1": ["0"]}], profile="profile")
    null = eh.means(own).table.filter(attribute="a0").drop("lower", "upper")
    yield "`means` of a null attribute under a declared restriction", null
    yield "The same: `checks` fails", fails(own)


@case(600)
def unlike_rivals(seed):
    null = eh.amce(audits.strong_rivals(np.random.default_rng(seed))).table.filter(attribute="group", level="1")
    yield "`amce` of a null attribute, one of whose levels always meets a strong rival", null.drop("lower", "upper")


@case(300)
def derived_attribute(seed):
    rng, sizes = np.random.default_rng(seed), (4, 4, 4, 4)
    levels = drawn.with_total(rng, sizes[:3], 600, 8, 1)
    y = drawn.utility(levels, partworths(sizes)) + rng.normal(size=(600, 1, 1)) + rng.normal(size=(600, 8, 1))
    table = eh.amce(study(drawn.frame(levels, y), sizes, design={"profiles": "fresh"})).table.drop_nulls("std_error")
    yield "`amce`, one attribute nearly follows from three others", with_truth(table, partworths(sizes))


@case(400)
def fixed_per_respondent(seed):
    rng = np.random.default_rng(seed)
    levels = drawn.random_levels(rng, FOUR, 300, 8, 1)
    levels[..., [0, 2]] = levels[:, :1][..., [0, 2]]
    y = drawn.utility(levels, partworths(FOUR)) + rng.normal(size=(300, 1, 1)) + rng.normal(size=(300, 8, 1))
    own = study(drawn.frame(levels, y, arm=rng.integers(0, 2, (300, 1, 1))), FOUR, by="arm")
    yield "`amce`, two attributes fixed per respondent", with_truth(eh.amce(own).table, partworths(FOUR))
    yield "The same: `checks` fails", fails(own)


@case(1500)
def set_sizes(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.choice([3, 9], 600)
    task = np.arange(600).repeat(sizes)
    group = rng.random(len(task)) < np.where(sizes == 3, 0.15, 0.45)[task]
    y = np.arange(len(task)) == (np.cumsum(sizes) - 1 - rng.integers(sizes))[task]
    table = pl.DataFrame({"id": task // 3, "task": task, "a0": group * 1, "y": y * 1})
    yield "`amce`, a group is commoner in large sets", with_truth(eh.amce(study(table, [2])).table, [np.zeros(2)])


@case(600)
def drafted_names(seed):
    rng = np.random.default_rng(seed)
    for each in (4, 9):
        group = np.tile([0, 0, 1, 1], 1000)
        name = group * each + rng.integers(each, size=len(group))
        index = -1 + rng.normal(0, 0.3, 2 * each)[name] + rng.normal(size=1000).repeat(4)
        columns = {"vacancy": np.arange(4000) // 4, "name": [f"Name {i}" for i in name], "race": group}
        with tempfile.TemporaryDirectory() as folder:
            pl.DataFrame(columns | {"callback": (rng.random(4000) < expit(index)) * 1}).write_csv(f"{folder}/d.csv")
            own = eh.load(eh.init(f"{folder}/d.csv", out=Path(folder) / "study.toml"))
            gap = only(eh.gaps(own), "difference").drop("lower", "upper")
        yield f"`gaps` as `init` drafts it, {each} names a group with sd 0.3", gap
