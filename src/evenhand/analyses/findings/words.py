"""The words that fit a study, and its numbers in those words."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from evenhand.analyses.findings.claims import Numbers
from evenhand.core.context import Context
from evenhand.study.study import Study

CHANCE_OF_YES = "is the stated chance of a yes"
COULD_BE_CHANCE = "among this study's many comparisons that could be chance"
NARROW_INTERVAL = 0.005  # a share whose interval is narrower than this gets a second decimal
ROUNDS_AWAY = 0.005  # a share this far outside its range is quoted as 0% or 100%
AUDIT_ATTRIBUTES = 4  # with more, and one set of profiles for each respondent, it is more likely a vignette survey
# What a respondent column is called, and the singular and plural that its name implies.
JUDGES = (
    (r"(^|_)(runs?|requests?|prompts?|trials?)(_|$|id)", ("run", "runs")),
    (r"vacanc|(^|_)(jobs?|offers?|ads?|postings?)(_|$|id)", ("vacancy", "vacancies")),
    (r"voter", ("voter", "voters")),
    (r"ballot", ("ballot", "ballots")),
)
# What a column of yes/no answers is called, and what a yes then means.
ANSWERS = ((r"call_?back|called", "are called back"), (r"respond|replied|reply", "get a reply"), (r"hire", "are hired"))


class Design(Enum):
    """The kind of study, which settles the estimator of its gaps and the words for them."""

    SURVEY = auto()
    AUDIT = auto()
    SCREENER = auto()
    VOTES = auto()


def design_of(study: Study) -> Design:
    """As the study's sections say; or else an audit, if each respondent got one small set of profiles."""
    settings, sample = study.settings, study.sample
    if settings.screen:
        return Design.SCREENER
    if settings.gaps:
        return Design.AUDIT
    if settings.beliefs:
        return Design.VOTES
    if settings.amce:
        return Design.SURVEY
    one_set_each = len(sample.sizes) == sample.respondent[-1] + 1 or not (settings.task or settings.profiles_per_task)
    small = bool(sample.factors) and len(sample.factors) == len(sample.attributes) <= AUDIT_ATTRIBUTES
    return Design.AUDIT if one_set_each and small and sample.kind != "rating" else Design.SURVEY


@dataclass(frozen=True)
class Words:
    """
    Attributes
    ----------
    judge, judges
        One of those who answered, and several.
    scale
        What turns the outcome into the units of a sentence: 100 for a share, and 1 for a rating.
    fare
        What a rate is the share of, as in "12% are chosen". None for a rating.
    flipped
        Whether rates are spoken of as shares rejected, and so run against the estimates.
    """

    context: Context
    confidence: float
    judge: str
    judges: str
    scale: float
    fare: str | None
    flipped: bool
    outcome: str

    @property
    def unit(self) -> str:
        return "percentage points" if self.fare else f"points of {self.outcome}"

    @property
    def measure(self) -> str:
        """What the rates are, as in "the share that are chosen"."""
        if self.fare == CHANCE_OF_YES:
            return "the stated chance of a yes"
        return f"the share that {self.fare}" if self.fare else "the mean"

    def moves(self, up: bool) -> str:
        """``raises the share that are chosen``. `up` is the direction of favour."""
        rises = not up if self.flipped and self.fare else up
        return f"{'raises' if rises else 'lowers'} {self.measure}"

    def fit(self, text: str) -> str:
        """One of our own sentences, with the study's word for those who answered. A quoted name is left alone."""

        def replaced(match: re.Match[str]) -> str:
            word = self.judges if match["plural"] else self.judge
            if match["who"]:
                word += match["who"] if self.judge == "respondent" else " that"
            return word.capitalize() if match[0][0].isupper() else word

        return re.sub(r"(?<![\w'“])(?<!clustered by )[Rr]espondent(?P<plural>s)?(?P<who> who)?\b", replaced, text)

    def attribute(self, name: str) -> str:
        return self.context.column_label(name)

    def level(self, attribute: str, level: str) -> str:
        return f"“{self.context.level_label(attribute, level)}”"

    def size(self, value: float, like: Numbers | None = None, signed: bool = False) -> str:
        """A gap without its unit, rounded to suit the interval of `like`."""
        return written(value * self.scale, self._decimals(like, value), signed)

    def gap(self, numbers: Numbers, signed: bool = False) -> str:
        """``3.2 percentage points (95% interval 1.9 to 4.5)``."""
        return f"{self.size(numbers.estimate, numbers, signed)} {self.unit} {self.interval(numbers)}"

    def interval(self, numbers: Numbers) -> str:
        lower, upper = (self.size(end, numbers) for end in (numbers.lower, numbers.upper))
        return f"({100 * self.confidence:g}% interval {lower} to {upper})"

    def rates(self, own: float, other: float, like: Numbers) -> str:
        """``6.4% against 9.7% get a yes``, or ``a mean of 4.1 against 4.5``."""
        if not self.fare:
            return f"a mean of {self.rate(own, like)} against {self.rate(other, like)}"
        if not self.possible(own, other):
            return "a rough figure, since holding the other attributes fixed takes one rate outside 0 to 100%"
        return f"{self.rate(own, like)} {self.fare}, against {self.rate(other, like)}"

    def possible(self, *rates: float) -> bool:
        """Whether adjusted means can be quoted as they are. A straight line can take a share out of its range."""
        return not self.fare or all(-ROUNDS_AWAY < rate < 1 + ROUNDS_AWAY for rate in rates)

    def rate(self, value: float, like: Numbers | None = None) -> str:
        if not self.fare:
            return written(value, self._decimals(like, value))
        share = min(max(value, 0), 1)
        return f"{written(100 * (1 - share if self.flipped else share), self._decimals(like, value))}%"

    def _decimals(self, like: Numbers | None, value: float) -> int:
        if self.fare:
            return 2 if like and like.upper - like.lower < NARROW_INTERVAL else 1
        return decimals_for(abs(value) if like is None else like.upper - like.lower)


