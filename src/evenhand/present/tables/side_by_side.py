"""Subgroups, models and combined results as columns side by side, with the differences between subgroups."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from evenhand.analyses.shared.terms import INTERCEPT
from evenhand.core.column import Column, Form, Role
from evenhand.core.context import Condition
from evenhand.core.options.output import TableOptions
from evenhand.core.quantity import Quantity
from evenhand.core.result import Result
from evenhand.core.rows import STATUS, Record, Status
from evenhand.present.tables import fits
from evenhand.present.tables.cells import (
    ERROR,
    ESTIMATE,
    INTERVAL,
    QUANTITY,
    Selected,
    Writer,
    is_asked_for,
    is_worded,
    select,
)
from evenhand.present.tables.table import Align, Entry, Grid, Spanner
from evenhand.present.wording import percent

# For each number of panels with intervals that a page has room for, the further columns that fit beside them.
ROOM = {1: 6, 2: 6, 3: 3}
NESTED = ("quantity", "attribute", "level")  # the keys that share one column
NUMBERS = (ESTIMATE, ERROR, INTERVAL)

Key = tuple  # a row's value in each key, and how many rows before it had the same


@dataclass
class _Panel:
    """A subgroup, a model or a result; or, with no `place`, a difference between subgroups."""

    title: str
    place: fits.Place
    selected: Selected
    rows: dict[Key, Record] = field(default_factory=dict)


def side_by_side(
    result: Result, records: Sequence[Record], selected: Selected, across: Sequence[str], writer: Writer
) -> Grid:
    """A panel for each combination of the columns `across`.

    A few panels each have their intervals, and a column for their test. More than that, and any regression, have one
    column each, with errors under estimates.
    """
    keys = [key for key in selected.keys if key.name not in across]
    groups = _panels(result, records, selected, across, keys, writer)
    differences = _differences(result, records, across, keys, writer)
    panels = [*groups, *differences]
    regression = fits.is_regression(result)
    columns, roomy = _columns(panels, keys, writer.options, may_be_roomy=not regression)
    entries = []
    rows = {key: row for panel in groups for key, row in panel.rows.items()}
    for key, row in (rows if writer.options.sort else _grouped(rows, intercept_last=regression)).items():
        cells = list[list[str]]()
        for panel, own in zip(panels, columns):
            cells += _cells(panel, panel.rows.get(key), own, writer, roomy)
        entries.append(Entry(writer.labels(keys, row), list(zip_longest(*cells, fillvalue="")) or [[""] * len(cells)]))

    foot = fits.foot(result, [panel.place for panel in panels])
    titles = [panel.title for panel in panels]
    intervals = roomy or any(_needs_interval(row, writer) for panel in panels for row in panel.rows.values())
    if roomy:
        headers = [_headers(own) for own in columns]
        spanners = [Spanner(title, len(own)) for title, own in zip(titles, headers)]
        foot = {name: _spread(values, spanners) for name, values in foot.items()}
        flat = [header for own in headers for header in own]
    elif regression:
        spanners, flat = [Spanner(title, 1) for title in titles], foot.pop(fits.OUTCOME)
    else:
        spanners, flat = [], titles
    legend = _legend(result, selected, roomy, intervals)
    if regression and fits.omits_repeats(result, records):
        legend += " A marginal effect is left out where it equals the coefficient."
    return Grid(keys, entries, flat, [Align.CENTER] * len(flat), spanners, foot, legend.strip())


def extras(selected: Selected) -> list[Column]:
    """The columns beside the estimate, its error, its interval and its tests; such as counts."""
    if not any(column.name in NUMBERS for column in selected.values):
        return []
    return [
        column
        for column in selected.values
        if column.name not in NUMBERS and column.role is not Role.TEST and column.form is not Form.P_VALUE
    ]


def _columns(
    panels: Sequence[_Panel], keys: Sequence[Column], options: TableOptions, may_be_roomy: bool
) -> tuple[list[list[Column]], bool]:
    """Each panel's columns, and whether there is room to set them side by side within it.

    Differences have the table's one p-value, if there are any. Where room is short, extras come only on request.
    """

    def shown(panel: _Panel, tests: bool, with_extras: bool) -> list[Column]:
        values = [each for each in panel.selected.values if not is_worded(each, panel.rows.values())]
        spared = [] if with_extras else extras(panel.selected)
        if panel.place and not tests:
            spared += [each for each in values if each.role is Role.TEST]
        return [each for each in values if each not in spared or is_asked_for(each, options)]

    labels = 2 * sum(key.role is Role.KEY and key.name not in NESTED for key in keys)  # each is twice as wide
    tests = all(panel.place for panel in panels)
    for with_extras in (True, False) if may_be_roomy and len(panels) in ROOM else ():
        columns = [shown(panel, tests, with_extras) for panel in panels]
        further = sum(column.name not in NUMBERS for own in columns for column in own)
        if all(columns) and labels + further <= ROOM[len(panels)]:
            return columns, True
    return [shown(panel, tests=False, with_extras=False) for panel in panels], False


def _panels(
    result: Result,
    records: Sequence[Record],
    selected: Selected,
    across: Sequence[str],
    keys: Sequence[Column],
    writer: Writer,
) -> list[_Panel]:
    members: dict[tuple, list[Record]] = defaultdict(list)
    if set(across) <= {"model", fits.joined_by(result)}:  # one that lacks the rows that `only` kept keeps its column
        members |= {tuple(map(place.get, across)): [] for place in fits.places_kept(result)}
    for row in records:
        members[tuple(row[name] for name in across)].append(row)
    panels = []
    for values, rows in members.items():
        place = dict(zip(across, values))
        title = ", ".join(filter(None, (_heading(result, name, value) for name, value in place.items())))
        panels.append(_Panel(title or "(1)", place or {"model": None}, selected, _keyed(rows, keys)))
    return panels


def _differences(
    result: Result, records: Sequence[Record], across: Sequence[str], keys: Sequence[Column], writer: Writer
) -> list[_Panel]:
    """A panel for each difference between the levels of a column that stands across, from the result's own part."""
    if "differences" not in result.parts or not set(across) & set(result.context.by) - {fits.joined_by(result)}:
        return []
    part = result.part("differences")
    quantities = {row["quantity"] for row in (result.selection.whole if result.selection else result).records()}
    claims = Counter(quantity.difference() for quantity in quantities if quantity.compared)
    shown = {row["quantity"] for row in records}
    source = {each.difference(): each for each in shown if each.compared and claims[each.difference()] == 1}
    members: dict[tuple, list[Record]] = defaultdict(list)
    for row in part.records():
        versus = row.get("versus")
        if isinstance(versus, Condition) and versus.column in across and row["quantity"] in source:
            own = row | {"quantity": source[row["quantity"]], "versus": None}
            members[versus.column, versus.levels[0], *(own.get(name) for name in across)].append(own)
    panels = []
    for (column, reference, *values), rows in members.items():
        place = dict(zip(across, values))
        levels = (result.context.level_label(column, level) for level in (place.pop(column), reference))
        others = [_heading(result, name, value) for name, value in place.items()]
        title = ", ".join(filter(None, [*others, " − ".join(levels)]))
        panels.append(_Panel(title, {}, _named(select(part, rows, writer.options)), _keyed(rows, keys)))
    return panels


