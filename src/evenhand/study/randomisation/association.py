"""Whether two factors were drawn independently, when a respondent's rows may not be independent draws."""

import numpy as np
from scipy.special import chdtrc

from evenhand.core import limits
from evenhand.numerics.design import Coded
from evenhand.numerics.grouping import renumber
from evenhand.study.columns import Factor
from evenhand.study.sample import Attribute, Rows

# Clustering only makes the test more cautious, so it is not worth its cost for a table that is further from failing.
WORTH_CLUSTERING = 0.2
QUARTILES = 4
WORTH_TESTING = 3.2  # standard errors; a level that leans less could not fail a test at 1 in 1,000 alone


def classes(attribute: Attribute, rows: Rows) -> np.ndarray:
    """A factor's codes, or a numeric attribute's quartiles."""
    if isinstance(attribute, Factor):
        return attribute.codes[rows]
    values = attribute.values[rows]
    edges = np.unique(np.quantile(values, np.linspace(0, 1, QUARTILES + 1))) if len(values) else values
    return np.searchsorted(edges[:-1] if len(edges) == 2 else edges[1:-1], values)


def may_lean(design: Coded, places: np.ndarray) -> bool:
    """A quick look at all factors at once: whether any level's mean place is far from that of all rows."""
    centred = places - places.mean()
    share = design.counts() / len(places)
    error = np.sqrt(share * (1 - share) * (centred @ centred))
    return bool(((np.abs(design.project(centred)) > WORTH_TESTING * error) & (share < 1)).any())


def independence_p(first: np.ndarray, second: np.ndarray, clusters: np.ndarray) -> float:
    """The p-value of Pearson's test, or of its clustered form if that is larger.

    With shares p and q, a row in cell (i, j) adds (1[i] - p)(1[j] - q)' / sqrt(n p q') to a table whose squares sum to
    Pearson's X^2. If V is the covariance of that table from the clusters' sums, X^2 is nearly a multiple tr(V^2)/tr(V)
    of a chi-square with tr(V)^2/tr(V^2) degrees of freedom (Rao and Scott 1981).
    """
    first, second, clusters = (renumber(codes.astype(np.intp))[1] for codes in (first, second, clusters))
    if not len(first) or not first.any() or not second.any():
        return 1.0
    rows, columns, count = (int(codes.max()) + 1 for codes in (first, second, clusters))
    cell = first * columns + second
    counts = np.bincount(cell, minlength=rows * columns).reshape(rows, columns)
    p, q = counts.sum(axis=1) / len(cell), counts.sum(axis=0) / len(cell)
    expected = len(cell) * np.outer(p, q)
    statistic = ((counts - expected) ** 2 / expected).sum()
    plain = float(chdtrc((rows - 1) * (columns - 1), statistic))
    if plain > WORTH_CLUSTERING or count == len(cell) or count < 2:
        return plain
    if count * counts.size > limits.MATRIX // 10:  # pooled clusters are clusters too
        count = max(limits.MATRIX // 10 // counts.size, 2)
        clusters = clusters % count

    sums = np.bincount(clusters * counts.size + cell, minlength=count * counts.size).reshape(count, rows, columns)
    centred = sums - p[:, None] * sums.sum(axis=1, keepdims=True)
    centred -= q * centred.sum(axis=2, keepdims=True)
    scores = (centred / np.sqrt(expected)).reshape(count, -1)
    scores -= scores.mean(axis=0)
    own = (scores**2).sum(axis=1)
    products = scores @ scores.T if count < counts.size else scores.T @ scores
    trace = own.sum() * count / (count - 1)
    # A cluster's product with itself would overstate tr(V^2) where the cells are many and the clusters few.
    trace_of_square = max((products**2).sum() - own @ own, trace**2 / counts.size)
    if trace < 1e-9:  # every cluster has the same table
        return plain
    return max(plain, float(chdtrc(trace**2 / trace_of_square, statistic * trace / trace_of_square)))
