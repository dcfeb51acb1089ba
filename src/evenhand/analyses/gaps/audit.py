"""A study as an audit: its groups, its matched sets, and what its design calls for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from evenhand.analyses.gaps.selection import among_best, past_threshold
from evenhand.analyses.marginal.estimands import Estimands, choose_estimands, ties_differ
from evenhand.analyses.shared.subgroups import Subgroup, crossed, subgroups
from evenhand.core import limits
from evenhand.core.context import Crossed
from evenhand.core.errors import DataError, SettingsError
from evenhand.core.ledger import LeftOut
from evenhand.core.options.gaps import GapsOptions
from evenhand.core.options.marginal import MarginalOptions
from evenhand.numerics.clusters import Clusters
from evenhand.numerics.grouping import cross
from evenhand.study.columns import Factor
from evenhand.study.randomisation.fixed_sets import FixedSet
from evenhand.study.randomisation.places import set_sizes
from evenhand.study.randomisation.rivals import tied_to_rivals
from evenhand.study.randomisation.within import same_mix_in_every_task
from evenhand.study.sample import Attribute, Rows, Sample


@dataclass(frozen=True)
class Audit:
    """The sample as it was `recorded`, and the options of `gaps`."""

    recorded: Sample
    options: GapsOptions

    @cached_property
    def sample(self) -> Sample:
        """The sample to estimate from. The item of a fixed set is a second cluster unless the fit explains it."""
        if self.fixed_set is None:
            return self._selected
        if self.recorded.randomisation.compete and not self.by_logit:
            return replace(self._selected, clusters=self.with_items)
        return replace(self._selected, clusters=self.estimands.main.clusters)

    @cached_property
    def fixed_set(self) -> FixedSet | None:
        """The vignettes or tasks shown, if they are so few that the gaps must allow for them."""
        sample, drawn = self.recorded, self.recorded.randomisation
        if not self.options.adjust or sample.columns.settings.screen:  # screen balances its groups itself
            return None
        if drawn.fixed_set is None or not drawn.fixed_set.is_small:
            return None
        return None if drawn.compete and same_mix_in_every_task(sample, drawn.attributes) else drawn.fixed_set

    @property
    def clustered_items(self) -> FixedSet | None:
        """The fixed set, if its item became a second cluster."""
        return self.fixed_set if len(self.sample.clusters.ways) > len(self.recorded.clusters.ways) else None

    @property
    def with_items(self) -> Clusters:
        """The clusters for a fit that leaves the rivals' effects in its residuals."""
        clusters = self._selected.clusters
        return self.fixed_set.as_second_way(clusters) if self.fixed_set else clusters

    @cached_property
    def estimands(self) -> Estimands:
        """What `amce` makes of the design."""
        return choose_estimands(self._selected, MarginalOptions())

    @cached_property
    def left_out(self) -> tuple[LeftOut, ...]:
        """The count of the tasks that `amce` sets aside, as they say nothing about randomised attributes."""
        unusable = self.recorded.randomisation.unusable if self.options.adjust else []
        if not unusable:
            return ()
        if np.any([rows for _, rows in unusable], axis=0).all():
            raise DataError(f"No rows are left: {unusable[-1][0]}. To use them all the same, set adjust = false.")
        return self.estimands.left_out

    def used(self, rows: Rows) -> Rows:
        """Those of some rows that are real profiles, in tasks that were not left out."""
        rows = self.recorded.profiles(rows)
        used = self.estimands.used if self.left_out else None
        return rows if used is None else np.arange(len(used))[rows][used[rows]]

    @cached_property
    def subsets(self) -> list[Rows]:
        """The rows in which to look for associations: all that are used, and then those of each cell."""
        cells = self.recorded.cells
        return [self.used(rows) for rows in (slice(None), *(cells.rows if cells.factors else ()))]

    @property
    def compete(self) -> bool:
        """Whether one profile's selection depends on the others of its set, as `top` makes that of scores."""
        return self.recorded.randomisation.compete or self.options.top is not None

    @cached_property
    def set_size(self) -> Factor | None:
        """The number of profiles that compete in each row's set, if that varies."""
        return set_sizes(self.vacancy) if self.compete else None

    @cached_property
    def rival_ties(self) -> set[tuple[str, str]]:
        """The pairs (a, b) of groups, attributes and covariates in which a profile's a goes with its rivals' b."""
        sample, drawn = self.recorded, self.recorded.randomisation
        if not self.compete:
            return set()
        covariates = map(sample.covariate, self.options.covariates)
        named = {each.name: each for each in (*drawn.attributes, *self.factors, *covariates)}
        return tied_to_rivals(sample, list(named.values()), self.vacancy, self.subsets)

    @cached_property
    def by_logit(self) -> bool:
        """Whether rates come from a conditional logit, which takes first choices and the drawn attributes alone."""
        sample, options, drawn = self.recorded, self.options, self.recorded.randomisation
        if not options.adjust or not drawn.compete or sample.columns.settings.screen:
            return False
        versions = drawn.has_versions and not same_mix_in_every_task(sample, drawn.attributes)
        if not (self.fixed_set or versions or ties_differ(sample) or self.rival_ties):
            return False
        if options.top not in (None, 1) or options.strata or options.blocks or drawn.nested:
            return False
        named = [*self.factors, *map(sample.covariate, options.covariates)]
        return {each.name for each in named} <= {each.name for each in drawn.attributes} and self.estimands.by_logit

    @cached_property
    def _selected(self) -> Sample:
        """The sample whose `favour` is being selected, as `top` or `threshold` define that."""
        sample, top, threshold = self.recorded, self.options.top, self.options.threshold
        if top is not None and threshold is not None:
            raise SettingsError("Give top or threshold, not both.")
        if threshold is not None:
            return past_threshold(sample, threshold)
        if top is not None:
            return among_best(sample, self.vacancy, top)
        return sample

    @property
    def has_rates(self) -> bool:
        """Whether the outcome's mean is a rate, so that ratios of it mean something."""
        return self.sample.kind != "rating" or self.sample.chances

    @cached_property
    def groups(self) -> list[Subgroup]:
        """Every `by` cell, those with no rows included."""
        return [replace(group, rows=self.used(group.rows)) for group in subgroups(self.sample, self.options.variance)]

    @property
    def occupied(self) -> list[Subgroup]:
        """The cells that have rows in use."""
        return [group for group in self.groups if len(self.sample.task[group.rows])]

    @cached_property
    def covariates(self) -> list[Attribute]:
        """What the adjusted rows hold fixed at the caller's request."""
        named = [self.recorded.covariate(name) for name in self.options.covariates]
        return [*named, self.recorded.position] if self.recorded.position else named

    @cached_property
    def credentials(self) -> list[Attribute]:
        return [self.recorded.covariate(name) for name in self.options.credentials]

    @cached_property
    def strata(self) -> Factor | None:
        """The combinations of the columns of strata."""
        return self._ids(self.options.strata, "strata")

    @cached_property
    def blocks(self) -> Factor | None:
        return self._ids([self.options.blocks] if self.options.blocks else [], "blocks")

    @cached_property
    def factors(self) -> list[Factor]:
        """The groups' attributes: those named, or the protected ones, or all that were given no other role."""
        sample = self.recorded
        if self.options.attribute:
            chosen = list({each.name: each for each in map(sample.covariate, self.options.attribute)}.values())
        else:
            chosen = self._by_default
        factors = [each for each in chosen if isinstance(each, Factor) and len(each.levels) > 1]
        if not factors or (self.options.attribute and len(factors) < len(chosen)):
            raise SettingsError(
                "Name the column with the applicant's group, as attribute. It must have two or more levels."
            )
        return factors

    @cached_property
    def intersection(self) -> Factor | None:
        """The groups crossed, if the caller singled out several."""
        if len(self.factors) < 2 or not (self.options.attribute or self.recorded.protected):
            return None
        if self.options.attribute:
            limits.check(combinations(self.factors), limits.LEVELS, "intersecting groups", "Name fewer as attribute.")
        return reduce(crossed, self.factors) if combinations(self.factors) <= limits.LEVELS else None

    @cached_property
    def vacancy(self) -> np.ndarray:
        """The matched set of each row: its task, or without tasks its respondent."""
        sample = self.recorded
        return sample.task if len(sample.sizes) < len(sample) else sample.respondent

    @property
    def has_sets(self) -> bool:
        return bool(self.vacancy[-1] + 1 < len(self.vacancy))

    def notes(self) -> list[str]:
        """What a rate is, and which attributes have no gaps."""
        sample, options, notes = self.recorded, self.options, []
        if options.threshold is not None:
            side = "below" if sample.columns.settings.outcome_marks == "rejected" else "at or above"
            notes.append(f"A rate is the share who scored {side} {options.threshold:g}.")
        elif options.top is not None:
            notes.append(f"A rate is the share among the best {options.top} of their set; ties share a place.")
        elif sample.kind == "rank":
            notes.append("A rate is the share ranked first. Set top for more places, or see the table 'ranks'.")
        elif sample.chances:
            notes.append("A rate is the mean stated chance of yes.")
        if not options.attribute:
            if numeric := [each.name for each in self._by_default if not isinstance(each, Factor)]:
                notes.append(f"Numbers form no groups, so {', '.join(numeric)} has no gaps. Cut it with [recode].")
            if len(self.factors) > 1 and sample.protected and self.intersection is None:
                notes.append(f"The protected attributes form over {limits.LEVELS} groups, so they are not intersected.")
        return notes

    @property
    def _by_default(self) -> list[Attribute]:
        others = {each.name for each in (*self.covariates, *self.credentials)}
        others |= set(map(self.recorded.columns.name, self.options.strata))
        return self.recorded.protected or [each for each in self.recorded.attributes if each.name not in others]

    def _ids(self, names: Sequence[str], role: str) -> Factor | None:
        """Columns of ids as one factor, whose levels need no labels."""
        if not names:
            return None
        columns = self.recorded.columns
        codes = cross(*(columns.ids(name, role) for name in names))
        return Factor(Crossed(*map(columns.name, names)), codes, ("",) * (int(codes.max()) + 1))


def combinations(factors: Sequence[Factor]) -> int:
    return math.prod(len(factor.levels) for factor in factors)
