"""What stated beliefs establish, once their scale and their noise are allowed for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from evenhand.analyses.beliefs import quantities as q
from evenhand.analyses.beliefs.fits import Fits, Response, SignalFit, fit_class, fit_signals, outcome_of
from evenhand.analyses.beliefs.parameters import rows_of
from evenhand.analyses.beliefs.quantities import BeliefRow, Doubt
from evenhand.analyses.beliefs.signals import Signals, Wanted, read_chances
from evenhand.analyses.shared.small_samples import judge
from evenhand.analyses.shared.terms import Term, intercept_term, level_terms
from evenhand.core.quantity import Quantity
from evenhand.numerics.estimate import Estimate, weighted_sum
from evenhand.study.sample import Sample

SUREST = 0.995  # a stated 0% or 100% is read as rounded to a whole percent, which gives it finite log-odds
# Dividing by an estimate is safe once it lies this many errors from zero: an F of 16 (Stock and Yogo 2005).
STRONG_UPDATING = 4.0
ROUNDING = 1e-8  # a gap this small, in a fit with no residuals, is zero


@dataclass(frozen=True)
class Rival:
    """Stated beliefs fitted by least squares on another scale, on which a gap must also show.

    Attributes
    ----------
    unit
        Roughly the log-odds that one unit of this scale is worth.
    doubt
        What it means if a gap does not show here.
    """

    fit: SignalFit | None
    unit: float
    doubt: Doubt


def rivals_of(signals: Signals, beliefs: Response, fits: Fits, *, paper: bool) -> tuple[Rival, Rival]:
    """The fits of the chances as they were stated, and of their log-odds.

    The fractional logit finds unequal updating where each signal moves a slider equally far in both groups, but from
    different starts: the first fit does not. It also flattens the slopes of a group whose beliefs are noisier in
    log-odds: the second fit does not.
    """
    real = signals.sample.profiles(fits.rows)
    mean, curve = beliefs.values[real].mean(), () if paper else signals.curve.terms

    def least_squares(values: np.ndarray) -> SignalFit | None:
        response = Response(values, "rating", beliefs.sign)
        linear, flexible = fit_signals(signals.sample, response, real, signals.terms, curve)
        return flexible or linear

    return (
        Rival(least_squares(beliefs.values), 1 / max(mean * (1 - mean), ROUNDING), Doubt.SCALE),
        Rival(least_squares(_log_odds(beliefs.values)), 1.0, Doubt.NOISE),
    )


def hold_to_rivals(rows: list[BeliefRow], wanted: list[Wanted], rivals: Sequence[Rival], confidence: float) -> None:
    """Give each gap the largest of its p-values on the three scales: an intersection-union test (Berger 1982).

    A gap that is clear in the fractional logit and not on another scale is not established, and its interval is widened
    to hold that scale's.
    """
    contrasts = [each.contrast for each in wanted]
    found = [rival.fit.estimates(contrasts) if rival.fit else [None] * len(rows) for rival in rivals]
    for row, *others in zip(rows, *found):
        if row.estimate is None:
            continue
        own, scaled = row.estimate, [(each * rival.unit, rival) for each, rival in zip(others, rivals) if each]
        estimates = [own, *(each for each, _ in scaled)]
        judged = judge(estimates, linear=False)
        agrees = judged.values * np.sign(own.value) > ROUNDING
        p_values = np.where(agrees, np.nan_to_num(judged.p_value()), 1.0)
        weakest = int(p_values.argmax())
        if not weakest:
            continue
        row.rival = estimates[weakest] if agrees[weakest] else estimates[weakest] - estimates[weakest].value
        row.null = own - row.rival  # so that what is tested, the estimate less its null, is the rival
        if p_values[0] < 1 - confidence <= p_values[weakest]:
            lower, upper = (np.where(np.isnan(end), judged.values, end) for end in judged.interval(confidence))
            row.interval = float(lower.min(initial=0)), float(upper.max(initial=0))
            row.doubted(scaled[weakest - 1][1].doubt)


def read_stated(sample: Sample, column: str) -> Response:
    """A column of stated chances of high ability, beside the choices. An opt-out has none."""
    stated, real = np.full(len(sample), 0.5), np.arange(len(sample))[sample.profiles(slice(None))]
    stated[real] = read_chances(sample.columns.take(real), column)
    return Response(stated, "yes_no", -1.0)


def beside_choices(signals: Signals, chose: Fits, stated: Response, *, paper: bool) -> list[BeliefRow]:
    """The prior gap in what evaluators say, and the part of the gap in their choices that beliefs do not explain."""
    sample = signals.sample
    said = fit_class(signals, stated, chose.cell, sample.profiles(chose.rows), paper=paper)
    as_stated, in_log_odds = rivals_of(signals, stated, said, paper=paper)
    wanted = [Wanted(q.STATED_PRIOR_GAP, j, signals.prior_gap(j)) for j in signals.groups[1:]]
    rows = rows_of(signals, said, said.gaps, wanted)
    hold_to_rivals(rows, wanted, (as_stated, in_log_odds), sample.columns.settings.confidence)
    return [*rows, *_unexplained(signals, chose, stated, in_log_odds.fit), *_uncorrected(signals, chose, stated)]


def _unexplained(signals: Signals, chose: Fits, stated: Response, said: SignalFit | None) -> Iterator[BeliefRow]:
    """Delta_choices - k Delta_beliefs, where k = lambda_choices / lambda_beliefs is the effect of a belief on a choice.

    The signals are the instrument (Wald 1940): they are taken to move choices only through beliefs, and noise in how
    beliefs are stated then cancels from both means.
    """
    sample, real = signals.sample, signals.sample.profiles(chose.rows)
    log_odds = Response(_log_odds(stated.values), "rating", stated.sign)
    shares = np.bincount(signals.group.codes[real], minlength=len(signals.groups)) / len(signals.trials[real])
    present = [j for j in signals.groups if shares[j]]

    def mean_updating(fit: SignalFit | None) -> Estimate | None:
        found = [each for each in fit.estimates([signals.updating(j) for j in present]) if each] if fit else []
        return weighted_sum(found, shares[present]) if len(found) == len(present) else None

    in_choices = mean_updating(chose.linear)
    in_beliefs = mean_updating(fit_signals(sample, log_odds, real, signals.terms)[0])
    slope, doubt = None, Doubt.UNVARIED
    if in_choices and in_beliefs:
        if abs(in_beliefs.value) > max(STRONG_UPDATING * np.nan_to_num(judge([in_beliefs]).error[0]), ROUNDING):
            slope = in_choices / in_beliefs
        else:
            doubt = Doubt.WEAK_SIGNALS
    for j in signals.groups[1:]:
        contrast = signals.average_gap(j, chose.rows)
        gap, believed = (fit.estimate(contrast) if fit else None for fit in (chose.gaps, said))
        unexplained = gap - slope * believed if slope and gap and believed else None
        yield _row(signals, chose, q.UNEXPLAINED_GAP, j, unexplained, doubt)
    yield _row(signals, chose, q.BELIEF_SLOPE, None, slope, doubt)


def _uncorrected(signals: Signals, chose: Fits, stated: Response) -> Iterator[BeliefRow]:
    """The gap in choices at equal stated belief. Noise alone leaves one, so it has no test."""
    sample = signals.sample
    belief = Term("stated belief", None, -_log_odds(stated.values))
    terms = [*level_terms(signals.group), belief, *signals.controls, intercept_term(len(sample))]
    fit, _ = fit_signals(sample, outcome_of(sample), chose.rows, terms)
    for j, contrast in zip(signals.groups[1:], np.eye(len(terms))):
        row = _row(signals, chose, q.UNCORRECTED_GAP, j, fit.estimate(contrast) if fit else None, Doubt.UNVARIED)
        row.note = row.note or "No test: noise in stated beliefs leaves such a gap even without a taste."
        yield row


def _row(
    signals: Signals, fits: Fits, quantity: Quantity, group: int | None, estimate: Estimate | None, doubt: Doubt
) -> BeliefRow:
    level = None if group is None else signals.group.levels[group]
    row = BeliefRow(quantity, signals.group.name, level, fits.cell, estimate=estimate)
    if estimate is None:
        row.doubted(doubt)
    return row


def _log_odds(chances: np.ndarray) -> np.ndarray:
    return logit(np.clip(chances, 1 - SUREST, SUREST))
