"""Calibration of `beliefs`, against a known truth and where its model is wrong."""

import numpy as np
import polars as pl
from scipy.special import expit

import evenhand as eh
from benchmarks.calibration.cases import Event, case, only

PLAYERS = 9
ACCURACY = np.array([0.77, 0.67])  # of the groups W and B
SIGNALS = {"group": "race", "successes": "correct", "trials": "questions", "levels": {"race": ["W", "B"]}}
VOTES = {"ballots": {"game": "game", "player": "player", "voted_against": "vote"}, **SIGNALS}
ALONE = {"respondent": "id", "cluster": "id", **SIGNALS}
GAPS = ("prior_gap", "updating_gap", "average_gap")
BETWEEN_CLASSES = ("average_gap_difference", "updating_difference", "prior_gap_difference")
ALIKE = np.array([[0.85, 0.5], [0.85, 0.5]])  # each group's qH and qL
UNEQUAL = np.array([[0.85, 0.5], [0.73, 0.66]])
SLIGHTLY_UNEQUAL = np.array([[0.85, 0.5], [0.82, 0.56]])  # an updating gap of -0.46
AT_MOST_NOMINAL = (0, 6.5)


def slopes(q):
    """Each group's a and b."""
    return np.log(q[:, 1] / q[:, 0]), np.log((1 - q[:, 1]) / (1 - q[:, 0]))


def aguero(q, prior_gap=0.0):
    a, b = slopes(q)
    return lambda black, good, trials: prior_gap * black + a[black] * good + b[black] * (trials - good)


def games(seed, count, rule, shock=0.0, signals=None, accuracy=ACCURACY):
    """Agüero's game, one row per player. `rule` gives the log-odds of a vote from group, good signals and signals."""
    rng, shape = np.random.default_rng(seed), (count, PLAYERS)
    black = (rng.random(shape) < 0.38).astype(int)
    dealt = rng.integers(24, 31, (count, 1))
    trials = dealt // PLAYERS + (np.arange(PLAYERS) < dealt % PLAYERS)
    if signals:
        trials = rng.integers(signals[0], signals[1] + 1, shape)
    good = rng.binomial(trials, accuracy[black])
    u = rule(black, good, trials) + shock * rng.standard_normal(shape)
    ballots = u[:, None] + rng.gumbel(size=(*shape, PLAYERS)) - np.diag(np.full(PLAYERS, np.inf))
    game, player = np.indices(shape) + 1
    columns = {"game": game, "player": player, "race": np.array(["W", "B"])[black], "correct": good}
    columns |= {"questions": trials, "vote": ballots.argmax(axis=2) + 1}
    return pl.DataFrame({name: values.ravel() for name, values in columns.items()})


