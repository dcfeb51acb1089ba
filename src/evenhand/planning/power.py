"""The power of a planned study, by simulating it."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit, ndtr, ndtri

from evenhand.analyses.shared.entry import analysis, stamp
from evenhand.core.column import Column, Form, Role
from evenhand.core.errors import DataError, SettingsError, counted
from evenhand.core.method import Planned
from evenhand.core.options.planning import PowerOptions, SimulateOptions
from evenhand.core.quantity import ZERO_TO_ONE, Quantity
from evenhand.core.result import Result
from evenhand.core.rows import Row, Status, long_table
from evenhand.numerics.proportions import wilson
from evenhand.planning.detectable import Detector
from evenhand.planning.formula import row_variance
from evenhand.planning.plan import Plan
from evenhand.planning.read import read_plan
from evenhand.planning.runs import Run, Target, Tested, run_all
from evenhand.study.study import Study

POWER = Quantity("power", null=None, bounds=ZERO_TO_ONE, drawn=True)
POWER_CURVE = Quantity("power_curve", null=None, bounds=ZERO_TO_ONE, axis="Power")
COLUMNS = (
    Column("respondents", role=Role.KEY),
    Column("effect", "Mean effect"),
    Column("detectable"),
    Column("respondents_needed", "Needed", form=Form.WHOLE),
    Column("sign_error", role=Role.ON_REQUEST),
    Column("exaggeration", role=Role.ON_REQUEST),
    Column("failed", "Failed runs"),
)

CURVE = (0.125, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8)  # multiples of the planned size
MOST_RESPONDENTS = 10**9
CLEAR_EFFECT = 3.5  # Monte Carlo errors; a mean estimate nearer zero than this may well be no effect
USUAL_PERFORMANCE = 0.95  # share of games' studies that must see a performance for its gap to be listed
NO_EFFECT = "No effect that the runs can tell from zero, so this is about the rate of false positives."
UNDETECTABLE = (
    "No detectable size: it would be too large to exist, or its error would grow with it. Plan the effect that you "
    "hope to find, and read its power."
)
FEW_NAMES = "No curve: the number of names limits the power, whatever the respondents. Run other sizes."

Curve = Callable[[float], float]  # the power at a multiple of the planned size


@dataclass(frozen=True)
class PowerDetails(Planned):
    design: str
    target: float
    failed_runs: int | None
    seed: int


@analysis(PowerOptions)
def power(study: Study, options: PowerOptions) -> Result:
    """The power of each test in a plan, from running `amce`, `gaps` or `beliefs` on simulated studies.

    The curve and the respondents needed carry the runs to other sizes, with errors that fall as the root of the size.

    Returns
    -------
    Result
        Quantity "power", with its Monte Carlo error; the column "of" names what is tested, "effect" is its mean
        estimate and "detectable" the least size of that sign with the `target` power. Among significant runs,
        "sign_error" is the share with the wrong sign and "exaggeration" the mean overstatement. Quantity
        "power_curve" is by "respondents".

    Examples
    --------
    >>> import evenhand as eh
    >>> plan = eh.Study(levels={"gender": ["Woman", "Man"]}, simulate={"effects": {"gender": {"Man": -0.5}}})
    >>> eh.power(plan, runs=20).table["estimate"][0]
    1.0
    """
    own = {key: value for key, value in options.given().items() if key in SimulateOptions.model_fields}
    plan = read_plan(study, (study.settings.simulate or SimulateOptions()).updated(own))
    confidence, notes = study.settings.confidence, list(plan.notes)
    runs = failed_runs = None
    if options.method == "formula":
        _check_formula(plan, options)
        rows = list(_by_formula(plan, confidence, options.target))
        notes.append(
            "The closed formula ignores clustering, restrictions, taste spread, conditions and response error."
        )
        summary = "Power is from the closed formula of Schuessler and Freitag (2020)."
    else:
        results = run_all(plan, options)
        failures = Counter(each.failure for each in results if each.failure)
        runs, failed_runs = options.runs, failures.total()
        if failed_runs == runs:
            raise DataError(f"Every simulated study failed: {failures.most_common(1)[0][0]}")
        rows = list(_by_simulation(plan, results, confidence, options.target))
        notes += [
            f"{counted(times, 'run')} failed, and count as finding nothing: {why}"
            for why, times in failures.most_common(5)
        ]
        summary = f"Power is the share of {runs:,} simulated studies in which the planned analysis rejected."
    estimand = f"Chance that a two-sided test at level {1 - confidence:.3g} rejects"
    planned = plan.options
    details = PowerDetails(planned.respondents, runs, planned.design, options.target, failed_runs, planned.seed)
    method = stamp(
        study,
        "power",
        "Power",
        estimand,
        simulated=True,
        figure="power_curves",
        summary=summary,
        columns=COLUMNS,
        details=details,
    )
    table = long_table((), sorted(rows, key=lambda row: row.quantity == POWER_CURVE))
    return Result(content=table, notes=tuple(notes), method=method, context=plan.context)


def _by_simulation(plan: Plan, results: Sequence[Run], confidence: float, goal: float) -> Iterator[Row]:
    runs, done = len(results), [each for each in results if not each.failure]
    detector = Detector(plan, goal, runs)
    for target, times in Counter(target for each in done for target in (*each.tested, *each.untested)).items():
        if target.at_performance and times < USUAL_PERFORMANCE * len(done):
            continue
        tested = [each.tested[target] for each in done if target in each.tested]
        if len(tested) >= 2:
            yield from _simulated_rows(detector, target, tested, confidence)
            continue
        reasons = Counter(each.untested.get(target, "The level did not occur.") for each in done)
        reason = reasons.most_common(1)[0][0]
        if _same_signals(plan):
            reason += " No size will do: vary the number of signals, as signals = [0, 6]."
        row = _row(POWER, target, [reason], respondents=plan.options.respondents, failed=runs - len(tested))
        row.status = Status.NOT_ESTIMABLE
        yield row


def _simulated_rows(detector: Detector, target: Target, tested: list[Tested], confidence: float) -> Iterator[Row]:
    """The share of runs that reject, with the errors of sign and magnitude of Gelman and Carlin (2014)."""
    plan, runs = detector.plan, detector.runs
    estimate, error, p_value, _ = np.array(tested).T
    critical, significant = ndtri((1 + confidence) / 2), p_value < 1 - confidence
    effect = estimate.mean()
    clear = abs(effect) > CLEAR_EFFECT * estimate.std(ddof=1) / len(tested) ** 0.5
    rate, low, high = wilson(significant.sum() / runs, runs, critical)
    numbers = {"estimate": rate, "std_error": (rate * (1 - rate) / runs) ** 0.5, "lower": low, "upper": high}
    detectable = detector.size(target, tested, (int(np.sign(effect)),) if clear else (-1, 1))
    numbers |= {"effect": effect, "detectable": detectable, "failed": runs - len(tested)}
    notes = [] if detectable else [UNDETECTABLE]
    if not clear:
        yield _row(POWER, target, [NO_EFFECT, *notes], respondents=plan.options.respondents, **numbers)
        return
    if significant.any():
        numbers["sign_error"] = np.mean(estimate[significant] * effect < 0)
        numbers["exaggeration"] = np.abs(estimate[significant] / effect).mean()
    if plan.options.name_sd:
        yield _row(POWER, target, [FEW_NAMES, *notes], respondents=plan.options.respondents, **numbers)
        return

    # Each run's z comes from its p-value, which allows for few clusters, except far out, where that underflows.
    z = -ndtri(np.maximum(p_value, np.finfo(float).tiny) / 2) * np.sign(estimate)
    z = np.where(np.abs(z) > 2 * critical, estimate / error, z)

    def curve(multiple: float) -> float:
        """At m times the size, a run's z keeps its noise and gains (sqrt(m) - 1) effect / error."""
        return float((np.abs(z + effect / error * (multiple**0.5 - 1)) > critical).sum() / runs)

    yield from _with_curve(plan, target, numbers, curve, detector.goal, notes)


