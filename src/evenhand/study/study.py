"""The study: data and roles, checked."""

import inspect
import os
import tomllib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from evenhand.core.context import Context
from evenhand.core.errors import SettingsError
from evenhand.core.files import PathLike, expanded
from evenhand.core.labels import look_up
from evenhand.core.ledger import LeftOut
from evenhand.core.result import Result
from evenhand.core.settings import Settings
from evenhand.core.signatures import documented, keywords, spell_out
from evenhand.numerics.grouping import cross
from evenhand.readers.read import READING_KEYS, check_reading, read
from evenhand.readers.reading import Reading
from evenhand.study import flags
from evenhand.study.build import build_sample
from evenhand.study.columns import Columns
from evenhand.study.keep import kept_rows
from evenhand.study.keywords import Keywords
from evenhand.study.levels import reference_level
from evenhand.study.overrides import added_to, narrowed, overlaid
from evenhand.study.recode import with_recodes
from evenhand.study.sample import Sample
from evenhand.study.tidy import tidy_table


class Study(Keywords):
    """An experiment's data with the role of each column, checked and ready for any analysis.

    Examples
    --------
    >>> import polars as pl
    >>> frame = pl.DataFrame({"id": [1, 1, 2, 2], "age": [25, 55, 55, 25], "chosen": [1, 0, 0, 1]})
    >>> Study(frame, outcome="chosen", respondent="id", attributes=["age"]).sample.kind
    'choice'
    """

    def _open(self, data: Any, keys: Mapping[str, Any]) -> None:
        self._start(data, Settings.parse(keys), Path(), (), None)

    def _start(self, data: Any, given: Settings, folder: Path, files: tuple[Path, ...], done: Reading | None) -> None:
        self._data, self._given, self._files, self.folder = data, given, files, folder
        if given.screen and data is not None:
            raise SettingsError("The data of a study with [screen] are its log. Remove the key data.")
        if data is None and not (given.simulate or given.screen):
            raise SettingsError("Name the data file, as data; or, to plan a study, add [levels] and [simulate].")
        if done:
            check_reading(done, given)
        self._reading = done or self._read()
        roles = dict(self._reading.roles) if self._reading else {}
        if given.independent_rows:
            roles.pop("respondent", None)
        self.settings = given.parse(overlaid(roles, given.given())) if roles else given
        prompt_declared = self.settings.design.prompt and not self.settings.cluster
        if self._reading and prompt_declared and _prompts_hold_respondents(self.columns):
            self.settings = self.settings.updated({"cluster": [self.settings.design.prompt]})
            del self.columns  # they were made under the settings without the cluster
        plain_table = given.regress is not None and not self.settings.outcome
        if self._reading and not plain_table and not given.screen:  # a log too short to analyse can still be resumed
            _ = self.sample

    def _read(self) -> Reading | None:
        if self._given.screen:
            from evenhand.readers.layouts.screen_log import read_log

            return read_log(self._given.screen, self.folder)
        return None if self._data is None else read(self._data, self._given, self.folder)

    @cached_property
    def columns(self) -> Columns:
        """Every row that was read, with the recoded columns and any flags that the settings name."""
        if self._reading is None and self.settings.screen:
            raise SettingsError("Nothing has been sent yet. Run 'evenhand screen' on this file first.")
        if self._reading is None:
            raise SettingsError("This is a plan, with no data. Run simulate or power on it, or name the data file.")
        columns = with_recodes(Columns(self._reading, self.settings))
        columns = _with_flags(columns)
        for name in self.settings.reference:
            reference_level(columns, columns.name(name), look_up(self.settings.levels, name, []))
        return columns

    @cached_property
    def sample(self) -> Sample:
        """The coded rows that the analyses use."""
        return build_sample(self.columns)

    @property
    def has_data(self) -> bool:
        """False for a plan."""
        return self._reading is not None

    @property
    def ledger(self) -> tuple[LeftOut, ...]:
        """What was left out, with the count and the reason."""
        return self.sample.ledger

    @property
    def notes(self) -> tuple[str, ...]:
        """How the data were read, and what was left out."""
        return self.sample.columns.account(self.ledger)

    @property
    def inputs(self) -> tuple[Path, ...]:
        """The files that were read, which no output may replace."""
        return self._files + (self._reading.inputs if self._reading else ())

    def context(self, by: tuple[str, ...]) -> Context:
        return Context(by, self.settings.labels, self.settings.level_labels, self.inputs)

    def replace(self, **keys: Any) -> "Study":
        """The study with some keys changed, such as ``by`` or ``keep``."""
        given = self._given.updated(keys)
        if all(getattr(given, key) == getattr(self.settings, key) for key in keys):
            return self
        # Reshaping a wide file keeps only the columns that were needed at the time.
        needed = {*given.keep, *(rule.source for rule in given.recode.values())} - {*given.recode, *flags.NEEDS}
        lacks_column = self._reading is not None and not needed <= set(self._reading.columns)
        reads_otherwise = lacks_column or bool(set(keys) & {*READING_KEYS, "screen"})
        return self._changed(keys, None if reads_otherwise else self._reading)

    def reread(self, **keys: Any) -> "Study":
        """The study with its files read afresh, and with some keys changed."""
        return self._changed(keys, None)

    def refresh(self) -> None:
        """Read this study's own files afresh. `screen` does so once it has added to the log."""
        self.__dict__ = self.reread().__dict__

    def _changed(self, keys: Mapping[str, Any], reading: Reading | None) -> "Study":
        study = object.__new__(Study)
        given = narrowed(self._given.updated(keys), keys)
        study._start(keys.get("data", self._data), given, self.folder, self._files, reading)
        return study

    def tidy(self) -> pl.DataFrame:
        """The long table: the rows in use and any repeated tasks, with the columns that have a role, and no others."""
        return tidy_table(self.sample)

    def __repr__(self) -> str:
        if self._reading is None:
            return "<Study: a plan>"
        if not self.settings.outcome:
            return f"<Study: a table of {len(self.columns):,} rows>"
        sample = self.sample
        return (
            f"<Study: {sample.kind.replace('_', '/')}; {len(sample):,} profiles, {len(sample.sizes):,} tasks, "
            f"{sample.respondent[-1] + 1:,} respondents, {len(sample.attributes)} attributes>"
        )


