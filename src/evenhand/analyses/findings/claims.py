"""A finding, and the error budget that decides which findings are claims."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from evenhand.analyses.shared.joint_tests import family_p_values
from evenhand.analyses.shared.small_samples import FEW_AGREEING, Judged, judge
from evenhand.core.quantity import Quantity
from evenhand.core.rows import Row
from evenhand.numerics.estimate import Estimate
from evenhand.numerics.uncertainty import uncertainty


class Question(StrEnum):
    """In the order of the table."""

    HOW_MUCH = "how much"
    WHERE = "where"
    WHO = "who"
    WHY = "why"
    HYPOTHESIS = "hypothesis"
    CAVEAT = "caveat"


class Verdict(StrEnum):
    FAVOURED = "favoured"
    PENALISED = "penalised"
    DIFFERS = "differs"
    SMALL = "small"
    UNCLEAR = "unclear"
    NOT_IDENTIFIED = "not identified"
    SUPPORTED = "supported"
    CONTRADICTED = "contradicted"


CLAIMS = frozenset({Verdict.FAVOURED, Verdict.PENALISED, Verdict.DIFFERS, Verdict.SUPPORTED, Verdict.CONTRADICTED})

# "How much" is the first question and has this part of the budget, if any other can be asked. The others share the
# rest equally. With ten attributes, an effect of four standard errors is then named about five times in six.
HOW_MUCH_SHARE = 0.6
ROUNDING = 1e-9  # of the outcome's range; a gap under this is zero but for rounding
PROTECTED_WEIGHT = 2.0  # within a question, a protected attribute has twice the budget of any other


@dataclass(frozen=True)
class Numbers:
    """An estimate as the table gives it. The interval is the ordinary one, for this comparison alone."""

    estimate: float
    std_error: float
    lower: float
    upper: float
    p_value: float = np.nan

    @property
    def tested(self) -> bool:
        return not np.isnan(self.p_value)

    @property
    def clarity(self) -> float:
        """The estimate's size in widths of its interval."""
        return abs(self.estimate) / (self.upper - self.lower)

    @property
    def largest(self) -> float:
        """The largest size that the interval allows."""
        return max(abs(self.lower), abs(self.upper))

    @property
    def least(self) -> float:
        """The least size that it allows; negative if it holds zero."""
        return self.lower if self.estimate > 0 else -self.upper

    def times(self, factor: float) -> "Numbers":
        lower, upper = sorted((self.lower * factor, self.upper * factor))
        return Numbers(self.estimate * factor, self.std_error * abs(factor), lower, upper, self.p_value)


def numbers_of(estimates: Sequence[Estimate], confidence: float, judged: Judged | None = None) -> list[Numbers]:
    """The numbers that `small_samples.judge` allows each estimate; not-a-number for those that it withholds."""
    judged = judged or judge(estimates)
    columns = judged.values, judged.error, *judged.interval(confidence), judged.p_value()
    numbers = [Numbers(*map(float, row)) for row in zip(*columns)]
    return [own if own.tested else _if_unanimous(each, own, confidence) for each, own in zip(estimates, numbers)]


def _if_unanimous(estimate: Estimate, numbers: Numbers, confidence: float) -> Numbers:
    """A gap that came out the same in each of G clusters, as a screener without noise gives, has no standard error.

    Its test is the sign test, p = 2^(1 - G). At most the share 1 - (1 - confidence)^(1/G) of clusters can differ (the
    rule of three), each by no more than the outcome's range.
    """
    outcomes = [fit.support.outcome for fit in estimate.gradient if fit.support and fit.support.outcome is not None]
    found, span = uncertainty([estimate]), max((float(np.ptp(outcome)) for outcome in outcomes), default=0.0)
    clusters = float(found.df[0]) + 1
    if not (found.flat[0] and span and clusters > FEW_AGREEING):
        return numbers
    reach = span * (1 - (1 - confidence) ** (1 / clusters))
    is_zero = abs(estimate.value) < ROUNDING * span
    value = 0.0 if is_zero else estimate.value
    return Numbers(value, np.nan, value - reach, value + reach, 1.0 if is_zero else 2 ** (1 - clusters))


@dataclass(slots=True, kw_only=True)
class Finding(Row):
    """A row of `findings`.

    Attributes
    ----------
    versus
        The level that `level` is set against.
    p_family
        The least error budget under which this would be a claim.
    headline
        Whether it belongs on a report's first screen.
    about
        Of a caveat: the attributes whose claims it affects. Empty if it affects all.
    """

    question: Question
    verdict: Verdict | None
    sentence: str
    versus: str | None = None
    numbers: Numbers | None = None
    p_family: float = np.nan
    headline: bool = False
    about: tuple[str, ...] = ()

    @property
    def claim(self) -> bool:
        """Whether the sentence asserts that an effect or a difference exists."""
        return self.verdict in CLAIMS


@dataclass(frozen=True)
class Family:
    """The comparisons that one question asks about one attribute.

    Attributes
    ----------
    p_values
        Each already allows for the others in the family. Not-a-number is no test.
    describe
        Turns the same p-values, once they allow for the whole budget too, into findings.
    """

    question: Question
    attribute: str
    p_values: np.ndarray
    describe: Callable[[np.ndarray], Sequence[Finding]]


@dataclass(frozen=True)
class Budget:
    """The chance of any false claim, divided among the families in advance (weighted Bonferroni)."""

    protected: frozenset[str]

    def spend(self, families: Sequence[Family]) -> list[Finding]:
        """The findings of each family. One that tests nothing costs nothing."""
        weights = np.array([self._weight(family) for family in families])
        questions = np.array([family.question for family in families])
        asked = set(questions[weights > 0])
        found: list[Finding] = []
        for family, weight in zip(families, weights):
            share = 1.0
            if weight:
                share = _share_of(family.question, asked) * weight / weights[questions == family.question].sum()
            found += family.describe(np.minimum(family.p_values / share, 1))
        return found

    def _weight(self, family: Family) -> float:
        if not np.isfinite(family.p_values).any():
            return 0.0
        return PROTECTED_WEIGHT if family.attribute in self.protected else 1.0


def adjusted(estimates: Sequence[Estimate], judged: Judged | None = None) -> np.ndarray:
    """The p-values of a family's estimates. One that has a test but no error to flip is given Bonferroni's."""
    p_values = family_p_values(estimates, judged) if len(estimates) > 1 else np.full(len(estimates), np.nan)
    if rest := np.flatnonzero(np.isnan(p_values)).tolist():
        own = np.array([numbers.p_value for numbers in numbers_of([estimates[i] for i in rest], 0.95)])
        p_values[rest] = np.minimum(own * len(estimates), 1)
    return p_values


def for_any_anchor(p_values: np.ndarray, levels: int) -> np.ndarray:
    """P-values of the L - 1 comparisons with a level that the data picked, among all L (L - 1) / 2 pairs."""
    return np.minimum(p_values * max(levels / 2, 1), 1)


def _share_of(question: Question, asked: set[Question]) -> float:
    if Question.HOW_MUCH not in asked or len(asked) == 1:
        return 1 / len(asked)
    return HOW_MUCH_SHARE if question is Question.HOW_MUCH else (1 - HOW_MUCH_SHARE) / (len(asked) - 1)


GAP = Quantity("gap", drawn=True)
SLOPE = Quantity("slope")
BEND = Quantity("bend")
CHANGE_IN_GAP = Quantity("change_in_gap")
SPREAD = Quantity("sd", "SD")
MODERATION = Quantity("moderation")
PROBABILITY = Quantity("probability", null=None)
CAVEAT = Quantity("caveat", null=None)
