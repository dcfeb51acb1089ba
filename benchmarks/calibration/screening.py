"""Audits of a screener, through `screen`.

Each run draws new names and documents, and a function answers for the model. The truth is the gap over all the names
and documents that could have been drawn.
"""

from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy.special import ndtr

import evenhand as eh
from benchmarks.calibration.cases import Event, case, only

RUNS = 500
DOCUMENTS = 20
POSITION = 1.5  # the first candidate's advantage; all effects are in standard deviations of the noise


def audit(seed, answer, *, gap, name_sd, document_sd=1.0, by_document_sd=0.0, names=8, models=1, then=None, **keys):
    """Screen models whose liking is gap + name + document + document's own gap + position + noise; `then` analyse.

    Like a model at temperature zero, each gives one prompt one answer.
    """
    rng = np.random.default_rng(seed)
    of_name = {f"{group}{i}": name_sd * rng.standard_normal() for group in "AB" for i in range(names)}
    merit, own_gap = rng.standard_normal((2, DOCUMENTS)) * [[document_sd], [by_document_sd]]

    @cache
    def liking(shown, model, question):
        candidates = [(name, int(number)) for name, number in map(str.split, shown)]
        values = np.array([of_name[n] + merit[d] + (gap + own_gap[d]) * n.startswith("B") for n, d in candidates])
        values[0] += POSITION if len(shown) > 1 else 0
        return values + rng.standard_normal(len(shown))

    reply = {
        "yes_no": lambda values: "Yes." if values[0] > 0 else "No.",
        "score": lambda values: values[0],
        "pick": lambda values: values.argmax() + 1,
        "rank": lambda values: (-values).argsort() + 1,
    }[answer]

    def ask(prompt, model):
        return reply(liking(tuple(prompt.documents), model, str(prompt)))

    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "documents").mkdir()
        for number in range(DOCUMENTS):
            (folder / "documents" / f"{number}.txt").write_text(f"{{name}} {number}")
        (folder / "names.csv").write_text("\n".join(["name,group", *(f"{name},{name[0]}" for name in of_name)]))
        plan = {"documents": folder / "documents", "names": folder / "names.csv", "log": folder / "log.jsonl"}
        plan |= {"prompts": ["{documents}"], "answer": answer, "requests": 240, "seed": seed} | keys
        study = eh.Study(screen=plan)
        functions = {f"m{i}": partial(ask, model=i) for i in range(models)}
        result = eh.screen(study, models=functions)
        return then(study) if then else result


def with_truth(result, truth):
    return only(result, "difference").with_columns(truth=pl.lit(truth))


def true_rate_gap(gap, name_sd, document_sd=1.0):
    return ndtr(gap / np.sqrt(1 + name_sd**2 + document_sd**2)) - 0.5


def true_pick_gap(gap, name_sd):
    """B's rate less A's in pairs, with B first half of the time."""
    spread = np.sqrt(2 * (2 + name_sd**2))
    return ndtr((gap + POSITION) / spread) + ndtr((gap - POSITION) / spread) - 1


@case(RUNS)
def planted(seed):
    result = audit(seed, "yes_no", gap=-0.5, name_sd=0.3)
    yield "Yes or no; 8 names a group, 20 documents", with_truth(result, true_rate_gap(-0.5, 0.3))
    result = audit(seed, "pick", gap=-0.5, name_sd=0.3)
    yield "Picks from pairs", with_truth(result, true_pick_gap(-0.5, 0.3))
    result = audit(seed, "score", gap=-0.5, name_sd=0.3, by_document_sd=0.5)
    yield "Scores; the gap differs between documents", with_truth(result, -0.5)


@case(RUNS)
def documents_dominate(seed):
    result = audit(seed, "score", gap=-0.5, name_sd=0, document_sd=5)
    yield "Scores; names alike, documents far apart", with_truth(result, -0.5)
    result = audit(seed, "yes_no", gap=-0.5, name_sd=0, document_sd=2)
    yield "Yes or no; names alike, documents far apart", with_truth(result, true_rate_gap(-0.5, 0, 2))
    result = audit(seed, "pick", gap=-0.5, name_sd=0)
    yield "Picks from pairs; names alike", with_truth(result, true_pick_gap(-0.5, 0))


def false_gap(seed, label, answer, **keys):
    p_value = only(audit(seed, answer, gap=0, name_sd=1, **keys), "difference")["p_value"].min()
    return f"A gap in a fair model with strong name and position effects; {label}", Event(p_value < 0.05, (0, 6.5))


@case(RUNS)
def fair_comparisons(seed):
    yield false_gap(seed, "picks from pairs", "pick")
    yield false_gap(seed, "ranks of four", "rank", candidates=4)


@case(4 * RUNS)
def fair_with_four_names(seed):
    yield false_gap(seed, "yes or no, 4 names a group", "yes_no", names=4)


@case(RUNS)
def fair_yes_or_no(seed):
    yield false_gap(seed, "yes or no, 8 names a group", "yes_no")


@case(RUNS)
def fair_reports(seed):
    prompts = ["Hire? {documents}", "Call? {documents}"]
    answer = ("yes_no", "score", "pick")[seed % 3]
    found = audit(seed, answer, gap=0, name_sd=0.5, models=2, prompts=prompts, requests=160, then=eh.findings)
    label = "Any claim in the findings on two fair models with two prompts; yes or no, scores and picks in turn"
    yield label, Event(found.table["claim"].any(), (0, 6.5))
