"""The likelihood of choices and rankings among the profiles of a set."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from evenhand.numerics.design import check_size, gram
from evenhand.numerics.families import IndexModel, Terms
from evenhand.numerics.grouping import CHUNK, first_rows
from evenhand.numerics.threads import over_columns

LEAST_LOG_ODDS = -300.0  # the square of these odds is still above zero, and that of their inverse finite


@dataclass(frozen=True)
class ConditionalLogit:
    """P(row i is chosen) = exp(x_i beta + offset_i) / the sum of the same over its set (McFadden 1974).

    A set's rows are adjacent, and share a weight. `y` sums to one in each set: k rows that tie have 1/k each.
    """

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    sizes: np.ndarray
    offset: np.ndarray | float = 0.0

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def of_row(self) -> np.ndarray:
        """Each row's set."""
        return np.arange(len(self.sizes)).repeat(self.sizes)

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum over each set's rows (first axis). With one column and one size, a product is quicker."""
        if values.ndim == 1 and self._equal_sizes:
            return values.reshape(len(self.sizes), -1) @ np.ones(self.sizes[0])
        return np.add.reduceat(values, self.starts)

    @cached_property
    def _equal_sizes(self) -> bool:
        return not np.ptp(self.sizes)

    def log_chances(self, eta: np.ndarray) -> np.ndarray:
        """Log probability of each row (first axis) within its set."""
        eta = eta - np.maximum.reduceat(eta, self.starts).repeat(self.sizes, axis=0)
        return eta - np.log(self.total(np.exp(eta))).repeat(self.sizes, axis=0)

    def terms(self, beta: np.ndarray) -> Terms:
        """With m the set's mean of x under p: the score is sum (y - p)(x - m), the information sum p (x - m)^2."""
        log_p = self.log_chances(self.x @ beta + self.offset)
        p = np.exp(log_p)
        rows = np.empty(self.x.shape, order="F")

        def centre(j: int) -> None:
            means = self.total(self.x[:, j] * p)
            np.subtract(self.x[:, j], means.repeat(self.sizes), out=rows[:, j])

        over_columns(centre, range(self.x.shape[1]), len(p))
        loglik = float((self.weights * self.y) @ (log_p - self.offset))
        return Terms(loglik, rows, self.weights * (self.y - p), self.weights * p)

    def select(self, columns: np.ndarray) -> Self:
        return self if len(columns) == self.x.shape[1] else replace(self, x=np.asfortranarray(self.x[:, columns]))

    def spread(self) -> np.ndarray:
        """A matrix whose null space holds what the model cannot identify."""
        return _spread_within(self.x, self.weights, self.sizes)

    def skew(self, beta: np.ndarray) -> np.ndarray:
        """Derivative of each row's log curvature along its own centred x, for Firth's penalty."""
        return np.ones(len(self.x))

    def margins(self) -> np.ndarray:
        """Rows m such that moving along d never lowers the likelihood if every m d >= 0.

        A set's first winner must not fall behind any other row, nor pull ahead of one that it tied with.
        """
        sets, winners = self.of_row, np.flatnonzero(self.y > 0)
        first = winners[first_rows(sets[winners])][sets]
        others = first != np.arange(len(first))
        lead = self.x[first[others]] - self.x[others]
        tied = self.y[others] > 0
        return np.vstack([lead, -lead[tied]]) if tied.any() else lead


@dataclass(frozen=True)
class Places:
    """Rankings as runs of rows that share a place. Rows are sorted by task and then by rank, the unranked last.

    Attributes
    ----------
    starts, sizes
        Each place's first row, and how many rows tie for it.
    behind
        How many places follow it in its task. The last place has no rival left, and so is no choice.
    """

    starts: np.ndarray
    sizes: np.ndarray
    behind: np.ndarray

    @classmethod
    def of(cls, ranks: np.ndarray, task: np.ndarray) -> Self:
        starts = np.flatnonzero(np.concatenate([[True], (task[1:] != task[:-1]) | (ranks[1:] != ranks[:-1])]))
        last = np.searchsorted(task[starts], task[starts], side="right") - 1
        return cls(starts, np.diff(starts, append=len(task)), last - np.arange(len(starts)))

    @cached_property
    def of_row(self) -> np.ndarray:
        return np.arange(len(self.sizes)).repeat(self.sizes)

    @cached_property
    def remaining(self) -> np.ndarray:
        """For each row, the share 1 - r/k of its place's k rows that is left after r of them were picked."""
        picked = np.arange(len(self.of_row)) - self.starts[self.of_row]
        return 1 - picked / self.sizes[self.of_row]

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum over each place's rows."""
        return values if len(values) == len(self.starts) else np.add.reduceat(values, self.starts)

    def later(self, values: np.ndarray) -> np.ndarray:
        """For each place, the sum of `values` over the places that follow it in its task."""
        sums = np.zeros_like(values)
        for here in self._from_last:
            sums[here] = sums[here + 1] + values[here + 1]
        return sums

    def earlier(self, values: np.ndarray) -> np.ndarray:
        """For each place, the sum of `values` over the places that precede it in its task."""
        sums = np.zeros_like(values)
        for here in reversed(self._from_last):
            sums[here + 1] = sums[here] + values[here]
        return sums

    @cached_property
    def _from_last(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.behind == count) for count in range(1, self.behind.max() + 1)]


