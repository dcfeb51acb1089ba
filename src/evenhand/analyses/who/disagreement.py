"""How much respondents' effects differ, from the randomisation alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from evenhand.analyses.shared.entry import analysis
from evenhand.analyses.shared.estimates import Estimates
from evenhand.analyses.shared.inference import BLANK, EstimateRow, tabulate, variances_of
from evenhand.analyses.shared.small_samples import Judged, critical_value, judge
from evenhand.analyses.who.effects import Effects, StudyEffects
from evenhand.analyses.who.variances import Panel
from evenhand.core.column import Column, Role
from evenhand.core.options.who import DisagreementOptions
from evenhand.core.quantity import POSITIVE, ZERO_TO_ONE, Quantity
from evenhand.core.result import Result
from evenhand.core.rows import Row, Status, long_table
from evenhand.numerics.estimate import Estimate, covariance, weighted_sum
from evenhand.numerics.multiplicity import holm
from evenhand.numerics.spread import least_share, least_share_interval, normal_error, variance_interval
from evenhand.study.columns import Factor
from evenhand.study.sample import Attribute
from evenhand.study.study import Study

MEAN = Quantity("mean", "Mean effect", drawn=True, axis="Effect on the outcome")
SD = Quantity("sd", "SD of effects", null=None, bounds=POSITIVE, drawn=True, compared=False)
SHARE_AFFECTED = Quantity("share_affected", "Least share affected", null=None, bounds=ZERO_TO_ONE, compared=False)
DISAGREEMENT = Quantity("disagreement", "Effects differ")
COLUMNS = (Column("variance", role=Role.ON_REQUEST), Column("variance_error", "Its SE", Role.ON_REQUEST))

NO_EFFECT = "No bound: neither the mean nor the spread shows any effect."
NO_MEAN = "Not estimable: the mean effect has no estimate."
NO_SPREAD = "The data do not show whether effects differ, so this may be far too high. Quote only its lower limit."
NOTHING_TO_TEST = "Not testable: too few answers vary to show whether this attribute's effects differ."
SUMMARY = (
    "The variance of respondents' effects was estimated from products of the same respondent's answers to different "
    "tasks, whose noise is independent, with no assumption about its distribution (Kline and Walters 2021). The "
    "squared mean effect over the mean squared effect is a lower bound on the share of respondents who are affected. "
    "Tests of disagreement are one-sided, and intervals for the spread are Feldman and Cousins's (1998)."
)


@analysis(DisagreementOptions)
def disagreement(study: Study, options: DisagreementOptions) -> Estimates:
    """The mean and the standard deviation of respondents' own effects, and the least share who are affected.

    It assumes nothing about how tastes are distributed. It needs several tasks from each respondent, or in an audit
    two applications from each group to a vacancy.

    Returns
    -------
    Estimates
        Quantities "mean", "sd" and "share_affected", on the scale of `amce`. The p-value of "sd" tests that all
        respondents have one effect. The part "tests" has that test for each whole attribute, whatever its reference.

    Examples
    --------
    >>> import evenhand as eh
    >>> plan = eh.Study(levels={"gender": ["Woman", "Man"]}, simulate={"effects": {"gender": {"Man": -0.5}}})
    >>> eh.disagreement(eh.simulate(plan).study).table["quantity"].unique(maintain_order=True).to_list()
    ['mean', 'sd', 'share_affected']
    """
    confidence, by = study.settings.confidence, study.sample.cells.names
    whole = StudyEffects(study, options.attribute)
    cells = whole.cells()
    panels = [Panel(effects) for effects in cells]
    means = whole.means(cells)
    rows = [row for panel, own in zip(panels, means, strict=True) for row in _spread_rows(panel, own, confidence)]
    rows.sort(key=lambda row: row.quantity == SHARE_AFFECTED)
    rows = [*_mean_rows(means), *rows]
    notes = [*whole.notes(), *_notes(study, panels, Counter(row.quantity for row in rows if row.estimate))]
    estimand = "Mean and standard deviation over respondents of each one's own effect of a level against its reference"
    title = "How respondents' effects differ"
    method = whole.record(
        "disagreement", title, estimand, variance=variances_of(rows), summary=SUMMARY, figure="spreads", columns=COLUMNS
    )
    further = {"tests": partial(_tests, panels)}
    return Estimates(
        content=tabulate(by, rows, confidence),
        notes=tuple(notes),
        method=method,
        context=study.context(by),
        further=further | ({"differences": Estimates.differences} if whole.comparable() else {}),
        printed=("tests",),
    )


def _notes(study: Study, panels: Sequence[Panel], given: Counter[Quantity]) -> Iterator[str]:
    """How to read the quantities, of which so many were `given` an estimate."""
    if SD not in given:
        return
    if balanced := dict.fromkeys(attribute.name for panel in panels for attribute in panel.balanced):
        yield (
            f"The levels of {', '.join(balanced)} were not drawn independently for each profile, so their spreads "
            "take each respondent's effects of them to be additive."
        )
    if any(panel.versions is not None for panel in panels):
        yield "Respondents shared versions of the questionnaire, so the spreads' errors are clustered by version."
    if given[SD] > 1:
        yield "Each SD is tested alone. To say that respondents differ over an attribute, quote the table 'tests'."
    if SHARE_AFFECTED in given:
        yield "The least share affected is a lower bound, and itself uncertain: quote its lower limit."
    yield "A respondent who answers at random has no effect of any attribute, and so adds to every spread."
    if study.sample.kind == "rating":
        yield "Respondents who use more or less of the rating scale also add to the spread of every effect."


def _mean_rows(cells: Sequence[Effects]) -> list[EstimateRow]:
    rows = (row for effects in cells for own in effects.by_attribute.values() for row in own)
    return [replace(row, quantity=MEAN, more={}) for row in rows]


def _spread_rows(panel: Panel, reported: Effects, confidence: float) -> Iterator[EstimateRow]:
    """Each effect's SD, and the least share affected that follows from it and the `reported` mean."""
    effects = panel.effects.estimated
    if not effects:
        return
    spreads = panel.spreads(effects)
    of_level = {(row.attribute, row.level): row.estimate for row in reported.estimated}
    means = judge([of_level.get((row.attribute, row.level)) or BLANK for row in effects])
    variances = judge([spread.variance or BLANK for spread in spreads])
    p_values = _one_sided(variances)
    critical = critical_value(confidence, variances.df)
    mean_lower, mean_upper = means.interval(confidence)
    for k, (row, spread, mean_error) in enumerate(zip(effects, spreads, panel.means(effects))):
        sd, share = (EstimateRow(quantity, row.attribute, row.level, row.cell) for quantity in (SD, SHARE_AFFECTED))
        mean, variance, error = means.values[k], variances.values[k], variances.error[k]
        if spread.variance is None or np.isnan(error + means.error[k]):
            sd.note = share.note = spread.reason or variances.notes[k] or means.notes[k] or NO_MEAN
            yield from (sd, share)
            continue
        lower, upper = variance_interval(variance, normal_error(error, critical[k], confidence), confidence)
        sd.estimate, sd.interval = Estimate(max(variance, 0) ** 0.5), (lower**0.5, upper**0.5)
        sd.more = {"p_value": p_values[k], "variance": variance, "variance_error": error}
        if lower > 0 or not mean_lower[k] <= 0 <= mean_upper[k]:
            assert mean_error is not None
            joint = covariance([mean_error, spread.variance])
            correlation = joint[0, 1] / max(np.sqrt(joint[0, 0] * joint[1, 1]), 1e-300)
            reaches = (mean_upper[k] - mean_lower[k]) / 2, critical[k] * error
            share.estimate = Estimate(panel.least_respondents(float(least_share(mean, variance))))
            least, most = least_share_interval(mean, variance, reaches, correlation)
            share.interval = panel.least_respondents(least), panel.least_respondents(most)
            share.note = None if lower > 0 else NO_SPREAD
        else:
            share.note = NO_EFFECT
        yield from (sd, share)


