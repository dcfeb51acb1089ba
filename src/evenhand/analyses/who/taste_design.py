"""The model behind `tastes`: which coefficients vary, what shifts their means, and where each lies among the draws."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.analyses.shared.terms import INTERCEPT, OPT_OUT, Term
from evenhand.analyses.shared.utility import Utility
from evenhand.analyses.who.rivals import Rivals, rivals_of
from evenhand.core import limits
from evenhand.core.errors import DataError, SettingsError, listing
from evenhand.core.labels import NOT_SHOWN
from evenhand.core.options.tastes import TastesOptions
from evenhand.numerics.design import check_size, gram
from evenhand.numerics.identify import identify
from evenhand.numerics.mixed_logit.model import TasteModel, taste_model
from evenhand.study.sample import Rows, Sample, varies_within

CHAINS = 4
CONSTANTS = (INTERCEPT, OPT_OUT)  # these always vary: respondents differ most in how readily they say yes
MOST_BY_DEFAULT = 15  # varying coefficients; their covariance then has 120 entries, and more take minutes to learn
PROTECTED_ALLOWANCE = 2  # the protected attributes are the question, so they may have this many for each comparison


@dataclass(frozen=True)
class TasteDesign:
    """A coefficient's mean is its sum over the `shifters`, of which the first is one and the others are centred."""

    utility: Utility
    rows: np.ndarray  # of the sample, that take part
    rivals: Rivals
    shifters: list[Term]
    own: list[int]  # the shifters that are constant within respondents
    random: list[int]  # the terms that vary between respondents
    common: list[tuple[int, int]]  # every other pair of a term and a shifter
    known: np.ndarray  # (terms, shifters): whether the data identify each pair
    half_t: bool

    @property
    def varying(self) -> list[Term]:
        return [self.utility.terms[j] for j in self.random]

    def parameter(self, term: int, shifter: int) -> int | None:
        """The place of a pair among the sampler's draws."""
        if term in self.random and shifter in self.own:
            return self.random.index(term) * len(self.own) + self.own.index(shifter)
        pair = (term, shifter)
        return len(self.random) * len(self.own) + self.common.index(pair) if pair in self.common else None

    def means(self, draws: np.ndarray) -> np.ndarray:
        """Shape (terms, shifters, ...), zero for pairs that are not in the model."""
        means = np.zeros((*self.known.shape, *draws.shape[1:]))
        for pair in np.ndindex(self.known.shape):
            if (place := self.parameter(*pair)) is not None:
                means[pair] = draws[place]
        return means

    def covariance(self, draws: np.ndarray) -> np.ndarray:
        size = len(self.random)
        return draws[-(size**2) :].reshape(size, size, *draws.shape[1:])

    def shifter_values(self, rows: Rows) -> np.ndarray:
        return np.column_stack([shifter.column(rows) for shifter in self.shifters])

    def population(self, size: int) -> np.ndarray:
        """The shifters of `size` respondents who stand for all, by weight. Those that vary within one are zero."""
        values = self.shifter_values(self.rivals.people) * np.isin(np.arange(len(self.shifters)), self.own)
        order = np.lexsort(values.T)
        reached = np.cumsum(self.rivals.weights[order])
        return values[order[np.searchsorted(reached, (np.arange(size) + 0.5) / size * reached[-1])]]

    def common_columns(self, rivals: Rivals) -> np.ndarray:
        check_size(len(rivals.source), len(self.random) + len(self.common))
        term, shifter = np.array(self.common, np.intp).reshape(-1, 2).T
        return rivals.differences[:, term] * self.shifter_values(rivals.source)[:, shifter]

    def model(self, rivals: Rivals) -> TasteModel:
        """The sampler's view of some rivals."""
        return taste_model(
            rivals.differences[:, self.random],
            self.common_columns(rivals),
            rivals.choice,
            rivals.respondent,
            self.shifter_values(rivals.people)[:, self.own],
            rivals.weights,
            self.half_t,
        )


