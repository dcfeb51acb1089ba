"""Simulated example studies."""

from pathlib import Path
from typing import Any

import tomli_w

from evenhand.core.files import PathLike, create, expanded
from evenhand.core.labels import find
from evenhand.planning.simulate import simulate
from evenhand.study.study import Study
from evenhand.workflows.example_screener import write_screener
from evenhand.workflows.report import report

_TERMS = (
    ("nationality", "Dutch"),
    ("gender", "Male"),
    ("profession", "Nurse"),
    ("language", "Full"),
    ("age", "25"),
    ("age", "55"),
)
# Pair-logit effects fitted to the tables that Adam et al. (2021) published; they are not the authors' estimates.
# The last of each row is the advantage of the profile shown first.
_CELLS = {
    ("Rights", "General public", "Not shown"): (0.54, -0.33, -0.14, 1.10, -0.09, -0.21, 0.18),
    ("Rights", "General public", "Shown"): (0.46, -0.32, -0.08, 1.13, -0.10, -0.21, 0.15),
    ("Rights", "Officials", "Not shown"): (0.56, -0.38, -0.04, 1.07, 0.02, -0.11, 0.19),
    ("Rights", "Officials", "Shown"): (0.56, -0.39, -0.07, 1.00, 0.03, -0.12, 0.19),
    ("Welfare", "General public", "Not shown"): (0.27, -0.35, 0.34, 0.72, -0.16, 0.05, 0.12),
    ("Welfare", "General public", "Shown"): (0.30, -0.34, 0.35, 0.56, -0.14, 0.03, 0.16),
    ("Welfare", "Officials", "Not shown"): (0.29, -0.40, 0.44, 0.72, -0.16, 0.13, 0.19),
    ("Welfare", "Officials", "Shown"): (0.26, -0.43, 0.53, 0.74, -0.12, -0.04, 0.16),
}
_TASTE_SD, _DILUTION = 0.5, 1.15  # tastes that differ shrink the average effect, so the means are raised to match


def example(name: str = "conjoint", *, out: PathLike = "example") -> Path:
    """Write a simulated study into the folder `out`: data.csv, study.toml and report.html. Returns the report's path.

    Parameters
    ----------
    name
        "conjoint" looks like the study of Adam et al. (2021), "votes" like that of Agüero (2008), and "audit" is a
        résumé audit of 60 employers. "screener" is an audit of a stand-in for a language model: in place of the data
        and the study file, it has screen.toml, names.csv, the folder resumes and log.jsonl.
    """
    folder = expanded(out)
    if find(name, ("conjoint", "votes", "audit", "screener"), "example") == "screener":
        return report(write_screener(folder), folder / "report.html")
    simulation = simulate(example_plan(name))
    heading = "# Simulated data: they describe no real people.\n"
    create(folder / "study.toml", (heading + tomli_w.dumps({"data": "data.csv", **simulation.keys})).encode())
    create(folder / "data.csv", simulation.table.write_csv().encode())
    return report(folder / "study.toml", folder / "report.html")


def example_plan(name: str) -> Study:
    """The plan behind an example."""
    plans = {"conjoint": _conjoint, "votes": _votes, "audit": _audit}
    return Study(**plans[find(name, plans, "example")]())


def _conjoint() -> dict[str, Any]:
    by, shifts = ["benefit", "population", "treatment"], []
    for cell, (*values, first) in _CELLS.items():
        effects: dict[str, dict[str, float]] = {}
        for (attribute, level), value in zip(_TERMS, values):
            effects.setdefault(attribute, {})[level] = value * _DILUTION
        shifts.append({"when": dict(zip(by, cell)), "effects": effects, "position": first * _DILUTION})
    return {
        "title": "Who is put first? A simulated conjoint",
        "levels": {
            "nationality": ["Romanian", "Dutch"],
            "gender": ["Female", "Male"],
            "profession": ["Doctor", "Nurse"],
            "language": ["None", "Full"],
            "age": ["40", "25", "55"],
            "benefit": ["Rights", "Welfare"],
            "population": ["General public", "Officials"],
            "treatment": ["Not shown", "Shown"],
        },
        "labels": {
            "nationality": "Nationality",
            "gender": "Gender",
            "profession": "Profession",
            "language": "German",
            "age": "Age",
        },
        "level_labels": {"language": {"None": "No German", "Full": "Fluent German"}},
        "protected": ["nationality", "gender", "age"],
        "hypotheses": [
            {"name": "H1", "claim": "favoured", "attribute": "nationality", "level": "Dutch"},
            {"name": "H2", "claim": "favoured", "attribute": "language", "level": "Full"},
            {
                "name": "H3",
                "claim": "discriminates less",
                "condition": "population",
                "value": "Officials",
                "than": "General public",
            },
            {
                "name": "H5",
                "claim": "discriminates less",
                "condition": "treatment",
                "value": "Shown",
                "than": "Not shown",
            },
        ],
        "simulate": {
            "respondents": 3750,
            "tasks": 6,
            "taste_sd": _TASTE_SD,
            "within": by[:1],
            "between": by[1:],
            "level_weights": {"population": {"General public": 4}},
            "shifts": shifts,
        },
    }


def _votes() -> dict[str, Any]:
    groups = {"White": {"accuracy": 0.77}, "Black": {"accuracy": 0.67, "q_high": 0.73, "q_low": 0.66}}
    return {
        "title": "Who is voted off? A simulated quiz game",
        "levels": {"race": ["White", "Black"]},
        "simulate": {
            "design": "votes",
            "respondents": 39,
            "level_weights": {"race": {"White": 62, "Black": 38}},
            "groups": groups,
        },
    }


def _audit() -> dict[str, Any]:
    effects = {"race": {"Black": -0.35}, "experience": {"Long": 0.6}, "degree": {"Yes": 0.4}}
    return {
        "title": "Who is called back? A simulated résumé audit",
        "levels": {"race": ["White", "Black"], "experience": ["Short", "Long"], "degree": ["No", "Yes"]},
        "gaps": {"credentials": ["experience", "degree"]},
        "simulate": {"design": "audit", "respondents": 6000, "effects": effects, "units": 60, "unit_sd": 0.3},
    }
