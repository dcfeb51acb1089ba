"""Designs that tie an attribute to a place or to its rivals, though it has no effect."""

import numpy as np
import polars as pl
import pytest
from studies import one, rows

import evenhand as eh


@pytest.mark.parametrize("place", ["position", "task"])
def test_a_numeric_attribute_does_not_take_the_effect_of_its_place(place):
    rng, row = np.random.default_rng(0), np.arange(6000)
    columns = {"id": row // 12, "task": row // 2 % 6, "position": row % 2}
    years, y = rng.integers(0, 8, len(row)) + 2 * columns[place], rng.normal(columns[place])
    frame = pl.DataFrame(columns | {"years": years, "y": y})
    keys = {"outcome": "y", "respondent": "id", "task": "task", "profile": "position"}
    slope = one(eh.amce(eh.Study(frame, attributes="years", numeric="years", **keys)), attribute="years")
    assert abs(slope["estimate"]) < 3 * slope["std_error"]


def test_a_trait_that_sets_the_rivals_is_no_moderator():
    rng, row = np.random.default_rng(0), np.arange(12_000)
    group, city = rng.integers(0, 2, len(row)), row // 12 % 2
    degree = np.where(group[row ^ 1] * rng.random(len(row)) > 0.2, city, rng.integers(0, 2, len(row)))
    utility = 2 * degree + rng.gumbel(size=len(row))
    columns = {"id": row // 12, "task": row // 2, "city": city, "group": group, "degree": degree}
    frame = pl.DataFrame(columns | {"y": utility > utility[row ^ 1]})
    study = eh.Study(frame, outcome="y", respondent="id", task="task", attributes=["group", "degree"], traits="city")
    assert rows(eh.findings(study), question="who", claim=True).is_empty()
    assert "unlike rivals" in rows(eh.moderators(study), attribute="group")["note"][-1]