def _same_signals(plan: Plan) -> bool:
    """Whether every player of a voting game gives the same number of signals."""
    options = plan.options
    if options.design != "votes":
        return False
    least, most = options.signals or options.questions
    return least == most and (options.signals is not None or least % plan.profiles == 0)


def _check_formula(plan: Plan, options: PowerOptions) -> None:
    planned = plan.options
    if idle := options.model_fields_set & {"runs", "seed", "workers", "scheduler"}:
        raise SettingsError(f'method = "formula" runs nothing. Remove {", ".join(sorted(idle))}.')
    if planned.design != "conjoint" or plan.profiles != 2 or plan.answer != "pick":
        raise SettingsError('method = "formula" is for a paired conjoint. Remove it, to simulate.')
    if planned.decks or planned.no_ties or planned.names:
        raise SettingsError('method = "formula" cannot allow for decks, no_ties or names. Remove it, to simulate.')
    if planned.pilot and any(spread.any() for spread in plan.taste_sd.values()):
        raise SettingsError(
            'The pilot\'s respondents disagree, so method = "formula" would promise too much. Remove it, to simulate.'
        )


def _by_formula(plan: Plan, confidence: float, goal: float) -> Iterator[Row]:
    """The AMCE of a log-odds effect is taken against an even rival: exact for an attribute that alone has effects."""
    rows, critical = plan.options.respondents * plan.tasks * 2, ndtri((1 + confidence) / 2)
    for name, effects in plan.effects.items():
        shares = plan.shares[name]
        wins = expit(effects[:, None] - effects) @ shares
        for level in np.flatnonzero(shares)[1:]:
            effect = wins[level] - wins[0]
            per_variance = (1 / shares[0] + 1 / shares[level]) / 2 / rows
            error = (row_variance(effect) * per_variance) ** 0.5
            # The detectable d solves d^2 = k row_variance(d), where row_variance(d) = (1 - d^2) / 2.
            k = (critical + ndtri(goal)) ** 2 * per_variance
            curve = partial(_normal_power, abs(effect) / error, critical)
            numbers = {"estimate": curve(1), "effect": effect, "detectable": (k / (2 + k)) ** 0.5}
            target = Target("amce", name, plan.factors[name].levels[level])
            if effects[level] == effects[0]:
                yield _row(POWER, target, [NO_EFFECT], respondents=plan.options.respondents, **numbers)
            else:
                yield from _with_curve(plan, target, numbers, curve, goal)


def _normal_power(z: float, critical: float, multiple: float) -> float:
    return float(ndtr(z * multiple**0.5 - critical) + ndtr(-z * multiple**0.5 - critical))


def _with_curve(
    plan: Plan, target: Target, numbers: dict[str, float], curve: Curve, goal: float, notes: Sequence[str] = ()
) -> Iterator[Row]:
    size = plan.options.respondents
    needed = bisect_left(range(MOST_RESPONDENTS), goal, lo=1, key=lambda count: curve(count / size))
    enough = needed if needed < MOST_RESPONDENTS else None
    yield _row(POWER, target, notes, respondents=size, **numbers, respondents_needed=enough)
    for count in dict.fromkeys(max(2, round(size * multiple)) for multiple in CURVE):
        yield _row(POWER_CURVE, target, (), respondents=count, estimate=curve(count / size))


def _row(quantity: Quantity, target: Target, notes: Sequence[str], **numbers: float | None) -> Row:
    more = {"of": target.quantity, "given": target.given, **numbers}
    return Row(quantity, target.attribute, target.level, (), " ".join(notes) or None, more)
