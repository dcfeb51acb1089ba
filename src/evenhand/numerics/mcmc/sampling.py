"""Run a sampler until it has converged, or has reached its limit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from evenhand.core import limits
from evenhand.core.errors import SettingsError
from evenhand.numerics.mcmc.diagnostics import Diagnostics, diagnose
from evenhand.numerics.threads import one_blas_thread

BATCH = 10  # iterations between chances to report progress and to be interrupted
EXTENSION = 8  # times the first target; a run that needs more has a problem that draws will not mend


class Sampler(Protocol):
    def warm_up(self) -> Iterator[None]:
        """Adapt, pausing now and then."""

    def usual_draws(self) -> int:
        """How many draws a chain is likely to need, once warm."""

    def advance(self, count: int) -> np.ndarray:
        """The next draws: shape (parameters, chains, count)."""


@dataclass(frozen=True)
class Run:
    parameters: np.ndarray  # as the sampler gives them
    quantities: np.ndarray  # what is reported
    diagnostics: Diagnostics  # of the quantities
    limit: int


def run(
    sampler: Sampler,
    reported: Callable[[np.ndarray], np.ndarray],
    draws: int | None,
    max_draws: int | None,
    progress: Callable[[int, int], None],
) -> Run:
    """Sample, adding a quarter while the `reported` quantities have not converged and `max_draws` allows."""
    if draws and max_draws and max_draws < draws:
        raise SettingsError(f"max_draws ({max_draws}) is below draws ({draws}). Raise it.")
    with one_blas_thread():
        for _ in sampler.warm_up():
            progress(0, 1)
        target = draws or sampler.usual_draws()
        limit = max_draws or EXTENSION * target
        target, done, batches = min(target, limit), 0, []
        while True:
            while done < target:
                batches.append(sampler.advance(min(BATCH, target - done)))
                done += batches[-1].shape[2]
                limits.check(batches[-1][..., 0].size * target, limits.MATRIX // 2, "draws to keep", "Lower draws.")
                progress(done, target)
            batches = [np.concatenate(batches, axis=2)]
            quantities = reported(batches[0])
            diagnostics = diagnose(quantities)
            if diagnostics.converged or done >= limit:
                return Run(batches[0], quantities, diagnostics, limit)
            target = min(done + max(done // 4, BATCH), limit)
