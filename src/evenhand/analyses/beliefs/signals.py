"""The signal model of Agüero (2008): what evaluators saw, and the columns and contrasts that describe it.

A candidate of group j with Y good signals out of S has posterior log-odds of low ability

    u = logit(alpha_j) + a_j Y + b_j (S - Y),    a = log(qL / qH),    b = log((1 - qL) / (1 - qH)).

Equation (6) of the paper is the conditional logit in u, which is concave.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evenhand.analyses.beliefs import quantities as q
from evenhand.analyses.beliefs.curve import Curve
from evenhand.analyses.shared.terms import OPT_OUT, Term, attribute_terms, intercept_term, level_terms
from evenhand.core.errors import DataError, SettingsError
from evenhand.core.labels import NOT_SHOWN
from evenhand.core.options.beliefs import BeliefsOptions
from evenhand.core.quantity import Quantity
from evenhand.numerics.grouping import cross, first_rows
from evenhand.study.columns import Columns, Factor
from evenhand.study.sample import Rows, Sample

GOOD, BAD = "good signals", "bad signals"
MOST_PERFORMANCES = 100  # in a table with a row for each


class Wanted(NamedTuple):
    """A row that is wanted of a fit. `performance` holds the successes and trials, if the row is at one."""

    quantity: Quantity
    group: int
    contrast: np.ndarray
    performance: tuple[int, int] | None = None


@dataclass(frozen=True)
class Signals:
    """Each profile's group and performance. The methods that return arrays give contrasts of `terms`."""

    sample: Sample
    group: Factor
    successes: np.ndarray
    trials: np.ndarray
    used: np.ndarray  # the rows that are candidates, in tasks that take part
    common: bool  # whether all groups share their slopes
    controls: list[Term]
    player: str | None  # the column that names the candidates, if one was given

    @property
    def groups(self) -> range:
        return range(len(self.group.levels))

    @property
    def first_control(self) -> int:
        """The place among the terms at which the groups' own ones end."""
        return self.slope_column(self.groups[-1]) + 2

    @cached_property
    def terms(self) -> list[Term]:
        """The prior gaps; a and b for each group; the controls; and an intercept, which choices do not identify."""
        members: dict[str | None, np.ndarray] = {None: self.group.codes >= 0}
        if not self.common:
            members = {level: self.group.codes == j for j, level in enumerate(self.group.levels)}
        counts = ((GOOD, self.successes), (BAD, self.trials - self.successes))
        slopes = [Term(name, level, np.where(own, n, 0.0)) for level, own in members.items() for name, n in counts]
        return [*level_terms(self.group), *slopes, *self.controls, intercept_term(len(self.sample))]

    @cached_property
    def curve(self) -> Curve:
        return Curve.through(self.successes, self.trials - self.successes, self.used)

    @cached_property
    def share_good(self) -> float:
        """The share of all signals that were good."""
        return self.successes.sum(where=self.used) / max(self.trials.sum(where=self.used), 1)

    def prior_gap(self, group: int) -> np.ndarray:
        """delta = logit(alpha_j) - logit(alpha_0)."""
        row = np.zeros(len(self.terms))
        if group:
            row[group - 1] = 1
        return row

    def prior(self, group: int) -> np.ndarray:
        """logit(alpha_j), which only stated beliefs identify."""
        row = self.prior_gap(group)
        row[-1] = 1
        return row

    def slope_column(self, group: int) -> int:
        """The place of a_j among the terms; b_j follows it."""
        return len(self.groups) - 1 + (0 if self.common else 2 * group)

    def slopes(self, group: int, successes: float, failures: float) -> np.ndarray:
        """a_j Y + b_j (S - Y)."""
        row, start = np.zeros(len(self.terms)), self.slope_column(group)
        row[start : start + 2] = successes, failures
        return row

    def updating(self, group: int) -> np.ndarray:
        """lambda = b - a: what a bad signal in place of a good one adds to u."""
        return self.slopes(group, -1, 1)

    def gap(self, group: int, successes: float, trials: float) -> np.ndarray:
        """Delta(Y, S): a group's u less the reference group's, at equal performance."""
        failures = trials - successes
        return self.prior_gap(group) + self.slopes(group, successes, failures) - self.slopes(0, successes, failures)

    def average_gap(self, group: int, rows: Rows) -> np.ndarray:
        """Delta at the whole study's average performance, unless these rows all gave one number of signals."""
        trials = self.trials[self.sample.profiles(rows)]
        count = self.trials.mean(where=self.used) if np.ptp(trials) else trials[0]
        return self.gap(group, count * self.share_good, count)

    def gaps(self, rows: Rows) -> list[Wanted]:
        """Each comparison of a group with the reference."""
        wanted, performances = [], self.performances(rows)
        for j in self.groups[1:]:
            wanted.append(Wanted(q.AVERAGE_GAP, j, self.average_gap(j, rows)))
            if not self.common:
                wanted.append(Wanted(q.UPDATING_GAP, j, self.updating(j) - self.updating(0)))
            wanted.append(Wanted(q.PRIOR_GAP, j, self.prior_gap(j)))
            wanted += [Wanted(q.EQUAL_PERFORMANCE_GAP, j, self.gap(j, y, s), (y, s)) for y, s in performances]
        return wanted

    def performances(self, rows: Rows) -> list[tuple[int, int]]:
        """The pairs of successes and trials that occur; of very many, the most common."""
        rows = self.sample.profiles(rows)
        successes, trials = self.successes[rows].astype(np.intp), self.trials[rows].astype(np.intp)
        codes = cross(trials, successes)
        commonest = np.sort(np.argsort(-np.bincount(codes), kind="stable")[:MOST_PERFORMANCES])
        first = first_rows(codes)[commonest]
        return list(zip(successes[first].tolist(), trials[first].tolist()))

    def usual_trials(self) -> int:
        """The median number of signals, among those who gave any."""
        return int(np.quantile(np.append(self.trials[self.used & (self.trials > 0)], 1), 0.5, method="higher"))


