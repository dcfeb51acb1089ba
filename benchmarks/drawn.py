"""Simulated studies of many designs, with their true effects. They are written apart from `simulate`."""

from itertools import product

import numpy as np
import polars as pl
from scipy.special import expit

import evenhand as eh

ROLES = {"outcome": "y", "respondent": "id", "task": "task"}


def names(sizes):
    return [f"a{j}" for j in range(len(sizes))]


def study(table, sizes, **keys):
    return eh.Study(table, **ROLES, attributes=names(sizes), **keys)


def partworths(sizes, step=0.3):
    """Effects that rise with the level, in turn up and down."""
    return [np.arange(size) * step * (-1) ** j for j, size in enumerate(sizes)]


def utility(levels, effects):
    """Of profiles whose last axis holds a level of each attribute."""
    return sum(own[levels[..., j]] for j, own in enumerate(effects))


def random_levels(rng, sizes, *shape):
    return rng.integers(0, sizes, (*shape, len(sizes)))


def frame(levels, y, **more):
    """The long table of `levels` (respondents, tasks, profiles, attributes); other arrays broadcast to `y`."""
    who, task, profile = np.indices(y.shape)
    columns = {"id": who, "task": task + 1, "profile": profile + 1, "y": y, **more}
    columns |= {f"a{j}": levels[..., j] for j in range(levels.shape[-1])}
    return pl.DataFrame({name: np.broadcast_to(values, y.shape).ravel() for name, values in columns.items()})


def with_total(rng, sizes, *shape):
    """Levels of attributes drawn at random, then a last one that is their sum in bands, blurred: a plan's cost."""
    levels = random_levels(rng, sizes, *shape)
    total = levels.sum(axis=-1) + rng.normal(0, 0.5, shape)
    band = np.digitize(total, (sum(sizes) - len(sizes)) * np.array([0.3, 0.5, 0.7]))
    return np.concatenate([levels, band[..., None]], axis=-1)


def choices(rng, utilities):
    """One pick along the last axis, by the logit."""
    noisy = utilities + rng.gumbel(size=utilities.shape)
    return (noisy == noisy.max(axis=-1, keepdims=True)).astype(int)


def efficient_set(rng, sizes, count, tries=30):
    """The most D-efficient of some sets of vignettes in which each attribute is balanced."""

    def log_determinant(levels):
        dummies = [np.eye(size)[levels[:, j], bool(j) :] for j, size in enumerate(sizes)]
        return np.linalg.slogdet(np.hstack(dummies).T @ np.hstack(dummies))[1]

    sets = (np.column_stack([rng.permutation(np.arange(count) % size) for size in sizes]) for _ in range(tries))
    return max(sets, key=log_determinant)


def decks(rng, sizes, count, respondents=600, each=10, vignette_sd=0.0):
    """Ratings of a fixed set of vignettes, dealt into decks."""
    vignettes = efficient_set(rng, sizes, count)
    shown = np.arange(count).reshape(-1, each)[rng.integers(count // each, size=respondents), :, None]
    y = utility(vignettes, partworths(sizes))[shown] + rng.normal(0, vignette_sd, count)[shown]
    y = y + rng.normal(size=(respondents, 1, 1)) + rng.normal(0, 1.5, shown.shape)
    return frame(vignettes[shown], y)


def fixed_pairs(rng, sizes, count, respondents=300, first_side=0.0):
    """Choices in the same pairs for everyone."""
    levels = np.broadcast_to(random_levels(rng, sizes, count, 2), (respondents, count, 2, len(sizes)))
    return frame(levels, choices(rng, utility(levels, partworths(sizes)) + np.array([first_side, 0])))


def arms_by_ties(rng, sizes, effects, respondents=600, tasks=6, taste_sd=0.0):
    """Equal tastes in two arms, of which the second never ties on the first attribute."""
    levels, arm = random_levels(rng, sizes, respondents, tasks, 2), np.arange(respondents) % 2
    apart = (levels[..., 0, 0] + rng.integers(1, sizes[0], (respondents, tasks))) % sizes[0]
    levels[arm == 1, :, 1, 0] = apart[arm == 1]
    return frame(levels, with_tastes(rng, levels, effects, taste_sd), arm=arm[:, None, None])


def restricted(rng, sizes, banned, *shape):
    """Levels that are redrawn while `banned` holds of them."""
    levels = random_levels(rng, sizes, *shape)
    while (again := banned(levels)).any():
        levels[again] = random_levels(rng, sizes, again.sum())
    return levels


def with_tastes(rng, levels, effects, taste_sd):
    """Choices, when respondents differ normally in their taste for the second level of the first attribute."""
    own = rng.normal(0, taste_sd, (len(levels), 1, 1)) * (levels[..., 0] == 1)
    return choices(rng, utility(levels, effects) + own)


def pair_chances(effects, taste_sd=0.0):
    """The true chance that each profile beats each other, under `with_tastes`: an axis for each attribute of each."""
    sizes = [len(own) for own in effects]
    levels = np.array(list(product(*map(range, sizes))))
    tastes, weights = np.polynomial.hermite_e.hermegauss(21 if taste_sd else 1)
    utilities = utility(levels, effects) + taste_sd * np.outer(tastes, levels[:, 0] == 1)
    wins = np.average(expit(utilities[:, :, None] - utilities[:, None, :]), axis=0, weights=weights)
    return wins.reshape(sizes + sizes)


def pair_means(effects, taste_sd=0.0):
    """Each level's true chance of winning a pair, with all levels drawn evenly and independently."""
    chances = pair_chances(effects, taste_sd)
    return [np.moveaxis(chances, j, 0).reshape(len(own), -1).mean(axis=1) for j, own in enumerate(effects)]


def with_truth(table, values, against_first=True):
    """A result's table, with the true value of each level of each attribute in the column `truth`."""
    truth = [
        values[int(attribute[1:])][int(level)] - against_first * values[int(attribute[1:])][0]
        for attribute, level in table.select("attribute", "level").rows()
    ]
    return table.with_columns(truth=pl.Series(truth, dtype=pl.Float64))
