"""Guess the columns that describe a profile, which vary within a task; and the conditions and traits, which do not."""

from typing import Any

import numpy as np

from evenhand.numerics.grouping import cross, first_rows
from evenhand.workflows.guess import spelling
from evenhand.workflows.guess.draft import Draft, Guess
from evenhand.workflows.guess.structure import Table, fixes

MOST_LEVELS, MOST_CONDITION_LEVELS = 40, 8
# A column that differs within a task under this many times as often as between tasks does so by errors in the data.
RARELY_VARIES = 0.1
ROWS_PER_VALUE = 4  # a column whose values recur less than this holds ids, and not names or a quantity
MOST_WHOLE_VALUES = 200  # of a quantity in whole numbers, such as an age


def guess_attributes(draft: Draft, guess: Guess) -> None:
    """Give the roles of attributes and clusters, where they are not known, and mark a study of votes or an audit."""
    table, roles = draft.table, draft.roles
    varying = _sort_out(draft, guess)
    describing = [name for name in varying if not table.columns.is_private(name) and may_be_attribute(table, name)]
    beliefs = spelling.named(spelling.BELIEFS, describing)
    if roles.get("outcome_marks") == "rejected" and beliefs.keys() == spelling.BELIEFS.keys():
        roles |= {"beliefs": beliefs, **spelling.named({"cluster": spelling.GAME}, draft.free)}
        describing, varying = [beliefs["group"]], []
    if "attributes" not in roles:
        _attributes(draft, describing, guess)
        if _is_audit(roles):
            roles.setdefault("gaps", {})
    _protected(draft)
    if "cluster" not in roles and (names := _names(draft, varying)):
        roles["cluster"] = [*filter(None, [roles.get("respondent")]), names]
        guess.finer = [name for name in guess.finer if name != names]


def varies(table: Table, name: str, tasks: np.ndarray | None) -> bool:
    """Whether a column differs among the profiles of a task, by more than errors in the data would make it."""
    if tasks is None or tasks.max() + 1 == len(tasks):
        return True
    codes, first = table.codes(name), first_rows(tasks)[tasks]
    others = first != np.arange(len(tasks))
    between = 1 - ((np.bincount(codes) / len(codes)) ** 2).sum()  # the chance that two rows differ
    return bool(np.mean(codes[others] != codes[first[others]]) > RARELY_VARIES * between)


def may_be_attribute(table: Table, name: str) -> bool:
    """Whether a column has few enough levels, or is a quantity."""
    return table.count(name) <= MOST_LEVELS or _is_quantity(table, name, len(table.columns))


def _sort_out(draft: Draft, guess: Guess) -> list[str]:
    """The columns that vary among a task's profiles. Those that may be conditions or traits go to `guess`."""
    table, tasks, respondent = draft.table, draft.tasks, draft.table.groups(draft.roles.get("respondent"))
    if tasks is not None and tasks.max() + 1 == len(tasks):  # a task of one profile
        tasks = respondent
    varying = []
    for name in draft.free:
        if table.count(name) < 2 or name.endswith("(row)"):
            continue
        if varies(table, name, tasks):
            varying.append(name)
        elif not table.columns.is_private(name):
            if table.count(name) <= MOST_CONDITION_LEVELS:
                guess.conditions.append(name)
            if respondent is not None and _may_be_trait(table, name, respondent):
                guess.traits.append(name)
    return varying


def _may_be_trait(table: Table, name: str, respondent: np.ndarray) -> bool:
    few = table.count(name) <= MOST_CONDITION_LEVELS
    return fixes(respondent, table.codes(name)) and (few or _is_quantity(table, name, int(respondent.max()) + 1))


def _is_quantity(table: Table, name: str, cases: int) -> bool:
    """Numbers that are not ids: fractional, or with many of the `cases` to a value."""
    values = table.numbers(name)
    if values is None:
        return False
    return bool((values % 1 > 0).any()) or table.count(name) < min(MOST_WHOLE_VALUES, cases / ROWS_PER_VALUE)


def _attributes(draft: Draft, names: list[str], guess: Guess) -> None:
    """A name fixes a race and a gender, and no model can hold all three; the coarser columns are kept."""
    table, roles = draft.table, draft.roles
    if "respondent" not in roles:  # nothing tells what was randomised from what describes the one who answered
        names = spelling.matching(spelling.TREATMENT, names) or names
    prices = [
        name
        for name in spelling.matching(spelling.PRICE, names)
        if table.count(name) > 2 and table.numbers(name) is not None
    ]
    numeric = [name for name in names if table.count(name) > MOST_LEVELS or name in prices]
    real = ~table.columns.flags(roles["opt_out"]) if "opt_out" in roles else slice(None)
    kept: list[str] = []
    for name in sorted(names, key=lambda name: (table.count(name), spelling.is_like(name, *spelling.NAME))):
        if name not in numeric:
            finer = any(fixes(table.codes(name)[real], table.codes(other)[real]) for other in kept)
            (guess.finer if finer else kept).append(name)
    roles["attributes"] = [name for name in names if name not in guess.finer]
    if numeric:
        roles.setdefault("numeric", numeric)


def _protected(draft: Draft) -> None:
    attributes = [name for name in draft.roles.get("attributes", ()) if name not in draft.roles.get("numeric", ())]
    named = spelling.matching(spelling.PROTECTED, attributes)
    found = [name for name in attributes if name in named or _has_protected_levels(draft.table, name)]
    if found:
        draft.roles.setdefault("protected", found)


def _has_protected_levels(table: Table, name: str) -> bool:
    return table.count(name) <= MOST_LEVELS and any(
        pair <= set(table.labels(name)) for pair in spelling.PROTECTED_LEVELS
    )


def _names(draft: Draft, varying: list[str]) -> str | None:
    """A column of which each value signals one group, and each group has several values: a sample of names."""
    table, attributes = draft.table, draft.roles.get("attributes", ())
    named, groups = spelling.matching(spelling.NAME, varying), draft.roles.get("protected", ())
    for name in named + [name for name in varying if table.numbers(name) is None]:
        if name in attributes or table.count(name) * ROWS_PER_VALUE > len(table.columns):
            continue
        signalled = [
            other for other in attributes if table.count(other) > 1 and fixes(table.codes(name), table.codes(other))
        ]
        signals_group = bool(signalled) if name in named else not set(signalled).isdisjoint(groups)
        if signals_group and table.count(name) > cross(*map(table.codes, signalled)).max() + 1:
            return name
    return None


def _is_audit(roles: dict[str, Any]) -> bool:
    has_tasks = "task" in roles or "profiles_per_task" in roles
    return (
        not has_tasks and bool(roles["attributes"]) and spelling.is_like(roles.get("outcome", ""), spelling.CALLS_BACK)
    )
