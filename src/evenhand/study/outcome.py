"""What kind of outcome a study has, and whether each task's answer makes sense."""

import re

import numpy as np
import polars as pl

from evenhand.core import limits
from evenhand.core.errors import DataError, SettingsError, counted, listing
from evenhand.study.columns import Columns
from evenhand.study.numbers import MISSING_CODES, worded_scale
from evenhand.study.picks import FORCED_SHARE, read_picks, shared_wins
from evenhand.study.sample import Kind, varies_within

Totals = tuple[np.ndarray, np.ndarray]  # of each task: the sum of its outcomes, and its rows

FORCED_SHARE_WITHOUT_TASKS = 0.95  # in an audit of pairs, many vacancies call back exactly one applicant
RATING_SHARE = 0.1  # of answers other than 0 and 1; fewer are stray codes in a yes/no column
UNANIMOUS_TASKS = 20  # with a yes; so many tasks do not all give their profiles one answer by chance
CHANCE_NAME = re.compile(r"(?i)(^|[\W_])(p|pr|prob|probability|chance)([\W_]|$)")
LONGEST_SCALE = 101  # points of a rating that was rescaled to run from 0 to 1, as a thermometer's 0 to 100
FIRST_ROWS = 2000  # enough to show how the answers of a task relate to each other
AS_RATING = 'For a rating, set outcome_type = "rating".'


def read_outcome(columns: Columns, task: np.ndarray) -> np.ndarray:
    """The outcome as numbers, not-a-number where there is no answer. A pick by name becomes each profile's mark."""
    settings = columns.settings
    assert settings.outcome is not None
    name = columns.name(settings.outcome)
    if settings.ranked and settings.outcome_marks != "rank":
        raise SettingsError('The key ranked goes with outcome_marks = "rank". Add that, or remove ranked.')
    if settings.outcome_marks == "rank":
        return _ranks(columns, name, task)
    if settings.outcome_type not in ("auto", "choice"):
        return columns.numbers(name)
    if worded_scale(columns, name) and (picks := read_picks(columns, name, task)) is not None:
        return picks
    try:
        values = columns.numbers(name)
    except DataError:
        if (picks := read_picks(columns, name, task)) is None:
            raise
        return picks
    if _are_marks(values) and _varies(values, task):
        return values
    if (shares := shared_wins(values, task)) is not None:
        return shares
    picks = read_picks(columns, name, task) if _one_answer_a_task(values[:FIRST_ROWS], task[:FIRST_ROWS]) else None
    return values if picks is None else picks


def recognise(columns: Columns, values: np.ndarray, task: np.ndarray, totals: Totals, has_tasks: bool) -> Kind:
    """Forced choice, yes/no, rating or rank. Stray codes and broken tasks never decide it."""
    settings, name = columns.settings, columns.settings.outcome
    answered, declared = ~np.isnan(values), settings.outcome_type
    if not answered.any():
        raise DataError(f"Column '{name}' holds no answer in the rows that are kept. Check outcome and [keep].")
    if settings.outcome_marks == "rank":
        if declared != "auto":
            raise SettingsError('outcome_type does not apply to outcome_marks = "rank". Remove one.')
        return "rank"
    if declared == "chance":
        outside = (values < 0) | (values > 1)
        columns.refuse(outside, f"Column '{name}' holds a chance outside 0 to 1", "Divide percentages by 100.")
    if declared == "rating" or declared == "chance":
        return "rating"
    if not _are_marks(values):
        if declared != "yes_no" and shared_wins(values, task) is not None:
            tied = len(np.unique(task[(values > 0) & (values < 1)]))
            columns.note(f"'{name}' is a tie in {counted(tied, 'task')}, where the profiles share the win equally.")
            return "choice"
        _check_rating(columns, values, task, has_tasks)
        return "rating"
    if declared != "auto":
        return declared
    if not (values == 0).any() and _varies(values, task):
        raise DataError(f"Column '{name}' holds only 1 and blanks, and a blank is no answer. Write 0 for not chosen.")
    marks, sizes = totals
    judged = ~np.isnan(marks) & (sizes > 1)
    share = np.count_nonzero(judged & (marks == 1)) / np.count_nonzero(judged) if judged.any() else 0.0
    if share >= (FORCED_SHARE if has_tasks else FORCED_SHARE_WITHOUT_TASKS):
        return "choice"
    if has_tasks and judged.any():
        both_answers = (marks[judged] > 0).sum() >= UNANIMOUS_TASKS and (marks[judged] == 0).any()
        if both_answers and settings.gaps is None and not _varies(values[answered], task[answered]):
            raise DataError(
                f"Column '{name}' holds one answer for each task. If 0 and 1 name the profile picked, give a column "
                'with those codes as profile. If each profile had its own answer, set outcome_type = "yes_no".'
            )
        columns.note(f"'{name}' is read as yes/no for each profile: only {share:.0%} of tasks mark exactly one.")
    return "yes_no"


