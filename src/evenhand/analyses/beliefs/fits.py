"""The fits of the signal model in one class of evaluator: the paper's linear one, and the one with a common curve."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from evenhand.analyses.beliefs import quantities as q
from evenhand.analyses.beliefs.curve import RIDGE
from evenhand.analyses.beliefs.signals import Signals, Wanted
from evenhand.analyses.shared.joint_tests import JointTest, all_zero
from evenhand.analyses.shared.small_samples import judge
from evenhand.analyses.shared.terms import Term
from evenhand.analyses.shared.utility import clusters_of, likelihood_of
from evenhand.core.errors import DataError, listing
from evenhand.core.method import Variance
from evenhand.core.rows import Cell
from evenhand.numerics.estimate import Estimate, covariance
from evenhand.numerics.identify import Basis, identify
from evenhand.numerics.newton import cluster_fit, fit_logit
from evenhand.numerics.variance import Clustered
from evenhand.study.sample import Kind, Rows, Sample

# The linear model's gaps add up with its slopes, and are the paper's and other software's. So they stand where
# the curve is immaterial: it changes no gap's verdict, widens no error by SLIGHT_WIDENING, and moves no gap by
# SLIGHT_SHIFT errors. Every test then has the verdict of the fit with the curve. The limits bound what the choice costs
# a 95% interval: under the least favourable curve it covers 93.6%, by the normal theory of Hausman (1978).
SLIGHT_SHIFT, SLIGHT_WIDENING = 1 / 3, 1.15
# The largest of up to 100 gaps at single performances moves more by chance. For those, the least coverage is 92.7%.
SLIGHT_SHIFT_AT_PERFORMANCE = 1 / 2
# A performance enters the test of linearity if it has as much information as about five expected votes.
LEAST_INFORMATION = 5.0


@dataclass(frozen=True)
class Response:
    """What is fitted. `sign` is 1 if a higher value means lower ability, and -1 if it means higher."""

    values: np.ndarray
    kind: Kind
    sign: float


@dataclass(frozen=True)
class SignalFit:
    """One fit, turned so that a positive contrast means lower ability.

    Attributes
    ----------
    columns
        The terms that have a coefficient in `clustered`.
    basis
        What the data identify, with no help from a penalty.
    separated
        The terms on which the data put no limit.
    """

    clustered: Clustered
    columns: np.ndarray
    basis: Basis
    sign: float
    loglik: float
    separated: list[Term]

    @property
    def width(self) -> int:
        return len(self.basis.scale)

    def estimates(self, rows: Sequence[np.ndarray]) -> list[Estimate | None]:
        """Contrasts, or None where one is not identified. A row that stops short is zero in the curve's terms."""
        contrasts = np.zeros((len(rows), self.width))
        for contrast, row in zip(contrasts, rows):
            contrast[: len(row)] = row[: self.width]
        reduced, known = self.sign * contrasts[:, self.columns], self.basis.estimable(contrasts)
        return [Estimate.of(self.clustered, row) if ok else None for row, ok in zip(reduced, known)]

    def estimate(self, row: np.ndarray) -> Estimate | None:
        return self.estimates([row])[0]


@dataclass(frozen=True)
class Fits:
    """A class of evaluator, and its fits. They are None if nothing varies in it.

    Attributes
    ----------
    gaps
        The fit that compares the groups: the one with the curve, or else `linear` itself.
    misfit
        The test that the curve adds nothing; None if the performances seen leave it nothing to add.
    """

    cell: Cell
    rows: Rows
    linear: SignalFit | None
    gaps: SignalFit | None
    misfit: JointTest | None
    rejected: bool

    @property
    def curved(self) -> bool:
        return self.gaps is not self.linear


def outcome_of(sample: Sample) -> Response:
    """The study's outcome. Stated chances are fitted by the fractional logit (Papke and Wooldridge 1996)."""
    rejected = sample.columns.settings.outcome_marks == "rejected"
    return Response(sample.marked, "yes_no" if sample.kind == "rating" else sample.kind, 1.0 if rejected else -1.0)


