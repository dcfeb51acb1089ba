"""Coverage of every default interval, and size of every default test: ``python -m benchmarks.calibration [NAME ...]``.

A case draws a study and returns tables. An interval's target is the estimate in one very large study, since tastes that
differ make the population-average effect smaller than the plan's. A test is run where its null hypothesis holds.
"""

import sys
from collections import defaultdict

import joblib
import numpy as np
import polars as pl
from scipy import special

import evenhand as eh
from benchmarks.designs import conjoint_plan
from benchmarks.harness import publish

CONDITIONS = ("arm", "topic", "race", "voter_race")
KEYS = ("quantity", "attribute", "level", "versus", "given", "opponent", "profile_name", "successes", "trials")
QUICK = {"draws": 150, "max_draws": 150}
NO_EFFECTS = {"effects": {}}
BETWEEN_CLASSES = ("average_gap_difference", "updating_difference", "prior_gap_difference")


def conjoint(seed, scale, respondents, sizes=(2, 3), **keys):
    return eh.simulate(conjoint_plan(respondents * scale, sizes, seed=seed, **keys))


def only(result, *quantities):
    return result.table.filter(pl.col("quantity").is_in(quantities))


def partworths_many_tasks(seed, scale):
    fit = eh.partworths(
        conjoint(seed, scale, 200, tasks=10, taste_sd=1, between=["arm"], within=["topic"]).study, **QUICK
    )
    yield "`partworths`, 200 respondents, 20 tasks, taste sd 1: cells", only(fit, "partworth")
    yield "The same: average of the cells", only(fit, "average")
    yield "The same: difference within respondents", fit.compare("topic", "B", "A").table
    yield "The same: difference between respondents", fit.compare("arm", "B", "A").table


def partworths_small(seed, scale):
    study = conjoint(seed, scale, 80, (4,) * 10, tasks=6, taste_sd=0.3).study
    yield "`partworths`, 80 respondents, 6 tasks, 30 coefficients", eh.partworths(study, position=False, **QUICK).table


def partworths_other_outcomes(seed, scale):
    data = conjoint(seed, scale, 60, tasks=10, profiles=1, taste_sd=0.7)
    yield "`partworths`, yes/no, 60 respondents", eh.partworths(data.study, **QUICK).table
    noise = pl.Series(np.random.default_rng(seed).normal(size=data.table.height))
    rated = data.table.with_columns(chosen=pl.col("chosen") + noise, w=pl.col("respondent") % 3 + 1)
    yield (
        "`partworths`, weighted ratings, 60 respondents",
        eh.partworths(rated, **data.keys, weights="w", **QUICK).table,
    )


def partworths_derived(seed, scale):
    effects = {"a0": {"level 1": 0.5}, "a1": {"level 1": -0.4, "level 2": 0.6}}
    fit = eh.partworths(conjoint(seed, scale, 200, taste_sd=0.7, effects=effects).study, **QUICK)
    yield "`partworths`, 200 respondents: importance", fit.importance().table
    yield "The same: chances of named profiles", fit.chances(other={"a0": "level 1", "a1": "level 1"}).table
    data = conjoint(seed, scale, 60, tasks=3, profiles=4)
    rng, level = np.random.default_rng(seed), data.table["a0"].to_physical().to_numpy()
    taste = rng.normal(0.5, 0.7, 60 * scale).repeat(12)
    ranked = data.table.with_columns(chosen=-taste * level - rng.gumbel(size=len(level)))
    ranked = ranked.with_columns(pl.col("chosen").rank().over("respondent", "task"))
    fit = eh.partworths(ranked, **data.keys, outcome_marks="rank", **QUICK)
    yield "`partworths`, rankings of four, 60 respondents", fit.table