def taste_design(utility: Utility, rows: np.ndarray, options: TastesOptions) -> TasteDesign:
    """Find what some `rows` identify, and choose the coefficients that vary."""
    sample, terms, rivals = utility.sample, utility.terms, rivals_of(utility, rows)
    shifters = _shifters(sample, options)
    own = [p for p, shifter in enumerate(shifters) if not varies_within(shifter.source, sample.respondent).any()]
    check_size(1, len(terms) * len(shifters))
    columns = [shifter.column(rivals.source) for shifter in shifters]
    spread = np.block([[gram(rivals.differences, first * second) for second in columns] for first in columns])
    basis = identify(spread)
    known = basis.estimable(np.eye(len(spread))).reshape(len(shifters), -1).T
    kept = [(int(column) % len(terms), int(column) // len(terms)) for column in basis.kept]

    free = [j for j, shifter in kept if shifter == 0 and j < len(utility.listed)]
    between = sample.randomisation.fixed_within_respondent
    if options.random is None:
        names = informed_attributes(
            sample, Counter(terms[j].attribute for j in free if terms[j].attribute not in between)
        )
    else:
        names = [sample.attribute(name).name for name in options.random]
        if unseen := [name for name in names if name in between]:
            raise SettingsError(
                f"No respondent saw two levels of {listing(unseen)}, so nothing shows how tastes for it differ. "
                "Remove it from random."
            )
    random = [j for j in free if terms[j].attribute in (*names, *CONSTANTS)]
    if not random:
        raise SettingsError("No attribute under random varies within a task. Name one that does, or use partworths.")
    limits.check(len(random), limits.LEVELS, "coefficients that vary", "Name fewer attributes under random.")
    check_size(len(rivals.people) * (options.chains or CHAINS) * len(random), len(random))
    common = [(j, p) for j, p in kept if not (j in random and p in own)]
    return TasteDesign(utility, rows, rivals, shifters, own, random, common, known, options.prior == "half-t")


def comparisons(sample: Sample) -> int:
    """The median respondent's independent comparisons: one for each yes or no, or one fewer than a task's profiles."""
    counts = np.bincount(sample.respondent)
    if sample.kind != "yes_no":
        counts = counts - np.bincount(sample.respondent, 1 / sample.sizes[sample.task])
    return round(np.median(counts))


def informed_attributes(sample: Sample, coefficients: Counter[str]) -> list[str]:
    """The attributes that vary by default: no more coefficients than a respondent makes comparisons.

    The protected attributes come first, and then those with the fewest levels, which are compared most often.
    """
    available = comparisons(sample)
    protected = [each.name for each in sample.protected if coefficients[each.name]]
    others = sorted(
        (name for name in coefficients if name not in (*protected, *CONSTANTS)), key=coefficients.__getitem__
    )
    chosen: list[str] = []
    for name in (*protected, *others):
        room = available
        if name in protected:
            room = PROTECTED_ALLOWANCE * available if chosen else MOST_BY_DEFAULT
        if sum(coefficients[each] for each in (*CONSTANTS, *chosen, name)) <= min(room, MOST_BY_DEFAULT):
            chosen.append(name)
    return chosen or [*protected, *others][:1]


def at_cell(shifters: Sequence[Term], names: Sequence[str], cell: Sequence[str | None]) -> np.ndarray:
    """The shifters' values in a `by` cell, with other covariates at their means."""
    level = dict(zip(names, cell))
    values = [(s.level == level[s.attribute]) - s.centre if s.attribute in level else 0.0 for s in shifters[1:]]
    return np.array([1.0, *values])


def _shifters(sample: Sample, options: TastesOptions) -> list[Term]:
    """Centred on the average respondent, so that the first shifter's coefficient is the population mean."""
    share = sample.unit_weights() / np.bincount(sample.respondent)[sample.respondent]
    extra = [sample.columns.factor(name, blank=NOT_SHOWN) for name in options.covariates]
    sources: list[tuple[str, str | None, np.ndarray]] = [
        (factor.name, level, (factor.codes == code) * 1.0)
        for factor in (*sample.cells.factors, *extra)
        for code, level in list(enumerate(factor.levels))[1:]
    ]
    for name in options.numeric_covariates:
        values = sample.columns.numbers(name)
        sample.columns.refuse(
            np.isnan(values), f"The covariate '{name}' is blank", "Fill it in, or leave them out with keep."
        )
        sources.append((sample.columns.name(name), None, values))
    shifters = [Term("", None, np.ones(len(sample)))]
    for name, level, values in sources:
        if sample.kind != "yes_no" and varies_within(values, sample.task).any():
            raise DataError(f"The covariate '{name}' differs between the profiles of a task. List it under attributes.")
        if np.ptp(values):
            scale = float(values.std()) if level is None else 1.0
            shifters.append(Term(name, level, values, None, float(np.average(values, weights=share)), scale))
    return shifters
