"""The roles that the study gives to columns: which columns they name, and whether they fit together."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from evenhand.core.errors import SettingsError, listing
from evenhand.core.labels import find, folded, look_up
from evenhand.readers.read import READING_KEYS
from evenhand.study.attributes import same_name
from evenhand.study.columns import Columns
from evenhand.study.numbers import worded_scale

# The order of the long table's first columns.
LEADING = ("respondent", "task", "profile", "outcome", "ranked", "opt_out", "repeat", "attributes", "duration")
PREPARATION = frozenset({*READING_KEYS, "keep", "recode", "screen"})  # keys that are spent once the table is made
BY_COLUMN = frozenset({"good", "bad"})  # tables whose own keys are columns that may have no other role
FORMULA_TERM = re.compile(r"\w*\(.*\)")  # such as I(age^2), whose label `regress` checks
DISPLAY = frozenset({"title", "levels", "reference", "labels", "level_labels"})


def named_columns(columns: Columns) -> dict[str, set[str]]:
    """Each column that has a role, with the keys that name it; those of the analyses' sections included."""
    settings = columns.settings
    given = settings.model_dump(exclude_unset=True, exclude={*PREPARATION, *DISPLAY})
    given = {key: given[key] for key in LEADING if key in given} | given
    if settings.ballots:
        given["player"] = settings.ballots.player
    present = set(map(folded, columns.reading.columns))
    roles: dict[str, set[str]] = {}
    for key, text in _texts("", given):
        if folded(text) in present:
            roles.setdefault(columns.name(text), set()).add(key)
    return roles


def _texts(key: str, value: object) -> Iterator[tuple[str, str]]:
    """Every text in a tree of keys, with the key that holds it."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, Mapping):
        for inner, each in value.items():
            yield from _texts(key, inner) if key in BY_COLUMN else _texts(inner, each)
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _texts(key, each)


def check_roles(columns: Columns) -> None:
    """Refuse roles that are absent, misspelled or at odds with each other."""
    _check_required(columns)
    _check_one_role_each(columns)
    settings = columns.settings
    for name in filter(None, [settings.duration, *settings.attribute_order.values(), *settings.attribute_order]):
        columns.name(name)
    derived = [same_name(name) for name in settings.same_as_me]
    for name in (*settings.labels, *settings.level_labels):
        if not FORMULA_TERM.fullmatch(name):
            find(name, columns.reading.columns + derived, "column")
    attributes = [*map(columns.name, settings.attributes), *derived]
    for name in settings.protected:
        if folded(name) not in map(folded, attributes):
            raise SettingsError(f"protected lists '{name}', which is not among the attributes ({listing(attributes)}).")
    _check_numeric(columns)
    _check_display_names(columns, [*attributes, *map(columns.name, settings.by)])
    roles = [settings.outcome, settings.respondent, settings.task, settings.profile, settings.weights, settings.opt_out]
    shown = [*settings.attributes, *settings.by, *settings.traits]
    columns.prepare(map(columns.name, [*shown, *filter(None, roles), *settings.cluster]))
    for name in (*settings.attributes, *settings.traits):
        refuse_private(columns, name)


def refuse_private(columns: Columns, name: str) -> None:
    """Refuse a column whose values would head the rows of a table, if it may identify people."""
    if columns.is_private(name):
        raise SettingsError(
            f"Column '{columns.name(name)}' may identify respondents, so no output shows it. Use another column, or "
            "group its values with [recode]."
        )


def _check_required(columns: Columns) -> None:
    settings = columns.settings
    if not settings.outcome:
        raise SettingsError("Name the column with the answers, as outcome. 'evenhand init DATA' drafts a study file.")
    if not settings.respondent and not settings.independent_rows:
        raise SettingsError(
            "Name the column of respondents (or vacancies, voters or runs), as respondent: one person's answers are "
            "not independent. If nobody gave more than one answer, set independent_rows = true."
        )
    if settings.respondent and settings.independent_rows:
        raise SettingsError("Give respondent or independent_rows, not both.")
    if settings.task and settings.profiles_per_task:
        raise SettingsError("Give task or profiles_per_task, not both.")


def _check_one_role_each(columns: Columns) -> None:
    settings = columns.settings
    assert settings.outcome is not None
    attributes, by = list(map(columns.name, settings.attributes)), list(map(columns.name, settings.by))
    traits = list(map(columns.name, settings.traits))
    for role in ("outcome", "respondent", "task", "weights", "opt_out"):
        name = getattr(settings, role)
        if name and columns.name(name) in attributes:
            raise SettingsError(f"Column '{name}' is the {role} column and cannot be an attribute. Remove it there.")
        if name and role != "weights" and columns.name(name) in traits:
            raise SettingsError(f"Column '{name}' is the {role} column and cannot be a trait. Remove it there.")
    id_names = [settings.respondent, settings.task, settings.profile, *settings.cluster]
    for role in ("outcome", "weights"):
        if (name := getattr(settings, role)) and columns.is_among(name, id_names):
            raise SettingsError(f"Column '{name}' is the {role} column and cannot also be an id. Give it one role.")
    for name, times in Counter([*attributes, *by, columns.name(settings.outcome)]).items():
        if times > 1:
            message = f"Column '{name}' is named twice among outcome, attributes and by. Give it one role."
            if name in attributes and name in by:
                message += " To split by an attribute, take it out of attributes, or cross it with another under "
                message += "interactions."
            raise SettingsError(message)
    for key, names in (("attributes and traits", attributes + traits), ("protected", map(folded, settings.protected))):
        if twice := [name for name, times in Counter(names).items() if times > 1]:
            raise SettingsError(f"{listing(twice)} is named twice among {key}. Remove one.")


def _check_numeric(columns: Columns) -> None:
    settings = columns.settings
    numeric = set(map(columns.name, settings.numeric))
    if stray := numeric - set(map(columns.name, [*settings.attributes, *settings.traits])):
        raise SettingsError(f"numeric lists {listing(sorted(stray))}, which attributes does not. Add it to attributes.")
    ordered = {name for name in numeric & set(map(columns.name, settings.levels)) if not worded_scale(columns, name)}
    if both := numeric & (ordered | set(map(columns.name, settings.reference))):
        raise SettingsError(f"{listing(sorted(both))} is numeric and has no levels. Remove it from one of the two.")


def _check_display_names(columns: Columns, names: list[str]) -> None:
    shown = {name: look_up(columns.settings.labels, name, name) for name in names}
    for label, times in Counter(shown.values()).items():
        if times > 1:
            alike = [name for name in names if shown[name] == label]
            raise SettingsError(f"[labels] shows the columns {listing(alike)} alike, as '{label}'. Change one.")