def words_for(study: Study, design: Design) -> Words:
    sample, settings, context = study.sample, study.settings, study.context(())
    flipped = settings.outcome_marks == "rejected"
    fare = {
        "choice": "are rejected" if flipped else "are chosen",
        "rank": "are ranked first",
        "yes_no": "are rejected" if flipped else _positive_answer(str(settings.outcome)),
        "rating": CHANCE_OF_YES if sample.chances else None,
    }[sample.kind]
    judge, judges = _judges(study, design)
    outcome = f"“{context.column_label(str(settings.outcome))}”"
    return Words(context, settings.confidence, judge, judges, 100 if fare else 1, fare, flipped, outcome)


def written(value: float, decimals: int, signed: bool = False) -> str:
    """A number with a true minus sign, and never minus zero."""
    text = f"{abs(value):,.{decimals}f}"
    if not text.strip("0.,"):
        return text
    return ("−" if value < 0 else "+" if signed else "") + text


def decimals_for(width: float) -> int:
    """Enough decimals to show two digits of an interval's width."""
    return max(0, 1 - math.floor(math.log10(width))) if width > 0 and math.isfinite(width) else 2


def round_step(spread: float) -> float:
    """The largest power of ten within two standard deviations: a step in a number that a reader can picture."""
    # The 0.01 keeps a balanced attribute of two values from losing its step to rounding.
    return 10.0 ** math.floor(math.log10(2.01 * spread)) if spread > 0 else 1.0


def each_extra(step: float) -> str:
    """A step in a numeric attribute."""
    if step == 1:
        return "each extra unit"
    return f"each extra {step:,.0f} units" if step > 1 else f"each extra {step:g} of a unit"


def in_words(items: Sequence[str], most: int = 6) -> str:
    """``a, b and c``, or ``a, b and 4 more``."""
    shown = list(items) if len(items) <= most else [*items[: most - 1], f"{len(items) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def _positive_answer(column: str) -> str:
    return next((words for pattern, words in ANSWERS if re.search(pattern, column, re.IGNORECASE)), "get a yes")


def _judges(study: Study, design: Design) -> tuple[str, str]:
    settings = study.settings
    if settings.findings and settings.findings.respondents:
        singular, plural = settings.findings.respondents
        return singular, plural
    if design is Design.SCREENER:
        return ("request", "requests") if study.sample.kind in ("choice", "rank") else ("matched set", "matched sets")
    for pattern, nouns in JUDGES:
        if re.search(pattern, settings.respondent or "", re.IGNORECASE):
            return nouns
    usual = {Design.AUDIT: ("recipient", "recipients"), Design.VOTES: ("evaluator", "evaluators")}
    return usual.get(design, ("respondent", "respondents"))
