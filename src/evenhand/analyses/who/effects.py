"""What each row of the data contributes to the effects that `amce` estimates.

An effect is a contrast c of a least-squares fit, and so a weighted mean of a_j y_j over the rows, where
a_j = N x_j' (X'WX)^-1 c (Frisch and Waugh 1933). Over one respondent's rows, the mean of a_j times the residual e_j
estimates how far that respondent's own effect lies from the average. Restrictions and weights are all in a_j.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from evenhand.analyses.marginal.effects import effects
from evenhand.analyses.marginal.estimands import CellFits, Estimands, choose_estimands, ties_differ
from evenhand.analyses.marginal.quantities import AMCE
from evenhand.analyses.marginal.result import cell_fits
from evenhand.analyses.shared.entry import direction_notes, need_attributes, record
from evenhand.analyses.shared.inference import EstimateRow
from evenhand.analyses.shared.subgroups import Subgroup
from evenhand.core.errors import SettingsError, listing
from evenhand.core.ledger import left_out
from evenhand.core.method import Method
from evenhand.core.options.marginal import AmceOptions
from evenhand.numerics.estimate import fits_behind
from evenhand.numerics.grouping import first_rows, renumber
from evenhand.numerics.ratios import Members
from evenhand.study.columns import Factor
from evenhand.study.sample import Attribute, varies_within
from evenhand.study.study import Study

ROUNDING = 1e-9  # what is left of an exact zero, such as a lone level's distance from its stratum's average
TENTHS = np.arange(1, 10) / 10
UNLIKE_RIVALS = (
    "Not identified: this attribute's levels met unlike rivals, so a taste for what those rivals had would pass for "
    "one for it. camps and tastes allow for the rivals."
)


@dataclass(frozen=True)
class Effects:
    """The least-squares effects of some attributes in one `by` cell, and the data behind them."""

    fits: CellFits
    attributes: Sequence[Attribute]

    @cached_property
    def group(self) -> Subgroup:
        """The cell's rows that were fitted."""
        return replace(self.fits.group, rows=self.fits.of(self.fits.estimands.main).rows)

    @cached_property
    def by_attribute(self) -> dict[str, list[EstimateRow]]:
        """The rows of `amce`."""
        found = defaultdict(list)
        for row in effects(self.fits):
            found[row.attribute].append(row)
        return {attribute.name: found[attribute.name] for attribute in self.attributes}

    @property
    def estimated(self) -> list[EstimateRow]:
        """The rows that have an effect, which a reference level does not."""
        return [row for rows in self.by_attribute.values() for row in rows if row.estimate and row.estimate.gradient]

    def against_average(self, attribute: Attribute) -> list[EstimateRow]:
        """Each level against the average level of its attribute, which no reference affects; or else its slopes."""
        if not isinstance(attribute, Factor):
            return [row for row in self.by_attribute[attribute.name] if row.estimate]
        levels = self.fits.levels(attribute)
        return [
            EstimateRow(AMCE, attribute.name, level, self.group.cell, None, {"n": levels.counts[level]}, deviation)
            for level, deviation in levels.deviations.items()
            if deviation and any(np.abs(gradient).max() > ROUNDING for gradient in deviation.gradient.values())
        ]

    @cached_property
    def weights(self) -> np.ndarray:
        return self.group.sample.unit_weights()[self.group.rows]

    @cached_property
    def residuals(self) -> np.ndarray:
        rows = self.estimated or [row for each in self.attributes for row in self.against_average(each)]
        (fit,) = fits_behind(row.estimate for row in rows if row.estimate)
        assert fit.support is not None
        return self.group.sample.favour[self.group.rows] - fit.support.design.times(fit.beta[None])[0]

    def row_weights(self, effect: EstimateRow) -> np.ndarray:
        """The a_j of an effect."""
        assert effect.estimate is not None
        ((fit, contrast),) = effect.estimate.gradient.items()
        assert fit.support is not None
        return fit.support.design.times((self._total_weight * contrast @ fit.bread)[None])[0]

    @cached_property
    def _total_weight(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def _numbered(self) -> tuple[np.ndarray, np.ndarray]:
        return renumber(self.group.sample.respondent[self.group.rows])

    @property
    def respondents(self) -> np.ndarray:
        """The sample's number of each respondent in the cell."""
        return self._numbered[0]

    @property
    def respondent(self) -> np.ndarray:
        """Each row's place among `respondents`."""
        return self._numbered[1]

    @cached_property
    def members(self) -> Members:
        """Respondents in their clusters. Clusters that cut across respondents, such as names, play no part."""
        sample = self.group.sample
        whole = (codes for codes in sample.clusters.ways if not varies_within(codes, sample.respondent).any())
        return Members.of(next(whole, sample.respondent)[self.group.rows][first_rows(self.respondent)])


@dataclass(frozen=True)
class StudyEffects:
    """The effects of the attributes of some `names`, or else of all that the design drew."""

    study: Study
    names: Sequence[str]
    held: Sequence[Attribute] = ()  # traits within which profiles are compared

    @cached_property
    def attributes(self) -> list[Attribute]:
        need_attributes(self.study)
        sample = self.study.sample
        named = {each.name: each for each in map(sample.attribute, self.names)}
        if name := next((name for name in named if name in sample.randomisation.matches), None):
            raise SettingsError(
                f"'{name}' was not drawn by the design. Name '{sample.randomisation.matches[name]}' as attribute, "
                "and the respondent's own value among the traits."
            )
        return list(named.values()) or sample.randomisation.attributes

    @cached_property
    def as_in_amce(self) -> Estimands:
        """The model of `amce`, without the second showing of a task that respondents saw twice."""
        sample, stored = self.study.sample, self.study.settings.amce
        options = AmceOptions(restrictions=stored.restrictions, strata=stored.strata) if stored else AmceOptions()
        estimands = choose_estimands(sample, options)
        used = np.ones(len(sample), bool) if estimands.used is None else estimands.used.copy()
        ledger = estimands.left_out
        for copy in sample.randomisation.copies:
            rows = np.flatnonzero(copy.rows & used)
            if copy.agrees and len(rows):
                respondent, task = renumber(sample.respondent[rows])[1], sample.task[rows]
                again = rows[task != task[first_rows(respondent)][respondent]]
                used[again] = False
                ledger += left_out(f"tasks {' and '.join(copy.labels)} are one task, shown twice", len(again))
        controls = [*estimands.controls, *(_as_control(trait, sample.respondent) for trait in self.held)]
        return replace(estimands, controls=controls, used=None if used.all() else used, left_out=ledger)

    def cells(self, linear: bool = True) -> list[Effects]:
        """Each cell that has rows. Unless `linear`, a conditional logit stands in wherever it does in `amce`."""
        attributes = self.attributes
        estimands = replace(self.as_in_amce, by_logit=False) if linear else self.as_in_amce
        cells = (Effects(fits, attributes) for fits in cell_fits(estimands, "auto"))
        return [cell for cell in cells if len(cell.weights)]

    def notes(self) -> list[str]:
        """How the data were read, and what the outcome means."""
        sample = self.study.sample
        notes = [*self.study.notes, *map(str, self.as_in_amce.left_out), *direction_notes(self.study)]
        if sample.kind == "rank":
            notes.append("The outcome is being ranked first.")
        if self.held:
            notes.append(
                f"The levels shown differed with {listing([trait.name for trait in self.held])}, so profiles are "
                "compared among respondents who are alike in that."
            )
        if names := ties_differ(sample):
            notes.append(
                f"Some conditions never showed a tie on {', '.join(names)}, which makes its effects larger there. "
                "Compare conditions with amce, which allows for that."
            )
        return notes

    def record(self, name: str, title: str, estimand: str, **fields: Any) -> Method:
        """A result's method, with the counts of the rows that were fitted."""
        method, used = record(self.study, name, title, estimand, **fields), self.as_in_amce.used
        return method if used is None else method.leaving_out(self.as_in_amce.left_out, int(used.sum()))

    def comparable(self) -> bool:
        """Whether there are conditions whose effects are on one scale."""
        return len(self.study.sample.cells.labels) > 1 and not ties_differ(self.study.sample)

    @property
    def fixed_choices(self) -> bool:
        """Whether the tasks were a small fixed set of choices, on which a linear effect depends on the rivals shown."""
        return bool(self.as_in_amce.by_logit and self.as_in_amce.fixed_set)

    def means(self, cells: list[Effects]) -> list[Effects]:
        """The linear `cells`, or those of `amce`'s logit where the rivals shown would bias a linear mean.

        Where conditions differ in forbidding ties, the linear mean stays, since the spread is on its scale.
        """
        by_logit = self.fixed_choices or (self.as_in_amce.by_logit and not ties_differ(self.study.sample))
        return self.cells(linear=False) if by_logit else cells


def _as_control(trait: Attribute, respondent: np.ndarray) -> Factor:
    """A trait's level in each row, under a name that no attribute can have. A numeric one is cut into tenths."""
    if isinstance(trait, Factor):
        codes = trait.codes
    else:
        codes = np.searchsorted(np.quantile(trait.values, TENTHS), trait.values)
    present, codes = renumber(codes)
    return Factor(f"\0{trait.name}", codes[respondent], tuple(map(str, present)))
