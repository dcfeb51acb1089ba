"""Rows that were pasted twice.

Two profiles of a task can be alike by chance, so a copy alone proves nothing. But copies make tasks too large, so
only the largest tasks need examining, and each of those must bear the signs.
"""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from evenhand.study.columns import Columns

EXAMINED = 200  # tasks, evenly spaced
LEAST_TASKS = 10  # if all tasks are of one size, fewer could all look doubled by chance
DOUBLED_PAIR = 4  # rows in the smallest task that can be a copy and its original
LEAST_CHANGES = 20  # from one row to the next; at an even chance each, so many recur once in a million
MANY_PROFILES = 20  # kinds of profile for each place in a task, from which twins are rare


def refuse_copies(columns: Columns, task: np.ndarray, values: np.ndarray, has_tasks: bool) -> None:
    """Raise if the largest tasks (or without tasks, respondents) are so large because rows were copied."""
    settings = columns.settings
    if settings.ballots:  # unfolding has refused any second row of a player
        return
    if settings.independent_rows and not (settings.task or settings.cluster or settings.design.prompt):
        _refuse_doubled_file(columns)
    sizes = np.bincount(task)
    size, smaller = int(sizes.max()), sizes[sizes < sizes.max()]
    largest = np.flatnonzero(sizes == size)
    if not len(smaller) and (size < DOUBLED_PAIR or not has_tasks or len(largest) < LEAST_TASKS):
        return
    examined = largest[:: math.ceil(len(largest) / EXAMINED)]
    starts = (np.cumsum(sizes) - sizes)[examined]
    rows = starts[:, None] + np.arange(size)
    contents = _contents(columns.take(rows.ravel()), _file_columns(columns)).reshape(rows.shape)
    has_twins = (np.diff(np.sort(contents, axis=1), axis=1) == 0).any(axis=1)
    if not has_twins.all():
        return
    counts = [np.unique(each, return_counts=True)[1] for each in contents]
    times = np.array([np.gcd.reduce(each) for each in counts])  # how often each task holds all of its rows
    if not len(smaller):  # the whole file twice; or an audit in which few are called back, so that many rows are alike
        answers = values[rows]
        mostly_mixed = (np.ptp(answers, axis=1) > 0).mean() > 0.5
        copied = mostly_mixed and (answers != answers[0]).any() and (times > 1).all()
    else:
        usual = int(np.bincount(smaller).argmax())
        multiplied = usual > 1 and size % usual == 0 and (times % (size // usual) == 0).all()
        if has_tasks:
            stray_copies = all(len(each) == usual for each in counts) and _twins_are_rare(columns, size)
            copied = multiplied or stray_copies
        else:  # the rows may be an audit's, where two alike applications from each of two groups are ordinary
            copied = multiplied and (usual > 2 or _one_mark_each(task, values, sizes == usual))
    if copied:
        _fail(columns, np.flatnonzero(sizes[task] == size))


def _refuse_doubled_file(columns: Columns) -> None:
    """With no ids, alike rows are ordinary. What chance cannot give is a second half that is the first, row for row."""
    frame, names = columns.reading.frame, _file_columns(columns)
    half = frame.height // 2
    if not all(frame[name][:half].equals(frame[name][half:]) for name in names):
        return
    whole = replace(columns, rows=None)
    contents = _contents(whole, names)[:half]
    # Prompts that are asked over and over, with the same answers, make each half a repetition too.
    repeats_itself = contents.tobytes() in np.tile(contents, 2)[1:-1].tobytes()
    if np.count_nonzero(np.diff(contents)) >= LEAST_CHANGES and not repeats_itself:
        whole.fail(
            np.arange(len(whole)) >= half,
            "Rows were duplicated. The second half of the data is an exact copy of the first,",
            "Remove it. If the same prompts were asked twice, add a column that names them, and cluster by it.",
        )


def _twins_are_rare(columns: Columns, size: int) -> bool:
    attributes = [name for name in map(columns.name, columns.settings.attributes) if name in columns.reading.comparable]
    kinds = _contents(columns, attributes).max() + 1
    return bool(kinds >= MANY_PROFILES * size)


def _one_mark_each(task: np.ndarray, values: np.ndarray, tasks: np.ndarray) -> bool:
    return bool((np.bincount(task, values)[tasks] == 1).all())


def _contents(columns: Columns, names: list[str]) -> np.ndarray:
    """One code for each distinct row of the named columns."""
    if not names:
        return np.zeros(len(columns), np.intp)
    return np.unique(pl.DataFrame(list(map(columns.series, names))).hash_rows().to_numpy(), return_inverse=True)[1]


def _fail(columns: Columns, rows: np.ndarray) -> None:
    suspects = columns.take(rows)
    contents = _contents(suspects, _file_columns(columns))
    first = np.unique(contents, return_index=True)[1][contents]
    copies = first != np.arange(len(rows))
    numbers = suspects.row_numbers()
    example = np.flatnonzero(copies)[numbers[copies].argmin()]
    suspects.fail(
        copies,
        f"Rows were duplicated. Row {numbers[example]} is an exact copy of row {numbers[first[example]]}, and the "
        "copies are",
        "Remove them. If they are separate profiles, add a column that numbers those within a task.",
    )


def _file_columns(columns: Columns) -> list[str]:
    """The columns in which a copy agrees with its original."""
    reading, numbering = columns.reading, columns.settings.row_numbers
    return [name for name in reading.comparable if name not in reading.doubled and name != numbering]
