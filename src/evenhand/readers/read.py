"""From a file or frame in any layout to one row per profile."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from evenhand.core.errors import DataError, EvenhandError, SettingsError, listing
from evenhand.core.labels import folded
from evenhand.core.settings import Settings
from evenhand.readers.formats import read_table
from evenhand.readers.joining import SecondFile, joined
from evenhand.readers.layouts.qualtrics_export import without_container
from evenhand.readers.reading import SOURCE, Reading
from evenhand.readers.stacking import refuse_absent, refuse_file_twice, refuse_mixed_coding, stack, with_source

# The keys that decide how a file is read; a change to any other needs no second reading.
READING_KEYS = frozenset({"data", "encoding", "sheet", "qualtrics", "wide", "ballots", "join", "missing"})


def read(source: Any, settings: Settings, folder: Path) -> Reading:
    """Read `source` as `settings` describe it: a path, a frame, or several of them by name, to be stacked.

    The file to join is relative to `folder`.
    """
    if sum(layout is not None for layout in (settings.qualtrics, settings.wide, settings.ballots)) > 1:
        raise SettingsError("Give only one of [qualtrics], [wide] and [ballots]: each is a layout of the data.")
    second = SecondFile.open(settings.join, folder) if settings.join else None
    if isinstance(source, Mapping):
        reading = _read_stack({str(name): each for name, each in source.items()}, second, settings)
    else:
        reading = _long(_table(source, settings), second, settings)
    check_reading(reading, settings)
    return reading


def check_reading(reading: Reading, settings: Settings) -> None:
    """Refuse what is wrong with a reading only once its columns have these roles. New roles need a new check."""
    _check_order(reading, settings)
    if not reading.stacked:
        return
    needed = [settings.outcome, settings.respondent, settings.task, settings.weights, *settings.attributes]
    for column in filter(None, needed):
        refuse_absent(reading.heads, column)
    declared = set(map(folded, [*settings.levels, *settings.recode]))
    for column in filter(None, [settings.outcome, *settings.attributes, *settings.by]):
        if folded(column) not in declared and column != SOURCE:
            refuse_mixed_coding(reading.heads, column, as_numbers=column in (settings.outcome, *settings.numeric))


def _table(source: Any, settings: Settings) -> Reading:
    return without_container(read_table(source, settings.encoding, settings.sheet))


def _long(reading: Reading, second: SecondFile | None, settings: Settings) -> Reading:
    """Unfold, and join as soon as the keys are there, since the second file may hold some of the wide columns."""
    if second and second.fits(reading):
        reading, second = joined(reading, second, settings), None
    reading = _unfolded(reading, second, settings)
    return joined(reading, second, settings) if second else reading


def _unfolded(reading: Reading, second: SecondFile | None, settings: Settings) -> Reading:
    """Each layout's module is imported when it is needed, so that a long table pays for none."""
    if settings.wide:
        from evenhand.readers.layouts.wide import unfold_wide

        return unfold_wide(reading, settings.wide, settings, second.profiles() if second else [])
    if settings.ballots:
        from evenhand.readers.layouts.ballots import unfold_ballots

        return unfold_ballots(reading, settings.ballots, settings.missing)
    if not settings.qualtrics and _is_long(reading, settings):
        return reading
    from evenhand.readers.layouts.qualtrics import unfold_export

    return unfold_export(reading, settings)


def _is_long(reading: Reading, settings: Settings) -> bool:
    """Whether the outcome and attributes are columns already, whatever other columns look like fields."""
    if not settings.outcome or not settings.attributes:
        return False
    return all(map(reading.has, [settings.outcome, *settings.attributes]))


def _read_stack(sources: dict[str, Any], second: SecondFile | None, settings: Settings) -> Reading:
    if not sources:
        raise SettingsError('data lists no file. Write it as data = { Chile = "chile.csv", Peru = "peru.csv" }.')
    readings = {}
    for name, source in sources.items():
        try:
            readings[name] = _long(with_source(_table(source, settings), name, list(sources)), second, settings)
        except EvenhandError as error:
            raise type(error)(f"In the data of '{name}': {error}") from None
    reading = stack(readings)
    respondent = settings.respondent or reading.roles.get("respondent")
    if second and respondent and list(map(folded, second.to)) == [folded(respondent)]:
        files = pl.DataFrame({"id": reading.text(respondent), SOURCE: reading.frame[SOURCE]}).drop_nulls().unique()
        if files["id"].is_duplicated().any():
            raise DataError(
                f"The stacked files use the same ids for different respondents, so '{second.name}' cannot say who is "
                f'meant. Give it a column {SOURCE}, and set on = ["{SOURCE}", "{second.on[0]}"].'
            )
    refuse_file_twice(readings)
    return reading


def _check_order(reading: Reading, settings: Settings) -> None:
    """An attribute's first level is its reference, so it must not depend on what is installed."""
    declared = set(map(folded, [*settings.levels, *settings.reference, *settings.recode]))
    unsettled = set(map(folded, settings.attributes)) - declared
    if lost := sorted(name for name in reading.order_lost if folded(name) in unsettled):
        raise SettingsError(
            f"The Parquet file keeps the order of the levels of {listing(lost)} where only pyarrow can read it. "
            "Install pyarrow, or list those levels under [levels]."
        )
