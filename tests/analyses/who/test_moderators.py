"""moderators, against regressions with the interaction and studies whose moderator is known."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from studies import conjoint, needs_data, one, path, rows

import evenhand as eh
from benchmarks.calibration.who import ROLES, choices, in_cities, own_effects, with_traits


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    party = rng.choice(["Left", "Right"], 1500)
    frame, traits = with_traits(rng, choices(rng, -1.5 * (party == "Right"), 6, levels=3), 1500, party=party)
    return eh.Study(frame, **ROLES, traits=traits, protected="group")


def test_the_one_real_trait_of_many_is_found(study):
    result = eh.moderators(study)
    (row,) = result.table.filter(pl.col("p_family") < 0.05).to_dicts()
    assert (row["trait"], row["given"], row["level"]) == ("party", "Right minus Left", "1")
    assert row["lower"] < own_effects(np.array([-1.5]), 3)[0] < row["upper"]
    assert set(result.table["attribute"]) == {"group"} and "p (family)" in str(result)
    assert (result.table["p_family"] >= result.table["p_value"]).all()
    texts = [text.get_text() for text in eh.plot(result).texts if text.get_weight() == "bold"]
    assert texts[0] == "party"


def test_the_sorted_quarters_hold_the_right_people(study):
    table = rows(eh.moderators(study).part("sorted"), level="1")
    assert one(table, quantity="effect_most")["upper"] < -0.15 < one(table, quantity="effect_least")["lower"]
    shares = [
        one(table, quantity=each, trait="party", given="Right")["estimate"] for each in ("trait_most", "trait_least")
    ]
    assert shares[0] > 0.85 and shares[1] < 0.15


def test_the_centred_family_does_not_depend_on_any_reference(study):
    other = study.replace(reference={"group": "2", "party": "Right", "four 0": "c"})
    first, second = (
        eh.moderators(each).part("centred").table.sort("trait", "given", "level") for each in (study, other)
    )
    assert first["p_value"].to_list() == pytest.approx(second["p_value"].to_list(), rel=1e-6)


def agree(row, fit, term):
    """The two estimators differ by the chance imbalance of the attributes over the trait."""
    assert row["estimate"] == pytest.approx(fit.params[term], abs=0.3 * fit.bse[term])
    assert row["std_error"] == pytest.approx(fit.bse[term], rel=0.04)


def test_weighted_ratings_agree_with_a_regression_when_the_trait_also_moves_the_mean():
    rng, (respondent, task) = np.random.default_rng(0), np.indices((1000, 5)).reshape(2, -1)
    age, w = rng.normal(50, 10, 1000)[respondent], rng.uniform(0.5, 2, 1000)[respondent]
    group, skill = rng.integers(0, 2, (2, 5000))
    y = 0.3 * age + group * (1 - 0.02 * age) + skill + rng.normal(size=5000)
    frame = pl.DataFrame({"id": respondent, "task": task, "age": age, "w": w, "group": group, "skill": skill, "y": y})
    row = one(eh.moderators(frame, **ROLES, traits="age", weights="w"), attribute="group")
    model = smf.wls("y ~ group * age + skill", pd.DataFrame(frame.to_dict(as_series=False)), weights=w)
    agree(row, model.fit(cov_type="cluster", cov_kwds={"groups": respondent}), "group:age")


@needs_data
def test_ethnocentrism_agrees_with_a_clustered_regression():
    frame = pl.read_csv(path("immigration"), null_values="NA").drop_nulls("ethnocentrism")
    study = conjoint("immigration", data=frame, traits=["ethnocentrism"], amce={"restrictions": "ignore"})
    data = pd.DataFrame(frame.to_dict(as_series=False))
    for factor in study.sample.factors:
        data[factor.name] = pd.Categorical(data[factor.name], factor.levels)
    model = smf.ols(f"ChosenImmigrant ~ ({' + '.join(study.settings.attributes)}) * ethnocentrism", data)
    fit = model.fit(cov_type="cluster", cov_kwds={"groups": data["CaseID"]})
    table = eh.moderators(study).table
    assert table.height == 41
    for row in table.to_dicts():
        agree(row, fit, f"{row['attribute']}[T.{row['level']}]:ethnocentrism")


def test_a_trait_that_is_constant_in_a_cell_gets_a_reason(study):
    result = eh.moderators(study.replace(traits=["party"]), by="party")
    assert result.table["estimate"].is_null().all() and "does not vary" in result.table["note"][0]
    assert "sorting needs" in result.part("sorted").table["note"][0]


def test_it_asks_for_traits(study):
    with pytest.raises(eh.SettingsError, match="as traits"):
        eh.moderators(study.replace(traits=[]))


@pytest.mark.parametrize("trait", ["city", "size"])
def test_a_trait_that_set_the_shares_of_levels_is_no_moderator(trait):
    frame = in_cities(np.random.default_rng(0), 9000).with_columns(size=pl.col("id") % 3 * 10)
    result = eh.moderators(frame, **ROLES, traits=trait, attribute="group")
    assert result.table["p_family"].min() > 0.05 and any("levels shown differed" in note for note in result.notes)
    assert one(result.part("sorted"), quantity="difference")["p_value"] > 0.05


def test_a_fixed_set_of_choices_gets_a_reason(tmp_path):
    rng = np.random.default_rng(0)
    deck = choices(rng, np.zeros(1), 8, levels=3).select("task", "group", "skill")
    frame = pl.concat([deck.with_columns(id=i, age=i % 40) for i in range(300)])
    first = rng.integers(0, 2, len(frame) // 2)
    study = eh.Study(frame.with_columns(y=np.column_stack([first, 1 - first]).ravel()), **ROLES, traits="age")
    table = eh.moderators(study).table
    assert table["estimate"].is_null().all() and table["note"].str.contains("small fixed set").all()
    eh.report(study, out=tmp_path / "report.html")
