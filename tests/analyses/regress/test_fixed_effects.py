"""Absorbed fixed effects, against fixest's stored answers and against dummies."""

from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax
from studies import by_term, one, rows

import evenhand as eh
from evenhand.numerics.fixed_effects import FixedEffects

R = Path(__file__).parent / "r"
PANEL, FIXEST = pl.read_csv(R / "panel.csv"), pl.read_csv(R / "fixest.csv").partition_by("call")


@pytest.mark.parametrize("stored", FIXEST, ids=lambda stored: stored["call"][0])
def test_against_fixest(stored):
    asked = stored.row(0, named=True)
    keys = {"cluster": asked["cluster"].split("+") if asked["cluster"] else [], "weights": asked["weights"] or None}
    result = eh.regress(PANEL, formula=asked["formula"], family=asked["family"], variance="cr1", **keys)
    found, (fit,) = by_term(result, quantity="coefficient"), result.method["models"]
    assert list(found) == stored["term"].to_list()
    assert [row["estimate"] for row in found.values()] == pytest.approx(stored["estimate"].to_list(), rel=1e-6)
    assert [row["std_error"] for row in found.values()] == pytest.approx(stored["std_error"].to_list(), rel=1e-5)
    assert (fit["rows"], fit["within_r_squared"]) == pytest.approx((asked["rows"], asked["within_r_squared"]))
    assert sum(entry["count"] for entry in result.method["left_out"]) == PANEL.height - asked["rows"]


@pytest.mark.parametrize(("keys", "tolerance"), [({"variance": "model"}, 1e-8), ({"cluster": "city"}, 0.01)])
def test_absorbing_is_the_same_as_dummies(keys, tolerance):
    """With 12 clusters the errors are CR2, in which effects across clusters are allowed for only on average."""
    data = PANEL.with_columns(pl.col("city") % 12)
    absorbed, dummies = (
        eh.regress(data, formula=f"y ~ x * a + I(x^2) {effects}", **keys)
        for effects in ("| city + year", "+ C(city) + C(year)")
    )
    for row in absorbed.table.to_dicts():
        twin = one(dummies, **{key: row[key] for key in ("quantity", "attribute", "level")})
        assert row["estimate"] == pytest.approx(twin["estimate"])
        assert (row["std_error"], row["df"]) == pytest.approx((twin["std_error"], twin["df"]), rel=tolerance)
    first, second = (result.method["models"][0] for result in (absorbed, dummies))
    assert (first["r_squared"], first["loglik"]) == pytest.approx((second["r_squared"], second["loglik"]))


def test_groups_that_are_left_out_are_counted_by_reason():
    firms = [None, "a", "b", "b", "c", "c", "c", *"ddddeeeeffff"]
    y = [1, 1, 0, 0, 1, 1, 1, 0, 1, 1, 0, 1, 0, 0, 0, 0, 1, 0, 1]
    data = pl.DataFrame({"firm": firms, "y": y, "x": np.arange(19) % 3})
    result = eh.regress(data, formula="y ~ x | firm", family="logit")
    assert {
        "Left out 1 row: 'firm' is blank.",
        "Left out 1 row: 1 group of 'firm' with one row.",
        "Left out 5 rows: 2 groups of 'firm' in which 'y' is always 0 or always 1.",
    } <= set(result.notes)
    assert (result.method["rows"], result.method["models"][0]["fixed_effects"]) == (12, {"firm": 3})
    assert "by roughly 33%" in one(result, quantity="coefficient")["note"]
    assert result.table["quantity"].to_list() == ["coefficient", "conditional_coefficient"]


@pytest.mark.parametrize(("family", "outcome"), [("linear", "y"), ("poisson", "count")])
def test_what_the_fixed_effects_determine_gets_a_reason(family, outcome):
    data = PANEL.with_columns(age=pl.col("year") + 2000 - pl.col("firm") / 7)
    with_age, without = (
        eh.regress(data, formula=f"{outcome} ~ {terms} | firm + year", family=family) for terms in ("age + x", "x")
    )
    assert "fixed effects" in one(with_age, quantity="coefficient", attribute="age", estimate=None)["note"]
    assert rows(with_age, attribute="x")["std_error"][0] == pytest.approx(without.table["std_error"][0])
    assert eh.regress(data, formula=f"{outcome} ~ age | firm + year", family=family).table["estimate"].count() == 0


def test_a_long_chain_of_groups_converges():
    """Worker i is seen at firms i and i + 1, the design on which alternating projections are slowest."""
    rng = np.random.default_rng(0)
    worker = np.repeat(np.arange(1500), 4)
    firm, x = worker + np.tile([0, 0, 1, 1], 1500), rng.normal(size=6000)
    y = 2 * x + rng.normal(size=1500).cumsum()[worker] + 10 * rng.normal(size=1501).cumsum()[firm]
    result = eh.regress(pl.DataFrame({"worker": worker, "firm": firm, "x": x, "y": y}), formula="y ~ x | worker + firm")
    assert result.table["estimate"][0] == pytest.approx(2, abs=1e-8)
    assert FixedEffects.of([worker, firm]).rank() == 3000


