"""A guess in the making, and the finished one."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evenhand.workflows.guess.structure import Table


@dataclass
class Guess:
    """Keys for the study file, and columns that are only suggested.

    Attributes
    ----------
    outcomes
        Other columns that are named like an outcome.
    conditions, traits
        Possible `by` columns, and possible `traits`.
    finer
        Columns that fix the level of an attribute, and so cannot be one.
    """

    keys: dict[str, Any] = field(default_factory=dict)
    outcomes: list[str] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)
    traits: list[str] = field(default_factory=list)
    finer: list[str] = field(default_factory=list)


@dataclass
class Draft:
    """The roles so far, known or guessed, and the columns that have none."""

    table: Table
    roles: dict[str, Any]
    free: list[str]

    def give(self, role: str, name: str | None) -> None:
        if name is not None and role not in self.roles:
            self.roles[role] = name
            self.free.remove(name)

    @property
    def tasks(self) -> np.ndarray | None:
        """Each row's task or, without tasks, its respondent."""
        if size := self.roles.get("profiles_per_task"):
            return np.arange(len(self.table.columns)) // size
        return self.table.groups(self.roles.get("respondent"), self.roles.get("task"))
