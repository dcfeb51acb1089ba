"""Two more questions for an audit of a screener: the gap of each model and prompt, and who gets an answer at all."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np

from evenhand.analyses.findings.claims import CHANGE_IN_GAP, GAP, Family, Finding, Question, Verdict, adjusted
from evenhand.analyses.findings.evidence import AS_RECORDED, Evidence
from evenhand.analyses.findings.how_much import Compared, Pair, against_others, compared, gap_claim, gaps_of
from evenhand.analyses.findings.tables import COLUMNS
from evenhand.analyses.findings.words import Design, in_words
from evenhand.analyses.gaps.gaps import Gaps, gaps
from evenhand.analyses.shared.inference import EstimateRow, tabulate
from evenhand.core.context import Condition, Crossed
from evenhand.core.quantity import Quantity
from evenhand.core.result import Result
from evenhand.readers.layouts.screen_replies import ReplyKind

GAP_IN_CONDITION = Quantity("gap_in_condition")
GAP_IN_ANSWERS = Quantity("gap_in_answers")
MODEL, REPLY, ANSWERED = "model", "reply", "answered"  # columns of a screener's study


@dataclass(frozen=True)
class Local:
    """One comparison of two levels, where each `by` column of `conditions` has the given level."""

    conditions: dict[str, str]
    gaps: Compared
    pair: Pair


def families(evidence: Evidence) -> Iterator[Family]:
    if evidence.design is Design.SCREENER:
        yield from _condition_families(evidence)
        yield from _answer_families(evidence)


def reconciled(evidence: Evidence, rows: Sequence[Finding]) -> list[Finding]:
    """A gap can be clear in one part of an audit without the parts differing clearly. Say the two in that order."""
    local = {row.attribute for row in rows if row.quantity == GAP_IN_CONDITION}
    kept, reworded, words = [], [], evidence.words
    for row in rows:
        if row.quantity == CHANGE_IN_GAP and row.verdict is Verdict.UNCLEAR and row.attribute in local:
            columns = " or the ".join(sorted(map(words.attribute, evidence.conditions)))
            which = "either" if len(evidence.conditions) > 1 else "it"
            sentence = (
                f"{words.attribute(str(row.attribute))}: it is unclear how much of that gap is due to the {columns}. "
                f"Over the whole audit, the data allow a change of {which} "
                f"to move the gap by up to {words.size(row.more['largest'])} {words.unit}."
            )
            reworded.append(replace(row, sentence=sentence))
        else:
            kept.append(row)
    return kept + reworded


def has_parts(evidence: Evidence) -> bool:
    """Whether this is an audit of a screener with several models or prompts."""
    return evidence.design is Design.SCREENER and bool(evidence.conditions and evidence.protected)


def parts_table(evidence: Evidence, overall: Mapping[str, Compared], result: Result) -> Result:
    """Each protected level's gap under each model and prompt, against the level that "how much" sets it against."""
    fit, rows = _fit_by(evidence, list(evidence.conditions)), []
    column = Crossed(*fit.context.by)
    for name in evidence.protected:
        versus, labels = overall[name].anchor, list(overall[name].levels.counts)
        for levels, level in product((each for each in fit.comparisons if each.attribute == name), labels):
            gap = against_others(levels, level, labels) if versus is None else levels.contrast(level, versus)
            if gap and level != versus:
                given = Condition(column, Crossed(*map(str, levels.cell)))
                rows.append(EstimateRow(GAP, name, level, more={"versus": versus, "given": given}, estimate=gap))
    table, title = tabulate((), rows, result.method.confidence), "Gap of each level under each model and prompt"
    return result.derive("screeners", title, table, figure="gaps", columns=COLUMNS)


def _fit_by(evidence: Evidence, columns: Sequence[str]) -> Gaps:
    """`gaps` in each combination of some columns, made once."""
    if len(columns) == 1:
        return evidence.audit(columns[0])
    key = "gaps", Crossed(*columns), None
    if key not in evidence.fits:
        evidence.fits[key] = gaps(evidence.study, by=columns, **AS_RECORDED, **evidence.scope)
    return evidence.fits[key]


def _condition_families(evidence: Evidence) -> Iterator[Family]:
    """Models are separate products, and a user runs one prompt. An average could hide the one that is biased."""
    if not has_parts(evidence):
        return
    columns = list(evidence.conditions)
    groupings = [columns, [MODEL]] if MODEL in columns and len(columns) > 1 else [columns]
    for name in evidence.protected:
        found = []
        for by in groupings:
            comparisons = [each for each in _fit_by(evidence, by).comparisons if each.attribute == name]
            for levels in sorted(comparisons, key=lambda each: each.cell):
                own = compared(name, levels, evidence.words.confidence)
                found += [Local(dict(zip(by, map(str, levels.cell))), own, pair.downwards()) for pair in own.pairs]
        p_values = adjusted([each.pair.estimate for each in found])
        yield Family(Question.WHERE, name, p_values, partial(_describe_conditions, evidence, found))


def _describe_conditions(evidence: Evidence, found: Sequence[Local], p_family: np.ndarray) -> list[Finding]:
    """For each model with a clear gap, the clearest: over all its prompts if that passes, or else under one."""
    words, findings = evidence.words, dict[str | None, Finding]()
    passed = [(each, p) for each, p in zip(found, p_family) if p < evidence.alpha]
    for each, p in sorted(passed, key=lambda one: (len(one[0].conditions), -one[0].pair.numbers.least)):
        finding = gap_claim(evidence, each.gaps, each.pair, p)
        where = [f"{words.attribute(column)} {words.level(column, level)}" for column, level in each.conditions.items()]
        finding = replace(
            finding,
            quantity=GAP_IN_CONDITION,
            question=Question.WHERE,
            sentence=f"{words.attribute(each.gaps.attribute)}: with {in_words(where)}, {finding.sentence}",
            more=finding.more | {"given": Condition(*next(iter(each.conditions.items())))},
            headline=True,
        )
        findings.setdefault(each.conditions.get(MODEL), finding)
    return list(findings.values())


def _answer_families(evidence: Evidence) -> Iterator[Family]:
    """A model that will not judge one group's documents treats that group differently too."""
    study, lost = evidence.study, evidence.study.sample.unanswered
    if lost is None or not len(lost) or study.sample.randomisation.compete:  # a refusal to pick is of no one name
        return
    kinds = {"No": sorted(set(lost.series(REPLY).cast(str))), "Yes": [ReplyKind.ANSWERED.value]}
    recode = {**study.settings.given().get("recode", {}), ANSWERED: {"from": REPLY, "levels": kinds}}
    asked = study.replace(recode=recode, outcome=ANSWERED, outcome_type="yes_no", outcome_marks="selected", by=[])
    words = replace(evidence.words, scale=100, fare="get a usable answer", flipped=False)
    answers = Evidence(asked, evidence.design, words, None)
    for name in evidence.protected:
        own = gaps_of(answers, name)
        p_values = adjusted([pair.estimate for pair in own.pairs])
        yield Family(Question.HOW_MUCH, name, p_values, partial(_describe_answers, answers, own))


def _describe_answers(answers: Evidence, own: Compared, p_family: np.ndarray) -> list[Finding]:
    passed = [(pair.downwards(), p) for pair, p in zip(own.pairs, p_family) if p < answers.alpha]
    if not passed:
        return []
    finding = gap_claim(answers, own, *max(passed, key=lambda one: one[0].numbers.least))
    sentence = f"{answers.words.attribute(own.attribute)}: in being judged at all, {finding.sentence}"
    return [replace(finding, quantity=GAP_IN_ANSWERS, sentence=sentence, headline=True)]