def _named(selected: Selected) -> Selected:
    values = [replace(each, label="Difference") if each.name == ESTIMATE else each for each in selected.values]
    return replace(selected, values=values)


def _heading(result: Result, name: str, value: Quantity | str | None) -> str:
    context = result.context
    if isinstance(value, Quantity):
        return value.display
    if name == fits.joined_by(result) or name not in context.by:
        return context.level_label(name, value or "")
    return "All" if value is None else f"{context.column_label(name)}: {context.level_label(name, value)}"


def _keyed(rows: Sequence[Record], keys: Sequence[Column]) -> dict[Key, Record]:
    keyed, seen = {}, Counter[tuple]()
    for row in rows:
        values = tuple(row.get(key.name) for key in keys)
        keyed[(*values, seen[values])] = row
        seen[values] += 1
    return keyed


def _grouped(rows: dict[Key, Record], intercept_last: bool) -> dict[Key, Record]:
    """A row that only a later panel has joins the others of its quantity and attribute."""
    first: dict[tuple, int] = {}

    def place(key: Key) -> list[tuple[bool, int]]:
        return [
            (intercept_last and value == INTERCEPT, first.setdefault(key[:depth], len(first)))
            for depth, value in enumerate(key, 1)
        ]

    return {key: rows[key] for key in sorted(rows, key=place)}


