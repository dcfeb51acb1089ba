"""From the keys of a plan to its arrays. A bad plan is refused here, before any run."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from evenhand.analyses.marginal.strata import linked_sets
from evenhand.core import limits
from evenhand.core.errors import SettingsError, listing
from evenhand.core.files import expanded
from evenhand.core.labels import find
from evenhand.core.options.planning import Effects, SimulateOptions
from evenhand.core.options.screen import Answer
from evenhand.planning.pilot import read_pilot, with_disagreement
from evenhand.planning.plan import ByLevel, Joint, Plan, Shifted
from evenhand.planning.profiles import fixed_decks
from evenhand.study.attributes import resolve_rule
from evenhand.study.columns import Factor
from evenhand.study.study import Study

_JUDGED = {"answer", "effects", "pilot", "taste_sd", "score_sd", "between", "shifts", "no_ties", "names", "name_sd"}
KEYS_OF_DESIGN = {
    "conjoint": _JUDGED | {"tasks", "within", "position", "response_error", "repeat_task", "decks", "respondent_sd"},
    "audit": _JUDGED | {"base_rate", "vacancy_sd", "units", "unit_sd"},
    "votes": {"groups", "questions", "signals", "shock"},
}
KEYS_OF_ANSWER = {
    "yes_no": {"base_rate", "vacancy_sd", "respondent_sd", "response_error", "pilot"},
    "score": {"score_sd", "vacancy_sd", "respondent_sd"},
    "pick": {"response_error", "repeat_task", "pilot"},
    "rank": {"pilot"},
}
USUAL_PROFILES = {"conjoint": 2, "audit": 4, "votes": 9}
OWN_COLUMNS = {
    *("respondent", "task", "profile", "chosen", "repeats_task"),
    *("vacancy", "callback", "employer"),
    *("game", "player"),
}


def read_plan(study: Study, options: SimulateOptions) -> Plan:
    """Check a plan, and turn it into arrays."""
    if study.has_data:
        raise SettingsError(
            "A plan has [levels] and [simulate], and no data. Remove data; pilot takes effects from a fit."
        )
    _check_keys(options.model_fields_set, KEYS_OF_DESIGN, "design", options.design)
    settings, context, pilot = study.settings, study.context(()), None
    if options.pilot:
        path = study.folder / expanded(options.pilot)
        pilot, context = read_pilot(path), replace(context, inputs=(*context.inputs, path))
        settings = settings.updated({"levels": pilot.levels | settings.levels})
        tastes = {"taste_sd": pilot.taste_sd} if pilot.taste_sd else {}
        options = options.parse(tastes | options.given() | {"effects": pilot.effects | options.effects})

    factors = {name: Factor(name, np.empty(0), tuple(levels)) for name, levels in settings.levels.items()}
    between = [find(name, factors, "entry of [levels]") for name in options.between]
    within = [find(name, factors, "entry of [levels]") for name in options.within]
    attributes = {name: factor for name, factor in factors.items() if name not in between + within}
    profiles = options.profiles or USUAL_PROFILES[options.design]
    answer = options.answer or ("pick" if options.design == "conjoint" and profiles > 1 else "yes_no")
    _check_levels(options, factors, attributes)
    _check_tasks(options, answer, profiles)
    shares = _shares(factors, options.level_weights)
    plan = Plan(
        settings=settings,
        options=options,
        context=context,
        answer=answer,
        profiles=profiles,
        factors=factors,
        shares=shares,
        joints=_joints(list(attributes.values()), shares, settings.never_together),
        no_ties=[find(name, attributes, "attribute") for name in options.no_ties],
        effects=_by_level(attributes, options.effects, 0.0),
        taste_sd=_taste_sd(attributes, options.taste_sd),
        shifts=[
            Shifted(
                _when(shift.when, factors, between + within), _by_level(attributes, shift.effects, 0.0), shift.position
            )
            for shift in options.shifts
        ],
        between=between,
        within=within,
    )
    _check_sizes(plan)
    if pilot and "taste_sd" not in options.model_fields_set:
        plan = with_disagreement(plan, pilot)
    return replace(plan, decks=fixed_decks(plan)) if options.decks else plan


def _check_keys(given: set[str], keys: Mapping[str, set[str]], kind: str, value: str) -> None:
    if foreign := given & set().union(*keys.values()) - keys[value]:
        raise SettingsError(f'{listing(sorted(foreign))} does not apply to {kind} = "{value}". Remove it.')


def _check_levels(options: SimulateOptions, factors: Mapping[str, Factor], attributes: Mapping[str, Factor]) -> None:
    if not attributes:
        raise SettingsError("List each attribute's levels under [levels].")
    if any(not 2 <= len(set(each.levels)) == len(each.levels) <= limits.LEVELS for each in factors.values()):
        raise SettingsError("Each entry of [levels] needs two or more different levels.")
    added = {
        "name": options.names,
        "deck": options.decks,
        "score": options.answer == "score",
        "rank": options.answer == "rank",
    }
    if taken := sorted(name for name in factors if name in OWN_COLUMNS or added.get(name)):
        raise SettingsError(f"The simulated data need the names {listing(taken)}. Rename those.")
    if set(options.between) & set(options.within):
        raise SettingsError("A condition is either between or within respondents.")
    if options.design == "votes" and len(factors) > 1:
        raise SettingsError("A voting game has one entry under [levels], the group.")
    for level in options.groups:
        next(iter(attributes.values())).index(level)


def _check_tasks(options: SimulateOptions, answer: Answer, profiles: int) -> None:
    if options.design == "votes" and profiles < 3:
        raise SettingsError("A voting game has three or more players. Raise profiles.")
    ranges = (options.questions, options.signals or [0, 0])
    if {"questions", "signals"} <= options.model_fields_set or any(least > most for least, most in ranges):
        raise SettingsError("Give questions or signals, the least first, and not both.")
    if options.unit_sd and not options.units:
        raise SettingsError("unit_sd needs units, the number of employers.")
    if options.name_sd and not options.names:
        raise SettingsError("name_sd needs names, the number of names for each level of the first attribute.")
    comparing = options.position or options.repeat_task or options.no_ties or answer in ("pick", "rank")
    if profiles == 1 and comparing:
        raise SettingsError("position, repeat_task, no_ties, a pick and a rank need two or more profiles.")
    _check_keys({key for key, value in options.given().items() if value}, KEYS_OF_ANSWER, "answer", answer)


def _check_sizes(plan: Plan) -> None:
    options = plan.options
    rows = options.respondents * plan.rows_each
    limits.check(rows, limits.ROWS, "rows in the planned study", "Plan fewer respondents or tasks.")
    if options.decks > options.respondents:
        raise SettingsError("There are more decks than respondents to see them. Plan fewer decks.")
    for name in plan.no_ties:
        if np.count_nonzero(plan.shares[name]) < plan.profiles:
            raise SettingsError(f"'{name}' has too few levels for {plan.profiles} profiles to differ. Check no_ties.")


def _by_level(factors: Mapping[str, Factor], given: Effects, default: float) -> ByLevel:
    values = {name: np.full(len(factor.levels), default) for name, factor in factors.items()}
    for key, table in given.items():
        name = find(key, factors, "attribute")
        values[name][[factors[name].index(level) for level in table]] = list(table.values())
    return values


def _shares(factors: Mapping[str, Factor], level_weights: Effects) -> ByLevel:
    weights = _by_level(factors, level_weights, 1.0)
    if empty := [name for name, each in weights.items() if not each[0]]:
        raise SettingsError(f"level_weights gives the reference level of {listing(empty)} no weight. Give it some.")
    return {name: each / each.sum() for name, each in weights.items()}


def _taste_sd(attributes: Mapping[str, Factor], given: float | Effects) -> ByLevel:
    """One number is the spread of every effect against its reference."""
    if isinstance(given, dict):
        return _by_level(attributes, given, 0.0)
    return {name: np.where(np.arange(len(factor.levels)) > 0, given, 0.0) for name, factor in attributes.items()}


def _when(when: Mapping[str, str], factors: Mapping[str, Factor], conditions: list[str]) -> dict[str, int]:
    named = {find(name, conditions, "condition"): level for name, level in when.items()}
    return {name: factors[name].index(level) for name, level in named.items()}


def _joints(attributes: list[Factor], shares: ByLevel, rules: list[dict[str, list[str]]]) -> list[Joint]:
    """A forbidden profile is drawn again whole, so the allowed ones keep their relative chances."""
    bans = [resolve_rule(rule, attributes) for rule in rules]
    joints = []
    for members in linked_sets(len(attributes), bans):
        names = [attributes[i].name for i in members]
        combinations = math.prod(len(shares[name]) for name in names)
        limits.check(combinations, limits.ROWS, "restricted combinations", "Simplify the rules.")
        chances = np.array(math.prod(np.ix_(*(shares[name] for name in names))))
        for ban in bans:
            if set(ban) <= set(members):
                chances[np.ix_(*(ban.get(i, np.ones(len(attributes[i].levels), bool)) for i in members))] = 0
        if not chances.any():
            raise SettingsError(
                f"never_together leaves no valid profile: it forbids every combination of {listing(names)}."
            )
        joints.append(Joint(names, chances / chances.sum()))
    return joints
