"""Calibration of `gaps`."""

import numpy as np
import polars as pl
from scipy.special import ndtr

import evenhand as eh
from benchmarks import audits
from benchmarks.calibration.cases import QUICK, Event, case, only

PENALTY = 0.25


def of_group(result, quantity, truth):
    return only(result, quantity).filter(pl.col("level") != "0", attribute="group").with_columns(truth=truth)


def p_of(result, quantity):
    return only(result, quantity).drop("lower", "upper")


@case(800)
def audit(seed):
    rng = np.random.default_rng(seed)
    result = eh.gaps(audits.with_credentials(rng, PENALTY), credentials=["degree", "career"], strata="id")
    chances = ndtr(audits.callback_index(*np.indices((2, 2, 2)), PENALTY))  # by group, degree and career
    rates = chances.mean(axis=(1, 2))
    gap, ratio = rates[1] - rates[0], rates[1] / rates[0]
    yield "`gaps`, 1,200 vacancies: rate", only(result, "rate").with_columns(truth=rates)
    for quantity, truth in (("difference", gap), ("ratio", ratio), ("impact_ratio", ratio)):
        yield f"The same: {quantity.replace('_', ' ')}", of_group(result, quantity, truth)
    returns = np.concatenate([np.diff(chances, axis=axis).mean(axis=(1, 2)) for axis in (1, 2)])
    yield "The same: returns to credentials", only(result.part("returns"), "return").with_columns(truth=returns)
    split = result.part("neumark")
    parts = only(split, "level_part", "variance_part", "sd_ratio").with_columns(truth=np.array([gap, 0, 1]))
    yield "The same: Neumark's parts", parts
    yield "The same: proportionality test", only(split, "proportionality_test")
    fair = eh.gaps(audits.with_credentials(rng, 0), attribute="group")
    matched = fair.part("matched")
    yield "`gaps`, no gap: exact matched test", only(matched, "exact_test")
    yield "The same: sign test", only(matched, "sign_test")
    yield "The same: matched odds ratio", of_group(matched, "log_odds_ratio", 0.0)
    yield "The same: test of equal rates", only(fair.part("tests"), "equal_rates")