def _cells(
    panel: _Panel, row: Record | None, columns: Sequence[Column], writer: Writer, roomy: bool
) -> list[list[str]]:
    """The lines of each of a panel's columns, for one row. Words would not fit, so they join its note."""
    further = [column for column in columns if column.name not in NUMBERS]
    if row is None:
        return [[] for _ in range(len(_headers(columns)) if roomy else 1)]
    texts = {column.name: writer.text(column, row) for column in columns}
    estimate, test = texts.get(ESTIMATE, ""), panel.selected.test
    worded = [column for column in panel.selected.values if is_worded(column, [row])]
    remarks = [f"{column.display}: {writer.text(column, row).removesuffix('.')}." for column in worded]
    error, interval = f"({texts[ERROR]})" if texts.get(ERROR) else "", texts.get(INTERVAL, "")
    if roomy and len(further) == len(columns):  # a table of tests has no estimates
        first, *rest = texts.values()
        return [[writer.marked(first, row, test, remarks)], *([text] for text in rest)]
    if roomy:
        first = writer.marked(f"{estimate} {error}".strip(), row, test, remarks)
        return [[*filter(None, [first, interval])], *([texts[column.name]] for column in further)]
    interval = interval if _needs_interval(row, writer) else ""
    stated = [_stated(column, texts[column.name]) for column in further if texts[column.name]]
    return [[*filter(None, [writer.marked(estimate, row, test, remarks), error, interval, *stated])]]


def _needs_interval(row: Record, writer: Writer) -> bool:
    """Whether a narrow column shows a row's interval: if it was asked for, or cannot be told from the error."""
    if row["lower"] is None or row[STATUS] is Status.REFERENCE:
        return False
    asked = {INTERVAL, "all"} & set(writer.options.show) or ERROR in writer.options.hide
    return bool(asked) or row[ERROR] is None or row[STATUS] is Status.FEW_EVENTS


def _legend(result: Result, selected: Selected, roomy: bool, intervals: bool) -> str:
    names, sentences = {column.name for column in selected.values}, []
    if not roomy and QUANTITY not in selected.keys and ESTIMATE in names:  # no header has named it
        sentences.append(f"Entries: {selected.values[0].display}.")
    if ERROR in names:
        errors = "Posterior standard deviations" if result.method.posterior else "Standard errors"
        sentences.append(f"{errors} are in parentheses.")
    if INTERVAL in names and intervals:
        sentences.append(f"Brackets hold {percent(result.method.confidence)} intervals.")
    return " ".join(sentences)


def _stated(column: Column, text: str) -> str:
    """``p = 0.012`` or ``p < 0.001``."""
    if column.form in (Form.P_VALUE, Form.SHARE_OF_DRAWS) and text[0] in "<>":
        return f"{column.display} {text[0]} {text[1:]}"
    return f"{column.display} = {text}"


def _headers(columns: Sequence[Column]) -> list[str]:
    numbers = {column.name: column.display for column in columns if column.name in NUMBERS}
    first = numbers.get(ESTIMATE, "") + (f" ({numbers[ERROR]})" if ERROR in numbers else "")
    further = [column.display for column in columns if column.name not in NUMBERS]
    return [first.strip(), *further] if numbers else further


def _spread(values: Sequence[str], spanners: Sequence[Spanner]) -> list[str]:
    """Each panel's value under the first of its columns."""
    return [text for value, spanner in zip(values, spanners) for text in (value, *[""] * (spanner.width - 1))]
