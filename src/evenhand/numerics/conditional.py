"""The logit given each group's number of ones, from which the group's fixed effect cancels (Chamberlain 1980).

Of a group's n rows, let a be ones. Given a, the outcomes y have probability exp(y'X beta) / S(n, a), where S(n, a) sums
that numerator over every way to place the ones. By whether the last row is a one (Gail, Lubin and Rubinstein 1981),

    S(n, a) = S(n - 1, a) + exp(x_n beta) S(n - 1, a - 1).

So in the *state* (n, a), row n is a binary logit: its chance p of a one is the second term's share. Let m(n, a) be the
derivative of log S(n, a). The log odds then have the derivative z = x_n + m(n - 1, a - 1) - m(n - 1, a), and
m(n, a) = m(n - 1, a) + p z. The score sums (y_n - p) z over the states that a group passed through. The information
sums p (1 - p) z z' over all its states, each times the chance of passing through it.

With one 1 in every group, this is `choices.ConditionalLogit`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from evenhand.core.method import Variance
from evenhand.numerics.clusters import Clusters
from evenhand.numerics.families import LARGEST_INDEX, Terms
from evenhand.numerics.fixed_effects import FixedEffects
from evenhand.numerics.grouping import by_size
from evenhand.numerics.identify import identify
from evenhand.numerics.newton import maximise
from evenhand.numerics.threads import over_columns
from evenhand.numerics.variance import Clustered, cluster_terms

MANY_GROUPS = 1000  # in a batch: it then pays to split it by the number of ones, which spares states that none reach
MOST_NUMBERS = 50_000_000  # states times columns: 400 MB, and several seconds


def conditional_logit(
    x: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray | None,
    effects: FixedEffects,
    clusters: Clusters,
    method: Variance,
    start: np.ndarray,
) -> Clustered | None:
    """Fit and cluster; None if the likelihood has no maximum, or too many states.

    The effect with most groups is conditioned on. Each of its groups has both zeros and ones, has one weight, and lies
    within a cluster. Any other effects enter as dummies, whose coefficients follow those of `x`.
    """
    others = effects.beside_largest()
    batches = list(_batches(effects.codes[effects.largest], y, weights))
    width = x.shape[1] + sum(effects.sizes[j] for j in others)
    if width * max(len(x), sum(batch.states for batch in batches)) > MOST_NUMBERS:
        return None
    if others:
        dummies = [effects.codes[j][:, None] == np.arange(effects.sizes[j]) for j in others]
        x = np.column_stack([x, *dummies])
        x = x[:, identify(_GivenTotals(x, batches).terms(np.zeros(width)).information).kept]
    fit = maximise(_GivenTotals(x, batches), np.pad(start, (0, x.shape[1] - len(start))))
    if not fit.converged:
        return None
    source = np.concatenate([np.resize(batch.rows[0], batch.states) for batch in batches])
    own = None if weights is None else weights[source]
    clustered = cluster_terms(fit.beta, fit.terms, clusters.at(source), method, own, spent=1)
    return replace(clustered, rows=len(x) - effects.sizes[effects.largest])  # each group's total is given


@dataclass(frozen=True)
class _Batch:
    """Equally large groups. `rows` and `y` have shape (size, groups), and `weights` (groups,)."""

    rows: np.ndarray
    y: np.ndarray
    weights: np.ndarray

    @cached_property
    def ones(self) -> np.ndarray:
        """Among each group's first rows, up to and with each row."""
        return self.y.cumsum(axis=0).astype(np.intp)

    @cached_property
    def open(self) -> list[range]:
        """For each n from 1, the numbers a that some group can reach, and that leave row n open: 0 < a < n."""
        most_ones, most_zeros = int(self.ones[-1].max()), len(self.y) - int(self.ones[-1].min())
        return [range(max(1, n - most_zeros), min(most_ones, n - 1) + 1) for n in range(1, len(self.y) + 1)]

    @cached_property
    def states(self) -> int:
        return sum(map(len, self.open)) * self.y.shape[1]

    def fill(
        self, x: np.ndarray, beta: np.ndarray, z: np.ndarray, residual: np.ndarray, curvature: np.ndarray
    ) -> float:
        """The log-likelihood. `x` is (columns, size, groups), and the outputs are ([columns,] states, groups)."""
        eta, totals, groups = np.tensordot(beta, x, 1), self.ones[-1], np.arange(self.y.shape[1])
        log_sum, mean = np.zeros((totals.max() + 1, len(groups))), np.zeros((len(x), totals.max() + 1, len(groups)))
        chance, steps = np.empty(residual.shape), []
        for row, (ones, span) in enumerate(zip(self.open, _spans(map(len, self.open)))):
            if row < totals.max():  # every row so far is a one
                log_sum[row + 1], mean[:, row + 1] = log_sum[row] + eta[row], mean[:, row] + x[:, row]
            same, fewer = slice(ones.start, ones.stop), slice(ones.start - 1, ones.stop - 1)
            log_odds = np.maximum(eta[row] + log_sum[fewer] - log_sum[same], -LARGEST_INDEX)
            chance[span] = 1 / (1 + np.exp(-log_odds))
            z[:, span] = x[:, row, None] + mean[:, fewer] - mean[:, same]
            log_sum[same] += log_odds - np.log(chance[span])
            mean[:, same] += chance[span] * z[:, span]
            passed = np.array(ones)[:, None] == self.ones[row]
            residual[span] = passed * self.weights * (self.y[row] - chance[span])
            steps.append((span, same, fewer))

        reach = np.zeros_like(log_sum)  # the chance of passing through each state, times the group's weight
        reach[totals, groups] = self.weights
        for span, same, fewer in reversed(steps):
            taken = reach[same] * chance[span]
            curvature[span] = taken * (1 - chance[span])
            reach[same] -= taken
            reach[fewer] += taken
        return float(self.weights @ ((self.y * eta).sum(axis=0) - log_sum[totals, groups]))


@dataclass(frozen=True)
class _GivenTotals:
    """The likelihood of all the groups. Its terms have a row for each state."""

    x: np.ndarray
    batches: Sequence[_Batch]

    @cached_property
    def _batched_x(self) -> list[np.ndarray]:
        return [self.x.T.take(batch.rows, axis=1) for batch in self.batches]

    def terms(self, beta: np.ndarray) -> Terms:
        spans = _spans(batch.states for batch in self.batches)
        z, (residual, curvature) = np.empty((len(beta), spans[-1].stop)), np.empty((2, spans[-1].stop))

        def fill(i: int) -> float:
            batch, groups = self.batches[i], self.batches[i].y.shape[1]
            outputs = (each[..., spans[i]].reshape(*each.shape[:-1], -1, groups) for each in (z, residual, curvature))
            return batch.fill(self._batched_x[i], beta, *outputs)

        return Terms(sum(over_columns(fill, range(len(spans)), len(self.x))), z.T, residual, curvature)


def _batches(groups: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> Iterator[_Batch]:
    totals = np.bincount(groups, y)
    for members, rows in by_size(groups):
        kinds = totals[members] if len(members) >= MANY_GROUPS else np.zeros(len(members))
        for kind in np.unique(kinds):
            own = np.ascontiguousarray(rows[kinds == kind].T)
            yield _Batch(own, y[own], np.ones(own.shape[1]) if weights is None else weights[own[0]])


def _spans(lengths: Iterator[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(lengths, initial=0))]
