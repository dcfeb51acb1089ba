"""What was shown: a fingerprint that is equal for equal profiles, and one for equal tasks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenhand.study.columns import Factor
from evenhand.study.sample import Attribute, Rows, Sample

SEED = 1  # fixed, so that the same data always get the same account
# An excerpt of this many tasks shows any fixed set of up to about 1,400; a larger set behaves like fresh draws.
EXCERPT_TASKS = 2048
LEAST_RESPONDENTS = 20
FIRST_ROWS = 1024  # these settle most questions about an ordinary study, without a pass over the rest
# The multiplier of SplitMix64 (Steele, Lea and Flood 2014). Two profiles share a fingerprint with chance 2^-64.
MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
HALF = np.uint64(32)


@dataclass(frozen=True)
class Shown:
    """Whole tasks of a sample, with what each showed.

    Attributes
    ----------
    rows
        Of the sample, in order.
    sizes
        The rows of each task.
    """

    sample: Sample
    attributes: Sequence[Attribute]
    rows: np.ndarray
    sizes: np.ndarray

    @classmethod
    def whole(cls, sample: Sample, attributes: Sequence[Attribute]) -> "Shown":
        return cls(sample, attributes, np.arange(len(sample)), sample.sizes)

    @classmethod
    def first(cls, sample: Sample, attributes: Sequence[Attribute]) -> "Shown":
        """The tasks that hold the first rows."""
        sizes = sample.sizes[: sample.task[:FIRST_ROWS][-1] + 1]
        return cls(sample, attributes, np.arange(sizes.sum()), sizes)

    @classmethod
    def excerpt(cls, sample: Sample, attributes: Sequence[Attribute]) -> "Shown":
        """The tasks of some respondents, drawn at random, so that the cost does not grow with the study."""
        respondents = int(sample.respondent[-1]) + 1
        wanted = max(LEAST_RESPONDENTS, respondents * EXCERPT_TASKS // len(sample.sizes))
        if wanted >= respondents:
            return cls.whole(sample, attributes)
        drawn = np.sort(np.random.default_rng(SEED).choice(respondents, wanted, replace=False))
        first, after = np.searchsorted(sample.respondent, [drawn, drawn + 1])
        tasks = runs(sample.task[first], sample.task[after - 1] + 1 - sample.task[first])
        return cls(sample, attributes, runs(first, after - first), sample.sizes[tasks])

    def where(self, tasks: np.ndarray) -> "Shown":
        """Some of the tasks, by mask."""
        return Shown(self.sample, self.attributes, self.rows[tasks.repeat(self.sizes)], self.sizes[tasks])

    @cached_property
    def starts(self) -> np.ndarray:
        """The place in `rows` at which each task starts."""
        return np.cumsum(self.sizes) - self.sizes

    @property
    def real(self) -> Rows:
        """Those of `rows` that are not the opt-out."""
        return slice(None) if self.sample.opt_out is None else ~self.sample.opt_out[self.rows]

    @cached_property
    def respondent(self) -> np.ndarray:
        """Of each task."""
        return self.sample.respondent[self.rows[self.starts]]

    @cached_property
    def profiles(self) -> np.ndarray:
        """Each row's fingerprint."""
        return fingerprints([values_of(each).take(self.rows) for each in self.attributes], len(self.rows))

    @cached_property
    def tasks(self) -> np.ndarray:
        """Each task's fingerprint, whatever the order of its profiles."""
        return np.add.reduceat(self.profiles, self.starts)

    @cached_property
    def first_showings(self) -> np.ndarray:
        """The tasks whose respondent had not seen the same profiles before."""
        return np.unique(self.tasks + self.respondent.astype(np.uint64) * MULTIPLIER, return_index=True)[1]

    @property
    def respondents(self) -> int:
        return int(np.count_nonzero(self.respondent[1:] != self.respondent[:-1])) + 1

    @cached_property
    def arrangements(self) -> np.ndarray:
        """Each task's fingerprint, with its profiles in their order."""
        place = np.arange(len(self.rows)) - self.starts.repeat(self.sizes)
        return np.add.reduceat(fingerprints([self.profiles, place], len(place)), self.starts)


def values_of(attribute: Attribute) -> np.ndarray:
    """Integers that are equal where an attribute is."""
    return attribute.codes if isinstance(attribute, Factor) else (attribute.values + 0.0).view(np.int64)


def fingerprints(columns: Sequence[np.ndarray], shape: int | tuple[int, ...]) -> np.ndarray:
    """A 64-bit number for each row of some columns of integers."""
    total = np.full(shape, MULTIPLIER)
    for column in columns:
        total += column.astype(np.uint64)
        total *= MULTIPLIER
        if column.itemsize == 8:  # multiplying carries only upwards, and such a column may differ in its top bits alone
            total ^= total >> HALF
    total ^= total >> HALF
    total *= MULTIPLIER
    return total ^ (total >> HALF)


def profile_fingerprints(attributes: Sequence[Attribute], rows: Rows) -> np.ndarray:
    """The fingerprints of some rows, of one attribute or more."""
    columns = [values_of(each)[rows] for each in attributes]
    return fingerprints(columns, len(columns[0]))


def numbered(prints: np.ndarray) -> np.ndarray:
    """Fingerprints as codes from zero."""
    return np.unique(prints, return_inverse=True)[1]


def distinct(prints: np.ndarray) -> int:
    """The number of different fingerprints, of one or more."""
    ordered = np.sort(prints)
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + 1


def runs(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The runs of consecutive integers that have these starts and lengths, end to end."""
    return np.arange(lengths.sum()) + (starts - (np.cumsum(lengths) - lengths)).repeat(lengths)