def _tests(panels: Sequence[Panel], result: Result) -> Result:
    """For each attribute, whether its levels' distances from their average vary over respondents.

    The statistic is the mean of those variances, with each level weighted by its rows, over its standard error.
    """
    rows = [_test(panel, attribute) for panel in panels for attribute in panel.effects.attributes]
    for row, adjusted in zip(rows, holm(np.array([row.more.get("p_value", np.nan) for row in rows]))):
        row.more["p_holm"] = adjusted
    title = "Tests that all respondents give an attribute the same effects"
    return result.derive("tests", title, long_table(result.context.by, rows))


def _test(panel: Panel, attribute: Attribute) -> Row:
    name, cell, levels = attribute.name, panel.effects.group.cell, panel.effects.against_average(attribute)
    levels = levels[:1] if isinstance(attribute, Factor) and len(levels) == 2 else levels  # each mirrors the other
    spreads = panel.spreads(levels)
    known = [(spread.variance, row.more["n"]) for spread, row in zip(spreads, levels) if spread.variance]
    judged = judge([weighted_sum([variance for variance, _ in known], [size for _, size in known])])
    if np.isnan(judged.error[0]):
        of_means = [row.note for row in panel.effects.by_attribute[name] if row.estimate is None]
        reason = next(filter(None, [*(spread.reason for spread in spreads), *of_means]), NOTHING_TO_TEST)
        return Row(DISAGREEMENT, name, None, cell, reason, {"p_value": np.nan}, status=Status.NOT_ESTIMABLE)
    more = {"statistic": judged.values[0] / judged.error[0], "df": judged.df[0], "p_value": _one_sided(judged)[0]}
    return Row(DISAGREEMENT, name, None, cell, more=more)


def _one_sided(judged: Judged) -> np.ndarray:
    """The p-value against a variance of zero, which only a positive estimate can reject."""
    half = judged.p_value() / 2
    return np.where(judged.values > 0, half, 1 - half)
