"""gaps on designs in which the raw rates, or a count of rows, would mislead."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from studies import one, rows

import evenhand as eh
from benchmarks import audits
from evenhand.numerics.shrinkage import units_differ_p


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def gap(result, level="1", quantity="difference"):
    return one(result, quantity=quantity, attribute="group", level=level)


@pytest.mark.parametrize(
    ("design", "level", "truth", "held"),
    [
        (audits.sets_of_two_sizes, "1", 0, "set size"),
        (audits.two_markets, "1", -0.03, "market"),
        (audits.names_with_degrees, "2", 0, "local"),
    ],
)
def test_groups_are_compared_within_what_they_are_associated_with(rng, design, level, truth, held):
    study = design(rng, 5000)
    result, raw = eh.gaps(study), eh.gaps(study, adjust=False)
    assert abs(gap(result, level)["estimate"] - truth) < 3 * gap(result, level)["std_error"]
    assert abs(gap(raw, level)["estimate"] - truth) > 8 * gap(raw, level)["std_error"]
    assert gap(result, level, "rate")["estimate"] == gap(raw, level, "rate")["estimate"]
    assert "below" not in rows(result, attribute="group")["four_fifths"]
    levels = result.levels("group")
    assert levels.held_fixed == (held,)
    own, reference = levels.rates(level, "0")
    assert (own - reference).value == pytest.approx(gap(result, level)["estimate"])
    assert (own / reference).value == pytest.approx(gap(result, level, "ratio")["estimate"])


def test_adjusted_rates_and_the_test_do_not_depend_on_the_reference(rng):
    study = audits.names_with_degrees(rng)
    first, second = eh.gaps(study), eh.gaps(study, reference={"group": "2"})
    for quantity in ("adjusted_rate", "impact_ratio"):
        for key in ("estimate", "lower"):
            assert gap(first, "1", quantity)[key] == pytest.approx(gap(second, "1", quantity)[key])
    tests = [one(each.part("tests"), quantity="equal_rates", attribute="group") for each in (first, second)]
    assert tests[0]["p_value"] == pytest.approx(tests[1]["p_value"], abs=1e-3)
    assert "alike in what is held fixed" in gap(first.part("matched"), "2", "exact_test")["note"]


def test_a_group_that_cannot_be_told_from_a_degree_gets_a_reason(rng):
    result = eh.gaps(audits.names_with_degrees(rng), keep={"group": ["0", "2"]})
    for quantity in ("difference", "ratio", "impact_ratio"):
        row = gap(result, "2", quantity)
        assert row["estimate"] is None and "held fixed" in row["note"]


def test_the_names_that_signal_a_group_are_not_held_fixed(rng):
    study = audits.few_names(rng, 4)
    with_names = eh.gaps(study, attributes=["group", "name"])
    assert gap(with_names)["estimate"] == pytest.approx(gap(eh.gaps(study))["estimate"])


def test_blocks_remove_the_documents_noise_and_keep_the_names(rng):
    document, group = np.indices((400, 2))
    name = 10 * group + rng.integers(0, 10, group.shape)
    effects = rng.normal(size=20)
    y = rng.normal(0, 10, (400, 1)) + effects[name] + rng.normal(0, 0.1, name.shape)
    keys = {"outcome_type": "rating", "cluster": ["name", "id"]}
    study = audits.study_of(keys, id=document, name=name, group=group, y=y)
    among_names = (effects.reshape(2, 10).var(axis=1, ddof=1).sum() / 10) ** 0.5
    for options in ({"blocks": "id"}, {"strata": "id"}, {"blocks": "id", "cluster": "name"}):
        assert gap(eh.gaps(study, **options))["std_error"] == pytest.approx(among_names, rel=0.2)


def test_same_as_me_leaves_its_attribute_alone(rng):
    respondent, task = np.indices((600, 6))
    group, own = rng.integers(0, 2, task.shape), np.array([0, 0, 1, 7])[respondent % 4]
    y = rng.random(task.shape) < 0.3 + 0.3 * (group == own) + 0.2 * (own == 7)
    study = audits.study_of({"task": "task"}, id=respondent, task=task, group=group, own=own, y=y * 1)
    result = eh.gaps(study, same_as_me={"group": "own"})
    assert gap(result)["estimate"] == pytest.approx(gap(eh.gaps(study))["estimate"])
    same, other = (one(result, quantity="difference", level=level) for level in ("Same", "Cannot match"))
    assert same["lower"] < 0.3 < same["upper"] and other["estimate"] is None


@pytest.mark.parametrize("numbered", [True, False])
def test_the_repeats_of_a_prompt_count_once(rng, numbered):
    result = eh.gaps(audits.repeated_prompts(rng, numbered))
    matched = result.part("matched")
    counts = {name: one(matched, quantity=name)["n"] for name in ("both", "neither", "only_level", "only_reference")}
    assert sum(counts.values()) == 100
    error = (1 / counts["only_level"] + 1 / counts["only_reference"]) ** 0.5
    assert one(matched, quantity="log_odds_ratio")["std_error"] == pytest.approx(error)
    assert set(rows(result.part("units"), quantity="unit_gap")["n"]) == {10}
    assert one(result.part("tests"), quantity="pearson")["statistic"] is None


def test_repeats_of_a_single_application_get_no_unclustered_test(rng):
    prompt = np.arange(100).repeat(10)
    result = eh.gaps(audits.study_of({}, id=prompt, group=prompt % 2, y=rng.integers(0, 2, 100)[prompt]))
    assert one(result.part("tests"), quantity="pearson")["statistic"] is None


def test_like_applications_to_a_vacancy_are_not_repeats(rng):
    result = eh.gaps(audits.few_names(rng, 50), cluster=[])
    assert result.part("matched").notes == ("The reference is '0' for group.",)
    assert one(result.part("tests"), quantity="pearson")["statistic"] >= 0


def test_an_employer_s_vacancies_are_not_repeats_when_it_is_the_respondent(rng):
    firm, job, group = np.indices((60, 40, 2))
    y = rng.random(firm.shape) < 0.5 + rng.uniform(-0.25, 0.25, (60, 1, 1)) * group
    result = eh.gaps(audits.study_of({"task": "job"}, id=firm, job=job, group=group, y=y * 1), unit="id")
    assert set(rows(result.part("units"), quantity="unit_gap")["n"]) == {40}
    matched = result.part("matched")
    assert one(matched, quantity="both")["n"] == y.all(axis=2).sum()
    gaps = np.diff(y.sum(axis=1), axis=1)
    expected = stats.binomtest(int((gaps > 0).sum()), int((gaps != 0).sum())).pvalue
    assert one(matched, quantity="sign_test")["p_value"] == pytest.approx(expected)
    assert "as independent" in one(matched, quantity="exact_test")["note"]


def test_repeated_picks_count_once(rng):
    prompt, repeat, group = np.indices((80, 10, 2))
    y = (group == rng.integers(0, 2, (80, 1, 1))) != (rng.random((80, 10, 1)) < 0.03)
    keys = {"task": "repeat", "outcome_type": "choice"}
    matched = eh.gaps(audits.study_of(keys, id=prompt, repeat=repeat, group=group, y=y * 1)).part("matched")
    assert one(matched, quantity="only_level")["n"] + one(matched, quantity="only_reference")["n"] == 80


def test_sparse_callbacks_do_not_make_employers_differ(rng):
    gaps = rng.choice([-0.5, 0, 0.5], (2000, 150), p=[0.06, 0.9, 0.04])
    p_values = np.array([units_differ_p(each, np.arange(150) // 10) for each in gaps])
    assert 0.02 < np.mean(p_values < 0.05) < 0.065 and np.mean(p_values < 0.002) < 0.004


def test_several_columns_of_strata_are_crossed(rng):
    study = audits.two_markets(rng)
    assert gap(eh.gaps(study, strata=["market", "id"]))["estimate"] == pytest.approx(
        gap(eh.gaps(study, strata="id"))["estimate"]
    )


def test_the_spread_is_unbiased_with_two_vacancies_each(rng):
    units = eh.gaps(audits.small_employers(rng, (2,), 0.17, employers=20_000)).part("units")
    row = one(units, quantity="spread")
    assert 0.12 < row["lower"] < 0.17 < row["upper"] < 0.22
    assert units.table.filter(pl.col("q_value") < 0.05).is_empty()
