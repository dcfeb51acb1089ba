"""partworths and beliefs allow for each fact of the randomisation that amce does. Race never has an effect here."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from studies import one, rows

import evenhand as eh

ATTRIBUTES = ["race", "skill", "job", "town"]
ROLES = {"outcome": "y", "respondent": "id", "task": "task", "cluster": "id", "attributes": ATTRIBUTES}
SIGNALS = {"group": "race", "good": {"skill": ["b"]}}


def shown(seed, profiles=1, respondents=500, tasks=6):
    rng = np.random.default_rng(seed)
    who, task, place = np.indices((respondents, tasks, profiles)).reshape(3, -1)
    sizes = dict(zip(ATTRIBUTES, (2, 2, 4, 5)))
    levels = {name: rng.choice(list("abcde")[:size], len(who)) for name, size in sizes.items()}
    return pl.DataFrame({"id": who, "task": task, "place": place, "market": who % 3} | levels)


def leaning(frame, where):
    """Race b is four times as common in some rows."""
    chance = np.where(frame.select(where).to_series(), 0.8, 0.2)
    return frame.with_columns(race=np.where(np.random.default_rng(1).random(frame.height) < chance, "b", "a"))


def answered(frame, bonus, choice=False):
    rng = np.random.default_rng(2)
    utility = frame.select(u=(pl.col("skill") == "b") + bonus - 1.0)["u"].to_numpy()
    if not choice:
        return frame.with_columns(y=(rng.random(frame.height) < expit(utility)) * 1)
    felt = frame.with_columns(u=utility + rng.gumbel(size=frame.height))
    return felt.with_columns(y=(pl.col("u") == pl.col("u").max().over("id", "task")) * 1).drop("u")


def z_of_race(study, **keys):
    """In partworths and in beliefs."""
    effect = one(eh.partworths(study, **keys), attribute="race", level="b")
    gap = one(eh.beliefs(study, **SIGNALS, **keys), quantity="average_gap")
    return np.abs([row["estimate"] / row["std_error"] for row in (effect, gap)])


def test_levels_tied_to_task_order():
    early = pl.col("task") < 2
    study = eh.Study(answered(leaning(shown(0), early), 1.5 * early), **ROLES)
    assert z_of_race(study).max() < 3 and z_of_race(study, restrictions="ignore").min() > 6
    result = eh.partworths(study)
    assert "The fit holds fixed: 'task order'." in result.notes
    assert rows(result, attribute="task order").is_empty() and result.maximum_likelihood().table.height == 10
    # The intercept stays that of the average task.
    intercept = one(result, attribute="(Intercept)")
    assert abs(intercept["estimate"] + 0.5) < 3 * intercept["std_error"]


def test_task_order_beside_an_opt_out():
    early, none = pl.col("task") < 2, pl.col("place") == 2
    frame = leaning(shown(0, profiles=3), early).with_columns(none=none * 1)
    frame = frame.with_columns(pl.when(~none).then(name).alias(name) for name in ATTRIBUTES)
    frame = answered(frame.with_columns(pl.col("skill").fill_null("a")), 4.0 * (early & ~none) - 1.5, choice=True)
    study = eh.Study(frame, **ROLES, opt_out="none")
    assert z_of_race(study).max() < 3 and z_of_race(study, restrictions="ignore").min() > 4


def test_strata_that_another_section_declares():
    good = pl.col("market") == 0
    frame = answered(leaning(shown(0), good), 1.5 * good)
    study = eh.Study(frame, **ROLES, amce={"strata": ["market"]})
    assert z_of_race(study).max() < 3 and z_of_race(study, strata=[]).min() > 6
    by_stratum = eh.partworths(study, by="market")
    assert rows(by_stratum, quantity="partworth", attribute="(Intercept)")["estimate"].null_count() == 0


def test_a_stratum_in_which_nobody_was_chosen_leaves_the_effects_finite():
    study = eh.Study(answered(shown(0), -50.0 * (pl.col("market") == 1)), **ROLES, amce={"strata": ["market"]})
    assert z_of_race(study).max() < 3
    assert one(eh.partworths(study), attribute="race", level="b")["note"] is None


def test_levels_tied_to_position():
    first = pl.col("place") == 0
    frame = answered(leaning(shown(0, profiles=2), first), 1.0 * first, choice=True)
    study = eh.Study(frame, **ROLES, profile="place")
    assert z_of_race(study).max() < 3
    unlisted = eh.partworths(study, position=False)
    assert (
        rows(unlisted, attribute="place").is_empty()
        and abs(one(unlisted, attribute="race", level="b")["estimate"]) < 0.2
    )
    assert one(eh.beliefs(study.replace(attributes=[]), **SIGNALS), quantity="average_gap")["p_value"] > 0.003


def test_an_attribute_that_is_associated_with_the_group():
    senior = pl.col("job") == "a"
    frame = answered(leaning(shown(0), senior), 1.5 * senior).with_columns(name=pl.col("race") + pl.col("town"))
    study = eh.Study(frame, **ROLES)
    assert z_of_race(study).max() < 3 and z_of_race(study, restrictions="ignore")[1] > 6
    named = eh.beliefs(study.replace(attributes=["race", "skill", "job", "name"]), **SIGNALS)
    assert one(named, quantity="average_gap")["p_value"] > 0.003
    assert any("cannot be told apart from 'name'" in note for note in named.notes)


def overwritten(frame, names):
    """The first task's record holds the third's profiles."""
    third = [pl.col(name).shift(-4) for name in names]
    return frame.with_columns(pl.when(task=0).then(new).otherwise(name) for name, new in zip(names, third))


def test_overwritten_tasks_are_left_out():
    frame = answered(shown(0, profiles=2), 2.0 * (pl.col("job") == "a"), choice=True)
    result = eh.beliefs(overwritten(frame, ATTRIBUTES), **ROLES, **SIGNALS)
    clean = eh.beliefs(frame.filter(~pl.col("task").is_in([0, 2])), **ROLES, **SIGNALS)
    assert result.method["rows"] == 4000 and result.method["left_out"][0]["count"] == 2000
    assert result.table["estimate"].to_list() == pytest.approx(clean.table["estimate"].to_list())
    assert result.part("performance").table.equals(clean.part("performance").table)
    by_task = eh.partworths(overwritten(frame, ATTRIBUTES), **ROLES, by="task").differences().table
    assert set(by_task["task"]) == {"3", "4", "5"}


def test_candidates_who_are_judged_again_on_new_signals_are_kept():
    background = ["race", "job", "town"]
    frame = answered(overwritten(shown(0, profiles=2), background), 0.0, choice=True)
    study = eh.Study(frame, **ROLES | {"attributes": background})
    assert study.sample.randomisation.unusable and eh.beliefs(study, **SIGNALS).method["rows"] == 6000


def test_the_items_of_a_fixed_set_are_a_second_cluster():
    rng, deck = np.random.default_rng(0), shown(3, respondents=5, tasks=6)
    deck = deck.drop("id", "task").with_columns(own=rng.normal(0, 1, 30))
    frame = shown(0).select("id", "task").hstack(deck[rng.integers(0, 30, 3000)])
    study = eh.Study(answered(frame, pl.col("own")), **ROLES)
    default, ignoring = (eh.beliefs(study, **SIGNALS, restrictions=how) for how in ("detect", "ignore"))
    assert any("are a second cluster" in note for note in default.notes)
    assert one(default, quantity="average_gap")["std_error"] > 3 * one(ignoring, quantity="average_gap")["std_error"]


def test_an_undeclared_opt_out_changes_no_estimate():
    """Every brand has a dummy, so brands are measured against the opt-out. Brand b is usually in the favoured place."""
    none, first = pl.col("place") == 2, pl.col("place") == 0
    frame = leaning(shown(0, profiles=3), first)
    dummies = {"a": pl.col("race") == "a", "b": pl.col("race") == "b", "good": pl.col("skill") == "b"}
    frame = frame.with_columns(**{name: (value & ~none) * 1 for name, value in dummies.items()}, none=none * 1)
    frame = frame.with_columns(price=pl.when(none).then(0).otherwise(pl.col("town").rank("dense")))
    frame = answered(frame.with_columns(skill=pl.when(none).then(pl.lit("a")).otherwise("skill")), 1.0 * first, True)
    keys = ROLES | {"attributes": [*dummies, "price"], "numeric": [*dummies, "price"], "profile": "place"}
    found, declared = eh.partworths(frame, **keys), eh.partworths(frame, **keys, opt_out="none")
    for brand in "ab":
        row = one(found, attribute=brand)
        assert abs(row["estimate"] - 0.5) < 3 * row["std_error"]
        assert row["estimate"] == pytest.approx(one(declared, attribute=brand)["estimate"])
    assert rows(found, attribute="place").is_empty() and one(declared, attribute="place")["lower"] > 0.8
