"""amce, means and checks on designs other than fresh, independent draws."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax
from studies import one, rows

import evenhand as eh
from benchmarks import audits, drawn
from benchmarks.drawn import pair_means, partworths, study, with_truth
from evenhand.analyses.marginal.checks import ChecksDetails
from evenhand.analyses.marginal.factorial import Factorial, chances_of_winning
from evenhand.analyses.marginal.facts import FactKind

FOUR, SEVEN = (2, 2, 3, 3), (2, 2, 3, 3, 4, 4, 5)


def assert_near(result, truth, against_first=True, errors=3.5):
    table = with_truth(result.table, truth, against_first)
    assert table["estimate"].null_count() == 0
    assert table.select(((pl.col("estimate") - pl.col("truth")).abs() / pl.col("std_error")).max()).item() < errors


def facts(own):
    return {fact.kind: fact for fact in eh.checks(own).method.detail(ChecksDetails).facts}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_decks_get_the_additive_fit(rng):
    own = study(drawn.decks(rng, SEVEN, 40), SEVEN)
    result, plain = eh.amce(own), eh.amce(own, restrictions="ignore")
    assert result.table["estimate"].to_list() == pytest.approx(plain.table["estimate"].to_list())
    assert_near(result, partworths(SEVEN))
    means = rows(eh.means(own), attribute="a6")["estimate"]
    assert (means - means[0]).to_list() == pytest.approx(rows(result, attribute="a6")["estimate"].to_list())
    assert set(facts(own)) == {FactKind.FIXED_SET} and "40 vignettes" in result.method.summary


def test_vignettes_with_effects_of_their_own_become_a_cluster(rng):
    own = study(drawn.decks(rng, SEVEN, 60, vignette_sd=0.5), SEVEN)
    result, plain = eh.amce(own), eh.amce(own, restrictions="ignore")
    assert result.method["clustered_by_item"]
    assert (result.table["std_error"] / plain.table["std_error"]).median() > 2


@pytest.mark.parametrize("opt_out", [False, True])
def test_chances_of_winning_are_those_of_every_possible_task(rng, opt_out):
    x, weights, beta = rng.normal(size=(6, 3)), rng.dirichlet(np.ones(6)), np.array([1.5, -1, 0.3])

    def by_enumeration(beta):
        tasks = np.array(list(product(range(6), repeat=3)))
        wins = softmax(np.pad((x @ beta)[tasks], ((0, 0), (0, int(opt_out)))), axis=1)[:, 0]
        return np.bincount(tasks[:, 0], wins * weights[tasks[:, 1:]].prod(axis=1))

    found = chances_of_winning(Factorial(x, weights), beta, np.array([3]), np.array([opt_out]), np.ones(1))
    assert found.values == pytest.approx(by_enumeration(beta), abs=1e-6)
    slopes = [(by_enumeration(beta + step) - by_enumeration(beta - step)) / 2e-5 for step in np.eye(3) * 1e-5]
    assert found.gradient == pytest.approx(np.transpose(slopes), abs=1e-5)


def test_fixed_pairs_give_the_effects_of_the_full_factorial(rng):
    table, truth = drawn.fixed_pairs(rng, FOUR, 16, respondents=3000), pair_means(partworths(FOUR))
    own = study(table, FOUR)
    assert_near(eh.amce(own), truth)
    assert_near(eh.means(own), truth, against_first=False)
    with pytest.raises(AssertionError):
        assert_near(eh.amce(own, restrictions="ignore"), truth)
    assert_near(eh.amce(study(table.with_columns(y=1 - pl.col("y")), FOUR, outcome_marks="rejected")), truth)
    assert_near(eh.amce(study(table.with_columns(y=2 - pl.col("y")), FOUR, outcome_marks="rank")), truth)
    assert "fixed pairs" in one(eh.means(own, head_to_head="a0"), quantity="head_to_head")["note"]
    slope = one(eh.amce(own.replace(numeric="a2")), attribute="a2")
    assert slope["lower"] < (truth[2][2] - truth[2][0]) / 2 < slope["upper"]


def test_fixed_pairs_allow_for_a_favoured_side(rng):
    own = study(drawn.fixed_pairs(rng, FOUR, 16, respondents=3000, first_side=0.4), FOUR, profile="profile")
    assert_near(eh.amce(own), pair_means(partworths(FOUR)))
    assert not eh.checks(own).method["failed"]


def test_an_attribute_wins_over_the_position_that_it_determines(rng):
    levels = np.tile(drawn.random_levels(rng, FOUR, 20, 2), (1000, 1, 1, 1))
    levels[..., 0] = [0, 1]
    table = drawn.frame(levels, drawn.choices(rng, drawn.utility(levels, partworths(FOUR))))
    assert_near(eh.amce(study(table, FOUR, profile="profile")), pair_means(partworths(FOUR)))


def test_fixed_pairs_take_every_option(rng):
    table = drawn.fixed_pairs(rng, FOUR, 40).with_columns(w=pl.col("id") % 3 + 1, g=pl.col("id") % 2)
    own, crossed = study(table, FOUR, weights="w", by="g"), [["a0", "a1"]]
    result = eh.amce(own, interactions=crossed, population={"a1": {"0": 0.0, "1": 1.0}})
    given = one(result, g="0", quantity="conditional_amce", given="a1: 1")
    assert one(result, g="0", quantity="amce", attribute="a0", level="1")["estimate"] == pytest.approx(
        given["estimate"]
    )
    means = eh.means(own, interactions=crossed)
    assert rows(means, g="1", attribute="a0 × a1")["estimate"].mean() == pytest.approx(0.5, abs=1e-5)
    assert means.part("tests").table["p_value"].min() > 0.01


def test_too_few_pairs_get_reasons(rng):
    table = eh.amce(study(drawn.fixed_pairs(rng, SEVEN, 6), SEVEN)).table.filter(pl.col("level") != "0")
    assert table["estimate"].null_count() > 10
    assert table.filter(pl.col("estimate").is_null())["note"].str.starts_with("Not estimable").all()


def test_arms_with_and_without_ties_share_one_scale(rng):
    effects = [np.array([0, 0.8]), np.array([0, 0.3, 0.6])]
    own = study(drawn.arms_by_ties(rng, (2, 3), effects, respondents=3000), (2, 3), by="arm")
    assert_near(eh.amce(own), pair_means(effects))
    assert one(eh.means(own).part("tests"))["p_value"] > 0.01
    assert one(eh.means(own, restrictions="ignore").part("tests"))["p_value"] < 0.001
    assert facts(own)[FactKind.NO_TIES].sentence == "The profiles of a task never tie on 'a0' in '1'."
    assert any("head to head" in note for note in eh.amce(own, by=[], keep={"arm": ["1"]}).notes)


@pytest.fixture
def restricted(rng):
    """a0 has no effect, but its last level never comes with the worst level of a1."""
    levels = drawn.restricted(rng, (3, 3), lambda x: (x[..., 0] == 2) & (x[..., 1] == 0), 2000, 5, 2)
    table = drawn.frame(levels, drawn.choices(rng, 0.8 * levels[..., 1]))
    return study(table, (3, 3), never_together=[{"a0": ["2"], "a1": ["0"]}])


def test_a_restricted_level_is_tested_against_its_company(restricted):
    result = eh.means(restricted)
    row = one(result, attribute="a0", level="2")
    assert row["lower"] > 0.53 and row["p_value"] > 0.01 and row["chance"] == pytest.approx(row["estimate"], abs=0.01)
    assert rows(result.part("adjusted"), attribute="a0")["estimate"].to_list() == pytest.approx([0.5] * 3, abs=0.015)
    assert one(result.compare("a0", "2", "1"))["p_value"] > 0.01
    assert not eh.checks(restricted).method["failed"]
    assert not eh.checks(restricted.replace(never_together=[])).method["failed"]


def test_any_two_levels_compare_as_if_one_were_the_reference(restricted):
    levels = eh.amce(restricted).levels("a1")
    row = one(eh.amce(restricted, levels={"a1": ["1", "0", "2"]}), attribute="a1", level="2")
    higher, lower = levels.rates("2", "1")
    assert levels.contrast("2", "1").value == pytest.approx(row["estimate"]) == higher.value - lower.value
    pairwise = eh.amce(restricted, pairwise="a1").part("pairwise")
    assert one(pairwise, level="2", opponent="1")["std_error"] == pytest.approx(row["std_error"])
    assert pairwise.table.height == 3


def test_levels_of_a_free_attribute_differ_as_their_means_do(simulated):
    means = eh.means(simulated.study, by="arm")
    cook, judge = (one(means, arm="B", level=level)["estimate"] for level in ("Cook", "Judge"))
    assert one(means.compare("job", "Judge", "Cook"), arm="B")["estimate"] == pytest.approx(judge - cook)
    effects = eh.amce(simulated.study, by="arm")
    adjusted = effects.levels("job", ("B",)).means
    assert adjusted["Cook"].value - adjusted["None"].value == pytest.approx(
        one(effects, arm="B", level="Cook")["estimate"]
    )
    with pytest.raises(eh.SettingsError, match="two different levels"):
        means.compare("job", "Cook", "cook")


def test_joint_tests_do_not_depend_on_the_reference(simulated):
    def p_values(job):
        own = simulated.study.replace(levels={"job": job}, by="topic")
        tests = eh.amce(own, interactions=[["gender", "job"]]).part("tests").table
        return [*tests["p_value"], *eh.checks(own).table.drop_nulls("statistic")["p_value"]]

    assert p_values(["None", "Cook", "Judge"]) == pytest.approx(p_values(["Judge", "None", "Cook"]), abs=0.03)


def test_an_attribute_that_a_pair_shares_has_no_effect_on_the_choice(rng):
    levels = drawn.random_levels(rng, (2, 3), 300, 6, 2)
    levels[..., 1] = levels[:, :1, :1, 1]
    own = study(drawn.frame(levels, drawn.choices(rng, levels[..., 0]), arm=rng.integers(0, 2, (300, 1, 1))), (2, 3))
    assert "always share" in one(eh.amce(own), attribute="a1", level="1")["note"]
    found = facts(own.replace(by="arm"))
    assert found[FactKind.FIXED_WITHIN_RESPONDENT].attributes == ("a1",)
    assert not any(fact.failed for fact in found.values())


def test_strata_take_out_simpsons_paradox(rng):
    market = rng.integers(0, 2, (2000, 1, 1))
    levels = (rng.random((2000, 4, 1, 1)) < 0.2 + 0.6 * market[..., None]) * 1
    own = study(drawn.frame(levels, 2 * market - 0.2 * levels[..., 0] + rng.normal(size=(2000, 4, 1)), m=market), [2])
    assert one(eh.amce(own), level="1")["estimate"] > 0.8
    assert_near(eh.amce(own, strata="m"), [np.array([0, -0.2])])
    assert one(eh.means(own, strata="m").compare("a0", "1", "0"))["upper"] < 0


def test_same_as_me_leaves_its_attribute_alone(rng):
    levels, own = drawn.random_levels(rng, [2], 1500, 5, 2), rng.choice(3, (1500, 1, 1), p=[0.7, 0.15, 0.15])
    plain = study(drawn.frame(levels, drawn.choices(rng, 1.0 * (levels[..., 0] == own)), own=own), [2])
    result = eh.amce(plain, same_as_me={"a0": "own"})
    for column in ("estimate", "std_error"):
        assert one(result, level="1")[column] == pytest.approx(one(eh.amce(plain), level="1")[column])
    same, cannot = one(result, level="Same"), one(result, level="Cannot match")
    assert same["lower"] < np.diff(pair_means([np.array([0, 1.0])])[0])[0] < same["upper"]
    assert cannot["estimate"] is None and cannot["n"] == (own == 2).sum() * 10


def test_overwritten_and_common_tasks_are_left_out_and_counted(rng):
    levels = drawn.random_levels(rng, FOUR, 200, 5, 2)
    levels[:, 4] = levels[0, 4]
    y = drawn.choices(rng, drawn.utility(levels, partworths(FOUR)))
    levels[:, 0] = levels[:, 2]
    own = study(drawn.frame(levels, y), FOUR)
    result = eh.amce(own)
    assert [entry["count"] for entry in result.method["left_out"]] == pytest.approx([800, 400], abs=6)
    assert result.method["rows"] == result.table.filter(attribute="a0")["n"].sum()
    assert facts(own)[FactKind.COPIED_TASK].sentence.startswith("Tasks 1 and 3 are the same for everyone")
    assert len(eh.checks(own).method["failed"]) == 1
    y[:, 0] = y[:, 2]
    assert len(eh.amce(study(drawn.frame(levels, y), FOUR)).method["left_out"]) == 1


def test_a_real_imbalance_still_fails(rng):
    levels = drawn.random_levels(rng, FOUR, 300, 5, 2)
    levels[..., 1] = np.where(rng.random((300, 5, 2)) < 0.2, levels[..., 0], levels[..., 1])
    fact = facts(study(drawn.frame(levels, drawn.choices(rng, levels[..., 0])), FOUR))[FactKind.BALANCE]
    assert fact.failed and fact.attributes == ("a0", "a1")


def repeated(rng, respondents, agreeing):
    levels = drawn.random_levels(rng, FOUR, respondents, 4, 2)
    y = drawn.choices(rng, levels[..., 0])
    levels[:, 3], y[:, 3] = levels[:, 0], np.where(np.arange(respondents)[:, None] < agreeing, y[:, 0], 1 - y[:, 0])
    return study(drawn.frame(levels, y).with_columns(again=pl.when(task=4).then(1)), FOUR, repeat="again")


def test_agreement_near_one_half_corrects_nothing(rng):
    result = eh.amce(repeated(rng, 500, 265))
    row = one(result, quantity="amce_corrected", attribute="a0", level="1")
    assert row["estimate"] is None and "do not show clearly" in row["note"]
    multiplier = one(result.part("reliability"), quantity="multiplier")
    assert multiplier["lower"] < multiplier["estimate"] and multiplier["upper"] is None


def test_a_few_repeats_get_wilsons_interval_and_their_counts(rng):
    table = eh.means(repeated(rng, 4, 4)).part("reliability")
    row = one(table, quantity="agreement")
    assert (row["lower"], row["upper"], row["agreeing"], row["repeats"]) == pytest.approx((0.51, 1, 4, 4), abs=0.001)
    assert one(table, quantity="error_rate")["upper"] == pytest.approx(0.43, abs=0.01)


def test_a_level_that_is_usually_shown_first_does_not_get_the_credit_for_it(rng):
    row = np.arange(6000)
    first, noise = row % 2 == 0, rng.gumbel(size=len(row))
    utility = (1.0 * first + noise).reshape(-1, 2)
    race = np.where(rng.random(len(row)) < np.where(first, 0.75, 0.25), "White", "Black")
    chosen = (utility == utility.max(axis=1, keepdims=True)).ravel()
    frame = pl.DataFrame({"id": row // 10, "task": row // 2, "place": row % 2 + 1, "race": race, "y": chosen})
    own = eh.Study(frame, outcome="y", respondent="id", task="task", profile="place", attributes="race")
    effect = one(eh.amce(own), level="White")
    assert abs(effect["estimate"]) < 3 * effect["std_error"] < 0.06 and FactKind.BY_POSITION in facts(own)
    assert one(eh.amce(own, restrictions="ignore"), level="White")["estimate"] > 0.15
    assert not eh.findings(own).table["claim"].any()


def test_with_names_as_a_cluster_the_error_does_not_grow_with_the_effect():
    def error(effect):
        keys = {"respondents": 600, "tasks": 4, "effects": {"g": {"M": effect}}, "names": 4, "seed": 3}
        own = eh.simulate(eh.Study(levels={"g": ["F", "M"], "o": ["L", "X"]}, simulate=keys)).study
        return one(eh.amce(own), level="M")["std_error"]

    assert error(-2.0) < 1.5 * error(0.0)


def test_a_status_quo_in_every_choice_fails_no_test_of_balance(rng):
    levels = drawn.random_levels(rng, SEVEN, 300, 6, 3)
    levels[:, :, 2] = 1
    own = study(
        drawn.frame(levels, drawn.choices(rng, np.zeros((300, 6, 3)) + np.array([0, 0, 1]))), SEVEN, profile="profile"
    )
    assert FactKind.CONSTANT_PLACE in facts(own) and FactKind.BALANCE not in facts(own)
    assert eh.amce(own).table["p_holm"].min() > 0.05


def test_a_level_that_is_always_first_is_said_to_hold_the_place(rng):
    levels = drawn.random_levels(rng, FOUR, 200, 6, 2)
    levels[..., 0] = [0, 1]
    own = study(drawn.frame(levels, drawn.choices(rng, levels[..., 0])), FOUR, profile="profile")
    assert facts(own)[FactKind.FIXED_BY_POSITION].sentence in eh.amce(own).notes


def test_shared_versions_do_not_lend_a_level_the_effects_of_its_rivals():
    def z(seed, versions):
        rng = np.random.default_rng(seed)
        shown = rng.integers(0, (2, 2, 3), (versions, 16, 3))[np.arange(1000) % versions].reshape(-1, 3)
        utility = (3.0 * shown[:, 1] + 3.0 * (shown[:, 2] == 2) + rng.gumbel(size=len(shown))).reshape(-1, 2)
        row, chosen = np.arange(len(shown)), (utility == utility.max(axis=1, keepdims=True)).ravel()
        frame = pl.DataFrame({"id": row // 16, "task": row // 2, "y": chosen} | dict(zip("abc", shown.T)))
        own = eh.Study(frame, outcome="y", respondent="id", task="task", attributes=list("abc"))
        assert own.sample.randomisation.has_versions == (versions < 1000)
        effect = one(eh.amce(own), attribute="a", level="1")
        return effect["estimate"] / effect["std_error"]

    z(0, 1000)
    assert 0.7 < np.std([z(seed, 50) for seed in range(40)]) < 1.3


def test_strata_that_one_section_declares_hold_in_the_other_analyses(rng):
    north = rng.random(4000) < 0.5
    race = np.where(rng.random(4000) < np.where(north, 0.8, 0.2), "Black", "White")
    frame = pl.DataFrame({"id": np.arange(4000), "north": north, "race": race})
    frame = frame.with_columns(y=rng.random(4000) < np.where(north, 0.1, 0.4))
    for section in ("amce", "gaps"):
        own = eh.Study(frame, outcome="y", respondent="id", attributes="race", **{section: {"strata": "north"}})
        gaps = one(eh.amce(own), level="White"), one(eh.gaps(own), quantity="difference", level="White")
        assert [abs(gap["estimate"]) < 0.04 for gap in gaps] == [True, True]
    assert one(eh.amce(own, strata=[]), level="White")["estimate"] > 0.15


def test_nearly_empty_strata_weigh_by_their_rows(rng):
    sizes = (4, 4, 4, 4)
    levels = drawn.with_total(rng, sizes[:3], 1000, 8, 1)
    table = drawn.frame(levels, drawn.utility(levels, partworths(sizes)) + rng.normal(size=(1000, 8, 1)))
    own = study(table, sizes, design={"profiles": "fresh"})
    result = eh.amce(own)
    assert any("each weighs by its profiles" in note for note in result.notes)

    cells = table.group_by("a0", "a1", "a2", "a3").agg(mean=pl.col("y").mean(), n=pl.len()).filter(pl.col("n") >= 4)
    both = cells.filter(a0=1).join(cells.filter(a0=0), on=["a1", "a2", "a3"])
    overlap = both["n"] * both["n_right"] / (both["n"] + both["n_right"])
    effect = one(result, attribute="a0", level="1")
    assert effect["estimate"] == pytest.approx(np.average(both["mean"] - both["mean_right"], weights=overlap))
    equal = one(eh.amce(own, population={"a1": dict.fromkeys("0123", 0.25)}), attribute="a0", level="1")
    assert effect["std_error"] < 0.85 * equal["std_error"]


@pytest.mark.parametrize("profiles, reason", [("fresh", "differ in these levels alone"), ("fixed", "determine it")])
def test_the_dummies_of_one_brand_have_no_adjusted_means_and_spoil_no_others(rng, profiles, reason):
    brand = rng.integers(3, size=(200, 4, 1))
    levels = np.stack([brand == 0, brand == 1, brand == 2, rng.integers(2, size=brand.shape)], axis=-1)
    own = study(drawn.frame(levels, brand + rng.normal(size=brand.shape)), (2,) * 4, design={"profiles": profiles})
    table = eh.means(own).part("adjusted").table
    assert table["estimate"].is_null().to_list() == [True] * 6 + [False] * 2
    assert reason in table["note"][0] and table["estimate"][6:].to_list() == pytest.approx([1, 1], abs=0.15)


def test_checks_describe_only_what_they_tested(rng):
    levels = drawn.random_levels(rng, (2,), 300, 8, 1)
    table = drawn.frame(levels, rng.integers(2, size=(300, 8, 1)))
    own = eh.Study(table, outcome="y", respondent="id", attributes=["a0"])
    assert eh.checks(own).method.summary == "" and FactKind.REPEATED_PROMPTS not in facts(own)
    summary = eh.checks(study(table, (2,))).method.summary
    assert "early and late" in summary and "independent" not in summary


@pytest.mark.parametrize("design", [audits.strong_rivals, audits.head_to_head_with_degrees, audits.unlike_opponents])
def test_a_level_is_not_blamed_for_its_rivals(rng, design):
    own = design(rng, sets=20_000)
    effect, naive = (one(eh.amce(own, restrictions=how), attribute="group", level="1") for how in ("detect", "ignore"))
    assert abs(effect["estimate"]) < 3 * effect["std_error"] < abs(naive["estimate"])
    assert "group" in facts(own)[FactKind.TIED_TO_RIVALS].attributes


def test_fresh_draws_are_not_tied_to_their_rivals(rng):
    for profiles in (2, 5):
        levels = drawn.restricted(rng, SEVEN, lambda x: (x[..., 2] == 2) & (x[..., 3] == 0), 1000, 5, profiles)
        table = drawn.frame(levels, drawn.choices(rng, drawn.utility(levels, partworths(SEVEN))))
        assert study(table, SEVEN).sample.randomisation.tied_to_rivals == []


def test_undeclared_restrictions_too_many_to_cross_give_the_additive_fit(rng):
    sizes = (6,) * 9
    levels = drawn.random_levels(rng, sizes, 1000, 6, 1)
    for j in range(1, 9):  # each attribute's last level never follows that of the one before
        levels[..., j] = np.where((levels[..., j - 1] == 5) & (levels[..., j] == 5), 0, levels[..., j])
    y = drawn.utility(levels, partworths(sizes)) + rng.normal(size=(1000, 6, 1))
    result = eh.amce(study(drawn.frame(levels, y), sizes))
    assert_near(result, partworths(sizes))
    assert any("taken to add up" in note for note in result.notes)


def test_attributes_that_a_whole_task_hides_are_not_tied_to_rivals(rng):
    levels = drawn.random_levels(rng, FOUR, 1000, 6, 2)
    table = drawn.frame(levels, drawn.choices(rng, drawn.utility(levels, partworths(FOUR))))
    table = table.with_columns(pl.when(pl.col("task") > 3).then(pl.col(name)) for name in ("a2", "a3"))
    assert study(table, FOUR).sample.randomisation.tied_to_rivals == []


def test_checks_test_the_balance_of_a_numeric_attribute(rng):
    levels = drawn.random_levels(rng, (2, 10), 400, 6, 1)
    for shift in (0, 2):
        levels[..., 1] += shift * levels[..., 0]
        own = study(
            drawn.frame(levels, rng.normal(size=(400, 6, 1))), (2, 10), numeric=["a1"], design={"profiles": "fresh"}
        )
        assert (FactKind.BALANCE in facts(own)) == bool(shift)
