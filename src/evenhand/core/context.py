"""What a result keeps of its study, and the labels that are made of several parts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from evenhand.core.labels import clean, look_up

COMBINED = "result"  # the column that holds the labels of combined results, unless it is given a name


class Crossed(str):
    """The name of an interaction, or of one of its levels: text that remembers its `parts`."""

    parts: tuple[str, ...]

    def __new__(cls, *names: str) -> Self:
        parts = tuple(part for name in names for part in parts_of(name))
        text = super().__new__(cls, " × ".join(parts))
        text.parts = parts
        return text

    def __getnewargs__(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.parts


class Condition(str):
    """What a row is conditional on, or compared with: a column, perhaps at a level, perhaps less another level.

    Its text is ``column: level minus other``. If it is `bare`, the column is left out of the text.
    """

    column: str
    levels: tuple[str, ...]
    bare: bool

    def __new__(cls, column: str, level: str | None = None, minus: str | None = None, bare: bool = False) -> Self:
        levels = tuple(each for each in (level, minus) if each is not None)
        text = super().__new__(cls, _condition_text(None if bare else column, levels))
        text.column, text.levels, text.bare = column, levels, bare
        return text

    def __getnewargs__(self) -> tuple:
        return (self.column, *(*self.levels, None, None)[:2], self.bare)


def parts_of(name: str) -> tuple[str, ...]:
    """The parts of a crossed name; any other is its own only part."""
    return name.parts if isinstance(name, Crossed) else (name,)


@dataclass(frozen=True)
class Context:
    """What a result keeps of its study: enough to be shown, and saved without harm."""

    by: tuple[str, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    level_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    inputs: tuple[Path, ...] = ()

    def column_label(self, column: str) -> str:
        """A data column under its display name; an interaction under those of its parts."""
        return clean(" × ".join(look_up(self.labels, part, part) for part in parts_of(column)))

    def level_label(self, column: str | None, level: str) -> str:
        """A level of a column under its display name."""
        columns, levels = parts_of(column or ""), parts_of(level)
        tables = [look_up(self.level_labels, name, {}) for name in columns]
        if len(columns) != len(levels):  # a number in an interaction has no level, and no labels either
            tables = [{key: label for table in tables for key, label in table.items()}] * len(levels)
        return clean(" × ".join(look_up(table, part, part) for table, part in zip(tables, levels)))

    def condition_label(self, condition: str) -> str:
        """A `Condition` under the display names of its parts. Any other text is left as it is."""
        if not isinstance(condition, Condition):
            return clean(condition)
        levels = tuple(self.level_label(condition.column, level) for level in condition.levels)
        return _condition_text(None if condition.bare else self.column_label(condition.column), levels)


def _condition_text(column: str | None, levels: tuple[str, ...]) -> str:
    return ": ".join(part for part in (column, " minus ".join(levels)) if part)
