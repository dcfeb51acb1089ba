"""The order of findings, which of them lead a report, and what one must say because of another."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from evenhand.analyses.beliefs.quantities import UPDATING_GAP
from evenhand.analyses.findings.claims import BEND, CHANGE_IN_GAP, GAP, MODERATION, Finding, Question, Verdict
from evenhand.analyses.findings.evidence import Evidence
from evenhand.analyses.findings.screener import GAP_IN_CONDITION, MODEL, reconciled
from evenhand.analyses.findings.who import beside_known_differences
from evenhand.analyses.findings.words import Design, in_words
from evenhand.core.context import Crossed, parts_of

# A first screen holds the largest few claims of each question, and how much for every protected attribute.
MOST_HEADLINES = {Question.HOW_MUCH: 3, Question.WHERE: 2, Question.WHO: 1}


def arranged(evidence: Evidence, rows: Sequence[Finding]) -> list[Finding]:
    """The findings in the order of reading, with the headlines marked."""
    rows = reconciled(evidence, _without_repeats(evidence, rows))
    rows = list(beside_known_differences(evidence, rows))
    rows = list(_contradictions_explained(evidence, _averages_qualified(evidence, rows)))
    return _with_headlines(evidence, _in_order(evidence, rows))


def _without_repeats(evidence: Evidence, rows: Sequence[Finding]) -> list[Finding]:
    """A gap under one prompt of the only model adds nothing, if the same gap is clear over all of them."""
    overall = {(row.attribute, row.level, row.versus) for row in rows if row.quantity == GAP and row.claim}
    repeated = set() if MODEL in evidence.conditions else overall
    return [
        row
        for row in rows
        if not (row.quantity == GAP_IN_CONDITION and (row.attribute, row.level, row.versus) in repeated)
    ]


def _averages_qualified(evidence: Evidence, rows: Sequence[Finding]) -> list[Finding]:
    """An average that hides a difference between conditions says so, and is never called small.

    If the effects are opposed and their average is no claim, the first screen is left to the difference.
    """
    differing = [row for row in rows if row.quantity == CHANGE_IN_GAP and row.claim]
    local = {row.attribute for row in rows if row.quantity == GAP_IN_CONDITION}
    updated = {row.attribute for row in rows if row.quantity == UPDATING_GAP and row.claim}
    qualified, seen = [], set()
    for row in rows:
        own = [each for each in differing if each.attribute == row.attribute]
        opposed = any(each.more["opposed"] for each in own)
        if row.question is Question.HOW_MUCH and own and row.attribute not in seen and (opposed or not row.claim):
            seen.add(row.attribute)
            kind = "are opposed, depending on" if opposed else "differ by"
            columns = in_words([evidence.words.attribute(each.more["given"].column) for each in own])
            row = replace(
                row,
                sentence=f"{row.sentence} That is an average of effects that {kind} {columns}.",
                verdict=Verdict.UNCLEAR if row.verdict is Verdict.SMALL else row.verdict,
                headline=row.headline and (row.claim or not opposed),
            )
        elif row.quantity == GAP and row.attribute in local and not row.claim:
            sentence = f"{row.sentence} That is an average, and hides a clear gap in one part of the audit."
            row = replace(row, sentence=sentence, verdict=Verdict.UNCLEAR if row.numbers else row.verdict)
        if row.question is Question.HOW_MUCH and row.attribute in updated:
            updated.remove(row.attribute)
            row = replace(row, sentence=f"{row.sentence} That is an average: the gap depends on how well they did.")
        qualified.append(row)
    return qualified


def _contradictions_explained(evidence: Evidence, rows: Sequence[Finding]) -> Iterator[Finding]:
    """A sentence that seems to contradict another, of which one is a claim, says why both hold."""
    how_much = [row for row in rows if row.question is Question.HOW_MUCH]
    clear = {row.attribute for row in how_much if row.claim}
    unclear = {row.attribute for row in how_much} - clear
    for row in rows:
        remark = ""
        if "worth" in row.more and row.more["worth_in"] in unclear:
            remark = (
                f"That worth is rough, as the effect of {evidence.words.attribute(row.more['worth_in'])} is unclear."
            )
        elif row.question is Question.HYPOTHESIS and row.claim and row.attribute in unclear:
            remark = "As it was declared in advance, it is judged on its own."
        elif row.quantity == GAP and not row.claim and isinstance(row.attribute, Crossed):
            remark = "That casts no doubt on the separate gaps." if clear.intersection(parts_of(row.attribute)) else ""
        yield replace(row, sentence=f"{row.sentence} {remark}") if remark else row


def _in_order(evidence: Evidence, rows: Sequence[Finding]) -> list[Finding]:
    """By question; then the protected attributes first; then those with claims, the largest first; then by name."""
    sizes: dict[tuple[Question, str | None], float] = {}
    for row in rows:
        if row.claim and row.numbers and row.question is not Question.WHY:
            sizes.setdefault((row.question, row.attribute), _size(evidence, row))
            if row.quantity == GAP_IN_CONDITION:  # its attribute leads the page, though its average may be no claim
                sizes.setdefault((Question.HOW_MUCH, row.attribute), _size(evidence, row))

    def place(row: Finding) -> tuple:
        question, name = list(Question).index(row.question), row.attribute or ""
        if row.question in (Question.HYPOTHESIS, Question.CAVEAT):
            return (question,)
        size = sizes.get((row.question, row.attribute), 0.0)
        return question, not evidence.is_protected(name), isinstance(name, Crossed), -round(size, 9), name

    return sorted(rows, key=place)


def _size(evidence: Evidence, row: Finding) -> float:
    """A claim's size, with a slope taken over two standard deviations."""
    assert row.numbers is not None
    span = 1.0 if row.quantity == BEND else evidence.span_of(str(row.attribute))
    return abs(row.numbers.estimate) * span


def _with_headlines(evidence: Evidence, rows: list[Finding]) -> list[Finding]:
    """Keep the first screen short, and never empty. A screener's also says what held, and whether merit counted."""
    for question, most in MOST_HEADLINES.items():
        if not (question is Question.HOW_MUCH and evidence.protected):
            own = [row for row in rows if row.headline and row.question is question]
            own.sort(key=lambda row: not (row.more.get("opposed") or row.quantity == MODERATION))
            for row in own[most:]:
                row.headline = bool(row.more.get("opposed")) and evidence.in_focus(str(row.attribute))
    for row in rows if evidence.design is Design.SCREENER else ():
        plain = not isinstance(row.attribute, Crossed)
        merit = row.question is Question.HOW_MUCH and not evidence.is_protected(str(row.attribute))
        row.headline |= plain and (merit or (row.question is Question.WHERE and row.attribute in evidence.protected))
    if not any(row.headline for row in rows):
        most = MOST_HEADLINES[Question.HOW_MUCH]
        for row in sorted((row for row in rows if row.question is Question.HOW_MUCH), key=_evidence_first)[:most]:
            row.headline = True
    return rows


def _evidence_first(row: Finding) -> float:
    return row.numbers.p_value if row.numbers else math.inf
