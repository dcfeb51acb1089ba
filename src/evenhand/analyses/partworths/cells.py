"""Each cell's likelihood, and what its own rows can say."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.analyses.partworths.design import Design
from evenhand.analyses.shared.terms import matrix
from evenhand.analyses.shared.utility import Utility, clusters_of
from evenhand.core import limits
from evenhand.core.errors import DataError, SettingsError
from evenhand.core.method import Variance
from evenhand.core.options.partworths import PartworthsOptions
from evenhand.core.rows import Cell
from evenhand.numerics.design import gram
from evenhand.numerics.grouping import cross, first_rows, renumber
from evenhand.numerics.identify import Basis, identify
from evenhand.numerics.newton import TINY, Fit, cluster_fit, fit_logit, maximise
from evenhand.numerics.pooled.likelihoods import CellFit, Counts, Quadratic, normal_likelihood
from evenhand.study.sample import Rows

SEPARATED = "Separated: the data allow no limit on its size here, so trust its sign and not its size."
THIN_ROWS = 16  # the residuals of fewer rows than this understate their variance
MOST_LOGIT_CURVATURE = 0.25  # the information in one row of a logit, at even odds
LEAST_DISPERSION = 1e-12  # of a perfect fit, whose variance must still be invertible


@dataclass(frozen=True)
class Part:
    """A cell's usable rows, and its weight in an average over the cells."""

    label: Cell
    rows: Rows
    share: float


@dataclass(frozen=True)
class CellData:
    """What a cell's own rows can say. `reasons` holds, for each term, why it has no estimate."""

    part: Part
    basis: Basis
    reasons: list[str | None]
    separated: np.ndarray
    has_errors: bool = True
    fit: CellFit | None = None

    def knows(self, contrasts: np.ndarray) -> bool:
        """Whether it can estimate all of these contrasts of the terms."""
        return self.has_errors and bool(self.basis.estimable(contrasts).all())

    def note(self, term: int) -> str | None:
        return self.reasons[term] or (SEPARATED if self.separated[term] else None)


def usable_parts(design: Design, equal: bool) -> list[Part]:
    """The cells that have rows to fit, with `equal` shares or with those of their weights."""
    cells, weights = design.cells(), design.sample.unit_weights()
    totals = {label: float(weights[rows].sum()) for label, rows in cells.items()}
    sizes = {label: 1.0 if equal else total for label, total in totals.items() if total}
    return [Part(label, cells[label], size / sum(sizes.values())) for label, size in sizes.items()]


def cell_likelihood(
    utility: Utility, parts: Sequence[Part], options: PartworthsOptions
) -> tuple[Quadratic | Counts, list[CellData]]:
    """The exact likelihood of independent rows, or else the normal likelihood of the cells' estimates."""
    sample, width = utility.sample, len(utility.terms)
    limits.check(width * len(parts), limits.COEFFICIENTS, "coefficients", "Use fewer by columns or strata.")
    if not options.clustered and (sample.weights is not None or sample.columns.settings.cluster):
        raise SettingsError("clustered = false cannot go with weights or cluster. Remove one or the other.")
    if utility.kind == "yes_no" and not options.clustered and not sample.chances:
        return _counts(utility, parts)
    cells = [_fitted(utility, part, Variance.JACKKNIFE if options.clustered else Variance.MODEL) for part in parts]
    if not any(cell.fit for cell in cells):
        raise DataError(f"Nothing can be estimated. {cells[0].reasons[-1]}")
    return normal_likelihood([cell.fit for cell in cells], width), cells