@case(1000)
def blocks(seed):
    rng = np.random.default_rng(seed)
    for pairs, rows in ((200, 1), (15, 4)):
        office = np.arange(2 * pairs * rows) // rows
        replied = rng.random(len(office)) < rng.beta(2, 2, 2 * pairs)[office]
        frame = pl.DataFrame({"office": office, "block": office // 2, "name": office % 2, "y": replied})
        result = eh.gaps(
            frame, outcome="y", outcome_type="yes_no", respondent="office", attribute="name", strata="block"
        )
        yield f"`gaps`, {pairs} pairs of offices as strata", only(result, "adjusted_difference").with_columns(truth=0.0)


@case(800)
def employers(seed):
    rng, (firm, black) = np.random.default_rng(seed), np.divmod(np.arange(100 * 400), 400)
    truth = rng.normal(-0.03, 0.03, 100)
    called = rng.random(len(firm)) < 0.25 + truth[firm] * (black % 2)
    frame = pl.DataFrame({"firm": firm, "job": np.arange(len(firm)) // 8, "black": black % 2, "y": called})
    units = eh.gaps(frame, outcome="y", respondent="job", attribute="black", unit="firm").part("units")
    yield "`gaps`, 100 employers: raw gaps", only(units, "unit_gap").with_columns(truth=truth)
    yield "The same: shrunken gaps", only(units, "shrunken_gap").with_columns(truth=truth)
    yield "The same: mean gap", only(units, "mean_gap").with_columns(truth=-0.03)
    yield "The same: spread", only(units, "spread").with_columns(truth=0.03)


@case(1000)
def names_as_a_sample(seed):
    rng = np.random.default_rng(seed)
    name = rng.integers(0, 20, (300, 2, 2)) + np.array([0, 20])[:, None]
    top = (0.4 * rng.normal(size=40)[name] + rng.gumbel(size=name.shape)).reshape(300, 4).argmax(axis=1)
    frame = pl.DataFrame(
        {
            "run": np.arange(1200) // 4,
            "name": name.ravel(),
            "black": name.ravel() // 20,
            "top": (top[:, None] == np.arange(4)).ravel(),
        }
    )
    study = eh.Study(frame, outcome="top", respondent="run", attributes="black", cluster=["run", "name"])
    yield "`gaps`, clustered by run and by 40 names", only(eh.gaps(study), "difference").with_columns(truth=0.0)
    yield "`partworths`, the same", eh.partworths(study, **QUICK).table.with_columns(truth=0.0)


@case(1000)
def associated_groups(seed):
    rng = np.random.default_rng(seed)
    result = eh.gaps(audits.sets_of_two_sizes(rng))
    yield "`gaps`, random picks from sets of 3 or 9: difference", of_group(result, "difference", 0.0)
    yield "The same: ratio", of_group(result, "ratio", 1.0)
    yield "The same: four-fifths clearly fails", Event("below" in result.table["four_fifths"], (0, 2.5))
    result = eh.gaps(audits.two_markets(rng))
    yield "`gaps`, a group commoner in the better market", of_group(result, "difference", -0.03)
    yield "The same: impact ratio", of_group(result, "impact_ratio", 0.9)
    yield "`gaps`, names tied to degrees", of_group(eh.gaps(audits.names_with_degrees(rng)), "difference", 0.0)


@case(600)
def unlike_rivals(seed):
    rng = np.random.default_rng(seed)
    studies = {
        "`gaps`, a group that always meets a strong rival: pairs": audits.strong_rivals(rng),
        "The same: sets of four": audits.strong_rivals(rng, 4),
        "The same: the best two of four": audits.strong_rivals(rng, 4, gaps={"top": 2}),
        "`gaps`, head to head, with degrees tied to groups": audits.head_to_head_with_degrees(rng),
        "`gaps`, two like groups of which one meets a weak third": audits.unlike_opponents(rng),
    }
    for label, study in studies.items():
        yield label, of_group(eh.gaps(study), "difference", 0.0).filter(level="1")


@case(1000)
def repeats(seed):
    result = eh.gaps(audits.repeated_prompts(np.random.default_rng(seed), numbered=seed % 2 == 0))
    matched = result.part("matched")
    yield "`gaps`, 100 prompts repeated 10 times: difference", of_group(result, "difference", 0.0)
    yield "The same: exact test", p_of(matched, "exact_test")
    yield "The same: sign test", p_of(matched, "sign_test")
    yield "The same: matched odds ratio", of_group(matched, "log_odds_ratio", 0.0)
    yield "The same: a unit passes the 5% FDR", Event(result.part("units").table["q_value"].min() < 0.05, (0, 6.5))


@case(600)
def small_employers(seed):
    rng = np.random.default_rng(seed)
    for vacancies, words, sd in (((2, 3), "2 or 3", 0.065), ((5,), "5", 0.065), ((2, 3), "2 or 3", 0.17)):
        units = eh.gaps(audits.small_employers(rng, vacancies, sd)).part("units")
        yield f"`gaps`, 300 employers with {words} vacancies, sd {sd:g}: spread", of_group(units, "spread", sd)
    for count, vacancies in ((300, 2), (20, 30)):
        units = eh.gaps(audits.small_employers(rng, (vacancies,), 0.0, count)).part("units")
        yield f"`gaps`, {count} like employers with {vacancies} vacancies: test of the spread", p_of(units, "spread")


@case(1000)
def few_names(seed):
    rng = np.random.default_rng(seed)
    for names in (4, 9):
        study = audits.few_names(rng, names)
        yield f"`gaps`, {names} names a group", of_group(eh.gaps(study), "difference", 0.0)
    yield "The same, within vacancies", of_group(eh.gaps(study, strata="id"), "difference", 0.0)


@case(1500)
def a_small_group(seed):
    result = eh.gaps(audits.a_group_of_fifteen(np.random.default_rng(seed)))
    yield "`gaps`, a group of 15: adjusted difference", of_group(result, "adjusted_difference", 0.0)
    yield "The same: ratio", of_group(result, "ratio", 1.0)


@case(1500)
def sparse_callbacks(seed):
    study = audits.sparse_callbacks(np.random.default_rng(seed))
    tests = {
        "employers": p_of(eh.gaps(study).part("units"), "spread"),
        "vacancies": eh.disagreement(study).part("tests").table,
    }
    for name, table in tests.items():
        p_value = table["p_value"].fill_null(1)[0]
        yield f"Sparse callbacks: {name} differ at 5%", Event(p_value < 0.05, (0, 6.5))
        yield "The same, at 0.5%", Event(p_value < 0.005, (0, 0.9))
