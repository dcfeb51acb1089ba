"""Draw one study from a plan: a conjoint, an audit or a voting game.

The order in which random numbers are drawn is part of the product: one seed gives one study, in every release.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit, logit

from evenhand.core.options.planning import VoteGroup
from evenhand.planning.balance import evenly
from evenhand.planning.plan import ByLevel, Codes, Plan
from evenhand.planning.profiles import conditions, fresh_profiles, from_decks
from evenhand.readers.frames import labelled

Shape = tuple[int, int, int]  # respondents, tasks and profiles
NAME = "name"


def draw(plan: Plan, rng: np.random.Generator) -> pl.DataFrame:
    """One study's data."""
    return {"conjoint": _conjoint, "audit": _audit, "votes": _votes}[plan.options.design](plan, rng)


def study_keys(plan: Plan) -> dict[str, Any]:
    """The study file for a plan's data. The plan's own keys, such as its analyses' sections, carry over."""
    options, first = plan.options, plan.attributes[0]
    keys: dict[str, Any] = {"simulated": True, "attributes": plan.attributes}
    if options.design == "votes":
        keys["ballots"] = {"game": "game", "player": "player", "voted_against": "voted_against"}
        keys["beliefs"] = {"group": first, "successes": "correct", "trials": "questions"}
    else:
        keys |= _outcome_keys(plan)
    if options.design == "conjoint":
        keys |= {"respondent": "respondent", "task": "task"}
        keys |= {"profile": "profile"} if plan.profiles > 1 else {}
        keys |= {"repeat": "repeats_task"} if options.repeat_task else {}
    elif options.design == "audit":
        keys["respondent"] = "vacancy"
        keys["gaps"] = {"attribute": [first]} | ({"unit": "employer"} if options.units else {})
    if options.names:
        keys["cluster"] = [keys["respondent"], NAME]
    if plan.within or plan.between:
        keys["by"] = plan.within + plan.between
    for key, value in plan.settings.given().items():
        if key not in ("simulate", "power"):
            keys[key] = keys[key] | value if isinstance(keys.get(key), dict) else value
    return keys


def _outcome_keys(plan: Plan) -> dict[str, str]:
    if plan.answer == "rank":
        return {"outcome": "rank", "outcome_marks": "rank"}
    if plan.answer == "score":
        return {"outcome": "score", "outcome_type": "rating"}
    outcome = "callback" if plan.options.design == "audit" else "chosen"
    return {"outcome": outcome} if plan.answer == "pick" else {"outcome": outcome, "outcome_type": "yes_no"}


def _conjoint(plan: Plan, rng: np.random.Generator) -> pl.DataFrame:
    options = plan.options
    shape = (options.respondents, plan.tasks, plan.profiles)
    task = np.arange(1, plan.tasks + 1 + options.repeat_task)[:, None]
    numbers = {"respondent": np.arange(1, shape[0] + 1)[:, None, None], "task": task}
    numbers["profile"] = np.arange(1, plan.profiles + 1)
    if plan.decks:
        deck, codes = from_decks(plan.decks, options.respondents, rng)
        numbers["deck"] = deck[:, None, None] + 1
    else:
        codes = fresh_profiles(plan, shape, rng)
    codes |= conditions(plan, rng) | _names(plan, codes, shape, rng)
    utility = _utility(plan, codes, shape, rng)
    if options.respondent_sd:
        utility += options.respondent_sd * rng.standard_normal((shape[0], 1, 1))
    answers = _answers(plan, utility, rng)
    if options.repeat_task:
        codes = {name: _first_task_again(np.broadcast_to(values, shape)) for name, values in codes.items()}
        answers = _first_task_again(answers)
    if options.response_error:
        answers = _misrecorded(plan, answers, rng)
    frame = _frame(plan, numbers | {_outcome_keys(plan)["outcome"]: answers}, codes, answers.shape)
    if options.repeat_task:
        return frame.with_columns(repeats_task=pl.when(pl.col("task") > plan.tasks).then(1))
    return frame


def _audit(plan: Plan, rng: np.random.Generator) -> pl.DataFrame:
    """Every vacancy gets the first attribute's levels equally often, where their number and their weights allow."""
    options, first = plan.options, plan.attributes[0]
    shape, size = (options.respondents, 1, plan.profiles), len(plan.shares[first])
    codes = fresh_profiles(plan, shape, rng) | conditions(plan, rng)
    unrestricted = plan.joints[0].names == [first]
    if unrestricted and plan.profiles % size == 0 and not np.ptp(plan.shares[first]):
        codes[first] = evenly(size, shape, rng)
    codes |= _names(plan, codes, shape, rng)
    vacancy = np.arange(shape[0])[:, None, None]
    typical = logit(options.base_rate) if plan.answer == "yes_no" else 0.0
    utility = typical + options.vacancy_sd * rng.standard_normal(vacancy.shape) + _utility(plan, codes, shape, rng)
    numbers = {"vacancy": vacancy + 1}
    if options.units:
        numbers["employer"] = vacancy % options.units + 1
        deviations = options.unit_sd * rng.standard_normal((options.units, size))
        deviations[:, 0] = 0  # the effects are against the reference
        utility += deviations[numbers["employer"] - 1, codes[first]]
    return _frame(plan, numbers | {_outcome_keys(plan)["outcome"]: _answers(plan, utility, rng)}, codes, shape)


