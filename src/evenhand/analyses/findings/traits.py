"""Who, continued: which traits of those who judged go with a different effect.

The tests set each level against its attribute's average, and each trait's level against everyone, so that no reference
enters. A sentence then gives the plain contrast between the two ends of each.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from evenhand.analyses.findings.claims import MODERATION, Family, Finding, Question, Verdict, adjusted, numbers_of
from evenhand.analyses.findings.evidence import Evidence
from evenhand.analyses.findings.words import each_extra, round_step
from evenhand.analyses.shared.inference import EstimateRow
from evenhand.analyses.who.moderators import ModeratorsDetails
from evenhand.core.context import Condition
from evenhand.core.result import Result
from evenhand.numerics.estimate import Estimate

Place = tuple[str | None, str | None]  # a level of the attribute and one of the trait; None for a numeric one


@dataclass(frozen=True)
class Moderation:
    """How the gap of `level` from `versus` differs between the trait's levels `among` and `than`, or by one unit."""

    level: str | None
    versus: str | None
    among: str | None
    than: str | None
    estimate: Estimate


def trait_families(evidence: Evidence, result: Result, anchors: Mapping[str, str]) -> Iterator[Family]:
    """One family for each attribute, over all the traits."""
    spreads = result.method.detail(ModeratorsDetails).trait_sd
    tables: dict[str, dict[tuple[str, Place], Estimate]] = {}
    for row in result.part("centred").rows:
        if isinstance(row, EstimateRow) and row.estimate:
            among = row.more["given"].levels[0] if row.more["given"] else None
            tables.setdefault(str(row.attribute), {})[row.more["trait"].column, (row.level, among)] = row.estimate
    for name, table in tables.items():
        table = dict(sorted(table.items(), key=lambda item: repr(item[0])))
        describe = partial(_describe, evidence, name, table, spreads, anchors.get(name))
        yield Family(Question.WHO, name, adjusted(list(table.values())), describe)


def _describe(
    evidence: Evidence,
    name: str,
    table: Mapping[tuple[str, Place], Estimate],
    spreads: Mapping[str, float],
    anchor: str | None,
    p_family: np.ndarray,
) -> list[Finding]:
    """A claim for each trait that passes the budget, the clearest first; or else one row that says none does."""
    words, keys = evidence.words, list(table)
    finding = partial(Finding, MODERATION, name, question=Question.WHO)
    if not np.isfinite(p_family).any():
        sentence = f"{words.attribute(name)}: this study cannot tell which traits go with a different effect."
        return [finding(verdict=Verdict.NOT_IDENTIFIED, sentence=sentence)]
    own = numbers_of(list(table.values()), words.confidence)
    passed = sorted(np.flatnonzero(p_family < evidence.alpha).tolist(), key=lambda i: -round(own[i].clarity, 9))
    found: dict[str, Finding] = {}
    for i in passed:
        trait, place = keys[i]
        if trait not in found:
            moderation = _between_ends({at: each for (t, at), each in table.items() if t == trait}, place, anchor)
            found[trait] = _claim(evidence, name, trait, moderation, spreads, p_family[i])
    sentence = f"{words.attribute(name)}: no trait of the {words.judges} clearly goes with a different effect."
    return list(found.values()) or [finding(verdict=Verdict.UNCLEAR, sentence=sentence, p_family=np.nanmin(p_family))]


def _between_ends(table: Mapping[Place, Estimate], clearest: Place, anchor: str | None) -> Moderation:
    """Set the clearest row's level, and its trait's level, against those that lie farthest the other way."""
    (level, among), sign = clearest, np.sign(table[clearest].value)

    def farthest(places: Sequence[Place]) -> Place | None:
        return min(places, key=lambda place: sign * table[place].value, default=None)

    other_level = farthest([place for place in table if place[1] == among and place[0] != level])
    versus = other_level[0] if other_level else None
    comparable = [at for at in table if at[0] == level and at[1] != among and (not versus or (versus, at[1]) in table)]
    other_group = farthest(comparable)
    than = other_group[1] if other_group else None

    def gap(group: str | None) -> Estimate:
        return table[level, group] - table[versus, group] if versus else table[level, group]

    estimate = gap(among) - gap(than) if than else gap(among)
    if versus and level == anchor:
        level, versus, estimate = versus, level, estimate * -1.0
    if than and estimate.value > 0:
        among, than, estimate = than, among, estimate * -1.0
    return Moderation(level, versus, among, than, estimate)


def _claim(
    evidence: Evidence, name: str, trait: str, found: Moderation, spreads: Mapping[str, float], p_family: float
) -> Finding:
    words, (numbers,) = evidence.words, numbers_of([found.estimate], evidence.words.confidence)
    step = evidence.step_of(name)
    subject = words.level(name, found.level) if found.level else each_extra(step)
    against = f" against {words.level(name, found.versus)}" if found.versus else ""
    if found.among:
        others = f"those where it is {words.level(trait, found.than)}" if found.than else "all"
        whom = f"whose {words.attribute(trait)} is {words.level(trait, found.among)} than with {others}"
    else:
        trait_step = round_step(spreads[trait])
        step *= trait_step
        whom = f"who are {trait_step:g} higher in {words.attribute(trait)}"
    better = numbers.estimate > 0
    sentence = (
        f"{words.attribute(name)}: {subject} fares {'better' if better else 'worse'}{against} with {words.judges} "
        f"{whom}, by {words.gap(numbers.times(step if better else -step))}."
    )
    return Finding(
        MODERATION,
        name,
        found.level,
        more={"given": Condition(trait, found.among, found.than)},
        question=Question.WHO,
        verdict=Verdict.DIFFERS,
        sentence=sentence,
        versus=found.versus,
        numbers=numbers,
        p_family=p_family,
        headline=name in evidence.protected,
    )
