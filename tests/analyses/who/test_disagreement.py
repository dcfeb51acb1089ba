"""disagreement, against sums taken the long way and against studies whose spread is known."""

from itertools import permutations

import numpy as np
import polars as pl
import pytest
from studies import one, rows

import evenhand as eh
from benchmarks.calibration.who import ROLES, choices, in_cities, in_versions, own_effects
from evenhand.numerics.spread import Tasks, centred_pairs, variance_interval


def frame_of(**columns):
    return pl.DataFrame({name: np.ravel(values) for name, values in columns.items()})


def covers(row, truth):
    return row["lower"] <= truth <= row["upper"]


def test_centred_pairs_equal_the_sum_over_quadruples():
    d, a, m = np.random.default_rng(0).normal(size=(3, 9))
    slow = sum((d[t] - a[t] * m[u]) * (d[s] - a[s] * m[v]) for t, s, u, v in permutations(range(6), 4)) / (4 * 3)
    too_few = sum(d[t] * d[s] for t, s in permutations(range(6, 9), 2))
    assert centred_pairs(Tasks(np.repeat([0, 1], [6, 3])), d, a, m) == pytest.approx([slow, too_few])


@pytest.mark.parametrize(
    ("estimate", "limits"), [(-2, (0, 0.62)), (0, (0, 1.96)), (2, (0.35, 3.96)), (3, (1.14, 4.96))]
)
def test_the_interval_is_feldman_and_cousins_table_ten(estimate, limits):
    assert variance_interval(estimate, 1.0, 0.95) == pytest.approx(limits, abs=0.01)


def test_a_quarter_who_penalise_are_bounded_at_a_quarter():
    rng, tastes = np.random.default_rng(0), np.array([-3.0, 0, 0, 0])
    study = eh.Study(choices(rng, np.tile(tastes, 1000), 10), **ROLES)
    result = eh.disagreement(study)
    assert one(result, quantity="mean", attribute="group", level="1")["estimate"] == pytest.approx(
        one(eh.amce(study), attribute="group", level="1")["estimate"]
    )
    assert covers(one(result, quantity="sd", attribute="group"), own_effects(tastes).std())
    bound = one(result, quantity="share_affected", attribute="group")
    assert bound["estimate"] == pytest.approx(0.25, abs=bound["upper"] - bound["lower"]) and bound["upper"] < 0.35
    assert one(result.part("tests"), attribute="group")["p_value"] < 1e-6


def test_no_share_is_given_where_nobody_is_shown_to_be_affected():
    result = eh.disagreement(choices(np.random.default_rng(1), np.zeros(500), 6), **ROLES)
    row = one(result, quantity="share_affected", attribute="group")
    assert row["estimate"] is None and "shows any effect" in row["note"]


def test_the_test_does_not_depend_on_the_reference():
    rng = np.random.default_rng(0)
    frame = choices(rng, rng.normal(0, 1, 400), 6, levels=4)
    first, second = (eh.disagreement(frame, **ROLES, reference={"group": level}).part("tests") for level in "03")
    assert first.table["p_value"].to_list() == pytest.approx(second.table["p_value"].to_list())


def test_weights_give_the_spread_in_the_population():
    rng, tastes = np.random.default_rng(0), np.repeat([-3.0, 0.0], 1500)
    frame = choices(rng, tastes, 10).with_columns(w=pl.when(pl.col("id") < 1500).then(1.0).otherwise(9.0))
    result = eh.disagreement(frame, **ROLES, weights="w")
    assert covers(one(result, quantity="share_affected", attribute="group"), 0.1)


def test_a_restriction_does_not_pass_one_attribute_s_spread_to_another():
    rng, (respondent, task) = np.random.default_rng(0), np.indices((2000, 10))
    degree = rng.integers(0, 2, task.shape)
    doctor = rng.integers(0, 2, task.shape) * degree
    y = rng.normal(0, 1, (2000, 1)) * degree + rng.normal(size=task.shape)
    frame = frame_of(id=respondent, task=task, degree=degree, doctor=doctor, y=y)
    result = eh.disagreement(frame, **ROLES | {"attributes": ["degree", "doctor"]})
    assert covers(one(result, quantity="sd", attribute="degree"), 1)
    assert one(result, quantity="sd", attribute="doctor")["upper"] < 0.35


