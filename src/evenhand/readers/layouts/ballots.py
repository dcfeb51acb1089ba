"""A game as people record it, one row per player, to one row per voter and candidate."""

from collections.abc import Sequence

import polars as pl

from evenhand.core.errors import DataError
from evenhand.core.layouts import Ballots
from evenhand.core.ledger import left_out
from evenhand.readers.layouts.answers import no_answers
from evenhand.readers.reading import CODE, OWN, ROW, Reading, check_rows, without

GAME, PLAYER, TARGET, VOTER = (OWN + name for name in ("game", "player", "target", "voter"))
_NOT_IN_GAME = ~pl.struct(GAME, who=TARGET).is_in(pl.struct(GAME, who=PLAYER).implode())


def unfold_ballots(reading: Reading, keys: Ballots, missing: Sequence[str]) -> Reading:
    """Pair every voter with every other player of the game.

    Columns keep their names for the candidate and take the prefix ``voter_`` for the voter.
    """
    game, player, vote = (reading.name(name) for name in (keys.game, keys.player, keys.voted_against))
    players = reading.frame.with_columns(
        reading.text(game).alias(GAME),
        reading.text(player).str.to_lowercase().alias(PLAYER),
        reading.text(vote).str.to_lowercase().alias(TARGET),
    )
    abstained = _NOT_IN_GAME & pl.col(TARGET).is_in([*no_answers(missing)])
    players = players.with_columns(pl.when(~abstained).then(TARGET))
    _check_ballots(reading, players, game, player, vote)
    check_rows(int((players[GAME].unique_counts().cast(pl.Int64) ** 2).sum()))
    voters_own = [name for name in reading.columns if name.startswith("voter_") and name != vote]
    own = [name for name in reading.columns if name not in (game, vote, *voters_own)]
    if taken := {"ballot", *(f"voter_{name}" for name in own)} & set(reading.columns):
        raise DataError(f"The column name '{min(taken)}' is needed for the unfolded ballots. Rename that column.")
    voters = players.filter(pl.col(TARGET).is_not_null()).select(
        GAME,
        TARGET,
        pl.col(PLAYER).alias(VOTER),
        pl.col(ROW).alias("ballot"),
        pl.col(own).name.prefix("voter_"),
        *(pl.col(CODE + name).alias(f"{CODE}voter_{name}") for name in own if CODE + name in players.columns),
        *voters_own,
        *(CODE + name for name in voters_own if CODE + name in players.columns),
    )
    candidates = without(players, [TARGET, vote, *voters_own])
    frame = (
        voters.join(candidates, on=GAME, maintain_order="left_right")
        .filter(pl.col(VOTER) != pl.col(PLAYER))
        .with_columns((pl.col(TARGET) == pl.col(PLAYER)).cast(pl.Int8).alias(vote))
        .drop(GAME, PLAYER, TARGET, VOTER)
    )
    roles = {"outcome": vote, "outcome_marks": "rejected", "respondent": "ballot", "task": "ballot", "cluster": [game]}
    return reading.then(frame, ledger=left_out("abstained", players.height - voters.height, "ballot"), roles=roles)


def _check_ballots(reading: Reading, players: pl.DataFrame, game: str, player: str, vote: str) -> None:
    faults = (
        (pl.col(GAME).is_null() | pl.col(PLAYER).is_null(), f"'{game}' or '{player}' is blank in {{}}. Fill it in."),
        (pl.struct(GAME, PLAYER).is_duplicated(), "A player has two ballots in {}. Keep one row per player and game."),
        (pl.col(TARGET) == pl.col(PLAYER), f"'{vote}' is a vote against oneself in {{}}. Correct it, or blank it."),
        (
            pl.col(TARGET).is_not_null() & _NOT_IN_GAME,
            f"'{vote}' names no single player of that game in {{}}. Use one value of '{player}', or leave it blank.",
        ),
    )
    masks = players.select(fault.fill_null(False).alias(str(i)) for i, (fault, _) in enumerate(faults))
    for mask, (_, message) in zip(masks, faults):
        if mask.any():
            raise DataError(message.replace("{}", reading.rows_at(mask)))
