"""The fits that findings are read from: for each attribute, the one that is right for the design."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from evenhand.analyses.beliefs.beliefs import beliefs
from evenhand.analyses.beliefs.quantities import CHANCE
from evenhand.analyses.findings.levels import AtEqualPerformance, Levels
from evenhand.analyses.findings.words import Design, Words, round_step
from evenhand.analyses.gaps.gaps import Gaps, gaps
from evenhand.analyses.marginal.amce import amce
from evenhand.analyses.marginal.estimands import choose_estimands
from evenhand.analyses.marginal.population import target_shares
from evenhand.analyses.marginal.quantities import AMCE
from evenhand.analyses.marginal.result import Effects, cell_fits, crossed_pairs
from evenhand.analyses.shared.entry import declared_strata
from evenhand.analyses.shared.estimates import Estimates
from evenhand.core.context import parts_of
from evenhand.core.options.marginal import AmceOptions
from evenhand.core.result import Result
from evenhand.core.rows import Cell, Status
from evenhand.numerics.estimate import Estimate
from evenhand.study.columns import Factor
from evenhand.study.sample import Attribute, Numeric
from evenhand.study.study import Study

SMALL_IN_SDS = 0.05  # a quarter of what is usually called a small effect; in a paired choice, 2.5 percentage points
AS_RECORDED: dict[str, Any] = {"top": None, "threshold": None, "adjust": True}
SHARED_SCOPE = ("cluster", "weights", "confidence")
SMALL_OF_RATE = 0.1  # half the shortfall that the four-fifths rule allows


@dataclass(frozen=True)
class Evidence:
    """Each fit is made when it is first needed: in the whole sample, or by one column."""

    study: Study
    design: Design
    words: Words
    given_small: float | None
    fits: dict[tuple[str, str | None, str | None], Any] = field(default_factory=dict)
    studies: dict[str | None, Study] = field(default_factory=dict)

    @property
    def alpha(self) -> float:
        """The error budget."""
        return 1 - self.words.confidence

    @property
    def scope(self) -> dict[str, Any]:
        """The keys that every fit is given, whatever its own section of the study file says."""
        return {key: getattr(self.study.settings, key) for key in SHARED_SCOPE}

    @property
    def whole(self) -> Study:
        """The study without its conditions, and so with the rows in which one of them is blank."""
        return self._by(None)

    @cached_property
    def small(self) -> float:
        """The size under which a gap is called small."""
        if self.given_small:
            return self.given_small
        sample = self.whole.sample
        y = sample.favour[sample.profiles(slice(None))]
        by_spread = SMALL_IN_SDS * float(y.std())
        return min(by_spread, SMALL_OF_RATE * float(y.mean())) if self.words.fare else by_spread

    @cached_property
    def protected(self) -> list[str]:
        """The grounds of discrimination: as named, or else the groups that [gaps] or [beliefs] name."""
        sample, settings = self.study.sample, self.study.settings
        groups = [*(settings.gaps.attribute if settings.gaps else ()), *filter(None, [self.judged_group])]
        return [each.name for each in sample.protected] or [sample.covariate(name).name for name in groups]

    @cached_property
    def judged_group(self) -> str | None:
        """The column of groups whose gap `beliefs` measures at equal performance."""
        beliefs = self.study.settings.beliefs
        return self.study.sample.columns.name(beliefs.group) if beliefs and beliefs.group else None

    @cached_property
    def attributes(self) -> list[Attribute]:
        """Those of the study, with any group or credential that a section names; the protected ones first."""
        sample = self.whole.sample
        names = [*self.protected, *(each.name for each in sample.attributes), *self.credentials]
        return [sample.covariate(name) for name in dict.fromkeys(names)]

    @cached_property
    def credentials(self) -> list[str]:
        options = self.study.settings.gaps
        return [self.study.sample.covariate(name).name for name in options.credentials] if options else []

    @cached_property
    def conditions(self) -> dict[str, list[str]]:
        """The `by` columns that vary, with their levels."""
        return {name: levels for name, levels in self.study.sample.cells.levels.items() if len(levels) > 1}

    @cached_property
    def numeric(self) -> dict[str, Numeric]:
        return {each.name: each for each in self.attributes if isinstance(each, Numeric)}

    @property
    def is_audit(self) -> bool:
        return self.design in (Design.AUDIT, Design.SCREENER)

    def proviso(self, attribute: str) -> str:
        """What a sentence must add to say which gap this is."""
        return " at equal performance" if attribute == self.judged_group else ""

    @cached_property
    def confounders(self) -> dict[str, list[str]]:
        """The conditions and traits that attributes go with, and those attributes. Pooling could reverse a gap."""
        sample = self.study.sample
        traits = [
            replace(each, codes=each.codes[sample.respondent]) for each in sample.traits if isinstance(each, Factor)
        ]
        found = {each.name: sample.randomisation.associated_with(each) for each in (*sample.cells.factors, *traits)}
        return {column: names for column, names in found.items() if names}

    def in_focus(self, attribute: str) -> bool:
        """Whether an attribute is protected, or none is."""
        return not self.protected or attribute in self.protected

    def is_protected(self, attribute: str) -> bool:
        """Whether an attribute is protected, or is the intersection of some that are."""
        return all(part in self.protected for part in parts_of(attribute))

    def span_of(self, attribute: str) -> float:
        """What makes an effect comparable to a gap between two levels: of a number, two standard deviations."""
        if attribute not in self.numeric:
            return 1.0
        return 2 * float(np.std(self.numeric[attribute].values[self.whole.sample.profiles(slice(None))]))

    def step_of(self, attribute: str) -> float:
        """The units of a number that a sentence gives the effect of; 1 for a categorical attribute."""
        return round_step(self.span_of(attribute) / 2) if attribute in self.numeric else 1.0

    def levels(self, attribute: str, column: str | None = None, condition: str | None = None) -> Levels:
        """A categorical attribute in the whole sample, or in one condition."""
        cell = (condition,) if column else ()
        if attribute == self.judged_group:
            return self._at_equal_performance(column, cell)
        fit = self.audit(column, attribute) if self.is_audit else self.amce(column)
        return fit.levels(attribute, cell)

    def levels_if_categorical(self, factor: Factor) -> Levels:
        """The levels of `factor` in the whole sample, when it takes the place of the numeric attribute of its name."""
        whole = self.whole.sample
        sample = replace(whole, attributes=tuple(factor if a.name == factor.name else a for a in whole.attributes))
        options = (self.study.settings.amce or AmceOptions()).updated(self._amce_options(None))
        pairs, population = crossed_pairs(sample, options), target_shares(sample, options.population)
        (fits,) = cell_fits(choose_estimands(sample, options, pairs, population), options.variance)
        return fits.levels(factor)

    def slope(self, attribute: str, column: str | None = None, condition: str | None = None) -> Estimate | None:
        """The effect of one unit of a numeric attribute."""
        wanted = AMCE, attribute, None, (condition,) if column else ()
        rows = self.amce(column).rows
        return next(
            (row.estimate for row in rows if (row.quantity, row.attribute, row.level, row.cell) == wanted), None
        )

    def reason(self, attribute: str) -> str:
        """Why an attribute has no gap with an error."""
        fit: Result
        if attribute == self.judged_group:
            fit = self.beliefs()
        elif self.is_audit and attribute not in self.numeric:
            fit = self.audit(None, attribute)
        else:
            fit = self.amce(None)
        withheld = (Status.NOT_ESTIMABLE, Status.NO_ERROR)
        notes = [row.note for row in fit.rows if row.attribute == attribute and row.status in withheld and row.note]
        return notes[0] if notes else "It has only one level."

    def anchored(self, anchors: Mapping[str, str]) -> Study:
        """The whole sample, with some attributes' references replaced."""
        return self.whole.replace(reference={**self.study.settings.reference, **anchors})

    def audit(self, column: str | None = None, attribute: str | None = None) -> Gaps:
        """`gaps` of the outcome as recorded: for the study's groups, or for one attribute that is not among them."""
        own = self.study.settings.gaps
        options = AS_RECORDED | {"covariates": [*(own.covariates if own else ()), *self._strata(column)]}
        usual = self._fitted(gaps, column, None, **options)
        if attribute is None or any(row.attribute == attribute for row in usual.rows):
            return usual
        return self._fitted(gaps, column, attribute, attribute=[attribute], **options)

    def beliefs(self, column: str | None = None) -> Estimates:
        return self._fitted(beliefs, column, None, **self.beliefs_options(column))

    def beliefs_options(self, column: str | None) -> dict[str, Any]:
        own = self.study.settings.beliefs
        declared = own.strata if own and own.strata else declared_strata(self.study.settings)
        return {"paper": False, "strata": list(dict.fromkeys([*declared, *self._strata(column)]))}

    def amce(self, column: str | None = None) -> Effects:
        return self._fitted(amce, column, None, **self._amce_options(column))

    def _amce_options(self, column: str | None) -> dict[str, Any]:
        strata = [*declared_strata(self.study.settings), *self._strata(column)]
        return {"ties": "keep", "strata": list(dict.fromkeys(strata))}

    def lost_to(self, column: str) -> int:
        """The rows of the whole sample that a comparison by this column leaves out."""
        return len(self.whole.sample) - len(self._by(column).sample)

    def _strata(self, column: str | None) -> list[str]:
        return [name for name in self.confounders if name != column]

    def _at_equal_performance(self, column: str | None, cell: Cell) -> AtEqualPerformance:
        key = "beliefs", column, "equal_performance"
        if key not in self.fits:
            self.fits[key] = self.beliefs(column).part("equal_performance")
        rows = [row for row in self.fits[key].rows if row.quantity == CHANCE and row.cell == cell]
        chances = {str(row.level): row.estimate for row in rows}
        if self.words.flipped:
            chances = {level: None if chance is None else 1 - chance for level, chance in chances.items()}
        return AtEqualPerformance(chances)

    def _fitted(self, run: Callable[..., Any], column: str | None, variant: str | None, **options: Any) -> Any:
        key = run.__name__, column, variant
        if key not in self.fits:
            self.fits[key] = run(self._by(column), by=[column] if column else [], **self.scope, **options)
        return self.fits[key]

    def _by(self, column: str | None) -> Study:
        if column not in self.studies:
            self.studies[column] = self.study.replace(by=[column] if column else [])
        return self.studies[column]