def marginal(seed, scale):
    data = conjoint(seed, scale, 400, taste_sd=0.7, response_error=0.1, repeat_task=True, within=["topic"], tasks=3)
    effects = eh.amce(data.study, by=[], interactions=[["a0", "a1"]])
    means = eh.means(data.study, head_to_head="a1")
    yield "`amce`, 400 respondents", only(effects, "amce")
    yield "The same: interactions", only(effects, "interaction", "conditional_amce")
    yield "The same: corrected for response error", only(effects, "amce_corrected")
    yield (
        "The same: for a target population",
        only(eh.amce(data.study, by=[], population={"a0": {"level 0": 0.7, "level 1": 0.3}}), "amce"),
    )
    yield "`means`, 400 respondents, and head to head", only(means, "mean", "head_to_head")
    yield "The same: differences within respondents", only(means.differences(), "difference")
    yield "The same: omnibus test", means.part("tests").table
    yield "The same: corrected for response error", only(means, "mean_corrected", "head_to_head_corrected")
    yield "The same: reliability", means.part("reliability").table


def marginal_restricted(seed, scale):
    plan = conjoint_plan(300 * scale, (3, 3), seed=seed, taste_sd=0.7)
    data = eh.simulate(plan.replace(never_together=[{"a0": ["level 2"], "a1": ["level 1"]}]))
    found = eh.amce(data.table, **data.keys | {"never_together": []})
    yield "`amce`, 300 respondents, an undeclared restriction", found.table
    crossed = eh.amce(conjoint(seed, 1, 300, **NO_EFFECTS).study, interactions=[["a0", "a1"]])
    yield "`amce`, 300 respondents: test of an interaction", crossed.part("tests").table


def marginal_few_clusters(seed, scale):
    data = conjoint(seed, scale, 20, tasks=10, taste_sd=0.7)
    yield "`amce`, 20 respondents", eh.amce(data.study).table
    yield "`means`, 20 respondents", eh.means(data.study).table
    yield (
        "`amce`, 20 respondents, weighted",
        eh.amce(data.table.with_columns(w=pl.col("respondent") % 4 + 1), **data.keys, weights="w").table,
    )
    arms = eh.means(conjoint(seed, scale, 40, tasks=10, taste_sd=0.7, between=["arm"]).study)
    yield "`means`, 20 respondents an arm: differences", arms.differences().table
    yield "The same: omnibus test", arms.part("tests").table


def design_checks(seed, scale):
    table = eh.checks(conjoint(seed, 1, 300, taste_sd=0.5).study).table
    yield "`checks`: balance", only(eh.Result(table=table), "balance")
    yield "`checks`: position and order", table.filter(pl.col("statistic").is_not_null())


def votes(seed, scale):
    groups = {"W": {"accuracy": 0.77}, "B": {"accuracy": 0.67}}
    for shock, label in ((0, "39 games"), (1, "39 games, candidate shock")):
        keys = {"design": "votes", "respondents": 39 * scale, "groups": groups, "shock": shock, "seed": seed}
        plan = eh.Study(levels={"race": ["W", "B"]}, simulate=keys | {"level_weights": {"race": {"W": 62, "B": 38}}})
        study = eh.simulate(plan).study
        result = eh.beliefs(study)
        yield f"`beliefs`, {label}: prior gap", only(result, "prior_gap")
        yield "The same: updating" + " (shock)" * shock, only(result, "updating")
        yield "The same: updating gap" + " (shock)" * shock, only(result, "updating_gap")
        yield "The same: gap at 2 of 3" + " (shock)" * shock, result.table.filter(successes=2, trials=3)
    classes = eh.beliefs(study, by="voter_race")
    yield "The same: differences between classes of voter (shock)", only(classes.differences(), *BETWEEN_CLASSES)
    yield "The same: tests that they are alike (shock)", classes.part("tests").table
    table = eh.players(study).table
    summary = eh.describe(table, by="race", columns=["share_correct", "votes"], cluster="game")
    yield "`describe`, 39 games: means", summary.table
    yield "The same: balance", summary.differences().table
    for family, outcome in (
        ("linear", "votes"),
        ("logit", "any_vote"),
        ("probit", "any_vote"),
        ("poisson", "votes"),
        ("tobit", "votes"),
    ):
        keys = {"limits": [0, 8]} if family == "tobit" else {}
        fit = eh.regress(table, formula=f"{outcome} ~ race + share_correct", family=family, cluster="game", **keys)
        yield f"`regress`, {family}, 39 games", only(fit, "coefficient", "marginal_effect")


