"""Callback gaps in an audit of employers or of an AI screener."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np
import polars as pl

from evenhand.analyses.gaps import quantities as q
from evenhand.analyses.gaps import tables
from evenhand.analyses.gaps.audit import Audit
from evenhand.analyses.gaps.comparison import Comparison
from evenhand.analyses.gaps.employers import units
from evenhand.analyses.gaps.held import Held, Why, held_fixed, held_note, names_of
from evenhand.analyses.gaps.impact import impact_rows
from evenhand.analyses.gaps.local_law import local_law_144
from evenhand.analyses.gaps.matched import matched
from evenhand.analyses.gaps.neumark import neumark
from evenhand.analyses.gaps.rates import Rates, difference_rows, ratio_rows, raw_rows, reference_row, standardised_rows
from evenhand.analyses.gaps.rivals import AgainstAllRivals
from evenhand.analyses.gaps.unanswered import unanswered
from evenhand.analyses.marginal.estimands import NEVER_DIFFERS, Estimands
from evenhand.analyses.marginal.model import CellFit
from evenhand.analyses.marginal.wording import ITEMS, averaging
from evenhand.analyses.shared.entry import analysis, direction_notes, record
from evenhand.analyses.shared.estimates import Estimates
from evenhand.analyses.shared.inference import EstimateRow, tabulate, variances_of
from evenhand.analyses.shared.subgroups import Subgroup
from evenhand.analyses.shared.terms import CANNOT_MATCH
from evenhand.core.context import parts_of
from evenhand.core.ledger import DataNote
from evenhand.core.options.gaps import GapsOptions
from evenhand.core.result import Result
from evenhand.core.rows import Cell, Status
from evenhand.numerics.grouping import first_rows
from evenhand.study.columns import Factor
from evenhand.study.study import Study

ESTIMAND = "Rate in each group; its difference from and ratio to the reference's; its ratio to the highest"
ESTIMAND_OF_SCORES = "Mean score in each group, and its difference from the reference's"
UNMATCHABLE = "Not estimable: these respondents could not share the level, so the design did not draw this."


@dataclass(frozen=True)
class GapsDetails:
    """The reference level of each attribute, what its gaps hold fixed, and the column of employers."""

    reference: dict[str, str]
    held_fixed: dict[str, list[str]]
    unit: str | None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Gaps(Estimates):
    """The result of `gaps`, with the comparison behind each attribute in each cell."""

    comparisons: Sequence[Comparison] = ()

    def levels(self, attribute: str, cell: Cell = ()) -> Comparison:
        """An attribute's design-adjusted rates, and the gap between any two of its levels."""
        return next(each for each in self.comparisons if (each.attribute, each.cell) == (attribute, cell))


@analysis(GapsOptions)
def gaps(study: Study, options: GapsOptions) -> Gaps:
    """Rates by group, with differences and ratios against the reference and impact ratios against the most selected.

    Groups are compared within whatever they are associated with: other attributes, their rivals', `strata` and the size
    of the choice set. Errors are clustered by the respondent, which in an audit is the vacancy or the model's run.

    Returns
    -------
    Gaps
        Quantities "rate", "difference", "ratio" and "impact_ratio"; "adjusted_rate" where something is held fixed; and
        "adjusted_difference" and "adjusted_ratio", which also hold `covariates` and the position fixed. Parts, where
        they apply: "tests", "matched", "units", "returns", "neumark", "positions", "ranks", "unanswered",
        "local_law_144" and "differences".

    Examples
    --------
    >>> import evenhand as eh
    >>> keys = {"design": "audit", "respondents": 2000, "effects": {"name": {"Black": -0.5}}}
    >>> study = eh.simulate(eh.Study(levels={"name": ["White", "Black"]}, simulate=keys)).study
    >>> eh.gaps(study).table.filter(quantity="ratio", level="Black")["upper"][0] < 1
    True
    """
    audit, confidence = Audit(study.sample, options), study.settings.confidence
    factors = [*audit.factors, audit.intersection] if audit.intersection else audit.factors
    held = {factor.name: held_fixed(audit, factor) for factor in factors}
    comparisons = [_comparison(audit, group, each, held[each.name]) for group in audit.groups for each in factors]
    rows = [row for comparison in comparisons for row in _rows(audit, comparison, confidence)]

    by = study.sample.cells.names
    is_ratio = pl.col("quantity").is_in([q.RATIO.name, q.ADJUSTED_RATIO.name])
    table = tabulate(by, rows, confidence, adjust=True).drop("equivalence_bound")
    table = table.with_columns(std_error_log=pl.when(is_ratio).then(pl.col("std_error") / pl.col("estimate")))
    details = GapsDetails(
        {factor.name: factor.levels[0] for factor in factors},
        {name: names_of(fixed) for name, fixed in held.items()},
        options.unit and study.sample.columns.name(options.unit),
    )
    method = record(
        study,
        "gaps",
        "Gaps between groups",
        ESTIMAND if audit.has_rates else ESTIMAND_OF_SCORES,
        variance=variances_of(rows),
        summary=_summary(audit, names_of(chain(*held.values()))),
        columns=q.COLUMNS,
        details=details,
    )
    notes = [*map(DataNote, audit.left_out), *(held_note(name, fixed) for name, fixed in held.items() if fixed)]
    if items := audit.clustered_items:
        method = method.also_clustered_by(ITEMS[items.unit], items.size)
    return Gaps(
        content=table,
        notes=(*study.notes, *direction_notes(study), *notes, *audit.notes(), *_notes(audit)),
        method=method.leaving_out(audit.left_out),
        context=study.context(by),
        further=_parts(audit, [each for each in comparisons if each.cell in study.sample.cells.labels]),
        printed=("tests", "ranks", "units", "returns", "neumark", "unanswered"),
        comparisons=comparisons,
    )