def are_chances(columns: Columns, values: np.ndarray) -> bool:
    """Whether ratings are stated chances of yes: declared so, or within 0 to 1 and named so or too fine for a scale."""
    name, declared = columns.settings.outcome, columns.settings.outcome_type
    if declared != "auto":
        return declared == "chance"
    if values.min() < 0 or values.max() > 1:
        return False
    if not CHANCE_NAME.search(name or "") and len(np.unique(values)) <= LONGEST_SCALE:
        return False
    columns.note(f"'{name}' lies between 0 and 1 and is read as a stated chance of yes. {AS_RATING}")
    return True


def broken_tasks(columns: Columns, task: np.ndarray, totals: Totals) -> np.ndarray:
    """The forced choices that lack exactly one mark or a second profile. They are an error unless dropped."""
    marks, sizes = totals
    broken = ~np.isnan(marks) & (sizes > 0) & ((np.abs(marks - 1) > 1e-9) | (sizes < 2))
    if broken.any() and columns.settings.broken_tasks == "error":
        filtered = columns.settings.keep or columns.settings.join
        cause = "[keep] or [join] may have left out some of their profiles. " if filtered else ""
        columns.fail(
            broken[task],
            f"'{columns.settings.outcome}' is a forced choice, but {counted(int(broken.sum()), 'task')} (or ballots) "
            "have no mark, several marks or a single profile,",
            f'{cause}Correct them, or set broken_tasks = "drop" to leave them out. A tie of two is 0.5 for each. If '
            'each profile had its own answer, set outcome_type = "yes_no".',
        )
    return broken


def favour(values: np.ndarray, task: np.ndarray, kind: Kind, *, rejected: bool, chances: bool) -> np.ndarray:
    """The outcome turned so that more is better. With ranks, each profile's share of first place."""
    if kind == "rank":
        first = values == 1
        return first / np.maximum(np.bincount(task, first), 1)[task]
    if not rejected:
        return values
    if kind == "rating" and not chances:
        return values.min() + values.max() - values
    return 1 - values


def _are_marks(values: np.ndarray) -> bool:
    """Whether every answer is 0 or 1."""
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def _varies(values: np.ndarray, task: np.ndarray) -> bool:
    """Whether any task has different values. The first rows nearly always settle it."""
    parts = slice(FIRST_ROWS), slice(None)
    return any(varies_within(np.nan_to_num(values[rows], nan=np.inf), task[rows]).any() for rows in parts)


def _one_answer_a_task(values: np.ndarray, task: np.ndarray) -> bool:
    """Whether no task has two different values, apart from zeros and blanks."""
    given = np.nan_to_num(values) != 0
    return not varies_within(values[given], task[given]).any()


