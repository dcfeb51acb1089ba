"""One row per respondent to one row per profile, once the layout is known."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np
import polars as pl

from evenhand.core import limits
from evenhand.core.errors import DataError
from evenhand.core.labels import folded
from evenhand.core.layouts import Answers
from evenhand.core.ledger import left_out
from evenhand.core.settings import Settings
from evenhand.readers.frames import compacted
from evenhand.readers.layouts.answers import NO_ANSWER, OPT_OUT, TIED, Question, picked_places
from evenhand.readers.reading import ROW, Reading, as_text, check_rows, with_names, without
from evenhand.readers.stacking import end_to_end

Slot = tuple[int, int, int]  # task, profile and row of the displayed table
LEAST_COPIED_TASKS = 20  # at an even chance each, so many answers agree once in a million
MANY_CELLS = 5_000_000  # of respondents' columns in the long table; at 16 bytes each, more are worth compacting


@dataclass(frozen=True)
class Layout:
    section: str  # of the study file, for messages
    keys: Answers
    tasks: list[int]
    profiles: list[int]
    levels: Mapping[Slot, str]  # the column that holds each level
    names: Mapping[tuple[int, int], str] = field(default_factory=dict)  # the column that names a task's row
    fixed_names: Mapping[int, str] = field(default_factory=dict)  # or each row's attribute
    choices: Sequence[Question] = ()
    ratings: Mapping[tuple[int, int], str] = field(default_factory=dict)  # by task and profile
    spent: frozenset[str] = frozenset()  # further columns that say nothing about the respondent

    @property
    def rows(self) -> list[int]:
        return sorted({row for _, _, row in self.levels})


@dataclass(frozen=True)
class _Rows:
    """Where each row of the long table comes from. Tasks and profiles are indices into those of the layout."""

    respondent: np.ndarray
    question: np.ndarray
    place: np.ndarray  # on the screen, from 0; one past the profiles for the opt-out
    task: np.ndarray
    profile: np.ndarray
    opt_out: np.ndarray


def unfold(reading: Reading, layout: Layout, settings: Settings) -> Reading:
    """Build the long table. Tasks without profiles go in the ledger; unanswered ones stay, with a blank outcome."""
    size, profiles = reading.frame.height, len(layout.profiles)
    rated = sorted({task for task, _ in layout.ratings})
    asked = layout.choices or [Question("", task, tuple(layout.profiles)) for task in rated]
    check_rows(size * len(asked) * profiles)
    picks, notes = np.full((len(asked), size), NO_ANSWER), list[str]()
    if layout.choices:
        picks, notes = picked_places(reading, layout.choices, layout.keys, layout.section, settings)
    attributes, row_of = _attribute_rows(reading, layout)

    task_of = np.array([layout.tasks.index(question.task) for question in asked])
    repeat = np.array([question.repeat for question in asked])
    slots = product(layout.tasks, layout.profiles, layout.rows)
    levels = _text(reading, [layout.levels.get(slot) for slot in slots]) if layout.levels else pl.Series()
    shown = _shown(levels, layout, row_of)[task_of]
    due = ~repeat[:, None] | (picks != NO_ANSWER)  # a repeat is put to some respondents only
    places = profiles + 1 if (picks == OPT_OUT).any() else profiles
    who, question, place = np.nonzero((shown & due).T[:, :, None] & np.ones(places, bool))
    if not len(who):
        raise DataError("No response holds the profiles of any task. Check that the survey saved their fields.")
    profile_at = np.array([[*map(layout.profiles.index, each.order), 0] for each in asked])
    rows = _Rows(who, question, place, task_of[question], profile_at[question, place], place == profiles)

    long, roles = _answer_columns(reading, layout, asked, picks, rows)
    if clash := set(attributes) & set(long):
        raise DataError(f"An attribute is named '{min(clash)}', which the long table needs for itself. Rename it.")
    long |= _attribute_columns(reading, layout, levels, dict(zip(attributes, row_of)), rows)
    if attributes:
        roles["attributes"] = attributes
    if layout.names:
        roles["attribute_order"] = {name: f"{name} (row)" for name in attributes}

    about, renamed = _respondent_columns(reading, layout, set(long), settings)
    notes += [
        f"The respondents' column '{old}' is now '{new}', as a profile column has its name."
        for old, new in renamed.items()
    ]
    if settings.respondent is None and "respondent" not in reading.roles:
        roles["respondent"] = "respondent"
        if "respondent" not in about.columns:
            _refuse_copied_rows(reading, layout)
            about = about.with_columns(respondent=pl.col(ROW))
            notes.append("Each row of the file is taken as one respondent. If several are one's, set respondent.")
    if about.width * len(who) > MANY_CELLS:
        about = compacted(about)
    return reading.then(
        about[who].with_columns(**long),
        *notes,
        ledger=left_out("no profiles were recorded", (due & ~shown).sum(), "task"),
        roles={**reading.roles, **roles},
        doubled=frozenset(renamed.get(name, name) for name in reading.doubled),
    )


def _respondent_columns(
    reading: Reading, layout: Layout, long: set[str], settings: Settings
) -> tuple[pl.DataFrame, dict[str, str]]:
    """The columns that were not unfolded, or that a filter or recoding needs; and new names for any in `long`."""
    unfolded = {*layout.spent, *layout.levels.values(), *layout.names.values(), *layout.ratings.values()}
    unfolded |= {question.column for question in layout.choices}
    needed = [*settings.keep, *(rule.source for rule in settings.recode.values())]
    wanted = set(map(folded, needed)) - set(map(folded, long))
    spent = {name for name in unfolded if folded(name) not in wanted}
    renamed = {name: f"respondent_{name}" for name in reading.columns if name in long and name not in spent}
    return with_names(without(reading.frame, spent), renamed), renamed


def _refuse_copied_rows(reading: Reading, layout: Layout) -> None:
    """Refuse rows that were pasted twice, in a file that has no ids to show it.

    Two respondents may see the same profiles, but then some such pair would differ in an answer.
    """
    profiles = list(set(layout.levels.values()).intersection(reading.comparable))
    if not profiles:
        return
    filled = reading.frame.filter(pl.any_horizontal(pl.col(profiles).is_not_null()))
    twins = filled.filter(filled[profiles].is_duplicated())
    pairs = twins.height // 2
    if pairs * len(layout.tasks) < LEAST_COPIED_TASKS or twins[profiles].n_unique() != pairs:
        return
    if twins[reading.comparable].n_unique() == pairs:
        copies = twins.filter(~pl.struct(reading.comparable).is_first_distinct())
        where = reading.rows_at(reading.frame[ROW].is_in(copies[ROW].implode()))
        raise DataError(
            f"Rows were duplicated: there are exact copies of earlier rows in {where}. Remove them or, if they are "
            "other respondents, add a column of ids and name it as respondent."
        )


def _shown(levels: pl.Series, layout: Layout, row_of: np.ndarray) -> np.ndarray:
    """Whether every profile of a task was recorded: shape (tasks, respondents)."""
    shape = len(layout.tasks), len(layout.profiles), len(layout.rows), row_of.shape[2]
    if not layout.levels:
        return np.ones((shape[0], shape[3]), bool)
    filled = levels.is_not_null().to_numpy().reshape(shape)
    return np.logical_and(np.all(np.any(filled, axis=2), axis=1), np.any(row_of >= 0, axis=0))


def _answer_columns(
    reading: Reading, layout: Layout, asked: Sequence[Question], picks: np.ndarray, rows: _Rows
) -> tuple[dict[str, pl.Series], dict[str, object]]:
    """The columns that place a row and hold its outcomes, and their roles."""
    repeat = np.array([question.repeat for question in asked])
    numbers = np.where(repeat, max(layout.tasks) + np.cumsum(repeat), [question.task for question in asked])
    long = {"task": pl.Series(numbers[rows.question]), "profile": pl.Series(rows.place + 1)}
    roles: dict[str, object] = {"task": "task", "profile": "profile"}
    if layout.ratings:
        columns = [layout.ratings.get((task, profile)) for task in layout.tasks for profile in layout.profiles]
        long |= _by_profile(reading, layout, "rating", columns, rows, rows.opt_out | repeat[rows.question])
        roles["outcome"] = "rating"
    if layout.choices:
        pick = picks[rows.question, rows.respondent]
        chosen = np.where(rows.opt_out, pick == OPT_OUT, pick == rows.place + 1).astype(np.int8)
        if (pick == TIED).any():
            chosen = np.where((pick == TIED) & ~rows.opt_out, 1 / len(layout.profiles), chosen)
        long["chosen"], roles["outcome"] = _blanked(chosen, pick == NO_ANSWER), "chosen"
    if rows.opt_out.any():
        long["opt_out"], roles["opt_out"] = pl.Series(rows.opt_out), "opt_out"
    if repeat.any():
        long["repeats_task"] = _blanked(np.array(layout.tasks)[rows.task], ~repeat[rows.question])
        roles["repeat"] = "repeats_task"
        answered = (picks[repeat] != NO_ANSWER).any(axis=0)
        long["repeat_answered"] = pl.Series(["no", "yes"]).gather(answered[rows.respondent].astype(np.int8))
    return long, roles


def _attribute_columns(
    reading: Reading, layout: Layout, levels: pl.Series, row_of: Mapping[str, np.ndarray], rows: _Rows
) -> dict[str, pl.Series]:
    """Each attribute's levels and, where its row on the screen was drawn too, that row."""
    long: dict[str, pl.Series] = {}
    if not layout.names:
        for row, name in layout.fixed_names.items():
            columns = [layout.levels.get((task, profile, row)) for task in layout.tasks for profile in layout.profiles]
            long |= _by_profile(reading, layout, name, columns, rows, rows.opt_out)
        return long
    first_row = (rows.task * len(layout.profiles) + rows.profile) * len(layout.rows)
    for name, found in row_of.items():
        at = found[rows.task, rows.respondent]
        index = (first_row + at) * reading.frame.height + rows.respondent
        long[name] = levels.gather(_blanked(index, rows.opt_out | (at < 0)))
        long[f"{name} (row)"] = _blanked(at + 1, at < 0)
    return long


