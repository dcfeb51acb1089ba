"""A fit row by row, and its scores summed within clusters, also those that cut across choice sets or blocks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evenhand.numerics.design import Design
from evenhand.numerics.grouping import cross, first_rows, group_sums


@dataclass(frozen=True)
class Residuals:
    """A fit row by row: its score is X' values, and its information X' diag(curvature) X.

    Attributes
    ----------
    curvature, weights
        None stands for ones. `values` and `curvature` include the sampling `weights`.
    outcome
        Of a linear fit; None for any other.
    """

    design: Design
    values: np.ndarray
    curvature: np.ndarray | None
    weights: np.ndarray | None
    outcome: np.ndarray | None

    @cached_property
    def root(self) -> np.ndarray:
        """Rows R such that R'R is the information."""
        x = self.design.array()
        return x if self.curvature is None else x * np.sqrt(self.curvature)[:, None]

    def dispersion(self) -> float:
        """The residual variance of a linear fit; 1 for any other."""
        if self.outcome is None:
            return 1.0
        if self.curvature is None:
            return float(self.values @ self.values) / len(self.values)
        return float((self.values**2 / np.maximum(self.curvature, 1e-300)).sum() / self.curvature.sum())


def cuts_across(groups: np.ndarray, sets: np.ndarray | None) -> bool:
    """Whether some set has rows in several clusters."""
    return sets is not None and bool((groups != groups[first_rows(sets)][sets]).any())


def net_of_names(residuals: Residuals, ways: Sequence[np.ndarray], blocks: np.ndarray) -> Residuals:
    """Residuals less the mean of their cluster (a name) in the way that cuts blocks finest, at their full variance.

    Where every document gets every name, the names' effects cancel within a document. The intersection must then
    not subtract them, since only one way has counted them.
    """
    names = max(ways, key=lambda groups: cross(blocks, groups).max())
    size = np.bincount(names)[names]
    centred = residuals.values - np.bincount(names, residuals.values)[names] / size
    values = np.where(size > 1, centred * np.sqrt(size / np.maximum(size - 1, 1)), residuals.values)
    return replace(residuals, values=values)


def cluster_scores(residuals: Residuals, groups: np.ndarray, count: int, sets: np.ndarray | None) -> np.ndarray:
    """Each cluster's score: shape (coefficients, clusters).

    What one name gains, its rivals lose. So a way that cuts across the choice `sets` is scored on each row's
    difference from the curvature-weighted mean of the others in its set. Centring within blocks makes rivals too.

    A linear fit leaves the effects of the rivals' attributes in the residuals, which gives every row's score the same
    mean. That is no variance between clusters, so it is taken out.
    """
    if sets is None or not cuts_across(groups, sets):
        return residuals.design.group_sums(residuals.values, groups, count)
    scores = group_sums(against_rivals(residuals, sets)[0], residuals.values, groups, count)
    sizes = np.bincount(groups, residuals.curvature, count)
    return scores - np.outer(scores.sum(axis=1), sizes / sizes.sum())


def against_rivals(residuals: Residuals, sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row less the mean of the others in its set, and the weight w v / (w + v) of that difference.

    Here w is the row's curvature, and v that of the others together.
    """
    x = residuals.design.array()
    weight = np.ones(len(x)) if residuals.curvature is None else residuals.curvature
    rivals_sum = group_sums(x, weight, sets, int(sets.max()) + 1).T[sets] - x * weight[:, None]
    rivals_weight = np.maximum(np.bincount(sets, weight)[sets] - weight, 1e-12)
    return x - rivals_sum / rivals_weight[:, None], weight * rivals_weight / (weight + rivals_weight)
