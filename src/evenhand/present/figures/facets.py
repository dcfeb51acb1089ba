"""Share out a table's rows among a figure's colours, rows and columns."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from evenhand.core.context import COMBINED, Context
from evenhand.core.errors import SettingsError
from evenhand.core.labels import clean, find
from evenhand.core.rows import Record
from evenhand.present.figures.canvas import COLOURS, Look
from evenhand.present.wording import name_of

INDEX = "\0index"  # a record's key for its place in the table, which no column can be named
UNIT = "\0unit"  # its key for what it is measured in: rows that differ there share no axis unless they must
SCALE = "\0scale"  # its key for a scale of its own, such as a variable's: each gets a row of panels
MOST_COLUMNS = 4


@dataclass(frozen=True)
class Facet:
    """The combinations of some columns that occur, in order."""

    context: Context
    names: tuple[str, ...]
    values: tuple[tuple, ...]

    def index(self, row: Record) -> int:
        return self.values.index(tuple(row[name] for name in self.names))

    @property
    def heading(self) -> str:
        return ", ".join(self.context.column_label(name) for name in self.names if name in self.context.by)

    def label(self, index: int, named: bool = True) -> str:
        parts = []
        for name, value in zip(self.names, self.values[index]):
            if name in self.context.by:
                text = "All" if value is None else self.context.level_label(name, value)
                parts.append(f"{self.context.column_label(name)}: {text}" if named and name != COMBINED else text)
            elif value is not None and name == "versus":
                parts.append(f"against {self.context.condition_label(value)}")
            elif value is not None and name != SCALE:
                parts.append(value.display if name == "quantity" else clean(value))
        return ", ".join(parts)


def facet(context: Context, rows: Sequence[Record], names: Sequence[str]) -> Facet:
    return Facet(context, tuple(names), tuple(dict.fromkeys(tuple(row[name] for name in names) for row in rows)))


def share_out(context: Context, rows: Sequence[Record], look: Look, colours: bool = True) -> tuple[Facet, Facet, Facet]:
    """Colour, row and column. Of the conditions not placed, the last is the colour and the first the row."""
    optional = [name for name in ("versus", "model", "quantity") if name in rows[0]]
    placed = {
        role: [find(name, [*context.by, *optional], "condition to plot called")] if name else []
        for role, name in (("colour", look.colour), ("column", look.column), ("row", look.row))
    }
    chosen = [name for names in placed.values() for name in names]
    if len(set(chosen)) < len(chosen):
        raise SettingsError("Give colour, row and column different conditions.")
    counts = {name: len({row[name] for row in rows}) for name in (*context.by, *optional) if name not in chosen}
    room = {"colour": len(COLOURS) * colours, "column": MOST_COLUMNS if look.width > 5 else 2}
    for name in reversed([name for name, count in counts.items() if count > 1]):
        free = [role for role, most in room.items() if not placed[role] and counts[name] <= most]
        if "colour" in free and _changes_unit(rows, name):
            free.remove("colour")
        role = free[0] if free else "row"
        placed[role].insert(0, name)
    if SCALE in rows[0]:
        placed["row"].append(SCALE)
    colour, row, column = (facet(context, rows, placed[role]) for role in ("colour", "row", "column"))
    return colour, row, column


def _changes_unit(rows: Sequence[Record], name: str) -> bool:
    """Whether the values of a column differ in what their rows are measured in, as two outcomes may."""
    units = defaultdict(set)
    for row in rows:
        units[row[name]].add(row.get(UNIT))
    return len({frozenset(each) for each in units.values()}) > 1


def panel_titles(row: Facet, column: Facet) -> list[list[str | None]]:
    return [
        ["; ".join(filter(None, [row.label(i), column.label(j)])) for j in range(len(column.values))]
        for i in range(len(row.values))
    ]


def effect_label(context: Context, row: Record) -> tuple[str, str]:
    """A row's heading and its label beneath that."""
    row = {name: value for name, value in row.items() if name not in context.by}
    given = [name_of(row["of"])] if row.get("of") else []
    given += [context.condition_label(row["given"])] if row.get("given") else []
    attribute = context.column_label(row["attribute"]) if row["attribute"] else ""
    parts = [context.level_label(row["attribute"], row["level"])] if row["level"] is not None else []
    parts += [clean(row["profile_name"])] if row.get("profile_name") else []
    parts += [f"against {context.level_label(row['attribute'], row['opponent'])}"] if row.get("opponent") else []
    parts += [f"({', '.join(given)})"] if given else []
    parts += [f"at {row['successes']} of {row['trials']}"] if row.get("trials") is not None else []
    return (attribute, " ".join(parts)) if parts else ("", attribute or "All")
