"""Rows in groups: numbering, counting, splitting and summing."""

from collections.abc import Iterator

import numpy as np

from evenhand.numerics.threads import over_columns

CHUNK = 32_768  # rows of a narrow matrix that stay in cache
FIRST_ROWS = 512


def group_sums(rows: np.ndarray, values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """The sum of `values` times each column within each group: shape (columns, count)."""
    sums = np.empty((rows.shape[1], count))

    def fill(j: int) -> None:
        sums[j] = np.bincount(groups, rows[:, j] * values, count)

    over_columns(fill, range(rows.shape[1]), len(rows))
    return sums


def renumber(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Distinct non-negative integers in order, and each code's place among them."""
    if not len(codes) or (top := int(codes.max())) > 8 * len(codes) + 1024:
        return np.unique(codes, return_inverse=True)
    present = np.zeros(top + 1, bool)
    present[codes] = True
    found = np.flatnonzero(present)
    if len(found) == top + 1 - found[0]:
        return found, codes - found[0] if found[0] else codes
    return found, (np.cumsum(present) - 1)[codes]


def tally(codes: np.ndarray, count: int) -> np.ndarray:
    """How many rows have each code from 0 to `count` - 1. Other codes, which must be -1, are not counted."""
    return np.bincount(codes + 1, minlength=count + 1)[1:]


def occurring(codes: np.ndarray, count: int) -> np.ndarray:
    """The codes from 0 to `count` - 1 that some row has. The first rows usually show that they all do."""
    return np.arange(count) if tally(codes[:FIRST_ROWS], count).all() else np.flatnonzero(tally(codes, count))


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


def starts_of(groups: np.ndarray) -> np.ndarray:
    """The first row of each run of equal codes."""
    return np.append(0, np.flatnonzero(groups[1:] != groups[:-1]) + 1)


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
