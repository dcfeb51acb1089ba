"""The study file: which file holds the data, its layout, and the role of each column."""

from typing import Literal

from pydantic import Field

from evenhand.core.layouts import Source
from evenhand.core.options.beliefs import BeliefsOptions
from evenhand.core.options.camps import CampsOptions
from evenhand.core.options.design import DesignOptions
from evenhand.core.options.gaps import GapsOptions
from evenhand.core.options.marginal import AmceOptions, MeansOptions
from evenhand.core.options.partworths import Hypothesis, PartworthsOptions
from evenhand.core.options.planning import PowerOptions, SimulateOptions
from evenhand.core.options.regress import RegressOptions
from evenhand.core.options.report import FindingsOptions
from evenhand.core.options.screen import ScreenOptions
from evenhand.core.options.shared import Scope
from evenhand.core.options.tastes import TastesOptions
from evenhand.core.options.who import DisagreementOptions, ModeratorsOptions
from evenhand.core.preparation import Keep, Recode
from evenhand.core.section import IfGiven, Label, Labels, Section


class Match(Section):
    """A respondent column to compare with an attribute."""

    column: str = Field(description="The respondent's own value.")
    matches: dict[Label, Label] = Field(default={}, description="The level meant by a value spelled otherwise.")


class Settings(Scope, Source):
    """Every key of a study file."""

    outcome: str | None = Field(default=None, description="Column with the choice, yes/no answer, rating or rank.")
    outcome_marks: Literal["selected", "rejected", "rank"] = Field(
        default="selected", description="What a 1, or a higher rating, means; with rank, 1 is best."
    )
    outcome_type: Literal["auto", "choice", "yes_no", "rating", "chance"] = Field(
        default="auto", description="Kind of outcome, where the data leave doubt."
    )
    respondent: str | None = Field(default=None, description="Column of survey takers, vacancies, voters or runs.")
    independent_rows: bool = Field(default=False, description="No respondent gave more than one answer.")
    task: str | None = Field(default=None, description="Column of tasks; need only be unique within a respondent.")
    profiles_per_task: int | None = Field(
        default=None, ge=2, description="Without a task column: this many consecutive rows form a task."
    )
    profile: str | None = Field(default=None, description="Column with the place on the screen.")
    attributes: Labels = Field(default=[], description="Columns that describe a profile.")
    numeric: Labels = Field(default=[], description="Attributes and traits that get one slope.")
    protected: Labels = Field(default=[], description="The attributes whose effects are discrimination.")
    traits: Labels = Field(default=[], description="Respondents' columns that may explain who does it.")
    opt_out: str | None = Field(default=None, description="Column that is true on the row for 'none of these'.")
    repeat: str | None = Field(default=None, description="On a repeated task, the task that it repeats.")
    ranked: str | None = Field(default=None, description="With ranks: false where a profile was left unranked.")
    duration: str | None = Field(default=None, description="Column with the time that a respondent took.")
    row_numbers: str | None = Field(default=None, description="Column with each row's number in the original file.")
    broken_tasks: Literal["error", "drop"] = Field(
        default="error", description="What to do with forced choices that have no winner or several."
    )
    title: str | None = Field(default=None, description="Heading of the report.")
    simulated: bool = Field(default=False, description="Label all output as simulated.")

    levels: dict[str, Labels] = Field(default={}, description="Order of a column's levels; the first is the reference.")
    reference: dict[str, Label] = Field(default={}, description="The level that others are compared with, by column.")
    recode: dict[str, Recode] = Field(default={}, description="New columns, made by merging or cutting others.")
    keep: Keep = Field(default={}, description="Values or range of the rows to keep, by column.")
    never_together: list[dict[str, Labels]] = Field(default=[], description="Levels that the design kept apart.")
    attribute_order: dict[str, str] = Field(default={}, description="Column with each attribute's row on the screen.")
    same_as_me: dict[str, Match | str] = Field(default={}, description="A respondent column to match, by attribute.")
    labels: dict[str, str] = Field(default={}, description="Display names of columns.")
    level_labels: dict[str, dict[Label, str]] = Field(default={}, description="Display names of levels, by column.")
    hypotheses: list[Hypothesis] = Field(default=[], description="Claims that partworths gives a probability.")

    design: DesignOptions = DesignOptions()
    findings: IfGiven[FindingsOptions] = None
    amce: IfGiven[AmceOptions] = None
    means: IfGiven[MeansOptions] = None
    partworths: IfGiven[PartworthsOptions] = None
    disagreement: IfGiven[DisagreementOptions] = None
    moderators: IfGiven[ModeratorsOptions] = None
    tastes: IfGiven[TastesOptions] = None
    camps: IfGiven[CampsOptions] = None
    beliefs: IfGiven[BeliefsOptions] = None
    gaps: IfGiven[GapsOptions] = None
    regress: IfGiven[RegressOptions] = None
    simulate: IfGiven[SimulateOptions] = None
    power: IfGiven[PowerOptions] = None
    screen: IfGiven[ScreenOptions] = None
