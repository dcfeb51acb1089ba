"""The table of rates and impact ratios that New York City's Local Law 144 asks for (6 RCNY 5-301)."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from evenhand.analyses.gaps import quantities as q
from evenhand.analyses.gaps.audit import Audit, combinations
from evenhand.analyses.gaps.comparison import Comparison
from evenhand.analyses.gaps.impact import impact_rows
from evenhand.analyses.gaps.rates import Rates, raw_rows
from evenhand.analyses.gaps.selection import as_selected
from evenhand.analyses.shared.inference import EstimateRow, tabulate
from evenhand.analyses.shared.subgroups import Subgroup, crossed
from evenhand.core import limits
from evenhand.core.context import parts_of
from evenhand.core.labels import NOT_SHOWN, folded
from evenhand.core.quantity import Quantity
from evenhand.core.result import Result
from evenhand.numerics.estimate import Estimate
from evenhand.study.columns import Factor

UNKNOWN_LABELS = frozenset(
    map(folded, (NOT_SHOWN, "unknown", "missing", "undisclosed", "not specified", "not stated", "prefer not to say"))
)
SMALL_CATEGORY = 0.02  # the rules let an auditor leave out of the ratios a category with less of the data than this
DRAWN_IMPACT_RATIO = replace(q.IMPACT_RATIO, drawn=True)

SMALL = "Under 2% of the data, so an auditor may leave it out of the ratios; here it is kept."
NOTES = (
    "This table does not show compliance with Local Law 144, which also asks for an independent auditor, the data of "
    "real use where they exist, the EEOC's categories of sex and race or ethnicity, publication and notices.",
    "Rates are raw and unweighted, as the rules define them; the main table's gaps allow for the design.",
    "Applicants whose category is blank or unknown are counted, and take no part in the rates or ratios.",
)


def local_law_144(audit: Audit, result: Result) -> Result:
    """Selection rates, or for scores the rates above the median, for each group and their crossing."""
    factors, notes, rows = list(audit.factors), list(NOTES), list[EstimateRow]()
    if audit.intersection:
        factors.append(audit.intersection)
    elif len(factors) == 2 and combinations(factors) <= limits.LEVELS:
        factors.append(reduce(crossed, factors))
    else:
        notes.append("The law also asks for sex crossed with race or ethnicity. Name those two as protected.")
    scored = audit.sample.kind == "rating"
    if scored:
        notes.append("A scoring rate is the share who did better than the median of everyone in their condition.")
    sample, rate = replace(audit.sample, weights=None), q.SCORING_RATE if scored else q.SELECTION_RATE
    for group in audit.occupied:
        counted = as_selected(sample, sample.favour > np.median(sample.favour[group.rows])) if scored else sample
        for factor in factors:
            rows += _rows(replace(group, sample=counted), factor, rate, result.method.confidence)
    table = tabulate(result.context.by, rows, result.method.confidence).drop("p_value")
    title = f"{'Scoring' if scored else 'Selection'} rates and impact ratios, as Local Law 144 lays them out"
    return result.derive("local_law_144", title, table, notes=notes)


def _rows(group: Subgroup, factor: Factor, quantity: Quantity, confidence: float) -> Iterator[EstimateRow]:
    known = np.array([UNKNOWN_LABELS.isdisjoint(map(folded, parts_of(level))) for level in factor.levels])
    everyone = np.arange(len(factor.codes))[group.rows]
    rows = everyone[known[factor.codes[everyone]]]
    if len(rows):
        levels = tuple(level for level, keep in zip(factor.levels, known) if keep)
        categories = Factor(factor.name, (np.cumsum(known) - 1)[factor.codes], levels)
        rates = Rates(Comparison(replace(group, rows=rows), categories), confidence)
        for row in raw_rows(rates, quantity):
            if 0 < row.more["n"] < SMALL_CATEGORY * len(everyone):
                row.note = SMALL
            yield row
        yield from (replace(row, quantity=DRAWN_IMPACT_RATIO) for row in impact_rows(rates))
    unknown = len(everyone) - len(rows)
    share = Estimate(unknown / max(len(everyone), 1))
    yield EstimateRow(q.UNKNOWN, factor.name, None, group.cell, None, {"n": unknown}, share)
