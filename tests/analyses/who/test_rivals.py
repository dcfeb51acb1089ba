"""camps and tastes allow for each fact of the randomisation that partworths does. a0 never has an effect here."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from studies import one

import evenhand as eh
from benchmarks.panels import choices, study_of

BOTH = pytest.mark.parametrize(
    "analysis", [partial(eh.camps, classes=1), partial(eh.tastes, chains=1, draws=150, max_draws=150)]
)


def leaning(where, profiles):
    """In some rows a0 is four times as common, and answers are more favourable."""
    rng = np.random.default_rng(0)
    frame = choices(rng, np.zeros((400, 2)), 6, profiles, market=np.arange(400) % 3)
    frame = frame.with_columns(place=pl.int_range(pl.len()) % profiles)
    inside = frame.select(where).to_series().to_numpy()
    frame = frame.with_columns(a0=np.where(rng.random(frame.height) < np.where(inside, 0.8, 0.2), "yes", "no"))
    if profiles == 1:
        return frame.with_columns(chosen=(rng.random(frame.height) < expit(1.5 * inside - 1)) * 1)
    utility = (1.5 * inside + rng.gumbel(size=frame.height)).reshape(-1, profiles)
    return frame.with_columns(chosen=(utility == utility.max(axis=1, keepdims=True)).ravel() * 1)


def z_of_a0(result):
    row = one(result, quantity=result.table.filter(attribute="a0")["quantity"][0], attribute="a0", level="yes")
    return abs(row["estimate"] / row["std_error"])


@BOTH
@pytest.mark.parametrize(
    ("where", "profiles", "keys", "held"),
    [(pl.col("task") < 2, 1, {}, "task order"), (pl.col("place") == 0, 2, {"profile": "place"}, "place")],
)
def test_levels_tied_to_task_order_or_position(analysis, where, profiles, keys, held):
    study = study_of(leaning(where, profiles), **keys)
    result = analysis(study)
    assert z_of_a0(result) < 3 and z_of_a0(analysis(study, restrictions="ignore")) > 6
    assert f"The fit holds fixed: '{held}'." in result.notes and held not in result.table["attribute"]


@BOTH
def test_declared_strata(analysis):
    study = study_of(leaning(pl.col("market") == 0, 1), amce={"strata": ["market"]})
    assert z_of_a0(analysis(study)) < 3 and z_of_a0(analysis(study, strata=[])) > 4


def test_the_parts_of_tastes_with_a_control():
    study = study_of(leaning(pl.col("task") < 2, 1), by="market")
    fit = eh.tastes(study, chains=1, draws=100, max_draws=100)
    assert "task order" not in fit.table["attribute"]
    share = fit.shares(plain={}).table["estimate"][0]
    assert share == pytest.approx(expit(0.5) / 3 + 2 * expit(-1) / 3, abs=0.05)
    assert one(fit.holdout(), quantity="hit_rate", model="tastes")["lower"] > 0.55


@BOTH
def test_small_strata_that_confound_nothing_get_no_constants(analysis):
    study = study_of(choices(np.random.default_rng(0), np.tile([0, 1], (200, 1)), 6, 1, vacancy=np.arange(200)))
    result = analysis(study, strata=["vacancy"])
    assert result.table.equals(analysis(study).table)
    assert any("leaves out 'vacancy'" in note for note in result.notes)
