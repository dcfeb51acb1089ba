"""What a gap is worth in a numeric attribute, or in a credential."""

from collections.abc import Collection
from dataclasses import dataclass

from evenhand.analyses.findings.claims import numbers_of
from evenhand.analyses.findings.evidence import Evidence
from evenhand.analyses.findings.words import decimals_for, written
from evenhand.analyses.shared.inference import fieller_interval
from evenhand.numerics.estimate import Estimate
from evenhand.study.sample import Numeric


@dataclass(frozen=True)
class Worth:
    sentence: str
    columns: dict[str, object]


@dataclass(frozen=True)
class Yardstick:
    """The effect of one unit of a numeric attribute; or of a credential's better level against its worse."""

    attribute: str
    effect: Estimate
    levels: tuple[str, str] | None = None


def worth_of(evidence: Evidence, attribute: str, gap: Estimate, bent: Collection[str]) -> Worth | None:
    """The size of a gap over the best-measured yardstick's effect, with Fieller's interval. None if there is none.

    A numeric attribute that is `bent` is no yardstick: a rise in it helps at one end and harms at the other.
    """
    words = evidence.words
    yardsticks = [each for each in _yardsticks(evidence) if each.attribute not in (attribute, *bent)]
    effects = numbers_of([each.effect for each in yardsticks], words.confidence)
    measured = [(n.clarity, each) for n, each in zip(effects, yardsticks) if n.std_error > 0]
    if not measured:
        return None
    best = max(measured, key=lambda pair: pair[0])[1]
    name, size, unit = words.attribute(best.attribute), _positive(gap), _positive(best.effect)
    interval = fieller_interval(size, unit, words.confidence)
    if interval is None:
        reason = f"What the gap is worth in {name} cannot be said, since the effect of that is itself unclear."
        return Worth(reason, {"worth_in": best.attribute})
    ratio, width = size.value / unit.value, interval[1] - interval[0]
    # Fieller's interval is lopsided, so each number keeps two digits of its own.
    value, lower, upper = (written(each, min(decimals_for(min(width, abs(each))), 6)) for each in (ratio, *interval))
    limits = f"({100 * words.confidence:g}% interval {lower} to {upper})"
    if best.levels is None:
        change = "rise" if best.effect.value > 0 else "fall"
        sentence = f"The gap is worth as much as a {change} of {value} in {name} {limits}."
    else:
        better, worse = (words.level(best.attribute, level) for level in best.levels)
        sentence = f"The gap is {value} times what {better} gains over {worse} in {name} {limits}."
    columns = {"worth_in": best.attribute, "worth": ratio, "worth_lower": interval[0], "worth_upper": interval[1]}
    return Worth(sentence, columns)


def _yardsticks(evidence: Evidence) -> list[Yardstick]:
    """The numeric attributes that are not protected, and the widest gap of each credential."""
    found = []
    for attribute in evidence.attributes:
        name = attribute.name
        if name in evidence.protected:
            continue
        if isinstance(attribute, Numeric):
            found += [Yardstick(name, slope)] if (slope := evidence.slope(name)) else []
        elif name in evidence.credentials:
            levels = evidence.levels(name)
            means = {level: mean.value for level, mean in levels.means.items() if mean}
            ends = max(means, key=means.__getitem__, default=""), min(means, key=means.__getitem__, default="")
            if len(means) > 1 and (effect := levels.contrast(*ends)):
                found.append(Yardstick(name, effect, ends))
    return found


def _positive(estimate: Estimate) -> Estimate:
    return estimate if estimate.value > 0 else estimate * -1.0
