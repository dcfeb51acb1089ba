"""The effect among the respondents whom their traits mark as the most and the least discriminating.

These are sorted group average effects (Chernozhukov, Demirer, Duflo and Fernández-Val 2018). Respondents are dealt
into folds, and each fold is sorted by a rule learnt from the earlier folds alone. Ordinary cross-fitting, which also
learns from the later ones, makes the folds' errors dependent, and so finds differences where there are none.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from evenhand.analyses.shared.inference import EstimateRow, tabulate
from evenhand.analyses.who.own_effects import OwnEffects
from evenhand.core.context import Condition
from evenhand.core.quantity import Quantity
from evenhand.core.result import Result
from evenhand.numerics.estimate import Estimate
from evenhand.numerics.ratios import ratios_of_sums
from evenhand.study.columns import Factor
from evenhand.study.sample import Attribute

EFFECT_MOST = Quantity("effect_most", "Predicted most", drawn=True, axis="Effect")
EFFECT_LEAST = Quantity("effect_least", "Predicted least", drawn=True, axis="Effect")
DIFFERENCE = Quantity("difference", "Most minus least")
TRAIT_MOST = Quantity("trait_most", "Who: predicted most", null=None)
TRAIT_LEAST = Quantity("trait_least", "Who: predicted least", null=None)
QUANTITIES = (EFFECT_MOST, EFFECT_LEAST, DIFFERENCE, TRAIT_MOST, TRAIT_LEAST)

FOLDS = 5  # the first only teaches, so a fifth of the respondents are not in any quarter
RIDGE = 0.1  # of each standardised trait's own sum of squares: enough to steady traits that are nearly collinear
LEAST_CLUSTERS = 8 * FOLDS  # two for each quarter of each fold
TOO_FEW = f"Not estimable: sorting needs {LEAST_CLUSTERS} respondents, and traits that vary among them."
NOTES = (
    "Most and least are in the direction of the mean effect. The least may favour the level that others penalise.",
    "Each respondent was sorted by a rule learnt from other respondents; a fifth served only to learn it.",
    "Who is in a quarter is a numeric trait's mean, or the share with a level. It means little unless the quarters' "
    "effects differ.",
)


def sorted_table(owns: Sequence[OwnEffects], traits: Sequence[Attribute], seed: int, result: Result) -> Result:
    """The part "sorted" of `moderators`."""
    rng = np.random.default_rng(seed)
    rows = [row for own in owns for row in _cell_rows(own, traits, rng)]
    rows.sort(key=lambda row: QUANTITIES.index(row.quantity))
    table = tabulate(result.context.by, rows, result.method.confidence, adjust=True).drop("equivalence_bound")
    title = "Effects in the quarters predicted to discriminate most and least"
    return result.derive("sorted", title, table, notes=NOTES, columns=())


def _cell_rows(own: OwnEffects, traits: Sequence[Attribute], rng: np.random.Generator) -> Iterator[EstimateRow]:
    labels, x = _features(traits, own.effects.respondents)
    members, varied = own.effects.members, np.ptp(x, axis=0) > 0
    if len(members.ids) < LEAST_CLUSTERS or not varied.any():
        yield from (EstimateRow(DIFFERENCE, row.attribute, row.level, row.cell, TOO_FEW) for row in own.rows)
        return
    fold = rng.permutation(len(members.ids))[np.searchsorted(members.ids, members.codes)] % FOLDS
    means = np.array([row.estimate.value for row in own.rows if row.estimate])
    extremes = _extreme_quarters(own, x[:, varied], fold, rng)
    most, least = np.where(means < 0, extremes, extremes[::-1])
    totals = np.hstack([members.sums((own.d + means * own.h) * inside) for inside in (most, least)])
    information = np.hstack([members.sums(own.h * inside) for inside in (most, least)])
    found = ratios_of_sums(totals, information, members.ids)
    for k, (row, first, second) in enumerate(zip(own.rows, found, found[len(own.rows) :])):
        where = row.attribute, row.level, row.cell
        difference = first - second if first and second else None
        for quantity, estimate in ((EFFECT_MOST, first), (EFFECT_LEAST, second), (DIFFERENCE, difference)):
            yield EstimateRow(quantity, *where, None if estimate else TOO_FEW, estimate=estimate)
        for quantity, inside in ((TRAIT_MOST, most), (TRAIT_LEAST, least)):
            weights = own.weight * inside[:, k]
            for label, mean in zip(labels, weights @ x / weights.sum()):
                yield EstimateRow(quantity, *where, more=label, estimate=Estimate(float(mean)))


def _extreme_quarters(own: OwnEffects, x: np.ndarray, fold: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Who is in the lowest and the highest quarter of predicted effects: shape (2, respondents, effects)."""
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    inside = np.zeros((2, *own.d.shape), bool)
    for current in range(1, FOLDS):
        earlier = fold < current
        weight = own.weight[earlier]
        known = x[earlier] - np.average(x[earlier], axis=0, weights=weight)
        penalised = (known.T * weight) @ known + RIDGE * weight.sum() * np.eye(x.shape[1])
        slopes = np.linalg.solve(penalised, known.T @ own.d[earlier])
        here = rng.permutation(np.flatnonzero(fold == current))  # so that ties are broken at random
        order = here[np.argsort(x[here] @ slopes, axis=0, kind="stable")]
        weights = own.weight[order]
        quantile = (np.cumsum(weights, axis=0) - weights / 2) / weights.sum(axis=0)
        np.put_along_axis(inside[0], order, quantile <= np.maximum(0.25, quantile[0]), axis=0)
        np.put_along_axis(inside[1], order, quantile >= np.minimum(0.75, quantile[-1]), axis=0)
    return inside


def _features(traits: Sequence[Attribute], respondents: np.ndarray) -> tuple[list[dict], np.ndarray]:
    """A column for each numeric trait and for each level of the others, with the keys that name it in the table."""
    labels: list[dict] = []
    columns = []
    for trait in traits:
        name = Condition(trait.name)
        if isinstance(trait, Factor):
            labels += [{"trait": name, "given": Condition(trait.name, level, bare=True)} for level in trait.levels]
            columns += [trait.codes[respondents] == code for code in range(len(trait.levels))]
        else:
            labels.append({"trait": name, "given": None})
            columns.append(trait.values[respondents])
    return labels, np.column_stack(columns).astype(float)
