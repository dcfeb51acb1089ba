"""Whether a profile's levels tell anything about its rivals'.

A level that always meets strong rivals loses more often, though it may have no effect. The rivals' level of the same
attribute counts too: if A and B are alike, but only B ever meets the favoured C, then B seems worse than A. That two
levels meet each other more or less often than by chance only scales their gap, and is not looked for here.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from scipy.special import ndtri

from evenhand.numerics.grouping import renumber
from evenhand.study.columns import Factor
from evenhand.study.randomisation.content import SEED
from evenhand.study.randomisation.places import ROWS_LOOKED_AT
from evenhand.study.randomisation.restrictions import FALSE_ALARM
from evenhand.study.sample import Attribute, Numeric, Rows, Sample

ROUNDING = 1e-5  # of single precision, in a column whose values are about one


def tied_to_rivals(
    sample: Sample, attributes: Sequence[Attribute], sets: np.ndarray, subsets: Sequence[Rows]
) -> set[tuple[str, str]]:
    """The pairs of names (a, b) for which a profile's a is not independent of its rivals' b, in any of some `subsets`.

    `sets` numbers the runs of adjacent rows that compete. A quick look at all pairs takes the rows as independent, and
    what stands out there must also fail the account's test, which allows for respondents.
    """
    level, found = FALSE_ALARM / max(len(attributes) ** 2 * len(subsets), 1), set[tuple[str, str]]()
    for subset in subsets if attributes else ():
        rows = np.arange(len(sample))[sample.profiles(subset)]
        for own, other, column in _suspects(attributes, sets, _some_sets(rows, sets), level):
            if (own.name, other.name) in found:
                continue
            tested = rows[own.codes[rows] != column] if own is other and isinstance(own, Factor) else rows
            if sample.randomisation.independence_p(own, _of_rivals(sample, other, column, sets), tested) < level:
                found.add((own.name, other.name))
    return found


def rivals_of(sample: Sample, attribute: Attribute, sets: np.ndarray) -> list[Attribute]:
    """What each profile met: the number of its rivals at each level, or their mean of a numeric attribute."""
    return [_of_rivals(sample, attribute, column, sets) for column in range(_width(attribute))]


def _of_rivals(sample: Sample, attribute: Attribute, column: int, sets: np.ndarray) -> Attribute:
    real = np.ones(len(sample), bool) if sample.opt_out is None else ~sample.opt_out

    def of_others(values: np.ndarray) -> np.ndarray:
        own = np.where(real, values, 0)
        return np.bincount(sets, own)[sets] - own

    name = f"the rivals' {attribute.name}"
    if isinstance(attribute, Numeric):
        return Numeric(name, of_others(attribute.values) / np.maximum(of_others(real), 1), np.zeros(len(real), bool))
    counts, codes = renumber(of_others(attribute.codes == column).astype(np.intp))
    return Factor(name, codes, tuple(map(str, counts.tolist())))


def _some_sets(rows: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """The rows of a random part of the sets, if there are more than a quick look needs."""
    if len(rows) <= ROWS_LOOKED_AT:
        return rows
    kept = np.random.default_rng(SEED).random(int(sets[-1]) + 1) < ROWS_LOOKED_AT / len(rows)
    return rows[kept[sets[rows]]]


def _suspects(
    attributes: Sequence[Attribute], sets: np.ndarray, rows: np.ndarray, level: float
) -> Iterator[tuple[Attribute, Attribute, int]]:
    """Pairs of attributes whose largest z passes Bonferroni's bound, with the rivals' level that gave it."""
    members = renumber(sets[rows])[1]
    rows = rows[np.bincount(members)[members] > 1]
    if not len(rows):
        return
    own = np.vstack([_columns(each, rows) for each in attributes])
    starts = np.flatnonzero(np.diff(sets[rows], prepend=-1))
    sizes = np.diff(starts, append=len(rows))
    totals = np.add.reduceat(own, starts, axis=1).repeat(sizes, axis=1)
    met = (totals - own) / (sizes - 1).repeat(sizes).astype(own.dtype)  # the rivals' mean of each column

    z = _standardised(own) @ _standardised(met).T / np.sqrt(len(rows))
    edges = np.cumsum([0, *map(_width, attributes)])
    spans = [slice(start, stop) for start, stop in zip(edges, edges[1:])]
    for (first, here), (second, there) in product(zip(attributes, spans), repeat=2):
        if first is second and _width(first) < 3:  # there is no third level to meet
            continue
        block = np.abs(_z_of_third_levels(own[here], met[here]) if first is second else z[here, there])
        if block.max() > -ndtri(level / 2 / block.size):
            yield first, second, int(block.max(axis=0).argmax())


def _z_of_third_levels(own: np.ndarray, met: np.ndarray) -> np.ndarray:
    """For levels g and c of one attribute: how far g meets more of c than do all the profiles that are not c."""
    others = 1 - own
    counts = np.maximum(others.sum(axis=1, keepdims=True), 1)
    centred = (met - (met * others).sum(axis=1, keepdims=True) / counts) * others
    variance = np.maximum((centred**2).sum(axis=1) / counts.ravel(), ROUNDING)
    sizes = own.sum(axis=1, keepdims=True)
    return own @ centred.T / np.sqrt(np.maximum(sizes * (1 - sizes / counts.T), 1) * variance)


def _columns(attribute: Attribute, rows: np.ndarray) -> np.ndarray:
    """An indicator of each level, or the standardised values: shape (columns, rows)."""
    if isinstance(attribute, Factor):
        return (attribute.codes[rows] == np.arange(len(attribute.levels))[:, None]).astype(np.float32)
    values = attribute.values[rows]
    return ((values - values.mean()) / (values.std() or 1)).astype(np.float32)[None]


def _standardised(columns: np.ndarray) -> np.ndarray:
    centred = columns - columns.mean(axis=1, keepdims=True)
    spread = np.sqrt(np.einsum("ij,ij->i", centred, centred) / centred.shape[1])
    return centred / np.where(spread > ROUNDING, spread, np.inf)[:, None]


def _width(attribute: Attribute) -> int:
    return len(attribute.levels) if isinstance(attribute, Factor) else 1