def evaluators(seed, count, say, choose=None):
    """Each evaluator judges six candidates of their own. `say` and `choose` take the generator and what was seen."""
    rng, size = np.random.default_rng(seed), 6 * count
    black, trials = rng.integers(0, 2, size), rng.integers(0, 5, size)
    good = rng.binomial(trials, 0.6)
    frame = {"id": np.arange(size) // 6, "race": np.array(["W", "B"])[black], "correct": good, "questions": trials}
    frame["said"] = say(rng, black, good, trials - good)
    if choose:
        frame["hired"] = rng.logistic(size=size) < choose(black, good, trials - good)
    return pl.DataFrame(frame)


def belief(black, good, bad):
    return 0.6 + 0.5 * good - 0.4 * bad - 0.6 * black


def slider(rng, black, good, bad):
    return np.clip(0.62 + 0.08 * (good - bad) - 0.12 * black + rng.normal(0, 0.02, len(good)), 0, 1)


def noisy(white, other, rule=belief):
    return lambda rng, black, good, bad: expit(rule(black, good, bad) + rng.normal(0, np.where(black, other, white)))


def known(table, truth):
    return table.with_columns(truth=pl.Series(np.broadcast_to(truth, table.height), dtype=pl.Float64))


def claimed(result, quantity):
    return bool(only(result, quantity)["p_value"].fill_null(1)[0] < 0.05)


@case(200)
def votes(seed):
    a, b = slopes(ALIKE)
    for shock, label in ((0, "39 games"), (1, "39 games, a shock that voters share")):
        study = eh.Study(games(seed, 39, aguero(ALIKE), shock), ballots=VOTES["ballots"], levels=SIGNALS["levels"])
        result = eh.beliefs(study, **SIGNALS)
        yield f"`beliefs`, {label}: gaps", known(only(result, *GAPS), 0)
        yield f"`beliefs`, {label}: gap in chances", known(only(result.part("equal_performance"), "chance_gap"), 0)
        if not shock:
            yield f"`beliefs`, {label}: updating", known(only(result, "updating"), b - a)
            yield f"`beliefs`, {label}: test of linearity", result.part("linearity").table
    classes = eh.beliefs(study, **SIGNALS, by="voter_race")
    yield "The same: differences between classes of voter", known(only(classes.differences(), *BETWEEN_CLASSES), 0)
    yield "The same: tests that they are alike", classes.part("tests").table


@case(150)
def curved_rules(seed):
    """Voters never see race."""
    rules = {
        "anyone who missed, 39 games": (39, lambda black, good, trials: 2.5 * (good < trials), {}),
        "anyone who missed, 150 games": (150, lambda black, good, trials: 2.5 * (good < trials), {}),
        "a mild curve, 39 games": (39, lambda black, good, trials: 0.6 * (good < trials) + trials - good, {}),
        "the share correct, 150 games": (150, lambda black, good, trials: -4 * good / trials, {}),
        "the share of 4 to 20 signals, 39 games": (
            39,
            lambda black, good, trials: 3 * (good < 0.7 * trials),
            {"signals": (4, 20), "accuracy": np.array([0.8, 0.6])},
        ),
    }
    for label, (count, rule, keys) in rules.items():
        result = eh.beliefs(games(seed, count, rule, **keys), **VOTES)
        yield f"`beliefs`, race-blind votes by {label}: gaps", known(only(result, *GAPS), 0)


@case(200)
def unequal_updating(seed):
    frame = games(seed, 39, aguero(UNEQUAL))
    result, (a, b) = eh.beliefs(frame, **VOTES), slopes(UNEQUAL)
    yield "`beliefs`, 39 games, unequal updating: that gap", known(only(result, "updating_gap"), np.diff(b - a))
    if claimed(eh.beliefs(frame, **VOTES, paper=True), "updating_gap"):
        yield "The same: found, where the linear model finds it", Event(claimed(result, "updating_gap"), (85, 100))
    for label, each in (("", result), (", by class of voter", eh.beliefs(frame, **VOTES, by="voter_race"))):
        yield f"The same: the prior's part{label}", known(only(each.part("counterfactual"), "prior_part"), 0)


@case(400)
def small_updating_gap(seed):
    frame = games(seed, 39, aguero(SLIGHTLY_UNEQUAL))
    if claimed(eh.beliefs(frame, **VOTES, paper=True), "updating_gap"):
        found = Event(claimed(eh.beliefs(frame, **VOTES), "updating_gap"), (85, 100))
        yield "`beliefs`, 39 games, an updating gap of 0.46: found, where the linear model finds it", found


@case(100)
def votes_identified(seed):
    q, delta, anchor = np.array([[0.85, 0.5], [0.75, 0.5]]), 0.85, 0.4
    frame = games(seed, 100, aguero(q, delta), signals=(1, 5))
    result, (a, b) = eh.beliefs(frame, **VOTES, anchor=anchor), slopes(q)
    yield (
        "`beliefs`, 100 games, 1 to 5 signals: slopes",
        known(only(result, "success_slope", "failure_slope"), [*a, *b]),
    )
    yield "The same: q_high and q_low", known(only(result, "q_high", "q_low"), q.T.ravel())
    share, levels = (frame["race"] == "B").mean(), np.linspace(-3, 3, 6001)
    level = np.interp(anchor, (1 - share) * expit(levels) + share * expit(levels + delta), levels)
    yield "The same: anchored priors", known(only(result, "prior"), expit([level, level + delta]))
    split = result.part("counterfactual").table
    good, bad = split["successes"].to_numpy(), (split["trials"] - split["successes"]).to_numpy()
    gap = delta + np.diff(a) * good + np.diff(b) * bad
    prior = (expit(delta) - 0.5 + expit(gap) - expit(gap - delta)) / 2
    truths = {"rejection_chance": expit(gap), "prior_part": prior, "updating_part": expit(gap) - 0.5 - prior}
    for name, truth in (truths | {"prior_share": delta / gap}).items():
        yield f"The same: counterfactual `{name}`", known(split, truth).filter(quantity=name)


@case(100)
def stated_beliefs(seed):
    def unequal(black, good, bad):
        return belief(black, good, bad) - 0.15 * black * (good - bad)

    designs = {
        "on a slider, equal updating": (slider, AT_MOST_NOMINAL),
        "noisier for one group, equal updating": (noisy(0.5, 1.0), AT_MOST_NOMINAL),
        "with equal noise and updating": (noisy(0.5, 0.5), AT_MOST_NOMINAL),
        "with unequal updating": (noisy(0.5, 0.5, unequal), (85, 100)),
    }
    for label, (say, target) in designs.items():
        result = eh.beliefs(evaluators(seed, 300, say), outcome="said", **ALONE)
        yield f"`beliefs` stated {label}: a gap is claimed", Event(claimed(result, "updating_gap"), target)
    for taste in (0, 0.4):
        frame = evaluators(seed, 300, noisy(0.8, 0.8), lambda black, *seen, t=taste: belief(black, *seen) - t * black)
        result = eh.beliefs(frame, outcome="hired", stated="said", **ALONE)
        label = f"`beliefs`, choices and noisy beliefs, a taste of {taste}: unexplained gap"
        yield label, known(only(result, "unexplained_gap", "belief_slope"), [taste, 1])
    yield "The same: gaps in the choices", known(only(result, *GAPS), [0.6 + taste, 0, 0.6 + taste])
