"""The keys that a study file lacks, guessed from the table."""

from typing import Any

from evenhand.readers.reading import Reading
from evenhand.study.columns import Columns
from evenhand.workflows.guess import spelling
from evenhand.workflows.guess.answers import guess_answers
from evenhand.workflows.guess.attributes import guess_attributes
from evenhand.workflows.guess.draft import Draft, Guess
from evenhand.workflows.guess.structure import Table

ROLES = ("outcome", "respondent", "task", "profile", "weights", "repeat", "opt_out", "ranked", "duration")


def guess_roles(columns: Columns, known: dict[str, Any]) -> Guess:
    """The keys that `known` lacks, and the columns that are only suggested."""
    taken = [value for key, value in known.items() if key in ROLES and value] + list(known.get("by", ()))
    if "ballots" in known:
        taken.append(known["ballots"]["player"])
    gone = {*map(columns.name, taken), *columns.reading.doubled}
    draft = Draft(Table(columns), dict(known), [name for name in columns.reading.columns if name not in gone])
    guess = Guess()
    guess_answers(draft, guess)
    guess_attributes(draft, guess)
    guess.keys = {key: value for key, value in draft.roles.items() if key not in known}
    return guess


def guess_ballots(reading: Reading) -> dict[str, str] | None:
    """The keys of [ballots], if a column of votes holds the ids of the players."""
    patterns = {
        "game": spelling.GAME,
        "player": (r"^(player|contestant)",),
        "voted_against": (spelling.REJECTS, r"^vote"),
    }
    keys = spelling.named(patterns, reading.columns)
    if len(keys) < len(patterns):
        return None
    votes = reading.text(keys["voted_against"]).drop_nulls().unique()
    return keys if len(votes) > 2 and votes.is_in(reading.text(keys["player"]).implode()).any() else None
