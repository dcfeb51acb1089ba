"""The effects of a profile's place on the screen, and of the opt-out, that the attributes leave identified."""

from dataclasses import dataclass

import numpy as np

from evenhand.analyses.shared.terms import Term, control_terms, level_terms
from evenhand.core.errors import listing
from evenhand.numerics.design import Coded
from evenhand.numerics.identify import identify
from evenhand.study.columns import Factor
from evenhand.study.sample import Numeric, Sample

# In longer lists a single place is chosen too seldom for an effect of its own. The first ten keep theirs, and the rest
# share one in bands that double in length, as attention falls off.
MOST_POSITIONS, SINGLE_POSITIONS = 20, 10
AGAINST_OPT_OUT = (
    "The table has no position effects, but the fit holds positions fixed, and effects against the opt-out are "
    "averaged over them. To list them, declare the opt-out as opt_out."
)


@dataclass(frozen=True)
class Positions:
    """Each of the `terms` compares a position with the one named `against`."""

    terms: list[Term]
    against: str | None
    notes: list[str]
    of_two: bool = False  # whether the one term is the advantage of the first of two positions
    listed: bool = True  # whether the terms have rows in the table, or are only held fixed


def position_terms(sample: Sample, *, centred: bool = False) -> Positions | None:
    """With two positions, the advantage of the first; with more, each against the first that attributes leave free.

    A status quo that always stands first is its position, and the two have one effect. The other positions can still
    be compared with each other. Terms that are `centred` leave the other effects averaged over the positions. They
    always are where attributes are measured against the opt-out, which would otherwise be at one position.
    """
    if sample.position is None:
        return None
    place, notes = _shown(sample, sample.position), []
    if len(place.levels) < 2:
        return None
    if len(place.levels) > MOST_POSITIONS:
        notes.append(f"Of the {len(place.levels)} positions, those after the first {SINGLE_POSITIONS} form bands.")
        place = _banded(place)
    gram, known, own = _cross_products(sample, place)

    def added(columns: list[int]) -> list[int]:
        """Those of these positions that the attributes and the ones before them do not determine."""
        order = [*known, *(own[code] for code in columns)]
        kept = identify(gram[np.ix_(order, order)]).kept
        return [columns[i - len(known)] for i in kept if i >= len(known)]

    every = list(range(len(place.levels)))
    codes = sorted(added(every[::-1]))  # from the last, so that the earliest is left as the reference
    if not codes:
        return Positions([], None, [f"There is no position effect: the attributes already determine '{place.name}'."])
    fixed = [] if len(codes) == len(every) - 1 else [code for code in every if not added([code])]
    if fixed:
        names = listing(place.levels[code] for code in fixed)
        notes.append(f"The attributes determine position {names}, so their effects include that of standing there.")
    against = next(code for code in every if code not in codes and code not in fixed)
    if len(every) == 2:
        codes, against = [0], 1
    against_opt_out = sample.opt_out is not None and not opt_out_is_free(sample)
    each = control_terms(sample, place, first=0) if centred or against_opt_out else level_terms(place, first=0)
    terms = [each[code] for code in codes]
    if against_opt_out and not sample.columns.settings.opt_out:
        return Positions(terms, None, [AGAINST_OPT_OUT], listed=False)
    return Positions(terms, place.levels[against], notes, len(every) == 2)


def opt_out_is_free(sample: Sample) -> bool:
    """Whether the attributes leave the opt-out a constant: no sum of their terms is the same for every profile."""
    gram, known, _ = _cross_products(sample, None)
    order = [*known[1:], known[0]]
    return len(order) - 1 in identify(gram[np.ix_(order, order)]).kept


def _shown(sample: Sample, position: Factor) -> Factor:
    """The positions that real profiles held. An opt-out has none."""
    real = sample.profiles(slice(None))
    seen = np.flatnonzero(np.bincount(position.codes[real]))
    codes = np.full(len(sample), -1, np.int16)
    codes[real] = np.searchsorted(seen, position.codes[real])
    return Factor(position.name, codes, tuple(position.levels[code] for code in seen))


def _banded(position: Factor) -> Factor:
    levels, starts = position.levels, list(range(SINGLE_POSITIONS + 1))
    while 3 * starts[-1] <= len(levels):  # the last band takes in a remainder too short to be a band
        starts.append(2 * starts[-1])
    ends = [*starts[1:], len(levels)]
    names = [levels[a] if b == a + 1 else f"{levels[a]} to {levels[b - 1]}" for a, b in zip(starts, ends)]
    return Factor(position.name, np.searchsorted(starts, position.codes, side="right") - 1, tuple(names))


def _cross_products(sample: Sample, place: Factor | None) -> tuple[np.ndarray, list[int], range]:
    """X'X of the real profiles; the columns of a constant and of the attributes' terms; and those of the positions."""
    rows = sample.profiles(slice(None))
    factors = [Factor("", np.zeros(len(sample), np.int8), ("",)), *sample.factors, *([place] if place else [])]
    numeric = [each.values[rows] for each in sample.attributes if isinstance(each, Numeric)]
    design = Coded([f.codes[rows] for f in factors], [len(f.levels) for f in factors], numeric)
    starts, count = design.starts, len(sample.factors)
    levels = [column for f in range(1, count + 1) for column in range(starts[f] + 1, starts[f + 1])]
    return design.gram(), [0, *levels, *range(starts[-1], design.width)], range(starts[count + 1], starts[-1])
