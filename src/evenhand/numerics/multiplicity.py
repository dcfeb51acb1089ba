"""P-values adjusted for the number of tests. Not-a-number entries are not tests."""

import numpy as np


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's (1979) step-down p-values, which control the chance of any false finding."""
    order, adjusted = _ranked(p)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)))
    return adjusted


def benjamini_hochberg(p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's (1995) q-values, which control the share of findings that are false."""
    order, adjusted = _ranked(p)
    scaled = p[order] * len(order) / np.arange(1, len(order) + 1)
    adjusted[order] = np.minimum(1, np.minimum.accumulate(scaled[::-1])[::-1])
    return adjusted


def _ranked(p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.argsort(p)[: np.isfinite(p).sum()], np.full(len(p), np.nan)
