"""How the profiles were drawn, from the data and the study file. Each fact is found when it is first asked for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, permutations

import numpy as np

from evenhand.numerics.grouping import first_rows
from evenhand.study.attributes import same_name
from evenhand.study.columns import Factor
from evenhand.study.randomisation import places, prompts, restrictions
from evenhand.study.randomisation.association import classes, independence_p, may_lean
from evenhand.study.randomisation.content import SEED, Shown, numbered, profile_fingerprints, values_of
from evenhand.study.randomisation.fixed_sets import FixedSet, Unit, determines, is_fixed, may_be_fixed
from evenhand.study.randomisation.restrictions import FALSE_ALARM, Rule
from evenhand.study.randomisation.rivals import tied_to_rivals
from evenhand.study.randomisation.tasks import (
    Copy,
    common_tasks,
    copied_tasks,
    describe_copy,
    may_have_common_tasks,
    may_have_copies,
)
from evenhand.study.randomisation.versions import RESPONDENTS_LOOKED_AT, may_share_versions, shared_versions
from evenhand.study.randomisation.within import cells_without_ties, constant_within
from evenhand.study.sample import Attribute, Rows, Sample


@dataclass(frozen=True)
class Randomisation:
    """The account of one sample. Attributes are given by name, and every array has an entry for each row."""

    sample: Sample

    @cached_property
    def matches(self) -> dict[str, str]:
        """Each "same as me" term, which the design did not draw, with the attribute that it is made from."""
        bases = [self.sample.attribute(name).name for name in self.sample.columns.settings.same_as_me]
        return {same_name(base): base for base in bases}

    @cached_property
    def attributes(self) -> list[Attribute]:
        """The attributes that the design drew."""
        return [each for each in self.sample.attributes if each.name not in self.matches]

    @cached_property
    def factors(self) -> list[Factor]:
        """Those of them that are categorical."""
        return [each for each in self.attributes if isinstance(each, Factor)]

    @cached_property
    def fixed_set(self) -> FixedSet | None:
        """The vignettes or choice tasks, if they came from a fixed set; None if they were drawn afresh."""
        declared = self.sample.columns.settings.design.profiles
        if declared == "fresh" or not self.attributes:
            return None
        units: list[Unit] = ["task", "profile"] if self.compete else ["profile"]
        unit = next(filter(self._is_fixed, units), units[0] if declared == "fixed" else None)
        if unit is None:
            return None
        whole = Shown.whole(self.sample, self._varying_attributes or self.attributes)
        profiles = numbered(whole.profiles)
        if unit == "task":
            items = numbered(whole.tasks)
            codes = items.repeat(whole.sizes)
        else:
            items, codes = profiles[whole.real], profiles
        size = int(np.count_nonzero(np.bincount(items)))
        sets = self.sample.task if self.compete and unit == "profile" else None
        return FixedSet(unit, codes, profiles, size, len(items) / size, sets)

    @cached_property
    def has_versions(self) -> bool:
        """Whether respondents shared whole questionnaires, so that each level met the same few rivals again."""
        if not self.attributes or not self._has_tasks or self.sample.columns.settings.design.profiles == "fresh":
            return False
        rows = slice(np.searchsorted(self.sample.respondent, RESPONDENTS_LOOKED_AT))
        columns, respondent = [values_of(each)[rows] for each in self.attributes], self.sample.respondent[rows]
        # A look at a few attributes settles it for an ordinary study.
        return may_share_versions(columns[:3], respondent) and shared_versions(columns, respondent) is not None

    @cached_property
    def declared_rules(self) -> list[Rule]:
        return restrictions.resolved(self.sample.columns.settings.never_together, self.sample.factors)

    @cached_property
    def found_rules(self) -> list[Rule]:
        """Restrictions that the data show, overall or in one condition, on attributes that no declared rule links."""
        if self.fixed_set is None:
            return self._rules_of_fresh_draws
        once = first_rows(numbered(profile_fingerprints(self.attributes, slice(None))))
        design = self.sample.design(self.factors, self.sample.profiles(once))
        return restrictions.detect(self.factors, design, self.declared_rules, lambda factors: 1)

    @property
    def rules(self) -> list[Rule]:
        """Every restriction."""
        return self.declared_rules + self.found_rules

    @cached_property
    def fixed_within_respondent(self) -> list[str]:
        """The attributes that were drawn once for each respondent, who saw several profiles."""
        return constant_within(self.sample, self.sample.respondent, self.attributes)

    @cached_property
    def fixed_within_task(self) -> list[str]:
        """The attributes that all profiles of a task share, those fixed within a respondent included."""
        return constant_within(self.sample, self.sample.task, self.attributes)

    @cached_property
    def no_ties(self) -> dict[str, np.ndarray]:
        """The attributes on which a task's profiles never tie in some `by` cell, with a mask of those cells."""
        return cells_without_ties(self.sample, self.factors)

    @cached_property
    def nested(self) -> list[tuple[str, str]]:
        """Pairs of attributes of which the first fixes the second, as a name fixes a race."""
        real = self.sample.profiles(slice(None))
        pairs = permutations(self.factors, 2)
        return [(a.name, b.name) for a, b in pairs if self.linked(a.name, b.name) and determines(a, b, real)]

    @cached_property
    def associated(self) -> list[tuple[str, str]]:
        """Pairs of categorical attributes that are not independent, by a restriction or otherwise."""
        if len(self.factors) < 2:
            return []
        level = FALSE_ALARM / math.comb(len(self.factors), 2)
        plain = restrictions.independence(self.sample.design(self.factors, self.sample.profiles(slice(None))))
        return [
            (a.name, b.name)
            for (i, a), (j, b) in combinations(enumerate(self.factors), 2)
            if self.linked(a.name, b.name) or (plain[i, j] < level and self.independence_p(a, b) < level)
        ]

    def associated_with(self, factor: Attribute, rows: Rows = slice(None)) -> list[str]:
        """The other attributes that are not independent of `factor` in some rows.

        It may be an attribute, a condition, strata or `set_size`. A numeric attribute is taken by its quartiles.
        """
        others = [each for each in self.attributes if each.name != factor.name]
        level = FALSE_ALARM / max(len(others), 1)
        return [
            each.name
            for each in others
            if self.linked(each.name, factor.name) or self.independence_p(each, factor, rows) < level
        ]

    def independence_p(self, first: Attribute, second: Attribute, rows: Rows = slice(None)) -> float:
        """The p-value of the test that two factors were drawn independently, allowing for respondents."""
        real = self.sample.profiles(rows)
        a, b = classes(first, real), classes(second, real)
        known = (a >= 0) & (b >= 0)
        return independence_p(a[known], b[known], self.sample.respondent[real][known])

    def linked(self, first: str, second: str) -> bool:
        """Whether a restriction names both attributes."""
        return any(first in rule and second in rule for rule in self.rules)

    @cached_property
    def tied_to_rivals(self) -> list[str]:
        """The attributes whose levels met unlike rivals, overall or in some `by` cell, in a study of fresh draws.

        A fixed set or shared versions repeat any chance imbalance, which a test cannot tell from design.
        """
        cells = self.sample.cells
        return self._tied_to_rivals([slice(None), *cells.rows] if cells.factors else [slice(None)])

    @cached_property
    def tied_to_rivals_by_trait(self) -> list[str]:
        """Those, and any that met unlike rivals among the respondents with one level of a trait."""
        sample, subsets = self.sample, list[Rows]()
        for trait in sample.traits:
            codes = classes(trait, slice(None))[sample.respondent]
            subsets += [np.flatnonzero(codes == code) for code in np.unique(codes)]
        return list(dict.fromkeys([*self.tied_to_rivals, *self._tied_to_rivals(subsets)]))

    def _tied_to_rivals(self, subsets: Sequence[Rows]) -> list[str]:
        sample = self.sample
        if not self.compete or self.fixed_set or self.has_versions:
            return []
        names = {own for own, _ in tied_to_rivals(sample, self.attributes, sample.task, subsets)}
        return [each.name for each in self.attributes if each.name in names]

    @cached_property
    def set_size(self) -> Factor | None:
        """The number of profiles that compete in each row's task, if that varies."""
        return places.set_sizes(self.sample.task) if self.compete and np.ptp(self.sample.sizes) else None

    @cached_property
    def by_position(self) -> list[str]:
        """The attributes whose levels were more often in some places than in others, in a study of fresh draws.

        Empty if the place fixes an attribute, as in a labelled choice: the two are then one thing.
        """
        return [] if self.fixed_by_position else self._leaning_by_position

    @cached_property
    def fixed_by_position(self) -> list[str]:
        """The attributes of which each place always had the same level, in a study of fresh draws."""
        return places.fixed_by(self.sample, self.sample.position, self._leaning_by_position)

    @cached_property
    def constant_place(self) -> np.ndarray | None:
        """The rows of places that always held one profile, such as the status quo, while the others varied."""
        return places.constant_places(self.sample, self.attributes) if self.by_position else None

    @cached_property
    def turn(self) -> Factor | None:
        """Each row's task, counted within its respondent, if the answers can drift up or down over them."""
        is_forced = self.compete and self.sample.opt_out is None
        return places.turns(self.sample) if self._has_tasks and not is_forced else None

    @cached_property
    def by_turn(self) -> list[str]:
        """The attributes whose levels came more often early or late, though the turn fixes none, in fresh draws."""
        names = self._leaning(self.turn)
        return [] if places.fixed_by(self.sample, self.turn, names) else names

    @cached_property
    def prompt(self) -> np.ndarray:
        """Each row's prompt: equal where one respondent was shown the same thing again in one condition."""
        return prompts.prompt_codes(self.sample, self.attributes, compete=self.compete)

    @cached_property
    def repetitions(self) -> int:
        """How often a prompt was typically shown, if nearly all were shown more than once; and otherwise 1."""
        return prompts.repetitions(self.prompt[first_rows(self.sample.task)] if self.compete else self.prompt)

    @cached_property
    def common_tasks(self) -> np.ndarray | None:
        """The rows of tasks that every respondent saw alike, in a study whose other tasks differed."""
        if not self._has_tasks or not may_have_common_tasks(self._first):
            return None
        if not len(prints := common_tasks(self._excerpt)):
            return None
        whole = Shown.whole(self.sample, self.attributes)
        return np.isin(whole.tasks, prints).repeat(whole.sizes)

    @cached_property
    def copies(self) -> list[Copy]:
        """Pairs of tasks that show each respondent the same profiles, in a study of fresh draws."""
        name = self.sample.columns.settings.task
        if not name or not self._has_tasks or not may_have_copies(self._first) or self.fixed_set:
            return []
        columns, excerpt = self.sample.columns, self._excerpt
        label = columns.ids(name, "task")
        pairs = copied_tasks(excerpt, label[excerpt.rows[excerpt.starts]])
        if not pairs or self.repetitions > 1:
            return []
        whole, names = Shown.whole(self.sample, self.attributes), columns.id_labels(name, "task")
        return [describe_copy(whole, label[whole.starts], (i, j), (names[i], names[j])) for i, j in pairs]

    @property
    def unusable(self) -> list[tuple[str, np.ndarray]]:
        """Each reason why some tasks say nothing about randomised attributes, with a mask of their rows."""
        found = [
            (f"tasks {' and '.join(copy.labels)} hold the same profiles, and unrelated answers", copy.rows)
            for copy in self.copies
            if not copy.agrees
        ]
        if self.common_tasks is not None and self.fixed_set is None:
            found.append(("a task that everyone saw alike was not randomised", self.common_tasks))
        return found

    @property
    def compete(self) -> bool:
        """Whether the profiles of a task compete, so that one's outcome depends on the others."""
        return self.sample.kind in ("choice", "rank")

    @property
    def _has_tasks(self) -> bool:
        """Whether respondents had several tasks, of which some could be alike."""
        several = len(self.sample.sizes) > self.sample.respondent[-1] + 1
        named = self.compete or self.sample.columns.settings.task
        return bool(several and named and self.attributes)

    @cached_property
    def _leaning_by_position(self) -> list[str]:
        return self._leaning(self.sample.position)

    def _leaning(self, place: Factor | None) -> list[str]:
        if place is None or self.fixed_set or not self.attributes:
            return []
        rows: Rows = slice(None)
        if len(self.sample) > places.ROWS_LOOKED_AT:
            rows = np.sort(np.random.default_rng(SEED).choice(len(self.sample), places.ROWS_LOOKED_AT, replace=False))
        real = self.sample.profiles(rows)
        numeric = len(self.factors) < len(self.attributes)  # the quick look takes only factors
        leans = numeric or may_lean(self.sample.design(self.factors, real), place.codes[real])
        return self.associated_with(place, rows) if leans else []

    @cached_property
    def _first(self) -> Shown:
        return Shown.first(self.sample, self.attributes)

    @cached_property
    def _excerpt(self) -> Shown:
        return Shown.excerpt(self.sample, self.attributes)

    @cached_property
    def _varying_attributes(self) -> list[Attribute]:
        return [each for each in self.attributes if each.name not in self.fixed_within_respondent]

    @cached_property
    def _draws(self) -> Shown:
        """The excerpt, with a task that a respondent saw again counted once, and without any common tasks."""
        shown = self._excerpt
        keep = np.zeros(len(shown.sizes), bool)
        keep[shown.first_showings] = True
        if self.common_tasks is not None:
            keep &= ~self.common_tasks[shown.rows[shown.starts]]
        shown = shown.where(keep)
        return Shown(self.sample, self._varying_attributes, shown.rows, shown.sizes)

    def _is_fixed(self, unit: Unit) -> bool:
        if not may_be_fixed(self._first, unit) or len(self._varying_attributes) < 2:
            return False
        return is_fixed(self._draws, unit, self.declared_rules, lambda: self._rules_of_fresh_draws)

    @cached_property
    def _rules_of_fresh_draws(self) -> list[Rule]:
        sample, found = self.sample, list[Rule]()
        for rows in [slice(None), *sample.cells.rows] if sample.cells.factors else [slice(None)]:
            if self.common_tasks is not None:
                rows = np.arange(len(sample))[rows][~self.common_tasks[rows]]
            design = sample.design(self.factors, sample.profiles(rows))
            found += restrictions.detect(self.factors, design, self.declared_rules + found, self._rows_per_draw)
        return found

    def _rows_per_draw(self, factors: Sequence[Factor]) -> float:
        """Two attributes that are both fixed within a respondent, or a task, meet only once in each."""
        sample = self.sample
        if sum(factor.name in self.fixed_within_respondent for factor in factors) > 1:
            return len(sample) / (sample.respondent[-1] + 1)
        repeats = len(self._first.sizes) / len(self._first.first_showings)
        if sum(factor.name in self.fixed_within_task for factor in factors) > 1:
            return repeats * len(sample) / len(sample.sizes)
        return repeats
