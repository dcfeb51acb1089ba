"""The speed of whole commands."""

import sys
from pathlib import Path

import polars as pl

import evenhand as eh
from benchmarks import designs, fixest
from benchmarks.harness import DATA, command, duration, evenhand
from benchmarks.speed.rows import IMMIGRANT, IMMIGRATION, faster, within

LIBRARIES = (
    "numpy",
    "polars",
    "pydantic.fields",
    "pydantic.main",
    "rich.cells",
    "scipy.special",
    "threadpoolctl",
)  # that `amce` loads


def command_speed(folder):
    def on(name, **keys):
        words = [
            word
            for key, value in keys.items()
            for word in (f"--{key}", *([value] if isinstance(value, str) else value))
        ]
        return DATA / name / "data.csv.gz", *words

    mayor = {
        "outcome": "chosen",
        "respondent": "respondent",
        "task": "task",
        "profile": "profile",
        "by": ["party_shown", "resp_party"],
    }
    office = pl.read_csv(DATA / "candidates_by_office" / "data.csv.gz").columns[1:14]
    studies = {
        "mayor_candidates": mayor | {"attributes": ["party", "gender", "race", "age", "occupation", "experience"]},
        "immigration": IMMIGRATION | {"attributes": IMMIGRANT, "by": "ethnocentrism_split"},
        "candidates_by_office": {
            "outcome": "Y",
            "respondent": "id",
            "task": "pair_id",
            "attributes": office,
            "by": "office",
        },
    }
    page = Path(folder) / "report.html"
    return [
        within("`evenhand --help`", evenhand("--help", repeats=3).seconds, 0.3),
        within(
            "`evenhand amce`, immigration",
            evenhand("amce", *on("immigration", **IMMIGRATION, attributes=IMMIGRANT), repeats=3).seconds,
            1.2,
        ),
        within(
            "`evenhand example`, with its report",
            evenhand("example", "--out", Path(folder) / "example", repeats=2).seconds,
            6,
        ),
        *(
            within(f"`evenhand report`, {name}", evenhand("report", *on(name, **keys), "--out", page).seconds, 3)
            for name, keys in studies.items()
        ),
    ]


def commands_against_fixest(folder):
    """From a CSV file to the printed table, each in a fresh process."""

    def both(respondents):
        data = eh.simulate(designs.conjoint_plan(respondents, designs.WIDE))
        study, file = designs.write_study(data, folder), Path(folder) / "data.csv"
        theirs = fixest.command_seconds(file, f"chosen ~ {' + '.join(data.keys['attributes'])}", "respondent")
        return evenhand("amce", study, repeats=5).seconds, theirs, file.stat().st_size / 1e6

    imports = command(sys.executable, "-c", f"import {', '.join(LIBRARIES)}", repeats=5).seconds
    (small, small_peer, _), (large, large_peer, megabytes) = both(1400), both(150_000)
    job, limit = "`evenhand amce`, 14,000 rows", imports + 0.05
    return [
        (
            job,
            duration(small),
            f"fixest {duration(small_peer)}",
            f"{duration(limit)}: imports and 0.05 s",
            small <= limit,
        ),
        faster(f"`evenhand amce`, {megabytes:.0f} MB of CSV", large, "fixest", large_peer, 3),
    ]


TARGETS = (command_speed, commands_against_fixest)
