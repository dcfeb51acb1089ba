"""Tell a fixed set of vignettes or choice tasks from fresh draws.

Shuffle each attribute among the items shown. If they were drawn afresh, the shuffled ones are as likely to be new as
one more draw would be, and that chance is the share of items that were shown only once (Good 1953). In a fixed set
almost none was shown only once, and yet shuffling makes many new ones.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from evenhand.numerics.clusters import Clusters
from evenhand.study.columns import Factor
from evenhand.study.randomisation.content import SEED, Shown, distinct, fingerprints, values_of
from evenhand.study.randomisation.restrictions import Rule, breaking

SHUFFLES = 1024
AS_VARIED = 0.95  # of the expected number of different items; chance seldom gives fewer
ANY = 1e12  # as good as infinitely many combinations
# Attributes that are merely associated make new items too, but not this many times as often as one more draw would.
RATIO = 4
LEAST_NEW = 0.05  # a set that lacks a smaller share of all combinations is as good as the full factorial
STANDARD_ERRORS = 4
# A design shows its items about equally often, so their effective number is at least this share of their number. In
# records that no one designed, such as a shop's prices, a few items are common and most are rare.
EVENNESS = 0.4
# Any fixed set can be described by bans. It is taken for one if that takes more of them than this, and more than one
# for every ITEMS_PER_RULE items: a real design has a few bans, and leaves many profiles.
FEW_RULES, ITEMS_PER_RULE = 3, 10
# If each item was shown m times, ignoring the set understates a variance by about 1 + (m - 1) r, where r is the share
# of the outcome's variance that the items hold beyond their attributes' effects, seldom above a tenth.
FEW_ITEMS, MANY_SHOWINGS = 200, 5

Unit = Literal["profile", "task"]


@dataclass(frozen=True)
class FixedSet:
    """The profiles (vignettes), or the whole choice tasks, came from a list that was made beforehand.

    Attributes
    ----------
    codes
        Each row's item: its vignette, or its task whatever the order of the profiles.
    profiles
        Each row's vignette, which is its item unless the items are tasks.
    size
        The number of items.
    showings
        How often an item was shown, on average.
    sets
        Each row's task, if the items are vignettes that compete in it.
    """

    unit: Unit
    codes: np.ndarray
    profiles: np.ndarray
    size: int
    showings: float
    sets: np.ndarray | None

    @property
    def is_small(self) -> bool:
        """Whether it matters to an estimate which items were chosen. If not, they are as good as fresh draws."""
        return self.size <= FEW_ITEMS or self.showings >= MANY_SHOWINGS

    def as_second_way(self, clusters: Clusters) -> Clusters:
        """The sample's clusters with the item as a second way, unless they have two already."""
        if len(clusters.ways) > 1:
            return clusters
        return replace(Clusters.of(clusters.ways[0], self.codes), sets=self.sets)


def may_be_fixed(first: Shown, unit: Unit) -> bool:
    """Whether the first items are less varied than even draws from all M combinations: M (1 - exp(-n / M)) of n."""
    prints = first.tasks if unit == "task" else first.profiles
    combinations = math.prod(float(len(each.levels)) if isinstance(each, Factor) else ANY for each in first.attributes)
    if unit == "task":
        size = min(int(first.sizes[0]), 12)  # so that the power does not overflow
        combinations = max(min(combinations, ANY) ** size / math.factorial(size), combinations)
    combinations = min(combinations, ANY)
    expected = -combinations * math.expm1(-len(prints) / combinations)
    return distinct(prints) < AS_VARIED * expected


def is_fixed(shown: Shown, unit: Unit, declared: Sequence[Rule], detect: Callable[[], list[Rule]]) -> bool:
    """Whether items are missing beyond what chance and a few restrictions explain.

    Parameters
    ----------
    detect
        Gives the undeclared restrictions that the rows would show if they were fresh draws.
    """
    prints = shown.tasks if unit == "task" else shown.profiles[shown.real]
    seen, times = np.unique(prints, return_counts=True)
    chance_of_new = np.count_nonzero(times == 1) / len(prints)
    limit = LEAST_NEW + RATIO * chance_of_new + STANDARD_ERRORS * np.sqrt(LEAST_NEW / len(prints))
    effective = len(prints) ** 2 / (times @ times)
    if limit >= 1 or effective < EVENNESS * len(seen):
        return False
    columns = _shuffled(shown, unit)
    profiles = fingerprints(columns, columns[0].shape)
    # Many designs redraw a task with two identical profiles.
    possible = (np.diff(np.sort(profiles, axis=1), axis=1) != 0).all(axis=1)
    shuffled = profiles.sum(axis=1)
    new = seen[np.searchsorted(seen, shuffled).clip(max=len(seen) - 1)] != shuffled

    def too_many_new() -> bool:
        return bool(new[possible].sum() > limit * possible.sum())

    if not too_many_new():
        return False
    found = detect()
    factors = [each for each in shown.attributes if isinstance(each, Factor)]
    if _bans(found, factors, shown.rows[shown.real]) > max(FEW_RULES, distinct(shown.profiles) / ITEMS_PER_RULE):
        return True
    if factors:
        levels = [own for each, own in zip(shown.attributes, columns) if isinstance(each, Factor)]
        broken = breaking([*declared, *found], factors, levels) & (levels[0] >= 0)
        possible &= ~broken.any(axis=1)
    return too_many_new()


def determines(finer: Factor, coarser: Factor, rows: np.ndarray | slice) -> bool:
    """Whether each level of one factor comes with a single level of another that varies, as a name does with a race."""
    own, other = finer.codes[rows], coarser.codes[rows]
    level = np.zeros(len(finer.levels) + 1, other.dtype)
    level[own] = other
    return bool((level[own] == other).all() and other.min(initial=other.max(initial=0)) < other.max(initial=0))


def _shuffled(shown: Shown, unit: Unit) -> list[np.ndarray]:
    """For each attribute, its values in items that take every attribute from another: shape (SHUFFLES, profiles).

    A task gives an attribute for all its profiles, so that a ban on ties is kept. Only the commonest size is shuffled.
    """
    if unit == "task":
        size = np.bincount(shown.sizes).argmax()
        items = shown.rows[shown.starts[shown.sizes == size], None] + np.arange(size)
    else:
        items = shown.rows[shown.real, None]
    donors = np.random.default_rng(SEED).integers(len(items), size=(len(shown.attributes), SHUFFLES))
    return [values_of(each)[items[own]] for each, own in zip(shown.attributes, donors)]


def _bans(rules: Sequence[Rule], factors: Sequence[Factor], rows: np.ndarray) -> int:
    """The number of rules, less those that only say that one attribute is nested in another."""

    def nested(rule: Rule) -> bool:
        own = [factor for factor in factors if factor.name in rule]
        return len(own) == 2 and (determines(own[0], own[1], rows) or determines(own[1], own[0], rows))

    return sum(not nested(rule) for rule in rules)
