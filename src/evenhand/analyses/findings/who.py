"""Who: whether those who judged differ in an attribute's effect, and by how much."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from evenhand.analyses.findings.claims import (
    SPREAD,
    Family,
    Finding,
    Numbers,
    Question,
    Verdict,
    for_any_anchor,
)
from evenhand.analyses.findings.evidence import Evidence
from evenhand.analyses.findings.traits import trait_families
from evenhand.analyses.findings.words import COULD_BE_CHANCE, each_extra
from evenhand.analyses.gaps.quantities import SPREAD as EMPLOYERS_SPREAD
from evenhand.analyses.who.disagreement import SD, SHARE_AFFECTED
from evenhand.analyses.who.effects import UNLIKE_RIVALS
from evenhand.core.context import Condition
from evenhand.core.result import Result
from evenhand.core.rows import Record, Row
from evenhand.numerics.multiplicity import holm

WORTH_QUOTING = 0.05  # a least share of those affected that is smaller than this tells a reader nothing


def families(evidence: Evidence, sources: Mapping[str, Result], anchors: dict[str, str]) -> Iterator[Family]:
    """The `sources` pool the conditions, so they miss rivals that were unlike in opposite ways in two of them."""
    unlike_rivals = evidence.study.sample.randomisation.tied_to_rivals if evidence.conditions else []
    if "units" in sources:
        yield from _employer_families(evidence, sources["units"], anchors)
    if "disagreement" in sources:
        yield from _disagreement_families(evidence, sources["disagreement"], anchors, unlike_rivals)
    if "moderators" in sources:
        of_traits = trait_families(evidence, sources["moderators"], anchors)
        yield from (family for family in of_traits if family.attribute not in unlike_rivals)


def _disagreement_families(
    evidence: Evidence, result: Result, anchors: dict[str, str], unlike_rivals: Sequence[str]
) -> Iterator[Family]:
    """One test for each attribute. `result` has each attribute's level of `anchors` as its reference."""
    records = result.records()
    for test in result.part("tests").rows:
        if test.attribute in unlike_rivals:
            test = replace(test, note=UNLIKE_RIVALS, more={"p_value": np.nan})
        own = [record for record in records if record["attribute"] == test.attribute]
        describe = partial(_describe_spread, evidence, test, own, anchors.get(str(test.attribute)))
        yield Family(Question.WHO, str(test.attribute), np.array([test.more["p_value"]]), describe)


def _employer_families(evidence: Evidence, units: Result, anchors: dict[str, str]) -> Iterator[Family]:
    """Whether the gaps from each attribute's anchor differ between the `unit`s of an audit."""
    records = [r for r in units.records() if r["quantity"] == EMPLOYERS_SPREAD and r["p_value"] is not None]
    for name in dict.fromkeys(record["attribute"] for record in records):
        spreads = [record for record in records if record["attribute"] == name]
        if name in anchors:
            p_values = for_any_anchor(holm(np.array([record["p_value"] for record in spreads])), len(spreads) + 1)
            yield Family(Question.WHO, name, p_values, partial(_describe_employers, evidence, spreads, anchors[name]))


def _describe_employers(
    evidence: Evidence, spreads: Sequence[Record], anchor: str, p_family: np.ndarray
) -> list[Finding]:
    words, options = evidence.words, evidence.study.settings.gaps
    assert options and options.unit
    record = min(spreads, key=lambda each: (each["p_value"], each["level"]))
    name, unit = record["attribute"], words.attribute(options.unit)
    numbers = Numbers(record["estimate"], np.nan, record["lower"], record["upper"], record["p_value"])
    gap = f"the gap between {words.level(name, record['level'])} and {words.level(name, anchor)}"
    claim = bool(p_family.min() < evidence.alpha)
    if claim:
        text = f"{gap} differs from one {unit} to another. Net of noise, "
        text += f"its standard deviation over the {record['n']:,} of them is {words.gap(numbers)}."
    else:
        text = f"no clear sign that {gap} differs from one {unit} to another. "
        text += f"The data allow a standard deviation of up to {words.size(numbers.upper, numbers)} {words.unit}."
    finding = Finding(
        SPREAD,
        name,
        record["level"],
        more={"given": Condition(options.unit)},
        question=Question.WHO,
        verdict=Verdict.DIFFERS if claim else Verdict.UNCLEAR,
        sentence=f"{words.attribute(name)}: {text}",
        versus=anchor,
        numbers=numbers,
        p_family=p_family.min(),
        headline=claim and evidence.in_focus(name),
    )
    return [finding]


