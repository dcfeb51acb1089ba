"""A grid's labels: each in its own column, or with the outer ones as headings, so that long ones have room."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from evenhand.core.column import Form, Role
from evenhand.present.tables.cells import QUANTITY
from evenhand.present.tables.table import Align, Entry, Grid, Kind, Line, Spanner, Table

LINES_UNDER_HEADING = 1.5  # on average; with fewer, headings would cost more in length than they save in width


def flat(grid: Grid, title: str, notes: list[str], *, repeats: bool = True) -> Table:
    """A column for each key. Without `repeats`, a leading label that repeats the row above is blank."""
    lines, above = list[Line](), list[str]()
    for entry in grid.entries:
        labels = list(entry.labels)
        for j, earlier in enumerate(() if repeats else above[:-1]):
            if labels[j] != earlier:
                break
            labels[j] = ""
        lines += _lines(labels, entry, Kind.ROW)
        above = list(entry.labels)
    return _table(grid, title, [key.display for key in grid.keys], lines, notes)


def headed(grid: Grid, title: str, notes: list[str]) -> Table:
    """Quantities and conditions become major headings, and attributes minor ones, wherever they head several rows."""
    keys, names, outer = grid.keys, [key.name for key in grid.keys], _outer(grid)
    nested = "attribute" in names and "level" in names
    attribute, level = (names.index("attribute"), names.index("level")) if nested else (-1, -1)
    kept = [j for j in range(len(keys)) if j not in (*outer, attribute)]
    if not kept:
        return flat(grid, title, notes)
    headers = [key.display for key in keys]
    attributes = {entry.labels[attribute] for entry in grid.entries} if nested else set()
    several = nested and (len(attributes) > 1 or not all(entry.labels[level] for entry in grid.entries))
    if nested:
        headers[level] = "" if several else attributes.pop()
    elif keys[kept[0]].form is Form.COLUMN:
        headers[kept[0]] = ""

    def major(entry: Entry) -> str:
        named = (
            f"{headers[j]}: {entry.labels[j]}" if keys[j].role is Role.CONDITION else entry.labels[j] for j in outer
        )
        return "; ".join(named)

    lines: list[Line] = []
    for heading, group in groupby(grid.entries, major):
        section = list(group)
        if len(section) == 1 and not any(label for j, label in enumerate(section[0].labels) if j not in outer):
            lines += _lines([heading, *[""] * (len(kept) - 1)], section[0], Kind.TITLED)
            continue
        if heading:
            lines.append(Line([heading], Kind.MAJOR))
        for name, members in groupby(section, lambda entry: entry.labels[attribute] if several else ""):
            entries = list(members)
            under = bool(name) and len(entries) > 1 and kept[0] == level and all(e.labels[level] for e in entries)
            if under:
                lines.append(Line([name], Kind.MINOR))
            for entry in entries:
                labels = list(entry.labels)
                if name and not under:
                    labels[level] = f"{name}: {labels[level]}" if labels[level] else name
                lines += _lines([labels[j] for j in kept], entry, Kind.INDENTED if under else Kind.ROW)
    return _table(grid, title, [headers[j] for j in kept], lines, notes)


def _outer(grid: Grid) -> list[int]:
    """The keys that become major headings."""
    if headings := [j for j, key in enumerate(grid.keys) if key.role is Role.HEADING]:
        choices = [headings]
    else:
        conditions = [j for j, key in enumerate(grid.keys) if key.role is Role.CONDITION]
        quantity = [j for j, key in enumerate(grid.keys) if key is QUANTITY]
        choices = [quantity + conditions, conditions, quantity]
    for outer in choices:
        sections = sum(1 for _ in groupby([entry.labels[j] for j in outer] for entry in grid.entries))
        if outer and (headings or LINES_UNDER_HEADING * sections <= sum(len(entry.lines) for entry in grid.entries)):
            return outer
    return []


def _lines(labels: Sequence[str], entry: Entry, kind: Kind) -> Iterator[Line]:
    first, *rest = entry.lines
    yield Line([*labels, *first], kind)
    for values in rest:
        yield Line([*[""] * len(labels), *values], Kind.UNDER)


def _table(grid: Grid, title: str, labels: list[str], lines: list[Line], notes: list[str]) -> Table:
    if grid.foot and not labels:  # the foot needs a column for its names
        labels, lines = [""], [Line(["", *line.cells], line.kind) for line in lines]
    foot = [Line([name, *[""] * (len(labels) - 1), *values]) for name, values in grid.foot.items()]
    spanners = [Spanner("", len(labels)), *grid.spanners] if grid.spanners and labels else grid.spanners
    align = [Align.LEFT] * len(labels) + grid.align
    return Table(title, spanners, [*labels, *grid.headers], align, lines, foot, notes)
