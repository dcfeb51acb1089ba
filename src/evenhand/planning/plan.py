"""A plan, checked and turned into arrays."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evenhand.core.context import Context
from evenhand.core.options.planning import SimulateOptions
from evenhand.core.options.screen import Answer
from evenhand.core.settings import Settings
from evenhand.study.columns import Factor

Codes = dict[str, np.ndarray]  # the level of each attribute or condition, in each profile
ByLevel = dict[str, np.ndarray]  # a number for each level of each attribute


class Joint(NamedTuple):
    """Attributes that restrictions link, and the chance of each combination of their levels."""

    names: list[str]
    chances: np.ndarray


class Shifted(NamedTuple):
    """What is added to the effects where each condition in `when` has the level given."""

    when: dict[str, int]
    effects: ByLevel
    position: float


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A plan's keys, with each attribute's shares, effects and spreads of taste as arrays over its levels."""

    settings: Settings
    options: SimulateOptions
    context: Context
    answer: Answer
    profiles: int
    factors: dict[str, Factor]  # attributes and conditions, with their levels but no rows
    shares: ByLevel
    joints: list[Joint]
    no_ties: list[str]
    effects: ByLevel
    taste_sd: ByLevel
    shifts: list[Shifted]
    between: list[str]
    within: list[str]
    decks: Codes | None = None  # of a fixed set, with shape (decks, tasks, profiles)
    notes: tuple[str, ...] = ()

    @property
    def attributes(self) -> list[str]:
        return list(self.effects)

    @property
    def tasks(self) -> int:
        """Per respondent, over all conditions."""
        each = self.options.tasks if self.options.design == "conjoint" else 1
        return each * math.prod(len(self.factors[name].levels) for name in self.within)

    @property
    def rows_each(self) -> int:
        """Per respondent, vacancy or game. Each player of a game judges all of them."""
        return self.tasks * self.profiles * (self.profiles if self.options.design == "votes" else 1)
