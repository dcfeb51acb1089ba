"""Recognise a table's respondents, tasks, positions, opt-out and weights by how its columns behave."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from evenhand.core.errors import DataError
from evenhand.numerics.grouping import cross, first_rows, renumber
from evenhand.study.columns import Columns

NEARLY_ALL = 0.95  # of the tasks; a few may be unanswered or broken
LEAST_GROUPS = 20  # at an even chance each, this many groups all have one winner once in a million
LEAST_SCATTERED = 100  # fewer values, shown equally often, may be the names or vignettes of a balanced design
DRAWN_CHANGES = 0.25  # of the rows; an even draw from two values changes in half, and an id far less often
MOST_PROFILES = 12  # in a task that has no column of its own
WEIGHTS_MEAN = 0.03  # survey weights are scaled to a mean of one; dropped respondents move it by up to this
PLACES = ("abcdefghijkl", ("left", "right", "neither"), ("left", "middle", "right"), ("first", "second", "third"))


@dataclass(frozen=True)
class Table:
    """The columns of a table whose roles are not known yet."""

    columns: Columns
    _codes: dict[str, np.ndarray] = field(default_factory=dict)

    def codes(self, name: str) -> np.ndarray:
        """A code from zero for each value, a blank included."""
        if name not in self._codes:
            self._codes[name] = renumber(self.columns.distinct(name)[0].astype(np.intp) + 1)[1]
        return self._codes[name]

    def count(self, name: str) -> int:
        return int(self.codes(name).max()) + 1

    def groups(self, *names: str | None) -> np.ndarray | None:
        """A code for each combination of those columns that are given."""
        given = [self.codes(name) for name in names if name]
        return cross(*given) if given else None

    def labels(self, name: str) -> list[str]:
        """The text of each code, in lower case."""
        codes, values = self.columns.distinct(name)
        return [(values[code] or "").strip().casefold() for code in codes[first_rows(self.codes(name))].tolist()]

    def numbers(self, name: str) -> np.ndarray | None:
        """The column as numbers, if it can be read so."""
        try:
            return self.columns.numbers(name)
        except DataError:
            return None

    def flags(self, name: str) -> np.ndarray | None:
        """Where a column of zeros and ones is one."""
        values = self.numbers(name) if self.count(name) <= 3 else None  # zero, one and blank
        return values == 1 if values is not None and np.isin(np.nan_to_num(values), (0, 1)).all() else None


def fixes(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether rows with one code of `first` always have one code of `second`."""
    return bool((second == second[first_rows(first)][first]).all())


def tells_apart(table: Table, name: str, tasks: np.ndarray) -> bool:
    """Whether no two rows of a task have the same value in a column."""
    return bool(cross(tasks, table.codes(name)).max() + 1 == len(tasks))


def find_respondent(table: Table, names: Sequence[str]) -> str | None:
    """The coarsest column of ids, each of which fills one run of several rows."""

    def is_id(name: str) -> bool:
        codes, count = table.codes(name), table.count(name)
        if not LEAST_GROUPS <= count <= len(codes) / 2 or np.count_nonzero(np.diff(codes)) >= count:
            return False
        values = table.numbers(name)
        return values is None or not (values % 1).any()

    return min(filter(is_id, names), key=table.count, default=None)


def find_scattered_respondent(table: Table, names: Sequence[str]) -> str | None:
    """In a table in no order: the coarsest column of many whole numbers or labels, each with as many rows.

    A trait such as income is nearly as fine as the id, and gives way to it.
    """

    def is_id(name: str) -> bool:
        rows, values = np.bincount(table.codes(name)), table.numbers(name)
        usual = np.bincount(rows).argmax()
        even = len(rows) >= LEAST_SCATTERED and usual > 1 and np.mean(rows == usual) >= NEARLY_ALL
        return bool(even and (values is None or not (values % 1).any()))

    counts = {name: table.count(name) for name in names if is_id(name)}
    coarsest = [name for name, count in counts.items() if NEARLY_ALL * count <= min(counts.values())]
    return max(coarsest, key=table.count, default=None)


def is_drawn(table: Table, name: str) -> bool:
    """Whether a column has few values, and changes from row to row as if they were drawn."""
    codes = table.codes(name)
    changes = int(np.count_nonzero(np.diff(codes)))
    return table.count(name) < LEAST_GROUPS and changes > max(DRAWN_CHANGES * len(codes), LEAST_GROUPS)


