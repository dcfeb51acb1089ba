"""The options of `beliefs` and `players`."""

from pydantic import Field

from evenhand.core.options.partworths import DesignOptions
from evenhand.core.options.shared import Scope
from evenhand.core.section import Label, Labels, Section


class BeliefsOptions(DesignOptions, Scope):
    group: str | None = Field(default=None, description="Column with the candidate's group.")
    successes: str | None = Field(default=None, description="Column with the number of good signals.")
    trials: Label | None = Field(default=None, description="Column with the number of signals, or that number.")
    good: dict[str, Labels] = Field(default={}, description="Levels that are good signals, by column.")
    bad: dict[str, Labels] = Field(default={}, description="Bad signals. Default: the other levels of those columns.")
    controls: Labels = Field(default=[], description="Attributes to hold constant.")
    player: str | None = Field(default=None, description="Column of candidates. Default: the player of [ballots].")
    stated: str | None = Field(default=None, description="Column with the stated chance that ability is high.")
    common_signals: bool = Field(default=False, description="Assume that all groups' signals are read alike.")
    anchor: float | None = Field(default=None, gt=0, lt=1, description="Assumed overall share of low ability.")
    paper: bool = Field(
        default=False, description="Keep to Agüero's linear model, and add its constrained fit and Wald tests."
    )


class PlayersOptions(Section):
    game: str | None = Field(default=None, description="Column of games. Default: the cluster.")
    player: str | None = Field(default=None, description="Column of candidates. Default: the player of [ballots].")
