"""What must be held fixed for a gap between groups to be an effect of the group."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from evenhand.analyses.gaps.audit import Audit
from evenhand.core.context import parts_of
from evenhand.numerics.grouping import cross, first_rows
from evenhand.study.columns import Factor
from evenhand.study.randomisation.content import values_of
from evenhand.study.randomisation.fixed_sets import FixedSet, determines
from evenhand.study.randomisation.restrictions import FALSE_ALARM
from evenhand.study.randomisation.rivals import rivals_of
from evenhand.study.sample import Attribute, Rows


class Why(Enum):
    """Why a gap is taken within the levels of something."""

    ASSOCIATED = auto()  # the design did not draw it independently of the group
    SET_SIZE = auto()  # a profile's chance depends on how many it competes with
    STRATA = auto()  # the caller declared it


@dataclass(frozen=True, eq=False)
class Held:
    variable: Attribute
    why: Why

    @property
    def name(self) -> str:
        return str(self.variable.name)


def held_fixed(audit: Audit, factor: Factor) -> list[Held]:
    """The strata, the size of the choice set, and whatever of a profile or its rivals goes with the group."""
    if not audit.options.adjust:
        return []
    sample, drawn = audit.recorded, audit.recorded.randomisation
    own, real = parts_of(factor.name), audit.used(slice(None))
    parts = [each for each in audit.factors if each.name in own]
    tested = [*parts, factor] if len(parts) > 1 else parts  # a fraction can tie a third attribute to two together
    known = {each.name for each in drawn.factors}  # the account has tested these against each other, overall
    candidates = {each.name: each for each in (*drawn.attributes, *audit.covariates) if each.name not in own}
    level = FALSE_ALARM / max(len(candidates) * len(audit.subsets), 1)

    def associated(other: Attribute, part: Factor) -> bool:
        pair = {other.name, part.name}
        if drawn.matches.get(part.name) == other.name or pair in map(set, drawn.associated):
            return True
        if audit.fixed_set and not _balanced(audit, audit.fixed_set, other, part):
            return True
        subsets = audit.subsets[1:] if pair <= known else audit.subsets
        return any(drawn.independence_p(other, part, rows) < level for rows in subsets)

    def signals_group(other: Attribute) -> bool:
        return any(_stands_for(other, part, real) for part in parts)

    held = [
        Held(other, Why.ASSOCIATED)
        for other in candidates.values()
        if any(associated(other, part) for part in tested) and not signals_group(other)
    ]
    for other in (*parts, *candidates.values()):
        if any((part.name, other.name) in audit.rival_ties for part in parts) and not signals_group(other):
            held += [Held(each, Why.ASSOCIATED) for each in rivals_of(sample, other, audit.vacancy)]
    if drawn.turn and not set(own).isdisjoint(drawn.by_turn):
        held.append(Held(drawn.turn, Why.ASSOCIATED))
    if audit.set_size:
        held.append(Held(audit.set_size, Why.SET_SIZE))
    if audit.strata:
        held.append(Held(audit.strata, Why.STRATA))
    return held


def names_of(held: Iterable[Held]) -> list[str]:
    """Each name once: the rivals' attribute is held fixed by a count for each of its levels."""
    return list(dict.fromkeys(each.name for each in held))


def held_note(name: str, held: Sequence[Held]) -> str:
    tied = names_of(each for each in held if each.why is Why.ASSOCIATED)
    fixed = [each for each in names_of(held) if each not in tied]
    if tied:
        fixed.insert(0, f"{', '.join(tied)} (which {'is' if len(tied) == 1 else 'are'} associated with it)")
    return f"Differences and ratios of {name} hold fixed: {', '.join(fixed)}. Its raw rates do not."


def _balanced(audit: Audit, fixed_set: FixedSet, other: Attribute, group: Factor) -> bool:
    """Whether the profiles of a fixed set give every group exactly the same mix of one of its attributes.

    More respondents do not average out an imbalance among them, so one that a test would pass still biases the gap.
    """
    sample = audit.recorded
    if other.name not in {each.name for each in sample.randomisation.attributes}:
        return True
    real = np.arange(len(sample))[sample.profiles(slice(None))]
    own, values = (np.unique(values_of(each)[real], return_inverse=True)[1] for each in (group, other))
    once = first_rows(cross(fixed_set.profiles[real], own, values))
    counts = np.zeros((own.max() + 1, values.max() + 1), int)
    np.add.at(counts, (own[once], values[once]), 1)
    return bool((counts * len(once) == np.outer(counts.sum(axis=1), counts.sum(axis=0))).all())


def _stands_for(other: Attribute, group: Factor, rows: Rows) -> bool:
    """Whether each group is signalled by several levels of its own, as a race is by first names.

    Holding those fixed would hold the group fixed. With a single level for a group, the two cannot be told apart.
    """
    if not isinstance(other, Factor) or not determines(other, group, rows):
        return False
    _, one_row_each = np.unique(other.codes[rows], return_index=True)
    signals = np.bincount(group.codes[rows][one_row_each])
    return bool(signals[signals > 0].min() > 1)
