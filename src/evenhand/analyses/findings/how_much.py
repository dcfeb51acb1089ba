"""How much: for each attribute, the clearest gap between two of its levels in the whole sample.

Every pair of levels is compared, in an order that their labels fix, so that no reference level enters.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np

from evenhand.analyses.findings.claims import (
    GAP,
    Family,
    Finding,
    Numbers,
    Question,
    Verdict,
    adjusted,
    numbers_of,
)
from evenhand.analyses.findings.evidence import Evidence
from evenhand.analyses.findings.levels import Levels
from evenhand.analyses.findings.words import COULD_BE_CHANCE, in_words
from evenhand.analyses.findings.worth import worth_of
from evenhand.analyses.gaps.impact import FOUR_FIFTHS, ROUNDING
from evenhand.core.context import Crossed
from evenhand.numerics.estimate import Estimate, weighted_sum

MOST_PAIRED = 12  # with more levels than this, each is set against the average of the others, and not against each
FURTHER_LEVELS = 4  # that are named besides the clearest pair


@dataclass(frozen=True)
class Pair:
    """`level` less `versus`; or, if that is None, less the average of the other levels."""

    level: str
    versus: str | None
    estimate: Estimate
    numbers: Numbers

    def reversed(self) -> "Pair":
        assert self.versus is not None
        return Pair(self.versus, self.level, self.estimate * -1.0, self.numbers.times(-1))

    def downwards(self) -> "Pair":
        """With the level that fares worse first."""
        return self.reversed() if self.versus is not None and self.numbers.estimate > 0 else self


@dataclass(frozen=True)
class Compared:
    """One attribute's comparisons that have an error."""

    attribute: str
    levels: Levels
    pairs: list[Pair]

    @property
    def clearest(self) -> Pair:
        """The pair whose interval lies farthest from zero, or else reaches least far across it."""
        return max(self.pairs, key=lambda pair: pair.numbers.least).downwards()

    @property
    def anchor(self) -> str | None:
        """The better level of that pair, which figures and spreads set the others against."""
        return self.clearest.versus if self.pairs else None


def gaps_of(evidence: Evidence, attribute: str) -> Compared:
    """Compare the levels of a categorical attribute in the whole sample."""
    return compared(attribute, evidence.levels(attribute), evidence.words.confidence)


def compared(attribute: str, levels: Levels, confidence: float) -> Compared:
    labels = sorted(level for level, mean in levels.means.items() if mean)
    found: list[tuple[str, str | None, Estimate | None]]
    if len(labels) <= MOST_PAIRED:
        found = [(level, versus, levels.contrast(level, versus)) for level, versus in combinations(labels, 2)]
    else:
        found = [(level, None, against_others(levels, level, labels)) for level in labels]
    known = [(level, versus, estimate) for level, versus, estimate in found if estimate]
    numbers = numbers_of([estimate for _, _, estimate in known], confidence)
    return Compared(attribute, levels, [Pair(*each, own) for each, own in zip(known, numbers) if own.tested])


def against_others(levels: Levels, level: str, labels: Sequence[str]) -> Estimate | None:
    """A level's mean gap from the other `labels`; None unless it can be compared with each."""
    gaps = [gap for other in labels if other != level and (gap := levels.contrast(level, other))]
    return weighted_sum(gaps, [1 / len(gaps)] * len(gaps)) if gaps and len(gaps) == len(labels) - 1 else None


def gap_family(evidence: Evidence, gaps: Compared, bent: Collection[str]) -> Family:
    p_values = adjusted([pair.estimate for pair in gaps.pairs])
    return Family(Question.HOW_MUCH, gaps.attribute, p_values, partial(_describe_gaps, evidence, gaps, bent))


def _describe_gaps(evidence: Evidence, gaps: Compared, bent: Collection[str], p_family: np.ndarray) -> list[Finding]:
    if not gaps.pairs:
        return [not_identified(evidence, gaps.attribute)]
    passed = [(pair.downwards(), p) for pair, p in zip(gaps.pairs, p_family) if p < evidence.alpha]
    if not passed:
        return [_no_claim(evidence, gaps, float(np.nanmin(p_family)))]
    passed.sort(key=lambda each: -each[0].numbers.least)
    return list(_claims(evidence, gaps, bent, passed))


def _claims(
    evidence: Evidence, gaps: Compared, bent: Collection[str], passed: Sequence[tuple[Pair, float]]
) -> Iterator[Finding]:
    """The clearest pair; and of an attribute in focus, the other levels that are clearly below the same one."""
    words, name, (first, p_first) = evidence.words, gaps.attribute, passed[0]
    finding = gap_claim(evidence, gaps, first, p_first)
    further = [(pair, p) for pair, p in passed[1:] if pair.versus == first.versus and evidence.in_focus(name)]
    text = [f"{words.attribute(name)}: {finding.sentence}", _four_fifths(evidence, gaps, first)]
    if isinstance(name, Crossed):
        text.append("That may be no more than the separate gaps add up to.")
    if evidence.in_focus(name) and (worth := worth_of(evidence, name, first.estimate, bent)):
        text.append(worth.sentence)
        finding.more |= worth.columns
    text += [_also_clear(evidence, name, [pair for pair, _ in further]), _left_out(evidence, gaps)]
    yield replace(finding, sentence=" ".join(filter(None, text)), headline=evidence.in_focus(name))
    for pair, p_family in further[:FURTHER_LEVELS]:
        finding = gap_claim(evidence, gaps, pair, p_family)
        yield replace(finding, sentence=f"{words.attribute(name)}: {finding.sentence}")


