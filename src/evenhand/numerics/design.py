"""Design matrices: dense, or held as level codes so that dummies are never built."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.core import limits

CHUNK = 32_768


def gram(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """X'WX, in chunks that stay in cache."""
    total = np.zeros((rows.shape[1],) * 2)
    for start in range(0, len(rows), CHUNK):
        block = rows[start : start + CHUNK]
        total += (block.T * weights[start : start + CHUNK]) @ block
    return total


def group_sums(rows: np.ndarray, values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """The sum of `values` times each column within each group: shape (columns, count)."""
    sums = np.empty((rows.shape[1], count))
    for j in range(rows.shape[1]):
        sums[j] = np.bincount(groups, rows[:, j] * values, count)
    return sums


def renumber(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Distinct non-negative integers in order, and each code's place among them."""
    if not len(codes) or codes.max() > 8 * len(codes) + 1024:
        return np.unique(codes, return_inverse=True)
    present = np.bincount(codes) > 0
    return np.flatnonzero(present), codes if present.all() else (np.cumsum(present) - 1)[codes]


def cross(*codes: np.ndarray) -> np.ndarray:
    """One code for each combination that occurs, numbered in dictionary order."""
    combined = codes[0].astype(np.intp, copy=False)
    for more in codes[1:]:
        combined = renumber(combined * (int(more.max()) + 1) + more)[1]
    return combined


def first_rows(codes: np.ndarray) -> np.ndarray:
    """The first row of each code."""
    first = np.zeros(int(codes.max()) + 1, np.intp)
    first[codes[::-1]] = np.arange(len(codes) - 1, -1, -1)
    return first


def split(codes: np.ndarray, count: int) -> list[np.ndarray]:
    """The rows of each code, in order."""
    order = np.argsort(codes.astype(np.uint16) if count < 2**16 else codes, kind="stable")
    return np.split(order, np.cumsum(np.bincount(codes, minlength=count))[:-1])


def by_size(groups: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of equally large groups: their numbers (g,) and their rows (g, size)."""
    sizes = np.bincount(groups)
    order, starts = np.argsort(groups, kind="stable"), np.cumsum(sizes) - sizes
    for size in np.unique(sizes[sizes > 0]):
        members = np.flatnonzero(sizes == size)
        step = max(1, CHUNK // size)
        for start in range(0, len(members), step):
            batch = members[start : start + step]
            yield batch, order[starts[batch, None] + np.arange(size)]


def check_size(rows: int, columns: int) -> None:
    """Refuse a model too large to hold."""
    limits.check(columns, limits.COEFFICIENTS, "coefficients", "Use fewer attributes, levels or interactions.")
    limits.check(rows * columns, limits.MATRIX, "numbers in the model's working array", "Analyse fewer rows at once.")


@dataclass(frozen=True)
class Coded:
    """A design whose columns are one indicator for every level of every factor, then the numeric columns."""

    factors: Sequence[np.ndarray]
    sizes: Sequence[int]
    numeric: Sequence[np.ndarray] = ()

    @cached_property
    def starts(self) -> np.ndarray:
        """The first column of each factor, then of the numeric columns."""
        return np.concatenate([[0], np.cumsum(self.sizes)]).astype(np.intp)

    @property
    def width(self) -> int:
        return int(self.starts[-1]) + len(self.numeric)

    @cached_property
    def _merged(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Runs of factors as one code each, with the design row that each code stands for.

        Counting pairs of three merged factors is far less work than counting pairs of nine.
        """
        most = min(256, len(self.factors[0]) ** 0.5)
        merged: list[tuple[np.ndarray, np.ndarray]] = []
        for codes, size, start in zip(self.factors, self.sizes, self.starts):
            rows = np.eye(size, self.width, start)
            if merged and len(merged[-1][1]) * size <= most:
                before, earlier = merged.pop()
                before *= size
                before += codes.astype(np.uint16)
                merged.append((before, (earlier[:, None] + rows).reshape(-1, self.width)))
            else:
                merged.append((codes.astype(np.uint16), rows))
        return [(codes.astype(np.intp), rows) for codes, rows in merged]

    def gram(self, weights: np.ndarray | None = None) -> np.ndarray:
        """X'WX from counts of pairs of levels."""
        total = np.zeros((self.width, self.width))
        for i, (codes, rows) in enumerate(self._merged):
            total += (rows.T * np.bincount(codes, weights, len(rows))) @ rows
            for other, other_rows in self._merged[:i]:
                pairs = codes * len(other_rows)
                pairs += other
                table = np.bincount(pairs, weights, len(rows) * len(other_rows)).reshape(len(rows), -1)
                block = rows.T @ table @ other_rows
                total += block + block.T
        for j, values in enumerate(self.numeric, self.starts[-1]):
            total[j] = total[:, j] = self.project(values if weights is None else values * weights)
        return total

    def project(self, values: np.ndarray) -> np.ndarray:
        """X'v."""
        total = np.zeros(self.width)
        for codes, rows in self._merged:
            total += np.bincount(codes, values, len(rows)) @ rows
        total[self.starts[-1] :] = [column @ values for column in self.numeric]
        return total

    def counts(self) -> np.ndarray:
        """The rows at each level of each factor."""
        return np.sum([np.bincount(codes, None, len(rows)) @ rows for codes, rows in self._merged], axis=0).astype(int)

    def predict(self, beta: np.ndarray) -> np.ndarray:
        """X beta."""
        total = np.zeros(len(self.factors[0]))
        for codes, rows in self._merged:
            total += (rows @ beta).take(codes)
        for slope, values in zip(beta[self.starts[-1] :], self.numeric):
            total += slope * values
        return total

    def group_sums(self, columns: np.ndarray, values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
        """As the function of this name, for the given columns, which are in order."""
        sums = np.empty((len(columns), count))
        edges = np.searchsorted(columns, self.starts)
        for f, (codes, size) in enumerate(zip(self.factors, self.sizes)):
            cells = np.multiply(codes, count, dtype=np.intp)
            cells += groups
            table = np.bincount(cells, values, size * count).reshape(size, count)
            here = slice(edges[f], edges[f + 1])
            table.take(columns[here] - self.starts[f], axis=0, out=sums[here], mode="clip")
        for j in range(edges[-1], len(columns)):
            sums[j] = np.bincount(groups, self.numeric[columns[j] - self.starts[-1]] * values, count)
        return sums

    def dense(self, columns: np.ndarray) -> np.ndarray:
        """The given columns as an array."""
        check_size(len(self.factors[0]), len(columns))
        matrix = np.empty((len(self.factors[0]), len(columns)), order="F")
        for j, (column, f) in enumerate(zip(columns, np.searchsorted(self.starts, columns, side="right") - 1)):
            offset = column - self.starts[f]
            matrix[:, j] = self.numeric[offset] if f == len(self.factors) else self.factors[f] == offset
        return matrix
