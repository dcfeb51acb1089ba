"""Which rows belong together."""

from dataclasses import dataclass

import numpy as np

from evenhand.numerics.grouping import cross

Rows = np.ndarray | slice


@dataclass(frozen=True)
class Clusters:
    """Each row's cluster, in one way or in two.

    Attributes
    ----------
    ways
        One array of codes for each way. A code means the same cluster in every subset, so fits can share clusters.
    intersection
        With two ways, a code for each pair of clusters.
    sets
        Each row's choice set, if a way (such as names) cuts across the sets.
    blocks
        Each row's block, in a fit to rows that were centred within small blocks.
    rotations
        Each row's run of tasks in which the groups rotate through the same documents, if both ways cut across the
        choice sets. They are subtracted in place of the intersection.
    """

    ways: tuple[np.ndarray, ...]
    intersection: np.ndarray | None = None
    sets: np.ndarray | None = None
    blocks: np.ndarray | None = None
    rotations: np.ndarray | None = None

    @classmethod
    def of(cls, *ways: np.ndarray) -> "Clusters":
        """Clusters from the codes of one column or of two."""
        return cls(ways, cross(*ways) if len(ways) > 1 else None)

    def at(self, rows: Rows) -> "Clusters":
        """The clusters of some of the rows."""
        return Clusters(
            tuple(codes[rows] for codes in self.ways),
            None if self.intersection is None else self.intersection[rows],
            None if self.sets is None else self.sets[rows],
            None if self.blocks is None else self.blocks[rows],
            None if self.rotations is None else self.rotations[rows],
        )

    def signed(self) -> list[tuple[int, np.ndarray]]:
        """The groupings whose variances are added (+1) and subtracted (-1)."""
        added = [(1, codes) for codes in self.ways]
        shared = self.intersection if self.rotations is None else self.rotations
        return added if shared is None else [*added, (-1, shared)]

    def count(self) -> int:
        """The number of clusters, in the way that has fewest."""
        return min(int(np.count_nonzero(np.bincount(codes))) for codes in self.ways)
