"""Code the attributes, and check them against the declared restrictions."""

import numpy as np

from evenhand.core import limits
from evenhand.core.errors import DataError, SettingsError, counted, listing
from evenhand.core.labels import NOT_SHOWN, folded, position_of
from evenhand.core.settings import Match
from evenhand.study.columns import Columns, Factor
from evenhand.study.numbers import refuse_stray_codes
from evenhand.study.sample import Attribute, Numeric, varies_within

SAME = ("Different", "Same", "Cannot match")
FAULTS = ("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NULL!", "-99", "-999")  # seldom a designed level
FEW_LEVELS = 20  # up to this many, a small study may show each level once


def code_attributes(columns: Columns, respondent: np.ndarray, opt_out: np.ndarray | None) -> list[Attribute]:
    """Every attribute, then a "same as me" term for each declared match. Opt-out rows have no level, and value 0."""
    settings = columns.settings
    names = [columns.name(name) for name in settings.attributes]
    numeric = {columns.name(name) for name in settings.numeric}
    real = np.ones(len(columns), bool) if opt_out is None else ~opt_out
    shown = columns.take(real)
    attributes: list[Attribute] = []
    for name in names:
        attributes.append(_numeric(shown, name) if name in numeric else _categorical(shown, name, respondent))
    for name, match in settings.same_as_me.items():
        own = attributes[position_of(name, names, "attribute")]
        attributes.append(_same_as_me(shown, own, Match(column=match) if isinstance(match, str) else match))
    for rule in settings.never_together:
        factors = [each for each in attributes if isinstance(each, Factor)]
        broken = np.ones(len(shown), bool)
        for index, banned in resolve_rule(rule, factors).items():
            broken &= banned[factors[index].codes]
        shown.refuse(
            broken,
            f"never_together forbids {' with '.join(f'{key} {listing(levels, 3)}' for key, levels in rule.items())}, "
            "but the data have it",
            "Correct the rule or the data.",
        )
    return attributes if opt_out is None else [_spread(each, real) for each in attributes]


def resolve_rule(rule: dict[str, list[str]], factors: list[Factor]) -> dict[int, np.ndarray]:
    """A never_together rule as the banned levels of each factor that it names."""
    if len(rule) < 2 or not all(rule.values()):
        raise SettingsError("Each never_together rule must list levels of at least two attributes.")
    names = [factor.name for factor in factors]
    places = [position_of(name, names, "categorical attribute") for name in rule]
    return {place: factors[place].among(levels) for place, levels in zip(places, rule.values())}


def same_name(attribute: str) -> str:
    return f"same_{attribute}"


def _categorical(columns: Columns, name: str, respondent: np.ndarray) -> Factor:
    factor = columns.factor(name, blank=NOT_SHOWN)
    count = len(factor.levels)
    one_each = count == respondent[-1] + 1 and len(respondent) == len(columns)
    like_respondent = one_each and not varies_within(factor.codes, respondent).any()
    if count > FEW_LEVELS and (count == len(columns) or like_respondent):
        raise DataError(f"Column '{name}' is an id: no two respondents share a value. Remove it from attributes.")
    if factor.codes.min() > 0:
        absent = f"No row has '{factor.levels[0]}', the reference of '{name}'"
        columns.note(f"{absent}, so it has no effects. Name another under [reference].")
    if faults := [level for level in factor.levels if level in FAULTS]:
        columns.note(f"In '{name}', {listing(faults)} counts as a level. If it is none, list it as missing.")
    if NOT_SHOWN in factor.levels:
        hidden = counted(int((factor.codes == factor.index(NOT_SHOWN)).sum()), "row")
        columns.note(f"'{name}' is blank or not shown in {hidden}, which form the level '{NOT_SHOWN}'.")
    return factor


def _numeric(columns: Columns, name: str) -> Numeric:
    values = columns.numbers(name)
    refuse_stray_codes(columns, name, values)
    hidden = np.isnan(values)
    if hidden.all():
        raise DataError(f"The numeric attribute '{name}' is blank in every row. Remove it from attributes.")
    if hidden.any():
        rows = counted(int(hidden.sum()), "row")
        columns.note(f"'{name}' is blank in {rows}; '{NOT_SHOWN}' compares them with its mean value.")
        values = np.where(hidden, values[~hidden].mean(), values)
    return Numeric(name, values, hidden)


def _same_as_me(columns: Columns, attribute: Attribute, match: Match) -> Factor:
    """Respondents whose own value is blank or no level never see "Same", and would blur its effect."""
    if isinstance(attribute, Numeric):
        raise SettingsError(f"same_as_me needs levels, but '{attribute.name}' is numeric.")
    own = columns.factor(match.column, most=limits.CELLS)
    places = {folded(level): i for i, level in enumerate(attribute.levels) if level != NOT_SHOWN}
    meant = np.array([places.get(folded(level), -1) for level in own.levels] + [-1])
    for value, level in match.matches.items():
        meant[own.index(value)] = attribute.index(level)
    if (meant < 0).all():
        raise SettingsError(
            f"No value of '{own.name}' ({listing(own.levels, 4)}) is a level of '{attribute.name}'. Under [same_as_me] "
            f'write {attribute.name} = {{ column = "{own.name}", matches = {{ "value" = "level" }} }}.'
        )
    name, theirs = same_name(attribute.name), meant[own.codes]
    codes = np.where(theirs < 0, SAME.index("Cannot match"), theirs == attribute.codes).astype(np.int16)
    if (theirs >= 0).all():
        return Factor(name, codes, SAME[:2])
    values = [level for level, place in zip(own.levels, meant) if place < 0]
    if (own.codes < 0).any():
        values.append("blank")
    columns.note(
        f"In {counted(int((theirs < 0).sum()), 'row')}, '{own.name}' ({listing(values, 4)}) is no level of "
        f"'{attribute.name}'; these form the level '{SAME[2]}' of '{name}'."
    )
    return Factor(name, codes, SAME)


def _spread(attribute: Attribute, real: np.ndarray) -> Attribute:
    """An attribute of the real profiles, on all rows."""

    def fill(values: np.ndarray, blank: int) -> np.ndarray:
        full = np.full(len(real), blank, values.dtype)
        full[real] = values
        return full

    if isinstance(attribute, Factor):
        return Factor(attribute.name, fill(attribute.codes, -1), attribute.levels)
    return Numeric(attribute.name, fill(attribute.values, 0), fill(attribute.hidden, 0))
