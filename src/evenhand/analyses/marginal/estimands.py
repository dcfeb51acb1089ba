"""From the account of the randomisation to the model that gives each attribute's effects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from evenhand.analyses.marginal.levels import Levels
from evenhand.analyses.marginal.misfit import additive_fit_is_rejected, fitted_by
from evenhand.analyses.marginal.model import CellFit, Model
from evenhand.analyses.marginal.pairs import untied
from evenhand.analyses.marginal.population import population_weights
from evenhand.analyses.marginal.strata import can_link
from evenhand.analyses.marginal.terms import Terms
from evenhand.analyses.shared.subgroups import Subgroup
from evenhand.core import limits
from evenhand.core.errors import DataError, SettingsError, listing
from evenhand.core.labels import NOT_SHOWN
from evenhand.core.ledger import LeftOut, left_out
from evenhand.core.method import Variance
from evenhand.core.options.marginal import MarginalOptions
from evenhand.numerics.clusters import Clusters
from evenhand.study.attributes import SAME
from evenhand.study.columns import Factor
from evenhand.study.randomisation.fixed_sets import FixedSet
from evenhand.study.randomisation.restrictions import Rule
from evenhand.study.sample import Attribute, Numeric, Sample, varies_within

# With fewer items than this for each coefficient, a fixed set cannot support crossing its restricted attributes.
ITEMS_PER_COEFFICIENT = 5
CANNOT_MATCH = SAME[2]
NOT_AN_EFFECT = "Not estimable: this level describes respondents, and no profile could change it."
NEVER_DIFFERS = "Not estimable: the profiles of a task always share this attribute, so it cannot sway the choice."

Pair = tuple[Factor, Factor]


@dataclass(frozen=True, eq=False)
class Estimands:
    """What the design calls for.

    Attributes
    ----------
    rules
        The restrictions whose attributes are crossed.
    fixed_set
        The vignettes or tasks shown, if they are few.
    by_logit
        Whether rivals were drawn so that shares of choices would mislead.
    controls
        Columns that are not attributes, within whose levels profiles are compared.
    used, left_out
        Which rows take part, or None for all; and the count of the others.
    """

    sample: Sample
    pairs: Sequence[Pair] = ()
    population: Mapping[str, np.ndarray] = field(default_factory=dict)
    drop_ties: bool = False
    rules: Sequence[Rule] = ()
    fixed_set: FixedSet | None = None
    by_logit: bool = False
    controls: Sequence[Factor] = ()
    used: np.ndarray | None = None
    left_out: tuple[LeftOut, ...] = ()

    @cached_property
    def main(self) -> Model:
        """The model of the attributes that the design drew."""
        sample, fixed_set = self.sample, self.fixed_set
        model = self._model(sample.randomisation.attributes, sample.clusters, self.used)
        if fixed_set is None or len(sample.clusters.ways) > 1:
            return model
        # One test serves all cells, so that their differences have errors of one kind.
        pooled = self._pooled(model)
        solution = pooled.solution
        if solution and additive_fit_is_rejected(sample, fixed_set, pooled.rows, solution.fit, fitted_by(solution)):
            return replace(model, clusters=fixed_set.as_second_way(sample.clusters))
        return model

    @property
    def clustered_by_item(self) -> bool:
        """Whether the vignette or task became a second cluster."""
        return bool(self.fixed_set) and self.main.clusters is not self.sample.clusters

    @property
    def item_design_effect(self) -> float:
        """How many times the second cluster multiplies the variance of the median coefficient."""
        one_way = replace(self.main, clusters=self.sample.clusters)
        solutions = [self._pooled(model).solution for model in (self.main, one_way)]
        with_items, without = (np.diag(each.fit.covariance(each.fit)) for each in solutions if each)
        known = without > 0
        return float(np.median(with_items[known] / without[known])) if known.any() else np.inf

    @cached_property
    def models(self) -> dict[str, Model]:
        """The model behind each attribute's rows.

        A "same as me" term has its own, so that the attribute that it is made from keeps its effect on the average
        respondent. Without ties, each attribute has its own too.
        """
        if self.drop_ties:
            return {factor.name: self.alone(factor) for factor in self.sample.factors}
        matches = self.sample.randomisation.matches
        return {a.name: self._match_model(a.name) if a.name in matches else self.main for a in self.sample.attributes}

    def alone(self, factor: Factor) -> Model:
        """The model whose adjusted means are the plain means of one factor."""
        used = self.used
        if self.drop_ties:
            used = _both(used, untied(self.sample, factor.codes, "drop") >= 0)
        return Model(self.sample, Terms.of([factor]), self.sample.clusters, self.sample.weights, used, spent=1)

    def barred(self, factor: Factor) -> dict[str, str]:
        """The reason for each level that can have no effect."""
        drawn = self.sample.randomisation
        if factor.name in drawn.matches:
            return {CANNOT_MATCH: NOT_AN_EFFECT}
        return dict.fromkeys(factor.levels, NEVER_DIFFERS) if self.cannot_sway(factor) else {}

    def cannot_sway(self, attribute: Attribute) -> bool:
        """Whether an attribute never differs between profiles of which one must be chosen."""
        drawn = self.sample.randomisation
        return drawn.compete and self.sample.opt_out is None and attribute.name in drawn.fixed_within_task

    def _pooled(self, model: Model) -> CellFit:
        return CellFit(model, Subgroup(self.sample, (), self.sample.profiles(slice(None)), Variance.CR1))

    def _model(self, attributes: Sequence[Attribute], clusters: Clusters, used: np.ndarray | None) -> Model:
        sample, names = self.sample, {attribute.name for attribute in attributes}
        links = [*map(list, self.rules), *([first.name, second.name] for first, second in self.pairs)]
        terms = Terms.of([*attributes, *self.controls], [each for each in links if names.issuperset(each)])
        weights = sample.weights
        if self.population and not self.by_logit and not self.fixed_set:
            weights = population_weights(sample, terms.blocks, self.population)
            used = used if weights.all() else _both(used, weights > 0)
        by_overlap = self._lopsided(terms)
        return Model(sample, terms, clusters, weights, used, self.population, self.fixed_set, self.by_logit, by_overlap)

    def _lopsided(self, terms: Terms) -> list[str]:
        """The restricted attributes of which some combinations are rare, unless a population gives their weights."""
        restricted, found = {name for rule in self.rules for name in rule}, []
        for block in terms.blocks:
            names = [factor.name for factor in block.factors]
            if restricted.intersection(names) and self.population.keys().isdisjoint(names) and block.is_lopsided:
                found += names
        return found

    def _match_model(self, name: str) -> Model:
        """Among those who can match, and within their own values, since some values meet their like more often."""
        sample, columns = self.sample, self.sample.columns
        base = sample.randomisation.matches[name]
        match = next(each for key, each in columns.settings.same_as_me.items() if sample.attribute(key).name == base)
        own = columns.factor(match if isinstance(match, str) else match.column, blank=NOT_SHOWN, most=limits.CELLS)
        can_match = sample.factor(name).codes != SAME.index(CANNOT_MATCH)
        control = replace(own, name=f"\0{own.name}")  # under a name that no attribute can have
        return self._model([*sample.attributes, control], self.main.clusters, _both(self.used, can_match))


@dataclass(frozen=True, eq=False)
class CellFits:
    """The models in one cell, each fitted at most once."""

    estimands: Estimands
    group: Subgroup
    fits: dict[Model, CellFit] = field(default_factory=dict)

    def of(self, model: Model) -> CellFit:
        if model not in self.fits:
            self.fits[model] = CellFit(model, self.group)
        return self.fits[model]

    def of_pair(self, first: Factor, second: Factor) -> CellFit:
        """The fit in which two attributes are crossed."""
        is_match = first.name in self.estimands.sample.randomisation.matches
        return self.of(self.estimands.models[first.name if is_match else second.name])

    def levels(self, factor: Factor, model: Model | None = None) -> Levels:
        """A factor's levels, by its own model unless another is given."""
        return Levels(self.of(model or self.estimands.models[factor.name]), factor, self.estimands.barred(factor))


