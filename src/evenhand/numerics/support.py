"""What an estimate rests on: which rows, how many clusters, and whether their outcome varied.

To first order, the error of a contrast c of a fit with information H is the sum over rows of (x_i' b) r_i, where
b = H^-1 c and r_i is the row's weighted residual. The rows with the largest positive x_i' b, and those with the largest
negative ones, are the contrast's two *sides*: for a level's effect, the profiles with that level and those with the
reference. A study may be large while a side is small, and the residuals of a small side understate its variance.

If cluster g holds q_g of a side's variance under the model, the side has (sum q_g)^2 / sum q_g^2 effective clusters
(Carter, Schnepel and Steigerwald 2017).
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from evenhand.numerics.design import Design

# A row belongs to a side if its weight is at least this part of the side's largest. The rest only adjust for
# imbalance in the covariates, with weights that are smaller by far.
SIDE_WEIGHT = 0.25
# A side with less of the variance than this cannot mislead, whatever its own error.
MATERIAL_SHARE = 0.1
# With this many expected events, and as many non-events, a normal interval for a rate is sound.
AMPLE_EVENTS = 20
# A variance under this part of what the pooled residuals imply suggests a side whose outcome hardly varied.
SUSPICIOUS_VARIANCE = 0.25
BLOCK = 2**21  # numbers in one working array


@dataclass(frozen=True)
class Sides:
    """Sides of some estimates. Each array has an entry for each side.

    Attributes
    ----------
    owner
        The index of the estimate.
    share
        The side's part of the estimate's variance, were the rows independent and alike.
    rows, clusters
        How many the side has.
    effective
        Its effective number of clusters.
    weight
        The estimate's derivative in the side's mean outcome.
    mean, variance
        That mean and its clustered variance; not-a-number unless the fit is linear.
    varied
        False if the fit is linear and the side's rows all had one outcome.
    binary
        Whether the fit is linear in an outcome of 0 or 1.
    """

    owner: np.ndarray
    share: np.ndarray
    rows: np.ndarray
    clusters: np.ndarray
    effective: np.ndarray
    weight: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    varied: np.ndarray
    binary: np.ndarray

    @classmethod
    def joined(cls, parts: "list[Sides]") -> "Sides":
        if not parts:
            return NO_SIDES
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))

    def __len__(self) -> int:
        return len(self.owner)

    def where(self, mask: np.ndarray) -> "Sides":
        return Sides(*(getattr(self, each.name)[mask] for each in fields(self)))

    def total(self, values: np.ndarray, estimates: int) -> np.ndarray:
        """The sum of `values` over each estimate's sides."""
        return np.bincount(self.owner, values, estimates)


NO_SIDES = Sides(np.empty(0, np.intp), *np.empty((7, 0)), *np.empty((2, 0), bool))


