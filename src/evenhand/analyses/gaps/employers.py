"""Each employer's gap, the spread of those gaps net of noise, and the gaps shrunken (Kline, Rose and Walters 2022)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from evenhand.analyses.gaps import quantities as q
from evenhand.analyses.gaps.audit import Audit
from evenhand.analyses.gaps.comparison import Comparison
from evenhand.analyses.gaps.pairing import Pairing, pairing_notes, pairings
from evenhand.analyses.gaps.prompts import repeated_prompts
from evenhand.analyses.shared.inference import EstimateRow, tabulate
from evenhand.analyses.shared.small_samples import critical_value
from evenhand.core.column import Column, Role, shown
from evenhand.core.method import Variance
from evenhand.core.quantity import Quantity
from evenhand.core.result import Result
from evenhand.core.rows import LongTable, Row, Status, long_table
from evenhand.numerics.clusters import Clusters
from evenhand.numerics.estimate import Estimate
from evenhand.numerics.least_squares import group_means
from evenhand.numerics.multiplicity import benjamini_hochberg
from evenhand.numerics.shrinkage import Population, units_differ_p
from evenhand.study.sample import varies_within

LEAST_UNITS = 4  # with fewer, shrinking towards the mean cannot help (Efron and Morris 1973)
# With fewer vacancies, an employer's own variance is off by over 50%, and would shrink equal gaps very unequally.
VACANCIES_FOR_OWN_VARIANCE = 8
ROUNDING = 1e-12  # a smaller sum of squares is that of equal gaps

EACH_ONCE = "The mean gap and the spread count each employer once, where the main table counts each application once."
TOO_FEW = f"It needs {LEAST_UNITS} employers with two vacancies."
NO_ERROR = "Fewer than two vacancies got both groups, or none shows a gap."


@dataclass(frozen=True)
class Employers:
    """For each employer: its vacancies that got both groups, its mean gap, and the sum of squares about that."""

    vacancies: np.ndarray
    gap: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, pairing: Pairing, employer: np.ndarray, count: int) -> "Employers":
        owner = employer[pairing.row]
        vacancies = np.bincount(owner, minlength=count)
        gap = np.bincount(owner, pairing.gaps, count) / np.where(vacancies > 0, vacancies, np.nan)
        return cls(vacancies, gap, np.bincount(owner, (pairing.gaps - gap[owner]) ** 2, count))

    @property
    def df(self) -> np.ndarray:
        return np.where(self.vacancies > 1, self.vacancies - 1, np.nan)

    @property
    def own_noise(self) -> np.ndarray:
        """The unbiased estimate of each gap's sampling variance. It is zero where the vacancies all agree."""
        return self.squares / (self.df * self.vacancies)

    def noise(self, own: np.ndarray | bool = True) -> np.ndarray:
        """The same, but from all employers' pooled variance where it is zero, which proves nothing, or not `own`."""
        pooled = self.squares.sum() / max(np.nansum(self.df), 1) / (self.df + 1)
        noise = np.where(own & (self.squares > ROUNDING), self.own_noise, pooled)
        return np.where(noise > ROUNDING, noise, np.nan)


def units(audit: Audit, comparisons: Sequence[Comparison], result: Result) -> Result:
    """The part "units" of `gaps`. A q-value is Benjamini and Hochberg's, for the t test that a gap is zero."""
    columns, by, confidence = audit.sample.columns, result.context.by, result.method.confidence
    name = columns.name(str(audit.options.unit))
    employer, labels = columns.ids(name, "unit"), columns.id_labels(name, "unit")
    columns.refuse(
        varies_within(employer, audit.vacancy), f"A vacancy has several values of '{name}'", "Make vacancy ids unique."
    )
    prompts, summaries, each = repeated_prompts(audit), list[EstimateRow](), list[Row]()
    if prompts and not prompts.nearly_fixed and prompts.vacancy.max() <= employer.max():
        prompts = None  # what an employer's like vacancies share is its own gap, which is the estimand here
    for pairing in pairings(audit, comparisons, prompts):
        employers = Employers.of(pairing, employer, len(labels))
        usable = employers.vacancies > 1
        population = None
        if usable.sum() >= LEAST_UNITS:
            population = Population.of(employers.gap[usable], employers.own_noise[usable])
        summaries += _summary(pairing, employer[pairing.row], employers.gap[usable], population, confidence)
        each += _employer_rows(pairing, employers, population, labels, confidence)
    return result.derive(
        "units",
        f"Gap at each {result.context.column_label(name)}",
        LongTable.stacked([tabulate(by, summaries, confidence), long_table(by, each)]),
        notes=[EACH_ONCE, *pairing_notes(audit, prompts)],
        variance=(),
        columns=(Column("unit", result.context.column_label(name), Role.KEY), *shown("n")),
        figure="ranked",
    )


def _summary(
    pairing: Pairing, owner: np.ndarray, gaps: np.ndarray, population: Population | None, confidence: float
) -> list[EstimateRow]:
    if population is None:
        return [EstimateRow(quantity, *pairing.where, TOO_FEW) for quantity in (q.MEAN_GAP, q.SPREAD)]
    count = population.count
    (mean,) = group_means(np.zeros(count, int), 1, gaps, None, Clusters.of(np.arange(count)), Variance.CR1)
    lower, upper = population.variance_interval(float(critical_value(confidence, count - 1)), confidence)
    spread, raw = Estimate(population.variance**0.5), Estimate(float(gaps.std(ddof=1)))
    p_value = units_differ_p(pairing.gaps, owner)
    if lower > 0 and not p_value < 1 - confidence:  # the test holds in sparse data, where the limit may not
        lower = 0.0
    tested = {"n": count, "p_value": p_value}
    return [
        EstimateRow(q.MEAN_GAP, *pairing.where, None, {"n": count}, mean),
        EstimateRow(q.SPREAD, *pairing.where, None, tested, spread, interval=(lower**0.5, upper**0.5)),
        EstimateRow(q.RAW_SPREAD, *pairing.where, None, {"n": count}, raw),
    ]


def _employer_rows(
    pairing: Pairing, employers: Employers, population: Population | None, labels: Sequence[str], confidence: float
) -> Iterator[Row]:
    def rows(quantity: Quantity, values: np.ndarray, error: np.ndarray, df: np.ndarray, **more: np.ndarray) -> list:
        reach = critical_value(confidence, df) * error
        numbers = {"estimate": values, "std_error": error, "lower": values - reach, "upper": values + reach} | more
        found = []
        for i, label in enumerate(labels):
            own = {"unit": label, "n": employers.vacancies[i]} | {name: each[i] for name, each in numbers.items()}
            note, status = (NO_ERROR, Status.NO_ERROR) if np.isnan(error[i]) else (None, Status.ESTIMATED)
            found.append(Row(quantity, *pairing.where, note, own, status=status))
        return found

    error = np.sqrt(employers.noise())
    p_value = 2 * stdtr(employers.df, -np.abs(employers.gap) / error)
    yield from rows(
        q.UNIT_GAP, employers.gap, error, employers.df, p_value=p_value, q_value=benjamini_hochberg(p_value)
    )
    if population is not None:
        own = employers.vacancies >= VACANCIES_FOR_OWN_VARIANCE
        shrunken, error = population.shrunken(employers.gap, employers.noise(own))
        yield from rows(q.SHRUNKEN_GAP, shrunken, error, np.where(own, employers.df, population.count - 1))
