"""Comparisons within vacancies: who was called, and tests that permute the groups within each."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import bdtr, ndtri

from evenhand.analyses.gaps import quantities as q
from evenhand.analyses.gaps.audit import Audit
from evenhand.analyses.gaps.comparison import Comparison
from evenhand.analyses.gaps.pairing import Pairing, pairing_notes, pairings
from evenhand.analyses.gaps.prompts import repeated_prompts
from evenhand.core.column import shown
from evenhand.core.result import Result
from evenhand.core.rows import Row, Status, long_table
from evenhand.numerics.proportions import conditional_log_odds, matched_sets, permutation_p

ROUNDING = 1e-12  # two shares that differ by less are equal

NO_PAIRS = "Not estimable: no matched set got both groups, alike in what is held fixed."
TIES = "Not given: profiles tied, so the number selected is not whole. The sign test allows for that."
DEPENDENT = "Not given: it would count like applications as independent. The sign test and the main table do not."
INFINITE_ODDS = "Not estimable: no matched set favoured one of the two groups."


def matched(audit: Audit, comparisons: Sequence[Comparison], result: Result) -> Result:
    """The part "matched" of `gaps`."""
    prompts, rows = repeated_prompts(audit), []
    if prompts is None or prompts.nearly_fixed:
        for pairing in pairings(audit, comparisons, prompts):
            rows += [*_counts(pairing), _sign_test(pairing), *_conditional(pairing, result.method.confidence)]
    else:
        for pairing, once in zip(pairings(audit, comparisons, None), pairings(audit, comparisons, prompts)):
            rows += [*_counts(pairing), _sign_test(once), *_withheld(pairing, DEPENDENT)]
    label = result.context.level_label
    references = ", and ".join(
        f"'{label(each.name, each.levels[0])}' for {result.context.column_label(each.name)}" for each in audit.factors
    )
    return result.derive(
        "matched",
        "Matched sets: shares and counts",
        long_table(result.context.by, rows),
        notes=[f"The reference is {references}.", *pairing_notes(audit, prompts)],
        variance=(),
        columns=shown("n"),
    )


def _counts(pairing: Pairing) -> Iterator[Row]:
    own, reference = pairing.events > 0
    kinds = {
        q.BOTH: own & reference,
        q.NEITHER: ~own & ~reference,
        q.ONLY_LEVEL: own & ~reference,
        q.ONLY_REFERENCE: ~own & reference,
        q.LEVEL_FAVOURED: pairing.gaps > ROUNDING,
        q.REFERENCE_FAVOURED: pairing.gaps < -ROUNDING,
        q.EQUAL: np.abs(pairing.gaps) <= ROUNDING,
    }
    for quantity, vacancies in kinds.items():
        share, note = (vacancies.mean(), None) if len(vacancies) else (np.nan, NO_PAIRS)
        yield Row(quantity, *pairing.where, note, {"estimate": share, "n": int(vacancies.sum())})
    yield Row(q.UNMATCHED, *pairing.where, "Sets that got only one of the two groups.", {"n": pairing.unmatched})


def _sign_test(pairing: Pairing) -> Row:
    """If neither group is favoured, each vacancy that favours one is a toss of a fair coin."""
    if not len(pairing.row):
        return Row(q.SIGN_TEST, *pairing.where, NO_PAIRS, status=Status.NOT_ESTIMABLE)
    up, down = np.sum(pairing.gaps > ROUNDING), np.sum(pairing.gaps < -ROUNDING)
    return Row(q.SIGN_TEST, *pairing.where, more={"p_value": min(1.0, 2 * bdtr(min(up, down), up + down, 0.5))})


def _withheld(pairing: Pairing, reason: str) -> Iterator[Row]:
    for quantity in (q.EXACT_TEST, q.LOG_ODDS_RATIO):
        yield Row(quantity, *pairing.where, reason, status=Status.NOT_ESTIMABLE)


def _conditional(pairing: Pairing, confidence: float) -> Iterator[Row]:
    """The exact test and the odds ratio, given each vacancy's number selected (Breslow and Day 1980, chapter 5)."""
    where, events = pairing.where, pairing.events.round().astype(int)
    if not len(pairing.row) or not np.allclose(events, pairing.events):
        yield from _withheld(pairing, TIES if len(pairing.row) else NO_PAIRS)
        return
    sets = matched_sets(pairing.counts.sum(axis=0), pairing.counts[0], events.sum(axis=0))
    yield Row(q.EXACT_TEST, *where, more={"p_value": permutation_p(sets, events[0].sum())})
    if (found := conditional_log_odds(sets, events[0].sum())) is None:
        yield Row(q.LOG_ODDS_RATIO, *where, INFINITE_ODDS, status=Status.NOT_ESTIMABLE)
        return
    estimate, error = found
    reach = ndtri((1 + confidence) / 2) * error
    numbers = {"estimate": estimate, "std_error": error, "lower": estimate - reach, "upper": estimate + reach}
    yield Row(q.LOG_ODDS_RATIO, *where, more=numbers)
