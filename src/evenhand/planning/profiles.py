"""Draw what respondents are shown: profiles, fixed decks of them, and conditions."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from evenhand.core import limits
from evenhand.core.errors import SettingsError, listing
from evenhand.planning.balance import evenly
from evenhand.planning.plan import Codes, Joint, Plan

REDRAWS = 10_000  # of a tied profile; a design that needs more has next to no task without a tie
DECKS_TRIED = 200  # random fixed sets, of which the most efficient is kept
LEAST_EIGENVALUE = 1e-8  # of X'X; a smaller one is the rounding error of zero
DECK_CELLS = 2_000_000  # profiles times levels in a fixed set; one so large is as good as fresh draws


def fresh_profiles(plan: Plan, shape: tuple[int, ...], rng: np.random.Generator) -> Codes:
    """Profiles drawn independently, but for `no_ties`. The last axis holds those of one task."""
    codes: Codes = {}
    for joint in plan.joints:
        cells = _cells(joint, shape, rng)
        if distinct := [name for name in joint.names if name in plan.no_ties]:
            cells = _untied(cells, joint, distinct, rng)
        codes |= _levels(joint, cells)
    return codes


def fixed_decks(plan: Plan) -> Codes:
    """A fixed set of tasks, the same in every run: of many random sets, the one with the largest determinant of X'X.

    That is the D-criterion for main effects (Kuhfeld, Tobias and Garratt 1994), taken at zero effects. Where profiles
    compete, only their differences within a task count.
    """
    shape, rng = (plan.options.decks, plan.tasks, plan.profiles), np.random.default_rng([plan.options.seed, 1])
    width = sum(len(plan.shares[name]) for name in plan.attributes)
    limits.check(math.prod(shape) * width, DECK_CELLS, "profiles times levels in the decks", "Remove decks.")
    columns = list(_used_levels(plan))

    def efficiency(codes: Codes) -> tuple[int, float]:
        x = np.stack([codes[name] == level for name, level in columns], axis=-1).astype(float)
        x -= x.mean(axis=2 if plan.answer in ("pick", "rank") else (0, 1, 2), keepdims=True)
        x = x.reshape(-1, len(columns))
        values = np.linalg.eigvalsh(x.T @ x)
        values = values[values > LEAST_EIGENVALUE]
        return len(values), float(np.log(values).sum())

    best = max((fresh_profiles(plan, shape, rng) for _ in range(DECKS_TRIED)), key=efficiency)
    if efficiency(best)[0] < len(columns):
        raise SettingsError(
            f"A fixed set of {shape[0] * shape[1]:,} tasks cannot tell the {len(columns)} effects apart. "
            "Plan more decks or tasks."
        )
    return best


def from_decks(decks: Codes, respondents: int, rng: np.random.Generator) -> tuple[np.ndarray, Codes]:
    """Each respondent's deck, and its tasks in random order. The decks are used equally often."""
    count, tasks, _ = next(iter(decks.values())).shape
    deck, order = evenly(count, (respondents,), rng), evenly(tasks, (respondents, tasks), rng)
    return deck, {name: levels[deck[:, None], order] for name, levels in decks.items()}


def conditions(plan: Plan, rng: np.random.Generator) -> Codes:
    """Respondents fill the arms in exact proportion, and meet the conditions within in random order."""
    codes: Codes = {}
    respondents = plan.options.respondents
    if plan.between:
        arms = _combinations(plan, plan.between)
        shares = np.prod([plan.shares[name][arm] for name, arm in zip(plan.between, arms.T)], axis=0)
        places = (rng.permutation(respondents) + 0.5) / respondents
        codes |= zip(plan.between, arms[np.searchsorted(np.cumsum(shares), places)].T[:, :, None, None])
    if plan.within:
        blocks = _combinations(plan, plan.within)
        codes |= zip(plan.within, blocks.T[:, evenly(len(blocks), (respondents, plan.tasks), rng), None])
    return codes


def _combinations(plan: Plan, names: list[str]) -> np.ndarray:
    return np.array(list(product(*(range(len(plan.shares[name])) for name in names))))


def _used_levels(plan: Plan) -> Iterator[tuple[str, int]]:
    """Each level that can be drawn, but for the references."""
    for name in plan.attributes:
        yield from ((name, int(level)) for level in np.flatnonzero(plan.shares[name])[1:])


def _cells(joint: Joint, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    return rng.choice(joint.chances.size, shape, p=joint.chances.ravel() if np.ptp(joint.chances) else None)


def _levels(joint: Joint, cells: np.ndarray) -> Codes:
    return dict(zip(joint.names, np.unravel_index(cells, joint.chances.shape) if len(joint.names) > 1 else [cells]))


def _untied(cells: np.ndarray, joint: Joint, distinct: list[str], rng: np.random.Generator) -> np.ndarray:
    """Draw a profile again while it ties with an earlier one, as survey software does, and shuffle the places."""
    tasks = cells.reshape(-1, cells.shape[-1])
    for place in range(1, tasks.shape[1]):
        tied = np.arange(len(tasks))
        for _ in range(REDRAWS):
            levels = _levels(joint, tasks[tied, : place + 1])
            tied = tied[np.any([levels[name][:, :-1] == levels[name][:, -1:] for name in distinct], axis=(0, 2))]
            if not len(tied):
                break
            tasks[tied, place] = _cells(joint, tied.shape, rng)
        else:
            raise SettingsError(f"Some tasks cannot avoid a tie on {listing(distinct)}. Loosen no_ties or the rules.")
    return rng.permuted(tasks, axis=1).reshape(cells.shape)
