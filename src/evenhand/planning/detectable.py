"""The least effect that a plan can detect.

The runs give the size d0 that would have the wanted power if errors were as at the planned effect. But the error of a
rate, or of a logit's coefficient, changes with the effect. So one large study is drawn again and again from the same
random numbers, with that effect moved. If r(d) is its error at the size d over its error as planned, the answer is the
d at which d = r(d) d0. There may be none: a gap in votes may grow no faster than its error, and a rate cannot fall
below zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from evenhand.analyses.beliefs import quantities as q
from evenhand.core.options.planning import VoteGroup
from evenhand.planning.plan import Plan, Shifted
from evenhand.planning.runs import Run, Target, Tested, run_batch

LARGE_ROWS, LARGE_RESPONDENTS = 20_000, 100  # enough for the ratio of two errors to within a few percent
STEPS = (0.5, 1, 1.5, 2, 3, 4, 6)  # in log-odds; at the last, answers are all but certain
# A larger gap leaves one group few votes, and a small study's errors then grow faster than a large one's. So in votes a
# size above the planned one is given only within this many log-odds of it, and while errors grow by less than this.
FARTHEST_IN_VOTES, MOST_GROWTH_IN_VOTES = 1.5, 1.15
OF_UPDATING = (q.UPDATING.name, q.UPDATING_GAP.name)


class Move(NamedTuple):
    """A change to a plan: `step` log-odds added to a level's effect, or in votes to its prior or its `updating`."""

    attribute: str
    level: str
    condition: tuple[str, str] | None
    updating: bool
    step: float


@dataclass(frozen=True)
class Detector:
    """Finds each target's detectable size. It keeps its large studies, since one move serves several targets."""

    plan: Plan
    goal: float
    runs: int
    studies: dict[Move | None, Run] = field(default_factory=dict)

    def size(self, target: Target, tested: list[Tested], signs: tuple[int, ...]) -> float | None:
        """The least size that has the `goal` power in each of some directions; None if there is none."""
        estimate, _, _, margin = np.array(tested).T
        effect, sizes = float(estimate.mean()), []
        for sign in signs:
            # A run detects d if d + its noise passes its own margin, which allows for few clusters. A failed one never.
            needed = np.append(margin - sign * (estimate - effect), np.full(self.runs - len(tested), np.inf))
            as_planned = float(np.quantile(needed, self.goal, method="inverted_cdf"))
            size = self._corrected(target, effect, sign, as_planned) if as_planned < np.inf else None
            if size is None:
                return None
            sizes.append(size)
        return max(sizes)

    def _corrected(self, target: Target, effect: float, sign: int, as_planned: float) -> float | None:
        """The size d = r(d) d0, where the large study can vouch for it."""
        if self.plan.answer == "score" or target.attribute not in self.plan.effects:
            return as_planned  # the error of a mean score does not move, and a plan has no interaction to move
        if self.plan.options.design != "votes":
            return self._solved(target, effect, sign, as_planned, STEPS)
        if target.condition:  # a plan's voters are all alike
            return None
        if as_planned <= sign * effect:
            return self._solved(target, effect, sign, as_planned, STEPS)
        size = self._solved(target, effect, sign, as_planned, [step for step in STEPS if step <= FARTHEST_IN_VOTES])
        return size if size and size < MOST_GROWTH_IN_VOTES * as_planned else None

    def _solved(
        self, target: Target, effect: float, sign: int, as_planned: float, steps: Sequence[float]
    ) -> float | None:
        """Step from the planned effect until d - r(d) d0 changes sign, and interpolate."""
        planned = self._tested(target, 0)
        size, excess = sign * effect, sign * effect - as_planned
        direction = sign if excess < 0 else -sign
        for step in steps:
            moved = self._tested(target, direction * step)
            if planned is None or moved is None:
                break
            change = float(np.clip(moved.estimate - planned.estimate, -step, step))  # any more is noise
            ratio = moved.std_error / planned.std_error
            if direction == sign:  # a rate's error falls as it nears 0 or 1, but a small study's interval does not
                ratio = max(ratio, 1)
            next_size = sign * (effect + change)
            next_excess = next_size - as_planned * ratio
            if (next_excess < 0) != (excess < 0):
                return size + (next_size - size) * excess / (excess - next_excess)
            size, excess = next_size, next_excess
        return None

    def _tested(self, target: Target, step: float) -> Tested | None:
        """The target in the large study, with its effect moved by `step`."""
        move = Move(target.attribute, target.level, target.condition, target.quantity in OF_UPDATING, step)
        key = move if step else None
        if key not in self.studies:
            (self.studies[key],) = run_batch(_enlarged(_moved(self.plan, move)), [0])
        return self.studies[key].tested.get(target)


def _enlarged(plan: Plan) -> Plan:
    """The plan at the large study's size. It has no names, since a few of them would make its errors noisy."""
    respondents = max(LARGE_ROWS // plan.rows_each, min(plan.options.respondents, LARGE_RESPONDENTS))
    return replace(plan, options=plan.options.model_copy(update={"respondents": respondents, "names": 0}))


def _moved(plan: Plan, move: Move) -> Plan:
    factor = plan.factors[move.attribute]
    if plan.options.design != "votes":
        when = {name: plan.factors[name].index(level) for name, level in filter(None, [move.condition])}
        effects = move.step * (np.arange(len(factor.levels)) == factor.index(move.level))
        return replace(plan, shifts=[*plan.shifts, Shifted(when, {move.attribute: effects}, 0.0)])
    groups = {factor.levels[factor.index(level)]: group for level, group in plan.options.groups.items()}
    group = groups.get(move.level, VoteGroup())
    # Updating is logit(q_high) - logit(q_low).
    steps = {"q_high": move.step / 2, "q_low": -move.step / 2} if move.updating else {"prior": move.step}
    beliefs = {name: float(expit(logit(getattr(group, name)) + step)) for name, step in steps.items()}
    groups[move.level] = group.model_copy(update=beliefs)
    return replace(plan, options=plan.options.model_copy(update={"groups": groups}))
