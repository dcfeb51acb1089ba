"""The columns of a design matrix: one `Term` for each coefficient of any model."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from evenhand.core.context import Crossed
from evenhand.core.errors import SettingsError
from evenhand.core.labels import NOT_SHOWN
from evenhand.numerics.design import check_size
from evenhand.numerics.grouping import cross
from evenhand.study.attributes import SAME
from evenhand.study.columns import Factor
from evenhand.study.sample import Attribute, Numeric, Rows, Sample

INTERCEPT, OPT_OUT = "(Intercept)", "(Opt-out)"
CANNOT_MATCH = 2  # the code of that level of a "same as me" attribute


@dataclass(frozen=True)
class Term:
    """One column: (source - centre) / scale, unless a further field is given.

    With `code`, it is the indicator that `source` equals it. With `table`, `source` holds places in that table. With
    `parts`, it is their product.
    """

    attribute: str
    level: str | None
    source: np.ndarray
    code: int | None = None
    centre: float = 0.0
    scale: float = 1.0
    parts: tuple["Term", ...] = ()
    table: np.ndarray | None = None

    def column(self, rows: Rows) -> np.ndarray:
        if self.parts:
            return reduce(np.multiply, (part.column(rows) for part in self.parts))
        values = self.source[rows]
        if self.table is not None:
            return self.table.take(values)
        return (values - self.centre) / self.scale if self.code is None else values == self.code


def product(*parts: Term) -> Term:
    """The interaction of some terms. Its attribute is named for all of them, and its level for those that have one."""
    if len(parts) == 1:
        return parts[0]
    attribute = Crossed(*(part.attribute for part in parts))
    level = Crossed(*(part.level for part in parts if part.level is not None))
    scale = math.prod(part.scale for part in parts)
    return Term(attribute, level or None, parts[0].source, scale=scale, parts=parts)


def intercept_term(size: int) -> Term:
    return Term(INTERCEPT, None, np.ones(size, bool), 1)


def level_terms(factor: Factor, first: int = 1) -> list[Term]:
    """An indicator for each level from the `first` on: by default, for all but the reference."""
    return [Term(factor.name, level, factor.codes, code) for code, level in enumerate(factor.levels) if code >= first]


def control_terms(sample: Sample, factor: Factor, used: np.ndarray | None = None, first: int = 1) -> list[Term]:
    """`level_terms` less their shares among the `used` profiles of each `by` cell, and zero for an opt-out.

    Holding the factor fixed in this way leaves an intercept, or an effect against the opt-out, its average meaning.
    """
    size, cells, real = len(factor.levels), len(sample.cells.labels), sample.profiles(slice(None))
    source = np.full(len(sample), cells * size)
    source[real] = sample.cells.codes[real].astype(np.intp) * size + factor.codes[real]
    weights = sample.unit_weights() if used is None else sample.unit_weights() * used
    totals = np.bincount(source[real], weights[real], cells * size).reshape(cells, size)
    shares = totals / np.maximum(totals.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    return [
        Term(factor.name, level, source, table=np.append((np.arange(size) == code) - shares[:, [code]], 0))
        for code, level in enumerate(factor.levels)
        if code >= first
    ]


def matrix(terms: Sequence[Term], rows: Rows, dtype: type = float) -> np.ndarray:
    """The design matrix of some rows."""
    size = len(terms[0].source[rows])
    check_size(size, len(terms))
    x: np.ndarray = np.empty((size, len(terms)), dtype, order="F")
    for j, term in enumerate(terms):
        x[:, j] = term.column(rows)
    return x


def attribute_terms(sample: Sample, attributes: Sequence[Attribute], *, centred: bool, scaled: bool) -> list[Term]:
    """A term for each level but the reference, and for each slope."""
    terms, bases = [], _matched_attributes(sample)
    for each in attributes:
        if isinstance(each, Numeric):
            terms += _numeric_terms(sample, each, centred, scaled)
        elif each.name in bases:
            terms.append(_same_as_me(sample, each, bases[each.name]))
        else:
            terms += level_terms(each)
    return terms


def interaction_terms(sample: Sample, terms: Sequence[Term], first: str, second: str) -> list[Term]:
    """The products of two attributes' terms, each less its mean.

    A product's coefficient is then the usual difference of differences, while each attribute's own terms stay its
    effects averaged over the other attribute, and not those at the other's reference level.
    """
    left, right = ([_about_mean(sample, term) for term in terms if term.attribute == name] for name in (first, second))
    return [product(one, other) for one in left for other in right]


def shown_only_with(sample: Sample) -> dict[str, str]:
    """Each attribute that is hidden at just some levels of another, as a car has no waiting time; and that other."""
    real, found = sample.profiles(slice(None)), {}
    for inner in sample.attributes:
        hidden = _hidden(inner)
        if hidden is None:
            continue
        for outer in sample.factors:
            table = np.bincount(
                outer.codes[real].astype(np.intp) * 2 + hidden[real], minlength=2 * len(outer.levels)
            ).reshape(-1, 2)
            if table.any(axis=0).all() and not table.all(axis=1).any() and _hidden(outer) is None:
                found[inner.name] = outer.name
    return found


def nested_terms(sample: Sample, terms: Sequence[Term], inner: Attribute) -> list[Term]:
    """The terms, without one for hiding `inner`, which is another attribute's; and its levels centred where shown."""
    hidden = _hidden(inner)
    assert hidden is not None
    return [
        _about_mean(sample, term, hidden) if term.attribute == inner.name else term
        for term in terms
        if (term.attribute, term.level) != (inner.name, NOT_SHOWN)
    ]


