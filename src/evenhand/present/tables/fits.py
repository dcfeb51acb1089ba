"""What stands behind each column of a table: its counts, and for a regression its references and fixed effects."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

from evenhand.analyses.combine import Combined
from evenhand.analyses.regress import quantities as q
from evenhand.analyses.regress.details import Fitted, RegressDetails
from evenhand.analyses.shared.terms import INTERCEPT
from evenhand.core.context import Condition, Context
from evenhand.core.method import Method
from evenhand.core.result import Result, Selection
from evenhand.core.rows import NUMBERS, STATUS, Record, Status
from evenhand.present.wording import cell_label, number

Place = Mapping[str, Any]  # a value of each of some columns, such as the `by` columns and "model"
OUTCOME, FAMILY, CONTROLS, ERRORS = "Outcome", "Model", "Further controls", "Errors"


def is_combined(result: Result) -> bool:
    return isinstance(result.method.details, Combined)


def joined_by(result: Result) -> str | None:
    """The column that tells combined results apart."""
    return result.method.details.column if isinstance(result.method.details, Combined) else None


def is_regression(result: Result) -> bool:
    """Whether the table holds the coefficients or marginal effects of `regress`, and not a further part."""
    own = all(isinstance(method.details, RegressDetails) for _, method in _methods(result.method))
    return own and result.method.table == result.method.analysis


def has_several_formulas(result: Result) -> bool:
    return is_regression(result) and any(fit.model for _, _, fit in _fits(result.method))


def samples_differ(result: Result) -> bool:
    """Whether a regression's formulas use different numbers of rows."""
    rows = Counter[str | None]()
    for _, _, fit in _fits(result.method):
        rows[fit.model] += fit.rows
    return len(set(rows.values())) > 1


def quantities_to_draw(result: Result) -> list[str]:
    """Marginal effects if each regression has them; or else coefficients, but never a biased logit's alone."""
    records, places = result.records(), _places_shown(result)
    for quantity in (q.MARGINAL_EFFECT, q.CONDITIONAL):
        own = [row for row in records if row["quantity"] == quantity]
        if all(any(_agree(place, row) for row in own) for place in places):
            return [quantity.name]
    return [q.COEFFICIENT.name, q.CONDITIONAL.name]


def as_journals_print(result: Result, records: Sequence[Record]) -> list[Record]:
    """A regression's rows with its reference levels, and without marginal effects that repeat a coefficient."""
    names = _place_names(result)
    fits = {tuple(map(place.get, names)): fit for place, _, fit in _fits(result.method)}
    shown, seen = [], set()
    for row in records:
        place, attribute = tuple(row[name] for name in names), row["attribute"]
        fit = fits[place]
        repeats = row["quantity"] == q.MARGINAL_EFFECT and attribute in fit.same_as_coefficient
        if repeats and (place, q.COEFFICIENT, attribute) in seen:
            continue
        if attribute in fit.references and (place, row["quantity"], attribute) not in seen:
            blank = dict.fromkeys([*NUMBERS, "note", "p_value", "df"]) | {"estimate": 0.0}
            shown.append(row | blank | {"level": fit.references[attribute], STATUS: Status.REFERENCE})
        seen.add((place, row["quantity"], attribute))
        shown.append(row)
    return shown


def omits_repeats(result: Result, records: Sequence[Record]) -> bool:
    """Whether a regression's `records` have some of its marginal effects, but not those that repeat a coefficient."""
    estimated = [row for row in records if row[STATUS] is not Status.REFERENCE]
    return len(estimated) < result.table.height and any(row["quantity"] == q.MARGINAL_EFFECT for row in records)


