"""A logit that absorbs small groups is biased (Neyman and Scott 1948), so the conditional logit stands beside it."""

from dataclasses import replace

import numpy as np

from evenhand.analyses.regress import quantities as q
from evenhand.analyses.regress.fitting import Inputs, Model
from evenhand.analyses.shared.inference import EstimateRow
from evenhand.core.method import Variance
from evenhand.core.rows import Status
from evenhand.numerics.clusters import Clusters
from evenhand.numerics.conditional import conditional_logit
from evenhand.numerics.estimate import Estimate
from evenhand.numerics.fixed_effects import FixedEffects, same_within

# With T rows in a group, a logit's coefficients are too large by about 1 / (T - 1): about 5% or less from this many on.
AMPLE_GROUP = 20
BIASED = "Biased away from zero by roughly {:.0%}, since groups have {:.3g} rows on average. {}"
BESIDE = "The conditional logit's coefficient has no such bias."
INSTEAD = "A linear model has no such bias. There is no conditional logit, since {}."
BY_GROUP = "Its error is clustered by '{}'."
ACROSS = "No standard error: the groups of '{0}' cut across the clusters. Cluster by '{0}', or by a unit that holds it."


def allowing_for_small_groups(
    coefficients: list[EstimateRow], model: Model, inputs: Inputs, variance: Variance
) -> list[EstimateRow]:
    """A logit's coefficients. If its groups are small, each notes its bias, and the conditional ones follow."""
    effects = model.effects
    if effects is None or model.fit.clustered is None:
        return coefficients
    size = len(model.design.x) / max(effects.sizes)
    if size >= AMPLE_GROUP:
        return coefficients
    obstacle = _obstacle(model, effects, inputs.y[model.rows])
    conditional = [] if obstacle else _conditional(coefficients, model, effects, inputs, variance, size)
    remedy = BESIDE if conditional else INSTEAD.format(obstacle or "it has no maximum, or is too large to compute")
    note = BIASED.format(1 / (size - 1), size, remedy)
    return [*(replace(row, note=note) if row.estimate else row for row in coefficients), *conditional]


def _obstacle(model: Model, effects: FixedEffects, y: np.ndarray) -> str | None:
    groups = effects.codes[effects.largest]
    if not ((y == 0) | (y == 1)).all():
        return "the outcome is not 0 or 1"
    if model.weights is not None and not same_within(groups, model.weights):
        return "weights differ within groups"
    if any(len(y) / effects.sizes[j] < AMPLE_GROUP for j in effects.beside_largest()):
        return "several of the fixed effects have small groups"
    return None


def _conditional(
    coefficients: list[EstimateRow],
    model: Model,
    effects: FixedEffects,
    inputs: Inputs,
    variance: Variance,
    size: float,
) -> list[EstimateRow]:
    """A group is one observation here, so the groups are the clusters unless the caller named some."""
    name, codes = list(inputs.groups.items())[effects.largest]
    groups, kept = codes[model.rows], model.fit.basis.kept
    clusters = model.clusters if inputs.table.cluster_names else Clusters.of(groups)
    has_errors = all(same_within(groups, way) for way in clusters.ways)
    start = model.fit.beta[kept] * (size - 1) / size
    x, y = model.design.x[:, kept], inputs.y[model.rows]
    fit = conditional_logit(x, y, model.weights, effects, clusters, variance if has_errors else Variance.MODEL, start)
    if fit is None:
        return []
    estimates = {j: Estimate.of(fit, unit) for j, unit in zip(kept, np.eye(len(fit.beta)))}
    rows = [replace(row, quantity=q.CONDITIONAL) for row in coefficients]
    says_groups = not inputs.table.cluster_names and variance is not Variance.MODEL
    for j, row in enumerate(rows):
        if row.estimate and has_errors:
            row.estimate, row.note = estimates[j], BY_GROUP.format(name) if says_groups else None
        elif row.estimate:
            row.estimate, row.note, row.status = Estimate(estimates[j].value), ACROSS.format(name), Status.NO_ERROR
    return rows
