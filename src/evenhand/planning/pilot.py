"""A pilot's effects, and its respondents' disagreement, as the keys of a plan.

`tastes` gives each effect's mean and spread. `partworths` gives population averages, which disagreement has pulled
towards zero, with errors that it has widened. The plan then takes the means and spreads of normal tastes that would
give both: the method of indirect inference (Gourieroux, Monfort and Renault 1993).
"""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from evenhand.analyses.shared.posterior import pooled_effects, pooled_values
from evenhand.core.errors import SettingsError
from evenhand.core.options.planning import Effects
from evenhand.planning.plan import ByLevel, Plan
from evenhand.planning.profiles import fresh_profiles

MATCHING_SHAPE = (1500, 10)  # imagined respondents and tasks; the matched errors are then good to about 1%
MATCHING_STEPS = 15  # each closes about half of what is left
LARGEST_TASTE_SD = 5.0  # in log-odds; beyond it a respondent's answers are as good as fixed
CHANCE_Z = 2.0  # design effects that exceed 1 by fewer standard errors than this are no evidence of disagreement
ATTENUATION = (16 * 3**0.5 / (15 * np.pi)) ** 2  # c^2 in beta / sqrt(1 + c^2 variance) (Zeger, Liang and Albert 1988)


@dataclass(frozen=True)
class Pilot:
    """A saved fit. The tables are by attribute and level, and leave out what the fit does not give."""

    effects: Effects
    taste_sd: Effects
    errors: Effects
    design_effects: Effects  # clustered variance over that of independent tasks
    respondents: int
    profiles: int  # that compete in a task; 1 for yes or no
    answers: float  # independent answers from each respondent

    @property
    def levels(self) -> dict[str, list[str]]:
        return {name: list(levels) for name, levels in self.effects.items()}


class Contrast(NamedTuple):
    """A level that is compared with its reference in the pilot."""

    attribute: str
    level: int
    label: str


def read_pilot(path: Path) -> Pilot:
    """A result of `partworths` or `tastes` that was saved as JSON."""
    try:
        saved = json.loads(path.read_bytes())
        if saved["method"].get("outcome_type") != "rating":
            return _pilot(saved["table"], saved["method"])
    except (OSError, ValueError, KeyError, TypeError, AttributeError, ZeroDivisionError) as error:
        raise SettingsError(
            f"Cannot use the pilot '{path}' ({error}). Save partworths or tastes with --out pilot.json."
        ) from None
    raise SettingsError(
        f"The pilot '{path}' is of ratings, and only choices, ranks or yes/no answers carry over. Remove pilot, and "
        'plan with answer = "score", its effects in points as effects, and its noise as score_sd.'
    )


def with_disagreement(plan: Plan, pilot: Pilot) -> Plan:
    """The plan with tastes that keep its effects as population averages, and give the pilot's design effects."""
    if pilot.answers <= 1:
        return replace(plan, notes=("The pilot has one answer a respondent, which cannot show disagreement.",))
    columns = _columns(plan, pilot)
    population = _Population(plan, pilot, columns)
    wanted, known = _design_effects(pilot, columns, population)
    # A variance from N respondents has the relative error sqrt(2 / N).
    z = (wanted[known] - 1) / np.sqrt(2 / pilot.respondents)
    if not known.any() or max(z.max(), z.sum() / np.sqrt(len(z))) < CHANCE_Z:
        return replace(plan, notes=("The pilot shows no clear disagreement between respondents. Try a taste_sd too.",))

    mean, variance = population.averages.copy(), np.zeros(len(columns))
    for _ in range(MATCHING_STEPS):
        excess, design_effects = population.moments(mean, np.sqrt(variance))
        inflation = 1 + ATTENUATION * variance @ population.contrast_variance
        mean -= excess * np.sqrt(inflation)
        # A taste variance v adds about (answers - 1) v / inflation to the variance from a single answer.
        step = (wanted - design_effects) * population.variance * inflation / (pilot.answers - 1)
        variance = np.clip(variance + step * known, 0, LARGEST_TASTE_SD**2)

    note = (
        f"The pilot's respondents disagree, which multiplies its variances by up to {wanted.max():.1f}. The plan has "
        f"tastes with standard deviations of up to {variance.max() ** 0.5:.2f}, and the same average effects."
    )
    effects, spreads = _by_level(plan, columns, mean), _by_level(plan, columns, np.sqrt(variance))
    return replace(plan, effects=effects, taste_sd=spreads, notes=(note,))


