"""Further tables of `beliefs`: its joint tests, the candidates' performance, and the paper's own fit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress, product

import numpy as np

from evenhand.analyses.beliefs import quantities as q
from evenhand.analyses.beliefs.fits import Fits, SignalFit, fit_signals, outcome_of
from evenhand.analyses.beliefs.players import candidate_ids
from evenhand.analyses.beliefs.signals import Signals
from evenhand.analyses.shared.estimates import Estimates
from evenhand.analyses.shared.inference import EstimateRow, tabulate
from evenhand.analyses.shared.joint_tests import all_equal, joint_row
from evenhand.core import limits
from evenhand.core.column import Column, Role, shown
from evenhand.core.method import Variance
from evenhand.core.result import Result
from evenhand.core.rows import Row, long_table
from evenhand.numerics.estimate import Estimate

SHARE_STEPS = 12  # shares of good signals are rounded to twelfths, which keeps halves, thirds and quarters exact
MOST_PAPER_GROUPS = 5  # the constrained fit tries 3^groups models
BETTER_FIT = 1e-9  # a gain in log-likelihood below this is rounding error


def class_tests(result: Estimates) -> Result:
    """Whether the classes of evaluator differ: in anything, in their updating, and in their priors."""
    families = {
        q.OMNIBUS: [q.AVERAGE_GAP, q.UPDATING, q.PRIOR_GAP],
        q.UPDATING: [q.UPDATING],
        q.PRIOR_GAP: [q.PRIOR_GAP],
    }
    rows = [joint_row(all_equal(result.twins(quantities)), name) for name, quantities in families.items()]
    return result.derive("tests", "Tests that all classes of evaluator are alike", long_table(result.context.by, rows))


def linearity(classes: Sequence[Fits], result: Result) -> Result:
    """Whether each further good or bad signal counts the same, as the paper's model says."""
    rows = [joint_row(fits.misfit, q.LINEARITY, cell=fits.cell) for fits in classes]
    for row, fits in zip(rows, classes):
        if fits.misfit is None:
            row.note = "Not testable: too few different performances were seen often."
    title = "Test of the linear model against a free curve in performance"
    return result.derive("linearity", title, long_table(result.context.by, rows))


def performance(signals: Signals, result: Result) -> Result:
    """How each group performed: the share of its candidates at each share of good signals."""
    candidates = candidate_ids(signals.sample, signals.player)
    once, rows = np.flatnonzero(signals.used & (signals.trials > 0)), []
    if candidates is not None:
        once = once[np.unique(candidates[once], return_index=True)[1]]
    for j, level in enumerate(signals.group.levels):
        own = once[signals.group.codes[once] == j]
        steps = np.round(signals.successes[own] / signals.trials[own] * SHARE_STEPS)
        for step, count in zip(*np.unique(steps, return_counts=True)):
            more = {"estimate": count / len(own), "share_correct": step / SHARE_STEPS, "n": count}
            rows.append(Row(q.SHARE, signals.group.name, level, more=more))
    notes = []
    if candidates is None:
        notes.append("n counts each time that a candidate was judged. To count people, name their column as player.")
    table = long_table(result.context.by, rows)
    columns = (Column("share_correct", role=Role.KEY), *shown("n"))
    return result.derive(
        "performance", "Performance by group", table, notes=notes, variance=(), figure="performance", columns=columns
    )


def paper(signals: Signals, classes: Sequence[Fits], result: Result) -> Result:
    """The best fit whose signal probabilities exist, with the paper's unclustered Wald tests."""
    rows = []
    for fits in classes:
        best = None
        for fit, free in _valid_fits(signals, fits):
            if best is None or fit.loglik > best[0].loglik + BETTER_FIT:
                best = fit, free
        if best:
            rows += [replace(row, cell=fits.cell) for row in _paper_rows(signals, *best)]
    return result.derive(
        "paper",
        "Agüero's constrained fit and Wald tests",
        tabulate(result.context.by, rows, result.method.confidence),
        notes=["These tests ignore clustering, and reject too often when evaluators share a view of a candidate."],
        variance=(Variance.MODEL,),
    )


def _valid_fits(signals: Signals, fits: Fits) -> Iterator[tuple[SignalFit, np.ndarray]]:
    """Each group's slopes are free, or have a = 0, or b = 0. Yields the fits with every a b <= 0, and their terms."""
    sample, starts = signals.sample, sorted({signals.slope_column(j) for j in signals.groups})
    limits.check(
        len(starts), MOST_PAPER_GROUPS, "groups in the paper's constrained fit", "Merge some, or remove paper."
    )
    for held in product(*([[], [start], [start + 1]] for start in starts)):
        free = ~np.isin(np.arange(len(signals.terms)), [column for columns in held for column in columns])
        terms = list(compress(signals.terms, free))
        fit, _ = fit_signals(sample, outcome_of(sample), fits.rows, terms, method=Variance.MODEL)
        if fit is None:
            continue
        pairs = [fit.estimates([signals.slopes(j, 1, 0)[free], signals.slopes(j, 0, 1)[free]]) for j in signals.groups]
        if all(a is None or b is None or a.value * b.value <= 0 for a, b in pairs):
            yield fit, free


def _paper_rows(signals: Signals, fit: SignalFit, free: np.ndarray) -> Iterator[EstimateRow]:
    for j, level in enumerate(signals.group.levels):
        contrasts = {q.PRIOR_GAP: signals.prior_gap(j)} if j else {}
        contrasts[q.UPDATING] = signals.updating(j)
        contrasts[q.SUCCESS_SLOPE], contrasts[q.FAILURE_SLOPE] = signals.slopes(j, 1, 0), signals.slopes(j, 0, 1)
        for quantity, contrast in contrasts.items():
            row = EstimateRow(quantity, signals.group.name, level, more={"loglik": fit.loglik})
            if contrast[free].any():
                row.estimate = fit.estimate(contrast[free])
                row.note = None if row.estimate else "Not identified."
            else:
                row.estimate, row.note = Estimate(0.0), "Held at zero by the constraint."
            yield row