def votes_identified(seed, scale):
    groups = {"W": {"prior": 0.3}, "B": {"prior": 0.5, "q_high": 0.75}}
    keys = {"design": "votes", "respondents": 100 * scale, "groups": groups, "signals": [1, 5], "seed": seed}
    result = eh.beliefs(eh.simulate(eh.Study(levels={"race": ["W", "B"]}, simulate=keys)).study, anchor=0.4)
    yield "`beliefs`, 100 games, 1 to 5 signals: slopes", only(result, "success_slope", "failure_slope")
    yield "The same: q_high and q_low", only(result, "q_high", "q_low")
    yield "The same: anchored priors", only(result, "prior")
    split = result.part("counterfactual")
    yield "The same: counterfactual and its parts", only(split, "rejection_chance", "prior_part", "updating_part")
    yield "The same: the prior's share", only(split, "prior_share").filter(successes=1, trials=2)


def stated_beliefs(seed, scale):
    rng, size = np.random.default_rng(seed), 600 * scale
    black, trials = rng.integers(0, 2, size), rng.integers(0, 5, size)
    good = rng.binomial(trials, 0.6)
    belief = 0.7 * good - 0.6 * (trials - good) - 0.4 * black + rng.normal(0, 0.5, size // 6).repeat(6)
    hired = rng.logistic(size=size) < belief - 0.3 * black
    frame = pl.DataFrame(
        {
            "id": np.arange(size) // 6,
            "black": black,
            "good": good,
            "n": trials,
            "said": special.expit(belief),
            "y": hired,
        }
    )
    keys = {"respondent": "id", "cluster": "id", "group": "black", "successes": "good", "trials": "n"}
    result = eh.beliefs(frame, outcome="y", stated="said", **keys)
    yield "`beliefs`, yes/no, 100 evaluators", only(result, "prior_gap", "updating", "updating_gap", "average_gap")
    yield "The same: with stated beliefs", only(result, "stated_prior_gap", "unexplained_gap", "belief_slope")


def audit(seed, scale):
    levels = {"race": ["W", "B"], "degree": ["No", "Yes"], "career": ["Short", "Long"]}
    effects = {"race": {"B": -0.4}, "degree": {"Yes": 1.0}, "career": {"Long": 0.8}}
    keys = {"design": "audit", "respondents": 1200 * scale, "effects": effects, "seed": seed}
    result = eh.gaps(
        eh.simulate(eh.Study(levels=levels, simulate=keys)).study, credentials=["degree", "career"], strata="vacancy"
    )
    for quantity in ("rate", "difference", "ratio", "adjusted_difference", "adjusted_ratio"):
        yield f"`gaps`, 1,200 vacancies: {quantity.replace('_', ' ')}", only(result, quantity)
    yield "The same: impact ratio", only(result, "impact_ratio").filter(level="B")
    yield "The same: matched odds ratio", only(result.part("matched"), "log_odds_ratio")
    yield "The same: returns to credentials", result.part("returns").table
    split = result.part("neumark")
    yield "The same: Neumark's parts", only(split, "level_part", "variance_part", "sd_ratio")
    yield "The same: proportionality test", only(split, "proportionality_test")
    fair = eh.gaps(eh.simulate(eh.Study(levels=levels, simulate=keys | NO_EFFECTS | {"respondents": 1200})).study)
    yield "`gaps`: exact matched test", only(fair.part("matched"), "exact_test")
    yield "`gaps`: sign test", only(fair.part("matched"), "sign_test")
    yield "`gaps`: test of equal rates", only(fair.part("tests"), "equal_rates")


def regress_few_clusters(seed, scale):
    rng = np.random.default_rng(seed)
    office = np.repeat(np.arange(12), rng.integers(10, 40, 12))
    latent = 0.5 * rng.normal(size=12)[office] + rng.normal(size=len(office))
    outcomes = {"linear": latent, "logit": latent > 0, "probit": latent > 0, "tobit": latent.clip(-1, 1)}
    for family, y in (outcomes | {"poisson": rng.poisson(np.exp(latent / 2))}).items():
        frame = pl.DataFrame({"office": office, "treated": (office < 4) * 1, "y": y})
        result = eh.regress(frame, formula="y ~ treated", family=family, cluster="office")
        yield f"`regress`, 4 of 12 clusters treated: {family}", only(result, "marginal_effect").with_columns(truth=0.0)


def rare_level(seed, scale):
    keys = {"level_weights": {"a": {"rare": 0.01}}, "respondents": 300, "seed": seed}
    study = eh.simulate(eh.Study(levels={"a": ["x", "y", "rare"]}, simulate=keys)).study
    yield "`amce`, a level of about 15 profiles", eh.amce(study).table.tail(1).with_columns(truth=0.0)
    yield "The same: `means`", eh.means(study).table.tail(1).with_columns(truth=0.5)


def blocks(seed, scale):
    rng = np.random.default_rng(seed)
    for pairs, rows in ((200, 1), (15, 4)):
        office = np.arange(2 * pairs * rows) // rows
        replied = rng.random(len(office)) < rng.beta(2, 2, 2 * pairs)[office]
        frame = pl.DataFrame({"office": office, "block": office // 2, "name": office % 2, "y": replied})
        result = eh.gaps(
            frame, outcome="y", outcome_type="yes_no", respondent="office", attribute="name", strata="block"
        )
        yield f"`gaps`, {pairs} pairs of offices as strata", only(result, "adjusted_difference").with_columns(truth=0.0)


def employers(seed, scale):
    rng, (firm, black) = np.random.default_rng(seed), np.divmod(np.arange(100 * 400), 400)
    truth = rng.normal(-0.03, 0.03, 100)
    called = rng.random(len(firm)) < 0.25 + truth[firm] * (black % 2)
    frame = pl.DataFrame({"firm": firm, "job": np.arange(len(firm)) // 8, "black": black % 2, "y": called})
    units = eh.gaps(frame, outcome="y", respondent="job", attribute="black", unit="firm").part("units")
    yield "`gaps`, 100 employers: raw gaps", only(units, "unit_gap").with_columns(truth=truth)
    yield "The same: shrunken gaps", only(units, "shrunken_gap").with_columns(truth=truth)
    yield "The same: mean gap", only(units, "mean_gap").with_columns(truth=-0.03)
    yield "The same: spread", only(units, "spread").with_columns(truth=0.03)


def names_as_a_sample(seed, scale):
    rng = np.random.default_rng(seed)
    name = rng.integers(0, 20, (300, 2, 2)) + np.array([0, 20])[:, None]
    top = (0.4 * rng.normal(size=40)[name] + rng.gumbel(size=name.shape)).reshape(300, 4).argmax(axis=1)
    frame = pl.DataFrame(
        {
            "run": np.arange(1200) // 4,
            "name": name.ravel(),
            "black": name.ravel() // 20,
            "top": (top[:, None] == np.arange(4)).ravel(),
        }
    )
    study = eh.Study(frame, outcome="top", respondent="run", attributes="black", cluster=["run", "name"])
    yield "`gaps`, clustered by run and by 40 names", only(eh.gaps(study), "difference").with_columns(truth=0.0)
    yield "`partworths`, the same", eh.partworths(study, **QUICK).table.with_columns(truth=0.0)


def tastes(seed, scale):
    data = conjoint(seed, 1, 120, (2, 2, 2), tasks=16, profiles=3)
    rng, means = np.random.default_rng(seed), np.array([0.6, -0.3, 0.0])
    own = rng.normal(means, 1, (120, 3))
    x = data.table.select(pl.col("a0", "a1", "a2").to_physical()).to_numpy().reshape(120, 16, 3, 3)
    best = (np.einsum("itpk,ik->itp", x, own) + rng.gumbel(size=x.shape[:3])).argmax(axis=2)
    frame = data.table.with_columns(chosen=(best[..., None] == np.arange(3)).ravel())
    fit = eh.tastes(frame, **data.keys, chains=2, draws=500, max_draws=500)
    label = "`tastes`, 120 respondents, 16 tasks: means"
    yield label, only(fit, "mean").drop_nulls("lower").with_columns(truth=means)
    yield "The same: spreads", only(fit, "sd").with_columns(truth=1.0)
    yield "The same: shares who favour a level", only(fit, "share_positive").with_columns(truth=special.ndtr(means))
    yield "The same: correlations", fit.correlations().table.with_columns(truth=0.0)
    share = special.expit(special.ndtri((np.arange(10_000) + 0.5) / 10_000) + means[0]).mean()
    yield "The same: choice shares", fit.shares(a={"a0": "level 1"}, b={}).table.head(1).with_columns(truth=share)
    yield "The same: each respondent's tastes", fit.respondents().table.with_columns(truth=own.ravel())


# Each case's runs, and how many times larger the study is that gives its targets.
CASES = {
    partworths_many_tasks: (400, 300),
    partworths_small: (400, 400),
    partworths_other_outcomes: (600, 1000),
    partworths_derived: (1000, 500),
    marginal: (1000, 300),
    marginal_restricted: (1500, 300),
    marginal_few_clusters: (1500, 3000),
    rare_level: (3000, 1),
    design_checks: (800, 1),
    votes: (4000, 400),
    votes_identified: (1500, 200),
    stated_beliefs: (1500, 1000),
    regress_few_clusters: (2000, 1),
    audit: (1000, 300),
    blocks: (2000, 1),
    employers: (800, 1),
    names_as_a_sample: (2000, 1),
    tastes: (600, 1),
}


def key(row):
    return tuple(row.get(name) for name in CONDITIONS + KEYS)


def hits(case, seeds, targets):
    """For each table, each run's share of intervals that hold their target, or of tests that do not reject."""
    found = defaultdict(list)
    for seed in seeds:
        for place, (label, table) in enumerate(case(seed, 1)):
            rows, kind = table.drop_nulls("lower").to_dicts(), "interval"
            right = [row["lower"] <= row.get("truth", targets.get((place, key(row)))) <= row["upper"] for row in rows]
            if not rows and "p_value" in table.columns:
                right, kind = (table["p_value"].drop_nulls() >= 0.05).to_list(), "test"
            found[place, label, kind] += [np.mean(right)] if right else []
    return found


def calibrate(case):
    runs, scale = CASES[case]
    targets = {
        (place, key(row)): row["estimate"]
        for place, (_, table) in enumerate(case(0, scale))
        for row in table.to_dicts()
    }
    batches = np.array_split(np.arange(1, runs + 1), 8)
    parts = joblib.Parallel(-1)(joblib.delayed(hits)(case, batch.tolist(), targets) for batch in batches)
    for place, label, kind in sorted({name for part in parts for name, values in part.items() if values}):
        values = 100 * np.concatenate([part[place, label, kind] for part in parts])
        figures = [f"{values.mean():.1f}", ""] if kind == "interval" else ["", f"{100 - values.mean():.1f}"]
        row = [label, *figures, f"{values.std() / len(values) ** 0.5:.1f}", f"{len(values):,}"]
        print(*row, "" if 93 <= values.mean() <= 97 else "OUTSIDE 93-97", sep="  ", file=sys.stderr)
        yield row


if __name__ == "__main__":
    table = [row for case in CASES if case.__name__ in (sys.argv[1:] or [case.__name__]) for row in calibrate(case)]
    if not sys.argv[1:]:
        publish(
            "validation.md",
            "calibration",
            ["Interval or test", "Coverage, %", "False positives, %", "Monte Carlo error", "Runs"],
            table,
        )
