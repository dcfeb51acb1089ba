"""Simulated studies for the benchmarks."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w

import evenhand as eh
from evenhand.workflows.example import example_plan

WIDE = (2, 7, 4, 10, 11, 4, 4, 3, 5)  # levels per attribute: 41 coefficients, as in the immigration study
USUAL = (2, 3, 4, 2, 5, 3)


def conjoint_plan(respondents, sizes=USUAL, tasks=5, **keys):
    levels = {f"a{i}": [f"level {j}" for j in range(size)] for i, size in enumerate(sizes)}
    effects = {
        name: {level: 0.15 * j * (-1) ** i for j, level in enumerate(own)}
        for i, (name, own) in enumerate(levels.items())
    }
    levels |= {name: ["A", "B"] for name in (*keys.get("between", ()), *keys.get("within", ()))}
    return eh.Study(levels=levels, simulate={"respondents": respondents, "tasks": tasks, "effects": effects} | keys)


def example(name, respondents):
    return eh.simulate(example_plan(name), respondents=respondents)


def as_pandas(table):
    """Categories and NumPy integers, the form that suits the peers best."""
    return pd.DataFrame(
        {
            column.name: column.to_numpy()
            if column.dtype.is_numeric()
            else pd.Categorical.from_codes(column.to_physical().to_numpy(), column.dtype.categories.to_list())
            for column in table
        }
    )


def write_study(simulation, folder, **keys):
    """Write the data and a study file, and return the study file's path."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    simulation.table.write_csv(Path(folder) / "data.csv")
    (Path(folder) / "study.toml").write_text(tomli_w.dumps({"data": "data.csv"} | simulation.keys | keys))
    return str(Path(folder) / "study.toml")


def write_export(path, megabytes):
    """A Qualtrics export of 8 tasks and 7 attributes, with the attributes shuffled by respondent."""
    rng, tasks, rows = np.random.default_rng(0), range(1, 9), range(1, 8)
    fields = [[f"F-{t}-{r}", f"F-{t}-1-{r}", f"F-{t}-2-{r}"] for t in tasks for r in rows]
    names = ["ResponseId", *(f"Q{t}" for t in tasks), *(name for row in fields for name in row)]
    tables = ["Which?\n" + "\t".join(f"[Field-F-{t}-{p}-{r}]" for r in rows for p in (1, 2)) for t in tasks]
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerows(
            [names, ["Response ID", *tables, *names[9:]], [json.dumps({"ImportId": name}) for name in names]]
        )
        while file.tell() < megabytes * 1e6:
            order, levels = rng.permutation(7).tolist() * 8, rng.integers(0, 4, (56, 2)).tolist()
            shown = [
                cell
                for a, pair in zip(order, levels)
                for cell in (f"Attribute number {a}", *(f"Level {x}, described at length" for x in pair))
            ]
            writer.writerow([f"R_{file.tell()}", *rng.integers(1, 3, 8).tolist(), *shown])
