"""One formula on the rows of one cell."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from evenhand.analyses.regress.coding import Design, design_of
from evenhand.analyses.regress.formula import Formula
from evenhand.analyses.regress.pieces import Numbered, Variable
from evenhand.analyses.regress.plain_table import PlainTable
from evenhand.core import limits
from evenhand.core.context import Crossed
from evenhand.core.errors import DataError, counted, listing
from evenhand.core.ledger import LeftOut, left_out
from evenhand.core.method import Variance
from evenhand.core.options.regress import RegressOptions
from evenhand.numerics.absorbed import absorbed_regression
from evenhand.numerics.clusters import Clusters, Rows
from evenhand.numerics.fixed_effects import FixedEffects, uninformative
from evenhand.numerics.grouping import cross, first_rows
from evenhand.numerics.regression import Regression, regression
from evenhand.study.columns import Columns, Factor


@dataclass(frozen=True)
class Model:
    """A fit to some `rows` of a table, with its design and the groups that it absorbed."""

    rows: Rows
    design: Design
    fit: Regression
    weights: np.ndarray | None
    limits: list[float] | None  # of a tobit
    effects: FixedEffects | None
    ledger: tuple[LeftOut, ...]
    clusters: Clusters

    def separated(self) -> str:
        """The terms along which the likelihood rises for ever."""
        terms = (term for term, diverged in zip(self.design.terms, self.fit.separated) if diverged)
        return listing(" ".join(filter(None, [term.attribute, term.level])) for term in terms)


@dataclass(frozen=True)
class Inputs:
    """What a formula reads, on every row of a table."""

    table: PlainTable
    y: np.ndarray
    data: Mapping[str, Variable]
    groups: Mapping[str, np.ndarray]  # of each fixed effect

    @classmethod
    def of(cls, formula: Formula, table: PlainTable, family: str) -> "Inputs":
        columns = table.columns
        groups: dict[str, np.ndarray] = {
            Crossed(*names): cross(*(columns.ids(name, "unit") for name in names)) for names in formula.absorbed
        }
        data = {name: _variable(formula, columns, name) for name in formula.regressors}
        return cls(table, _response(formula, columns, family), data, groups)


def fit_model(formula: Formula, inputs: Inputs, rows: Rows, options: RegressOptions) -> Model:
    table, family, ledger = inputs.table, options.family, tuple[LeftOut, ...]()
    if inputs.groups:
        rows, ledger = _informative_rows(formula, inputs, rows, family)
    y, clusters = inputs.y[rows], table.clusters.at(rows)
    weights = None if table.weights is None else table.weights[rows]
    if y.min() == y.max():
        raise DataError(
            f"'{formula.response.label}' is the same in every row of a fit, so there is nothing to explain."
        )
    data = {
        name: replace(values, codes=values.codes[rows]) if isinstance(values, Factor) else values[rows]
        for name, values in inputs.data.items()
    }
    design = design_of(formula, data, len(y))
    for piece, values in design.values.items():
        if not piece.is_column and not (defined := np.isfinite(np.asarray(values))).all():
            here = table.columns.take(np.arange(len(table.columns))[rows])
            here.fail(~defined, f"'{piece.label}' is undefined", "Change the term, or leave those rows out.")

    bounds = _tobit_limits(formula, y, options) if family == "tobit" else None
    variance, effects = Variance(options.variance), None
    if inputs.groups:
        effects = FixedEffects.of([codes[rows] for codes in inputs.groups.values()])
        fit = absorbed_regression(design.x, y, weights, family, effects, clusters, variance)
    else:
        fit = regression(design.x, y, weights, family, bounds, clusters, variance)
    model = Model(rows, design, fit, weights, bounds, effects, ledger, clusters)
    if fit.clustered is None and len(fit.basis.kept):
        terms = model.separated() + (" and the fixed effects" if inputs.groups else "")
        cause = f"{terms} predict the outcome perfectly" if fit.separated.any() else "it did not converge"
        remedy = "Drop or merge terms" + ("." if family == "logit" or inputs.groups else "; a logit handles this.")
        raise DataError(f"The {family} fit has no estimate: {cause}. {remedy}")
    return model


def _informative_rows(formula: Formula, inputs: Inputs, rows: Rows, family: str) -> tuple[Rows, tuple[LeftOut, ...]]:
    """The rows that fixed effects do not fit perfectly, and the count of the others."""
    keep, dropped = uninformative([codes[rows] for codes in inputs.groups.values()], inputs.y[rows], family)
    if keep.all():
        return rows, ()
    names, outcome = list(inputs.groups), formula.response.label
    if not keep.any():
        raise DataError(
            f"The fixed effects {listing(names)} fit '{outcome}' perfectly, and leave no rows to estimate from. "
            "Absorb larger groups."
        )
    alike = f"'{outcome}' is always 0" if family == "poisson" else f"'{outcome}' is always 0 or always 1"
    ledger = tuple[LeftOut, ...]()
    for (effect, single), (groups, count) in dropped.items():
        which = "with one row" if single else f"in which {alike}"
        ledger += left_out(f"{counted(groups, 'group')} of '{names[effect]}' {which}", count)
    return np.arange(len(inputs.y))[rows][keep], ledger


def _variable(formula: Formula, columns: Columns, name: str) -> Variable:
    """A column as the formula uses it."""
    as_category = {piece.categorical for piece in formula.pieces if name in piece.names}
    if as_category == {False}:
        return columns.variable(name)
    try:
        factor = columns.factor(name, most=limits.COEFFICIENTS)
    except DataError as error:
        raise DataError(f"{error} To absorb it as a fixed effect, write it after a bar: 'y ~ x | {name}'.") from None
    if as_category == {True} or not columns.holds_numbers(name):
        return factor
    return Numbered(factor.name, factor.codes, factor.levels, columns.numbers(name)[first_rows(factor.codes)])


def _response(formula: Formula, columns: Columns, family: str) -> np.ndarray:
    piece = formula.response
    read = columns.variable if piece.compares else columns.numbers
    y = np.asarray(piece.evaluate({name: read(name) for name in piece.names}))
    if not piece.is_column:
        remedy = "Change the outcome, or leave those rows out. A Poisson model takes the place of a log with zeros."
        columns.refuse(~np.isfinite(y), f"'{piece.label}' is undefined", remedy)
    match family:
        case "logit":
            rule, good = "from 0 to 1", (y >= 0) & (y <= 1)
        case "probit":
            rule, good = "0 or 1", (y == 0) | (y == 1)
        case "poisson":
            rule, good = "0 or more", (y >= 0) & np.isfinite(y)
        case _:
            rule, good = "a number", np.isfinite(y)
    columns.refuse(~good, f"For a {family} model '{piece.label}' must be {rule}, but is not", "Recode it.")
    return y


def _tobit_limits(formula: Formula, y: np.ndarray, options: RegressOptions) -> list[float]:
    low, high = options.limits or (float(y.min()), float(y.max()))
    if not ((y > low) & (y < high)).any():
        raise DataError(f"No value of '{formula.response.label}' lies between the limits. Set limits, or use a probit.")
    return [low, high]
