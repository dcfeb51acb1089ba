"""gaps on fixed sets of vignettes and tasks, and on other designs that tie the group to something."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from studies import one, rows

import evenhand as eh
from benchmarks import drawn
from benchmarks.drawn import study

FOUR, SEVEN = (2, 2, 3, 3), (2, 2, 3, 3, 4, 4, 5)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def assert_as_amce(own):
    gaps, effects = rows(eh.gaps(own), quantity="difference"), eh.amce(own).table
    assert eh.gaps(own).method["cluster"] == eh.amce(own).method["cluster"]
    for column in ("estimate", "std_error"):
        assert gaps[column].drop_nulls().to_list() == pytest.approx(effects[column].drop_nulls().to_list())


def test_fixed_pairs_take_out_the_rivals(rng):
    own = study(drawn.fixed_pairs(rng, FOUR, 24), FOUR)
    assert_as_amce(own)
    raw = rows(eh.gaps(own, adjust=False), quantity="difference")["estimate"]
    assert (raw - eh.amce(own).table["estimate"]).abs().max() > 0.03


def test_intersections_of_fixed_pairs_are_the_crossed_means(rng):
    own = study(drawn.fixed_pairs(rng, FOUR, 36), FOUR, protected=["a0", "a1"])
    rates = rows(eh.gaps(own), quantity="adjusted_rate", attribute="a0 × a1")
    means = rows(eh.means(own, interactions=[["a0", "a1"]]), attribute="a0 × a1")
    assert len(rates) == 4 and rates["estimate"].to_list() == pytest.approx(means["estimate"].to_list())


@pytest.mark.parametrize("vignette_sd", [0.0, 0.5])
def test_a_deck_holds_every_unbalanced_attribute_fixed(rng, vignette_sd):
    assert_as_amce(study(drawn.decks(rng, SEVEN, 100, vignette_sd=vignette_sd), SEVEN))


def test_an_intersection_that_a_fraction_confounds_gets_a_reason(rng):
    fraction = np.array([(a, b, c, a ^ b) for a, b, c in product((0, 1), repeat=3)])
    levels = np.tile(fraction, (100, 1, 1))[:, :, None]
    table = drawn.frame(levels, levels[..., 3] + rng.normal(size=levels.shape[:3]))
    result = eh.gaps(study(table, (2, 2, 2, 2), protected=["a0", "a1"]))
    assert rows(result, quantity="difference", attribute="a0 × a1")["estimate"].null_count() == 2
    assert result.method["held_fixed"]["a0"] == []


def test_an_attribute_that_a_choice_always_shares_gets_the_reason(rng):
    levels = drawn.random_levels(rng, FOUR, 200, 5, 2)
    levels[..., 0] = levels[:, :, :1, 0]
    result = eh.gaps(study(drawn.frame(levels, drawn.choices(rng, levels[..., 1])), FOUR))
    row = result.table.filter(pl.col("quantity") == "difference", pl.col("attribute") == "a0").row(1, named=True)
    assert row["estimate"] is None and "cannot sway" in row["note"]


def test_levels_that_come_early_are_compared_within_turns(rng):
    levels, early = drawn.random_levels(rng, FOUR, 400, 6, 1), np.arange(6)[:, None] < 2
    levels[..., 0] = rng.random((400, 6, 1)) < np.where(early, 0.85, 0.3)
    own = study(drawn.frame(levels, early + rng.normal(size=(400, 6, 1))), FOUR)
    level = own.sample.factor("a0").levels[1]
    assert one(eh.amce(own, restrictions="ignore"), attribute="a0", level=level)["estimate"] > 0.3
    assert abs(one(eh.amce(own), attribute="a0", level=level)["estimate"]) < 0.12
    assert abs(one(eh.gaps(own), quantity="difference", attribute="a0", level=level)["estimate"]) < 0.12
    assert any("within turns" in note for note in eh.checks(own).notes)


def test_shared_versions_take_out_the_rivals(rng):
    levels = drawn.random_levels(rng, (2, 2, 3), 50, 8, 2)[np.arange(1000) % 50]
    own = study(drawn.frame(levels, drawn.choices(rng, 3.0 * levels[..., 1])), (2, 2, 3))
    assert own.sample.randomisation.has_versions
    assert_as_amce(own)
