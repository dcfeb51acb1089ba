"""Columns from a second file: facts about respondents, or the profiles of a design."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from evenhand.core.errors import DataError, SettingsError, counted, listing
from evenhand.core.files import expanded
from evenhand.core.labels import folded, natural_order
from evenhand.core.layouts import Join
from evenhand.core.ledger import LeftOut, left_out
from evenhand.core.settings import Settings
from evenhand.readers.formats import read_table
from evenhand.readers.layouts.answers import no_answers
from evenhand.readers.layouts.qualtrics_export import without_container
from evenhand.readers.reading import AS_NAMED, CODE, OWN, ROW, Reading, as_ids, with_names, without

MATCHED = OWN + "matched"


@dataclass(frozen=True)
class SecondFile:
    name: str
    reading: Reading
    on: list[str]  # its key columns
    to: list[str]  # and those of the main data

    @classmethod
    def open(cls, keys: Join, folder: Path) -> "SecondFile":
        if keys.to and len(keys.to) != len(keys.on):
            raise SettingsError("Under [join], on and to must list as many columns, in the same order.")
        reading = without_container(read_table(folder / expanded(keys.data), keys.encoding, keys.sheet))
        return cls(keys.data, reading, [reading.name(name) for name in keys.on], keys.to or keys.on)

    def fits(self, reading: Reading) -> bool:
        """Whether the data have the key columns already; `task` and `profile` may come only with unfolding."""
        return all(map(reading.has, self.to))

    def profiles(self) -> list[str]:
        """The profiles of a task, if the file has a row for each."""
        column = dict(zip(map(folded, self.to), self.on)).get("profile")
        return natural_order(self.reading.text(column).drop_nulls().unique()) if column else []


def joined(reading: Reading, second: SecondFile, settings: Settings) -> Reading:
    """Add the second file's columns. A row without a match gets blanks, or is left out if it would lack attributes.

    A file that is joined to tasks or profiles is taken to hold attributes.
    """
    pairs = [_key_pair(reading, to, second.reading, on, settings) for to, on in zip(second.to, second.on)]
    ours, theirs = (pl.DataFrame({f"{OWN}key {i}": key for i, key in enumerate(side)}) for side in zip(*pairs))
    _refuse_repeated_ids(second, theirs)
    added = [name for name in second.reading.columns if name not in second.on]
    renamed = _renamed(reading, second, added, settings)
    right = without(second.reading.frame, [ROW, *second.on])
    right = with_names(right, renamed).with_columns(*theirs, pl.lit(True).alias(MATCHED))
    frame = reading.frame.hstack(ours).join(right, on=ours.columns, how="left", maintain_order="left")
    unmatched = frame[MATCHED].is_null()
    if unmatched.all():
        raise DataError(
            f"No id in {listing(second.on)} of '{second.name}' occurs in the data. Check the keys of [join]."
        )
    if opt_out := reading.roles.get("opt_out"):  # a design has no row for "none of these"
        unmatched &= ~frame[opt_out]
    notes = [f"The column '{old}' of '{second.name}' is now '{new}'." for old, new in renamed.items()]
    ledger: tuple[LeftOut, ...] = ()
    if "task" in reading.roles or set(map(folded, added)) & set(map(folded, settings.attributes)):
        frame = frame.filter(~unmatched)
        ledger = left_out(f"'{second.name}' has no row with the attributes", int(unmatched.sum()))
    elif unmatched.any():
        ids = counted(ours.filter(unmatched).n_unique(), "id")
        notes.append(f"'{second.name}' has no row for {ids}, whose added columns are blank.")
    return reading.then(
        frame.drop(MATCHED, *ours.columns),
        *second.reading.notes,
        *notes,
        ledger=ledger,
        inputs=reading.inputs + second.reading.inputs,
        doubled=reading.doubled | second.reading.doubled,
        semicolons=reading.semicolons or second.reading.semicolons,
        order_lost=reading.order_lost | second.reading.order_lost,
    )


def _refuse_repeated_ids(second: SecondFile, keys: pl.DataFrame) -> None:
    twice = keys.is_duplicated() & keys.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    if twice.any():
        raise DataError(
            f"'{second.name}' repeats an id of {listing(second.on)} in {second.reading.rows_at(twice)}. Keep one row "
            "for each, or list under on all the columns that together identify a row."
        )


def _key_pair(main: Reading, to: str, second: Reading, on: str, settings: Settings) -> tuple[pl.Series, pl.Series]:
    """A key in both files, as text. It may be a label in one and the code behind that label in the other."""
    ours, theirs = _spellings(main, main.name(to), settings), _spellings(second, on, settings)
    pairs = [(our, their) for our in ours for their in theirs]
    return pairs[0] if len(pairs) == 1 else max(pairs, key=lambda pair: pair[0].is_in(pair[1].implode()).sum())


def _spellings(reading: Reading, name: str, settings: Settings) -> list[pl.Series]:
    """A key column, then any codes behind it; null where no id was given."""
    present = [column for column in (name, AS_NAMED + name, CODE + name) if column in reading.frame.columns]
    spellings = [as_ids(reading.frame[column]) for column in present]
    blank = list(no_answers(settings.missing))
    return [ids.set(ids.str.to_lowercase().is_in(blank).fill_null(False), None) for ids in spellings]


def _renamed(reading: Reading, second: SecondFile, added: list[str], settings: Settings) -> dict[str, str]:
    """New names for the columns that both files have. It must not matter which is meant."""
    both = [name for name in added if name in reading.columns]
    mentioned = set(_words([settings.model_dump(exclude_unset=True, exclude={"join"}), dict(reading.roles)]))
    if used := [name for name in both if folded(name) in mentioned]:
        raise DataError(f"Both data files have the columns {listing(used)}. Rename or remove them in '{second.name}'.")
    return {name: f"joined_{name}" for name in both}


def _words(value: object) -> list[str]:
    """Every key and text in nested settings, folded."""
    if isinstance(value, dict):
        return _words([*value, *value.values()])
    if isinstance(value, list):
        return [word for each in value for word in _words(each)]
    return [folded(value)] if isinstance(value, str) else []
