"""The parts of `beliefs` that are on the scale of probabilities."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from scipy.special import expit

from evenhand.analyses.beliefs import quantities as q
from evenhand.analyses.beliefs.fits import Fits, SignalFit
from evenhand.analyses.beliefs.signals import Signals
from evenhand.analyses.shared.inference import EstimateRow, fieller_interval, tabulate
from evenhand.analyses.shared.small_samples import critical_value, judge
from evenhand.analyses.shared.terms import matrix
from evenhand.analyses.shared.utility import log_rivals
from evenhand.core.result import Result
from evenhand.numerics.estimate import Estimate, covariance
from evenhand.numerics.grouping import renumber

NOT_IDENTIFIED = "Not identified."
ELLIPSE = np.linspace(0, 2 * np.pi, 360, endpoint=False)  # the angles at which a confidence ellipse is searched
CURVE_POINTS = 21


def equal_performance(signals: Signals, classes: Sequence[Fits], result: Result) -> Result:
    """The chance of the outcome if each candidate in turn were of one group, with the same signals and rivals."""
    rows, group = [], signals.group
    for fits in classes:
        chances = [_chance_as(signals, fits, fits.gaps, j) if fits.gaps else None for j in signals.groups]
        gaps = [own - chances[0] if own and chances[0] else None for own in chances[1:]]
        for quantity, levels, estimates in ((q.CHANCE, group.levels, chances), (q.CHANCE_GAP, group.levels[1:], gaps)):
            rows += [
                EstimateRow(quantity, group.name, level, fits.cell, None if each else NOT_IDENTIFIED, estimate=each)
                for level, each in zip(levels, estimates)
            ]
    outcome = result.context.column_label(str(signals.sample.columns.settings.outcome))
    what = "first place" if signals.sample.kind == "rank" else f"'{outcome}'"
    table = tabulate(result.context.by, rows, result.method.confidence)
    return result.derive("equal_performance", f"Chance of {what} in each group, at equal performance", table)


def counterfactual(signals: Signals, classes: Sequence[Fits], result: Result) -> Result:
    """Of two equal performers, the chance that the group's one is rejected; and its excess over a half, split."""
    rows, confidence = [], result.method.confidence
    for fits, j in product(classes, signals.groups[1:]):
        performances = signals.performances(fits.rows)
        contrasts = [signals.prior_gap(j), *(signals.gap(j, y, s) for y, s in performances)]
        prior, *gaps = fits.gaps.estimates(contrasts) if fits.gaps else [None] * len(contrasts)
        for (y, s), gap in zip(performances, gaps):
            for row in _split(gap, prior, confidence):
                row.attribute, row.level, row.cell = signals.group.name, signals.group.levels[j], fits.cell
                row.more = {"successes": y, "trials": s}
                rows.append(row)
    reference = result.context.level_label(signals.group.name, signals.group.levels[0])
    title = f"Who is rejected of two equal performers (against {reference}), and why"
    return result.derive("counterfactual", title, tabulate(result.context.by, rows, confidence), figure="signal_curves")


def curves(signals: Signals, classes: Sequence[Fits], result: Result) -> Result:
    """The chance of rejection at each performance, among average rivals, for the median number of signals."""
    sample, trials, rows = signals.sample, signals.usual_trials(), []
    scores = sorted({round(share * trials) for share in np.linspace(0, 1, CURVE_POINTS)})
    for fits, j in product(classes, signals.groups):
        found = _rejection_odds(signals, fits, fits.gaps, j, scores) if fits.gaps else [None] * len(scores)
        for y, odds in zip(scores, found):
            where, more = (signals.group.name, signals.group.levels[j], fits.cell), {"successes": y, "trials": trials}
            note, chance = (None, odds.expit()) if odds else (NOT_IDENTIFIED, None)
            rows.append(EstimateRow(q.REJECTION_CHANCE, *where, note, more, chance, null=None))
    title = "Believed chance of low ability" if sample.kind == "rating" else "Chance of rejection among average rivals"
    table = tabulate(result.context.by, rows, result.method.confidence)
    return result.derive("curves", title, table, figure="signal_curves")


