"""The paper's three tests, and the test of unequal updating, in words."""

from collections.abc import Iterator
from dataclasses import dataclass

from evenhand.analyses.beliefs import quantities as q
from evenhand.analyses.beliefs.quantities import BeliefRow, Doubt
from evenhand.core.context import Context
from evenhand.core.rows import Cell, LongTable


@dataclass(frozen=True)
class Wording:
    """A test's name, and its sentence for an estimate that is clearly positive, clearly negative or neither."""

    name: str
    positive: str
    negative: str
    unclear: str


WORDINGS = {
    q.PRIOR_GAP: Wording(
        "Test 1, stereotypes",
        "evaluators start from a worse prior about {level} than about {reference}",
        "evaluators start from a better prior about {level} than about {reference}",
        "no prior gap between {level} and {reference} is evident",
    ),
    q.UPDATING: Wording(
        "Tests 2 and 3, updating",
        "evaluators update on the signals of {level}",
        "good signals make evaluators judge {level} worse, not better",
        "there is no evidence that evaluators update on the signals of {level}",
    ),
    q.UPDATING_GAP: Wording(
        "Unequal updating",
        "a good signal helps {level} more than {reference}",
        "a good signal helps {level} less than {reference}",
        "no difference in updating between {level} and {reference} is evident",
    ),
}


def verdicts(table: LongTable, context: Context, reference: str, confidence: float) -> Iterator[str]:
    """A sentence for each row that is one of the tests."""
    for row, p_value, detectable in zip(table.rows, table.frame["p_value"], table.frame["detectable"]):
        assert isinstance(row, BeliefRow)
        if row.quantity not in WORDINGS:
            continue
        wording = WORDINGS[row.quantity]
        level, other = (context.level_label(row.attribute, str(name)) for name in (row.level, reference))
        opening = wording.name + in_class(context, row.cell)
        if row.estimate is None or p_value is None or row.doubt in (Doubt.SCALE, Doubt.NOISE):
            yield f"{opening}: no finding for {level}. {row.note or ''}".strip()
            continue
        clear, figure = p_value < 1 - confidence, "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
        direction = wording.positive if row.estimate.value > 0 else wording.negative
        claim = (direction if clear else wording.unclear).format(level=level, reference=other)
        sentence = f"{opening}: {claim} ({figure})."
        if detectable and not clear:
            sentence += f" The data could have detected only a gap of {detectable:.2f} or more, if any."
        yield sentence


def in_class(context: Context, cell: Cell) -> str:
    """The class of evaluator, to follow the opening of a sentence."""
    return "".join(
        f", {context.column_label(name)} {context.level_label(name, str(level))}"
        for name, level in zip(context.by, cell)
    )