class _Population:
    """Imagined respondents who take the pilot, judged by a logit with the population-average effects.

    Their answers are replaced by their probabilities, and each has a twin with the opposite tastes, so that little
    simulation noise is left.
    """

    def __init__(self, plan: Plan, pilot: Pilot, columns: list[Contrast]) -> None:
        rng = np.random.default_rng(0)
        fresh = plan if pilot.profiles == plan.profiles else replace(plan, no_ties=[])
        codes = fresh_profiles(fresh, (*MATCHING_SHAPE, pilot.profiles), rng)
        x = np.stack([codes[each.attribute] == each.level for each in columns], axis=-1).astype(float)
        if pilot.profiles == 1:  # yes against no, with an intercept that centring stands in for
            x = np.concatenate([x - x.mean(axis=(0, 1)), np.zeros_like(x)], axis=2)
        effects = {name: values - values[_reference(plan, pilot, name)] for name, values in plan.effects.items()}
        self.averages = np.array([effects[each.attribute][each.level] for each in columns])
        self.contrast_variance = ((x[:, :, 0] - x[:, :, 1]) ** 2).mean(axis=(0, 1))

        chances = softmax(x @ self.averages, axis=2)[..., None]
        self._x = x - (chances * x).sum(axis=2, keepdims=True)
        rows = (self._x * np.sqrt(chances)).reshape(-1, len(columns))
        self._inverse = np.linalg.pinv(rows.T @ rows / np.prod(MATCHING_SHAPE), hermitian=True)
        self.variance = np.maximum(np.diag(self._inverse), 1e-12)  # of each effect, from one independent answer
        self._answers = pilot.answers
        deviations = rng.standard_normal((MATCHING_SHAPE[0], len(columns)))
        self._deviations = deviations / np.sqrt((deviations**2).mean(axis=0))

    def moments(self, mean: np.ndarray, sd: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By how much the logit's estimates would exceed the averages, and their design effects.

        With h the expected influence of a task, these are E[h] and 1 + (answers - 1) Cov(h, h') / variance, where h
        and h' are two tasks of one respondent (Kish 1965).
        """
        twins = np.stack([mean + sd * self._deviations, mean - sd * self._deviations])
        chances = softmax(np.einsum("rtpk,wrk->wrtp", self._x, twins), axis=3)
        influence = np.einsum("wrtp,rtpk->wrtk", chances, self._x) @ self._inverse
        excess, tasks = influence.mean(axis=(0, 1, 2)), influence.shape[2]
        influence -= excess
        products = influence.sum(axis=2) ** 2 - (influence**2).sum(axis=2)
        covariance = products.mean(axis=(0, 1)) / (tasks * (tasks - 1))
        return excess, 1 + (self._answers - 1) * covariance / self.variance


def _pilot(table: list[dict[str, Any]], method: dict[str, Any]) -> Pilot:
    effects = pooled_effects(table, method)
    spreads = pooled_values(table, method, quantities=["sd"])
    competing = method["outcome_type"] in ("choice", "rank")
    profiles = round(method["rows"] / method["tasks"]) if competing else 1
    answers = method["tasks" if competing else "rows"] / method["respondents"]
    if method["outcome_type"] == "rank":  # picks among k, k - 1, ..., each with information 1 - 1/k at zero effects
        answers *= sum(1 - 1 / left for left in range(2, profiles + 1)) / (1 - 1 / profiles)
    return Pilot(
        effects=effects,
        taste_sd={name: own for name, own in spreads.items() if name in effects and any(own.values())},
        errors=pooled_values(table, method, "std_error", ["average", "partworth"]),
        design_effects=method.get("pilot", {}).get("design_effect", {}),
        respondents=method["respondents"],
        profiles=profiles,
        answers=answers,
    )


def _reference(plan: Plan, pilot: Pilot, name: str) -> int:
    """The pilot's reference level, against which its tastes vary."""
    return plan.factors[name].index(pilot.levels[name][0]) if name in pilot.levels else 0


def _columns(plan: Plan, pilot: Pilot) -> list[Contrast]:
    return [
        Contrast(name, level, label)
        for name in plan.attributes
        for level, label in enumerate(plan.factors[name].levels)
        if plan.shares[name][level] and level != _reference(plan, pilot, name)
    ]


def _design_effects(pilot: Pilot, columns: list[Contrast], population: _Population) -> tuple[np.ndarray, np.ndarray]:
    """Each column's design effect, and whether it is known. If none was saved, it comes from the standard error."""

    def values(table: Effects) -> np.ndarray:
        return np.array([table.get(each.attribute, {}).get(each.label) for each in columns], float)

    independent = population.variance / (pilot.respondents * pilot.answers)
    ratios = values(pilot.design_effects) if pilot.design_effects else values(pilot.errors) ** 2 / independent
    return np.nan_to_num(ratios, nan=1.0), ~np.isnan(ratios)


def _by_level(plan: Plan, columns: list[Contrast], values: np.ndarray) -> ByLevel:
    table = {name: np.zeros(len(plan.shares[name])) for name in plan.attributes}
    for column, value in zip(columns, values):
        table[column.attribute][column.level] = value
    return table
