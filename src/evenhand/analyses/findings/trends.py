"""How much, of a numeric attribute: its straight-line trend, and whether its middle values stand apart from both ends.

A hump, such as a preference for middle ages, has no trend. So the values are also cut into three bands, and the middle
is set against each end. A bend is claimed only if both gaps have one sign and each passes on its own, so its p-value is
the larger of their two (the intersection-union test of Berger 1982).
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evenhand.analyses.findings.claims import BEND, SLOPE, Family, Finding, Numbers, Question, Verdict, numbers_of
from evenhand.analyses.findings.evidence import Evidence
from evenhand.analyses.findings.how_much import Compared, Pair, compared, gap_finding, not_identified
from evenhand.analyses.findings.words import COULD_BE_CHANCE, each_extra
from evenhand.core.labels import NOT_SHOWN
from evenhand.study.columns import Factor
from evenhand.study.recode import range_labels
from evenhand.study.sample import Numeric

END_SHARE = 0.25  # of the profiles in each outer band; near the share that best shows a parabola
BEND_SHARE = 0.25  # of the attribute's error budget; most effects are trends, which keep the rest


@dataclass(frozen=True)
class Bands:
    """A numeric attribute as three levels. `ends` are the low and the high one, each less the middle."""

    gaps: Compared
    ends: tuple[Pair, Pair]

    @property
    def p_value(self) -> float:
        low, high = (pair.numbers for pair in self.ends)
        return max(low.p_value, high.p_value) if low.estimate * high.estimate > 0 else 1.0

    @property
    def is_hump(self) -> bool:
        """Whether the middle is above the ends, where they agree."""
        return self.ends[0].numbers.estimate < 0

    @property
    def largest(self) -> float:
        """The largest gap between the middle and an end that the intervals allow."""
        return max(pair.numbers.largest for pair in self.ends)


def bands_of(evidence: Evidence, attribute: Numeric) -> Bands | None:
    """None if the attribute has under three values, or if the design cannot compare the bands."""
    shown = np.zeros(len(attribute.values), bool)
    shown[evidence.whole.sample.profiles(slice(None))] = True
    factor = _in_bands(attribute, shown & ~attribute.hidden)
    if factor is None:
        return None
    low, middle, high = factor.levels[:3]
    gaps = compared(attribute.name, evidence.levels_if_categorical(factor), evidence.words.confidence)
    pairs = {(pair.level, pair.versus): pair for each in gaps.pairs for pair in (each, each.reversed())}
    if (low, middle) not in pairs or (high, middle) not in pairs:
        return None
    ends = pairs[low, middle], pairs[high, middle]
    return Bands(replace(gaps, pairs=list(ends)), ends)


def trend_family(evidence: Evidence, attribute: str, bands: Bands | None) -> Family:
    slope = evidence.slope(attribute)
    numbers = numbers_of([slope], evidence.words.confidence)[0] if slope else None
    p_values = [numbers.p_value if numbers else np.nan]
    if bands:
        p_values = [p_values[0] / (1 - BEND_SHARE), bands.p_value / BEND_SHARE]
    describe = partial(_describe, evidence, attribute, numbers, bands)
    return Family(Question.HOW_MUCH, attribute, np.minimum(p_values, 1), describe)


def _in_bands(attribute: Numeric, shown: np.ndarray) -> Factor | None:
    """The lowest and the highest `END_SHARE` of the profiles, as nearly as ties allow, and those between."""
    values, counts = np.unique(attribute.values[shown], return_counts=True)
    if len(values) < 3:
        return None
    shares = counts / counts.sum()
    in_low = 1 + int(np.argmin(np.abs(np.cumsum(shares[:-2]) - END_SHARE)))
    in_high = 1 + int(np.argmin(np.abs(np.cumsum(shares[:in_low:-1]) - END_SHARE)))
    bands = np.split(values, [in_low, len(values) - in_high])
    labels = range_labels([(band[0], band[-1]) for band in bands])
    codes = np.searchsorted([bands[1][0], bands[2][0]], attribute.values, side="right")
    if not attribute.hidden.any():
        return Factor(attribute.name, codes, tuple(labels))
    return Factor(attribute.name, np.where(attribute.hidden, len(bands), codes), (*labels, NOT_SHOWN))


def _describe(
    evidence: Evidence, attribute: str, slope: Numbers | None, bands: Bands | None, p_family: np.ndarray
) -> list[Finding]:
    if slope is None or not slope.tested:
        return [not_identified(evidence, attribute)]
    trend = _trend(evidence, attribute, slope, p_family[0])
    if bands is None:
        return [trend]
    if p_family[1] < evidence.alpha:
        sentence = f"{trend.sentence} A straight line does not describe this attribute well."
        verdict = trend.verdict if trend.claim else Verdict.UNCLEAR
        return [_bend(evidence, bands, p_family[1]), replace(trend, sentence=sentence, verdict=verdict, headline=False)]
    return [trend if trend.claim else _with_bend_allowed(evidence, trend, bands)]


def _trend(evidence: Evidence, attribute: str, slope: Numbers, p_family: float) -> Finding:
    words, step, up = evidence.words, evidence.step_of(attribute), slope.estimate > 0
    per_step = slope.times(step if up else -step)
    effect = f"{each_extra(step)} {words.moves(up)} by {words.gap(per_step)}"
    bound = f"{words.size(per_step.largest, per_step)} {words.unit} for {each_extra(step)}"
    if p_family < evidence.alpha:
        verdict, text = Verdict.FAVOURED if up else Verdict.PENALISED, f"{effect}."
    elif evidence.span_of(attribute) * slope.largest < evidence.small:
        verdict, text = Verdict.SMALL, f"any straight-line trend is small. The data rule out one above {bound}."
    elif slope.least > 0:
        verdict, text = Verdict.UNCLEAR, f"unclear. In these data {effect}, but {COULD_BE_CHANCE}."
    else:
        verdict, text = Verdict.UNCLEAR, f"no clear straight-line trend. The data allow up to {bound}."
    finding = Finding(
        SLOPE,
        attribute,
        question=Question.HOW_MUCH,
        verdict=verdict,
        sentence=f"{words.attribute(attribute)}: {text}",
        numbers=slope,
        p_family=p_family,
    )
    finding.headline = evidence.in_focus(attribute) and (finding.claim or attribute in evidence.protected)
    finding.more = {} if finding.claim else {"largest": slope.largest}
    return finding


def _bend(evidence: Evidence, bands: Bands, p_family: float) -> Finding:
    """The row's numbers are those of the clearer end."""
    words, name = evidence.words, bands.gaps.attribute
    clearer = max(bands.ends, key=lambda pair: pair.numbers.least)
    hump = bands.is_hump
    ends = [
        f"{words.level(name, pair.level)} by {words.gap(pair.numbers.times(-1 if hump else 1))}" for pair in bands.ends
    ]
    sentence = (
        f"{words.attribute(name)}: the middle values fare {'best' if hump else 'worst'}. "
        f"{words.level(name, str(clearer.versus))} {'is favoured over' if hump else 'falls short of'} {ends[0]}, "
        f"and {'over' if hump else 'of'} {ends[1]}."
    )
    pair = clearer.downwards() if evidence.is_protected(name) else clearer.downwards().reversed()
    verdict = Verdict.FAVOURED if pair.numbers.estimate > 0 else Verdict.PENALISED
    finding = gap_finding(bands.gaps, pair, verdict, sentence, p_family)
    return replace(finding, quantity=BEND, headline=evidence.in_focus(name))


def _with_bend_allowed(evidence: Evidence, trend: Finding, bands: Bands) -> Finding:
    """An attribute is not called small for its trend alone, while the data allow a bend that is not."""
    if bands.largest < evidence.small:
        return trend
    words = evidence.words
    bound = f"{words.size(bands.largest, bands.ends[0].numbers)} {words.unit}"
    remark = f"The middle values may differ from the lowest or the highest by up to {bound}."
    if bands.p_value < evidence.alpha:
        remark = f"The middle values seem to fare {'best' if bands.is_hump else 'worst'}, by up to {bound}, but "
        remark += f"{COULD_BE_CHANCE}."
    return replace(trend, sentence=f"{trend.sentence} {remark}", verdict=Verdict.UNCLEAR)