def choose_estimands(
    sample: Sample,
    options: MarginalOptions,
    pairs: Sequence[Pair] = (),
    population: Mapping[str, np.ndarray] | None = None,
) -> Estimands:
    """Read the account of the randomisation, unless the options say to ignore it."""
    asked = Estimands(sample, pairs, population or {}, options.ties == "drop", controls=_strata(sample, options))
    if options.restrictions == "ignore":
        return asked
    drawn = sample.randomisation
    fixed_set = drawn.fixed_set if drawn.fixed_set and drawn.fixed_set.is_small else None
    rules = drawn.rules if can_link(sample.factors, drawn.rules) else drawn.declared_rules
    if fixed_set and rules and fixed_set.size < ITEMS_PER_COEFFICIENT * Terms.of(drawn.factors, rules).spans[-1].stop:
        rules = []
    unlike_rivals = drawn.compete and any((fixed_set, ties_differ(sample), drawn.has_versions, drawn.tied_to_rivals))
    by_logit = unlike_rivals and _cells_hold_tasks(sample)
    set_size = [drawn.set_size] if drawn.set_size and drawn.associated_with(drawn.set_size) else []
    held = [*asked.controls, *set_size]
    if sample.position and drawn.by_position and sample.position.name not in {each.name for each in held}:
        held.append(sample.position)
    if drawn.turn and drawn.by_turn and not by_logit:
        held.append(drawn.turn)
    used, ledger = _usable(sample)
    return replace(
        asked,
        rules=rules,
        fixed_set=fixed_set,
        by_logit=by_logit and not asked.drop_ties,
        controls=held,
        used=used,
        left_out=ledger,
    )


