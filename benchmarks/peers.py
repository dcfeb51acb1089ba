"""The peers, each doing the job as its users would. Each is imported only where it runs."""

import time
from functools import partial

import numpy as np

from benchmarks.harness import ROOT, best, command

AUDIT_FORMULA = "callback ~ race * experience + degree"


def least_ess(draws):
    """By arviz-stats, for us and the peers alike. `draws` is (parameters, chains, draws)."""
    from arviz_stats.base import array_stats

    return float(array_stats.ess(draws).min())


def pyfixest_amce(frame, attributes):
    import pyfixest

    return pyfixest.feols("chosen ~ " + " + ".join(attributes), frame, vcov={"CRV1": "respondent"}).tidy()


def pyfixest_means(frame, attributes):
    import pyfixest

    return [pyfixest.feols(f"chosen ~ 0 + {name}", frame, vcov={"CRV1": "respondent"}).tidy() for name in attributes]


def pyfixest_gap(frame):
    import pyfixest

    return pyfixest.feols("callback ~ race", frame, vcov={"CRV1": "vacancy"}).tidy()


def statsmodels_amce(frame, attributes):
    import statsmodels.formula.api as smf

    model = smf.ols("chosen ~ " + " + ".join(attributes), frame)
    return model.fit(cov_type="cluster", cov_kwds={"groups": frame["respondent"]}).bse


def statsmodels_effects(frame, formula, family, cluster):
    import statsmodels.formula.api as smf

    fit = getattr(smf, family)(formula, frame).fit(disp=0, cov_type="cluster", cov_kwds={"groups": frame[cluster]})
    return fit.get_margeff(dummy=True).margeff_se


def statsmodels_beliefs(players):
    """The conditional logit, with the unclustered errors that are all it offers."""
    from statsmodels.discrete.conditional_models import ConditionalLogit

    long = players.merge(players[["game", "player", "voted_against"]], on="game", suffixes=("", "_voter"))
    long = long[long["player"] != long["player_voter"]]
    black, counts = long["race"] == "Black", (long["correct"], long["questions"] - long["correct"])
    x = np.column_stack([black, *(count * group for group in (~black, black) for count in counts)]).astype(float)
    marked, ballots = long["voted_against_voter"] == long["player"], long.groupby(["game", "player_voter"]).ngroup()
    return ConditionalLogit(marked.to_numpy(int), x, groups=ballots.to_numpy()).fit(disp=0).bse


def from_file(analysis, data, timed):
    """The job of one of our analyses in the table of sizes. If `timed`, the seconds that a second call takes."""
    import pandas as pd

    def by_arm(work, frame):
        return [work(arm, frame.filter(regex=r"^a\d").columns) for _, arm in frame.groupby("arm")]

    job = {
        "amce": partial(by_arm, pyfixest_amce),
        "means": partial(by_arm, pyfixest_means),
        "beliefs": statsmodels_beliefs,
        "gaps": pyfixest_gap,
        "regress": partial(statsmodels_effects, formula=AUDIT_FORMULA, family="probit", cluster="vacancy"),
    }[analysis]
    if timed:
        return best(lambda: job(pd.read_csv(data)), 1)
    job(pd.read_csv(data))
    return None


def nutpie_script(data):
    """Read the file, collapse it to counts, compile and sample. Returns the least ESS and the sampler's CPU seconds."""
    import nutpie
    import pandas as pd
    import pymc as pm

    frame = pd.read_csv(data, keep_default_na=False).assign(first=lambda d: d["profile"] == 1)
    by, attributes = (
        ["benefit", "population", "treatment"],
        ["nationality", "gender", "profession", "language", "age", "first"],
    )
    counts = frame.groupby(by + attributes)["chosen"].agg(["sum", "size"]).reset_index()
    x = np.column_stack([np.ones(len(counts)), pd.get_dummies(counts[attributes].astype(str), drop_first=True)]).astype(
        float
    )
    cell = counts.groupby(by).ngroup().to_numpy()
    with pm.Model() as model:
        top = pm.Normal("top", 0, 2.5, shape=8)
        upper = pm.Normal("upper", top, tau=pm.Gamma("between", 1, 1, shape=8), shape=(2, 8))
        theta = pm.Normal("theta", upper[:, None], tau=pm.Gamma("within", 1, 1, shape=(2, 8))[:, None], shape=(2, 4, 8))
        pm.Binomial(
            "y",
            counts["size"].to_numpy(),
            logit_p=(theta.reshape((8, 8))[cell] * x).sum(axis=1),
            observed=counts["sum"],
        )
    compiled = nutpie.compile_pymc_model(model)
    start = time.process_time()
    posterior = nutpie.sample(compiled, chains=4, draws=1000, seed=1, progress_bar=False).posterior
    cpu = time.process_time() - start
    draws = [posterior[name].to_numpy().reshape(4, 1000, -1) for name in ("top", "upper", "theta", "between", "within")]
    return least_ess(np.concatenate(draws, axis=2).transpose(2, 0, 1)), cpu


def bayesm(data, terms, iterations):
    """Least ESS per CPU second over the means and spreads, for a file with id, task, choice and numeric `terms`."""
    output = command("Rscript", ROOT / "benchmarks" / "bayesm.R", data, iterations, *terms).output
    cpu, *numbers = map(float, output.rpartition("DRAWS")[2].split())
    return least_ess(np.reshape(numbers, (2 * len(terms), 1, -1))) / cpu