def _by_profile(
    reading: Reading, layout: Layout, name: str, columns: Sequence[str | None], rows: _Rows, blank: np.ndarray
) -> dict[str, pl.Series]:
    """One long column, and any codes behind it, from a wide column for each task and profile."""
    index = _blanked((rows.task * len(layout.profiles) + rows.profile) * reading.frame.height + rows.respondent, blank)
    return {each.name: each.gather(index) for each in end_to_end(name, [(reading.frame, c) for c in columns])}


def _text(reading: Reading, columns: Sequence[str | None]) -> pl.Series:
    """Columns end to end as text, null where blank."""
    return as_text(end_to_end("", [(reading.frame, column) for column in columns])[0])


def _blanked(values: np.ndarray, blank: np.ndarray) -> pl.Series:
    return pl.Series(values).scatter(np.flatnonzero(blank), None)


def _attribute_rows(reading: Reading, layout: Layout) -> tuple[list[str], np.ndarray]:
    """The attributes, and the row in which each was shown: shape (attributes, tasks, respondents), -1 if in none."""
    size, tasks, rows = reading.frame.height, layout.tasks, layout.rows
    if not layout.names:
        fixed = np.arange(len(rows))[:, None, None]
        return [layout.fixed_names[row] for row in rows], np.broadcast_to(fixed, (len(rows), len(tasks), size))
    names = _text(reading, [layout.names.get((t, r)) for t in tasks for r in rows]).replace("NA", None)
    counts = Counter(dict(names.drop_nulls().alias("name").value_counts().sort("name").rows()))
    spelling = {folded(name): name for name, _ in reversed(counts.most_common())}
    limits.check(len(spelling), limits.LEVELS, "attribute names", "Check that the fields P-task-row hold names.")
    keys = sorted(spelling)
    numbered = {name: keys.index(folded(name)) for name in counts}
    codes = names.replace_strict(numbered, default=-1, return_dtype=pl.Int16).fill_null(-1).to_numpy()
    row_of = np.empty((len(keys), len(tasks), size), np.int16)
    for a, key in enumerate(keys):
        here = codes.reshape(len(tasks), len(rows), size) == a
        if (twice := (here.sum(axis=1) > 1).any(axis=0)).any():
            raise DataError(f"A task shows '{spelling[key]}' twice in {reading.rows_at(pl.Series(twice))}. Correct it.")
        row_of[a] = np.where(here.any(axis=1), here.argmax(axis=1), -1)
    return [spelling[key] for key in keys], row_of