def with_references(sample: Sample, terms: Sequence[Term]) -> Iterator[tuple[int | None, str, str | None]]:
    """Each term's index, attribute and level, in order, with each attribute's reference level (index None) first."""
    references = {factor.name: factor.levels[0] for factor in sample.factors}
    for j, term in enumerate(terms):
        if term.attribute in references:
            yield None, term.attribute, references.pop(term.attribute)
        yield j, term.attribute, term.level


def profile_vector(sample: Sample, terms: Sequence[Term], profile: Mapping[str, str]) -> np.ndarray:
    """A profile as a row of the design. Attributes not given are at their reference level, or their mean."""
    given = {sample.attribute(name).name: value for name, value in profile.items()}
    real, bases = sample.profiles(slice(None)), _matched_attributes(sample)
    values: dict[tuple[str, str | None], float] = {}  # of each term, before it is centred and scaled
    for attribute in sample.attributes:
        name, wanted = attribute.name, given.get(attribute.name)
        if isinstance(attribute, Numeric):
            values[name, None] = attribute.values[real].mean() if wanted is None else _number(name, wanted)
            values[name, NOT_SHOWN] = 0.0
            continue
        code = 0 if wanted is None else attribute.index(wanted)
        if attribute.levels[code] != NOT_SHOWN or any((t.attribute, t.level) == (name, NOT_SHOWN) for t in terms):
            values |= {(name, level): float(i == code) for i, level in enumerate(attribute.levels)}
    for name, base in bases.items():  # a match is measured from its share at the profile's level; see `_same_as_me`
        codes = sample.factor(name).codes
        at_level = base.codes == (base.index(given[base.name]) if base.name in given else 0)
        matchable = codes[at_level & (codes < CANNOT_MATCH)]
        share = matchable.mean() if len(matchable) else 0.0
        values[name, SAME[1]] = values[name, SAME[1]] - share if name in given else 0.0

    def value(term: Term) -> float:
        if term.parts:
            return math.prod(map(value, term.parts))
        return (values.get((term.attribute, term.level), term.centre) - term.centre) / term.scale

    return np.array([value(term) for term in terms])


def _numeric_terms(sample: Sample, attribute: Numeric, centred: bool, scaled: bool) -> list[Term]:
    """A slope, and an indicator of the profiles that hid the attribute, if any did."""
    shown = attribute.values[sample.profiles(slice(None))]
    centre = float(shown.mean()) if centred else 0.0
    scale = float(shown.std()) if scaled and np.ptp(shown) else 1.0
    values = attribute.values if sample.opt_out is None else np.where(sample.opt_out, centre, attribute.values)
    terms = [Term(attribute.name, None, values, None, centre, scale)]
    if attribute.hidden.any():
        terms.append(Term(attribute.name, NOT_SHOWN, attribute.hidden, 1))
    return terms


def _matched_attributes(sample: Sample) -> dict[str, Factor]:
    """For the name of each "same as me" attribute, the attribute that it matches with the respondent's own."""
    return {name: sample.factor(base) for name, base in sample.randomisation.matches.items()}


def _same_as_me(sample: Sample, match: Factor, base: Factor) -> Term:
    """Whether a profile is like the respondent, less the share that are at its level of the base attribute.

    If most respondents share one level, the bare indicator is nearly that level's own, and takes its effect. Centred
    within each level and `by` cell, it has the same coefficient, and leaves each level its effect on the average
    respondent. It is zero for respondents who cannot match.
    """
    rows = np.flatnonzero((match.codes >= 0) & (match.codes < CANNOT_MATCH))
    same, weights = match.codes[rows], sample.unit_weights()[rows]
    groups = cross(sample.cells.codes[rows], base.codes[rows])
    values = np.zeros(len(sample))
    values[rows] = same - (np.bincount(groups, weights * same) / np.bincount(groups, weights))[groups]
    return Term(match.name, SAME[1], values)


def _about_mean(sample: Sample, term: Term, hidden: np.ndarray | None = None) -> Term:
    """A term less its mean; and zero for an opt-out, or where its attribute is `hidden`."""
    shown = np.ones(len(sample), bool) if sample.opt_out is None else ~sample.opt_out
    if hidden is not None:
        shown &= ~hidden
    raw = term.source if term.code is None else term.source == term.code
    mean = float(np.average(raw[shown], weights=sample.weights_at(shown)))
    return replace(term, source=raw if shown.all() else np.where(shown, raw, mean), code=None, centre=mean)


def _hidden(attribute: Attribute) -> np.ndarray | None:
    """The rows in which an attribute was not shown, if there are any and they are not its reference."""
    if isinstance(attribute, Numeric):
        return attribute.hidden if attribute.hidden.any() else None
    return attribute.codes == attribute.index(NOT_SHOWN) if NOT_SHOWN in attribute.levels[1:] else None


def _number(name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise SettingsError(f"'{name}' is numeric, but a profile gives it '{text}'.") from None
