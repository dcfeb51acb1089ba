"""simulate and power."""

import threading
import time

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from studies import one, rows

import evenhand as eh

LEVELS = {"gender": ["Woman", "Man"], "job": ["None", "Cook", "Judge"]}
RACE = {"race": ["W", "B"]}


def plan(**keys):
    return eh.Study(levels=LEVELS, simulate={"respondents": 100, "effects": {"gender": {"Man": -0.25}}} | keys)


def test_the_closed_formula():
    assert eh.rows_needed(0.05, levels=5) == pytest.approx(7829.26, abs=0.005)


def test_simulation_agrees_with_the_formula():
    simulated, formula = (
        one(eh.power(plan(), **keys), quantity="power", level="Man")
        for keys in ({"runs": 600, "workers": 1}, {"method": "formula"})
    )
    assert simulated["estimate"] == pytest.approx(formula["estimate"], abs=3 * simulated["std_error"])
    for column in ("effect", "detectable", "respondents_needed"):
        assert simulated[column] == pytest.approx(formula[column], rel=0.15)
    assert formula["respondents_needed"] == pytest.approx(eh.rows_needed(formula["effect"], levels=2) / 10, abs=1)
    assert simulated["exaggeration"] > 1.2 and simulated["sign_error"] < 0.01


def test_the_detectable_effect_has_its_power_with_few_names():
    def planned(effect):
        study = plan(names=4, name_sd=0.1, tasks=5, effects={"gender": {"Man": effect}})
        return one(eh.power(study, runs=150, workers=1), quantity="power", level="Man")

    pilot = planned(-0.4)
    at_detectable = planned(-0.4 * pilot["detectable"] / abs(pilot["effect"]))
    assert at_detectable["estimate"] == pytest.approx(0.8, abs=0.1)


def test_the_detectable_effect_does_not_follow_the_planned_one():
    """An AMCE near one half has a far smaller error than one that can just be detected."""
    small, huge = (plan(respondents=40, effects={"gender": {"Man": effect}}) for effect in (-0.5, -4))
    small, huge = (one(eh.power(each, runs=100), quantity="power", level="Man") for each in (small, huge))
    assert huge["detectable"] == pytest.approx(small["detectable"], rel=0.12)


def test_no_gap_is_detectable_that_would_take_a_rate_below_zero():
    keys = {"design": "audit", "respondents": 100, "base_rate": 0.02, "effects": {"race": {"B": -1}}}
    row = one(eh.power(eh.Study(levels=RACE, simulate=keys), runs=50), quantity="power")
    assert row["detectable"] is None and "No detectable size" in row["note"]


def test_a_pilot_of_ratings_is_refused_with_what_to_do(tmp_path):
    eh.save(eh.partworths(eh.simulate(plan(answer="score", profiles=1)).study), tmp_path / "pilot.json")
    with pytest.raises(eh.SettingsError, match='is of ratings.*answer = "score"'):
        eh.power(eh.Study(simulate={"pilot": str(tmp_path / "pilot.json")}))


def test_level_weights_restrictions_and_conditions():
    keys = {
        "respondents": 3000,
        "level_weights": {"job": {"Judge": 2}, "arm": {"A": 2}},
        "between": ["arm"],
        "within": ["topic"],
    }
    levels = LEVELS | {"arm": ["A", "B"], "topic": ["x", "y"]}
    table = eh.simulate(
        eh.Study(levels=levels, never_together=[{"gender": "Man", "job": "Judge"}], simulate=keys)
    ).table
    assert table.filter(gender="Man", job="Judge").is_empty()
    assert (table["job"] == "Judge").mean() == pytest.approx(2 / 6, abs=0.01) and (
        table["arm"] == "A"
    ).mean() == pytest.approx(2 / 3)
    assert table.group_by("respondent", "topic").len()["len"].unique().to_list() == [10]


def test_power_for_differences_and_callback_gaps(simulated):
    keys = {
        "between": ["arm"],
        "shifts": [{"when": {"arm": "B"}, "effects": {"gender": {"Man": -2}}}],
        "respondents": 200,
    }
    result = eh.power(eh.Study(levels=LEVELS | {"arm": ["A", "B"]}, simulate=keys), runs=20)
    assert one(result, quantity="power", level="Man", given="arm: B minus A")["estimate"] == 1
    assert "false positives" in one(result, quantity="power", level="Cook", given=None)["note"]
    audit = eh.power(eh.Study(levels=RACE, simulate={"design": "audit", "effects": {"race": {"B": -0.3}}}), runs=60)
    curve = rows(audit, quantity="power_curve")["estimate"]
    assert curve[0] < one(audit, quantity="power")["estimate"] < curve[-1]