def _fitted(utility: Utility, part: Part, method: Variance) -> CellData:
    sample, width = utility.sample, len(utility.terms)
    model, source = utility.likelihood(part.rows)
    basis, clusters = identify(model.spread()), clusters_of(sample, model, source)
    cell = CellData(part, basis, list(_reasons(utility, part.rows, basis)), np.zeros(width, bool))
    if not len(basis.kept):
        return cell
    if method != Variance.MODEL and clusters.count() < 2:
        return replace(cell, reasons=["Not estimable: a single cluster gives no errors."] * width, has_errors=False)
    model = model.select(basis.kept)
    fit = maximise(model) if utility.kind == "rating" else fit_logit(model)
    if fit.separated is not None:
        cell.separated[basis.kept] = fit.separated
    clustered = cluster_fit(fit, clusters, method, sample.weights_at(source))
    thin = THIN_ROWS if utility.kind == "rating" else THIN_ROWS * MOST_LOGIT_CURVATURE
    return replace(cell, fit=CellFit(clustered, basis, _dispersion(utility, fit), thin))


def design_effects(utility: Utility, cells: Sequence[CellData]) -> dict[str, dict[str, float]]:
    """Each level's clustered variance over its variance with independent tasks, averaged over the cells.

    This is how far respondents disagree, in the form that `power` needs from a pilot.
    """
    ratios = np.full((len(cells), len(utility.terms)), np.nan)
    for ratio, cell in zip(ratios, cells):
        if cell.fit and cell.fit.fit.ways and utility.sample.kind != "rating":
            ratio[cell.basis.kept] = np.diag(cell.fit.fit.covariance()) / np.diag(cell.fit.fit.bread)
    found: dict[str, dict[str, float]] = {}
    factors = {factor.name for factor in utility.sample.factors}
    for j, term in enumerate(utility.terms):
        known = [c for c, cell in enumerate(cells) if np.isfinite(ratios[c, j]) and not cell.note(j)]
        if known and term.level and term.attribute in factors:
            shares = [cells[c].part.share for c in known]
            found.setdefault(term.attribute, {})[term.level] = float(np.average(ratios[known, j], weights=shares))
    return found


def _dispersion(utility: Utility, fit: Fit) -> float:
    """Pearson's statistic per degree of freedom, for ratings and stated chances. Answers of yes or no have 1."""
    if utility.sample.kind != "rating":
        return 1.0
    spare = len(fit.terms.residual) - len(fit.beta)
    if spare <= 0:
        return float(utility.y.var())
    return max(float((fit.terms.residual**2 / np.maximum(fit.terms.curvature, TINY)).sum()) / spare, LEAST_DISPERSION)


def _counts(utility: Utility, parts: Sequence[Part]) -> tuple[Counts, list[CellData]]:
    """Collapse each cell's rows to their distinct patterns, which leaves the posterior unchanged."""
    sources = {id(each.source): each.source for term in utility.terms for each in term.parts or [term]}.values()
    codes = [np.unique(s, return_inverse=True)[1] if s.dtype == float else s.astype(np.intp) + 1 for s in sources]
    pattern = cross(*codes)
    patterns, totals, successes, cells = [], [], [], []
    for part in parts:
        own = renumber(pattern[part.rows])[1]
        x = matrix(utility.terms, np.arange(len(pattern))[part.rows][first_rows(own)])
        count, wins = np.bincount(own).astype(float), np.bincount(own, utility.y[part.rows])
        patterns.append(x)
        totals.append(count)
        successes.append(wins @ x)
        basis, present = identify(gram(x, count)), x != 0
        one_sided = (wins @ present == 0) | ((count - wins) @ present == 0)
        cells.append(CellData(part, basis, list(_reasons(utility, part.rows, basis)), one_sided))
    return Counts(patterns, totals, np.array(successes)), cells


def _reasons(utility: Utility, rows: Rows, basis: Basis) -> Iterator[str | None]:
    within = " within a task" if utility.compares else ""
    for term, known in zip(utility.terms, basis.estimable(np.eye(len(utility.terms)))):
        if known:
            yield None
        elif term.code is not None and not term.column(rows).any():
            yield "Not estimable: no profile here has this level."
        elif term.code and term.level and not (term.source[rows] == 0).any():
            yield "Not estimable: no profile here has the reference level."
        elif term.parts:
            yield "Not estimable: some combinations of these levels never occur here."
        else:
            yield f"Not estimable: here it never varies{within}, or other attributes determine it."
