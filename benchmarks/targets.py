"""The speed targets. Each function runs in a process of its own, and returns rows: job, ours, peer, target, met."""

import json
import resource
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import evenhand as eh
from benchmarks import designs, peers
from benchmarks.harness import DATA, best, duration, evenhand, python
from evenhand.workflows.example import example_plan

CAMERA = ["canon", "sony", "nikon", "panasonic", "pixels", "zoom", "video", "swivel", "wifi", "price"]
IMMIGRATION = {"outcome": "ChosenImmigrant", "respondent": "CaseID", "task": "contest_no", "profile": "profile"}
IMMIGRANT = [
    "Gender",
    "Education",
    "LanguageSkills",
    "CountryOfOrigin",
    "Job",
    "JobExperience",
    "JobPlans",
    "ReasonForApplication",
    "PriorEntry",
]


def within(job, seconds, limit):
    return job, duration(seconds), "", duration(limit), seconds <= limit


def faster(job, ours, peer, theirs, times):
    return job, duration(ours), f"{peer} {duration(theirs)}: {theirs / ours:.1f}×", f"{times}×", theirs >= times * ours


def richer(job, ours, peer, theirs, times):
    return job, f"{ours:,.0f}", f"{peer} {theirs:,.1f}: {ours / theirs:.0f}×", f"{times}×", ours >= times * theirs


def memory(job, seconds, gigabytes, limit=None):
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024**2
    target = f"{duration(limit)}, " if limit else ""
    return (
        job,
        f"{duration(seconds)}, {peak:.2f} GB",
        "",
        f"{target}{gigabytes} GB",
        peak <= gigabytes and seconds <= (limit or seconds),
    )


def timed(work):
    """The result, seconds and CPU seconds of one call."""
    start, cpu = time.perf_counter(), time.process_time()
    return work(), time.perf_counter() - start, time.process_time() - cpu


def amce_speed(folder):
    rows = []
    for respondents, repeats, times in ((1400, 20, 5), (100_000, 3, 10)):
        data = eh.simulate(designs.conjoint_plan(respondents, designs.WIDE))
        names, coded = data.keys["attributes"], designs.as_pandas(data.table)
        for form, frame in (("categories", coded), ("text", coded.astype(dict.fromkeys(names, "str")))):
            ours = best(lambda frame=frame, keys=data.keys: eh.amce(eh.Study(frame, **keys)).table, 3 * repeats)
            theirs = {"pyfixest": peers.pyfixest_amce}
            theirs |= {"statsmodels": peers.statsmodels_amce} if respondents < 10_000 else {}
            seconds, peer = min((best(partial(work, frame, names), repeats), name) for name, work in theirs.items())
            rows.append(faster(f"`amce`, frame of {form} to table, {len(frame):,} rows", ours, peer, seconds, times))
    return rows


def amce_memory(folder):
    part = eh.simulate(designs.conjoint_plan(100_000, designs.WIDE))
    frame = pl.concat([part.table.with_columns(pl.col("respondent") + 100_000 * i) for i in range(10)], rechunk=True)
    return [memory("`amce`, 10,000,000 rows", timed(lambda: eh.amce(frame, **part.keys))[1], 3)]


def partworths_speed(folder):
    data = designs.example("conjoint", 3753)
    file, options = designs.write_study(data, folder), {"likelihood": "rows", "clustered": False}
    # The first run fills PyTensor's cache of compiled code.
    _, script = (python("peers", "nutpie_script", str(Path(folder) / "data.csv")) for _ in range(2))
    ess, cpu = json.loads(script.output)
    eh.partworths(data.study, **options)
    fit, _, ours = timed(lambda: eh.partworths(data.study, **options))
    least = peers.least_ess(fit.draws[(fit.table["ess"].is_not_null()).to_numpy()])
    whole = evenhand("partworths", file, "--likelihood", "rows", "--no-clustered", repeats=3)
    job = "`partworths`, the paper's model, 90,072 rows"
    return [
        richer(f"{job}: ESS per CPU second", least / ours, "nutpie", ess / cpu, 25),
        richer("The same, whole command against whole script", least / whole.cpu, "nutpie", ess / script.cpu, 10),
        faster("The same, by the clock", whole.seconds, "nutpie", script.seconds, 10),
    ]


def partworths_memory(folder):
    data = designs.example("conjoint", 41_667)
    paper = timed(lambda: eh.partworths(data.table, **data.keys, likelihood="rows", clustered=False))[1]
    first = memory("`partworths`, the paper's model, 1,000,000 rows", paper, 1, 10)
    return [
        first,
        memory(
            "`partworths`, the default model, 1,000,000 rows",
            timed(lambda: eh.partworths(data.table, **data.keys))[1],
            1,
            10,
        ),
    ]


def beliefs_speed(folder):
    small, large = (designs.example("votes", games) for games in (39, 13_889))
    theirs = best(partial(peers.statsmodels_beliefs, designs.as_pandas(small.table)), 2)
    ours = best(lambda: eh.beliefs(small.study), 30)
    return [
        within("`beliefs`, 39 games of 9, with jackknife errors", ours, 0.01),
        faster("The same", ours, "statsmodels", theirs, 20),
        within(
            "`beliefs`, ballots to table, 1,000,000 rows", best(lambda: eh.beliefs(large.table, **large.keys), 2), 2
        ),
    ]


