"""The speed of `tastes` and `camps`."""

from functools import partial
from pathlib import Path

import numpy as np

import evenhand as eh
from benchmarks import designs, peers
from benchmarks.harness import DATA, ROOT, command
from benchmarks.speed.rows import CAMERA, IMMIGRANT, IMMIGRATION, faster, memory, richer, timed, within

CAMERA_FILE = DATA / "camera" / "data.csv.gz"
BRIEF = {"draws": 20, "max_draws": 20, "chains": 1}  # enough to load the libraries
STARTS = 5


def numeric_study(file, terms):
    return eh.Study(file, outcome="choice", respondent="id", task="task", attributes=terms, numeric=terms)


def immigration():
    return eh.Study(DATA / "immigration" / "data.csv.gz", **IMMIGRATION, attributes=IMMIGRANT)


def tastes_speed(folder):
    second = eh.simulate(designs.conjoint_plan(500, (3, 2, 4), tasks=12, profiles=3, taste_sd=1.2)).table
    second = second.to_dummies(["a0", "a1", "a2"], drop_first=True).rename({"respondent": "id", "chosen": "choice"})
    second.rename(lambda name: name.replace(" ", "_")).write_csv(Path(folder) / "second.csv")
    terms = [name.replace(" ", "_") for name in second.columns if "level" in name]
    rows = []
    for name, file, names in (
        ("camera", CAMERA_FILE, CAMERA),
        ("500 respondents, 12 tasks of 3", Path(folder) / "second.csv", terms),
    ):
        study, theirs = numeric_study(file, names), peers.bayesm(file, names, 15_000)
        eh.tastes(study, **BRIEF)
        for label, prior in (("bayesm's prior", "inverse-wishart"), ("the default prior", "half-t")):
            fit, _, cpu = timed(partial(eh.tastes, study, prior=prior))
            ess = peers.least_ess(fit.draws[fit.table["quantity"].is_in(["mean", "sd"]).to_numpy()])
            rows.append(richer(f"`tastes`, {name}, {label}: ESS per CPU second", ess / cpu, "bayesm", theirs, 50))
    return rows


def tastes_convergence(folder):
    study, rows = immigration(), []
    eh.tastes(study, **BRIEF)
    for name, source, keys, limit in (
        ("camera", numeric_study(CAMERA_FILE, CAMERA), {}, 20),
        ("immigration", study, {}, 20),
        ("immigration, with gender and origin protected", study, {"protected": ["Gender", "CountryOfOrigin"]}, 20),
        ("immigration, gender alone", study, {"random": ["Gender"]}, 3),
        ("immigration, origin alone (9 coefficients)", study, {"random": ["CountryOfOrigin"]}, 3),
    ):
        fit, seconds, _ = timed(partial(eh.tastes, source, **keys))
        rows.append(within(f"`tastes` to convergence, {name}", seconds if fit.method["converged"] else np.inf, limit))
    return rows


def tastes_memory(folder):
    def seconds(respondents):
        study = eh.simulate(
            designs.conjoint_plan(respondents, (3, 3, 3, 3, 3), tasks=16, profiles=4, taste_sd=1.2)
        ).study
        return timed(lambda: eh.tastes(study, chains=2, draws=200, max_draws=200))[1]

    _, small, large = map(seconds, (100, 2000, 20_000))
    return [
        memory("`tastes`, 20,000 respondents, 2 chains of 200 draws", large, 2),
        ("`tastes`, 20,000 against 2,000", f"{large / small:.1f}× the time", "", "about 10×", large < 13 * small),
    ]


def camps_speed(folder):
    study, rows = numeric_study(CAMERA_FILE, CAMERA), []
    eh.camps(study, classes=1)
    for classes in (2, 3):
        output = command("Rscript", ROOT / "benchmarks" / "flexmix.R", CAMERA_FILE, classes, STARTS, *CAMERA).output
        their_cpu, theirs = map(float, output.rpartition("FIT")[2].split())
        fit, _, cpu = timed(partial(eh.camps, study, classes=classes, starts=STARTS))
        ours = fit.method["loglik"]
        job = f"`camps`, camera, {classes} classes from {STARTS} starts"
        rows += [
            faster(f"{job}: CPU time", cpu, "flexmix", their_cpu, 20),
            (f"{job}: best log-likelihood", f"{ours:,.3f}", f"flexmix {theirs:,.3f}", "as high", ours >= theirs),
        ]
    return [*rows, within("`camps`, immigration, classes by BIC", timed(partial(eh.camps, immigration()))[1], 2)]


TARGETS = (tastes_speed, tastes_convergence, tastes_memory, camps_speed)
