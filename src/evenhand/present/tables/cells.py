"""Which columns of a result a table shows, and their values as text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from evenhand.core.column import SHARED, Column, Form, Role
from evenhand.core.context import Context
from evenhand.core.errors import SettingsError
from evenhand.core.labels import clean, find
from evenhand.core.options.output import TableOptions
from evenhand.core.quantity import ZERO_TO_ONE
from evenhand.core.result import Result
from evenhand.core.rows import COLUMNS, STATUS, Record, Status
from evenhand.present import wording
from evenhand.present.tables.table import Marked

QUANTITY = Column("quantity", role=Role.KEY)
ESTIMATE, ERROR, INTERVAL = "estimate", "std_error", "lower"  # the interval stands in its lower limit's place
REFERENCE, NO_NUMBER = "ref.", "–"
MOST_DECIMALS = 7  # a reader cannot count more zeros, so a smaller number is written with an exponent
NEARLY_ONE = 0.9999  # draws cannot show certainty


@dataclass(frozen=True)
class Selected:
    """The columns to show: the `keys` that tell rows apart, and then the `values`."""

    keys: list[Column]
    values: list[Column]
    test: Column | None  # the one p-value, whether or not it is shown


def select(result: Result, records: Sequence[Record], options: TableOptions) -> Selected:
    """By default the keys, the estimate, its error and interval, one test, and what the analysis says matters."""
    known = known_columns(result)
    hide = options.hide
    filled = [column for column in known.values() if _filled(column, records)]
    if ESTIMATE not in hide and not any(column.role in (Role.SHOWN, Role.TEST) for column in filled):
        filled.append(known[ESTIMATE])  # to carry the reasons
    test = next((column for column in filled if column.role is Role.TEST), None)
    has_statistic = any(row.get("statistic") is not None for row in records)

    def wanted(column: Column) -> bool:
        usual = column.role is Role.SHOWN or column is test or (column.name == "df" and has_statistic)
        return usual or is_asked_for(column, options)

    keys = [column for column in filled if column.is_key]
    values = [column for column in filled if column not in keys and column.name not in hide and wanted(column)]
    if not values:
        raise SettingsError("hide leaves no numbers in the table. Name fewer columns.")
    quantities = {row["quantity"] for row in records}
    if len(quantities) == 1 and values[0].name == ESTIMATE:
        keys.remove(QUANTITY)
        values[0] = replace(values[0], label=quantities.pop().display)
    return Selected(keys, values, test)


def checked(result: Result, options: TableOptions) -> TableOptions:
    """The options, with each column spelled as the result spells it."""
    known = known_columns(result) | (tests_of_differences(result, options) if options.layout != "long" else {})
    values = {"interval" if name == INTERVAL else name: name for name, column in known.items() if not column.is_key}
    conditions = [name for name in (*result.context.by, "model", QUANTITY.name) if name in known]
    if options.starred and not any(column.form is Form.P_VALUE for column in known.values()):
        raise SettingsError("This table has no p-values to mark with stars. Remove that option.")
    if options.across and options.layout == "long":
        raise SettingsError('across sets columns side by side, and cannot go with layout = "long". Remove one.')
    numeric = [name for name, dtype in result.table.schema.items() if dtype.is_numeric()]
    spelled = {
        "sort": None if options.sort is None else find(options.sort, numeric, "column of numbers called"),
        "show": [values.get(find(name, [*values, "all"], "column to show called"), "all") for name in options.show],
        "hide": [values[find(name, values, "column to hide called")] for name in options.hide],
        "across": list(dict.fromkeys(find(name, conditions, "by column") for name in options.across)),
    }
    return options.model_copy(update=spelled)


def tests_of_differences(result: Result, options: TableOptions) -> dict[str, Column]:
    """The p-values that only its differences have, as in a balance table; none if no option could need them."""
    if "differences" not in result.parts or not (options.starred or options.show or options.hide):
        return {}
    if any(column.form is Form.P_VALUE for column in known_columns(result).values()):
        return {}
    columns = known_columns(result.part("differences"))
    return {name: column for name, column in columns.items() if column.form is Form.P_VALUE}


def known_columns(result: Result) -> dict[str, Column]:
    """Every column of a result, in the order of a printed table. The limits of the interval are one column."""
    method, context, schema = result.method, result.context, result.table.schema
    by = [Column(name, context.column_label(name), Role.CONDITION) for name in context.by]
    numbers = [
        Column(ESTIMATE, form=Form.LIKE_ESTIMATE),
        Column(ERROR, "SD" if method.posterior else "SE", form=Form.LIKE_ESTIMATE),
        Column(INTERVAL, f"{wording.percent(method.confidence)} interval", form=Form.LIKE_ESTIMATE),
    ]
    own = {column.name: column for column in method.columns}
    own_tests = [column for column in own.values() if column.role is Role.TEST]
    declared = {column.name: column for column in (*own_tests, *SHARED)} | own
    further = [column for name, column in declared.items() if name in schema and name not in context.by]
    for name, dtype in schema.items():
        if name not in (*declared, *COLUMNS, *context.by):
            further.append(Column(name, role=Role.SHOWN if dtype.is_numeric() else Role.KEY))
    headings = [column for column in further if column.role is Role.HEADING]
    return {column.name: column for column in (*headings, QUANTITY, *by, *numbers, *further)}


@dataclass
class Writer:
    """Writes cells, and letters the rows' notes in the order in which it meets them."""

    context: Context
    options: TableOptions
    sampled: bool
    letters: dict[str, str] = field(default_factory=dict)

    def labels(self, keys: Sequence[Column], row: Record) -> tuple[str, ...]:
        return tuple(self.text(key, row) for key in keys)

    def text(self, column: Column, row: Record) -> str:
        """A row's value in a column; blank if it has none."""
        value = row.get(column.name)
        if column.role is Role.CONDITION:
            return "All" if value is None else self.context.level_label(column.name, value)
        if row[STATUS] is Status.REFERENCE and column.form is Form.LIKE_ESTIMATE:
            return REFERENCE if column.name == ESTIMATE else ""
        if value is None:
            return ""
        if column is QUANTITY:
            return value.display
        return self._label(column, value, row) if isinstance(value, str) else self._number(column, value, row)

    def marked(self, text: str, row: Record, test: Column | None, remarks: Sequence[str] = ()) -> str:
        """A row's first value, with its stars, and a letter for its note and any further `remarks`."""
        p_value = row.get(test.name) if self.options.starred and test and test.form is Form.P_VALUE else None
        stars = "" if p_value is None else "*" * sum(p_value < level for level in self.options.star_levels)
        note = " ".join(filter(None, [*remarks, row["note"]]))
        if not note or row[STATUS] is Status.REFERENCE:
            return Marked(text, stars, "") if stars else text
        letter = self.letters.setdefault(note, _letters(len(self.letters)))
        return Marked(text or NO_NUMBER, stars, letter)

    def _label(self, column: Column, value: str, row: Record) -> str:
        match column.form:
            case Form.COLUMN:
                return self.context.column_label(value)
            case Form.LEVEL:
                return self.context.level_label(row["attribute"], value)
            case Form.CONDITION:
                return self.context.condition_label(value)
            case Form.IDENTIFIER:
                return wording.name_of(value)
        return clean(value)

    def _number(self, column: Column, value: Any, row: Record) -> str:
        if isinstance(value, bool):
            return "Yes" if value else "No"
        match column.form:
            case Form.P_VALUE:
                return wording.probability(value)
            case Form.SHARE_OF_DRAWS:
                return wording.probability(min(value, NEARLY_ONE))
            case Form.LIKE_ESTIMATE:
                return self._like_estimate(column, value, row)
            case Form.SERIAL:
                return f"{value:.0f}"
        return wording.number(value, 0 if column.form is Form.WHOLE or float(value).is_integer() else 3)

    def _like_estimate(self, column: Column, value: float, row: Record) -> str:
        decimals = wording.decimals_for(row[ERROR]) if self.options.digits is None else self.options.digits

        def written(number: float) -> str:
            tiny = self.options.digits is None and decimals > MOST_DECIMALS and 0 < abs(number) < 1e-4
            return f"{number:.2e}" if tiny else wording.number(number, decimals)

        if column.name == INTERVAL:
            upper = "∞" if row["upper"] is None else written(row["upper"])
            return f"[{written(value)}, {upper}]"
        if self.sampled and row[ERROR] is None and row["quantity"].bounds == ZERO_TO_ONE:  # a share of draws
            return wording.probability(min(value, NEARLY_ONE))
        return written(value)


def is_worded(column: Column, records: Iterable[Record]) -> bool:
    """Whether a column of values holds words, such as a verdict."""
    return any(isinstance(row.get(column.name), str) for row in records)


def is_asked_for(column: Column, options: TableOptions) -> bool:
    return column.name in options.show or "all" in options.show


def _filled(column: Column, records: Sequence[Record]) -> bool:
    return any(row[column.name] is not None for row in records)


def _letters(index: int) -> str:
    """a to z, then aa, ab and so on."""
    rounds, last = divmod(index, 26)
    return (_letters(rounds - 1) if rounds else "") + chr(ord("a") + last)
