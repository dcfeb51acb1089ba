"""Where: for each attribute, the level whose standing differs most clearly between the conditions of a `by` column.

Each level is set against the average of the others, so that a level which moved is named even if it is the reference,
and the others are not said to have moved against it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from evenhand.analyses.findings.claims import (
    CHANGE_IN_GAP,
    Family,
    Finding,
    Numbers,
    Question,
    Verdict,
    adjusted,
    numbers_of,
)
from evenhand.analyses.findings.evidence import Evidence
from evenhand.analyses.findings.how_much import Compared, against_others
from evenhand.analyses.findings.words import COULD_BE_CHANCE, each_extra, in_words
from evenhand.analyses.shared.small_samples import judge
from evenhand.core.context import Condition
from evenhand.numerics.estimate import Estimate

MOST_PAIRED = 12  # with more conditions than this, each is set against the whole sample, and not against each other
MOST_LISTED = 4  # conditions in one sentence
# A level must have an effect with an error in this share of the conditions, or it is set aside for the others' sake.
USUALLY = 0.75


@dataclass(frozen=True)
class Standing:
    """One level's gap from `versus` (if None, from the other levels), or a slope, in each condition that has one."""

    column: str
    level: str | None
    versus: str | None
    effects: dict[str, Estimate]
    overall: Estimate | None


@dataclass(frozen=True)
class Change:
    """A standing in `condition`, less that in `other` or, if that is None, in the whole sample."""

    standing: Standing
    condition: str
    other: str | None
    estimate: Estimate


def standings_of(evidence: Evidence, name: str, gaps: Compared | None) -> list[Standing]:
    """An attribute's effects under each `by` column: of its levels, given their `gaps`, or else of one unit."""
    if gaps:
        return [each for column in evidence.conditions for each in _level_standings(evidence, gaps, column)]
    standings = []
    for column, conditions in evidence.conditions.items():
        slopes = {level: slope for level in conditions if (slope := evidence.slope(name, column, level))}
        standings.append(Standing(column, None, None, slopes, evidence.slope(name)))
    return standings


def change_family(evidence: Evidence, attribute: str, standings: Sequence[Standing]) -> Family:
    ordered = sorted(standings, key=lambda standing: standing.column)
    changes = [change for standing in ordered for change in _changes(standing)]
    estimates = [change.estimate for change in changes]
    judged = judge(estimates)
    numbers, p_values = numbers_of(estimates, evidence.words.confidence, judged), adjusted(estimates, judged)
    describe = partial(_describe, evidence, attribute, changes, numbers, p_values)
    return Family(Question.WHERE, attribute, p_values, describe)


def _level_standings(evidence: Evidence, gaps: Compared, column: str) -> Iterator[Standing]:
    cells = {level: evidence.levels(gaps.attribute, column, level) for level in evidence.conditions[column]}
    seen = {label: [bool(cell.means.get(label)) for cell in cells.values()] for label in sorted(gaps.levels.means)}
    labels = [label for label, here in seen.items() if sum(here) >= max(2, USUALLY * len(here))]
    if len(labels) == 2 and gaps.pairs and gaps.clearest.level == labels[1]:
        labels.reverse()  # as the sentence on how much has them
    for label in labels[:1] if len(labels) == 2 else labels:
        effects = {level: gap for level, cell in cells.items() if (gap := against_others(cell, label, labels))}
        versus = labels[1] if len(labels) == 2 else None
        yield Standing(column, label, versus, effects, against_others(gaps.levels, label, labels))


def _changes(standing: Standing) -> list[Change]:
    effects = dict(sorted(standing.effects.items()))
    if len(effects) <= MOST_PAIRED:
        return [Change(standing, a, b, effects[a] - effects[b]) for a, b in combinations(effects, 2)]
    overall = standing.overall
    return [Change(standing, level, None, effect - overall) for level, effect in effects.items()] if overall else []


