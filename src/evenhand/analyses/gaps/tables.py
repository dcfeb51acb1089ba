"""Further tables of `gaps`: tests, returns to credentials, positions and mean ranks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from evenhand.analyses.gaps import quantities as q
from evenhand.analyses.gaps.audit import Audit
from evenhand.analyses.gaps.comparison import Comparison
from evenhand.analyses.gaps.prompts import repeated_prompts
from evenhand.analyses.gaps.rates import Rates, difference_rows, raw_rows, reference_row
from evenhand.analyses.gaps.selection import places
from evenhand.analyses.marginal.means import level_rows
from evenhand.analyses.shared.inference import EstimateRow, tabulate
from evenhand.analyses.shared.joint_tests import JointTest, all_zero, centred, joint_row
from evenhand.analyses.shared.terms import attribute_terms
from evenhand.core.context import Condition
from evenhand.core.result import Result
from evenhand.core.rows import Row, Status, long_table
from evenhand.numerics.multiplicity import holm
from evenhand.study.sample import Attribute

NO_PEARSON = "Not given: it would count each repeat of a prompt as new, or hold nothing fixed."


def tests(audit: Audit, comparisons: Sequence[Comparison], result: Result) -> Result:
    """Whether all groups have one rate: by a clustered test and, for comparison with papers, by Pearson's."""
    sample, rows = audit.sample, []
    equal, word = (q.EQUAL_RATES, "rate") if audit.has_rates else (q.EQUAL_MEANS, "mean")
    clustered = [joint_row(_equal_rates(each), equal, each.attribute, each.cell) for each in comparisons]
    adjusted = holm(np.array([row.more.get("p_value", np.nan) for row in clustered]))
    counts_apply = sample.kind != "rating" and sample.weights is None
    repeated = counts_apply and repeated_prompts(audit) is not None
    for comparison, row, p_holm in zip(comparisons, clustered, adjusted):
        row.more["p_holm"] = p_holm
        rows.append(row)
        if counts_apply and (repeated or comparison.held or comparison.logit):
            rows.append(Row(q.PEARSON, row.attribute, None, row.cell, NO_PEARSON, status=Status.NOT_ESTIMABLE))
        elif counts_apply:
            rows += _pearson(Rates(comparison, result.method.confidence), independent=sample.kind == "yes_no")
    title = f"Tests that all groups have the same {word}"
    return result.derive("tests", title, long_table(result.context.by, rows), columns=())


def returns(audit: Audit, comparisons: Sequence[Comparison], result: Result) -> Result:
    """What each credential adds to each group's rate, and how much more or less than to the reference group's."""
    if audit.by_logit:
        sample = replace(audit.sample, clusters=audit.with_items)
        comparisons = [replace(each, group=replace(each.group, sample=sample)) for each in comparisons]
    rows = [row for each in comparisons for credential in audit.credentials for row in _returns(each, credential)]
    table = tabulate(result.context.by, rows, result.method.confidence)
    return result.derive("returns", "Return to credentials in each group", table, columns=())


def positions(audit: Audit, result: Result) -> Result:
    """The rate at each place in the list, over all groups."""
    assert audit.sample.position is not None
    rows = [row for group in audit.occupied for row in level_rows(group, [audit.sample.position])]
    table = tabulate(result.context.by, rows, result.method.confidence)
    title = f"{'Rate' if audit.has_rates else 'Mean score'} at each position in the list"
    return result.derive("positions", title, table, columns=())


def ranks(audit: Audit, comparisons: Sequence[Comparison], result: Result) -> Result:
    """Each group's mean rank. Profiles that tie, or were left unranked, share the mean of the places that they fill."""
    better, tied = places(audit.recorded, audit.vacancy)
    sample = replace(audit.recorded, favour=better + (tied + 1) / 2, kind="rating", clusters=audit.with_items)
    rows = []
    for comparison in comparisons:
        linear = replace(comparison, group=replace(comparison.group, sample=sample), logit=None)
        rates = Rates(linear, result.method.confidence)
        rows += [*raw_rows(rates, q.MEAN_RANK), reference_row(rates, q.RANK_DIFFERENCE)]
        rows += difference_rows(rates, q.RANK_DIFFERENCE)
    table = tabulate(result.context.by, rows, result.method.confidence, adjust=True).drop("equivalence_bound")
    notes = ["Rank 1 is the best, so a positive difference is a penalty. Unranked profiles share the last places."]
    return result.derive("ranks", "Mean rank of each group", table, notes=notes)


def _equal_rates(comparison: Comparison) -> JointTest | None:
    """Each group against the mean of all, so that the test does not depend on the reference."""
    levels = [level for level, mean in comparison.means.items() if mean]
    gaps = [gap for level in levels if (gap := comparison.contrast(level, levels[0]))]
    if len(gaps) < 2:
        return None
    if len(gaps) == 2:
        return all_zero(gaps[1:])
    return all_zero(centred(gaps, [comparison.counts[level] for level in levels]), wald=gaps[1:])


def _pearson(rates: Rates, independent: bool) -> Iterator[Row]:
    """sum (observed - expected)^2 / expected over the groups' events; with `independent` answers, non-events too."""
    counts = np.array(list(rates.comparison.counts.values()))
    counts, events = counts[counts > 0], rates.events[counts > 0]
    if len(counts) < 2 or not 0 < events.sum() < counts.sum():
        return
    rate = events.sum() / counts.sum()
    statistic = ((events - counts * rate) ** 2 / (counts * rate)).sum()
    if independent:
        statistic /= 1 - rate
    more = {"statistic": statistic, "df": len(counts) - 1, "p_chisq": chdtrc(len(counts) - 1, statistic)}
    yield Row(q.PEARSON, rates.comparison.attribute, None, rates.comparison.cell, "Not clustered.", more)


def _returns(comparison: Comparison, credential: Attribute) -> Iterator[EstimateRow]:
    """From a regression on the group, what its gaps hold fixed, and the credential's terms within each group."""
    group, factor = comparison.group, comparison.factor
    terms = attribute_terms(group.sample, [credential], centred=True, scaled=False)
    slopes = [(term, level) for term in terms for level in range(len(factor.levels))]
    members = factor.codes[group.rows]
    solved = comparison.regression(
        [term.column(group.rows) * 1.0 * (members == level) for term, level in slopes], without=credential.name
    )
    if solved is None:
        return
    width = len(solved.basis.scale)
    units = np.eye(width)[width - len(slopes) :].reshape(len(terms), len(factor.levels), width)
    for term, unit in zip(terms, units):
        for quantity, first, contrasts in ((q.RETURN, 0, unit), (q.RETURN_GAP, 1, unit[1:] - unit[0])):
            for level, estimate in zip(factor.levels[first:], solved.estimates(contrasts)):
                note = None if estimate else "Not estimable: the credential does not vary in this group."
                more = {"given": Condition(term.attribute, term.level)}
                yield EstimateRow(quantity, factor.name, level, group.cell, note, more, estimate)