def test_the_power_of_agueros_design():
    """Against the percentages found for the jackknife tests in an independent simulation of the design."""

    def power(black):
        groups = {"W": {"accuracy": 0.77}, "B": {"accuracy": 0.67} | black}
        keys = {"design": "votes", "respondents": 39, "groups": groups, "level_weights": {"race": {"W": 62, "B": 38}}}
        study = eh.Study(levels=RACE, simulate=keys, beliefs={"paper": True})
        return rows(eh.power(study, runs=300, workers=1), quantity="power", level="B")

    stereotype, flat = power({"prior": 0.69}), power({"q_high": 0.73, "q_low": 0.66})
    assert one(stereotype, of="prior_gap")["estimate"] == pytest.approx(0.12, abs=0.06)
    # 2.8 errors are a prior gap of 2.6, but errors grow with the gap: even one of 4.5 is found only half the time.
    assert one(stereotype, of="prior_gap")["detectable"] is None
    assert one(stereotype, of="prior_gap")["note"].startswith("No detectable size")
    assert one(flat, of="updating")["detectable"] == pytest.approx(one(flat, of="updating")["effect"], rel=0.2)
    assert one(stereotype, of="equal_performance_gap", given="2 of 3")["estimate"] > 0.98
    assert one(flat, of="updating")["estimate"] == pytest.approx(0.76, abs=0.08)
    assert one(flat, of="updating_gap")["estimate"] > 0.98


def test_what_no_size_identifies_is_said_and_failures_are_counted():
    result = eh.power(
        eh.Study(levels=RACE, simulate={"design": "votes", "respondents": 20, "signals": [3, 3]}), runs=10
    )
    row = one(result, of="prior_gap")
    assert row["estimate"] is None and "vary the number of signals" in row["note"]
    rare = eh.power(eh.Study(levels=RACE, simulate={"design": "audit", "respondents": 3, "profiles": 1}), runs=20)
    assert rare.table["failed"].max() > 0


def test_a_pilot_gives_the_effects(simulated, tmp_path):
    fit = eh.partworths(simulated.study)
    pilot = eh.save(fit, tmp_path / "pilot.json")
    by_file = eh.simulate(eh.Study(simulate={"pilot": pilot})).table
    assert_frame_equal(by_file, eh.simulate(eh.Study(levels=LEVELS, simulate={"effects": fit.plan_effects()})).table)
    assert by_file.filter(gender="Man")["chosen"].mean() < 0.42


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"simulate": {"effects": {"job": {"Jugde": 1}}}}, "Did you mean 'Judge'"),
        ({"simulate": {}, "never_together": [LEVELS]}, "no valid profile"),
        ({"simulate": {"shock": 1}}, "'shock' does not apply"),
        ({"simulate": {"respondents": 10**9}}, "the limit is"),
    ],
)
def test_a_bad_plan_is_refused_at_once(keys, message):
    with pytest.raises(eh.EvenhandError, match=message):
        eh.power(eh.Study(levels=LEVELS, **keys), runs=10**6)


def test_processes_and_a_dask_cluster_that_loses_a_worker_give_the_serial_numbers():
    from distributed import Client, LocalCluster

    serial = eh.power(plan(), runs=600, workers=1).table
    assert_frame_equal(eh.power(plan(), runs=600, workers=2).table, serial, check_exact=True)
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "scheduler_port": 0,
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        lost = []

        def lose_a_busy_worker():
            deadline = time.monotonic() + 60
            while not lost and time.monotonic() < deadline:
                for nanny in cluster.workers.values():
                    if not lost and client.processing().get(nanny.worker_address):
                        nanny.process.process._process.kill()
                        lost.append(nanny.worker_address)
                time.sleep(0.02)

        thread = threading.Thread(target=lose_a_busy_worker)
        thread.start()
        clustered = eh.power(plan(), runs=600, scheduler=cluster.scheduler_address).table
        thread.join()
    assert lost
    assert_frame_equal(clustered, serial, check_exact=True)
    assert serial.filter(pl.col("quantity") == "power")["failed"].sum() == 0
