"""The utility model of a study: its terms, and the likelihood of any of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenhand.analyses.shared.positions import Positions, opt_out_is_free, position_terms
from evenhand.analyses.shared.terms import (
    INTERCEPT,
    OPT_OUT,
    Term,
    attribute_terms,
    interaction_terms,
    intercept_term,
    matrix,
    nested_terms,
    shown_only_with,
)
from evenhand.core.errors import DataError, SettingsError
from evenhand.numerics import families
from evenhand.numerics.choices import (
    LEAST_LOG_ODDS,
    ChoiceModel,
    ConditionalLogit,
    Likelihood,
    Places,
    RankOrderedLogit,
)
from evenhand.numerics.clusters import Clusters
from evenhand.numerics.families import IndexModel
from evenhand.numerics.grouping import first_rows, renumber
from evenhand.study.sample import Kind, Rows, Sample, varies_within


@dataclass(frozen=True)
class Utility:
    """Coefficients are sampled for standardised columns and outcomes; `units` turns them back."""

    sample: Sample
    terms: list[Term]
    kind: Kind  # of the likelihood; stated chances are "yes_no", with a fractional `y`
    y: np.ndarray
    sign: float  # -1 where the likelihood is of who was rejected
    outcome_centre: float = 0.0
    outcome_scale: float = 1.0
    positions: Positions | None = None
    held: int = 0  # how many terms, at the end, are only held fixed and have no rows in a table

    @property
    def listed(self) -> list[Term]:
        return self.terms[: len(self.terms) - self.held]

    @property
    def scales(self) -> np.ndarray:
        return np.array([term.scale for term in self.terms])

    @property
    def units(self) -> np.ndarray:
        return self.outcome_scale / self.scales

    @property
    def offsets(self) -> np.ndarray:
        """What each coefficient gains when the outcome's centre is put back."""
        return np.where([term.attribute == INTERCEPT for term in self.terms], self.outcome_centre, 0.0)

    @property
    def compares(self) -> bool:
        """Whether the profiles of a task are compared, and not judged one by one."""
        return self.kind in ("choice", "rank")

    def likelihood(self, rows: Rows) -> tuple[Likelihood, np.ndarray]:
        """`likelihood_of` some rows, in coefficients for which positive means favoured."""
        model, source = likelihood_of(self.sample, self.terms, rows, self.y, self.kind)
        if self.sign < 0:
            np.negative(model.x, out=model.x)
        return model, source

    def model(self, rows: Rows) -> tuple[ChoiceModel, np.ndarray]:
        """`likelihood`, with each ranking written out as its successive choices."""
        if self.kind == "rank":
            return _in_sets(*_rankings(self.sample, self.terms, np.arange(len(self.y))[rows], self.y))
        model, source = self.likelihood(rows)
        assert not isinstance(model, RankOrderedLogit)
        return model, source


def utility_of(
    sample: Sample, *, by_rows: bool, position: bool, scaled: bool, interactions: Sequence[Sequence[str]] = ()
) -> tuple[Utility, list[str]]:
    """A study's utility model, and notes on the terms that it cannot have.

    Parameters
    ----------
    by_rows
        Model each profile of a forced choice alone, as a yes or a no.
    position
        Add the effects of a profile's place on the screen.
    scaled
        Standardise ratings and numeric attributes, so that one prior suits any units.
    """
    if by_rows and sample.kind == "rank":
        raise SettingsError('likelihood = "rows" does not apply to ranks. Remove it.')
    kind = "yes_no" if sample.chances or (by_rows and sample.kind == "choice") else sample.kind
    compares, notes = kind in ("choice", "rank"), []
    opt_out = sample.opt_out is not None and (not compares or opt_out_is_free(sample))
    terms = [] if compares else [intercept_term(len(sample))]
    terms += attribute_terms(sample, sample.attributes, centred=scaled and (opt_out or not compares), scaled=scaled)
    for inner, outer in shown_only_with(sample).items():
        terms = nested_terms(sample, terms, sample.attribute(inner))
        notes.append(
            f"'{inner}' is shown only at some levels of '{outer}'. Its effects are those where it is shown, and the "
            f"effects of '{outer}' are averaged over it."
        )
    for first, second in _pairs(sample, interactions):
        terms += interaction_terms(sample, terms, first, second)
    if sample.opt_out is not None and opt_out:
        terms.append(Term(OPT_OUT, None, sample.opt_out, 1))
    elif sample.opt_out is not None:
        notes.append("The opt-out has no constant of its own: the attributes already tell it from every profile.")
    positions, held = position_terms(sample) if position else None, 0
    if positions:
        terms, notes = [*terms, *positions.terms], [*notes, *positions.notes]
        held = 0 if positions.listed else len(positions.terms)
    if not terms:
        raise DataError("No attribute varies: each has a single level.")

    if compares:
        check_cells_hold_tasks(sample)
        sign = -1.0 if sample.columns.settings.outcome_marks == "rejected" else 1.0
        return Utility(sample, terms, kind, sample.marked, sign, positions=positions, held=held), notes
    if not np.ptp(sample.favour):
        raise DataError(f"'{sample.columns.settings.outcome}' is the same in every row, so it shows no effects.")
    centre, scale = (sample.favour.mean(), sample.favour.std()) if kind == "rating" and scaled else (0.0, 1.0)
    return Utility(sample, terms, kind, (sample.favour - centre) / scale, 1.0, centre, scale, positions, held), notes


