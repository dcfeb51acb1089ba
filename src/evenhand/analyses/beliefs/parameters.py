"""The main table of `beliefs`: the gaps between groups, and the parameters of the linear model."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, logit

from evenhand.analyses.beliefs import quantities as q
from evenhand.analyses.beliefs.fits import Fits, SignalFit
from evenhand.analyses.beliefs.quantities import BeliefRow, Doubt
from evenhand.analyses.beliefs.signals import Signals, Wanted
from evenhand.core.quantity import Quantity
from evenhand.core.rows import Status
from evenhand.numerics.estimate import Estimate, weighted_sum

FIRTH = "Firth's estimate, under separation."


def rows_of(signals: Signals, fits: Fits, fit: SignalFit | None, wanted: list[Wanted]) -> list[BeliefRow]:
    """The rows of some contrasts in one of a class's fits, each with its estimate or the reason for none."""
    estimates = fit.estimates([each.contrast for each in wanted]) if fit else [None] * len(wanted)
    rows = []
    for (quantity, j, contrast, performance), estimate in zip(wanted, estimates):
        more = dict(zip(("successes", "trials"), performance or ()))
        row = BeliefRow(quantity, signals.group.name, signals.group.levels[j], fits.cell, None, more, estimate)
        if estimate is None:
            row.doubted(_why_not(signals, fits, j, contrast))
        elif fit and fit.separated:
            row.note, row.status = FIRTH, Status.SEPARATED
        if row.doubt is Doubt.SAME_COUNT:
            row.more |= _bounds_of(signals, fits, quantity, j)
        rows.append(row)
    return rows


def linear_rows(signals: Signals, fits: Fits, anchor: float | None) -> list[BeliefRow]:
    """Each group's updating, slopes, signal probabilities and prior. These exist only in the linear model."""

    def for_each_group(quantity: Quantity, successes: float, failures: float) -> list[BeliefRow]:
        wanted = [Wanted(quantity, j, signals.slopes(j, successes, failures)) for j in signals.groups]
        return rows_of(signals, fits, fits.linear, wanted)

    good, bad = for_each_group(q.SUCCESS_SLOPE, 1, 0), for_each_group(q.FAILURE_SLOPE, 0, 1)
    rows = [*for_each_group(q.UPDATING, -1, 1), *good, *bad, *_priors(signals, fits, anchor)]
    for a, b in zip(good, bad):
        rows += _signal_probabilities(a, b)
    for row in rows:
        if fits.rejected and row.estimate:
            row.doubt, row.note = Doubt.MISFIT, " ".join(filter(None, [Doubt.MISFIT.value, row.note]))
    return rows


def prior_gap_bounds(own: float, reference: float, at_zero: float, trials: float) -> tuple[float, float]:
    """Bounds on delta = Delta(0, S) - S (b_j - b_0), given that each b lies between 0 and its group's updating."""
    (low, high), (least, most) = sorted((0.0, own)), sorted((0.0, reference))
    return at_zero - trials * (high - least), at_zero - trials * (low - most)


def anchored(gaps: list[Estimate], shares: np.ndarray, anchor: float) -> list[Estimate]:
    """Prior log-odds c + gap_j, for the one c at which sum share_j expit(c + gap_j) is `anchor`."""
    from scipy.optimize import brentq

    values = np.array([gap.value for gap in gaps])
    low, high = logit(anchor) - values.max() - 1, logit(anchor) - values.min() + 1
    level = brentq(lambda c: shares @ expit(c + values) - anchor, low, high)
    # By implicit differentiation, dc = -sum w_j d gap_j, with w_j in proportion to share_j p_j (1 - p_j).
    weights = shares * expit(level + values) * expit(-level - values)
    common = weighted_sum(gaps, weights / weights.sum()).chain(level, -1)
    return [common + gap for gap in gaps]


def _why_not(signals: Signals, fits: Fits, group: int, contrast: np.ndarray) -> Doubt:
    if fits.linear is None:
        return Doubt.UNVARIED
    in_linear, updating = fits.linear.estimates([contrast, signals.updating(group)])
    if in_linear:
        return Doubt.NO_OVERLAP
    constant = not np.ptp(signals.trials[signals.sample.profiles(fits.rows)])
    return Doubt.SAME_COUNT if constant and updating else Doubt.UNVARIED


def _bounds_of(signals: Signals, fits: Fits, quantity: Quantity, group: int) -> dict[str, float]:
    """What valid signal probabilities allow, when everyone gave the same number of signals."""
    assert fits.linear
    trials = signals.trials[signals.sample.profiles(fits.rows)][0]
    contrasts = [signals.updating(group), signals.updating(0), signals.gap(group, 0, trials)]
    own, reference, at_zero = fits.linear.estimates(contrasts)
    assert own
    if quantity == q.FAILURE_SLOPE:
        limits = sorted((0.0, own.value))
    elif quantity == q.SUCCESS_SLOPE:
        limits = sorted((0.0, -own.value))
    elif quantity == q.PRIOR_GAP and reference and at_zero:
        limits = list(prior_gap_bounds(own.value, reference.value, at_zero.value, trials))
    else:
        return {}
    return {"bound_lower": limits[0], "bound_upper": limits[1]}


def _signal_probabilities(good: BeliefRow, bad: BeliefRow) -> list[BeliefRow]:
    """qH = (1 - e^b) / (e^a - e^b) and qL = e^a qH. They are probabilities only if a b < 0."""
    high, low = (BeliefRow(each, good.attribute, good.level, good.cell, good.note) for each in (q.Q_HIGH, q.Q_LOW))
    a, b = good.estimate, bad.estimate
    if a and b and a.value * b.value < 0:
        high.estimate = (1 - b.exp()) / (a.exp() - b.exp())
        low.estimate = a.exp() * high.estimate
    else:
        for row in (high, low):
            row.doubted(good.doubt or bad.doubt or Doubt.SAME_SIGN)
    return [high, low]


def _priors(signals: Signals, fits: Fits, anchor: float | None) -> Iterator[BeliefRow]:
    """Each group's prior chance of low ability: stated beliefs identify it, and an anchor assumes it."""
    sample, group, fit = signals.sample, signals.group, fits.linear
    if fit is None or (anchor is None and sample.kind != "rating"):
        return
    if anchor is None:
        odds = fit.estimates([signals.prior(j) for j in signals.groups])
        note, reason = None, "Not identified: the number of signals must vary within the group, or be zero for some."
    else:
        note = f"Assumed: {anchor:.0%} of all candidates are believed of low ability."
        reason = "An anchor cannot rescue a prior gap that is not identified."
        rows = sample.profiles(fits.rows)
        shares = np.bincount(group.codes[rows], sample.weights_at(rows), len(group.levels))
        gaps = [gap for gap in fit.estimates([signals.prior_gap(j) for j in signals.groups]) if gap]
        odds = [None] * len(shares) if len(gaps) < len(shares) else [*anchored(gaps, shares / shares.sum(), anchor)]
    for level, each in zip(group.levels, odds):
        if each is None:
            yield BeliefRow(q.PRIOR, group.name, level, fits.cell, reason)
        else:
            yield BeliefRow(q.PRIOR, group.name, level, fits.cell, note, estimate=each.expit())
