"""Reduced forms: regressions with formulas on any table, and their average marginal effects."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from evenhand.analyses.regress import quantities as q
from evenhand.analyses.regress.details import Fitted, RegressDetails
from evenhand.analyses.regress.effects import UNIDENTIFIED, Effects, causes, stands_alone
from evenhand.analyses.regress.fitting import Inputs, Model, fit_model
from evenhand.analyses.regress.formula import Formula, parse
from evenhand.analyses.regress.plain_table import PlainTable, plain_table
from evenhand.analyses.regress.small_groups import allowing_for_small_groups
from evenhand.analyses.shared.entry import analysis, stamp
from evenhand.analyses.shared.estimates import Estimates
from evenhand.analyses.shared.inference import EstimateRow, tabulate, variances_of
from evenhand.core.errors import SettingsError
from evenhand.core.ledger import LeftOut
from evenhand.core.method import Counts, Variance
from evenhand.core.options.regress import RegressOptions
from evenhand.core.rows import Cell, Status
from evenhand.numerics.clusters import Clusters
from evenhand.study.study import Study

ABSORBING = ("linear", "logit", "poisson")
NAMES = {"poisson": "Poisson", "tobit": "two-limit tobit"}
ABSORBED = "Not estimable: the fixed effects or other terms determine it."
SEPARATED = "Separation: it predicts the outcome perfectly, so this is Firth's estimate. Trust its sign, not its size."
NO_EFFECTS = "A {} model with fixed effects has no marginal effects. A linear one gives effects on the outcome's scale."


@analysis(RegressOptions, plain=True)
def regress(study: Study, options: RegressOptions) -> Estimates:
    """Linear, logit, probit, Poisson or two-limit tobit regression on a frame, a file or a study.

    ``y ~ x | firm + year`` absorbs fixed effects, with any number of levels, in a linear, logit or Poisson model.
    Errors are clustered, or robust if there is no cluster; with few clusters they are CR2. A marginal effect is the
    sample's average discrete change for a category or an indicator, and its average derivative otherwise, through
    every square and interaction. For a tobit it is on the outcome as observed.

    Returns
    -------
    Estimates
        Quantities "coefficient" and "marginal_effect"; with several formulas, a column "model". A logit that absorbs
        small groups also has "conditional_coefficient", which is free of the bias that they cause.
        ``method["models"]`` has each fit's rows, clusters, fixed effects, log-likelihood and (pseudo) R-squared.

    Examples
    --------
    >>> import evenhand as eh, polars as pl
    >>> frame = pl.DataFrame({"y": [1.0, 3.0, 5.0, 7.5], "x": [0, 1, 2, 3]})
    >>> round(eh.regress(frame, formula="y ~ x").table["estimate"][1], 2)
    2.15
    """
    formulas, family = _checked(study, options), options.family
    entries, fits, counts = list[EstimateRow](), list[Fitted](), list[Counts]()
    notes, data_notes, has_effects = list[str](), list[str](), False
    for number, formula in enumerate(formulas, 1):
        absorbed = [name for names in formula.absorbed for name in names]
        table = plain_table(study, [*formula.response.names, *formula.regressors], absorbed)
        inputs, label = Inputs.of(formula, table, family), f"({number})" if len(formulas) > 1 else None
        ledger = table.ledger
        for cell, rows in zip(table.cells.labels, table.cells.rows):
            model = fit_model(formula, inputs, rows, options)
            own, repeated = _rows(model, family)
            if family == "logit":
                own = allowing_for_small_groups(own, model, inputs, Variance(options.variance))
            entries += [replace(row, cell=cell, more={"model": label} if label else {}) for row in own]
            has_effects |= any(row.quantity == q.MARGINAL_EFFECT and row.attribute not in repeated for row in own)
            fits.append(_fitted(formula, inputs, model, label, cell, repeated))
            notes += _notes(model, family, label)
            ledger += tuple(_placed(entry, label, cell) for entry in model.ledger)
        data_notes += table.columns.account(ledger)
        counts.append(_counts(table, fits[-len(table.cells.labels) :], ledger))

    widest = max(counts, key=lambda each: each.rows)
    estimand = f"{family.capitalize()} model"
    by = tuple(widest.by_levels)
    return Estimates(
        content=tabulate(by, entries, study.settings.confidence),
        notes=tuple(dict.fromkeys([*notes, *data_notes])),
        method=stamp(
            study,
            "regress",
            "Regression",
            f"{estimand}, with marginal effects averaged over the sample" if has_effects else estimand,
            variance=variances_of(entries),
            counts=widest,
            summary=_summary(family, fits, has_effects, any(row.quantity == q.CONDITIONAL for row in entries)),
            details=RegressDetails(family, fits),
        ),
        context=study.context(by),
        further={"differences": Estimates.differences} if len(fits) > len(formulas) else {},
    )


def _checked(study: Study, options: RegressOptions) -> list[Formula]:
    if not options.formula:
        raise SettingsError("Give a formula, such as 'votes ~ race + age + I(age^2)'.")
    if options.limits and (options.family != "tobit" or options.limits[0] >= options.limits[1]):
        raise SettingsError('limits goes with family = "tobit", and gives the lower limit first.')
    if options.variance == "model" and (study.settings.cluster or study.settings.weights):
        raise SettingsError('variance = "model" cannot go with cluster or weights. Remove one or the other.')
    formulas = [parse(text) for text in options.formula]
    if options.family not in ABSORBING and any(formula.absorbed for formula in formulas):
        raise SettingsError(
            f"A {options.family} model cannot absorb fixed effects. Use a linear, logit or Poisson one; or, for a few "
            "large groups, write C(group) among the terms."
        )
    return formulas


def _rows(model: Model, family: str) -> tuple[list[EstimateRow], list[str]]:
    """A fit's coefficients and marginal effects, and the causes whose effects are their coefficients."""
    design, coefficients = model.design, list(_coefficients(model))
    if model.fit.clustered is None or (model.effects and family != "linear"):
        return coefficients, []
    effects, rows, repeated = Effects(design, model.fit, model.weights), list[EstimateRow](), []
    for cause in causes(design):
        if family == "linear" and stands_alone(design, cause):
            places = design.places(design.blocks_with(cause.pieces))
            rows += [replace(coefficients[j], quantity=q.MARGINAL_EFFECT) for j in places]
            repeated.append(cause.name)
        else:
            rows += effects.of(cause)
    return coefficients + rows, repeated


