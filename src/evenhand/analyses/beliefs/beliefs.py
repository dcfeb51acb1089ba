"""Why they discriminate: a worse prior about a group, or a refusal to update on its evidence (Agüero 2008)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl
from scipy.special import ndtri

from evenhand.analyses.beliefs import chances, stated, tables
from evenhand.analyses.beliefs import quantities as q
from evenhand.analyses.beliefs.confounders import allow_for_design
from evenhand.analyses.beliefs.fits import Fits, fit_class, outcome_of
from evenhand.analyses.beliefs.parameters import linear_rows, rows_of
from evenhand.analyses.beliefs.quantities import BeliefRow
from evenhand.analyses.beliefs.signals import Signals, read_chances, read_signals
from evenhand.analyses.beliefs.verdicts import in_class, verdicts
from evenhand.analyses.partworths.design import held_notes
from evenhand.analyses.shared.entry import analysis, record
from evenhand.analyses.shared.estimates import Estimates
from evenhand.analyses.shared.inference import tabulate
from evenhand.analyses.shared.terms import OPT_OUT
from evenhand.analyses.shared.utility import check_cells_hold_tasks
from evenhand.core.column import Column, Form, Role
from evenhand.core.context import Context
from evenhand.core.errors import SettingsError, listing
from evenhand.core.method import Variance
from evenhand.core.options.beliefs import BeliefsOptions
from evenhand.core.result import Result
from evenhand.core.rows import Cell, LongTable
from evenhand.study.study import Study

POWER = 0.8  # of the test, at the gap that is called detectable
ORDER = (
    *(q.AVERAGE_GAP, q.UPDATING, q.UPDATING_GAP, q.PRIOR_GAP, q.SUCCESS_SLOPE, q.FAILURE_SLOPE, q.Q_HIGH, q.Q_LOW),
    *(q.PRIOR, q.STATED_PRIOR_GAP, q.UNEXPLAINED_GAP, q.UNCORRECTED_GAP, q.BELIEF_SLOPE, q.EQUAL_PERFORMANCE_GAP),
)
COLUMNS = (
    Column("detectable", form=Form.LIKE_ESTIMATE),
    Column("bound_lower", "Lower bound", form=Form.LIKE_ESTIMATE),
    Column("bound_upper", "Upper bound", form=Form.LIKE_ESTIMATE),
    Column("loglik", "Log-likelihood", Role.ON_REQUEST),
)


@dataclass(frozen=True)
class Linearity:
    """The test of the paper's linear model in one class of evaluator, and whether the gaps allow for a curve."""

    cell: Cell
    p_value: float | None
    rejected: bool
    curved: bool


@dataclass(frozen=True)
class BeliefsDetails:
    """`stated` says whether there are stated beliefs; without them, a prior gap may equally be a taste."""

    reference: str
    stated: bool
    linearity: list[Linearity]
    usual_trials: int
    loglik: float


@analysis(BeliefsOptions)
def beliefs(study: Study, options: BeliefsOptions) -> Estimates:
    """Split a gap between groups into a prior and the updating on signals, in each `by` class of evaluator.

    Gaps are level minus reference, in log-odds of low ability, whatever the outcome marks. They allow for any curve in
    performance that the groups share, unless `paper` is set. Errors are the one-step jackknife over `cluster`.

    Returns
    -------
    Estimates
        The gaps "average_gap", "updating_gap", "prior_gap" and "equal_performance_gap" (at each performance seen). Of
        the linear model, "updating", "success_slope", "failure_slope", "q_high" and "q_low", and "prior" under an
        anchor or from stated beliefs. With `stated`, "unexplained_gap". What is not identified has a reason, and
        bounds where they exist.

    Examples
    --------
    >>> import evenhand as eh
    >>> plan = eh.Study(levels={"race": ["White", "Black"]}, simulate={"design": "votes", "respondents": 39})
    >>> eh.beliefs(eh.simulate(plan).study).table.filter(quantity="updating")["lower"].min() > 0
    True
    """
    sample, confidence = study.sample, study.settings.confidence
    _check_cluster(study)
    signals, design = allow_for_design(read_signals(sample, options), options)
    _check_outcome(study, options)
    classes = [
        fit_class(signals, outcome_of(sample), cell, rows, paper=options.paper) for cell, rows in design.cells().items()
    ]
    rows = [row for fits in classes for row in _class_rows(signals, fits, options)]
    rows.sort(key=lambda row: row.quantity == q.EQUAL_PERFORMANCE_GAP)  # they are many, and follow from the rest
    context = study.context(sample.cells.names)
    table = _with_detectable(tabulate(context.by, rows, confidence), confidence)

    has_beliefs = sample.kind == "rating" or bool(options.stated)
    found = [*_misfit_notes(classes, context, options), *verdicts(table, context, signals.group.levels[0], confidence)]
    if not has_beliefs:
        found.append("Without stated beliefs, a prior gap may equally be a taste against the group.")
    details = BeliefsDetails(
        reference=signals.group.levels[0],
        stated=has_beliefs,
        linearity=[
            Linearity(each.cell, each.misfit.p_value if each.misfit else None, each.rejected, each.curved)
            for each in classes
        ],
        usual_trials=signals.usual_trials(),
        loglik=sum(each.linear.loglik for each in classes if each.linear),
    )
    method = record(
        study,
        "beliefs",
        "Priors and updating",
        "Gaps in the log-odds of low ability (level minus reference), and each group's updating per signal in the "
        "linear model",
        variance=(Variance.JACKKNIFE,),
        summary=_summary(signals, classes, options),
        columns=COLUMNS,
        details=details,
    )
    return Estimates(
        content=table,
        notes=(*found, *_assumption_notes(classes, options), *design.notes, *study.notes),
        method=method.leaving_out(design.left_out),
        context=context,
        further=_parts(signals, classes, options),
        printed=("tests", "paper"),
    )


