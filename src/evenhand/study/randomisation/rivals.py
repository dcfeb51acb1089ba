"""Whether a profile's levels tell anything about its rivals'.

A level that always meets strong rivals loses more often, though it may have no effect. The rivals' level of the same
attribute counts too: if A and B are alike, but only B ever meets the favoured C, then B seems worse than A. That two
levels meet each other more or less often than by chance only scales their gap, and is not looked for here. Nor is a
level that meets only itself, as when a whole task hides an attribute.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from evenhand.numerics.design import Coded
from evenhand.numerics.grouping import renumber
from evenhand.study.columns import Factor
from evenhand.study.randomisation.association import QUARTILES, classes
from evenhand.study.randomisation.content import runs
from evenhand.study.randomisation.places import ROWS_LOOKED_AT
from evenhand.study.randomisation.restrictions import FALSE_ALARM
from evenhand.study.sample import Attribute, Numeric, Rows, Sample, varies_within

# The quick look takes so many rows times levels. With 50 levels, it sees a correlation of 0.07 with the rivals.
NUMBERS_LOOKED_AT = 200_000
RUNS = 32  # of adjacent sets, so that the look reaches each part of a file that is sorted by condition
SUSPECT = 4.2  # standard errors; chance gives this in about one design of 50 levels in thirty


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
        for own, other, column in _suspects(attributes, sets, rows):
            if (own.name, other.name) in found:
                continue
            tested = rows[_meets_other_levels(own, rows, sets) & _meets_other_levels(other, rows, sets)]
            if own is other and isinstance(own, Factor):
                tested = tested[own.codes[tested] != column]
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


def _some_sets(rows: np.ndarray, sets: np.ndarray, most: int) -> np.ndarray:
    """The rows of runs of sets that are spread evenly over `rows`, and hold about `most` of them."""
    if len(rows) <= most:
        return rows
    own = sets if len(rows) == len(sets) else sets[rows]
    places = np.linspace(0, len(rows) - most // RUNS - 1, RUNS).astype(int)
    starts, stops = np.searchsorted(own, own[places]), np.searchsorted(own, own[places + most // RUNS], side="right")
    starts[1:] = np.maximum(starts[1:], stops[:-1])
    return rows[runs(starts, stops - starts)]


def _suspects(
    attributes: Sequence[Attribute], sets: np.ndarray, rows: np.ndarray
) -> Iterator[tuple[Attribute, Attribute, int]]:
    """Pairs of attributes of which some levels met far more or less often than by chance, with the rivals' level."""
    sizes = [len(each.levels) if isinstance(each, Factor) else QUARTILES for each in attributes]
    rows = _some_sets(rows, sets, min(ROWS_LOOKED_AT, NUMBERS_LOOKED_AT // sum(sizes)))
    if not len(rows):
        return
    design, (numbers, members) = Coded([classes(each, rows) for each in attributes], sizes), renumber(sets[rows])
    in_sets = design.group_sums(np.arange(design.width), np.ones(len(rows)), members, len(numbers))
    meetings = in_sets @ in_sets.T - design.gram()
    owner = np.arange(len(sizes)).repeat(sizes)
    z = np.abs(_z_of_meetings(meetings, design.starts[:-1], owner))
    for own, rival in np.argwhere(np.maximum.reduceat(z, design.starts[:-1]) > SUSPECT).tolist():
        first, second = attributes[own], attributes[owner[rival]]
        if first is not second or isinstance(first, Factor):
            yield first, second, rival - design.starts[owner[rival]]


def _z_of_meetings(meetings: np.ndarray, starts: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """How far each level g (row) met rivals of level c (column) more than its attribute's other levels did.

    The unit is a standard error. Where g and c have one `owner`, the profiles that are c themselves take no part.
    """
    same = owner[:, None] == owner
    mixes = (meetings * same).sum(axis=1) > meetings.diagonal()
    meetings = meetings * mixes * mixes[:, None]
    by_attribute = np.add.reduceat(meetings, starts, axis=1)
    of_own = by_attribute[:, owner]  # g's meetings with any level of c's attribute
    pairs = np.maximum(np.add.reduceat(of_own, starts)[owner] - same * of_own.T, 1)
    rate = (of_own.T - same * meetings.diagonal()) / pairs
    z = (meetings - of_own * rate) / np.sqrt(np.maximum(of_own * (1 - of_own / pairs) * rate * (1 - rate), 1))
    np.fill_diagonal(z, 0)
    return z


def _meets_other_levels(attribute: Attribute, rows: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """Whether each of some `rows` has a level that ever competes with another there."""
    if isinstance(attribute, Numeric):
        return ~attribute.hidden[rows]
    codes = attribute.codes[rows]
    changes = np.flatnonzero(varies_within(codes, sets[rows]))
    return np.isin(codes, np.union1d(codes[changes], codes[changes - 1]))


def _width(attribute: Attribute) -> int:
    return len(attribute.levels) if isinstance(attribute, Factor) else 1
