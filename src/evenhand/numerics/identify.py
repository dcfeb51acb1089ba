"""What a design can and cannot estimate."""

from dataclasses import dataclass

import numpy as np

TOLERANCE = 1e-10


@dataclass(frozen=True)
class Basis:
    """Independent columns of a design, and every column as a combination of them.

    A fit on the columns `kept` estimates ``alias @ beta``, where beta has an entry for every column.
    """

    kept: np.ndarray
    alias: np.ndarray
    scale: np.ndarray

    def estimable(self, contrasts: np.ndarray) -> np.ndarray:
        """Whether each contrast (last axis) lies in the row space of the design."""
        error = np.abs(contrasts - contrasts[..., self.kept] @ self.alias) / self.scale
        return error.max(axis=-1) <= 1e-6 * np.abs(contrasts / self.scale).max(axis=-1)


def identify(gram: np.ndarray) -> Basis:
    """Keep each column, in order, that the earlier ones do not span. `gram` is X'WX."""
    size = len(gram)
    diagonal = np.diag(gram)
    scale = np.sqrt(np.where(diagonal > 0, diagonal, 1.0))
    unit = gram / scale / scale[:, None]
    factor = np.zeros((size, size))
    kept: list[int] = []
    for j in range(size):
        done = factor[: len(kept)]
        rest = unit[j] - done[:, j].dot(done)
        if (pivot := rest.item(j)) > TOLERANCE:
            factor[len(kept)] = rest * pivot**-0.5
            kept.append(j)
    factor = factor[: len(kept)]
    alias = np.linalg.solve(factor[:, kept], factor)
    alias[np.abs(alias) < 1e-9] = 0
    return Basis(np.array(kept, np.intp), alias * scale / scale[kept, None], scale)
