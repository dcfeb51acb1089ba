"""Correct paired choices for response error (Clayton, Horiuchi, Kaufman, King and Komisarchik 2023).

If an answer is swapped with chance tau, a repeated task agrees with its original with chance
IRR = 1 - 2 tau (1 - tau). A mean then becomes (mean - tau) / (1 - 2 tau), and an effect is divided by 1 - 2 tau.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evenhand.analyses.marginal import quantities as q
from evenhand.analyses.shared.inference import EstimateRow, tabulate
from evenhand.analyses.shared.small_samples import judge
from evenhand.core.column import Column
from evenhand.core.errors import SettingsError
from evenhand.core.method import Variance
from evenhand.core.options.marginal import MarginalOptions
from evenhand.core.result import Result
from evenhand.core.rows import Cell, Status
from evenhand.numerics.estimate import Estimate
from evenhand.numerics.grouping import split
from evenhand.numerics.least_squares import group_means
from evenhand.numerics.uncertainty import errors
from evenhand.study.sample import Sample

# The correction divides by the root of 2 IRR - 1. Nearer to zero than this many standard errors, that is too poorly
# known for any interval on a corrected estimate to cover.
STANDARD_ERRORS = 3.5
UNDEFINED = "No correction: repeats agree no more than half the time, or none was answered here."
UNCERTAIN = "No correction: these repeats do not show clearly that answers agree more than half the time."
NO_ERROR = "No standard error: see the uncorrected row."


class Agreement(NamedTuple):
    """The share of repeated tasks that were answered as before, with its counts."""

    estimate: Estimate | None
    agreeing: int
    repeats: int


def corrected(
    sample: Sample, options: MarginalOptions, entries: Sequence[EstimateRow]
) -> tuple[list[EstimateRow], list[str]]:
    """A corrected twin of each row, and notes. There are none without a repeated task or a known reliability."""
    if options.reliability is None and sample.repeats is None:
        return [], []
    if not sample.paired:
        if options.reliability is not None:
            raise SettingsError("reliability applies only to forced choices between two profiles. Remove it.")
        return [], ["No correction for response error: it is defined for forced choices between two profiles."]
    error_rates: Mapping[Cell, Estimate | str]
    if options.reliability is None:
        error_rates, source = _measured_error_rates(sample, options), "measured by the repeated task"
    else:
        error_rates = dict.fromkeys(sample.cells.labels, _error_rate(Estimate(options.reliability)))
        source = f"assuming {options.reliability:.0%} agreement"
    twins = [_twin(row, error_rates.get(row.cell, UNDEFINED)) for row in entries]
    return twins, [f"Corrected estimates allow for response error, {source}."]


def reliability_table(sample: Sample, options: MarginalOptions, result: Result) -> Result:
    """Agreement, the error rate and the multiplier that they imply: over all repeats, and by kind of repeat."""
    assert sample.repeats is not None
    rows, confidence, swapped = [], result.method.confidence, sample.repeats.swapped
    for cell, here in zip(sample.cells.labels, _repeats_by_cell(sample)):
        kinds: dict[str | None, np.ndarray] = {None: here}
        if swapped[here].any() and not swapped[here].all():
            kinds |= {"Same sides": here[~swapped[here]], "Sides swapped": here[swapped[here]]}
        for kind, own in kinds.items():
            rows += _reliability_rows(cell, kind, _agreement(sample, options, own), confidence)
    title = "Agreement with the repeated task, and the response error that it implies"
    columns = (Column("agreeing"), Column("repeats"))
    return result.derive("reliability", title, tabulate(result.context.by, rows, confidence), columns=columns)


def _twin(row: EstimateRow, tau: Estimate | str) -> EstimateRow:
    """A row corrected for the error rate `tau`, or with that as the reason for no correction."""
    twin = replace(row, quantity=row.quantity.corrected(), interval=None)
    if row.estimate is None or row.status is Status.REFERENCE:
        return twin
    if isinstance(tau, str):
        return replace(twin, estimate=None, note=tau)
    shift = tau if row.quantity in (q.MEAN, q.HEAD_TO_HEAD) else 0.0
    twin.estimate = (row.estimate - shift) / (1 - tau * 2)
    if isinstance(row.null, Estimate):
        twin.null = (row.null - shift) / (1 - tau * 2)
        twin.more = row.more | {"chance": twin.null.value}
    if row.interval or not row.estimate.gradient:
        twin.estimate, twin.note = Estimate(twin.estimate.value), NO_ERROR
    return twin


def _measured_error_rates(sample: Sample, options: MarginalOptions) -> dict[Cell, Estimate | str]:
    """Each cell's error rate, or the reason why it cannot serve."""
    found = [_agreement(sample, options, here) for here in _repeats_by_cell(sample)]
    rates: dict[Cell, Estimate | str] = {}
    for cell, (estimate, _, repeats) in zip(sample.cells.labels, found):
        if estimate is None or estimate.value <= 0.5:
            rates[cell] = UNDEFINED
            continue
        # If answers were coin flips, the agreement of independent repeats would have this error.
        error = np.fmax(errors([estimate])[0][0], 0.5 / np.sqrt(repeats))
        rates[cell] = _error_rate(estimate) if estimate.value - 0.5 > STANDARD_ERRORS * error else UNCERTAIN
    return rates


def _repeats_by_cell(sample: Sample) -> list[np.ndarray]:
    assert sample.repeats is not None
    return split(sample.cells.codes[sample.repeats.row], len(sample.cells.labels))


def _agreement(sample: Sample, options: MarginalOptions, repeats: np.ndarray) -> Agreement:
    assert sample.repeats is not None
    rows, agrees = sample.repeats.row[repeats], sample.repeats.agrees[repeats] * 1.0
    weights, clusters = sample.weights_at(rows), sample.clusters_at(rows)
    (mean,) = group_means(np.zeros(len(rows), np.intp), 1, agrees, weights, clusters, Variance(options.variance))
    return Agreement(mean, int(agrees.sum()), len(rows))


def _error_rate(agreement: Estimate) -> Estimate:
    """tau = (1 - sqrt(2 IRR - 1)) / 2, for an agreement above one half."""
    return (1 - (agreement * 2 - 1) ** 0.5) / 2


def _reliability_rows(cell: Cell, kind: str | None, agreement: Agreement, confidence: float) -> list[EstimateRow]:
    """The error rate and the multiplier fall as agreement rises, so their limits are those of the agreement."""
    estimate, counts = agreement.estimate, {"agreeing": agreement.agreeing, "repeats": agreement.repeats}
    rows = [EstimateRow(q.AGREEMENT, None, kind, cell, None if estimate else UNDEFINED, counts, estimate)]
    if estimate is None or estimate.value <= 0.5:
        return rows + [EstimateRow(each, None, kind, cell, UNDEFINED) for each in (q.ERROR_RATE, q.MULTIPLIER)]
    tau = _error_rate(estimate)
    lower, upper = (np.sqrt(np.clip(2 * limit[0] - 1, 0, 1)) for limit in judge([estimate]).interval(confidence))
    multipliers = (1 / upper, 1 / lower if lower else np.nan)
    return [
        *rows,
        EstimateRow(q.ERROR_RATE, None, kind, cell, estimate=tau, interval=((1 - upper) / 2, (1 - lower) / 2)),
        EstimateRow(q.MULTIPLIER, None, kind, cell, estimate=(1 - tau * 2) ** -1.0, interval=multipliers),
    ]
