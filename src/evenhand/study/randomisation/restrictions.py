"""Find the combinations of levels that a design kept apart.

A restriction is evidence from independent draws: a block of combinations that E draws should have hit is absent with
chance at most exp(-E). That chance is multiplied by the number of blocks of the same shape that were searched.
"""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from scipy.special import chdtrc

from evenhand.numerics.design import Coded
from evenhand.study.attributes import resolve_rule
from evenhand.study.columns import Factor

FALSE_ALARM = 1e-3  # the most chance that a fully randomised design is taken for a restricted one
DEPENDENT = 0.01  # the level at which a pair of attributes is worth searching with a third
FIRST_ROWS = 20_000  # if these already fill every cell of a table, the rest need not be counted

Rule = dict[str, list[str]]  # levels of two attributes or more, of which no profile has one from each


def resolved(rules: Iterable[Rule], factors: list[Factor]) -> list[Rule]:
    """The rules of a study file, with attributes and levels as the data spell them."""
    masks = [resolve_rule(rule, factors) for rule in rules]
    return [_rule([factors[i] for i in banned], banned.values()) for banned in masks]


def in_words(rule: Rule) -> str:
    return " with ".join(f"{name} {' / '.join(levels)}" for name, levels in rule.items())


def breaking(rules: Iterable[Rule], factors: Sequence[Factor], codes: Sequence[np.ndarray]) -> np.ndarray:
    """Which of some profiles break a rule. `codes` holds their levels of each factor, and is not empty."""
    broken = np.zeros(codes[0].shape, bool)
    for rule in rules:
        banned = [f.among(rule[f.name])[own] for f, own in zip(factors, codes) if f.name in rule]
        if len(banned) == len(rule):
            broken |= np.all(banned, axis=0)
    return broken


def detect(
    factors: Sequence[Factor],
    design: Coded,
    known: Sequence[Rule],
    rows_per_draw: Callable[[Sequence[Factor]], float],
) -> list[Rule]:
    """Blocks of combinations of two or three attributes that are absent far beyond chance.

    A ban on three levels leaves some pair of them dependent, so only such pairs are searched for a third.

    Parameters
    ----------
    design
        The rows to search, with a column for each level of `factors`.
    known
        Rules whose attributes are linked already, and are not searched again.
    rows_per_draw
        How many rows share one independent draw of some factors' combination.
    """
    if len(factors) < 2:
        return []
    rules: list[Rule] = []

    def search(members: tuple[int, ...], table: np.ndarray) -> bool:
        """Add the rules of one table, and say whether its attributes are now linked."""
        own = [factors[i] for i in members]
        if any({factor.name for factor in own} <= set(rule) for rule in known):
            return True
        if table.all():
            return False
        tables = math.comb(len(factors), len(members)) * len(members)
        blocks = _absent_blocks(table / rows_per_draw(own), tables)
        rules.extend(_rule(own, block) for block in blocks)
        return bool(blocks)

    counts, starts, p_values = design.gram(), design.starts, independence(design)
    has_gap = _sums_by_pair(counts == 0, starts) > 0
    linked, dependent = [], []
    for i, j in np.argwhere(np.triu(has_gap | (p_values < DEPENDENT / len(factors)), 1)).tolist():
        if search((i, j), counts[starts[i] : starts[i + 1], starts[j] : starts[j + 1]]):
            linked.append({i, j})
        elif p_values[i, j] < DEPENDENT / len(factors):
            dependent.append((i, j))
    triples = {tuple(sorted({*pair, k})) for pair in dependent for k in range(len(factors)) if k not in pair}
    for triple in sorted(triples):
        if not any(pair <= set(triple) for pair in linked) and not _table(design, triple, FIRST_ROWS).all():
            search(triple, _table(design, triple, None))
    return rules


def independence(design: Coded) -> np.ndarray:
    """For each pair of factors, the p-value of Pearson's test that they are independent, were the rows independent."""
    counts, starts = design.gram(), design.starts
    totals = np.diag(counts)
    expected = np.outer(totals, totals) / max(design.height, 1)
    statistic = _sums_by_pair((counts - expected) ** 2 / np.maximum(expected, 1e-300), starts)
    free = np.maximum(np.add.reduceat(totals > 0, starts[:-1]) - 1, 0)
    df = np.outer(free, free)
    return np.where(df > 0, chdtrc(np.maximum(df, 1), statistic), 1.0)


def _sums_by_pair(cells: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """From an entry for each pair of levels to one for each pair of factors."""
    return np.add.reduceat(np.add.reduceat(cells, starts[:-1], axis=0), starts[:-1], axis=1)


def _table(design: Coded, members: Sequence[int], most: int | None) -> np.ndarray:
    """The counts of some factors' combinations in the first `most` rows."""
    shape = tuple(design.sizes[i] for i in members)
    cells = np.ravel_multi_index(tuple(design.factors[i][:most] for i in members), shape)
    return np.bincount(cells, minlength=math.prod(shape)).reshape(shape)


def _absent_blocks(table: np.ndarray, tables: int) -> list[list[np.ndarray]]:
    """Grow each empty cell into a largest empty block, and keep the blocks that chance cannot explain.

    `table` counts independent draws, and is one of `tables` that are searched. A block is a mask for each axis.
    """
    axes, total = range(table.ndim), table.sum()
    if not total:
        return []
    others = [tuple(other for other in axes if other != axis) for axis in axes]
    shares = [table.sum(axis=rest) / total for rest in others]
    expected = np.asarray(math.prod(np.ix_(*shares)) * total)
    needed = math.log(tables / FALSE_ALARM)
    waiting = (table == 0) & (expected > 0)
    if expected[waiting].sum() < needed:
        return []
    blocks = []
    while waiting.any():
        cell = np.unravel_index(np.argmax(expected * waiting), table.shape)
        block = [np.arange(size) == index for size, index in zip(table.shape, cell)]
        for axis, rest in zip(axes, others):
            block[axis] = shares[axis] > 0
            block[axis][block[axis]] = ~table[np.ix_(*block)].any(axis=rest)
        waiting[np.ix_(*block)] = False
        log_shapes = sum(math.log(math.comb(len(mask), int(mask.sum())) * len(mask)) for mask in block)
        if expected[np.ix_(*block)].sum() > needed + log_shapes:
            blocks.append(block)
    return blocks


def _rule(factors: Sequence[Factor], masks: Iterable[np.ndarray]) -> Rule:
    return {f.name: [level for level, banned in zip(f.levels, mask) if banned] for f, mask in zip(factors, masks)}