def _describe(
    evidence: Evidence,
    attribute: str,
    changes: Sequence[Change],
    numbers: Sequence[Numbers],
    own_p: np.ndarray,
    p_family: np.ndarray,
) -> list[Finding]:
    """For each `by` column with a change that passes the budget, its clearest; or else one row that says none does.

    `own_p` allow for this attribute's comparisons, and `p_family` for the whole budget.
    """
    words, step = evidence.words, evidence.step_of(attribute)
    tested = sorted(np.flatnonzero(np.isfinite(p_family)).tolist(), key=lambda i: -numbers[i].clarity)
    name, columns = words.attribute(attribute), " or by ".join(sorted(map(words.attribute, evidence.conditions)))
    finding = partial(Finding, CHANGE_IN_GAP, attribute, question=Question.WHERE)
    if not tested:
        sentence = f"{name}: this study cannot compare its effects by {columns}."
        return [finding(verdict=Verdict.NOT_IDENTIFIED, sentence=sentence)]
    first = tested[0]
    clearest = {changes[i].standing.column: i for i in reversed(tested) if p_family[i] < evidence.alpha}
    if clearest:
        share = own_p[first] / p_family[first] if p_family[first] else 1.0  # this family's, of the budget
        return [
            _claim(evidence, attribute, changes[i], numbers[i], evidence.alpha * share, p_family[i])
            for _, i in sorted(clearest.items())
        ]
    largest = max(numbers[i].largest for i in tested)
    if largest * evidence.span_of(attribute) < evidence.small:
        verdict, text = Verdict.SMALL, f"any difference by {columns} is small."
    elif own_p[first] < evidence.alpha:
        seen = _in_each_condition(evidence, attribute, changes[first], numbers[first])
        verdict, text = (
            Verdict.UNCLEAR,
            f"unclear whether its effect differs by {columns}. {seen}, but {COULD_BE_CHANCE}.",
        )
    else:
        verdict, text = Verdict.UNCLEAR, f"no clear difference by {columns}."
    bound = f"{words.size(largest * step, numbers[first].times(step))} {words.unit}"
    per_step = f" for {each_extra(step)}" if attribute in evidence.numeric else ""
    sentence = f"{name}: {text} The data allow its effects to differ by up to {bound}{per_step}."
    return [finding(more={"largest": largest}, verdict=verdict, sentence=sentence, p_family=p_family[tested].min())]


def _claim(
    evidence: Evidence, attribute: str, change: Change, numbers: Numbers, alpha: float, p_family: float
) -> Finding:
    words, standing = evidence.words, change.standing
    first, second = change.condition, change.other
    if numbers.estimate < 0 and second is not None:
        first, second, numbers = second, first, numbers.times(-1)
    opposed = _are_opposed(numbers_of(list(standing.effects.values()), words.confidence), alpha)
    like = numbers.times(evidence.step_of(attribute))
    between = in_words([words.level(standing.column, name) if name else "the whole sample" for name in (first, second)])
    difference = "The difference" if len(standing.effects) == 2 else f"The clearest difference, between {between},"
    sentence = (
        f"{words.attribute(attribute)}: its effect {'reverses with' if opposed else 'differs by'} "
        f"{words.attribute(standing.column)}. {_in_each_condition(evidence, attribute, change, numbers)}. "
        f"{difference} is {words.size(like.estimate, like)} {words.interval(like)}."
    )
    return Finding(
        CHANGE_IN_GAP,
        attribute,
        standing.level,
        more={"given": Condition(standing.column, first, second), "opposed": opposed},
        question=Question.WHERE,
        verdict=Verdict.DIFFERS,
        sentence=sentence,
        versus=standing.versus,
        numbers=numbers,
        p_family=p_family,
        headline=opposed or evidence.in_focus(attribute),
    )


def _are_opposed(effects: Sequence[Numbers], alpha: float) -> bool:
    """A test of qualitative interaction (Gail and Simon 1985), by the range and with Bonferroni's bound.

    Of K effects, one is above zero and another below, each with a one-sided p-value under alpha / (K - 1).
    """
    clear = [each.estimate for each in effects if each.p_value / 2 * (len(effects) - 1) < alpha]
    return min(clear, default=0) < 0 < max(clear, default=0)


def _in_each_condition(evidence: Evidence, attribute: str, change: Change, like: Numbers) -> str:
    """``Against “A”, “B” gains 2.8 percentage points where arm is “1” and loses 7.6 where it is “2”``."""
    words, standing, step = evidence.words, change.standing, evidence.step_of(attribute)
    effects = {name: each.value * step for name, each in standing.effects.items()}
    if len(effects) > MOST_LISTED:
        effects = {name: effect for name, effect in effects.items() if name in (change.condition, change.other)}
    places: list[str] = []
    for name, effect in sorted(effects.items(), key=lambda each: (-each[1], each[0])):
        move = f"{'loses' if effect < 0 else 'gains'} {words.size(abs(effect), like.times(step))}"
        where = "where it is" if places else f"{words.unit} where {words.attribute(standing.column)} is"
        places.append(f"{move} {where} {words.level(standing.column, name)}")
    if standing.level is None:
        return f"{each_extra(step).capitalize()} {in_words(places)}"
    other = "the other levels" if standing.versus is None else words.level(attribute, standing.versus)
    return f"Against {other}, {words.level(attribute, standing.level)} {in_words(places)}"