def units_of(result: Result, records: Sequence[Record]) -> list[Hashable]:
    """What each record is measured in, as far as that differs among the models and the results that were combined."""
    regressions, methods = list(_fits(result.method)), list(_methods(result.method))

    def unit(row: Record) -> Hashable:
        for place, family, fit in regressions:
            if _agree(place, row):  # a coefficient is on the scale of its family's index
                return fit.outcome, None if row["quantity"] == q.MARGINAL_EFFECT else family
        for place, method in methods:
            if _agree(place, row) and method.experiment and method.experiment.outcome_type in ("rating", "rank"):
                return method.experiment.outcome
        return None  # the chance of a choice or of a yes, or a result with no outcome

    return list(map(unit, records))


def foot(result: Result, places: Sequence[Place]) -> dict[str, list[str]]:
    """Each fact's value in each column. A column that holds several fits has lines for each."""
    shown = _places_shown(result)
    empty = [place for place in places if not any(_agree(place, each) for each in shown)]
    shown += [each for each in places_kept(result) if any(_agree(place, each) for place in empty)]
    columns = [_facts_at(result, place, shown) for place in places]
    names = dict.fromkeys(name for facts in columns for name in facts)
    absorbed = {name for _, _, fit in _fits(result.method) for name in _absorbed(result.context, fit)}
    lines = {}
    for name, where in sorted(names, key=lambda fact: fact[0] not in (OUTCOME, FAMILY, CONTROLS, *absorbed)):
        values = [facts.get((name, where), "No" if name in absorbed and facts else "") for facts in columns]
        if name not in (FAMILY, ERRORS) or len(set(filter(None, values))) > 1:  # the notes say what all share
            lines[f"{name}, {where}" if where else name] = values
    return lines


def fit_sentences(result: Result) -> list[str]:
    """The foot of a regression's table as sentences, for a table that has no column for each fit."""
    sentences, shown = [], _places_shown(result)
    for place, family, fit in _fits(result.method):
        if not any(_agree(place, each) for each in shown):
            continue
        facts = _fit_facts(result, place, family, fit)
        listed = "; ".join(f"{name}: {text}" for name, text in facts.items() if name not in (OUTCOME, FAMILY, ERRORS))
        name = ", ".join(filter(None, [_where(result.context, place), fit.formula]))
        sentences.append(f"{name}. {listed}.")
    return sentences


def places_kept(result: Result) -> list[Place]:
    """The places that `only` did not rule out by name, even if it left them no rows."""
    selection, names = result.selection or Selection(result, {}), _place_names(result)
    wanted = {name: values for name, values in selection.wanted.items() if name in names}
    return [place for place in _places(selection.whole) if all(place[name] in wanted[name] for name in wanted)]


def _places(result: Result) -> list[Place]:
    names = _place_names(result)
    return [*result.table.select(names).unique(maintain_order=True).to_dicts()] if names else [{}]


def _place_names(result: Result) -> list[str]:
    return [name for name in dict.fromkeys((*result.context.by, "model")) if name in result.table.columns]


def _places_shown(result: Result) -> list[Place]:
    """The places that have rows in the table, which `only` may have narrowed; and those that they are set against."""
    places = _places(result)
    against = {
        (each.column, *each.levels) for row in result.rows if isinstance(each := row.more.get("versus"), Condition)
    }
    return places + [{**place, column: level} for column, *levels in against for level in levels for place in places]


def _agree(first: Place, second: Place) -> bool:
    """Whether two places overlap. One that has no value in a column is pooled over it."""
    return all(value is None or second.get(name) in (None, value) for name, value in first.items())


def _facts_at(result: Result, column: Place, shown: Sequence[Place]) -> dict[tuple[str, str], str]:
    """The facts of one column, each with the conditions that the column leaves open."""
    context = result.context
    here = [place for place in shown if all(place.get(name, value) == value for name, value in column.items())]
    if is_regression(result):
        found = [(place, _fit_facts(result, place, family, fit)) for place, family, fit in _fits(result.method)]
        if hidden := _terms_left_out(result):
            for place, own in found:
                own[CONTROLS] = "Yes" if any(_agree(place, row) for row in hidden) else "No"
    else:
        found = [
            (place, _counts(method, [each for each in here if _agree(place, each)]))
            for place, method in _methods(result.method)
        ]
    facts: dict[tuple[str, str], str] = {}
    for place, own in found:
        if column and any(_agree(place, each) for each in here):
            where = _where(context, {name: value for name, value in place.items() if name not in column})
            facts |= {(name, "" if name == OUTCOME else where): text for name, text in own.items()}
    return facts


