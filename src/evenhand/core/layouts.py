"""The keys that say where the data are, and how they are laid out."""

from typing import Literal

from pydantic import Field

from evenhand.core.section import FileName, IfGiven, Label, Labels, Section


class Answers(Section):
    """What the answers to a choice question mean."""

    answers: Labels = Field(default=[], description="The answer that picks each profile, in screen order.")
    opt_out: Labels = Field(default=[], description="Answers that pick no profile.")
    tie: Labels = Field(default=[], description="Answers that call the profiles equally good.")


class Qualtrics(Answers):
    """What the header of a Qualtrics export does not show."""

    prefix: str | None = Field(default=None, description="The fields' prefix, if there are several experiments.")
    choices: Labels = Field(default=[], description="The choice questions, in task order, or the one that loops.")
    ratings: Labels = Field(default=[], description="The rating questions, by task and then by profile.")
    repeats: dict[str, int] = Field(default={}, description="Questions that repeat a task, with that task.")
    swapped: Labels = Field(default=[], description="Those repeats that reverse the profiles.")
    names: dict[str, str] = Field(default={}, description="Attribute names, by the id of a native conjoint column.")


class Wide(Answers):
    """One row per respondent, or per task. Patterns name columns through {task}, {profile} and other codes."""

    attributes: dict[str, str] = Field(default={}, description="A pattern for each attribute that is not joined.")
    outcome: str = Field(description="A value for each profile; or, if it alone lacks {profile}, the profile picked.")
    codes: dict[str, dict[Label, Label]] = Field(
        default={}, description="The label of each code in the column names, by the placeholder that it fills."
    )


class Ballots(Section):
    """One row per player, with whom they voted against."""

    game: str = Field(description="Column that tells which players vote together.")
    player: str = Field(description="Column that identifies a player within a game.")
    voted_against: str = Field(description="Column with that id of the player voted against; blank to abstain.")


class Join(Section):
    """A second file, with one row for each respondent, or for each task or profile of a design."""

    data: FileName = Field(description="The file, relative to the study file.")
    on: Labels = Field(min_length=1, description="Its id column, or the columns that together identify a row.")
    to: Labels | None = Field(default=None, description="Those columns in the main data. Default: the same names.")
    encoding: str | None = Field(default=None, description="Its encoding. Default: detected.")
    sheet: str | None = Field(default=None, description="Its sheet, or its object in an .rda file.")


class Source(Section):
    """The keys of a study file that find and read its data."""

    data: FileName | dict[str, FileName] | None = Field(
        default=None, description="The data file, relative to the study file; or several to stack, each under a name."
    )
    missing: Labels = Field(default=[], description="Values that mean no answer, such as -99.")
    encoding: str | None = Field(default=None, description="Encoding of a text file. Default: detected.")
    decimal: Literal[".", ","] | None = Field(default=None, description="Decimal mark, where the data leave doubt.")
    sheet: str | None = Field(default=None, description="Sheet of a workbook, object of an .rda, or file of a zip.")
    qualtrics: IfGiven[Qualtrics] = None
    wide: IfGiven[Wide] = None
    ballots: IfGiven[Ballots] = None
    join: IfGiven[Join] = None