def read_signals(sample: Sample, options: BeliefsOptions) -> Signals:
    """Each profile's group and signals, checked, with the controls that the options name."""
    if not options.group:
        raise SettingsError("Name the column with the candidate's group, as group under [beliefs].")
    real = np.arange(len(sample))[sample.profiles(slice(None))]
    columns = sample.columns if sample.opt_out is None else sample.columns.take(real)
    group = columns.factor(options.group)
    columns.refuse(
        group.codes < 0, f"The group '{group.name}' is blank", "Fill it in, or leave those tasks out with keep."
    )
    if len(group.levels) < 2:
        raise DataError(f"Column '{group.name}' holds one group, and there is nothing to compare it with.")
    if bool(options.good or options.bad) == bool(options.successes or options.trials):
        raise SettingsError(
            'Say what evaluators saw: either successes and trials (columns), or good = { attribute = ["level"] }.'
        )
    counts = _counted(columns, options) if options.successes or options.trials else _declared(columns, options)
    codes, numbers = np.full(len(sample), -1, np.int16), np.zeros((2, len(sample)))
    codes[real], numbers[:, real] = group.codes, counts
    controls = attribute_terms(sample, [sample.covariate(name) for name in options.controls], centred=True, scaled=True)
    controls += [] if sample.opt_out is None else [Term(OPT_OUT, None, sample.opt_out, 1)]
    player = columns.name(options.player) if options.player else None
    group, (successes, trials) = replace(group, codes=codes), numbers
    return Signals(sample, group, successes, trials, codes >= 0, options.common_signals, controls, player)


def read_chances(columns: Columns, name: str) -> np.ndarray:
    """Stated beliefs, which must be probabilities."""
    values = columns.numbers(name)
    problem = f"Column '{name}' must hold a stated chance from 0 to 1, but does not"
    columns.refuse(
        ~((values >= 0) & (values <= 1)), problem, "Divide percentages by 100, and leave blanks out with keep."
    )
    return values


def _counted(columns: Columns, options: BeliefsOptions) -> tuple[np.ndarray, np.ndarray]:
    if not options.successes or not options.trials:
        raise SettingsError("Give both successes and trials under [beliefs].")
    fixed = options.trials.isdecimal() and options.trials not in columns.reading.columns
    successes = columns.numbers(options.successes)
    trials = np.full(len(columns), float(options.trials)) if fixed else columns.numbers(options.trials)
    for name, values in ((options.successes, successes), (options.trials, trials)):
        bad = ~(values >= 0) | (values != np.round(values))
        columns.refuse(bad, f"Column '{name}' must count signals, but is blank, negative or fractional", "Correct it.")
    problem = f"There are more successes ('{options.successes}') than trials ('{options.trials}')"
    columns.refuse(successes > trials, problem, "Correct them; trials counts good and bad signals together.")
    return successes, trials


def _declared(columns: Columns, options: BeliefsOptions) -> tuple[np.ndarray, np.ndarray]:
    counts = np.zeros((2, len(columns)))
    for name in dict.fromkeys([*options.good, *options.bad]):
        factor = columns.factor(name, blank=NOT_SHOWN)
        shown = np.array(factor.levels) != NOT_SHOWN
        good, bad = factor.among(options.good.get(name, [])), factor.among(options.bad.get(name, []))
        if (good & bad).any():
            raise SettingsError(f"A level of '{name}' is both good and bad. Remove it from one.")
        if name not in options.good:
            good = shown & ~bad
        if name not in options.bad:
            bad = shown & ~good
        counts += good[factor.codes], (good | bad)[factor.codes]
    return counts[0], counts[1]
