"""Where and when a profile was shown: its place on the screen, and its task's turn."""

from collections.abc import Sequence

import numpy as np

from evenhand.numerics.grouping import first_rows, renumber
from evenhand.study.columns import Factor
from evenhand.study.randomisation.content import profile_fingerprints
from evenhand.study.randomisation.fixed_sets import determines
from evenhand.study.sample import Attribute, Sample

# A lean that this many rows cannot show is under 3 points, and passes on under 3% of the place's effect.
ROWS_LOOKED_AT = 30_000
MOST_TURNS = 40  # each is a coefficient where it is held fixed, so longer runs of tasks form this many bands


def turns(sample: Sample) -> Factor:
    """How many tasks came before each row's, for its respondent."""
    turn = sample.task - sample.task[first_rows(sample.respondent)][sample.respondent]
    count = int(turn.max()) + 1
    bands = min(count, MOST_TURNS)
    return Factor("task order", turn * bands // count, tuple(str(i + 1) for i in range(bands)))


def set_sizes(sets: np.ndarray) -> Factor | None:
    """The number of profiles in each row's set, if that varies."""
    sizes, codes = renumber(np.bincount(sets))
    return Factor("set size", codes[sets], tuple(map(str, sizes.tolist()))) if len(sizes) > 1 else None


def fixed_by(sample: Sample, place: Factor | None, names: Sequence[str]) -> list[str]:
    """Those of some attributes that have one level at each `place`."""
    if place is None or not names:
        return []
    real = sample.profiles(slice(None))
    return [each.name for each in sample.factors if each.name in names and determines(place, each, real)]


def constant_places(sample: Sample, attributes: Sequence[Attribute]) -> np.ndarray | None:
    """The rows of the positions at which the profile never changed; None if there are none, or no others."""
    assert sample.position is not None
    real = np.arange(len(sample))[sample.profiles(slice(None))]
    place, profile = sample.position.codes[real], profile_fingerprints(attributes, real)
    example = np.zeros(len(sample.position.levels), profile.dtype)
    example[place] = profile
    constant = (np.bincount(place, profile != example[place]) == 0) & (np.bincount(place) > 1)
    rows = np.zeros(len(sample), bool)
    rows[real] = constant[place]
    return rows if rows.any() and not rows[real].all() else None