def _split(gap: Estimate | None, prior: Estimate | None, confidence: float) -> Iterator[EstimateRow]:
    """The rows of one performance. A part is zero just when its own gap in log-odds is, and has that gap's test."""
    if gap is None:
        quantities = (q.REJECTION_CHANCE, q.PRIOR_PART, q.UPDATING_PART, q.PRIOR_SHARE)
        yield from (EstimateRow(quantity, note=NOT_IDENTIFIED) for quantity in quantities)
        return
    yield EstimateRow(q.REJECTION_CHANCE, estimate=gap.expit())
    if prior is None:
        reason = "Not identified: it needs the prior gap."
        yield from (EstimateRow(quantity, note=reason) for quantity in (q.PRIOR_PART, q.UPDATING_PART, q.PRIOR_SHARE))
        return
    for quantity, own in ((q.PRIOR_PART, prior), (q.UPDATING_PART, gap - prior)):
        # The mean of what this gap adds to the chance if it is switched on first, and if it is switched on last.
        part = (own.expit() - 0.5 + gap.expit() - (gap - own).expit()) / 2
        yield EstimateRow(quantity, estimate=part, null=part - own, interval=_part_interval(own, gap, confidence))
    if interval := fieller_interval(prior, gap, confidence):
        yield EstimateRow(q.PRIOR_SHARE, estimate=Estimate(prior.value / gap.value), interval=interval)
    else:
        yield EstimateRow(q.PRIOR_SHARE, note="No share: the gap itself may be zero, so the interval is unbounded.")


def _part_interval(own: Estimate, gap: Estimate, confidence: float) -> tuple[float, float] | None:
    """The least and the most that a part can be on the ellipse of radius t around the two gaps.

    The prior gap's error is often above 1, and expit is far from straight over that range, so the delta method fails.
    """
    judged, joint = judge([own, gap]), covariance([own, gap])
    if not np.isfinite(judged.error).all():
        return None
    angle = np.arccos(np.clip(joint[0, 1] / np.sqrt(joint[0, 0] * joint[1, 1]), -1, 1))
    reach = critical_value(confidence, judged.df) * judged.error
    owns, gaps = own.value + reach[0] * np.cos(ELLIPSE), gap.value + reach[1] * np.cos(ELLIPSE - angle)
    parts = (expit(owns) - 0.5 + expit(gaps) - expit(gaps - owns)) / 2
    return float(parts.min()), float(parts.max())


def _chance_as(signals: Signals, fits: Fits, fit: SignalFit, group: int) -> Estimate | None:
    """The mean over candidates of p_i = expit(x_i' beta - log sum exp(x_k' beta)), with x_i moved to this group.

    The sum is over the rivals k, who stay as they were; a yes or no has none. The gradient of p_i is
    p_i (1 - p_i) (x_i - the rivals' mean x under their odds).
    """
    sample = signals.sample
    rows = np.arange(len(sample))[fits.rows]
    x = matrix([*signals.terms, *signals.curve.terms][: fit.width], rows)
    beta = np.zeros(fit.width)
    beta[fit.columns] = fit.clustered.beta
    moved, start = x.copy(), signals.slope_column(group)
    moved[:, : signals.first_control] = signals.prior_gap(group)[: signals.first_control]
    moved[:, start], moved[:, start + 1] = signals.successes[rows], (signals.trials - signals.successes)[rows]

    weights = np.where(signals.group.codes[rows] >= 0, sample.unit_weights()[rows], 0.0)
    weights /= weights.sum()
    compares, eta = sample.randomisation.compete, x @ beta
    rivals = log_rivals(eta, sample.task[rows]) if compares else np.zeros(len(rows))
    chances = expit(moved @ beta - rivals)
    slopes = weights * chances * (1 - chances)
    gradient = slopes @ moved
    if compares:
        task, per_odds = renumber(sample.task[rows])[1], slopes * np.exp(-rivals)
        gradient -= (np.exp(eta) * (np.bincount(task, per_odds)[task] - per_odds)) @ x
    linearised = fit.estimate(gradient)
    return linearised.chain(weights @ chances, fit.sign) if linearised else None


def _rejection_odds(
    signals: Signals, fits: Fits, fit: SignalFit, group: int, scores: list[int]
) -> list[Estimate | None]:
    """The log-odds of rejection at each score. Controls are at their means, and so is every rival."""
    sample, trials = signals.sample, signals.usual_trials()
    mean = matrix([*signals.terms, *signals.curve.terms], sample.profiles(fits.rows)).mean(axis=0)
    controls = np.zeros(len(signals.terms))
    controls[signals.first_control : -1] = mean[signals.first_control : len(controls) - 1]
    rows = [
        np.append(
            signals.prior(group) + signals.slopes(group, y, trials - y) + controls, signals.curve.at(y, trials - y)
        )
        for y in scores
    ]
    if not sample.randomisation.compete:
        return fit.estimates(rows)
    rivals = np.log(np.mean(sample.sizes[np.unique(sample.task[fits.rows])]) - 1)
    return [odds - fit.sign * rivals if odds else None for odds in fit.estimates([row - mean for row in rows])]
