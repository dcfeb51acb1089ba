"""The Bayesian peers: the paper's model in PyMC with nutpie, and bayesm."""

import time

import numpy as np

from benchmarks.harness import ROOT, command


def least_ess(draws):
    """By arviz-stats, for us and the peers alike. `draws` is (parameters, chains, draws)."""
    from arviz_stats.base import array_stats

    return float(array_stats.ess(draws).min())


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