def test_a_balanced_audit_gives_kline_and_walters_estimate():
    rng, (job, place) = np.random.default_rng(0), np.indices((800, 8))
    black = place % 2
    y = (rng.random(job.shape) < rng.uniform(0.3, 0.9, (800, 1)) - 0.3 * (job % 3 == 0) * black) * 1
    own, other = y[:, 1::2], y[:, ::2]
    gap = own.mean(axis=1) - other.mean(axis=1)
    expected = gap.var() - (own.var(axis=1, ddof=1) + other.var(axis=1, ddof=1)).mean() / 4
    result = eh.disagreement(frame_of(job=job, black=black, y=y), outcome="y", respondent="job", attributes="black")
    assert one(result, quantity="sd")["variance"] == pytest.approx(expected)


def test_decks_of_vignettes_keep_the_spreads_apart():
    rng = np.random.default_rng(0)
    vignettes = np.array(np.unravel_index(rng.choice(3**5, 60, replace=False), [3] * 5)).T
    shown = vignettes.reshape(5, 12, 5)[np.arange(3000) % 5]
    y = (
        rng.normal(0, 1, (3000, 1)) * (shown[..., 0] == 1)
        + rng.normal(0, 1, (3000, 1))
        + rng.normal(0, 0.5, (3000, 12))
    )
    frame = frame_of(id=np.indices(y.shape)[0], y=y, **{name: shown[..., i] for i, name in enumerate("abcde")})
    found = rows(eh.disagreement(frame, outcome="y", respondent="id", attributes=list("abcde")), quantity="sd")
    errors = (found["variance"] - pl.Series([1] + [0] * 9)) / found["variance_error"]
    assert errors.abs().max() < 3 and found["variance_error"].max() < 0.1


def test_rankings_and_numeric_attributes():
    rng, (respondent, task, _) = np.random.default_rng(0), np.indices((600, 6, 3))
    age = rng.normal(size=task.shape)
    utility = rng.choice([-1, 1], (600, 1, 1)) * age + rng.gumbel(size=task.shape)
    frame = frame_of(id=respondent, task=task, age=age, y=(-utility).argsort(axis=2).argsort(axis=2) + 1)
    result = eh.disagreement(frame, **ROLES | {"attributes": "age"}, numeric="age", outcome_marks="rank")
    assert one(result, quantity="sd")["lower"] > 0.1 and one(result, quantity="share_affected")["upper"] < 0.05


def test_a_task_shown_twice_is_not_taken_for_a_taste():
    rng = np.random.default_rng(0)
    frame = choices(rng, np.zeros(1500), 4, levels=4).with_columns(extra=rng.integers(0, 9, 12000))
    twice = pl.concat([frame, frame.filter(task=0).with_columns(task=pl.lit(4, pl.Int64))])
    result = eh.disagreement(twice, **ROLES | {"attributes": ["group", "skill", "extra"]})
    assert result.method["rows"] == frame.height and result.part("tests").table["p_holm"].min() > 0.05


def pairs_audit(rng):
    job, black = np.indices((300, 2))
    return frame_of(id=job, group=black, skill=rng.integers(0, 2, 600), y=rng.integers(0, 2, 600)), {"task": None}


def fixed_pairs(rng):
    design = rng.integers(0, 3, (12, 2, 4))
    respondent, task, place = np.indices((200, 12, 2))
    levels = {name: design[task, place, i] for i, name in enumerate(["group", "skill", "c", "d"])}
    y = (place == rng.integers(0, 2, (200, 12, 1))) * 1
    return frame_of(id=respondent, task=task, y=y, **levels), {"attributes": list(levels)}


def one_callback_each(rng):
    job, place = np.indices((200, 4))
    y = (job % 8 == 0) & (place == 0)
    keys = {"task": None, "attributes": "group", "outcome_type": "yes_no"}
    return frame_of(id=job, group=rng.integers(0, 2, 800), y=y * 1), keys


def between(rng):
    respondent, task = np.indices((200, 6))
    skill, y = rng.integers(0, 2, 1200), rng.normal(size=1200)
    return frame_of(id=respondent, task=task, group=respondent % 2, skill=skill, y=y), {}


