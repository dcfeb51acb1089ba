"""The tables of `camps`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from evenhand.analyses.shared.inference import ZERO, EstimateRow, tabulate
from evenhand.analyses.shared.joint_tests import family_p_values
from evenhand.analyses.shared.terms import with_references
from evenhand.analyses.shared.utility import Utility
from evenhand.analyses.who.rivals import UNKNOWN
from evenhand.analyses.who.taste_quantities import LOG_ODDS
from evenhand.core.column import Column, Form, Role
from evenhand.core.errors import counted
from evenhand.core.quantity import ZERO_TO_ONE, Quantity, Scale
from evenhand.core.rows import LongTable, Row, Status, long_table
from evenhand.numerics.clusters import Clusters
from evenhand.numerics.design import gram
from evenhand.numerics.estimate import Estimate, coefficients
from evenhand.numerics.identify import Basis, identify
from evenhand.numerics.latent_class.errors import class_means
from evenhand.numerics.latent_class.search import ClassFit
from evenhand.numerics.variance import Clustered
from evenhand.study.columns import Factor
from evenhand.study.sample import Attribute

CAMP = "camp"
BY = (CAMP,)
SHARE = Quantity("share", scale=Scale.LOGIT, null=None, bounds=ZERO_TO_ONE, axis="Share of respondents")
PARTWORTH = Quantity("partworth", "Part-worth", drawn=True, axis=LOG_ODDS)
MEMBERSHIP = Quantity("membership", null=None, bounds=ZERO_TO_ONE)
BIC = Quantity("bic", "BIC", null=None)
TRAIT_SHARE = Quantity("trait_share", "Share of camp", null=None, bounds=ZERO_TO_ONE, drawn=True)
TRAIT_MEAN = Quantity("trait_mean", "Mean in camp", null=None)
DIFFERENCE = Quantity("difference", "Difference from camp 1")
CRITERIA = (
    Column("classes", role=Role.ON_REQUEST),
    Column("loglik", "Log-likelihood", form=Form.LIKE_ESTIMATE),
    Column("parameters"),
    Column("starts"),
    Column("starts_at_best", "Reached the best"),
)

BLURRED = "Not estimable: the choices do not tell these camps apart. Lower classes."
TOO_FEW = "Not estimable: too few of this camp's choices turn on it."
SEPARATED = "Separated: this camp all but always chooses by it. The sign can be trusted, and the size cannot."
NO_SIZE = "Not estimable: one of the two camps all but always chooses by it, so its part-worth has no size."
# Against the ridge, it takes about eight choices that all went one way to push a coefficient this far.
SEPARATED_SIZE = 5.0


def estimates(utility: Utility, basis: Basis, fit: ClassFit, clustered: Clustered) -> list[EstimateRow]:
    """Each camp's share, and then each one's part-worths. `basis` holds the terms that were fitted."""
    shares, width = fit.mixture.shares, len(basis.kept) + 1
    parameters, known = coefficients(clustered), basis.estimable(np.eye(len(utility.terms)))
    rows = []
    for c, share in enumerate(shares):
        slopes = np.zeros((fit.classes, width))
        slopes[:, -1] = share * (np.eye(fit.classes)[c] - shares)  # of the softmax, in the logits
        if fit.unbounded[c, -1]:
            rows.append(EstimateRow(SHARE, cell=_camp(c), note=BLURRED))
        else:
            gradient = {clustered: slopes.ravel()} if fit.classes > 1 else {}
            rows.append(EstimateRow(SHARE, cell=_camp(c), estimate=Estimate(float(share), gradient)))
    place = {int(j): k for k, j in enumerate(basis.kept)}
    for c in range(fit.classes):
        for j, attribute, level in with_references(utility.sample, utility.listed):
            row = EstimateRow(PARTWORTH, attribute, level, _camp(c))
            if j is None:
                rows.append(replace(row, estimate=ZERO, status=Status.REFERENCE))
            elif not known[j]:
                rows.append(replace(row, note=UNKNOWN))
            elif fit.unbounded[c, -1]:
                rows.append(replace(row, note=BLURRED))
            else:
                standardised = parameters[c * width + place[j]]
                rows.append(_partworth(row, standardised, utility.units[j], fit.unbounded[c, place[j]]))
    return rows


def partworth_differences(rows: Sequence[EstimateRow], confidence: float) -> LongTable:
    """Each camp's part-worths less those of the largest camp."""
    partworths = [row for row in rows if row.quantity == PARTWORTH and row.status is not Status.REFERENCE]
    largest = {(row.attribute, row.level): row for row in partworths if row.cell == _camp(0)}
    differences = []
    for row in partworths[len(largest) :]:
        base = largest[row.attribute, row.level]
        if row.estimate is None or base.estimate is None:
            difference, note = None, row.note if row.estimate is None else base.note
        elif Status.SEPARATED in (row.status, base.status):
            difference, note = None, NO_SIZE
        else:
            difference, note = row.estimate - base.estimate, None
        differences.append(EstimateRow(DIFFERENCE, row.attribute, row.level, row.cell, note, estimate=difference))
    return tabulate(BY, _as_family(differences), confidence)


