"""Tests that attributes are independent of each other and of the conditions, wherever the design made them so."""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np

from evenhand.analyses.marginal import quantities as q
from evenhand.analyses.marginal.facts import Fact, FactKind
from evenhand.analyses.marginal.strata import linked_factors
from evenhand.core.context import Crossed
from evenhand.core.errors import listing
from evenhand.core.rows import Row, Status
from evenhand.numerics.grouping import first_rows
from evenhand.study.columns import Factor
from evenhand.study.sample import Attribute, Sample

ABSENT_BY_DESIGN = 15  # a level that a condition should have drawn this often is missed under once in a million
FIXED = "Not tested: the levels of a fixed set were chosen, and not drawn."
RESTRICTED = "Not tested: the design restricts every level of both."


def balance_rows(sample: Sample, usable: np.ndarray) -> list[Row]:
    """A test for each pair of attributes, and for each attribute with each `by` column, on the `usable` rows."""
    drawn, fixed_set = sample.randomisation, sample.randomisation.fixed_set
    pairs = list(combinations(drawn.attributes, 2))
    with_conditions = list(product(drawn.attributes, sample.cells.factors))
    if fixed_set and fixed_set.is_small:
        return [_row(first, second, FIXED) for first, second in pairs + with_conditions]
    once = usable
    if fixed_set:  # each item was drawn once, however often it was shown
        showing = sample.task if fixed_set.unit == "task" else np.arange(len(sample))
        once = usable & (showing == showing[first_rows(fixed_set.codes)][fixed_set.codes])
    rows = [_row(first, second, _pair_p(sample, first, second, once)) for first, second in pairs]
    for attribute, condition in with_conditions:
        tested = usable
        if isinstance(attribute, Factor):
            tested = usable & ~_absent(sample, attribute, condition)[attribute.codes]
        rows.append(_row(attribute, condition, drawn.independence_p(attribute, condition, np.flatnonzero(tested))))
    return rows


def condition_facts(sample: Sample) -> Iterator[Fact]:
    """The levels that some conditions never showed."""
    for factor, condition in product(sample.randomisation.factors, sample.cells.factors):
        absent = _absent(sample, factor, condition)
        if absent.any():
            levels = listing(level for level, gone in zip(factor.levels, absent) if gone)
            sentence = f"Some conditions of '{condition.name}' never show '{factor.name}' as {levels}."
            yield Fact(FactKind.BY_CONDITION, (factor.name, condition.name), sentence)


def _pair_p(sample: Sample, first: Attribute, second: Attribute, usable: np.ndarray) -> float | str:
    """Restrictions tie attributes together, directly or through a third, but not by the levels that no rule names.

    So each attribute's free levels are tested against the other attribute, with Bonferroni's correction.
    """
    drawn = sample.randomisation
    linked = ({factor.name for factor in members} for members in linked_factors(sample.factors, drawn.rules))
    if not any(names >= {first.name, second.name} for names in linked):
        return drawn.independence_p(first, second, slice(None) if usable.all() else np.flatnonzero(usable))
    p_values = []
    for factor in (sample.factor(first.name), sample.factor(second.name)):
        free = ~factor.among(level for rule in drawn.rules for level in rule.get(factor.name, ()))
        if free.sum() > 1:
            p_values.append(drawn.independence_p(first, second, np.flatnonzero(usable & free[factor.codes])))
    return min(1.0, len(p_values) * min(p_values)) if p_values else RESTRICTED


def _absent(sample: Sample, factor: Factor, condition: Factor) -> np.ndarray:
    """For each level, whether it is missing from some condition far beyond chance."""
    rows = sample.profiles(slice(None))
    shape = (len(factor.levels), len(condition.levels))
    cells = np.ravel_multi_index((factor.codes[rows], condition.codes[rows]), shape)
    counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    if factor.name in sample.randomisation.fixed_within_respondent:
        expected *= (sample.respondent[-1] + 1) / len(sample)
    return np.where(counts == 0, expected, 0).max(axis=1) > ABSENT_BY_DESIGN


def _row(first: Attribute, second: Attribute, outcome: float | str) -> Row:
    """The row of a p-value, or of the reason for none."""
    name = Crossed(first.name, second.name)
    if isinstance(outcome, str):
        return Row(q.BALANCE, name, note=outcome, status=Status.NOT_ESTIMABLE)
    return Row(q.BALANCE, name, more={"p_value": outcome})
