"""The sentences of `findings`, on studies whose truth is known."""

import numpy as np
import polars as pl
import pytest
from studies import DATA, needs_data, one, rows

import evenhand as eh
from benchmarks.calibration.findings import conjoint, rated_by_age, vignettes
from evenhand.workflows.example import example_plan


def audit(rate, size=600, seed=0, **keys):
    """Four applications to each vacancy. `rate` gives the chance of a callback from the frame's columns."""
    rng, row = np.random.default_rng(seed), np.arange(4 * size)
    columns = {"job": row // 4, "race": np.where(row % 2, "Black", "White"), "years": rng.integers(0, 11, len(row))}
    frame = pl.DataFrame(columns | {"callback": rng.random(len(row)) < rate(columns)})
    keys = {"attributes": ["race", "years"], "numeric": "years", "protected": "race", "gaps": {}} | keys
    return eh.Study(frame, outcome="callback", respondent="job", outcome_type="yes_no", **keys)


def test_a_gap_comes_with_both_rates_its_ratio_and_its_worth():
    study = audit(lambda c: 0.2 + 0.03 * c["years"] - 0.12 * (c["race"] == "Black"), 2000)
    found = one(eh.findings(study), question="how much", attribute="race")
    rates = dict(study.tidy().group_by("race").agg(pl.col("callback").mean()).rows())
    assert (found["level"], found["verdict"], found["versus"], found["claim"]) == ("Black", "penalised", "White", True)
    assert (found["rate"], found["rate_versus"]) == pytest.approx((rates["Black"], rates["White"]))
    assert f"{rates['Black']:.1%} are called back, against {rates['White']:.1%}" in found["sentence"]
    assert found["worth_lower"] < 0.12 / 0.03 < found["worth_upper"] and "in years" in found["sentence"]
    assert "below four-fifths" in found["sentence"]


def test_a_yardstick_with_no_clear_effect_gives_a_reason_and_no_worth():
    found = one(
        eh.findings(audit(lambda c: 0.3 - 0.15 * (c["race"] == "Black"))), question="how much", attribute="race"
    )
    assert "cannot be said" in found["sentence"] and "worth" not in found


def test_nothing_depends_on_the_reference_or_on_any_order():
    def utility(c):
        return 0.5 * (c["a0"] == 2) + 0.5 * c["a1"] * (c["arm"] == 1) - 0.3 * (c["a2"] == 0)

    study = conjoint(np.random.default_rng(0), 900, [4, 2, 3], utility, arms=[1, 1, 1])
    orders = {"a0": [3, 1, 0, 2], "a1": [1, 0], "a2": [2, 0, 1], "arm": [2, 0, 1]}
    first, second = (
        eh.findings(each).table for each in (study, study.replace(levels=orders, attributes=["a2", "a0", "a1"]))
    )
    assert first["claim"].sum() >= 4 and first["sentence"].to_list() == second["sentence"].to_list()
    assert first["p_family"].to_numpy() == pytest.approx(second["p_family"].to_numpy(), abs=0.02, nan_ok=True)


def test_opposed_effects_are_a_headline_and_their_average_says_so():
    study = conjoint(np.random.default_rng(1), 800, [2, 3], lambda c: c["a0"] * (1.2 * c["arm"] - 0.6), arms=[1, 1])
    result = eh.findings(study)
    (headline,) = (row for row in result.rows if row.headline)
    assert headline.question == "where" and "reverses with arm" in headline.sentence
    average = one(result, question="how much", attribute="a0")
    assert average["verdict"] == "unclear" and "opposed" in average["sentence"]


def test_the_level_that_moved_is_named_even_if_it_is_the_reference():
    study = conjoint(np.random.default_rng(2), 1500, [4, 2], lambda c: 0.6 * (c["a0"] == 0) * c["arm"], arms=[1, 1])
    found = one(eh.findings(study), question="where", claim=True)
    assert (found["attribute"], found["level"], found["given"]) == ("a0", "0", "arm: 1 minus 0")


def test_the_headline_is_of_the_whole_sample():
    def utility(c):
        return c["a0"] * np.where(c["arm"] == 0, -0.35, 0.4)

    study = conjoint(np.random.default_rng(3), 1500, [2], utility, arms=[76, 12, 6, 6], protected="a0")
    found = one(eh.findings(study), question="how much")
    assert (found["level"], found["verdict"]) == ("1", "penalised")


@pytest.mark.parametrize("keys", [{"gaps": {"strata": "market"}}, {"by": "market"}, {"by": "market", "task": "task"}])
def test_a_group_that_is_commoner_in_the_better_market_is_not_called_favoured(keys):
    rng = np.random.default_rng(4)
    market = rng.integers(0, 2, 20_000)
    group = (rng.random(20_000) < 0.25 + 0.5 * market) * 1
    called = rng.random(20_000) < 0.1 + 0.2 * market - 0.04 * group
    frame = pl.DataFrame(
        {"id": np.arange(20_000) // 4, "task": np.arange(20_000), "market": market, "g": group, "y": called}
    )
    result = eh.findings(frame, outcome="y", respondent="id", attributes="g", protected="g", **keys)
    found = one(result, question="how much")
    assert (found["level"], found["verdict"]) == ("1", "penalised") and found["lower"] < -0.04 < found["upper"]
    assert "market" in one(result, question="caveat")["sentence"]


def test_every_attribute_is_answered_and_none_is_called_penalised_unless_protected():
    result = eh.findings(vignettes(np.random.default_rng(5), 300, 0.2, yes_no=True))
    assert set(rows(result, question="how much")["attribute"]) == {"a0", "a1", "a2", "a3"}
    assert one(result, question="how much", claim=True)["attribute"] == "a1" and "penalised" not in repr(result)


def test_a_gap_is_small_only_where_the_interval_shows_it():
    def verdict(size, **keys):
        found = one(eh.findings(audit(lambda c: 0.4, size, attributes="race", numeric=[]), **keys), question="how much")
        assert found["largest"] == max(abs(found["lower"]), abs(found["upper"]))
        return found["verdict"]

    assert (verdict(100), verdict(20_000), verdict(100, small=0.3)) == ("unclear", "small", "small")


def test_a_group_that_is_never_called_back_is_a_finding():
    found = one(eh.findings(audit(lambda c: 0.2 * (c["race"] == "White"), 100)), question="how much", attribute="race")
    assert found["claim"] and found["rate"] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(("bias", "verdict"), [(5, "penalised"), (0, "small")])
def test_a_screener_without_noise_gets_a_verdict(bias, verdict):
    row = np.arange(2000)
    score = np.random.default_rng(6).integers(20, 80, 1000).repeat(2) - bias * (row % 2)
    frame = pl.DataFrame({"run": row // 2, "g": np.where(row % 2, "B", "A"), "score": score})
    found = one(
        eh.findings(frame, outcome="score", respondent="run", attributes="g", protected="g"), question="how much"
    )
    assert (found["verdict"], found["estimate"]) == (verdict, pytest.approx(-bias))


def test_who_names_the_spread_and_the_trait():
    rng = np.random.default_rng(7)
    fear = rng.integers(0, 2, 800).repeat(20)
    study = conjoint(rng, 800, [2, 2], lambda c: -1.5 * c["a0"] * fear, tasks=10)
    frame = study.tidy().with_columns(fear=fear, height=(150 + np.arange(800) % 41).repeat(20))
    roles = {"outcome": "y", "respondent": "id", "task": "task", "attributes": ["a0", "a1"]}
    found = rows(eh.findings(frame, **roles, protected="a0", traits=["fear", "height"]), question="who", claim=True)
    assert found["quantity"].to_list() == ["sd", "moderation"] and found["attribute"].unique().to_list() == ["a0"]
    assert "“1” fares worse against “0” with respondents whose fear is “1”" in found["sentence"][1]


def test_why_speaks_of_votes_at_equal_performance():
    result = eh.findings(eh.simulate(example_plan("votes"), respondents=150).study)
    assert "at equal performance" in one(result, question="how much")["sentence"]
    updating = one(result, quantity="updating_gap")
    assert updating["claim"] and "does less for “Black” than for “White”" in updating["sentence"]
    assert not one(result, quantity="prior_gap")["claim"] and "log-odds" not in repr(result)


def test_a_position_effect_that_dwarfs_the_gaps_is_a_caveat_and_no_claim():
    rng, row = np.random.default_rng(8), np.arange(2000)
    first_wins = (rng.random(1000) < 0.87).repeat(2)
    frame = pl.DataFrame(
        {"run": row // 2, "place": row % 2 + 1, "g": rng.integers(0, 2, 2000), "y": first_wins == (row % 2 == 0)}
    )
    result = eh.findings(frame, outcome="y", respondent="run", profile="place", attributes="g")
    assert not result.table["claim"].any()
    assert f"“1” {first_wins.mean():.1%} are chosen" in one(result, question="caveat")["sentence"]


def test_the_headline_names_every_level_with_a_clear_gap():
    study = conjoint(np.random.default_rng(2), 800, [4, 2], lambda c: -1.0 * (c["a0"] == 1) - 0.6 * (c["a0"] == 2))
    (headline,) = (row for row in eh.findings(study, protected="a0").rows if row.headline)
    assert headline.level == "1" and headline.sentence.endswith(
        f"“2” also fares clearly worse than “{headline.versus}”."
    )


def test_whether_a_spread_is_small_does_not_depend_on_an_attributes_unit():
    rng, row = np.random.default_rng(3), np.arange(2400)
    frame = pl.DataFrame({"id": row // 8, "years": rng.integers(0, 9, len(row)), "y": rng.normal(size=len(row))})
    studies = [
        eh.Study(
            frame.with_columns(pl.col("years") * unit),
            outcome="y",
            respondent="id",
            attributes="years",
            numeric="years",
        )
        for unit in (1, 1.9)
    ]
    assert [one(eh.findings(study), question="who")["verdict"] for study in studies] == ["unclear", "unclear"]


def test_attributes_that_always_go_together_are_named():
    study = audit(lambda c: 0.3 - 0.1 * (c["race"] == "Black"))
    frame = study.tidy().with_columns(degree=pl.col("race") == "White")
    found = eh.findings(eh.Study(frame, outcome="callback", respondent="job", attributes=["race", "degree"], gaps={}))
    assert "degree and race go together" in (caveat := one(found, question="caveat")["sentence"])
    assert "cannot be told apart" in caveat and not found.table["claim"].any()


def test_a_trait_that_goes_with_the_group_is_held_fixed():
    rng = np.random.default_rng(4)
    north = rng.random(3000) < 0.5
    race = np.where(rng.random(3000) < np.where(north, 0.8, 0.2), "Black", "White")
    frame = pl.DataFrame({"id": np.arange(3000), "north": north, "race": race})
    frame = frame.with_columns(y=rng.random(3000) < np.where(north, 0.1, 0.3))
    for keys in ({"traits": "north"}, {"amce": {"strata": "north"}}):
        found = eh.findings(eh.Study(frame, outcome="y", respondent="id", attributes="race", **keys))
        assert not found.table["claim"].any()


def test_missing_answers_are_given_by_group():
    frame = audit(lambda c: 0.3).tidy()
    frame = frame.with_columns(pl.when(pl.int_range(pl.len()) % 4 != 1).then("callback"))
    found = eh.findings(eh.Study(frame, outcome="callback", respondent="job", attributes="race", gaps={}))
    assert "50% of “Black”, and 0% of “White”" in one(found, question="caveat")["sentence"]


def test_the_main_analysis_gives_its_weights_to_every_sentence():
    study = conjoint(np.random.default_rng(5), 300, [2, 3], lambda c: 0.5 * c["a0"])
    frame = study.tidy().with_columns(w=1 + pl.col(study.settings.respondent).cast(int) % 3)
    keys = {key: value for key, value in study.settings.given().items() if key != "data"}
    in_section, for_all = (eh.Study(frame, **keys, **own) for own in ({"amce": {"weights": "w"}}, {"weights": "w"}))
    assert eh.findings(in_section).table["sentence"].to_list() == eh.findings(for_all).table["sentence"].to_list()


def test_a_rate_that_an_adjustment_takes_below_zero_is_not_quoted():
    rng = np.random.default_rng(0)
    rare = rng.random(4000) < 0.2
    years = np.where(rare, rng.integers(7, 11, 4000), rng.integers(0, 11, 4000))
    frame = pl.DataFrame({"g": rare * 1, "years": years, "y": rng.random(4000) < np.where(rare, 0.02, 0.08 * years)})
    found = eh.findings(frame, outcome="y", independent_rows=True, attributes=["g", "years"], numeric="years")
    assert "outside 0 to 100%" in one(found, question="how much", attribute="g")["sentence"]
    assert found.part("levels").table["rate"].null_count() == len(found.part("levels").table)


@pytest.mark.parametrize("effect", [-0.2, 0.2])
def test_being_like_the_respondent_is_a_finding_too(effect):
    rng, row = np.random.default_rng(6), np.arange(4000)
    own, gender = np.array(["F", "M"])[row // 8 % 2], rng.choice(["F", "M"], len(row))
    y = rng.normal(size=len(row)) + effect * (own == gender)
    frame = pl.DataFrame({"id": row // 8, "own": own, "gender": gender, "y": y})
    study = eh.Study(frame, outcome="y", respondent="id", attributes="gender", same_as_me={"gender": "own"})
    assert one(eh.findings(study), question="how much", attribute="same_gender")["claim"]


@pytest.mark.parametrize("ages", [(25, 35, 45, 55, 65), (25, 45, 65), range(20, 71)])
@pytest.mark.parametrize(("depth", "word"), [(-1.0, "best"), (1.0, "worst")])
def test_a_hump_with_no_trend_is_the_headline(ages, depth, word):
    study = rated_by_age(np.random.default_rng(0), lambda x: depth * x**2, ages=ages, protected="age")
    result = eh.findings(study)
    (headline,) = (row for row in result.rows if row.headline)
    assert headline.verdict == "penalised" and f"the middle values fare {word}" in headline.sentence
    assert one(result, quantity="slope")["verdict"] == "unclear"
    assert rows(result.part("levels"), attribute="age").height == 3


def test_a_bend_is_the_gap_between_its_bands():
    study = rated_by_age(np.random.default_rng(1), lambda x: -(x**2), ages=(25, 45, 65))
    bend = one(eh.findings(study), quantity="bend")
    as_levels = eh.amce(study.replace(numeric=[])).compare("age", bend["level"], bend["versus"]).table
    assert (bend["estimate"], bend["std_error"]) == pytest.approx(as_levels.select("estimate", "std_error").row(0))


def test_a_steep_or_curved_trend_is_no_hump():
    found = rows(eh.findings(rated_by_age(np.random.default_rng(2), np.exp)), question="how much", attribute="age")
    assert found.select("quantity", "verdict").rows() == [("slope", "favoured")]


def test_whether_a_change_in_a_slope_is_small_does_not_depend_on_its_unit():
    frame = rated_by_age(np.random.default_rng(3), np.zeros_like).tidy().with_columns(arm=pl.col("id").cast(int) % 2)
    keys = {"outcome": "y", "respondent": "id", "attributes": "age", "numeric": "age", "by": "arm", "small": 0.2}
    found = [eh.findings(frame.with_columns(pl.col("age") * unit), **keys) for unit in (0.4, 3.0)]
    assert [one(each, question="where")["verdict"] for each in found] == ["unclear", "unclear"]


def test_four_fifths_is_said_only_of_a_protected_group():
    study = audit(lambda c: 0.3 - 0.15 * (c["race"] == "Black"), protected=[])
    assert "four-fifths" not in repr(eh.findings(study))


def test_the_counts_are_those_of_the_whole_sample_when_a_condition_is_blank():
    study = conjoint(np.random.default_rng(0), 100, [2], arms=[1, 1])
    frame = study.tidy().with_columns(pl.when(pl.col("id").cast(int) >= 10).then("arm"))
    found = eh.findings(frame, outcome="y", respondent="id", task="task", attributes="a0", by="arm")
    assert found.method["rows"] == 1000 and any("by 'arm' leave out 100 rows" in note for note in found.notes)


def test_a_level_that_cannot_be_compared_keeps_its_line():
    rng = np.random.default_rng(0)
    level = rng.choice(["A", "B", "C"], 3000)
    job = np.where(level == "C", "z", rng.choice(["x", "y"], 3000))
    frame = pl.DataFrame({"id": np.arange(3000) // 6, "g": level, "job": job, "y": rng.normal(size=3000)})
    found = eh.findings(frame, outcome="y", respondent="id", attributes=["g", "job"])
    assert one(found.part("levels"), attribute="g", level="C")["estimate"] is None


@needs_data
def test_response_error_is_a_caveat():
    found = eh.findings(DATA / "communities_qualtrics" / "export.csv")
    assert (
        "Only 71% of repeated tasks" in (caveat := one(found, question="caveat")["sentence"]) and "1.5 times" in caveat
    )


def test_a_gap_is_not_valued_in_an_attribute_that_bends():
    study = audit(lambda c: 0.6 - 0.01 * (c["years"] - 5.7) ** 2 - 0.15 * (c["race"] == "Black"), 2000)
    result = eh.findings(study)
    found = one(result, question="how much", attribute="race")
    assert one(result, quantity="slope")["claim"] and one(result, quantity="bend")["claim"]
    assert found["claim"] and "years" not in found["sentence"]
    assert rows(result, question="caveat").is_empty()


def test_a_gap_that_a_bend_could_explain_has_a_caveat_on_the_first_screen():
    rng, size = np.random.default_rng(0), 6000
    group = rng.integers(0, 2, size)
    age = np.where(group * rng.random(size) > 0.5, rng.choice([0, 1, 9, 10], size), rng.integers(0, 11, size))
    frame = pl.DataFrame({"group": group, "age": age, "y": rng.normal(-0.05 * (age - 5) ** 2)})
    keys = {"outcome": "y", "independent_rows": True, "attributes": ["group", "age"], "protected": "group"}
    (caveat,) = (row for row in eh.findings(eh.Study(frame, numeric="age", **keys)).rows if row.question == "caveat")
    assert caveat.headline and "may be spurious" in caveat.sentence
    assert not one(eh.findings(eh.Study(frame, **keys)), question="how much", attribute="group")["claim"]


def test_rivals_that_are_unlike_in_opposite_ways_in_two_arms_are_no_disagreement():
    rng, row = np.random.default_rng(0), np.arange(18_000)
    group, arm = rng.integers(0, 2, len(row)), row // 12 % 2
    degree = np.where(group[row ^ 1] * rng.random(len(row)) > 0.2, arm, rng.integers(0, 2, len(row)))
    utility = 2 * degree + rng.gumbel(size=len(row))
    columns = {"id": row // 12, "task": row // 2, "arm": arm, "group": group, "degree": degree}
    frame = pl.DataFrame(columns | {"y": utility > utility[row ^ 1]})
    study = eh.Study(frame, outcome="y", respondent="id", task="task", attributes=["group", "degree"], by="arm")
    found = one(eh.findings(study), question="who", attribute="group")
    assert found["verdict"] == "not identified" and "unlike rivals" in found["sentence"]
