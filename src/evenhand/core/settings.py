"""The study file: which file holds the data, its layout, and the role of each column."""

from typing import Literal

from pydantic import Field

from evenhand.core.options import (
    AmceOptions,
    BeliefsOptions,
    GapsOptions,
    Hypothesis,
    MeansOptions,
    PartworthsOptions,
    RegressOptions,
    Scope,
    TastesOptions,
)
from evenhand.core.plan_options import PowerOptions, SimulateOptions
from evenhand.core.section import FileName, Label, Labels, Section


class Qualtrics(Section):
    """What the header of a Qualtrics export does not show."""

    prefix: str | None = Field(default=None, description="The fields' prefix, if there are several experiments.")
    choices: Labels = Field(default=[], description="The choice questions, in task order.")
    ratings: Labels = Field(default=[], description="The rating questions, by task and then by profile.")
    answers: Labels = Field(default=[], description="The answer that picks each profile, in screen order.")
    opt_out: Labels = Field(default=[], description="Answers that pick no profile.")
    repeats: dict[str, int] = Field(default={}, description="Questions that repeat a task, with that task.")
    swapped: Labels = Field(default=[], description="Those repeats that reverse the profiles.")
    names: dict[str, str] = Field(default={}, description="Attribute names, by the id of a native conjoint column.")


class Wide(Section):
    """One row per respondent. Patterns name columns through {task} and {profile}."""

    attributes: dict[str, str] = Field(description="A pattern for each attribute.")
    outcome: str = Field(description="With {profile}, a value per profile; without, the profile picked.")
    answers: Labels = Field(default=[], description="The answer that picks each profile, in screen order.")
    opt_out: Labels = Field(default=[], description="Answers that pick no profile.")


class Ballots(Section):
    """One row per player, with whom they voted against."""

    game: str = Field(description="Column that tells which players vote together.")
    player: str = Field(description="Column that identifies a player within a game.")
    voted_against: str = Field(description="Column with that id of the player voted against; blank to abstain.")


class Join(Section):
    """A second file, with one row per respondent."""

    data: FileName = Field(description="The file, relative to the study file.")
    on: str = Field(description="Its id column.")
    to: str | None = Field(default=None, description="The id column of the main data. Default: the same name.")
    encoding: str | None = Field(default=None, description="Its encoding. Default: detected.")
    sheet: str | None = Field(default=None, description="Its sheet, or its object in an .rda file.")


class Match(Section):
    """A respondent column to compare with an attribute."""

    column: str = Field(description="The respondent's own value.")
    matches: dict[Label, Label] = Field(default={}, description="The level meant by a value spelled otherwise.")


class Settings(Scope):
    """Every key of a study file."""

    data: FileName | None = Field(default=None, description="The data file, relative to the study file.")
    outcome: str | None = Field(default=None, description="Column with the choice, yes/no answer, rating or rank.")
    outcome_marks: Literal["selected", "rejected", "rank"] = Field(
        default="selected", description="What a 1, or a higher rating, means; with rank, 1 is best."
    )
    outcome_type: Literal["auto", "choice", "yes_no", "rating"] = Field(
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
    numeric: Labels = Field(default=[], description="Attributes that get one slope; all others are categorical.")
    opt_out: str | None = Field(default=None, description="Column that is true on the row for 'none of these'.")
    repeat: str | None = Field(default=None, description="On a repeated task, the task that it repeats.")
    ranked: str | None = Field(default=None, description="With ranks: false where a profile was left unranked.")
    duration: str | None = Field(default=None, description="Column with the time that a respondent took.")
    broken_tasks: Literal["error", "drop"] = Field(
        default="error", description="What to do with forced choices that have no winner or several."
    )
    missing: Labels = Field(default=[], description="Outcomes and numbers that mean no answer, such as -99.")
    encoding: str | None = Field(default=None, description="Encoding of a text file. Default: detected.")
    decimal: Literal[".", ","] | None = Field(default=None, description="Decimal mark, where the data leave doubt.")
    sheet: str | None = Field(default=None, description="Sheet of a workbook, or object of an .rda file.")
    title: str | None = Field(default=None, description="Heading of the report.")
    simulated: bool = Field(default=False, description="Label all output as simulated.")

    levels: dict[str, Labels] = Field(default={}, description="Order of a column's levels; the first is the reference.")
    keep: dict[str, Labels] = Field(default={}, description="Values of the rows to keep, by column.")
    never_together: list[dict[str, Labels]] = Field(default=[], description="Levels that the design kept apart.")
    attribute_order: dict[str, str] = Field(default={}, description="Column with each attribute's row on the screen.")
    same_as_me: dict[str, Match | str] = Field(default={}, description="A respondent column to match, by attribute.")
    labels: dict[str, str] = Field(default={}, description="Display names of columns.")
    level_labels: dict[str, dict[Label, str]] = Field(default={}, description="Display names of levels, by column.")
    hypotheses: list[Hypothesis] = Field(default=[], description="Claims that partworths gives a probability.")

    qualtrics: Qualtrics | None = None
    wide: Wide | None = None
    ballots: Ballots | None = None
    join: Join | None = None

    amce: AmceOptions | None = None
    means: MeansOptions | None = None
    partworths: PartworthsOptions | None = None
    tastes: TastesOptions | None = None
    beliefs: BeliefsOptions | None = None
    gaps: GapsOptions | None = None
    regress: RegressOptions | None = None
    simulate: SimulateOptions | None = None
    power: PowerOptions | None = None