@dataclass(frozen=True)
class Support:
    """The rows of one fit.

    Attributes
    ----------
    outcome
        Of a linear fit; None for any other.
    curvature, weights
        Each row's weight in the information, and its sampling weight. None stands for ones.
    groups
        For each way of clustering, each row's cluster, numbered from zero.
    dispersion
        The mean squared residual, in units of the curvature.
    """

    design: Design
    outcome: np.ndarray | None
    curvature: np.ndarray | None
    weights: np.ndarray | None
    groups: tuple[np.ndarray, ...]
    dispersion: float

    @cached_property
    def binary(self) -> bool:
        return self.outcome is not None and bool(((self.outcome == 0) | (self.outcome == 1)).all())

    def doubtful(self, b: np.ndarray, modelled: np.ndarray, variance: np.ndarray, ample: float) -> np.ndarray:
        """Which contrasts may rest on under `ample` clusters, or on few events. This costs far less than `sides`.

        Parameters
        ----------
        b
            H^-1 c for each contrast: shape (contrasts, coefficients).
        modelled, variance
            Each contrast's c' H^-1 c, and its clustered variance.
        """
        least_rows = modelled / np.maximum(self.design.reach(b) ** 2, 1e-300)
        few_clusters = least_rows < ample * self._heaviest_cluster
        if self.outcome is None:
            return few_clusters & (modelled > 0)
        few_events = least_rows * self.dispersion < AMPLE_EVENTS
        few_events |= variance < SUSPICIOUS_VARIANCE * self.dispersion * modelled
        return (few_clusters | (few_events.any() and self.binary) & few_events) & (modelled > 0)

    def sides(self, b: np.ndarray) -> tuple[Sides, np.ndarray]:
        """The sides of each contrast, and the effective number of clusters behind the whole of it."""
        parts, effective = [], np.empty(len(b))
        step = max(1, BLOCK // len(self.groups[0]))
        for start in range(0, len(b), step):
            row_weights = self.design.times(b[start : start + step])
            variances = row_weights**2 if self._noise is None else row_weights**2 * self._noise
            owners, rows = np.indices(variances.shape).reshape(2, -1)
            effective[start : start + step] = self._count(owners, rows, variances.ravel(), len(variances))[1]
            for signed in (row_weights, -row_weights):
                largest = signed.max(axis=1, keepdims=True)
                inside = (signed >= SIDE_WEIGHT * largest) & (largest > 1e-6 * np.abs(signed).max(axis=1)[:, None])
                side = self._side(inside, row_weights, variances)
                parts.append(replace(side, owner=side.owner + start))
        return Sides.joined(parts), effective

    @cached_property
    def _noise(self) -> np.ndarray | None:
        """The variance of each row's weighted residual, under the model and up to the dispersion."""
        if self.curvature is None or self.weights is None:
            return self.curvature
        return self.curvature * self.weights / self.weights.mean()

    @cached_property
    def _heaviest_cluster(self) -> float:
        return max(float(np.bincount(groups, self._noise).max()) for groups in self.groups)

    def _side(self, inside: np.ndarray, row_weights: np.ndarray, variances: np.ndarray) -> Sides:
        """One side of each contrast that has it. The arguments have shape (contrasts, rows)."""
        present = np.flatnonzero(inside.any(axis=1))
        owner, rows = np.nonzero(inside[present])
        count, at = len(present), (present[owner], rows)
        clusters, effective = self._count(owner, rows, variances[at], count)
        share = np.bincount(owner, variances[at], count) / variances[present].sum(axis=1)
        pull = row_weights[at] if self.weights is None else row_weights[at] * self.weights[rows]
        weight = np.bincount(owner, pull, count)
        mean, variance = np.full((2, count), np.nan)
        varied = np.ones(count, bool)
        if self.outcome is not None:
            y = self.outcome[rows]
            mean = np.bincount(owner, pull * y, count) / weight
            deviations = self._by_cluster(self.groups[0], owner, rows, pull * (y - mean[owner]), count)
            variance = (deviations**2).sum(axis=1) / weight**2 * effective / np.maximum(effective - 1, 0.1)
            first = y[np.searchsorted(owner, np.arange(count))]
            varied = np.bincount(owner, y != first[owner], count) > 0
        sizes, binary = np.bincount(owner, minlength=count), np.full(count, self.binary)
        return Sides(present, share, sizes, clusters, effective, weight, mean, variance, varied, binary)

    def _count(
        self, owner: np.ndarray, rows: np.ndarray, variances: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The clusters that hold each owner's variance, and their effective number; of two ways, the fewer."""
        tables = [self._by_cluster(groups, owner, rows, variances, count) for groups in self.groups]
        clusters = [np.count_nonzero(q, axis=1) for q in tables]
        effective = [q.sum(axis=1) ** 2 / np.maximum((q**2).sum(axis=1), 1e-300) for q in tables]
        return np.min(clusters, axis=0), np.maximum(np.min(effective, axis=0), 1)

    @staticmethod
    def _by_cluster(
        groups: np.ndarray, owner: np.ndarray, rows: np.ndarray, values: np.ndarray, count: int
    ) -> np.ndarray:
        size = int(groups.max()) + 1
        return np.bincount(owner * size + groups[rows], values, count * size).reshape(count, size)
