"""Design matrices: dense, or held as level codes so that dummies are never built."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations

import numpy as np

from evenhand.core import limits
from evenhand.numerics.grouping import CHUNK, group_sums
from evenhand.numerics.threads import over_columns

PIECE = 65_536  # rows of a single column that stay in cache
LONGEST_RUN = 256  # combinations of merged factors; a table of two such still stays in cache


def gram(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """X'WX, in chunks that stay in cache."""
    total = np.zeros((rows.shape[1],) * 2)
    for start in range(0, len(rows), CHUNK):
        block = rows[start : start + CHUNK]
        total += (block.T * weights[start : start + CHUNK]) @ block
    return total


def check_size(rows: int, columns: int) -> None:
    """Refuse a model too large to hold."""
    limits.check(columns, limits.COEFFICIENTS, "coefficients", "Use fewer attributes, levels or interactions.")
    limits.check(rows * columns, limits.MATRIX, "numbers in the model's working array", "Analyse fewer rows at once.")


@dataclass(frozen=True)
class _Run:
    """Neighbouring factors as one, with the `indicators` that each code stands for among the design's `columns`."""

    codes: np.ndarray
    indicators: np.ndarray
    columns: slice

    @property
    def size(self) -> int:
        return len(self.indicators)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """The sum of `values` at each code."""
        sums = np.zeros(self.size)
        for rows in _pieces(len(values)):
            np.add.at(sums, self.codes[rows].astype(np.intp), values[rows])
        return sums

    def table(self, other: "_Run", weights: np.ndarray | None) -> np.ndarray:
        """The weight of the rows at each pair of codes."""
        table = np.zeros((self.size, other.size))
        for rows in _pieces(len(self.codes)):
            cells = np.multiply(self.codes[rows], other.size, dtype=np.intp)
            cells += other.codes[rows]
            np.add.at(table.ravel(), cells, 1.0 if weights is None else weights[rows])
        return table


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

    @property
    def height(self) -> int:
        return len(self.factors[0])

    @cached_property
    def _runs(self) -> list[_Run]:
        """Counting pairs of three merged factors is far less work than counting pairs of nine."""
        most = min(LONGEST_RUN, self.height**0.5)  # so that a table of two has no more cells than there are rows
        members: list[list[int]] = []
        for f, size in enumerate(self.sizes):
            if members and math.prod(self.sizes[each] for each in members[-1]) * size <= most:
                members[-1].append(f)
            else:
                members.append([f])
        return [self._merged(own[0], own[-1] + 1) for own in members]

    def _merged(self, first: int, stop: int) -> _Run:
        codes = self.factors[first].astype(np.int16 if stop > first + 1 else self.factors[first].dtype)
        for f in range(first + 1, stop):
            codes *= self.sizes[f]
            codes += self.factors[f]
        return _Run(codes, _indicators(*self.sizes[first:stop]), slice(self.starts[first], self.starts[stop]))

    @cached_property
    def _unweighted(self) -> np.ndarray:
        return self._cross_products(None)

    def gram(self, weights: np.ndarray | None = None) -> np.ndarray:
        """X'WX from counts of pairs of levels."""
        return self._unweighted if weights is None else self._cross_products(weights)

    def counts(self) -> np.ndarray:
        """The rows at each level of each factor."""
        return np.diag(self._unweighted)[: self.starts[-1]].astype(int)

    def _cross_products(self, weights: np.ndarray | None) -> np.ndarray:
        check_size(1, self.width)
        runs, total = self._runs, np.zeros((self.width, self.width))
        pairs = list(combinations(range(len(runs)), 2))
        tables = over_columns(lambda pair: runs[pair[0]].table(runs[pair[1]], weights), pairs, self.height)
        margins = {} if pairs else {0: np.bincount(runs[0].codes, weights, runs[0].size)}
        for (i, j), table in zip(pairs, tables):
            block = runs[i].indicators.T @ table @ runs[j].indicators
            total[runs[i].columns, runs[j].columns], total[runs[j].columns, runs[i].columns] = block, block.T
            if i not in margins:
                margins[i] = table.sum(axis=1)
            if j not in margins:
                margins[j] = table.sum(axis=0)
        for i, run in enumerate(runs):
            total[run.columns, run.columns] = (run.indicators.T * margins[i]) @ run.indicators
        for j, values in enumerate(self.numeric, self.starts[-1]):
            total[j] = total[:, j] = self.project(values if weights is None else values * weights)
        return total

    def project(self, values: np.ndarray) -> np.ndarray:
        """X'v."""
        sums = over_columns(lambda run: run.sums(values) @ run.indicators, self._runs, self.height)
        return np.concatenate([*sums, [column @ values for column in self.numeric]])

    def residuals(self, y: np.ndarray, beta: np.ndarray) -> np.ndarray:
        """y - X beta."""
        rest, effects = np.empty(self.height), [run.indicators @ beta[run.columns] for run in self._runs]

        def subtract(rows: slice) -> None:
            rest[rows] = y[rows]
            for run, effect in zip(self._runs, effects):
                rest[rows] -= effect.take(run.codes[rows])
            for slope, values in zip(beta[self.starts[-1] :], self.numeric):
                rest[rows] -= slope * values[rows]

        over_columns(subtract, _pieces(self.height), self.height)
        return rest

    def group_sums(self, columns: np.ndarray, values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
        """As the function of this name, for the given columns, which are in order. Every group must have a row."""
        sums = np.empty((len(columns), count))
        levels = columns[columns < self.starts[-1]]

        def fill(piece: tuple[slice, slice]) -> None:
            rows, members = piece
            table = np.zeros((members.stop - members.start, self.starts[-1]))
            row_of_table = (groups[rows] - members.start) * table.shape[1]
            for start, codes in zip(self.starts, self.factors):
                np.add.at(table.ravel()[start:], row_of_table + codes[rows], values[rows])
            sums[: len(levels), members] = table.T[levels]

        over_columns(fill, _pieces_of_groups(groups, count), self.height)
        for j in range(len(levels), len(columns)):
            sums[j] = np.bincount(groups, self.numeric[columns[j] - self.starts[-1]] * values, count)
        return sums

    def dense(self, columns: np.ndarray) -> np.ndarray:
        """The given columns as an array."""
        check_size(self.height, len(columns))
        matrix = np.empty((self.height, len(columns)), order="F")
        for j, (column, f) in enumerate(zip(columns, np.searchsorted(self.starts, columns, side="right") - 1)):
            offset = column - self.starts[f]
            matrix[:, j] = self.numeric[offset] if f == len(self.factors) else self.factors[f] == offset
        return matrix


@dataclass(frozen=True)
class Dense:
    """A design held as an array, with a column for each coefficient."""

    x: np.ndarray

    def array(self) -> np.ndarray:
        return self.x

    def group_sums(self, values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
        """X'v within each group: shape (coefficients, groups)."""
        return group_sums(self.x, values, groups, count)

    def times(self, b: np.ndarray) -> np.ndarray:
        """X b for each row of `b`: shape (len(b), rows)."""
        return b @ self.x.T

    def reach(self, b: np.ndarray) -> np.ndarray:
        """For each row of `b`, the largest size of an entry of X b."""
        chunks = (self.x[start : start + CHUNK] for start in range(0, len(self.x), CHUNK))
        return np.max(over_columns(lambda x: np.abs(b @ x.T).max(axis=1), chunks, len(self.x)), axis=0)


@dataclass(frozen=True)
class CodedColumns:
    """Some `columns` of a coded design, one for each coefficient. Its methods are those of `Dense`."""

    coded: Coded
    columns: np.ndarray

    def array(self) -> np.ndarray:
        return self.coded.dense(self.columns)

    def group_sums(self, values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
        return self.coded.group_sums(self.columns, values, groups, count)

    def times(self, b: np.ndarray) -> np.ndarray:
        whole, starts = self._padded(b), self.coded.starts
        total = np.zeros((len(b), self.coded.height))
        for start, codes in zip(starts, self.coded.factors):
            total += whole[:, start:].take(codes, axis=1)
        for slopes, values in zip(whole.T[starts[-1] :], self.coded.numeric):
            total += np.outer(slopes, values)
        return total

    def reach(self, b: np.ndarray) -> np.ndarray:
        """A bound, from the least and the greatest term that each factor and each numeric column can add."""
        whole, starts = self._padded(b), self.coded.starts
        levels, slopes = whole[:, : starts[-1]], whole[:, starts[-1] :]
        low, high = (end.reduceat(levels, starts[:-1], axis=1).sum(axis=1) for end in (np.minimum, np.maximum))
        ends = [slopes * end for end in self._numeric_ranges]
        return np.maximum(high + np.maximum(*ends).sum(axis=1), -low - np.minimum(*ends).sum(axis=1))

    def _padded(self, b: np.ndarray) -> np.ndarray:
        whole = np.zeros((len(b), self.coded.width))
        whole[:, self.columns] = b
        return whole

    @cached_property
    def _numeric_ranges(self) -> tuple[np.ndarray, np.ndarray]:
        numeric = self.coded.numeric
        return np.array([values.min() for values in numeric]), np.array([values.max() for values in numeric])


Design = Dense | CodedColumns


@lru_cache(16)
def _indicators(*sizes: int) -> np.ndarray:
    """A row for each combination of levels, in dictionary order, with a column for each level of each factor."""
    return np.hstack([np.eye(size)[codes.ravel()] for size, codes in zip(sizes, np.indices(sizes))])


def _pieces(rows: int) -> list[slice]:
    return [slice(start, start + PIECE) for start in range(0, rows, PIECE)]


def _pieces_of_groups(groups: np.ndarray, count: int) -> list[tuple[slice, slice]]:
    """Runs of rows that stay in cache, each with the groups that it holds whole. Unordered groups give one run."""
    if len(groups) <= PIECE or (groups[1:] < groups[:-1]).any():
        return [(slice(None), slice(0, count))]
    firsts = np.append(np.unique(groups[::PIECE]), count)
    rows = np.searchsorted(groups, firsts)
    return [(slice(*rows[i : i + 2]), slice(*firsts[i : i + 2])) for i in range(len(firsts) - 1)]