def has_one_winner(groups: np.ndarray | None, winners: np.ndarray) -> bool:
    """Whether groups of several rows have exactly one winner each, as the tasks of a forced choice do."""
    if groups is None or groups.max() + 1 < LEAST_GROUPS:
        return False
    return bool(np.mean((np.bincount(groups, winners) == 1) & (np.bincount(groups) > 1)) >= NEARLY_ALL)


def find_choice_task(table: Table, names: Sequence[str], respondent: str | None, winners: np.ndarray) -> str | None:
    """The first column that splits each respondent's rows into choices."""
    return next((name for name in names if has_one_winner(table.groups(respondent, name), winners)), None)


def find_profiles_per_task(table: Table, respondent: str | None, winners: np.ndarray) -> int | None:
    """The length of the runs of rows that form choices, if no column says which they are."""
    for size in range(2, MOST_PROFILES + 1):
        runs = np.arange(len(winners)) // size
        whole = len(winners) % size == 0 and (respondent is None or fixes(runs, table.codes(respondent)))
        if whole and has_one_winner(runs, winners):
            return size
    return None


def find_counter(table: Table, names: Sequence[str], groups: np.ndarray, *, least: int, repeats: bool) -> str | None:
    """A column that counts 1, 2, 3 (or A, B, C) down the rows of each group, to `least` or more.

    With `repeats`, it may stay at each number for several rows.
    """
    order = np.argsort(groups, kind="stable")
    starts = np.diff(groups[order], prepend=-1) != 0
    if starts.sum() < LEAST_GROUPS:
        return None
    for name in names:
        places = _places(table, name)
        if places is not None and places.max() >= least:
            steps = np.where(starts, places[order], np.diff(places[order], prepend=0))
            counts_on = (steps == 1) | ((steps == 0) & ~starts & repeats)
            if np.mean(np.bincount(groups[order], ~counts_on) == 0) >= NEARLY_ALL:
                return name
    return None


def find_places(table: Table, names: Sequence[str], tasks: np.ndarray) -> str | None:
    """In a table in no order: a column of places, each of which every task has once."""
    if np.count_nonzero(np.diff(tasks)) == tasks.max():  # in order, where `find_counter` is the stricter judge
        return None
    once = [name for name in names if tells_apart(table, name, tasks)]
    return next((name for name in once if _places(table, name) is not None), None)


def find_opt_out(table: Table, names: Sequence[str], tasks: np.ndarray, describing: Sequence[str]) -> str | None:
    """A flag on one row of a task at most, in which the columns `describing` a profile say nothing: they never vary."""
    for name in names:
        flagged = table.flags(name)
        if flagged is None or flagged.sum() < LEAST_GROUPS or np.bincount(tasks, flagged).max() > 1:
            continue
        others = [table.codes(other) for other in describing if other != name]
        varied = [codes for codes in others if np.ptp(codes[~flagged])]
        if varied and not any(np.ptp(codes[flagged]) for codes in varied):
            return name
    return None


def find_weights(table: Table, names: Sequence[str], respondent: str | None, named: Sequence[str]) -> str | None:
    """A column of positive numbers, one for each respondent: named like a weight, or fractional with a mean of one."""
    for name in [*named, *(names if respondent else ())]:
        if respondent and not fixes(table.codes(respondent), table.codes(name)):
            continue
        values = table.numbers(name)
        if values is None or np.isnan(values).all() or np.nanmin(values) < 0:
            continue
        own = values[first_rows(table.codes(respondent))] if respondent else values
        scaled = np.nanmin(own) > 0 and np.mean(own % 1 > 0) > 0.5 and abs(np.nanmean(own) - 1) < WEIGHTS_MEAN
        if name in named or (scaled and table.count(name) > 2):
            return name
    return None


def _places(table: Table, name: str) -> np.ndarray | None:
    """Each row's value as a number from one, if the column's values are just 1 to k, or words for those places."""
    count = table.count(name)
    if count > len(table.codes(name)) / 2:
        return None
    labels = table.labels(name)
    for sequence in ([str(i + 1) for i in range(count)], *PLACES):
        place = {label: i + 1 for i, label in enumerate(sequence[:count])}
        if set(labels) == set(place):
            return np.array([place[label] for label in labels])[table.codes(name)]
    return None
