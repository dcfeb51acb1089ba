"""The variance of respondents' effects in one cell, by the estimator that the design allows."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np

from evenhand.analyses.shared.inference import BLANK, EstimateRow
from evenhand.analyses.shared.terms import attribute_terms, matrix
from evenhand.analyses.who.effects import ROUNDING, UNLIKE_RIVALS, Effects
from evenhand.core.method import Variance
from evenhand.numerics.clusters import Clusters
from evenhand.numerics.design import Coded
from evenhand.numerics.estimate import Estimate
from evenhand.numerics.grouping import cross, first_rows, renumber
from evenhand.numerics.least_squares import least_squares
from evenhand.numerics.ratios import MOST_CLUSTERS, Members, ratios_of_sums
from evenhand.numerics.spread import Tasks, centred_pairs, centred_sums, row_pairs, symmetric_products
from evenhand.numerics.uncertainty import errors
from evenhand.study.columns import Factor
from evenhand.study.randomisation.content import values_of
from evenhand.study.randomisation.versions import shared_versions
from evenhand.study.sample import Attribute, varies_within

# Independent draws pass this many standard errors of balance within respondents once in 2,000 times.
BALANCE_Z = 3.5
# With this many rows in every kind of profile, taking out each kind's mean shrinks the residuals by under 5%.
ROWS_FOR_OWN_MEAN = 20
# With R respondents, a variance's error is about sqrt(2R) times the squared error of the mean. If it is not even this
# many times, hardly anyone gave two answers that bear on the comparison, and the products show none of their noise.
LEAST_ERROR = 2
LEAST_VERSIONS = 10  # fewer are too few clusters, and are taken as a small fixed set
MOST_PRODUCTS = 50_000_000  # numbers in the regression on pairs of rows (400 MB)

ONE_TASK = "Not identified: no respondent answered two tasks, so their differences cannot be told from noise."
BETWEEN = "Not identified: no respondent saw two levels of this attribute."
FIXED_CHOICES = (
    "Not identified: the choices came from a fixed set, so one respondent's tasks are not independent draws. "
    "camps and tastes answer this with a model."
)
NO_REPLICATION = (
    "Not identified: respondents' profiles were balanced, and do not repeat this comparison. It needs each level "
    "twice for one respondent."
)
UNEVEN = (
    "Not identified: some respondents were shown these levels more often than others were, so what else sets them "
    "apart would pass for an effect. Name the column that set the shares as strata, under [amce]."
)
TOO_SPARSE = "Not estimable: too few respondents gave two answers that bear on this comparison."
TOO_LARGE = "Not estimated: the profiles were not drawn independently, and there are too many pairs of them to model."


class Draws(Enum):
    """How an attribute's levels in one task of a respondent go with those in another."""

    INDEPENDENT = auto()
    BALANCED = auto()  # within respondents
    UNEVEN = auto()  # their shares differ between respondents