def _check_cluster(study: Study) -> None:
    if not study.settings.cluster:
        raise SettingsError(
            "Name the cluster: the game, council or vacancy whose evaluators saw the same candidates. Their verdicts "
            "are not independent, and ignoring that tripled false findings in simulation. If each evaluator saw "
            "candidates of their own, name the respondent column."
        )


def _check_outcome(study: Study, options: BeliefsOptions) -> None:
    sample = study.sample
    if sample.randomisation.compete:
        check_cells_hold_tasks(sample)
    if sample.kind == "rating":
        read_chances(sample.columns, str(study.settings.outcome))
        if options.stated or options.anchor:
            raise SettingsError(
                "The outcome is itself a stated belief, so stated and anchor do not apply. Remove them."
            )


def _class_rows(signals: Signals, fits: Fits, options: BeliefsOptions) -> list[BeliefRow]:
    sample, wanted = signals.sample, signals.gaps(fits.rows)
    rows = rows_of(signals, fits, fits.gaps, wanted)
    if sample.kind == "rating":
        rivals = stated.rivals_of(signals, outcome_of(sample), fits, paper=options.paper)
        stated.hold_to_rivals(rows, wanted, rivals, sample.columns.settings.confidence)
    rows += linear_rows(signals, fits, options.anchor)
    if options.stated:
        rows += stated.beside_choices(signals, fits, stated.read_stated(sample, options.stated), paper=options.paper)
    return sorted(rows, key=lambda row: ORDER.index(row.quantity))


def _with_detectable(table: LongTable, confidence: float) -> LongTable:
    """Add the least gap that a test could find with 80% power: (z at the confidence + z at the power) errors.

    This is Bloom's (1995) rule, at the error that was found. A large gap has a larger error, so it is a lower bound.
    """
    errors = ndtri((1 + confidence) / 2) + ndtri(POWER)
    factors = [errors if row.quantity in (q.PRIOR_GAP, q.UPDATING_GAP) else None for row in table.rows]
    return table.with_columns(detectable=table.frame["std_error"] * pl.Series(factors, dtype=pl.Float64))


def _misfit_notes(classes: Sequence[Fits], context: Context, options: BeliefsOptions) -> Iterator[str]:
    consequence = "The gaps allow for that; each group's own slopes do not."
    if options.paper:
        consequence = "Its gaps may come from that alone. Remove paper for gaps that allow for it."
    for fits in classes:
        if fits.rejected:
            yield (
                f"The data reject the linear model{in_class(context, fits.cell)}: further good or bad signals do not "
                f"all count the same. {consequence}"
            )


def _assumption_notes(classes: Sequence[Fits], options: BeliefsOptions) -> Iterator[str]:
    terms = [term for fits in classes if fits.linear for term in fits.linear.separated]
    if names := dict.fromkeys(" of ".join(filter(None, [term.attribute, term.level])) for term in terms):
        yield f"Separation: the data allow no limit on {listing(names)}. The estimates are Firth's penalised ones."
    if options.common_signals:
        yield "Assumed: every group's signals are read alike, so that any gap is a prior gap."
    if options.stated:
        yield "Assumed for the unexplained gap: signals move choices only through the belief that was asked about."


def _summary(signals: Signals, classes: Sequence[Fits], options: BeliefsOptions) -> str:
    sentences = ["Priors and updating follow the signal model of Agüero (2008), fitted by maximum likelihood."]
    if any(fits.curved for fits in classes):
        sentences.append(
            "Gaps between groups come from a fit that adds a free function of performance, common to all groups."
        )
    elif not options.paper and any(fits.misfit for fits in classes):
        sentences.append("Adding a free function of performance, common to all groups, hardly changed the gaps.")
    sentences += held_notes([term for term in signals.controls if term.attribute != OPT_OUT])
    if signals.sample.kind == "rating":
        sentences.append(
            "Stated beliefs are fitted by fractional logit, and a gap counts only if least squares on the chances and "
            "on their log-odds show it too."
        )
    if options.stated:
        sentences.append(
            "The unexplained gap is corrected for noise in stated beliefs, with signals as the instrument."
        )
    sentences.append("Only what the design identifies is given a number.")
    return " ".join(sentences)


def _parts(signals: Signals, classes: Sequence[Fits], options: BeliefsOptions) -> dict[str, Callable[[Any], Result]]:
    parts: dict[str, Callable[[Any], Result]] = {}
    if len(classes) > 1:
        parts = {"differences": Estimates.differences, "tests": tables.class_tests}
    parts |= {
        "equal_performance": partial(chances.equal_performance, signals, classes),
        "counterfactual": partial(chances.counterfactual, signals, classes),
        "curves": partial(chances.curves, signals, classes),
        "performance": partial(tables.performance, signals),
        "linearity": partial(tables.linearity, classes),
    }
    if options.paper:
        parts["paper"] = partial(tables.paper, signals, classes)
    return parts