def _votes(plan: Plan, rng: np.random.Generator) -> pl.DataFrame:
    """Agüero's (2008) game, one row per player. Questions are dealt round the table, and there are no self-votes.

    A voter's log-odds that a player with Y right answers out of S has low ability are
    u = logit(prior) + Y log(q_low / q_high) + (S - Y) log((1 - q_low) / (1 - q_high)), and votes are a logit in u.
    """
    options, name, players = plan.options, plan.attributes[0], plan.profiles
    shape, factor = (options.respondents, players), plan.factors[name]
    codes = fresh_profiles(plan, shape, rng)
    given = {factor.index(level): group for level, group in options.groups.items()}
    groups = [given.get(i, VoteGroup()) for i in range(len(factor.levels))]
    by_group = np.array([(group.accuracy, group.prior, group.q_high, group.q_low) for group in groups])
    accuracy, prior, high, low = by_group.T[:, codes[name]]
    if options.signals:
        trials = rng.integers(options.signals[0], options.signals[1] + 1, shape)
    else:
        dealt = rng.integers(options.questions[0], options.questions[1] + 1, (shape[0], 1))
        trials = dealt // players + (np.arange(players) < dealt % players)
    correct = rng.binomial(trials, accuracy)
    u = logit(prior) + correct * np.log(low / high) + (trials - correct) * np.log((1 - low) / (1 - high))
    u += options.shock * rng.standard_normal(shape)
    ballots = u[:, None] + _gumbel((*shape, players), rng) - np.diag(np.full(players, np.inf))
    numbers = {"game": np.arange(1, shape[0] + 1)[:, None], "player": np.arange(1, players + 1)}
    numbers |= {"questions": trials, "correct": correct, "voted_against": ballots.argmax(axis=2) + 1}
    return _frame(plan, numbers, codes, shape)


def _names(plan: Plan, codes: Codes, shape: Shape, rng: np.random.Generator) -> Codes:
    """A name of each profile's level of the first attribute. Names repeat in a task only if there are too few."""
    count = plan.options.names
    if not count:
        return {}
    within_level = (rng.integers(count, size=(*shape[:2], 1)) + evenly(shape[2], shape, rng)) % count
    return {NAME: codes[plan.attributes[0]] * count + within_level}


def _utility(plan: Plan, codes: Codes, shape: Shape, rng: np.random.Generator) -> np.ndarray:
    """The effects, their shifts under conditions, each respondent's tastes and each name's own effect."""

    def total(effects: ByLevel, position: float) -> np.ndarray:
        utility = np.zeros(shape)
        utility[..., 0] = position
        return sum((values[codes[name]] for name, values in effects.items() if values.any()), utility)

    utility = total(plan.effects, plan.options.position)
    for shift in plan.shifts:
        added = total(shift.effects, shift.position)
        for name, level in shift.when.items():
            added *= codes[name] == level
        utility += added
    if any(spread.any() for spread in plan.taste_sd.values()):
        for name, spread in plan.taste_sd.items():
            tastes = spread * rng.standard_normal((shape[0], len(spread)))
            utility += tastes[np.arange(shape[0])[:, None, None], codes[name]]
    if plan.options.names:
        count = plan.options.names * len(plan.shares[plan.attributes[0]])
        utility += plan.options.name_sd * rng.standard_normal(count)[codes[NAME]]
    return utility


def _answers(plan: Plan, utility: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Yes or no by a logit; a score with normal noise; a pick or ranks by utility plus Gumbel noise (McFadden 1974)."""
    if plan.answer == "yes_no":
        return (rng.random(utility.shape) < expit(utility)).astype(np.int8)
    if plan.answer == "score":
        return utility + plan.options.score_sd * rng.standard_normal(utility.shape)
    felt = utility + _gumbel(utility.shape, rng)
    if plan.answer == "rank":
        return (-felt).argsort(axis=2).argsort(axis=2) + 1
    return _marked(felt.argmax(axis=2), plan.profiles)


def _misrecorded(plan: Plan, answers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With the chance `response_error`, another profile than the one picked, or the opposite of yes or no."""
    if plan.answer == "yes_no":
        return answers ^ (rng.random(answers.shape) < plan.options.response_error)
    picked = answers.argmax(axis=2)
    slips = rng.random(picked.shape) < plan.options.response_error
    return _marked((picked + slips * rng.integers(1, plan.profiles, picked.shape)) % plan.profiles, plan.profiles)


def _marked(picked: np.ndarray, places: int) -> np.ndarray:
    return (picked[..., None] == np.arange(places)).astype(np.int8)


def _gumbel(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    return -np.log(rng.standard_exponential(shape))


def _first_task_again(values: np.ndarray) -> np.ndarray:
    """The first task added at the end, with its profiles in reverse."""
    return np.concatenate([values, values[:, :1, ::-1]], axis=1)


def _frame(plan: Plan, numbers: Mapping[str, np.ndarray], codes: Codes, shape: tuple[int, ...]) -> pl.DataFrame:
    labels = {name: list(factor.levels) for name, factor in plan.factors.items()}
    if count := plan.options.names:
        labels[NAME] = [f"{level} {i + 1}" for level in labels[plan.attributes[0]] for i in range(count)]
    columns = [pl.Series(name, np.broadcast_to(values, shape).ravel()) for name, values in numbers.items()]
    columns += [labelled(name, np.broadcast_to(codes[name], shape).ravel(), labels[name]) for name in labels]
    return pl.DataFrame(columns)