def _also_clear(evidence: Evidence, attribute: str, pairs: Sequence[Pair]) -> str:
    """Name the other levels with a clear gap from the same level, so that the first does not seem the only one."""
    sentences = []
    for side, above in (("worse", False), ("better", True)):
        own = [pair for pair in pairs if (pair.numbers.estimate > 0) == above]
        if own:
            names = in_words([evidence.words.level(attribute, pair.level) for pair in own])
            verb = "fares" if len(own) == 1 else "fare"
            sentences.append(f"{names} also {verb} clearly {side} than {_other(evidence, attribute, own[0])}.")
    return " ".join(sentences)


def gap_claim(evidence: Evidence, gaps: Compared, pair: Pair, p_family: float) -> Finding:
    """Only a protected attribute's level is called penalised; of any other, the better one is favoured."""
    words, name = evidence.words, gaps.attribute
    if pair.versus is not None and not evidence.is_protected(name):
        pair = pair.reversed()
    up = pair.numbers.estimate > 0
    verdict, relation = (Verdict.FAVOURED, "is favoured over") if up else (Verdict.PENALISED, "is penalised against")
    (own, other), other_level = rates_of(gaps, pair), _other(evidence, name, pair)
    sentence = (
        f"{words.level(name, pair.level)} {relation} {other_level}{evidence.proviso(name)}, by "
        f"{words.gap(pair.numbers.times(1 if up else -1))}: {words.rates(own, other, pair.numbers)}."
    )
    return gap_finding(gaps, pair, verdict, sentence, p_family)


def _no_claim(evidence: Evidence, gaps: Compared, p_family: float) -> Finding:
    words, name, pair = evidence.words, gaps.attribute, gaps.clearest
    largest = max(each.numbers.largest for each in gaps.pairs)
    bound = f"{words.size(largest, pair.numbers)} {words.unit}"
    between = f"{words.level(name, pair.level)} and {_other(evidence, name, pair)}"
    rates = words.rates(*rates_of(gaps, pair), pair.numbers)
    scope = f"between {between}{evidence.proviso(name)} ({rates})" if len(gaps.pairs) == 1 else "between its levels"
    missing = _left_out(evidence, gaps)
    if evidence.conditions:  # a gap in one condition may be larger
        bound += " in the whole sample"
    if largest < evidence.small and not missing:
        verdict, text = Verdict.SMALL, f"any gap {scope} is small. The data rule out one above {bound}."
    elif pair.numbers.least > 0:
        size = words.gap(pair.numbers.times(np.sign(pair.numbers.estimate)))
        side = "above" if pair.numbers.estimate > 0 else "below"
        seen = f"{words.level(name, pair.level)} is {side} {_other(evidence, name, pair)} by {size}"
        verdict, text = Verdict.UNCLEAR, f"unclear. {seen}, but {COULD_BE_CHANCE}. The data allow up to {bound}."
    else:
        verdict, text = Verdict.UNCLEAR, f"no clear gap {scope}. The data allow one of up to {bound}."
    finding = gap_finding(gaps, pair, verdict, f"{words.attribute(name)}: {text} {missing}".strip(), p_family)
    finding.more["largest"], finding.headline = largest, name in evidence.protected
    return finding


def gap_finding(gaps: Compared, pair: Pair, verdict: Verdict, sentence: str, p_family: float) -> Finding:
    return Finding(
        GAP,
        gaps.attribute,
        pair.level,
        more=dict(zip(("rate", "rate_versus"), rates_of(gaps, pair))),
        question=Question.HOW_MUCH,
        verdict=verdict,
        sentence=sentence,
        versus=pair.versus,
        numbers=pair.numbers,
        p_family=p_family,
    )


def rates_of(gaps: Compared, pair: Pair) -> tuple[float, float]:
    """The two means whose difference is the pair's gap."""
    both = gaps.levels.rates(pair.level, pair.versus) if pair.versus is not None else None
    own = both[0] if both else gaps.levels.means[pair.level]
    assert own is not None
    return own.value, own.value - pair.numbers.estimate


def _other(evidence: Evidence, attribute: str, pair: Pair) -> str:
    return "the average of the others" if pair.versus is None else evidence.words.level(attribute, pair.versus)


def _left_out(evidence: Evidence, gaps: Compared) -> str:
    """Name the levels that were shown, and that no comparison with an error covers."""
    compared = {level for pair in gaps.pairs for level in (pair.level, pair.versus)}
    missing = sorted(level for level, rows in gaps.levels.counts.items() if rows and level not in compared)
    names = in_words([evidence.words.level(gaps.attribute, level) for level in missing])
    return f"The data can say nothing of {names}." if missing else ""


def _four_fifths(evidence: Evidence, gaps: Compared, pair: Pair) -> str:
    """In an audit of a protected group, say so if the lower selection rate is under four-fifths of the higher."""
    applies = evidence.is_audit and gaps.attribute in evidence.protected and evidence.words.fare
    if not applies or pair.versus is None:
        return ""
    low, high = gaps.levels.rates(pair.level, pair.versus) or (None, None)
    if low is None or high is None or not 0 <= low.value < (FOUR_FIFTHS - ROUNDING) * high.value:
        return ""
    (margin,) = numbers_of([low - high * FOUR_FIFTHS], evidence.words.confidence)
    doubt = "" if margin.upper < 0 else ", though the data allow a ratio above that"
    which = "selection rate" if evidence.words.flipped else "rate"
    return f"The lower {which} is {low.value / high.value:.2f} of the higher, which is below four-fifths{doubt}."


def not_identified(evidence: Evidence, attribute: str) -> Finding:
    reason = evidence.reason(attribute)
    return Finding(
        GAP,
        attribute,
        note=reason,
        question=Question.HOW_MUCH,
        verdict=Verdict.NOT_IDENTIFIED,
        sentence=f"{evidence.words.attribute(attribute)}: this study cannot measure its effect. {reason}",
        headline=attribute in evidence.protected,
    )
