"""A column's levels: which spellings are one level, and in what order the levels come."""

import re
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from evenhand.core import limits
from evenhand.core.errors import SettingsError, listing, suggest
from evenhand.core.labels import NOT_SHOWN, WHOLE, find, folded, look_up, natural_order, skeleton
from evenhand.numerics.grouping import occurring
from evenhand.readers.reading import as_text
from evenhand.study.coding import code_type
from evenhand.study.numbers import NUMBER

if TYPE_CHECKING:
    from evenhand.study.columns import Columns


def code_levels(columns: "Columns", name: str, blank: str | None, most: int) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each row's index into the levels, and the levels. A blank row gets the level `blank`, or -1 without one."""
    codes, values = columns.coding(name)
    used = occurring(codes, len(values))
    remedy = "Is it an id? If it is a number, list it under numeric; otherwise merge levels with [recode]."
    limits.check(len(used), most, f"different values in column '{name}'", remedy)

    slots, typed = used.tolist(), _labels(columns, name, values, used)
    if codes.min(initial=0) < 0:
        slots, typed = [*slots, -1], [*typed, ""]
    labels = [label or blank or "" for label in typed]
    level_of = _merged(columns, name, labels, lambda: np.bincount(codes + 1)[np.add(slots, 1)].tolist())
    seen = [level_of[label] for label in typed if label] + list(level_of.values())  # the level of blanks comes last
    levels = _ordered(columns, name, list(dict.fromkeys(seen)), blank)

    place = {level: i for i, level in enumerate(levels)}
    places = [place[level_of[label]] if label else -1 for label in labels]
    if slots != places:
        lookup = np.full(len(values) + 1, -1, code_type(len(levels)))
        lookup[slots] = places
        codes = lookup.take(codes)
    codes = codes.astype(code_type(len(levels)), copy=False)
    if columns.is_private(name):
        return codes, tuple(level if level == blank else str(i) for i, level in enumerate(levels, 1))
    _check_display(columns, name, levels)
    return codes, tuple(levels)


def _labels(columns: "Columns", name: str, values: pl.Series, used: np.ndarray) -> list[str]:
    """The `used` values as text; empty if they are missing. A value that [levels] lists is a level all the same."""
    found = values if len(used) == len(values) else values[used]
    if found.dtype != pl.String:
        found = as_text(found) if found.dtype.is_float() else found.cast(pl.String)
    labels = [(label or "").strip() for label in found.to_list()]
    if all(re.match(NUMBER, label) or label in ("", "NA") for label in labels):
        labels = [re.sub(WHOLE, r"\1", label) for label in labels]
    if not columns.settings.missing:
        return labels
    declared = look_up(columns.settings.levels, name, ())
    missing = [i for i in np.flatnonzero(columns.listed_as_missing(name)[used]) if labels[i] not in declared]
    if missing and columns.is_among(name, columns.settings.attributes):
        columns.note(f"In '{name}', {listing(labels[i] for i in missing)} is listed as missing and counts as blank.")
    for i in missing:
        labels[i] = ""
    return labels


def _merged(columns: "Columns", name: str, labels: list[str], rows: Callable[[], list[int]]) -> dict[str, str]:
    """The level of each label. Spellings of one label join the one with most `rows`, unless [levels] lists both."""
    declared = look_up(columns.settings.levels, name, ())
    spelling = {folded(label): label for label in labels if label}
    if len(spelling) < len(set(labels) - {""}):
        spelling = {folded(label): label for _, label in sorted(zip(rows(), labels)) if label}
    spelling |= {folded(level): level for level in declared}
    level_of = {label: label if label in declared else spelling[folded(label)] for label in labels if label}
    if merged := sorted(label for label, level in level_of.items() if label != level):
        columns.note(
            f"In '{name}', {columns.quote(name, merged, 8)} differed from a level only in spelling, and joined it."
        )
    return level_of


def _ordered(columns: "Columns", name: str, seen: list[str], blank: str | None) -> list[str]:
    """The order of [levels], else that of the file's own categories, else a natural one; [reference] goes first."""
    declared = look_up(columns.settings.levels, name, None)
    if declared is not None:
        _check_declared(columns, name, declared, [level for level in seen if level not in (NOT_SHOWN, blank)])
        levels = declared + [level for level in seen if level not in declared]
    else:
        levels = seen
        if columns.reading.frame[name].dtype != pl.Enum:
            levels = sorted(natural_order(seen), key=lambda level: level == blank)
        note_near_spellings(columns, name, levels, "levels")
    first = reference_level(columns, name, levels)
    return levels if first is None else [first, *(level for level in levels if level != first)]


def reference_level(columns: "Columns", name: str, levels: list[str]) -> str | None:
    """The level that [reference] names. It may be absent from these rows, so that no other silently takes its place."""
    reference = look_up(columns.settings.reference, name, None)
    if reference is None:
        return None
    choices = {folded(label): label for label in columns.distinct(name)[1].fill_null(NOT_SHOWN)}
    choices |= {folded(level): level for level in levels}
    if folded(reference) not in choices and columns.is_private(name):
        raise SettingsError(f"[reference] names a value that column '{name}' never holds.")
    return find(reference, dict.fromkeys([*levels, *choices.values()]), f"level of '{name}' called")


def note_near_spellings(columns: "Columns", name: str, labels: list[str], what: str) -> None:
    """Point out labels that differ only in accents or a final full stop."""
    shapes = Counter(map(skeleton, labels))
    if alike := [label for label in labels if shapes[skeleton(label)] > 1]:
        shown = columns.quote(name, alike, 8)
        columns.note(f"In '{name}', {shown} are separate {what}. If they are one, merge them with [recode].")


def _check_declared(columns: "Columns", name: str, declared: list[str], seen: list[str]) -> None:
    if len(set(declared)) < len(declared):
        raise SettingsError(f"[levels] lists a level of '{name}' twice. Remove one.")
    if unlisted := [level for level in seen if level not in declared]:
        codes, values = columns.distinct(name)
        columns.fail(
            values.is_in(unlisted).fill_null(False).to_numpy()[codes],
            f"[levels] does not list {columns.quote(name, unlisted, 8)}, which column '{name}' holds",
            f"List every level, or correct the data. {suggest(unlisted[0], declared)}",
        )


def _check_display(columns: "Columns", name: str, levels: list[str]) -> None:
    """Two rows of a table under one label would read as one level, though each has its own estimate.

    A label for no level is only noted, since a replication folder keeps the labels of the rows that it leaves out.
    """
    display = look_up(columns.settings.level_labels, name, None)
    if not display:
        return
    held = {*map(folded, levels), *map(folded, columns.distinct(name, as_typed=True)[1].fill_null(NOT_SHOWN))}
    if unused := [level for level in display if folded(level) not in held]:
        columns.note(
            f"[level_labels] names {listing(unused)}, which '{name}' never holds. {suggest(unused[0], levels)}"
        )
    shown = [look_up(display, level, level) for level in levels]
    for label, times in Counter(shown).items():
        if times > 1:
            alike = [level for level, each in zip(levels, shown) if each == label]
            values = ", ".join(f'"{level}"' for level in alike)
            raise SettingsError(
                f"[level_labels] shows {listing(alike)} of '{name}' alike, as '{label}', but a label merges nothing. "
                f'To merge them, write under [recode."{name}"] from = "{name}" and '
                f'levels = {{ "{label}" = [{values}] }}.'
            )