def regress_speed(folder):
    rows = []
    for games in (39, 11_112):
        table = eh.players(designs.example("votes", games).study).table.with_columns(
            age=pl.int_range(pl.len()) * 7 % 50 + 20
        )
        frame = designs.as_pandas(table)
        for family, outcome in (("probit", "any_vote"), ("poisson", "votes")):
            formula = f"{outcome} ~ race + age + share_correct + weakest"
            peer = partial(peers.statsmodels_effects, frame, formula, family, "game")
            ours = best(lambda a=family, b=formula, c=frame: eh.regress(c, formula=b, family=a, cluster="game"))
            rows.append(
                faster(
                    f"`regress`, {family} with marginal effects, {len(frame):,} rows",
                    ours,
                    "statsmodels",
                    best(peer),
                    2,
                )
            )
    return rows


def tastes_speed(folder):
    second = eh.simulate(designs.conjoint_plan(500, (3, 2, 4), tasks=12, profiles=3, taste_sd=1.2)).table
    second = second.to_dummies(["a0", "a1", "a2"], drop_first=True).rename({"respondent": "id", "chosen": "choice"})
    second.rename(lambda name: name.replace(" ", "_")).write_csv(Path(folder) / "second.csv")
    terms = [name.replace(" ", "_") for name in second.columns if "level" in name]
    rows = []
    for name, file, names in (
        ("camera", DATA / "camera" / "data.csv.gz", CAMERA),
        ("500 respondents, 12 tasks of 3", Path(folder) / "second.csv", terms),
    ):
        study = eh.Study(file, outcome="choice", respondent="id", task="task", attributes=names, numeric=names)
        eh.tastes(study, draws=20, max_draws=20)
        fit, _, cpu = timed(lambda study=study: eh.tastes(study, prior="inverse-wishart"))
        ess = peers.least_ess(fit.draws[fit.table["quantity"].is_in(["mean", "sd"]).to_numpy()])
        rows.append(
            richer(f"`tastes`, {name}: ESS per CPU second", ess / cpu, "bayesm", peers.bayesm(file, names, 15_000), 20)
        )
    return rows


def tastes_convergence(folder):
    camera = eh.Study(
        DATA / "camera" / "data.csv.gz",
        outcome="choice",
        respondent="id",
        task="task",
        attributes=CAMERA,
        numeric=CAMERA,
    )
    immigration = eh.Study(
        DATA / "immigration" / "data.csv.gz",
        **IMMIGRATION,
        attributes=IMMIGRANT,
        tastes={"random": ["Gender", "CountryOfOrigin"]},
    )
    runs = {
        name: timed(lambda study=study: eh.tastes(study))
        for name, study in (("camera", camera), ("immigration", immigration))
    }
    return [
        within(f"`tastes` to convergence, {name}", seconds if fit.method["converged"] else np.inf, 60)
        for name, (fit, seconds, _) in runs.items()
    ]


def tastes_memory(folder):
    def seconds(respondents):
        study = eh.simulate(
            designs.conjoint_plan(respondents, (3, 3, 3, 3, 3), tasks=16, profiles=4, taste_sd=1.2)
        ).study
        return timed(lambda: eh.tastes(study, chains=2, draws=200, max_draws=200))[1]

    _, small, large = map(seconds, (100, 2000, 20_000))
    return [
        memory("`tastes`, 20,000 respondents, 2 chains of 200 draws", large, 2),
        ("The same, against 2,000 respondents", f"{large / small:.1f}× the time", "", "about 10×", large < 13 * small),
    ]


def gaps_speed(folder):
    frame = pl.read_csv(DATA / "large_employers" / "data.csv.gz")
    tenfold = pl.concat([frame.with_columns(pl.col("job", "firm") + 100_000 * i) for i in range(10)])

    def whole(data):
        result = eh.gaps(data, outcome="callback", respondent="job", attribute="white", unit="firm")
        return [result.part(name) for name in result.parts]

    once, ten = best(lambda: whole(frame)), best(lambda: whole(tenfold), 2)
    return [
        within("`gaps` with every table, large_employers", once, 1),
        ("The same, on ten times the data", f"{ten / once:.1f}× the time", "", "about 10×", ten < 13 * once),
    ]


def power_speed(folder):
    def seconds(plan):
        from joblib.externals.loky import get_reusable_executor

        taken = timed(lambda: eh.power(plan, runs=1000))[1]
        get_reusable_executor().shutdown()  # so that each figure includes starting the workers
        return taken

    return [
        within(
            "`power`, 1,000 runs of 1,000 respondents, 6 tasks, 6 attributes",
            seconds(designs.conjoint_plan(1000, tasks=6)),
            5,
        ),
        within("`power`, 1,000 runs of Aguero's design", seconds(example_plan("votes")), 10),
    ]


def reading_speed(folder):
    designs.write_export(Path(folder) / "export.csv", 100)
    return [
        within("Read and reshape a 100 MB Qualtrics export", best(lambda: eh.load(Path(folder) / "export.csv"), 1), 5)
    ]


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
            within(f"`evenhand report`, {name}", evenhand("report", *on(name, **keys), "--out", page).seconds, 15)
            for name, keys in studies.items()
        ),
    ]
