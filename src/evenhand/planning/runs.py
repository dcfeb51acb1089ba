"""Simulate a plan many times, and run the real estimator on each study."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from evenhand.analyses.beliefs.beliefs import beliefs
from evenhand.analyses.gaps.gaps import gaps
from evenhand.analyses.marginal.amce import amce
from evenhand.core.errors import EvenhandError, SettingsError
from evenhand.core.options.planning import PowerOptions
from evenhand.core.progress import progress
from evenhand.core.result import Result
from evenhand.core.rows import Status
from evenhand.numerics.threads import one_blas_thread
from evenhand.planning.generators import draw, study_keys
from evenhand.planning.plan import Plan
from evenhand.planning.workers import in_processes, on_cluster
from evenhand.study.study import Study

BATCH = 25  # runs in one job: enough to outweigh sending it, and few enough to stop promptly
FEW_RUNS = 100  # up to this many, starting processes costs more than it saves
TESTED: dict[str, tuple[Callable[..., Result], tuple[str, ...]]] = {
    "conjoint": (amce, ("amce", "interaction")),
    "audit": (gaps, ("difference",)),
    "votes": (beliefs, ("prior_gap", "updating", "updating_gap", "average_gap", "equal_performance_gap")),
}


class Target(NamedTuple):
    """A quantity whose test has a power."""

    quantity: str
    attribute: str
    level: str
    given: str | None = None
    at_performance: bool = False  # a gap at one number of right answers, which not every game sees
    condition: tuple[str, str] | None = None  # of a difference between conditions: the column and the first level


class Tested(NamedTuple):
    estimate: float
    std_error: float
    p_value: float
    margin: float  # half the interval: the size from which an estimate is significant


@dataclass
class Run:
    """One simulated study: its tests, the reason for each that it lacks, or the reason that it failed whole."""

    tested: dict[Target, Tested] = field(default_factory=dict)
    untested: dict[Target, str] = field(default_factory=dict)
    failure: str | None = None


def run_all(plan: Plan, options: PowerOptions) -> list[Run]:
    """Each run has its own random stream, so the results do not depend on who computes them."""
    if options.scheduler and options.workers:
        raise SettingsError("workers is for local processes, and a scheduler has its own. Remove one.")
    batches = [range(start, min(start + BATCH, options.runs)) for start in range(0, options.runs, BATCH)]
    if options.scheduler:
        results = on_cluster(partial(run_batch, plan), batches, options.scheduler)
    else:
        workers = options.workers or (-1 if options.runs > FEW_RUNS else 1)
        results = in_processes(partial(run_batch, plan), batches, workers)
    runs: list[Run] = []
    with closing(results), progress("Simulating") as report:
        for done in results:
            runs += done
            report(len(runs), options.runs)
    return runs


def run_batch(plan: Plan, numbers: Sequence[int]) -> list[Run]:
    """The runs that have these numbers."""
    keys, runs = study_keys(plan), []
    with one_blas_thread():
        for number in numbers:
            frame = draw(plan, np.random.default_rng(np.random.SeedSequence(plan.options.seed, spawn_key=(number,))))
            try:
                runs.append(_analysed(plan, Study(frame, **{**keys, "by": []}), keys.get("by", ())))
            except (EvenhandError, np.linalg.LinAlgError) as error:
                runs.append(Run(failure=str(error)))
    return runs


def _analysed(plan: Plan, study: Study, conditions: Sequence[str]) -> Run:
    """The effects over everyone, and their differences between the levels of each condition."""
    estimator, quantities = TESTED[plan.options.design]
    overall, run = estimator(study), Run()
    _record(run, overall, set(quantities), None)
    differences = {row.quantity.difference().name for row in overall.rows if row.quantity.name in quantities}
    for name in conditions:
        _record(run, estimator(study, by=[name]).part("differences"), differences, name)
    return run


def _record(run: Run, result: Result, quantities: set[str], condition: str | None) -> None:
    for row, line in zip(result.rows, result.table.iter_rows(named=True)):
        if row.quantity.name not in quantities or row.status is Status.REFERENCE:
            continue
        at_performance = line.get("trials") is not None
        given = [f"{condition}: {line[condition]} minus {line['versus']}"] if condition else []
        if at_performance:
            given.append(f"{line['successes']} of {line['trials']}")
        where = ", ".join(given) or None, at_performance, (condition, line[condition]) if condition else None
        target = Target(row.quantity.name, line["attribute"], line["level"], *where)
        if line["p_value"] is None:
            run.untested[target] = line["note"] or "No test."
        else:
            margin = np.inf if None in (line["lower"], line["upper"]) else (line["upper"] - line["lower"]) / 2
            run.tested[target] = Tested(line["estimate"], line["std_error"], line["p_value"], margin)