def _prompts_hold_respondents(columns: Columns) -> bool:
    """Whether each repeat of a prompt has its own respondent id. Then the prompt is the independent unit."""
    settings, kept = columns.settings, kept_rows(columns)[0]
    assert settings.design.prompt is not None
    name = settings.respondent or settings.task
    if name is None:
        return True
    respondent = kept.ids(name, "respondent")
    return bool(cross(respondent, kept.ids(settings.design.prompt, "prompt")).max() == respondent.max())


def _with_flags(columns: Columns) -> Columns:
    """Add the flags that the settings name. They come from a first sample, built without the keys that name them."""
    settings, tables = columns.settings, ("keep", "levels", "reference", "labels", "level_labels")
    named = {name for key in ("by", "traits", *tables) for name in getattr(settings, key)}
    wanted = [name for name in flags.NEEDS if name in named and name not in columns.reading.columns]
    if not wanted:
        return columns
    plain = {
        key: {name: value for name, value in getattr(settings, key).items() if name not in wanted} for key in tables
    }
    sample = build_sample(Columns(columns.reading, settings.updated(plain | {"by": [], "traits": []})))
    frame = columns.reading.frame.with_columns(flags.flag_columns(sample, wanted))
    return Columns(columns.reading.then(frame), settings, notes=columns.notes)


_DATA = """data
    A pandas frame, a polars frame or the path of a data file. One row is one profile, unless the file is a
    Qualtrics export or `wide` or `ballots` describes it. A plan has no data."""
Study.__doc__ = documented(Study.__doc__, _DATA, Settings, {"data"})
Study.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [inspect.Parameter("data", inspect.Parameter.POSITIONAL_OR_KEYWORD, default=None), *keywords(Settings, {"data"})]
)


def load(path: PathLike, **keys: Any) -> Study:
    """Open a study file (.toml) or a data file. Keys replace those of the file.

    The entries of a table, such as ``keep={"party": "Left"}``, join those of the file; ``keep={}`` removes them.

    Parameters
    ----------
    path
        Paths inside a study file are relative to that file.
    **keys
    """
    file = expanded(path)
    if file.suffix.lower() != ".toml":
        if "data" in keys:
            raise SettingsError(f"'{file.name}' is itself the data. Remove the key data.")
        return Study(file, **keys)
    try:
        stored = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"Cannot open the study file '{file}': {error.strerror}.") from None
    except ValueError as error:
        raise SettingsError(f"The study file '{file}' is not valid TOML in UTF-8: {error}.") from None
    data = keys.pop("data", None)
    given = narrowed(Settings.parse(overlaid(stored, keys)), keys)
    if data is None and isinstance(given.data, Mapping):
        data = {name: file.parent / expanded(each) for name, each in given.data.items()}
    elif data is None and isinstance(given.data, str):
        data = file.parent / expanded(given.data)
    study = object.__new__(Study)
    study._start(data, given, file.parent, (file.resolve(),), None)
    return study


def as_study(source: Any, **keys: Any) -> Study:
    """A study from a study, a path, a frame or a result whose table is data; with `keys` applied."""
    if isinstance(source, Study):
        return source.replace(**added_to(source.settings, keys))
    if isinstance(source, str | os.PathLike):
        return load(source, **keys)
    return Study(source.table if isinstance(source, Result) else source, **keys)


spell_out(load, Settings)