def fit_class(signals: Signals, response: Response, cell: Cell, rows: Rows, *, paper: bool) -> Fits:
    """Fit both models, test the linear one, and settle which gives the gaps. The `paper`'s is always the linear one."""
    linear, flexible = fit_signals(signals.sample, response, rows, signals.terms, signals.curve.terms)
    if linear is None or flexible is None:
        return Fits(cell, rows, linear, linear, None, False)
    misfit = _misfit(flexible, len(signals.curve.terms))
    alpha = 1 - signals.sample.columns.settings.confidence
    rejected = misfit is not None and misfit.p_value < alpha
    stands = paper or (not rejected and _alike(linear, flexible, signals.gaps(rows), alpha))
    return Fits(cell, rows, linear, linear if stands else flexible, misfit, rejected)


def fit_signals(
    sample: Sample,
    response: Response,
    rows: Rows,
    terms: Sequence[Term],
    curve: Sequence[Term] = (),
    method: Variance = Variance.JACKKNIFE,
) -> tuple[SignalFit | None, SignalFit | None]:
    """The fit of `terms`, if any varies; and the fit with the `curve` too, if that adds anything to them."""
    every = [*terms, *curve]
    model, source = likelihood_of(sample, every, rows, response.values, response.kind)
    spread, clusters = model.spread(), clusters_of(sample, model, source)

    def solve(basis: Basis, columns: np.ndarray, start: np.ndarray | None = None) -> SignalFit:
        ridge = np.where(columns >= len(terms), RIDGE, 0.0)
        fit = fit_logit(model.select(columns), ridge if ridge.any() else None, start)
        if not fit.converged:
            names = listing({term.attribute: None for term in terms})
            raise DataError(f"The fit of {names} did not converge. Drop controls.")
        clustered = cluster_fit(fit, clusters, method, sample.weights_at(source))
        separated = [] if fit.separated is None else [every[j] for j in columns[fit.separated]]
        return SignalFit(clustered, columns, basis, response.sign, fit.terms.loglik, separated)

    own, whole = identify(spread[: len(terms), : len(terms)]), identify(spread)
    if not len(own.kept):
        return None, None
    linear = solve(own, own.kept)
    if len(whole.kept) == len(own.kept):
        return linear, None
    columns = np.concatenate([own.kept, np.arange(len(terms), len(every))])
    return linear, solve(whole, columns, np.append(linear.clustered.beta, np.zeros(len(curve))))


def _misfit(flexible: SignalFit, count: int) -> JointTest | None:
    """Test the curve's last `count` coefficients c through I c, where I is their information net of the linear terms.

    An entry of I c is, to first order, the votes at one performance less those that the linear model expects there.
    """
    clustered = flexible.clustered
    information = np.linalg.inv(clustered.bread[-count:, -count:]) - RIDGE * np.eye(count)
    contrasts = np.zeros((count, len(clustered.beta)))
    contrasts[:, -count:] = information
    informed = np.diag(information) >= LEAST_INFORMATION
    return all_zero([Estimate.of(clustered, row) for row in contrasts[informed]]) if informed.any() else None


def _alike(linear: SignalFit, flexible: SignalFit, wanted: list[Wanted], alpha: float) -> bool:
    """Whether the two fits identify the same gaps, with nearly the same numbers and the same verdicts."""
    contrasts = [each.contrast for each in wanted]
    first, second = linear.estimates(contrasts), flexible.estimates(contrasts)
    if [each is None for each in first] != [each is None for each in second]:
        return False
    most_shift = [
        SLIGHT_SHIFT_AT_PERFORMANCE if each.quantity == q.EQUAL_PERFORMANCE_GAP else SLIGHT_SHIFT
        for each in compress(wanted, first)
    ]
    straight, curved = ([each for each in found if each] for found in (first, second))
    narrow, wide = (np.sqrt(np.abs(np.diag(covariance(each)))) for each in (straight, curved))
    shift = np.abs([one.value - other.value for one, other in zip(straight, curved)])
    if not ((shift < most_shift * wide) & (wide < SLIGHT_WIDENING * narrow)).all():
        return False
    clear = judge([*straight, *curved]).p_value() < alpha
    return bool((clear[: len(straight)] == clear[len(straight) :]).all())
