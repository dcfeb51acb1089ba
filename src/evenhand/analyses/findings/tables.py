"""The further tables of `findings`, which its figures draw. None depends on a reference level."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from evenhand.analyses.findings.claims import GAP, Finding, Question
from evenhand.analyses.findings.evidence import Evidence
from evenhand.analyses.findings.how_much import Compared, rates_of
from evenhand.analyses.findings.where import Standing
from evenhand.analyses.shared.entry import direction_notes
from evenhand.analyses.shared.inference import ZERO, EstimateRow, tabulate
from evenhand.core.column import Column, Form, Role
from evenhand.core.context import Condition
from evenhand.core.result import Result
from evenhand.core.rows import Status

NOT_COMPARED = "The data cannot compare this level with the one that the others are set against."
ADD_UP = 0.1  # of a small gap: how far the rates of a figure may miss its gaps
COLUMNS = (
    Column("versus", "Against", Role.KEY, Form.LEVEL),
    Column("step", "Units", Role.KEY),
    Column("rate", "Adjusted mean", form=Form.LIKE_ESTIMATE),
)


def levels_table(evidence: Evidence, gaps: Mapping[str, Compared], result: Result) -> Result:
    """Each level against the better level of its attribute's clearest pair; and each slope, over a round step.

    A numeric attribute that is among `gaps` is given by its bands instead. The order is that of the findings.
    """
    rows: list[EstimateRow] = []
    how_much = [row for row in result.rows if isinstance(row, Finding) and row.question is Question.HOW_MUCH]
    for name in dict.fromkeys(row.attribute for row in how_much if row.attribute):
        if name in gaps and gaps[name].pairs:
            own = list(_level_rows(name, gaps[name]))
            rows += _with_rates_that_add_up(evidence, own) + list(_missing_rows(gaps[name], own))
        elif name in evidence.numeric and (slope := evidence.slope(name)):
            step = evidence.step_of(name)
            rows.append(EstimateRow(GAP, name, more={"step": step}, estimate=slope * step))
    table = tabulate((), rows, result.method.confidence)
    title = "Gap of each level in the whole sample"
    return result.derive("levels", title, table, notes=direction_notes(evidence.study), figure="gaps", columns=COLUMNS)


def conditions_table(evidence: Evidence, standings: Mapping[str, Sequence[Standing]], result: Result) -> Result:
    """Each level against the others, in each condition."""
    rows = []
    for name, own in standings.items():
        step = evidence.step_of(name)
        for standing in own:
            for condition, effect in standing.effects.items():
                more = {"versus": standing.versus, "step": step if name in evidence.numeric else None}
                given = {"given": Condition(standing.column, condition)}
                rows.append(EstimateRow(GAP, name, standing.level, more=more | given, estimate=effect * step))
    table, title = tabulate((), rows, result.method.confidence), "Gap of each level from the others, in each condition"
    return result.derive("conditions", title, table, figure="gaps", columns=COLUMNS)


def _with_rates_that_add_up(evidence: Evidence, rows: list[EstimateRow]) -> list[EstimateRow]:
    """Under a restriction each pair of levels meets in strata of its own, so a level has no one rate to show."""
    rates = [row.more["rate"] for row in rows]
    anchors = [row.more["rate"] - row.estimate.value for row in rows if row.estimate and row.more["versus"]]
    if evidence.words.possible(*rates) and (not anchors or max(anchors) - min(anchors) < ADD_UP * evidence.small):
        return rows
    return [replace(row, more=row.more | {"rate": None}) for row in rows]


def _missing_rows(gaps: Compared, rows: Sequence[EstimateRow]) -> Iterator[EstimateRow]:
    """The levels that were shown and have no gap from the anchor, so that a figure does not seem to hold them all."""
    drawn = {row.level for row in rows}
    for level, count in sorted(gaps.levels.counts.items()):
        if count and level not in drawn:
            more = {"versus": rows[0].more["versus"]}
            yield EstimateRow(GAP, gaps.attribute, level, note=NOT_COMPARED, more=more, status=Status.NOT_ESTIMABLE)


def _level_rows(name: str, gaps: Compared) -> Iterator[EstimateRow]:
    """The best level first."""
    anchor, clearest = gaps.anchor, gaps.clearest
    against = [
        pair if pair.versus == anchor else pair.reversed() for pair in gaps.pairs if anchor in (pair.level, pair.versus)
    ]
    rows = [
        EstimateRow(
            GAP, name, pair.level, more={"versus": anchor, "rate": rates_of(gaps, pair)[0]}, estimate=pair.estimate
        )
        for pair in against
    ]
    if anchor is not None:
        more = {"versus": anchor, "rate": rates_of(gaps, clearest)[1]}
        rows.append(EstimateRow(GAP, name, anchor, more=more, estimate=ZERO, status=Status.REFERENCE))
    yield from sorted(rows, key=lambda row: -row.estimate.value if row.estimate else 0)
