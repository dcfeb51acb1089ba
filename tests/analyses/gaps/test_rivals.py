"""gaps where groups met unlike rivals, and where some tasks were not randomised."""

import numpy as np
import pytest
from studies import one

import evenhand as eh
from benchmarks import audits, drawn

FOUR = (2, 2, 3, 3)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def gap(study, **keys):
    return one(eh.gaps(study, **keys), quantity="difference", level="1")


@pytest.mark.parametrize(("size", "keys"), [(2, {}), (4, {}), (4, {"top": 2}), (2, {"numeric": ["grade"]})])
def test_strong_rivals_make_no_gap(rng, size, keys):
    study = audits.strong_rivals(rng, size, 6000)
    assert gap(study, adjust=False, **keys)["p_value"] < 1e-4 and gap(study, **keys)["p_value"] > 0.01
    assert eh.gaps(study, **keys).method["held_fixed"] == {"group": ["the rivals' grade"]}


def test_a_degree_counts_for_the_rival_too(rng):
    assert abs(gap(audits.head_to_head_with_degrees(rng, 6000))["estimate"]) < 0.04


def test_rivals_that_only_one_group_meets_give_a_reason(rng):
    row = gap(audits.strong_rivals(rng, always=True))
    assert row["estimate"] is None and "no comparison is left" in row["note"]


def test_meeting_a_weak_third_group_makes_no_gap(rng):
    study = audits.unlike_opponents(rng, 6000)
    assert gap(study, adjust=False)["p_value"] < 1e-6 and gap(study)["p_value"] > 0.01


@pytest.mark.parametrize("ties", [True, False])
def test_independent_rivals_are_not_held_fixed(rng, ties):
    levels = drawn.random_levels(rng, FOUR, 500, 6, 2)
    if not ties:
        levels[:, :, 1, 2] = (levels[:, :, 0, 2] + rng.integers(1, 3, (500, 6))) % 3
    result = eh.gaps(drawn.study(drawn.frame(levels, drawn.choices(rng, levels[..., 2])), FOUR))
    assert not any(result.method["held_fixed"].values())


def test_overwritten_tasks_are_left_out_as_in_amce(rng):
    levels = drawn.random_levels(rng, FOUR, 300, 4, 2)
    y = drawn.choices(rng, 2.0 * levels[..., 0])
    levels[:, 0] = levels[:, 2]
    table = drawn.frame(levels, y)
    own, clean = drawn.study(table, FOUR), drawn.study(table.filter(table["task"].is_in([2, 4])), FOUR)
    result = eh.gaps(own)
    assert result.method["left_out"] == eh.amce(own).method["left_out"] and result.method["rows"] == 1200
    assert "Left out 1,200 rows: tasks 1 and 3" in " ".join(result.notes)
    for part in (lambda each: each, lambda each: each.part("matched"), lambda each: each.part("tests")):
        assert part(result).table.equals(part(eh.gaps(clean)).table)
    assert eh.gaps(own, adjust=False).method["rows"] == 2400
    levels[:, 1] = levels[0, 1]
    with pytest.raises(eh.DataError, match="set adjust = false"):
        eh.gaps(drawn.study(drawn.frame(levels[:, :3], y[:, :3]), FOUR))


def test_a_cell_of_overwritten_tasks_gets_reasons(rng):
    levels = drawn.random_levels(rng, FOUR, 200, 4, 2)
    y = drawn.choices(rng, 2.0 * levels[..., 0])
    levels[:, 0] = levels[:, 2]
    table = drawn.frame(levels, y, odd=np.array([1, 0, 1, 0])[:, None])
    result = eh.gaps(drawn.study(table, FOUR, by=["odd"], profile="profile"))
    for each in (result, *map(result.part, set(result.parts) - {"differences"})):
        lost = each.table.filter(odd="1")
        assert lost["estimate"].null_count() == lost.height


def test_the_best_scores_are_compared_within_sets_of_one_size(rng):
    table = audits.sets_of_two_sizes(rng, 1500).columns.reading.frame
    scores = table.with_columns(y=rng.normal(size=table.height))
    study = eh.Study(scores, outcome="y", respondent="id", attributes=["group"], gaps={"top": 1})
    assert gap(study, adjust=False)["p_value"] < 1e-6 and gap(study)["p_value"] > 0.01


def test_the_best_scores_have_the_errors_of_the_same_ranks(rng):
    job, group = np.indices((300, 2))
    name = 8 * group + rng.integers(0, 8, group.shape)
    score = rng.normal(size=16)[name] + rng.normal(size=group.shape)
    keys, columns = {"outcome_type": "auto", "cluster": ["id", "name"]}, {"id": job, "group": group, "name": name}
    scored = audits.study_of(keys, y=score, **columns)
    ranked = audits.study_of(keys | {"outcome_marks": "rank"}, y=(-score).argsort() + 1, **columns)
    assert gap(scored, top=1)["std_error"] == pytest.approx(gap(ranked)["std_error"])
