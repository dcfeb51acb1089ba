"""Fixed effects, absorbed without building their dummies."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evenhand.core.errors import DataError
from evenhand.numerics.grouping import renumber

TOLERANCE = 1e-12  # of the conjugate gradients, relative to the size of the column
MOST_ITERATIONS = 100_000  # a chain of groups needs about one for each link; other designs need far fewer

Dropped = dict[tuple[int, bool], tuple[int, int]]


@dataclass(frozen=True)
class FixedEffects:
    """Each row's group, numbered from zero, in each of some fixed effects; and how many groups each has."""

    codes: tuple[np.ndarray, ...]
    sizes: tuple[int, ...]

    @classmethod
    def of(cls, codes: Sequence[np.ndarray]) -> "FixedEffects":
        numbered = [renumber(each) for each in codes]
        return cls(tuple(groups for _, groups in numbered), tuple(len(ids) for ids, _ in numbered))

    @property
    def largest(self) -> int:
        """The index of the effect with most groups."""
        return int(np.argmax(self.sizes))

    def beside_largest(self) -> list[int]:
        """The indices of the effects that add to the largest: those that vary within its groups."""
        return [j for j, codes in enumerate(self.codes) if not same_within(self.codes[self.largest], codes)]

    def projection(self, weights: np.ndarray | None) -> Callable[[np.ndarray], np.ndarray]:
        """From a column v to its weighted least-squares fit on the dummies.

        Let A be the dummies of the largest effect, whose fit is a mean in each group, and B those of the others. Then
        B's coefficients solve (B'WB - C' (A'WA)^-1 C) b = B'Wv - C' (A'WA)^-1 A'Wv, where C = A'WB. That system is
        sparse, and singular but consistent, so conjugate gradients solve it (Abowd, Creecy and Kramarz 2002).
        """
        first = self.codes[self.largest]
        totals = np.bincount(first, weights)

        def means(values: np.ndarray) -> np.ndarray:
            return np.bincount(first, values if weights is None else values * weights) / totals

        if len(self.codes) == 1:
            return lambda values: means(values).take(first)
        from scipy import sparse
        from scipy.sparse.linalg import LinearOperator, cg

        w = np.ones(len(first)) if weights is None else weights
        others = [_dummies(codes) for j, codes in enumerate(self.codes) if j != self.largest]
        b = sparse.hstack(others, format="csr")
        weighted = sparse.diags_array(w) @ b
        inner, c = (b.T @ weighted).tocsr(), (_dummies(first).T @ weighted).tocsr()
        scale = inner.diagonal() ** -0.5  # to a unit diagonal, so that small groups converge with large ones

        def times(vector: np.ndarray) -> np.ndarray:
            scaled = scale * vector
            return scale * (inner @ scaled - (c @ scaled / totals) @ c)

        system = LinearOperator(inner.shape, times, dtype=float)

        def fit(values: np.ndarray) -> np.ndarray:
            own = means(values)
            right, size = scale * ((w * values) @ b - own @ c), np.sqrt(w @ values**2)
            solution, failed = cg(system, right, rtol=0, atol=TOLERANCE * size, maxiter=MOST_ITERATIONS)
            if failed:
                raise DataError("The fixed effects are too weakly linked to be told apart. Absorb fewer of them.")
            return (own - c @ (scale * solution) / totals).take(first) + b @ (scale * solution)

        return fit

    def across(self, ways: Sequence[np.ndarray]) -> "FixedEffects":
        """The effects that cut across clusters. One whose groups lie within them costs a clustered variance nothing."""
        kept = [j for j, codes in enumerate(self.codes) if not any(same_within(codes, way) for way in ways)]
        return FixedEffects(tuple(self.codes[j] for j in kept), tuple(self.sizes[j] for j in kept))

    def rank(self) -> int:
        """The parameters that the fixed effects spend.

        Two effects have one redundant dummy for each connected set of their groups (Abowd, Creecy and Kramarz 2002).
        Each further effect is given as many as it has with any one before it, which may count too few.
        """
        redundant = 0
        for j, codes in enumerate(self.codes[1:], 1):
            redundant += max(_connected_sets(earlier, codes) for earlier in self.codes[:j])
        return sum(self.sizes) - redundant


def uninformative(codes: Sequence[np.ndarray], y: np.ndarray, family: str) -> tuple[np.ndarray, Dropped]:
    """Which rows to keep: not those of a group with one row, or of one whose effect would be infinite.

    Such rows say nothing of the coefficients, and would inflate the count of clusters (Correia 2015). Leaving some out
    can expose more, so this repeats until there are none.

    Returns
    -------
    keep, dropped
        For each effect's index, and whether the groups had one row: the number of those groups, and of their rows.
    """
    keep, dropped = np.ones(len(y), bool), defaultdict[tuple[int, bool], tuple[int, int]](lambda: (0, 0))
    rows: np.ndarray | slice = slice(None)
    settled, j = 0, 0
    while settled < len(codes):
        groups = codes[j][rows]
        sizes = np.bincount(groups)
        single, alike = sizes == 1, np.zeros(len(sizes), bool)
        if family != "linear":
            totals = np.bincount(groups, y[rows])
            alike = (sizes > 1) & ((totals == 0) | ((totals == sizes) & (family == "logit")))
        settled += 1
        if (gone := single | alike).any():
            for is_single, mask in ((True, single), (False, alike)):
                earlier_groups, earlier_rows = dropped[j, is_single]
                dropped[j, is_single] = earlier_groups + int(mask.sum()), earlier_rows + int(sizes[mask].sum())
            keep[rows] = ~gone[groups]
            rows, settled = np.flatnonzero(keep), 1
        j = (j + 1) % len(codes)
    return keep, dict(dropped)


def same_within(groups: np.ndarray, values: np.ndarray) -> bool:
    """Whether the rows of each group share one value, such as their cluster."""
    if np.array_equal(groups, values):  # the usual case, and five times as quick to see
        return True
    value_of = np.empty(int(groups.max()) + 1, values.dtype)
    value_of[groups] = values
    return np.array_equal(value_of.take(groups), values)


def _dummies(codes: np.ndarray) -> Any:
    from scipy import sparse

    return sparse.csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))


def _connected_sets(first: np.ndarray, second: np.ndarray) -> int:
    """The components of the graph in which each row links its group of one effect to its group of the other."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    offset = int(first.max()) + 1
    nodes = offset + int(second.max()) + 1
    links = sparse.coo_array((np.ones(len(first), bool), (first, second + offset)), shape=(nodes, nodes))
    return int(connected_components(links, directed=False)[0])