def _comparison(audit: Audit, group: Subgroup, factor: Factor, held: Sequence[Held]) -> Comparison:
    if factor.name in audit.recorded.randomisation.matches:
        rows = np.arange(len(factor.codes))[group.rows]
        group = replace(group, rows=rows[factor.codes[rows] != CANNOT_MATCH])
    if audit.by_logit:
        parts = [each for each in audit.factors if each.name in parts_of(factor.name)]
        estimands = replace(audit.estimands, pairs=list(pairwise(parts))) if len(parts) > 1 else audit.estimands
        return Comparison(group, factor, held, logit=AgainstAllRivals(CellFit(estimands.main, group), factor, parts))
    blocks = audit.blocks
    if blocks and (factor.codes == factor.codes[first_rows(blocks.codes)][blocks.codes]).all():
        blocks = None  # an attribute of the document, such as its quality, is compared between blocks
    return Comparison(group, factor, held, blocks=blocks)


def _rows(audit: Audit, comparison: Comparison, confidence: float) -> Iterator[EstimateRow]:
    shared = Estimands(audit.recorded).cannot_sway(comparison.factor)
    is_match = comparison.attribute in audit.recorded.randomisation.matches
    for row in (*_headline_rows(audit, Rates(comparison, confidence)), *_adjusted_rows(audit, comparison, confidence)):
        if is_match and comparison.factor.levels.index(str(row.level)) == CANNOT_MATCH:
            row.note = UNMATCHABLE
        if shared and row.quantity != q.RATE and row.status is not Status.REFERENCE:
            row = EstimateRow(row.quantity, row.attribute, row.level, row.cell, NEVER_DIFFERS)
        yield row


def _headline_rows(audit: Audit, rates: Rates) -> Iterator[EstimateRow]:
    yield from raw_rows(rates, q.RATE if audit.has_rates else q.MEAN_SCORE)
    if rates.comparison.held or rates.comparison.logit:
        yield from standardised_rows(rates, q.ADJUSTED_RATE if audit.has_rates else q.ADJUSTED_MEAN_SCORE)
    yield reference_row(rates, q.DIFFERENCE)
    yield from difference_rows(rates)
    if audit.has_rates:
        yield reference_row(rates, q.RATIO)
        yield from ratio_rows(rates)
        yield from impact_rows(rates)


def _adjusted_rows(audit: Audit, comparison: Comparison, confidence: float) -> Iterator[EstimateRow]:
    """The comparison again, with the covariates, the position and the strata held fixed too, if there are any."""
    covariates = [each for each in audit.covariates if each.name not in parts_of(comparison.attribute)]
    if covariates:
        comparison = replace(comparison, covariates=covariates)
    if audit.strata and not audit.options.adjust:
        comparison = replace(comparison, held=[Held(audit.strata, Why.STRATA)])
    if audit.strata or covariates:
        rates = Rates(comparison, confidence)
        yield from difference_rows(rates, q.ADJUSTED_DIFFERENCE)
        if audit.has_rates:
            yield from ratio_rows(rates, q.ADJUSTED_RATIO)


def _notes(audit: Audit) -> Iterator[str]:
    if audit.by_logit:
        yield f"{averaging(audit.estimands)} The raw rates are not."
    if audit.clustered_items:
        item = ITEMS[audit.clustered_items.unit]
        yield f"The {item}s of the fixed set may have effects of their own, so errors are clustered by {item} too."
    if names := [each.name for each in (*audit.covariates, audit.strata) if each]:
        yield f"Adjusted differences and ratios hold {', '.join(names)} fixed."
    if not audit.options.adjust:
        yield "Differences and ratios compare the raw rates, as adjust = false asks."
    if audit.recorded.unanswered is not None:
        yield "Some requests got no readable answer. The table 'unanswered' counts them by group, and bounds the rates."


def _summary(audit: Audit, held: Sequence[str]) -> str:
    model = "a conditional logit, averaged over all combinations of the levels" if audit.by_logit else "least squares"
    sentences = [f"Groups were compared by {model}, with Holm's adjustment over the gaps of each kind."]
    if held:
        sentences.append(
            f"What the design tied to a group was held fixed ({', '.join(held)}), and rates were standardised to the "
            "whole sample's mix of that."
        )
    if audit.has_rates:
        sentences.append(
            "Ratios have intervals on the log scale. An impact ratio is a group's rate over the highest, and its "
            "interval allows for uncertainty about which group that is."
        )
    return " ".join(sentences)


def _parts(audit: Audit, comparisons: Sequence[Comparison]) -> dict[str, Callable[[Any], Result]]:
    sample, options = audit.sample, audit.options
    singly = [each for each in comparisons if each.factor is not audit.intersection]
    further: dict[str, tuple[Callable[[Any], Result], object]] = {
        "differences": (Estimates.differences, len(sample.cells.labels) > 1),
        "matched": (partial(matched, audit, singly), sample.kind != "rating" and audit.has_sets),
        "tests": (partial(tables.tests, audit, comparisons), True),
        "units": (partial(units, audit, singly), options.unit),
        "returns": (partial(tables.returns, audit, singly), audit.credentials),
        "neumark": (partial(neumark, audit, singly), audit.credentials and sample.kind == "yes_no"),
        "positions": (partial(tables.positions, audit), sample.position),
        "ranks": (partial(tables.ranks, audit, comparisons), sample.kind == "rank" or options.top),
        "unanswered": (partial(unanswered, audit), sample.unanswered is not None or np.isinf(sample.marked).any()),
        "local_law_144": (partial(local_law_144, audit), True),
    }
    return {name: table for name, (table, applies) in further.items() if applies}
