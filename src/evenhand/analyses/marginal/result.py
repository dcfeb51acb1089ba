"""The result of `amce` and of `means`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

from evenhand.analyses.marginal import quantities as q
from evenhand.analyses.marginal import wording
from evenhand.analyses.marginal.effects import fill
from evenhand.analyses.marginal.estimands import CellFits, Estimands, Pair
from evenhand.analyses.marginal.levels import Levels
from evenhand.analyses.marginal.reliability import corrected, reliability_table
from evenhand.analyses.shared.entry import direction_notes, record
from evenhand.analyses.shared.estimates import Estimates
from evenhand.analyses.shared.inference import EstimateRow, tabulate, variances_of
from evenhand.analyses.shared.subgroups import subgroups
from evenhand.core.column import Column, Role
from evenhand.core.errors import SettingsError
from evenhand.core.labels import folded
from evenhand.core.options.marginal import MarginalOptions
from evenhand.core.result import Result
from evenhand.core.rows import Cell
from evenhand.study.columns import Factor
from evenhand.study.randomisation.restrictions import Rule
from evenhand.study.sample import Sample
from evenhand.study.study import Study

COLUMNS = (Column("strata", role=Role.ON_REQUEST),)


@dataclass(frozen=True)
class MarginalDetails:
    """How the design was allowed for.

    Attributes
    ----------
    restrictions
        Those that were applied.
    fixed_set
        The number of vignettes or tasks, if they were few enough to matter.
    by_logit
        Whether a conditional logit was averaged over the full factorial.
    clustered_by_item
        Whether the vignette or task became a second cluster.
    effective_rows
        With a target population, the rows that the data are worth.
    """

    restrictions: list[Rule]
    fixed_set: int | None
    by_logit: bool
    clustered_by_item: bool
    effective_rows: float | None


class Wording(NamedTuple):
    """What an analysis calls itself; and the first sentence of its summary, without the full stop."""

    name: str
    title: str
    estimand: str
    opening: str


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Effects(Estimates):
    """A result in which any two levels of an attribute can be compared, as well as any two conditions."""

    cells: Mapping[Cell, CellFits]
    levels_in: Callable[[CellFits, Factor], Levels] = CellFits.levels

    def levels(self, attribute: str, cell: Cell = ()) -> Levels:
        """A categorical attribute's adjusted means and contrasts, in the cell with these levels of the `by` columns."""
        return self.levels_in(self.cells[cell], self._sample.factor(attribute))

    def compare(self, column: str, level: object, reference: object) -> Result:
        """One level less another: of an attribute, in each condition; or of a `by` column, for every estimate.

        Parameters
        ----------
        column
            An attribute, or a `by` column.
        level, reference
            Two of its levels.
        """
        if folded(column) not in {folded(attribute.name) for attribute in self._sample.attributes}:
            return super().compare(column, level, reference)
        factor = self._sample.factor(column)
        if factor.index(level) == factor.index(reference):
            raise SettingsError(f"Give two different levels of '{factor.name}'.")
        pair = (factor, factor.index(level), factor.index(reference))
        return self.of_whole(lambda whole: whole.contrasts([pair]))

    def contrasts(self, pairs: Sequence[tuple[Factor, int, int]]) -> Result:
        """The table of differences between pairs of levels, given by their codes."""
        rows = []
        for cell in self.cells:
            levels = {name: self.levels(name, cell) for name in {factor.name for factor, _, _ in pairs}}
            for factor, first, second in pairs:
                more = {"opponent": factor.levels[second]}
                rows.append(EstimateRow(q.LEVEL_DIFFERENCE, factor.name, factor.levels[first], cell, None, more))
                fill(levels[factor.name].fit, [(rows[-1], levels[factor.name].between_codes(first, second))])
        method = self.method
        table = tabulate(self.context.by, rows, method.confidence, adjust=True, equivalence=method.equivalence)
        return self.derive("pairwise", f"{method.title}: each level minus its opponent", table)

    @property
    def _sample(self) -> Sample:
        return next(iter(self.cells.values())).estimands.sample


def crossed_pairs(sample: Sample, options: MarginalOptions) -> list[Pair]:
    pairs = [(sample.factor(first), sample.factor(second)) for first, second in options.interactions]
    if any(first is second for first, second in pairs):
        raise SettingsError("An interaction needs two different attributes.")
    return pairs


def cell_fits(estimands: Estimands, variance: str) -> list[CellFits]:
    return [CellFits(estimands, group) for group in subgroups(estimands.sample, variance)]


def marginal_result(
    study: Study,
    options: MarginalOptions,
    words: Wording,
    cells: Sequence[CellFits],
    entries: list[EstimateRow],
    notes: Sequence[str],
    further: Mapping[str, Callable[[Any], Result]],
    effective_rows: float | None = None,
) -> Effects:
    """Add the corrections for response error, and lay the entries out."""
    sample, estimands = study.sample, cells[0].estimands
    twins, twin_notes = corrected(sample, options, entries)
    entries = entries + twins
    size = estimands.fixed_set.size if estimands.fixed_set else None
    details = MarginalDetails(
        list(estimands.rules), size, estimands.by_logit, estimands.clustered_by_item, effective_rows
    )
    method = record(
        study,
        words.name,
        words.title,
        words.estimand,
        variance=variances_of(entries),
        equivalence=options.equivalence,
        details=details,
        columns=COLUMNS,
        summary=wording.summary(words.opening, estimands, wording.methods(estimands, bool(twins))),
    )
    if (items := estimands.fixed_set) and estimands.clustered_by_item:
        method = method.also_clustered_by(wording.ITEMS[items.unit], items.size)

    parts = {"differences": Estimates.differences} if len(sample.cells.labels) > 1 else {}
    parts = {**parts, **further}
    if options.pairwise:
        factors = [sample.factor(name) for name in options.pairwise]
        pairs = [(f, later, earlier) for f in factors for earlier, later in combinations(range(len(f.levels)), 2)]
        parts["pairwise"] = partial(Effects.contrasts, pairs=pairs)
    if twins and sample.repeats:
        parts["reliability"] = partial(reliability_table, sample, options)
    design_notes = wording.design_notes(estimands, options)
    by = sample.cells.names
    return Effects(
        content=tabulate(by, entries, study.settings.confidence, adjust=True, equivalence=options.equivalence),
        notes=(*study.notes, *direction_notes(study), *design_notes, *notes, *twin_notes, *wording.scope(estimands)),
        method=method.leaving_out(estimands.left_out),
        context=study.context(by),
        further=parts,
        printed=("tests", "pairwise", "reliability"),
        cells={fits.group.cell: fits for fits in cells},
    )
