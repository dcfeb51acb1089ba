"""The tree of cells, and the rows of the main table that each of its nodes gives."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evenhand.analyses.partworths import quantities as q
from evenhand.analyses.partworths.cells import SEPARATED, CellData
from evenhand.analyses.shared.posterior import Recipe
from evenhand.analyses.shared.terms import with_references
from evenhand.analyses.shared.utility import Utility
from evenhand.core.quantity import Quantity
from evenhand.core.rows import Cell, Row, Status
from evenhand.numerics.pooled.sizes import length

INTERACTIONS = {q.PARTWORTH: q.INTERACTION, q.AVERAGE: q.AVERAGE_INTERACTION}
ONE_CONDITION = "Not estimable: fewer than two conditions can estimate this effect."


@dataclass(frozen=True)
class Node:
    """One block of rows, with a row for each term.

    Attributes
    ----------
    branches
        The cells below it, grouped by the node directly below it that they belong to.
    place
        Its number among the sampler's nodes, or None if it is computed from the cells.
    """

    quantity: Quantity
    label: Cell
    branches: list[list[int]]
    place: int | None


def tree(labels: Sequence[Cell], strong: bool) -> tuple[list[Node], list[np.ndarray]]:
    """The nodes in the table's order; and for each layer but the root's, its nodes' parents.

    Cells lie below their level of the first `by` column, if there are several columns, and those below the root.
    """
    count, depth = len(labels), len(labels[0])
    nodes = [Node(q.PARTWORTH, label, [[c]], c) for c, label in enumerate(labels)]
    if not depth:
        return nodes, []
    groups = [[c] for c in range(count)]
    upper, parents = list[Node](), []
    if depth > 1:
        firsts = list(dict.fromkeys(label[0] for label in labels))
        parents.append(np.array([firsts.index(label[0]) for label in labels]))
        groups = [np.flatnonzero(parents[0] == g).tolist() for g in range(len(firsts))]
        for first, group in zip(firsts, groups):
            upper.append(Node(q.POOLED, (first, *[None] * (depth - 1)), [[c] for c in group], count + len(upper)))
    root = Node(q.OVERALL, (None,) * depth, groups, count + len(upper))
    upper.append(root)
    parents.append(np.zeros(len(groups), np.intp))
    # The weak prior keeps the hierarchy's own standard deviations near 0.7 whatever the data, so they are not shown.
    spreads = [
        replace(node, quantity=q.SPREAD, place=count + len(upper) + i if strong else None)
        for i, node in enumerate(upper)
    ]
    return [*nodes, replace(root, quantity=q.AVERAGE, place=None), *upper, *spreads], parents


def recipes(utility: Utility, cells: Sequence[CellData], nodes: Sequence[Node]) -> Iterator[Recipe]:
    """Each row of the table, with the function that makes its draws from the sampler's."""
    for node in nodes:
        for j, attribute, level in with_references(utility.sample, utility.listed):
            row = Row(node.quantity, attribute, level, node.label)
            if j is None:
                if node.quantity != q.SPREAD:
                    yield replace(row, status=Status.REFERENCE), None
            elif not utility.terms[j].parts:
                yield row, _recipe(utility, cells, node, j, row)
            elif node.quantity in INTERACTIONS:
                row.quantity = INTERACTIONS[node.quantity]
                yield row, _recipe(utility, cells, node, j, row)


def partly_averaged(known: int, count: int) -> str | None:
    """The note on an average that leaves some cells out."""
    return f"Averaged over the {known} of {count} cells that can estimate it." if known < count else None


def _recipe(
    utility: Utility, cells: Sequence[CellData], node: Node, term: int, row: Row
) -> Callable[[np.ndarray], np.ndarray] | None:
    """A term's draws at a node, or None. It also gives `row` its note."""
    below = [c for branch in node.branches for c in branch]
    branches = [known for branch in node.branches if (known := [c for c in branch if not cells[c].reasons[term]])]
    known = [c for branch in branches for c in branch]
    if not known or (node.quantity == q.SPREAD and len(branches) < 2):
        row.note = ONE_CONDITION if known else cells[below[0]].reasons[term]
        return None
    if any(cells[c].separated[term] for c in known):
        row.status, row.note = Status.SEPARATED, SEPARATED
    elif node.quantity == q.AVERAGE:
        row.note = partly_averaged(len(known), len(below))

    width, unit = len(utility.terms), utility.units[term]
    offset = 0.0 if node.quantity == q.SPREAD else utility.offsets[term]
    if node.place is not None:
        return partial(_combination, [node.place * width + term], np.array([unit]), offset)
    parameters, shares = [c * width + term for c in known], np.array([cells[c].part.share for c in known])
    if node.quantity == q.AVERAGE:
        return partial(_combination, parameters, unit * shares / shares.sum(), offset)
    means = np.array([shares * np.isin(known, branch) for branch in branches])
    return partial(_spread, parameters, unit * means / means.sum(axis=1, keepdims=True))


def _combination(parameters: list[int], weights: np.ndarray, offset: float, draws: np.ndarray) -> np.ndarray:
    return np.tensordot(weights, draws[parameters], 1) + offset


def _spread(parameters: list[int], means: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """The standard deviation of the branches' true mean effects: the length of their deviations, over sqrt(n - 1)."""
    deviations = (means - means.mean(axis=0)) / np.sqrt(len(means) - 1)
    return length(np.tensordot(deviations, draws[parameters], 1))
