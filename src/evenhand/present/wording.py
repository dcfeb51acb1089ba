"""Display names, and numbers as text."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from evenhand.analyses.combine import Combined
from evenhand.analyses.regress.details import RegressDetails
from evenhand.core.context import Context
from evenhand.core.errors import counted
from evenhand.core.labels import clean
from evenhand.core.method import Method, Planned, Variance

NAMES = {"amce": "AMCE", "sd": "SD"}
VARIANCES = {
    Variance.CR1: "CR1",
    Variance.CR2: "CR2, with Satterthwaite degrees of freedom",
    Variance.CREGG: "G/(G-1) factor",
    Variance.JACKKNIFE: "one-step jackknife",
}


def name_of(identifier: str) -> str:
    """One of our own names, for display."""
    return NAMES.get(identifier) or identifier.replace("_", " ").capitalize()


def cell_label(context: Context, row: Mapping[str, Any], without: str | None = None) -> str:
    """A row's conditions, such as ``office: President``."""
    named = [name for name in context.by if row.get(name) is not None and name != without]
    return ", ".join(f"{context.column_label(name)}: {context.level_label(name, row[name])}" for name in named)


def number(value: float, decimals: int = 3) -> str:
    """Fixed decimals, unless the value is huge; never minus zero."""
    text = f"{value:,.{decimals}f}" if abs(value) < 1e10 else f"{value:.2e}"
    return text.lstrip("-") if not text.strip("-0.") else text


def decimals_for(error: float | None) -> int:
    """Three decimals, or as many as show two digits of a very small error; fewer for a large one."""
    if not error or not math.isfinite(error):
        return 3
    size = math.floor(math.log10(abs(error)))
    return min(12, 1 - size) if size < -3 else max(0, min(3, 2 - size))


def probability(value: float) -> str:
    return "<0.001" if value < 0.001 else ">0.999" if 0.999 < value < 1 else f"{value:.3f}"


def percent(level: float) -> str:
    return f"{100 * level:g}%"


def footnote(method: Method, *, counts: bool = True) -> str:
    """What a journal asks for under a table: estimand, errors and, unless its foot has them, the counts."""
    return clean(" ".join(filter(None, _sentences(method, counts))))


def _sentences(method: Method, counts: bool) -> list[str]:
    """The same places for every method, each blank if it has nothing to say."""
    if isinstance(method.details, Combined):
        results = method.details.results
        places = zip(*(_sentences(each, counts) for each in results.values()))
        return [_by_result(dict(zip(results, sentences))) for sentences in places]
    if isinstance(method.details, RegressDetails) and len({fit.model for fit in method.details.models}) > 1:
        counts = False  # each formula has its own
    unconverged = method.sampling is not None and not method.sampling.converged
    return [
        f"{method.estimand}." if method.estimand != method.title else "",
        _posterior(method),
        "THE SAMPLER DID NOT CONVERGE." if unconverged else "",
        _errors(method, counts),
        _counts(method) if counts else "",
        f"Weighted by {method.counts.weights}." if method.counts and method.counts.weights else "",
        "Simulated data." if method.simulated else "",
    ]


def _by_result(sentences: Mapping[str, str]) -> str:
    """A sentence that all results share, once; or else each, after the results of which it holds."""
    results = defaultdict(list)
    for label, sentence in sentences.items():
        results[sentence].append(label)
    if len(results) == 1:
        return next(iter(results))
    return " ".join(f"{', '.join(labels)}: {sentence}" for sentence, labels in results.items() if sentence)


def _posterior(method: Method) -> str:
    if not method.posterior or method.sampling is None:
        return ""
    return f"Posterior {method.centre}s; any intervals are {method.sampling.interval}."


def _errors(method: Method, counts: bool) -> str:
    kinds = [VARIANCES[variance] for variance in method.variance if variance in VARIANCES]
    if not kinds or method.counts is None:
        return "Errors are not clustered." if {Variance.MODEL, Variance.INDEPENDENT} & {*method.variance} else ""
    few = set(method.variance) == {Variance.CR1, Variance.CR2}
    kind = "CR1, and CR2 where clusters are few" if few else " and ".join(kinds)
    if not method.counts.cluster:
        return f"Errors are robust ({kind})."
    of_which = " of the kind that has fewer" if len(method.counts.cluster) > 1 else ""
    how_many = f"{counted(method.counts.clusters, 'cluster')}{of_which}; " if counts else ""
    return f"Errors are clustered by {' and '.join(method.counts.cluster)} ({how_many}{kind})."


def _counts(method: Method) -> str:
    if isinstance(method.details, Planned):
        counts = {"respondent": method.details.respondents, "run": method.details.runs}
    else:
        counts = {
            "row": method.counts.rows if method.counts else None,
            "respondent": method.experiment.respondents if method.experiment else None,
        }
    found = [counted(count, noun) for noun, count in counts.items() if count]
    return ", ".join(found) + "." if found else ""