@dataclass(frozen=True)
class RankOrderedLogit:
    """A ranking as successive choices among the profiles that remain (Beggs, Cardell and Hausman 1981).

    Ties follow Efron (1977). If k profiles with summed odds T tie ahead of others with summed odds R, the place has
    likelihood prod exp(x_i beta) / prod_r D_r, where D_r = R + (1 - r/k) T for r = 0, ..., k - 1.

    `in_sets` writes those choices out, which takes n^2 / 2 rows for a ranking of n. `terms` gives the same score and
    information in n rows, by splitting each set's variance of x into that within places and that between them.
    """

    x: np.ndarray
    weights: np.ndarray
    sizes: np.ndarray
    places: Places

    @cached_property
    def source(self) -> np.ndarray:
        """The row of `x` behind each row of `terms`: the first of each place that is a choice, then all tied rows."""
        return np.concatenate([self.places.starts[self._choices], self._tied])

    def terms(self, beta: np.ndarray) -> Terms:
        places, place, choices, tied = self.places, self.places.of_row, self._choices, self._tied
        eta = self.x @ beta
        best = np.maximum.reduceat(eta, np.cumsum(self.sizes) - self.sizes).repeat(self.sizes)
        eta = np.maximum(eta - best, LEAST_LOG_ODDS)
        odds = np.exp(eta)
        own, own_x = places.total(odds), places.total(np.ascontiguousarray(self.x) * odds[:, None])  # T
        rest, rest_x = places.later(own), places.later(own_x)  # R
        own_mean = own_x / own[:, None]

        chooses = places.behind[place] > 0
        denominator = rest[place] + places.remaining * own[place]  # D_r
        inverse = np.where(chooses, 1 / denominator, 0)
        now, before = places.total(inverse), places.earlier(places.total(inverse))
        between = own * rest * (places.total(places.remaining * inverse**2) + before / (own + rest))
        within = odds * (before + places.total(places.remaining * inverse))[place]

        rows = [own_mean[choices] - rest_x[choices] / rest[choices, None], self.x[tied] - own_mean[place[tied]]]
        residual = np.concatenate([(rest * now)[choices], chooses[tied]])
        curvature = np.concatenate([between[choices], within[tied]])
        loglik = float((self.weights * chooses) @ (eta - np.log(denominator)))
        weights = self.weights[self.source]
        return Terms(loglik, np.vstack(rows), weights * residual, weights * curvature)

    def in_sets(self) -> tuple[ConditionalLogit, np.ndarray]:
        """The same likelihood with each choice as a set of its own, and the row of `x` behind each of its rows."""
        places, place = self.places, self.places.of_row
        picks = np.flatnonzero(places.behind[place] > 0)
        first = places.starts[place[picks]]
        sizes = np.cumsum(self.sizes).repeat(self.sizes)[picks] - first
        check_size(int(sizes.sum()), self.x.shape[1])
        members = np.arange(sizes.sum()) + (first - np.cumsum(sizes) + sizes).repeat(sizes)
        pick = picks.repeat(sizes)
        wins = place[members] == place[pick]
        y, offset = wins / places.sizes[place[pick]], wins * np.log(places.remaining[pick])
        return ConditionalLogit(np.asfortranarray(self.x[members]), y, self.weights[members], sizes, offset), members

    def pieces(self) -> Iterator[ConditionalLogit]:
        """`in_sets` for a few rankings at a time, so that memory is bounded."""
        ends, step = np.cumsum(self.sizes), max(1, 2 * CHUNK // int(self.sizes.max()) ** 2)
        task = np.arange(len(ends)).repeat(self.sizes)
        for first in range(0, len(ends), step):
            sizes = self.sizes[first : first + step]
            rows = slice(ends[first] - sizes[0], ends[first + len(sizes) - 1])
            places = Places.of(self.places.of_row[rows], task[rows])
            if places.behind.any():
                yield RankOrderedLogit(self.x[rows], self.weights[rows], sizes, places).in_sets()[0]

    def margins(self) -> np.ndarray:
        """As for a choice: no row may fall behind the place after it, and those that tie ahead of any stay level."""
        places, place = self.places, self.places.of_row
        head = places.starts[place]
        later = np.flatnonzero(places.earlier(np.ones(len(places.starts)))[place] > 0)
        level = np.flatnonzero((places.behind[place] > 0) & (head != np.arange(len(place))))
        tied = self.x[head[level]] - self.x[level]
        return np.vstack([self.x[places.starts[place[later] - 1]] - self.x[later], tied, -tied])

    def select(self, columns: np.ndarray) -> Self:
        return self if len(columns) == self.x.shape[1] else replace(self, x=self.x[:, columns])

    def spread(self) -> np.ndarray:
        """A matrix whose null space holds what the model cannot identify. A ranking that is all ties says nothing."""
        starts = np.cumsum(self.sizes) - self.sizes
        ordered = self.places.behind[self.places.of_row[starts]] > 0
        return _spread_within(self.x, self.weights * ordered.repeat(self.sizes), self.sizes)

    @cached_property
    def _choices(self) -> np.ndarray:
        return np.flatnonzero(self.places.behind > 0)

    @cached_property
    def _tied(self) -> np.ndarray:
        return np.flatnonzero(self.places.sizes[self.places.of_row] > 1)


ChoiceModel = IndexModel | ConditionalLogit
Likelihood = ChoiceModel | RankOrderedLogit


def _spread_within(x: np.ndarray, weights: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    # Differences from a set's first row are exactly zero where a column is constant; centred ones are not.
    first, total = (np.cumsum(sizes) - sizes).repeat(sizes), np.zeros((x.shape[1],) * 2)
    for start in range(0, len(x), CHUNK):
        here = slice(start, start + CHUNK)
        total += gram(x[here] - x.T[:, first[here]].T, weights[here])
    return total