@dataclass(frozen=True)
class Spread:
    """The variance of an effect over respondents, or the reason for none."""

    variance: Estimate | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Panel:
    """A cell's rows as tasks within respondents."""

    effects: Effects

    def spreads(self, rows: Sequence[EstimateRow]) -> list[Spread]:
        """The variance over respondents of each row's effect."""
        found = [Spread(reason=self._obstacle(str(row.attribute))) for row in rows]
        balanced = {attribute.name for attribute in self.balanced}
        for estimator, paired in ((self._from_tasks, False), (self._from_pairs, True)):
            here = [i for i, row in enumerate(rows) if not found[i].reason and (row.attribute in balanced) == paired]
            if here:
                for i, spread in zip(here, estimator([rows[i] for i in here])):
                    found[i] = spread
        return found

    def means(self, rows: Sequence[EstimateRow]) -> list[Estimate | None]:
        """The errors of the rows' effects on the clusters of `spreads`, to give their correlation with those."""
        effects, members = self.effects, self._members
        totals = [self._by_respondent(effects.row_weights(row) * effects.residuals) for row in rows]
        information = np.tile(self._respondent_weight[:, None], len(rows))
        return ratios_of_sums(members.sums(np.column_stack(totals)), members.sums(information), members.ids)

    def least_respondents(self, share: float) -> float:
        """The least share of respondents who can hold a share of the rows: those with the most rows come first."""
        sizes = np.bincount(self.effects.respondent)
        if not np.ptp(sizes):
            return share
        rows = np.bincount(sizes.max() + 1 - sizes, self._respondent_weight).cumsum()
        people = np.bincount(sizes.max() + 1 - sizes, self._respondent_weight / sizes).cumsum()
        return float(np.interp(share, rows / rows[-1], people / people[-1]))

    @cached_property
    def balanced(self) -> list[Attribute]:
        """The attributes whose levels in one task of a respondent tell something of those in another."""
        drawn = self.effects.group.sample.randomisation.attributes
        return [each for each in drawn if self._dependence.get(each.name) in (Draws.BALANCED, Draws.UNEVEN)]

    @cached_property
    def versions(self) -> np.ndarray | None:
        """Each respondent's version of the questionnaire, if versions are the clusters of the spreads.

        Whatever the fit misses in a version's tasks recurs in all who saw it, and would pass for a taste of theirs.
        """
        declared_clusters = len(self.effects.members.ids) < min(len(self.effects.respondents), MOST_CLUSTERS)
        return None if self._fixed_set or declared_clusters else self._versions

    @cached_property
    def _versions(self) -> np.ndarray | None:
        effects, sample = self.effects, self.effects.group.sample
        columns = [values_of(each)[effects.group.rows] for each in sample.randomisation.attributes]
        return shared_versions(columns, effects.respondent)

    @cached_property
    def _members(self) -> Members:
        return self.effects.members if self.versions is None else Members.of(self.versions)

    @cached_property
    def _dependence(self) -> dict[str, Draws]:
        """That of each attribute which varies within respondents, if profiles were judged one by one."""
        if self._joint or self._tasks.counts.max() < 2:
            return {}
        varied = [each for each in self.effects.group.sample.randomisation.attributes if each.name in self._varied]
        return {each.name: Draws.BALANCED if self._fixed_set else self._draws_of(each) for each in varied}

    def _obstacle(self, name: str) -> str | None:
        if self._tasks.counts.max() < 2:
            return ONE_TASK
        if name not in self._varied:
            return BETWEEN
        if self._dependence.get(name) is Draws.UNEVEN and not self.effects.fits.estimands.controls:
            return UNEVEN
        if self._joint and self._fixed_set:
            return FIXED_CHOICES
        return UNLIKE_RIVALS if name in self.effects.group.sample.randomisation.tied_to_rivals_by_trait else None

    def _from_tasks(self, rows: Sequence[EstimateRow]) -> list[Spread]:
        """For independent tasks: the mean of d_t d_s over pairs of one respondent's tasks, where d_t = sum a_j e_j.

        Each respondent counts as in the mean effect, by the weight of their rows. The sum is divided by the like sum
        of h_t h_s, where h_t = sum a_j^2 / mean(a^2) is the weight of the rows that task t gave to this comparison.
        """
        effects, tasks, size = self.effects, self._tasks, self._by_task(np.ones(len(self._task)))
        several = tasks.counts > 1
        weight = np.where(several, self._respondent_weight, 0) / np.where(several, tasks.pairs(size), 1)
        mean_residual, total = self._by_task(effects.residuals) / size, size.sum()
        forced = self._joint and effects.group.sample.opt_out is None
        products, information = np.empty((2, len(rows), len(weight)))
        errors_of_means, shortfalls = np.empty((2, len(rows)))
        for k, row in enumerate(rows):
            a = effects.row_weights(row)
            d, h = self._by_task(a * effects.residuals), self._by_task(a * a)
            information[k] = tasks.pairs(h * (total / h.sum()))
            plain = centred = tasks.sums(d)
            if forced:
                products[k] = tasks.pairs(d)
            else:
                sums = d, self._by_task(a), mean_residual
                products[k], centred = centred_pairs(tasks, *sums), centred_sums(tasks, *sums)
            errors_of_means[k] = np.linalg.norm(centred) / total
            # Residuals are taken from the estimated mean effect. That takes from the products twice its covariance
            # with their factors, and adds its variance.
            shortfalls[k] = (2 * centred - plain) @ plain / total**2
        members = self._members
        found = ratios_of_sums(members.sums(products.T, weight), members.sums(information.T, weight), members.ids)
        return _spreads([each + short if each else None for each, short in zip(found, shortfalls)], errors_of_means)

    def _from_pairs(self, rows: Sequence[EstimateRow]) -> list[Spread]:
        """For balanced profiles: a regression of e_j e_k on the terms of x_j' S x_k (Haseman and Elston 1972).

        S is the covariance of respondents' own coefficients in an additive model, and an effect c has variance c'Sc.
        With one two-level attribute this is Kline and Walters's (2021) estimator.
        """
        effects, sample = self.effects, self.effects.group.sample
        terms = attribute_terms(sample, self.balanced, centred=True, scaled=True)
        sizes, width = np.bincount(effects.respondent), len(terms) + 1
        if sizes @ (sizes - 1) / 2 * width * (width + 1) / 2 > MOST_PRODUCTS:
            return [Spread(reason=TOO_LARGE)] * len(rows)
        x = np.column_stack([np.ones(len(self._task)), matrix(terms, effects.group.rows)])
        first, second = row_pairs(effects.respondent, self._task)
        owner, residuals = effects.respondent[first], self._residuals_within_profiles()
        regressors = np.asfortranarray(symmetric_products(x[first], x[second]))
        solved = least_squares(
            Coded([0 * owner], [1], list(regressors.T[1:])),
            residuals[first] * residuals[second],
            (self._respondent_weight / np.maximum(np.bincount(owner, minlength=len(sizes)), 1))[owner],
            Clusters.of(self._members.codes[owner]),
            Variance.AUTO,
        )
        # An effect's contrast in the additive model is what its row weights make of the columns of x.
        contrasts = np.array([(effects.row_weights(row) * effects.weights) @ x for row in rows]) / effects.weights.sum()
        found = solved.estimates(symmetric_products(contrasts, contrasts))
        totals = [self._by_respondent(effects.row_weights(row) * effects.residuals) for row in rows]
        return _spreads(found, np.linalg.norm(totals, axis=1) / effects.weights.sum())

    def _residuals_within_profiles(self) -> np.ndarray:
        """An interaction that all respondents share would pass for disagreement, so each profile gets its own mean."""
        effects, rows = self.effects, self.effects.group.rows
        kinds = cross(*(np.unique(values_of(each)[rows], return_inverse=True)[1] for each in self.balanced))
        if np.bincount(kinds).min() < ROWS_FOR_OWN_MEAN:
            return effects.residuals
        means = np.bincount(kinds, effects.weights * effects.residuals) / np.bincount(kinds, effects.weights)
        return effects.residuals - means[kinds]

    def _draws_of(self, attribute: Attribute) -> Draws:
        """By the sign of the mean of sum_l (x_tl - p_l)(x_sl - p_l) over pairs of a respondent's tasks."""
        sample, rows = self.effects.group.sample, self.effects.group.rows
        terms = attribute_terms(sample, [attribute], centred=True, scaled=True)
        columns = [term.column(rows) * 1.0 for term in terms]
        if isinstance(attribute, Factor):
            columns.append((attribute.codes[rows] == 0) * 1.0)
        products = sum(self._tasks.pairs(np.add.reduceat(x - x.mean(), self._task_starts)) for x in columns)
        draws = len(self._tasks.counts) if self.versions is None else self.versions.max() + 1
        mean, error = np.mean(products), np.std(products) / draws**0.5
        if abs(mean) <= BALANCE_Z * error + ROUNDING:
            return Draws.INDEPENDENT
        return Draws.UNEVEN if mean > 0 else Draws.BALANCED

    def _varies(self, attribute: Attribute) -> bool:
        return bool(varies_within(values_of(attribute)[self.effects.group.rows], self.effects.respondent).any())

    @cached_property
    def _varied(self) -> set[str]:
        return {each.name for each in self.effects.group.sample.attributes if self._varies(each)}

    @property
    def _joint(self) -> bool:
        """Whether the profiles of a task compete for one answer."""
        return self.effects.group.sample.randomisation.compete

    @property
    def _fixed_set(self) -> bool:
        if self.effects.fits.estimands.fixed_set is not None:
            return True
        return self._versions is not None and self._versions.max() + 1 < LEAST_VERSIONS

    @cached_property
    def _task(self) -> np.ndarray:
        """Each row's task. Where a respondent's profiles were all one task but judged apart, each is its own."""
        task = renumber(self.effects.group.sample.task[self.effects.group.rows])[1]
        if not self._joint and task[-1] == self.effects.respondent[-1]:
            return np.arange(len(task))
        return task

    @cached_property
    def _task_starts(self) -> np.ndarray:
        return first_rows(self._task)

    @cached_property
    def _tasks(self) -> Tasks:
        return Tasks(self.effects.respondent[self._task_starts])

    @cached_property
    def _respondent_weight(self) -> np.ndarray:
        return np.bincount(self.effects.respondent, self.effects.weights)

    def _by_task(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._task, values * self.effects.weights)

    def _by_respondent(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.effects.respondent, values * self.effects.weights)


def _spreads(variances: Sequence[Estimate | None], errors_of_means: np.ndarray) -> list[Spread]:
    """Each variance, unless its error is too small to believe."""
    found = []
    for variance, error, of_mean in zip(variances, errors([each or BLANK for each in variances])[0], errors_of_means):
        if variance is None:
            found.append(Spread(reason=NO_REPLICATION))
        elif error < LEAST_ERROR * of_mean**2:
            found.append(Spread(reason=TOO_SPARSE))
        else:
            found.append(Spread(variance))
    return found