@pytest.mark.parametrize(
    ("design", "reason"),
    [
        (lambda rng: (choices(rng, np.zeros(300), 1), {}), "no respondent answered two tasks"),
        (pairs_audit, "each level twice"),
        (fixed_pairs, "fixed set"),
        (one_callback_each, "too few respondents gave two answers"),
        (between, "saw two levels"),
    ],
)
def test_a_design_that_cannot_show_a_spread_says_why(design, reason):
    frame, keys = design(np.random.default_rng(0))
    result = eh.disagreement(frame, **ROLES | keys)
    row = one(result, quantity="sd", attribute="group", level="1")
    assert row["estimate"] is None and reason in row["note"]
    assert reason in one(result.part("tests"), attribute="group")["note"]
    assert one(result, quantity="mean", attribute="group", level="1")["std_error"] > 0


def test_shared_versions_are_the_clusters_of_the_spread():
    frame, roles = in_versions(np.random.default_rng(0), 1000, 50), ROLES | {"attributes": ["group", "skill", "age"]}
    version = pl.concat_str("group", "skill", "age").str.join().over("id")
    found = eh.disagreement(frame, **roles)
    declared = eh.disagreement(frame.with_columns(version=version), **roles, cluster="version")
    assert any("clustered by version" in note for note in found.notes)
    errors = [one(each, quantity="sd", attribute="group")["variance_error"] for each in (found, declared)]
    assert errors[0] == pytest.approx(errors[1])
    few = eh.disagreement(in_versions(np.random.default_rng(0), 300, 8), **roles)
    assert "fixed set" in one(few, quantity="sd", attribute="group")["note"]


def test_shares_set_city_by_city_need_their_strata():
    frame = in_cities(np.random.default_rng(0), 3000)
    result = eh.disagreement(frame, **ROLES, attribute="group")
    assert all("as strata" in one(result, quantity=name)["note"] for name in ("sd", "share_affected"))
    assert not any("spread" in note for note in result.notes)
    within = eh.disagreement(eh.Study(frame, **ROLES, amce={"strata": ["city"]}), attribute="group")
    assert covers(one(within, quantity="mean", level="1"), 0) and covers(one(within, quantity="sd"), 0)


def test_the_least_share_is_of_respondents_when_the_affected_answer_more():
    rng, (respondent, task) = np.random.default_rng(0), np.indices((2000, 12))
    group, skill = rng.integers(0, 2, (2, *task.shape))
    y = -3 * group * (respondent % 4 == 0) + rng.normal(size=task.shape)
    frame = frame_of(id=respondent, task=task, group=group, skill=skill, y=y)
    frame = frame.filter((pl.col("id") % 4 == 0) | (pl.col("task") < 3))
    assert covers(one(eh.disagreement(frame, **ROLES), quantity="share_affected", attribute="group"), 0.25)


def test_the_mean_is_that_of_amce_where_respondents_shared_versions():
    frame, roles = in_versions(np.random.default_rng(0), 1000, 50), ROLES | {"attributes": ["group", "skill", "age"]}
    ours, theirs = eh.disagreement(frame, **roles), eh.amce(frame, **roles)
    assert ours.table.filter(quantity="mean")["estimate"].equals(theirs.table["estimate"])


def test_a_group_that_met_stronger_rivals_takes_no_blame_for_them():
    """Nobody minds the group. Half of the respondents value skill, and group 1 usually meets a skilled rival."""
    rng, (respondent, task, _) = np.random.default_rng(0), np.indices((2000, 8, 2))
    group = rng.integers(0, 2, task.shape)
    skill = rng.random(task.shape) < 0.1 + 0.8 * group[..., ::-1]
    utility = 3 * skill * (respondent % 2) + rng.gumbel(size=task.shape)
    y = utility == utility.max(axis=2, keepdims=True)
    frame = frame_of(id=respondent, task=task, group=group, skill=skill * 1, y=y * 1, odd=respondent % 2)
    result = eh.disagreement(frame, **ROLES)
    assert covers(one(result, quantity="mean", attribute="group", level="1"), 0)
    moderated = eh.moderators(frame, **ROLES, traits="odd")
    for row in (one(result, quantity="sd", attribute="group"), one(moderated, attribute="group")):
        assert row["estimate"] is None and "unlike rivals" in row["note"]


def test_a_least_share_without_a_spread_carries_a_warning():
    equal = eh.disagreement(choices(np.random.default_rng(0), np.full(500, -1.0), 5), **ROLES)
    assert "Quote only its lower limit" in one(equal, quantity="share_affected", attribute="group")["note"]
    quarter = eh.disagreement(choices(np.random.default_rng(0), np.tile([-3.0, 0, 0, 0], 200), 10), **ROLES)
    assert one(quarter, quantity="share_affected", attribute="group")["note"] is None
