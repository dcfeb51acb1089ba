"""Neumark's (2012) heteroskedastic probit: a gap in level, or in the variance of what employers cannot see?

P(callback) = Phi((x b + c G) / exp(w G)), where G marks the group and x holds credentials that are assumed to count
equally for it and for the reference. For the group's applications, the level part is Phi(x b + c) - Phi(x b), the gap
that equal variances would leave, and the variance part is the rest.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.analyses.gaps import quantities as q
from evenhand.analyses.gaps.audit import Audit
from evenhand.analyses.gaps.comparison import Comparison
from evenhand.analyses.gaps.held import Why
from evenhand.analyses.shared.inference import EstimateRow, tabulate, variances_of
from evenhand.analyses.shared.joint_tests import NOT_TESTABLE, all_zero
from evenhand.analyses.shared.terms import attribute_terms, intercept_term, level_terms, matrix
from evenhand.core.method import Variance
from evenhand.core.result import Result
from evenhand.numerics import families, links
from evenhand.numerics.clusters import Clusters
from evenhand.numerics.design import gram
from evenhand.numerics.estimate import Estimate, coefficients
from evenhand.numerics.identify import identify
from evenhand.numerics.newton import maximise
from evenhand.numerics.variance import Clustered, cluster_terms

GROUP = 1  # its column in the design, after the constant
RELEVANCE_LEVEL = 0.05  # of the test that the credentials move callbacks at all
LARGEST_LOG_SD_RATIO = 4  # a fit that makes one group's spread 55 times the other's has run off to a boundary

QUANTITIES = (q.TOTAL_GAP, q.LEVEL_PART, q.VARIANCE_PART, q.SD_RATIO)
RIVALS = (
    "This split assumes that credentials count equally for both groups, and reads a flatter slope as a larger "
    "variance. beliefs reads the same flatter slope as weaker updating. They are rival readings of one pattern, not "
    "parts to add."
)


@dataclass(frozen=True)
class Applications:
    """Those of one group and of the reference. The columns of `x` are one, the group, credentials and covariates."""

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    clusters: Clusters
    method: Variance

    def clustered(self, beta: np.ndarray, terms: families.Terms) -> Clustered:
        return cluster_terms(beta, terms, self.clusters, self.method, self.weights, spent=1)


def neumark(audit: Audit, comparisons: Sequence[Comparison], result: Result) -> Result:
    """The split for each group, and the test that credentials' effects are proportional across the two groups."""
    sample, entries = audit.sample, []
    credentials = attribute_terms(sample, audit.credentials, centred=True, scaled=True)
    for comparison in comparisons:
        group, factor = comparison.group, comparison.factor
        fixed = [*audit.covariates, *(each.variable for each in comparison.held if each.why is not Why.STRATA)]
        others = [*credentials, *attribute_terms(sample, fixed, centred=True, scaled=True)]
        for level, member in enumerate(level_terms(factor), 1):
            rows = np.arange(len(sample))[group.rows][np.isin(factor.codes[group.rows], (0, level))]
            x = matrix([intercept_term(len(sample)), member, *others], rows)
            data = Applications(
                x, sample.favour[rows], sample.unit_weights()[rows], sample.clusters_at(rows), group.method
            )
            for row in _split(data, len(credentials)):
                row.attribute, row.level, row.cell = factor.name, member.level, group.cell
                entries.append(row)
    table = tabulate(result.context.by, entries, result.method.confidence)
    title = "Neumark's split of each gap into level and variance"
    notes = [RIVALS, "The probit does not hold the strata fixed."] if audit.strata else [RIVALS]
    return result.derive("neumark", title, table, notes=notes, variance=variances_of(entries), columns=())


def _split(data: Applications, count: int) -> Iterator[EstimateRow]:
    """The rows of one group, whose design has `count` columns of credentials."""
    kept = identify(gram(data.x, data.weights)).kept
    credentials = slice(2, 2 + int(((kept >= 2) & (kept < 2 + count)).sum()))
    data = replace(data, x=data.x[:, kept])
    start = _probit(data, credentials) if GROUP in kept else None
    fit = None if start is None else _fit(data, np.append(start, 0))
    if fit is None:
        reason = "the credentials do not clearly move callbacks" if start is None else "the fit did not converge"
        yield from (EstimateRow(quantity, note=f"Not identified: {reason}.") for quantity in QUANTITIES)
        return
    members = data.x[:, GROUP] == 1
    neither, level, both = (
        _rate(fit, data.x[members], data.weights[members], shifted, rescaled)
        for shifted, rescaled in ((False, False), (True, False), (True, True))
    )
    yield EstimateRow(q.TOTAL_GAP, estimate=both - neither)
    yield EstimateRow(q.LEVEL_PART, estimate=level - neither)
    yield EstimateRow(q.VARIANCE_PART, estimate=both - level)
    yield EstimateRow(q.SD_RATIO, estimate=coefficients(fit)[-1].exp())
    yield _proportionality(fit, data, credentials)


def _probit(data: Applications, credentials: slice) -> np.ndarray | None:
    """The coefficients of a plain probit; or None unless the credentials matter, without which w is not identified."""
    plain = maximise(families.IndexModel(data.x, data.y, data.weights, families.probit), iterations=60)
    if not plain.converged:
        return None
    test = all_zero(coefficients(data.clustered(plain.beta, plain.terms))[credentials])
    return plain.beta if test and test.p_value < RELEVANCE_LEVEL else None


def _rate(fit: Clustered, x: np.ndarray, weights: np.ndarray, shifted: bool, rescaled: bool) -> Estimate:
    """The mean of Phi((x b + c) / exp(w)) over the group's rows, with c only if `shifted` and w only if `rescaled`."""
    x = x.copy()
    x[:, GROUP] = 1 if shifted else 0
    if rescaled:
        x /= np.exp(fit.beta[-1])
    index = x @ fit.beta[:-1]
    response, share = links.probit(index), weights / weights.sum()
    slope = response.slope * share
    gradient = np.append(slope @ x, -slope @ index if rescaled else 0)
    return Estimate(float(response.mean @ share), {fit: gradient})


def _proportionality(fit: Clustered, data: Applications, credentials: slice) -> EstimateRow:
    """Free every credential's slope in the group but the strongest one's, which identifies the variance."""
    x = data.x
    strongest = np.argmax(np.abs(fit.beta / np.sqrt(np.diag(fit.bread)))[credentials])
    free = np.delete(x[:, credentials], strongest, axis=1) * x[:, [GROUP]]
    if not free.shape[1]:
        return EstimateRow(q.PROPORTIONALITY_TEST, note="Not testable with one credential.")
    start = np.insert(fit.beta, -1, np.zeros(free.shape[1]))
    wider = _fit(replace(data, x=np.column_stack([x, free])), start)
    test = all_zero(coefficients(wider)[x.shape[1] : -1] if wider else [])
    if test is None:
        return EstimateRow(q.PROPORTIONALITY_TEST, note=NOT_TESTABLE)
    return EstimateRow(q.PROPORTIONALITY_TEST, more={"statistic": test.statistic, "p_value": test.p_value})


def _fit(data: Applications, start: np.ndarray) -> Clustered | None:
    model = families.HeteroskedasticProbit(data.x, data.x[:, GROUP], data.y, data.weights)
    fit = maximise(model, start, iterations=200)
    if (
        not fit.converged
        or abs(fit.beta[-1]) > LARGEST_LOG_SD_RATIO
        or len(identify(fit.terms.information).kept) < len(start)
    ):
        return None
    return data.clustered(fit.beta, fit.terms)