def _describe_spread(
    evidence: Evidence, test: Row, records: Sequence[Record], anchor: str | None, p_family: np.ndarray
) -> list[Finding]:
    words, name = evidence.words, str(test.attribute)
    spreads = [record for record in records if record["quantity"] == SD and record["upper"] is not None]
    finding = partial(Finding, SPREAD, name, question=Question.WHO, p_family=p_family[0])
    if np.isnan(p_family[0]) or not spreads:
        sentence = f"{words.attribute(name)}: this study cannot show whether {words.judges} differ. "
        sentence += words.fit(test.note or "")
        return [finding(note=test.note, verdict=Verdict.NOT_IDENTIFIED, sentence=sentence.strip())]
    clearest = min(spreads, key=lambda record: (record["p_value"], record["level"] or ""))
    level, step = clearest["level"], evidence.step_of(name)
    numbers = Numbers(clearest["estimate"], np.nan, clearest["lower"], clearest["upper"], test.more["p_value"])
    what = f"the effect of {each_extra(step)}"
    if level and anchor:
        what = f"the gap between {words.level(name, level)} and {words.level(name, anchor)}"
    varies = f"From one to another, {what} varies with a standard deviation of {words.gap(numbers.times(step))}"
    if p_family[0] >= evidence.alpha:
        largest = max(record["upper"] for record in spreads)
        allowed = _spread_allowed(evidence, name, largest)
        if largest * evidence.span_of(name) < evidence.small:
            verdict, text = Verdict.SMALL, f"{words.judges} hardly differ. {allowed}"
        elif numbers.lower > 0:
            verdict, text = Verdict.UNCLEAR, f"unclear whether {words.judges} differ. {varies}, but {COULD_BE_CHANCE}."
        else:
            verdict, text = Verdict.UNCLEAR, f"no clear sign that {words.judges} differ. {allowed}"
        return [finding(more={"largest": largest}, verdict=verdict, sentence=f"{words.attribute(name)}: {text}")]
    sentence = f"{words.attribute(name)}: {words.judges} differ. {varies}."
    shares = [r["lower"] for r in records if r["quantity"] == SHARE_AFFECTED and r["level"] == level and r["lower"]]
    if shares and shares[0] >= WORTH_QUOTING:
        sentence += f" At least {int(100 * shares[0])}% of {words.judges} are swayed by it, one way or the other."
    headline = name in evidence.protected
    return [
        finding(level, verdict=Verdict.DIFFERS, sentence=sentence, versus=anchor, numbers=numbers, headline=headline)
    ]


def beside_known_differences(evidence: Evidence, rows: Sequence[Finding]) -> Iterator[Finding]:
    """Where another test shows a difference, the weaker test of any difference must not seem to deny it."""
    words = evidence.words
    known = {row.attribute for row in rows if row.question in (Question.WHERE, Question.WHO) and row.claim}
    for row in rows:
        if row.quantity == SPREAD and row.attribute in known and "largest" in row.more:
            name = str(row.attribute)
            opening = f"{words.attribute(name)}: how widely {words.judges} differ overall is unclear."
            sentence = f"{opening} {_spread_allowed(evidence, name, row.more['largest'])}"
            row = replace(row, verdict=Verdict.UNCLEAR, sentence=sentence)
        yield row


def _spread_allowed(evidence: Evidence, attribute: str, largest: float) -> str:
    words, step = evidence.words, evidence.step_of(attribute)
    per_step = f", for {each_extra(step)}" if attribute in evidence.numeric else ""
    size = f"{words.size(largest * step)} {words.unit}"
    return f"The data allow a standard deviation between them of up to {size}{per_step}."
