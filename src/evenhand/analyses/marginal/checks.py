"""How the profiles were drawn, and checks of the assumptions behind the estimates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.analyses.marginal import quantities as q
from evenhand.analyses.marginal.balance import balance_rows, condition_facts
from evenhand.analyses.marginal.facts import Fact, FactKind, design_facts
from evenhand.analyses.marginal.order import order_rows
from evenhand.analyses.shared.entry import analysis, need_attributes, record
from evenhand.core.column import shown
from evenhand.core.context import parts_of
from evenhand.core.options.shared import Scope
from evenhand.core.result import Result
from evenhand.core.rows import Row, long_table
from evenhand.numerics.multiplicity import holm
from evenhand.study.flags import respondent_flags
from evenhand.study.sample import Sample
from evenhand.study.study import Study

ALARM = 0.01  # for each of five kinds of test, so that a sound study rarely fails any
FAILURES = {
    q.BALANCE: (FactKind.BALANCE, "{} are not independent"),
    q.POSITION: (FactKind.POSITION, "a profile's position changes its outcome"),
    q.EFFECTS_BY_POSITION: (FactKind.EFFECTS_BY_POSITION, "effects differ between the first profile and the rest"),
    q.EFFECTS_BY_TASK_ORDER: (FactKind.EFFECTS_BY_TASK_ORDER, "effects differ between early and late tasks"),
    q.EFFECTS_BY_ATTRIBUTE_ORDER: (
        FactKind.EFFECTS_BY_ATTRIBUTE_ORDER,
        "{} counts differently in the top and the bottom half of the table",
    ),
}
TESTED = {
    q.BALANCE: "the attributes were independent of each other and of any conditions, wherever the design made them so "
    "(Pearson's test, with Rao and Scott's correction for clustering)",
    q.POSITION: "a profile's position did not change its outcome",
    q.EFFECTS_BY_POSITION: "effects were the same in each position",
    q.EFFECTS_BY_TASK_ORDER: "effects were the same in early and late tasks",
    q.EFFECTS_BY_ATTRIBUTE_ORDER: "an attribute's row in the table did not change its effect",
}


@dataclass(frozen=True)
class ChecksDetails:
    """The facts of the design, then the tests that failed; and what each failure was, as a clause."""

    facts: list[Fact]
    failed: list[str]


@analysis(Scope)
def checks(study: Study, options: Scope) -> Result:
    """How the profiles were drawn; level frequencies; tests of balance and order; and respondents' flags.

    The notes give the design in sentences. Only what that design left to chance is tested: balance for each pair of
    attributes and for each attribute with each `by` column, and order by clustered tests. A test fails at 1%, after
    Holm's adjustment within its kind.

    Examples
    --------
    >>> import evenhand as eh
    >>> plan = eh.Study(levels={"gender": ["Woman", "Man"]}, simulate={"position": 1.0})
    >>> eh.checks(eh.simulate(plan).study).method["failed"]
    ["a profile's position changes its outcome"]
    """
    need_attributes(study)
    sample = study.sample
    usable = np.ones(len(sample), bool)
    if (common := sample.randomisation.common_tasks) is not None:
        usable = ~common
    if (constant := sample.randomisation.constant_place) is not None:
        usable &= ~constant
    tests = [*balance_rows(sample, usable), *order_rows(sample, usable)]
    _adjust(tests)
    facts = [*design_facts(sample), *condition_facts(sample)]
    failed = [fact.sentence.removesuffix(".") for fact in facts if fact.failed]
    for row in tests:
        if row.more.get("p_holm", 1) < ALARM:
            kind, clause = FAILURES[row.quantity]
            failed.append(clause.format(row.attribute))
            columns = parts_of(row.attribute) if row.attribute else ()
            sentence = failed[-1] if clause.startswith("{}") else failed[-1].capitalize()
            facts.append(Fact(kind, columns, f"{sentence}.", failed=True))

    flags = respondent_flags(sample).items()
    flag_rows = [Row(q.FLAG, name, more={"estimate": on.mean(), "n": on.sum()}) for name, on in flags]
    estimand, details = "Shares, and tests of balance and order", ChecksDetails(facts, failed)
    method = record(
        study, "checks", "Design checks", estimand, details=details, summary=_summary(tests), columns=shown("n")
    )
    notes = [*(f"Check failed: {each}." for each in failed), *(fact.sentence for fact in facts if not fact.failed)]
    table = long_table((), [*_frequencies(sample), *tests, *flag_rows])
    return Result(content=table, notes=(*study.notes, *notes), method=method, context=study.context(()))


def _summary(tests: Sequence[Row]) -> str:
    """What was tested, for a methods section; empty if the design left nothing to test."""
    run = {row.quantity for row in tests if "p_value" in row.more}
    if not run:
        return ""
    claims = "; that ".join(claim for quantity, claim in TESTED.items() if quantity in run)
    return (
        f"We tested that {claims}. A check counts as failed below p = {ALARM}, after Holm's adjustment within its kind."
    )


def _frequencies(sample: Sample) -> list[Row]:
    rows, real = [], sample.profiles(slice(None))
    for factor in sample.factors:
        counts = np.bincount(factor.codes[real], minlength=len(factor.levels))
        for level, count in zip(factor.levels, counts):
            rows.append(Row(q.FREQUENCY, factor.name, level, more={"estimate": count / counts.sum(), "n": count}))
    return rows


def _adjust(tests: Sequence[Row]) -> None:
    """Add Holm's p-values, with each kind of test as one family."""
    for quantity in FAILURES:
        family = [row for row in tests if row.quantity == quantity and "p_value" in row.more]
        for row, adjusted in zip(family, holm(np.array([row.more["p_value"] for row in family]))):
            row.more["p_holm"] = adjusted
