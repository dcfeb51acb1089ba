"""The real studies in ../shared/data, and R's answers for them."""

import json
import os
from functools import cache
from pathlib import Path

import polars as pl
import pytest

import evenhand as eh

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir() and not os.environ.get("CI"), reason=f"{DATA} is absent")


@cache
def stored(name, file="reference.json"):
    return json.loads((DATA / name / file).read_text())


def answer(name, key):
    return stored(name)["references"][key]["values"]


def path(name):
    return DATA / name / next(iter(stored(name)["design"]["files"]))


def level_order(name, *columns):
    order = next(iter(stored(name)["design"]["files"].values()))["level_order"]
    return {column: order[column] for column in columns if column in order}


def formula_terms(name, key="amce_stata"):
    call = stored(name)["references"][key]["call"]
    return [term.strip() for term in call.split("~")[1].split(",")[0].split("+")]


def conjoint(name, **keys):
    """A conjoint with the roles and level order of its reference file."""
    design = stored(name)["design"]
    roles = {key: design[key] for key in ("respondent", "task", "profile", "outcome") if key in design}
    keys = {"attributes": formula_terms(name) if "attributes" not in keys else None, **roles, **keys}
    levels = level_order(name, *keys["attributes"], *keys.get("by", []))
    return eh.Study(keys.pop("data", path(name)), levels=levels, **keys)


def rows(result, **match):
    table = result if isinstance(result, pl.DataFrame) else result.table
    return table.filter(*(pl.col(key).eq_missing(value) for key, value in match.items())) if match else table


def one(result, **match):
    found = rows(result, **match)
    assert found.height == 1, (match, found)
    return found.row(0, named=True)


def by_term(result, **match):
    """Rows under R's names for their coefficients."""
    return {row["attribute"] + (row["level"] or ""): row for row in rows(result, **match).iter_rows(named=True)}


def agrees(row, estimate, error=None, tolerance=1e-8):
    assert row["estimate"] == pytest.approx(estimate, abs=tolerance), row
    if error is not None:
        assert row["std_error"] == pytest.approx(error, abs=tolerance), row