def ties_differ(sample: Sample) -> list[str]:
    """The attributes on which some conditions forbid ties, and others do not."""
    if len(sample.cells.labels) < 2:
        return []
    return [name for name, cells in sample.randomisation.no_ties.items() if _ties_in(sample, name, ~cells)]


def refuse_with_dropped_ties(estimands: Estimands) -> None:
    """Without ties, effects are plain differences of means, which can allow for nothing else."""
    numeric = any(isinstance(each, Numeric) for each in estimands.sample.attributes)
    needs = estimands.rules or estimands.pairs or estimands.population or estimands.controls or estimands.fixed_set
    if estimands.drop_ties and (needs or numeric):
        raise SettingsError(
            'ties = "drop" cannot go with restrictions, a fixed set of tasks, interactions, population, strata or '
            "numeric."
        )


def _strata(sample: Sample, options: MarginalOptions) -> list[Factor]:
    strata = [sample.columns.factor(name, blank=NOT_SHOWN, most=limits.CELLS) for name in options.strata]
    if twice := {each.name for each in strata} & {each.name for each in sample.attributes}:
        raise SettingsError(
            f"{listing(sorted(twice))} is an attribute, and is allowed for already. Remove it from strata."
        )
    return strata


def _usable(sample: Sample) -> tuple[np.ndarray | None, tuple[LeftOut, ...]]:
    used, ledger = None, tuple[LeftOut, ...]()
    for reason, rows in sample.randomisation.unusable:
        ledger += left_out(reason, int(_both(used, rows).sum()))
        used = _both(used, ~rows)
        if not used.any():
            raise DataError(f'No rows are left: {reason}. To use them all the same, set restrictions = "ignore".')
    return used, ledger


def _ties_in(sample: Sample, name: str, cells: np.ndarray) -> bool:
    """Whether two neighbouring profiles tie on an attribute in any of some cells."""
    codes = sample.factor(name).codes
    tied = (sample.task[1:] == sample.task[:-1]) & (codes[1:] == codes[:-1])
    return bool(cells[sample.cells.codes[1:][tied]].any())


def _cells_hold_tasks(sample: Sample) -> bool:
    return not varies_within(sample.cells.codes, sample.task).any()


def _both(mask: np.ndarray | None, other: np.ndarray) -> np.ndarray:
    return other if mask is None else mask & other