def test_subgroups_absorb_their_own_effects():
    result = eh.regress(PANEL, formula="y ~ x | firm", by="b", cluster="firm")
    alone = eh.regress(PANEL.filter(pl.col("b") == "v"), formula="y ~ x | firm", cluster="firm")
    assert rows(result, b="v").drop("b").equals(alone.table) and result.differences().table["std_error"].count() == 2


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"formula": "called ~ x | firm", "family": "probit"}, "cannot absorb"),
        ({"formula": "y ~ 1 | firm"}, "no terms"),
        ({"formula": "y ~ x | firm | a ~ b"}, "Cannot read"),
        ({"formula": "y ~ x | frim"}, "Did you mean 'firm'"),
        ({"formula": "y ~ x | firm^city^x^y"}, "leave no rows"),
        (
            {"formula": "called ~ x + I(called * (k == 1)) | year", "family": "logit"},
            r": 'I\(called[^']*' and the fixed",
        ),
        (
            {"formula": "count ~ x + I((count == 0) * (k == 1)) | year", "family": "poisson"},
            r": 'I\([^']*' and the fixed",
        ),
    ],
)
def test_bad_models(keys, message):
    with pytest.raises(eh.EvenhandError, match=message):
        eh.regress(PANEL, **keys)


def test_a_logit_on_pairs_doubles_the_conditional_estimate_and_says_so():
    """Of 50 pairs, 30 favour the first and 10 the second, so the conditional logit's estimate is log 3."""
    y = np.repeat([[1, 0], [0, 1], [0, 0]], [30, 10, 10], axis=0).ravel()
    data = pl.DataFrame({"pair": np.arange(100) // 2, "first": [1, 0] * 50, "y": y})
    result = eh.regress(data, formula="y ~ first | pair", family="logit", cluster="pair")
    assert result.table["estimate"].to_list() == pytest.approx([2 * np.log(3), np.log(3)])
    assert "by roughly 100%" in repr(eh.table(result.only("coefficient"), notes="none"))


def small_groups(groups, most_rows):
    rng = np.random.default_rng(groups)
    group = np.repeat(np.arange(groups), rng.integers(1, most_rows + 1, groups))
    effect, year = rng.normal(size=groups)[group], rng.integers(0, 3, len(group))
    x = effect + rng.normal(size=len(group))
    y = (rng.logistic(size=len(group)) < effect + 0.7 * x + 0.3 * year) * 1
    columns = {"group": group, "city": group % 30, "year": year, "x": x, "y": y, "w": 1 + group % 3}
    return pl.DataFrame(columns).sample(fraction=1, shuffle=True, seed=0)


@pytest.mark.parametrize(("groups", "most_rows"), [(150, 9), (5000, 3)])
def test_the_conditional_logit_against_every_placement_of_the_ones(groups, most_rows):
    """At its estimate the score, summed by brute force, is zero; and the sandwich of those scores is its variance."""
    data = small_groups(groups, most_rows)
    keys = {"family": "logit", "weights": "w", "variance": "cr1"}
    found = rows(eh.regress(data, formula="y ~ x + year | group", **keys), quantity="conditional_coefficient")
    scores, information = [], np.zeros((2, 2))
    for own in data.partition_by("group"):
        x, y, weight = own.select("x", "year").to_numpy(), own["y"].to_numpy(), own["w"][0]
        if 0 < y.sum() < len(y):
            sums = np.array([x[list(ones)].sum(axis=0) for ones in combinations(range(len(y)), y.sum())])
            chances = softmax(sums @ found["estimate"].to_numpy())
            scores.append(weight * (y @ x - chances @ sums))
            information += weight * np.cov(sums.T, aweights=chances, ddof=0)
    moves = np.linalg.solve(information, np.transpose(scores))
    assert moves.sum(axis=1) == pytest.approx([0, 0], abs=1e-9)
    assert found["std_error"].to_numpy() == pytest.approx(np.sqrt((moves**2).sum(axis=1) / (1 - 1 / len(scores))))


def test_further_effects_enter_the_conditional_logit_as_dummies():
    absorbed, dummies = (
        eh.regress(small_groups(150, 9), formula=formula, family="logit", cluster="city")
        for formula in ("y ~ x | year + group + city", "y ~ x + C(year) | group")
    )
    first, second = (one(result, quantity="conditional_coefficient", attribute="x") for result in (absorbed, dummies))
    assert (first["estimate"], first["std_error"]) == pytest.approx((second["estimate"], second["std_error"]))


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"formula": "y ~ x | group", "weights": "year"}, "weights differ within groups"),
        ({"formula": "I(y * 0.9) ~ x | group"}, "not 0 or 1"),
        ({"formula": "y ~ x | group + city^year"}, "several of the fixed effects"),
        ({"formula": "y ~ x | group", "cluster": "year"}, "cut across the clusters"),
    ],
)
def test_a_conditional_logit_that_cannot_be_had_says_why(keys, reason):
    result = eh.regress(small_groups(150, 9), family="logit", **keys)
    assert reason in result.table["note"][-1] and "Biased" in result.table["note"][0]
    assert result.table["std_error"].count() == 1
