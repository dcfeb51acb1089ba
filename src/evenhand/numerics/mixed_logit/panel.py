"""Respondents' choices as rectangular arrays, and their multinomial logit likelihood in all chains at once.

Respondents lie along the last axis, so that each NumPy call runs over many of them. Single precision doubles the
speed, and errs far less than the Monte Carlo does. In `einsum`, c is a chain, t a task, r a rival, j and k are
coefficients, and i is a respondent.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evenhand.numerics.design import check_size
from evenhand.numerics.grouping import first_rows

MOST_RESPONDENTS = 2048  # in a block, so that its arrays stay in the processor's cache
LEAST_FILLED = 0.6  # a respondent with a smaller share of a block's tasks starts a new block, which limits the padding


@dataclass(frozen=True)
class Block:
    """Some respondents' tasks of one size. A cell is the place of one rival, in one task, of one respondent."""

    x: np.ndarray  # (tasks, rivals, K, respondents): each rival's attributes less those of the profile chosen
    respondents: slice
    cells: slice

    def view(self, values: np.ndarray) -> np.ndarray:
        """The block's part of `values` (..., cells), as (..., tasks, rivals, respondents)."""
        tasks, rivals, _, respondents = self.x.shape
        return values[..., self.cells].reshape(*values.shape[:-1], tasks, rivals, respondents)


@dataclass(frozen=True)
class Panel:
    """All the blocks. Respondents are sorted by their number of tasks, so that few cells are empty."""

    blocks: list[Block]
    place: np.ndarray  # of each respondent in that order
    cell: np.ndarray  # of each rival
    padding: np.ndarray  # what each cell adds to utility: zero, or minus infinity if it is empty

    @property
    def width(self) -> int:
        """K, the number of coefficients that vary."""
        return self.blocks[0].x.shape[2]

    def likelihood(self, beta: np.ndarray, offset: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each respondent's log-likelihood and its gradient, and each rival's chance (McFadden 1974).

        A rival's utility eta = x beta + offset is measured from that of the profile chosen. So a task adds
        -log(1 + sum of exp(eta)) to the log-likelihood, and -sum of chance * x to the gradient. If exp(eta) overflows,
        the log-likelihood is minus infinity, and the sampler refuses that proposal.

        Parameters
        ----------
        beta, offset
            Shapes (chains, K, respondents) and (chains, cells).

        Returns
        -------
        loglik, gradient, chances
            Shapes (chains, respondents), that of `beta`, and that of `offset`.
        """
        loglik, gradient, chances = np.zeros_like(beta[:, 0]), np.zeros_like(beta), np.empty_like(offset)
        for block in self.blocks:
            eta = np.einsum("trki,cki->ctri", block.x, beta[..., block.respondents])
            eta += block.view(offset)
            odds = np.exp(eta, out=eta)
            total = odds.sum(axis=2, initial=1)
            chance = np.divide(odds, total[:, :, None], out=block.view(chances))
            loglik[:, block.respondents] -= np.log(total).sum(axis=1)
            gradient[..., block.respondents] -= np.einsum("trki,ctri->cki", block.x, chance)
        return loglik, gradient, chances

    def information(self, chances: np.ndarray) -> np.ndarray:
        """Each respondent's, in one chain: the sum over tasks of the covariance of x. Shape (K, K, respondents)."""
        information = np.zeros((self.width, self.width, len(self.place)), np.float32)
        for block in self.blocks:
            expected = block.x * block.view(chances)[:, :, None]
            mean = expected.sum(axis=1)
            information[..., block.respondents] += np.einsum("trji,trki->jki", expected, block.x)
            information[..., block.respondents] -= np.einsum("tji,tki->jki", mean, mean)
        return information

    def in_order(self, values: np.ndarray) -> np.ndarray:
        """Respondents' `values` (respondents, ...) in the panel's order and precision, with respondents last."""
        return np.ascontiguousarray(values[np.argsort(self.place)].T, np.float32)

    def by_respondent(self, values: np.ndarray) -> np.ndarray:
        """From (..., K, respondents) in the panel's order to (..., respondents, K) in the data's."""
        return values[..., self.place].mT


def lay_out(differences: np.ndarray, task: np.ndarray, respondent: np.ndarray) -> Panel:
    """Lay out the rivals' `differences`, of shape (rivals, K) and sorted by task."""
    first, sizes = first_rows(task), np.bincount(task)
    owner = respondent[first]
    counts = np.bincount(owner)
    place = np.argsort(np.argsort(-counts, kind="stable"))
    descending = np.sort(counts)[::-1]
    tasks = np.lexsort((-sizes, place[owner]))  # each respondent's in turn, from the largest to the smallest
    starts = np.cumsum(descending) - descending

    blocks, cell, cells = [], np.empty(len(task), np.intp), 0
    for people in _alike(descending):
        turns = np.arange(descending[people.start])[:, None]
        answered = turns < descending[people]
        table = tasks[np.where(answered, starts[people] + turns, 0)]  # (turns, respondents)
        rivals = np.where(answered, sizes[table], 0)
        widest = rivals.max(axis=1)
        for size in np.unique(widest):
            present = np.arange(size)[:, None] < rivals[widest == size, None]  # (tasks, rivals, respondents)
            check_size(cells + present.size, differences.shape[1])
            turn, rival, person = np.nonzero(present)
            rows = first[table[widest == size][turn, person]] + rival
            x = np.zeros((len(present), size, differences.shape[1], present.shape[2]), np.float32)
            x[turn, rival, :, person] = differences[rows]
            cell[rows] = cells + np.flatnonzero(present)
            blocks.append(Block(x, people, slice(cells, cells + present.size)))
            cells += present.size
    padding = np.full(cells, -np.inf, np.float32)
    padding[cell] = 0
    return Panel(blocks, place, cell, padding)


def _alike(descending: np.ndarray) -> Iterator[slice]:
    """Runs of respondents with similar numbers of tasks."""
    start = 0
    while start < len(descending):
        candidates = descending[start : start + MOST_RESPONDENTS]
        stop = start + int((candidates >= LEAST_FILLED * candidates[0]).sum())
        yield slice(start, stop)
        start = stop
