"""The power that a plan promises.

A pilot and the studies that follow it are drawn apart from `simulate`. The pilot is large, so that its own sampling
error hides little, and each run compares one real study with the power that `power` promised for its size. The
studies at a detectable size are drawn apart from `simulate` too.
"""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy.special import expit, logit

import evenhand as eh
from benchmarks.calibration import beliefs
from benchmarks.calibration.cases import Event, case

TASKS, PILOT_RESPONDENTS, MARGIN = 15, 20_000, 5
MEANS = {"origin": -0.5, "gender": 0.3, "degree": 0.8}


def study(seed, respondents, spreads):
    """Pairs of profiles with three binary attributes, picked by respondents with normal tastes."""
    rng = np.random.default_rng(seed)
    x = rng.integers(2, size=(respondents, TASKS, 2, len(MEANS)))
    tastes = rng.normal(list(MEANS.values()), spreads, (respondents, 1, 1, len(MEANS)))
    felt = (x * tastes).sum(axis=3) + rng.gumbel(size=x.shape[:3])
    respondent, task, _ = np.indices(felt.shape).reshape(3, -1)
    columns = {"id": respondent, "task": task, "chosen": (felt == felt.max(axis=2, keepdims=True)).ravel().astype(int)}
    columns |= {name: np.array(["A", "B"])[x[..., i].ravel()] for i, name in enumerate(MEANS)}
    return eh.Study(pl.DataFrame(columns), outcome="chosen", respondent="id", task="task", attributes=list(MEANS))


@cache
def promised(respondents, spreads):
    with TemporaryDirectory() as folder:
        pilot = eh.save(eh.partworths(study(0, PILOT_RESPONDENTS, spreads)), Path(folder) / "pilot.json")
        plan = eh.Study(simulate={"pilot": pilot, "respondents": respondents, "tasks": TASKS})
        return (
            100 * eh.power(plan, runs=1000, workers=1).table.filter(quantity="power", attribute="origin")["estimate"][0]
        )


@case(1000)
def pilot(seed):
    designs = {
        "every taste has sd 1.5": (110, (1.5, 1.5, 1.5)),
        "only the tested taste varies, with sd 1.5": (100, (1.5, 0, 0)),
        "no taste varies": (20, (0, 0, 0)),
    }
    for label, (respondents, spreads) in designs.items():
        promise = round(promised(respondents, spreads), 1)
        p_value = eh.amce(study(seed, respondents, spreads)).table.filter(attribute="origin", level="B")["p_value"][0]
        event = Event(p_value < 0.05, (promise - MARGIN, promise + MARGIN))
        yield f"Real power, where a `partworths` pilot promised {promise:g}%; {label}", event


@cache
def detectable(name):
    """What `power` calls detectable, in plans whose own effects are far from that size."""
    votes = {"design": "votes", "respondents": 39, "level_weights": {"race": {"W": 62, "B": 38}}}
    white, black = ({"accuracy": share} for share in beliefs.ACCURACY)
    plans = {
        "updating_gap": votes | {"groups": {"W": white, "B": black | {"q_high": 0.73, "q_low": 0.66}}},
        "prior_gap": votes | {"groups": {"W": white, "B": black | {"prior": 0.9}}, "signals": [0, 6]},
        "amce": {"respondents": 40, "effects": {"race": {"B": 3}}},
        "difference": {"design": "audit", "base_rate": 0.05, "vacancy_sd": 0, "effects": {"race": {"B": 1.5}}},
    }
    result = eh.power(eh.Study(levels={"race": ["W", "B"]}, simulate=plans[name]), runs=400, workers=1)
    return result.table.filter(quantity="power", of=name)["detectable"][0]


def at_detectable(name, seed, size):
    """One study in which the effect has that size, analysed."""
    rng = np.random.default_rng(seed)
    if name == "updating_gap":
        q = expit(logit([0.73, 0.66]).mean() + np.array([0.5, -0.5]) * (logit(0.85) - size))
        return eh.beliefs(beliefs.games(seed, 39, beliefs.aguero(np.array([[0.85, 0.5], q]))), **beliefs.VOTES)
    if name == "prior_gap":
        return eh.beliefs(beliefs.games(seed, 39, beliefs.aguero(beliefs.ALIKE, size), signals=(0, 6)), **beliefs.VOTES)
    if name == "amce":  # against a rival of the other level, B wins with the chance 1/2 + size
        black = rng.integers(2, size=(40, 5, 2))
        first = rng.random((40, 5)) < 0.5 + size * (black[..., 0] - black[..., 1])
        y = np.stack([first, ~first], axis=-1)
    else:
        black = np.broadcast_to([0, 1, 0, 1], (500, 1, 4))
        y = rng.random(black.shape) < 0.05 + size * black
    who, task, _ = np.indices(y.shape).reshape(3, -1)
    frame = pl.DataFrame({"id": who, "task": task, "race": np.array(["W", "B"])[black.ravel()], "y": y.ravel() * 1})
    keys = {"outcome": "y", "respondent": "id", "attributes": ["race"], "levels": {"race": ["W", "B"]}}
    return eh.amce(frame, **keys, task="task") if name == "amce" else eh.gaps(frame, **keys, outcome_type="yes_no")


@case(500)
def detectable_sizes(seed):
    designs = {
        "updating_gap": "an updating gap in 39 games",
        "prior_gap": "a prior gap in 39 games with 0 to 6 signals",
        "amce": "an AMCE with 40 respondents",
        "difference": "a gap in callbacks of 5% at 500 vacancies",
    }
    for name, label in designs.items():
        size = detectable(name)
        p_value = at_detectable(name, seed, size).table.filter(quantity=name, level="B")["p_value"][0]
        event = Event(p_value < 0.05, (80 - MARGIN, 80 + MARGIN))
        yield f"Real power at the size called detectable, {size:.2g}: {label}", event