def _terms_left_out(result: Result) -> list[Record]:
    """A regression's rows of the terms that `only` left out, other than the intercept."""
    if result.selection is None or "attribute" not in result.selection.wanted:
        return []
    kept = (*result.selection.wanted["attribute"], INTERCEPT, None)
    return [row for row in result.selection.whole.records() if row["attribute"] not in kept]


def _counts(method: Method, shown: Sequence[Place]) -> dict[str, str]:
    """The rows and respondents of a result, or of those of its cells that a column shows."""
    if method.counts is None:
        return {}
    by = list(method.counts.by_levels)
    cells = [each for each in method.counts.cells if any(_agree(dict(zip(by, each.cell)), place) for place in shown)]
    levels = method.counts.by_levels.items()
    if all(any(_agree({name: level}, place) for place in shown) for name, own in levels for level in own):
        counts = {"Rows": method.counts.rows}
        counts |= {"Respondents": method.experiment.respondents} if method.experiment else {}
    else:
        counts = {"Rows": sum(each.rows for each in cells)} if cells else {}
        # One respondent may be in several cells, so those counts cannot be added.
        counts |= {"Respondents": cells[0].respondents} if len(cells) == 1 and method.experiment else {}
    return {name: f"{count:,}" for name, count in counts.items()}


def _fit_facts(result: Result, place: Place, family: str, fit: Fitted) -> dict[str, str]:
    context = result.context
    facts = {OUTCOME: context.column_label(fit.outcome), FAMILY: family.capitalize(), **_absorbed(context, fit)}
    facts["Rows"] = f"{fit.rows:,}"
    if fit.clusters is not None:
        facts["Clusters"] = " and ".join(f"{count:,}" for count in fit.clusters_by_way)
    facts[ERRORS] = fit.variance.upper()
    if fit.limits is not None:
        facts["Censored at"] = " and ".join(f"{limit:g}" for limit in fit.limits)
    if not _only_conditional(result, place):  # the pseudo-R² is that of the logit which estimates the effects
        facts["R²" if family == "linear" else "Pseudo-R²"] = number(fit.r_squared)
    if fit.within_r_squared is not None:
        facts["Within R²"] = number(fit.within_r_squared)
    return facts


def _only_conditional(result: Result, place: Place) -> bool:
    """Whether all that the table shows of a fit is its conditional logit."""
    shown = result.table.select("quantity", *_place_names(result)).unique().to_dicts()
    return {row["quantity"] for row in shown if _agree(place, row)} == {q.CONDITIONAL.name}


def _absorbed(context: Context, fit: Fitted) -> dict[str, str]:
    return {
        f"{context.column_label(name)} fixed effects": f"Yes ({levels:,})" for name, levels in fit.fixed_effects.items()
    }


def _where(context: Context, place: Place) -> str:
    formula = None if "model" in context.by else place.get("model")
    return ", ".join(filter(None, [formula, cell_label(context, place)]))


def _methods(method: Method) -> Iterator[tuple[Place, Method]]:
    """The method of each result that was combined, with its place in the table; or else the method itself."""
    if not isinstance(method.details, Combined):
        yield {}, method
        return
    for label, member in method.details.results.items():
        for place, each in _methods(member):
            yield {**place, method.details.column: label}, each


def _fits(method: Method) -> Iterator[tuple[Place, str, Fitted]]:
    """Each regression's place in the table, its family and its facts."""
    for place, member in _methods(method):
        if isinstance(member.details, RegressDetails):
            for fit in member.details.models:
                formula = {"model": fit.model} if fit.model else {}
                yield {**place, **fit.cell, **formula}, member.details.family, fit
