"""What the columns of each role are often called. Patterns come in order, the surest first."""

import re
from collections.abc import Iterable, Mapping

RANKS = r"^rank(ing)?$"
OUTCOME = (r"chos|choice|select|callback|voted|responded|picked|^won$|^y$|outcome", RANKS, r"^top$|hired|rating|score")
NO_OUTCOME = r"^no_?choice|choice_?(set|task|id)"
RESPONDENT = (
    r"^resp.*id$|^respondent$|^(case|res|subject|participant|worker)_?id$|^id$",
    r"^(voter|run|offer|vacancy|job|ad)$|ad_id$|^respcode",
)
ALSO_ATTRIBUTE = r"^(offer|job|ad)$"
TASK = (r"^task|contest|^pair|ballot|^obs_?id|^(choice_?)?set$|^round$|^trial$",)
PROFILE = (r"^(profile|alt|alternative|position|pos|side|concept)_?(id|no|num|number)?$",)
OPT_OUT = (r"^(opt_?out|no_?choice|none|neither)$",)
WEIGHTS = (r"^(survey_?)?(weights?|wt|wgt)$", r"(^|[_.])(weights?|wt|wgt)($|[_.\d])|^[psw]w(eigh|g)?t$")
NAME = (r"first_?n|given_?n", r"name|lastn")
PRICE, TREATMENT = (r"^price",), (r"^treat",)
GAME = r"^(game|council|episode|session)", r"^round"
GROUP = r"race|ethnic|origin|white|black", r"nation|gender|sex|group"
PROTECTED = (
    r"race|racial|ethnic|origin(?!al)|nation(?!al\b)|gender|sex|religi|caste|disab",
    r"(white|black|male|woman|muslim|migrant)$|(^|_)age$",
)
PROTECTED_LEVELS = ({"man", "woman"}, {"male", "female"}, {"m", "f"}, {"white", "black"}, {"christian", "muslim"})
BELIEFS = {"group": GROUP, "successes": (r"correct|wins|success",), "trials": (r"questions|challenges|trials|signals",)}
REJECTS, CALLS_BACK = r"against|reject|eliminat|evict|voted_?(off|out)", r"callback|responded|hired"


def is_like(name: str, *patterns: str) -> bool:
    return any(re.search(pattern, name, re.IGNORECASE) for pattern in patterns)


def first(patterns: Iterable[str], names: list[str]) -> str | None:
    return next(iter(matching(patterns, names)), None)


def matching(patterns: Iterable[str], names: list[str]) -> list[str]:
    """The names that fit any of the patterns, the surest first."""
    return list(dict.fromkeys(name for pattern in patterns for name in names if is_like(name, pattern)))


def named(patterns: Mapping[str, Iterable[str]], names: list[str]) -> dict[str, str]:
    """The best name for each key that has one."""
    return {key: found for key, own in patterns.items() if (found := first(own, names))}