def criteria(tried: Sequence[ClassFit]) -> LongTable:
    rows = []
    for fit in tried:
        more = {"classes": fit.classes, "loglik": fit.mixture.loglik, "parameters": fit.free_parameters}
        more |= {"starts": fit.starts, "starts_at_best": fit.starts_at_best}
        rows.append(Row(BIC, level=counted(fit.classes, "camp"), more=more))
    return long_table((), rows, estimate=np.array([fit.bic for fit in tried]))


def trait_table(fit: ClassFit, traits: Sequence[Attribute], clusters: Clusters, confidence: float) -> LongTable:
    """Each trait's mean, or each level's share, in each camp; and then the differences from the largest camp."""
    membership, weights = fit.mixture.membership.T, fit.mixture.choices.weights
    means, differences = [], []
    for row, values, known in _trait_columns(traits):
        distinct = len(identify(gram(membership, weights * known)).kept) == fit.classes
        if fit.unbounded[:, -1].any() or not distinct:
            means += [replace(row, cell=_camp(c), note=BLURRED) for c in range(fit.classes)]
            continue
        found = coefficients(class_means(fit, values, known, clusters))
        for c, mean in enumerate(found):
            # Correcting for doubtful memberships can carry a share a little past 0 or 1.
            bounded = replace(mean, value=float(np.clip(mean.value, *row.quantity.bounds)))
            means.append(replace(row, cell=_camp(c), estimate=bounded))
            if c:
                differences.append(replace(row, quantity=DIFFERENCE, cell=_camp(c), estimate=mean - found[0]))
    return tabulate(BY, [*means, *_as_family(differences)], confidence)


def _as_family(rows: Sequence[EstimateRow]) -> list[EstimateRow]:
    p_family = family_p_values([row.estimate or ZERO for row in rows])
    return [replace(row, more={"p_family": p}) for row, p in zip(rows, p_family)]


def _camp(index: int) -> tuple[str]:
    return (str(index + 1),)


def _partworth(row: EstimateRow, standardised: Estimate, unit: float, unbounded: bool) -> EstimateRow:
    if not unbounded:
        return replace(row, estimate=standardised * unit)
    if abs(standardised.value) > SEPARATED_SIZE:
        return replace(row, estimate=Estimate(standardised.value * unit), note=SEPARATED, status=Status.SEPARATED)
    return replace(row, note=TOO_FEW)


def _trait_columns(traits: Sequence[Attribute]) -> Iterator[tuple[EstimateRow, np.ndarray, np.ndarray]]:
    """For each numeric trait and each level of the others: its row, its values, and for whom they are known."""
    for trait in traits:
        if not isinstance(trait, Factor):
            yield EstimateRow(TRAIT_MEAN, trait.name), trait.values, ~trait.hidden
            continue
        present = np.unique(trait.codes)
        for code in present[1:] if len(present) == 2 else present:  # of two levels, one says it all
            row = EstimateRow(TRAIT_SHARE, trait.name, trait.levels[code])
            yield row, (trait.codes == code).astype(float), np.ones(len(trait.codes), bool)