def likelihood_of(
    sample: Sample, terms: Sequence[Term], rows: Rows, y: np.ndarray, kind: Kind
) -> tuple[Likelihood, np.ndarray]:
    """The model of outcome `y` on whole tasks `rows`, and the sample's row behind each row of its `Terms`.

    `kind` "yes_no" also serves for shares. A choice between two is a logit of the difference, which has half the rows.
    That, and the short form of a ranking, need each task to lie within one cluster.
    """
    source = np.arange(len(sample))[rows]
    weights = sample.unit_weights()
    if kind in ("yes_no", "rating"):
        family = families.logit if kind == "yes_no" else families.linear
        return IndexModel(matrix(terms, source), y[source], weights[source], family), source
    whole = not any(varies_within(way[source], sample.task[source]).any() for way in sample.clusters.ways)
    if kind == "rank":
        rankings, source = _rankings(sample, terms, source, y)
        return (rankings, source[rankings.source]) if whole else _in_sets(rankings, source)
    sizes = _task_sizes(sample, source)
    if whole and (sizes == 2).all():
        first, second = source[::2], source[1::2]
        x = matrix(terms, first)
        for j, term in enumerate(terms):
            x[:, j] -= term.column(second)
        return IndexModel(x, y[first], weights[first], families.logit), first
    return ConditionalLogit(matrix(terms, source), y[source], weights[source], sizes), source


def clusters_of(sample: Sample, model: Likelihood, source: np.ndarray) -> Clusters:
    """The clusters of a model's rows. A ranking has several choice sets for each task."""
    clusters = sample.clusters_at(source)
    if clusters.sets is not None and isinstance(model, ConditionalLogit):
        return replace(clusters, sets=np.arange(len(model.sizes)).repeat(model.sizes))
    return clusters


def log_rivals(eta: np.ndarray, task: np.ndarray) -> np.ndarray:
    """For each row, the log of the summed odds of the others in its task."""
    odds, tasks = np.exp(np.clip(eta, LEAST_LOG_ODDS, -LEAST_LOG_ODDS)), renumber(task)[1]
    return np.log(np.maximum(np.add.reduceat(odds, first_rows(tasks))[tasks] - odds, np.exp(LEAST_LOG_ODDS)))


def check_cells_hold_tasks(sample: Sample) -> None:
    """A likelihood of whole tasks needs each task to lie in one cell."""
    for factor in sample.cells.factors:
        sample.columns.refuse(
            varies_within(factor.codes, sample.task),
            f"The by column '{factor.name}' differs between the profiles of a task",
            "A condition must hold for a whole task. If it describes the profile, list it under attributes.",
        )


def _pairs(sample: Sample, interactions: Sequence[Sequence[str]]) -> list[tuple[str, str]]:
    """Each pair of attributes once, as the data spell them."""
    pairs: dict[frozenset[str], tuple[str, str]] = {}
    for given in interactions:
        first, second = (sample.attribute(name).name for name in given)
        if first == second:
            raise SettingsError(f"An interaction needs two different attributes, but names '{first}' twice.")
        pairs.setdefault(frozenset((first, second)), (first, second))
    return list(pairs.values())


def _task_sizes(sample: Sample, rows: np.ndarray) -> np.ndarray:
    """The profiles in each task, which must share a weight."""
    task = sample.task[rows]
    if sample.weights is not None:
        problem, uneven = "The weight differs within a task", varies_within(sample.weights[rows], task)
        sample.columns.take(rows).refuse(uneven, problem, "Give the profiles of one task the same weight.")
    return np.bincount(renumber(task)[1])


def _rankings(
    sample: Sample, terms: Sequence[Term], rows: np.ndarray, ranks: np.ndarray
) -> tuple[RankOrderedLogit, np.ndarray]:
    """The model of some rankings, and the sample's row behind each row of its design."""
    sizes = _task_sizes(sample, rows)
    rows = rows[np.lexsort((ranks[rows], sample.task[rows]))]
    places = Places.of(ranks[rows], sample.task[rows])
    return RankOrderedLogit(matrix(terms, rows), sample.unit_weights()[rows], sizes, places), rows


def _in_sets(rankings: RankOrderedLogit, source: np.ndarray) -> tuple[ConditionalLogit, np.ndarray]:
    model, members = rankings.in_sets()
    return model, source[members]