def _coefficients(model: Model) -> Iterator[EstimateRow]:
    fit, terms = model.fit, model.design.terms
    unit = np.eye(len(fit.beta))
    for j, (term, known) in enumerate(zip(terms, fit.basis.estimable(np.eye(len(terms))))):
        row = EstimateRow(q.COEFFICIENT, term.attribute, term.level)
        if not known:
            yield replace(row, note=ABSORBED if model.effects else UNIDENTIFIED)
        elif fit.separated[j]:
            yield replace(row, estimate=fit.estimate(fit.beta[j], unit[j]), note=SEPARATED, status=Status.SEPARATED)
        else:
            yield replace(row, estimate=fit.estimate(fit.beta[j], unit[j]))
    if model.limits:
        yield EstimateRow(q.SIGMA, estimate=fit.estimate(fit.beta[-1], unit[-1]))


def _notes(model: Model, family: str, label: str | None) -> Iterator[str]:
    if model.fit.separated.any():
        yield f"Separation in {model.separated()}: all estimates of {label or 'the fit'} are Firth's."
    if family != "linear" and model.effects:
        yield NO_EFFECTS.format(NAMES.get(family, family))


def _placed(entry: LeftOut, label: str | None, cell: Cell) -> LeftOut:
    where = ", ".join(filter(None, [label, *cell]))
    return replace(entry, reason=f"{entry.reason}, in {where}") if where else entry


def _fitted(
    formula: Formula, inputs: Inputs, model: Model, label: str | None, cell: Cell, repeated: list[str]
) -> Fitted:
    table, fit, clustered = inputs.table, model.fit, model.fit.clustered
    ways = model.clusters.ways if clustered and clustered.ways and table.cluster_names else ()
    # Counting a million rows again takes time, and the fit knows the count if there is one way.
    by_way = [clustered.clusters] if clustered and len(ways) == 1 else [Clusters.of(way).count() for way in ways]
    return Fitted(
        model=label,
        cell=dict(zip(table.cells.names, cell)),
        formula=formula.text,
        outcome=formula.response.label,
        rows=len(model.design.x),
        clusters=min(by_way, default=None),
        clusters_by_way=by_way,
        variance=clustered.method if clustered else Variance.MODEL,
        loglik=fit.loglik,
        r_squared=fit.r_squared,
        within_r_squared=fit.within_r_squared,
        limits=model.limits,
        fixed_effects=dict(zip(inputs.groups, model.effects.sizes)) if model.effects else {},
        references=dict(model.design.references()),
        same_as_coefficient=repeated,
    )


def _counts(table: PlainTable, fits: Sequence[Fitted], ledger: tuple[LeftOut, ...]) -> Counts:
    """One formula's counts, without the rows that its fixed effects fit perfectly."""
    rows, clusters = sum(fit.rows for fit in fits), fits[0].clusters if len(fits) == 1 else None
    weights = table.columns.settings.weights
    return Counts(rows, table.cluster_names, clusters or table.clusters.count(), weights, ledger, table.cells.levels)


def _summary(family: str, fits: Sequence[Fitted], has_effects: bool, conditional: bool) -> str:
    how = "least squares" if family == "linear" else "maximum likelihood"
    formulas = "; ".join(dict.fromkeys(fit.formula for fit in fits))
    sentences = [f"We fitted {NAMES.get(family, family)} regressions by {how} ({formulas})."]
    if any(fit.fixed_effects for fit in fits):
        sentences.append("Fixed effects were absorbed, and the groups that they fit perfectly were left out.")
    if conditional:
        sentences.append("Small groups bias that logit, so we also give the conditional logit (Chamberlain 1980).")
    if has_effects:
        sentences.append(
            "Marginal effects are averages over the sample: of the discrete change for a category or an indicator, "
            "and of the derivative otherwise."
        )
    return " ".join(sentences)