def _check_rating(columns: Columns, values: np.ndarray, task: np.ndarray, has_tasks: bool) -> None:
    """Refuse numbers that look like picks, ranks or codes for no answer, which a rating would silently absorb."""
    settings, answered = columns.settings, ~np.isnan(values)
    assert settings.outcome is not None
    name = columns.name(settings.outcome)
    if settings.outcome_type == "auto" and worded_scale(columns, name):
        return
    found, stray = np.unique(values[answered]), answered & (values != 0) & (values != 1)
    if settings.outcome_type != "auto" or len(found) < 3 or stray.sum() < RATING_SHARE * answered.sum():
        columns.fail(
            stray,
            f"Column '{name}' must hold 0 or 1, but holds {listing((f'{v:g}' for v in np.unique(values[stray])), 4)}",
            "If it names the profile picked, give the task and profile columns. List codes for no answer as "
            f'missing = ["..."]. {AS_RATING}',
        )
    sizes = np.bincount(task)
    are_places = found[0] >= 0 and found[-1] <= sizes.max()
    if has_tasks and (sizes > 1).mean() > 0.5:
        one_each = are_places and (found % 1 == 0).all() and _one_answer_a_task(values, task)
        if not _varies(values, task) or (one_each and (np.bincount(task, values > 0) > 0).mean() > FORCED_SHARE):
            raise DataError(
                f"Column '{name}' holds one answer for each task. If it names the profile picked, give the column of "
                f"those names as profile. {AS_RATING}"
            )
    if are_places and _ranked_share(values[answered], task[answered], found[-1]) > FORCED_SHARE:
        raise DataError(
            f"Column '{name}' numbers the profiles of a task from 1, as ranks do. If 1 is best, set outcome_marks = "
            f'"rank". {AS_RATING}'
        )
    ordinary = found[~np.isin(found, MISSING_CODES)]
    low, high = (ordinary[0], ordinary[-1]) if len(ordinary) else (-np.inf, np.inf)
    odd = (values < low - (high - low) / 2) | (values > high + (high - low) / 2)
    columns.refuse(
        odd,
        f"Column '{name}' holds {listing(f'{v:g}' for v in np.unique(values[odd]))}, far from its other values,",
        f'If that means no answer, list it as missing = ["..."]. {AS_RATING}',
    )


def _ranked_share(values: np.ndarray, task: np.ndarray, highest: float) -> float:
    """The share of the first tasks whose values are their own ranks, with ties as 1, 1, 3 or 1.5, 1.5, 3 or 1, 1, 2."""
    value = pl.col("value")
    # Many ratings on a short scale use each point, so 1, 1, 2 counts only if the scale is as long as a task.
    gapless = (value.rank("dense") == value).all() & (pl.len() <= highest)
    own_ranks = (value.rank("min") == value).all() | (value.rank("average") == value).all() | gapless
    last = np.searchsorted(task, task[min(FIRST_ROWS, len(task) - 1)], side="right")
    tasks = pl.DataFrame({"task": task[:last], "value": values[:last]}).group_by("task").agg(own_ranks, size=pl.len())
    several = tasks.filter(pl.col("size") > 1)["value"]
    return float(several.sum()) / max(len(several), 1)


def _ranks(columns: Columns, name: str, task: np.ndarray) -> np.ndarray:
    """One more than the number of profiles ranked better, so that a tie for first gives 1, 1, 3.

    Infinite where a profile is unranked, and not-a-number throughout a task with no ranking.
    """
    ranks, sizes = columns.numbers(name), np.bincount(task)
    limits.check(sizes.max(), limits.RANKED, "profiles in one ranking", "Check the task column.")
    if sizes.max() == 1:
        raise DataError("No task holds two profiles to rank. Check the respondent and task columns.")
    ranked = ~np.isnan(ranks)
    if columns.settings.ranked:
        ranked &= columns.flags(columns.settings.ranked)
    columns.refuse(ranked & (ranks < 1), f"Column '{name}' holds a rank below 1", "Rank from 1; leave unranked blank.")
    ranks = np.where(ranked, ranks, np.inf)
    order = np.lexsort((ranks, task))
    row, first_of_task = np.arange(len(task)), (np.cumsum(sizes) - sizes)[task]
    starts_group = (row == first_of_task) | varies_within(ranks[order], task)
    if tied := len(np.unique(task[ranked[order] & ~starts_group])):
        columns.note(f"'{name}' has tied ranks in {counted(tied, 'task')}. Profiles tied for first place share it.")
    ranks[order] = np.maximum.accumulate(np.where(starts_group, row, 0)) - first_of_task + 1
    return np.where(np.bincount(task, ranked)[task] == 0, np.nan, np.where(ranked, ranks, np.inf))
