"""What a fit of `partworths` predicts: for named profiles, and for the answers that were given."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np
from scipy.special import expit, logit

from evenhand.analyses.partworths import quantities as q
from evenhand.analyses.partworths.cells import CellData
from evenhand.analyses.partworths.effects import Effects
from evenhand.analyses.shared.posterior import Drawn, thinned
from evenhand.analyses.shared.terms import matrix, profile_vector
from evenhand.analyses.shared.utility import Utility, log_rivals
from evenhand.core import limits
from evenhand.core.context import parts_of
from evenhand.core.labels import NOT_SHOWN
from evenhand.core.rows import LongTable, Row, long_table
from evenhand.numerics.choices import ChoiceModel, ConditionalLogit
from evenhand.study import flags
from evenhand.study.columns import Factor
from evenhand.study.sample import Rows, Sample

FIT_DRAWS, CHANCE_DRAWS = 200, 1000  # enough for two digits of each table's intervals
PLACES = 400  # of a cell's own, in which a named profile is put; more change no third decimal
PIECE = 4096  # rows that are multiplied by the draws at once, so that memory is bounded
SAME_UTILITY = 1e-12
FIT_TITLES = {
    "choice": "Percent of tasks correctly predicted",
    "rank": "Percent of first places correctly predicted",
    "yes_no": "Percent of rows correctly predicted, against each cell's base rate",
    "rating": "Percent of the variance in ratings explained",
}


def chances(effects: Effects, profiles: Mapping[str, Mapping[str, str]]) -> Iterator[Drawn]:
    """Put each profile in the place of each of a cell's own, among the same rivals, and average.

    With "rejected" marks, to be picked is to be spared. "beats" sets two profiles side by side, position apart.
    """
    utility, sample = effects.utility, effects.sample
    vectors = {name: profile_vector(sample, utility.terms, profile) for name, profile in profiles.items()}
    names = {attribute.name for attribute in sample.attributes}
    of_profile = np.array([parts_of(term.attribute)[0] in names for term in utility.terms])
    rated = utility.kind == "rating"
    for cell, draws in zip(effects.cells, thinned(effects.theta, CHANCE_DRAWS)):
        places = _places(utility, np.arange(len(sample))[cell.part.rows], draws.mean(axis=1), of_profile)
        x, rivals = matrix(utility.terms, places), _rivals(utility, places, draws)
        for name, vector in vectors.items():
            eta = np.where(of_profile, vector, x) @ draws
            if rated:
                values = eta * utility.outcome_scale + utility.outcome_centre
            else:
                values = expit(eta - utility.sign * rivals)
            row = Row(q.EXPECTED_RATING if rated else q.PICKED, more={"profile_name": name})
            yield _if_known(cell, row, (vector - x.mean(axis=0)) * of_profile, values.mean(axis=0))
        for first, second in permutations(vectors, 2):
            contrast = vectors[first] - vectors[second]
            row = Row(q.RATING_DIFFERENCE if rated else q.BEATS, more={"profile_name": first, "opponent": second})
            gap = contrast @ draws
            yield _if_known(cell, row, contrast, gap * utility.outcome_scale if rated else expit(gap))


def grouping(sample: Sample, name: str) -> Factor:
    """A column or a flag by which to tabulate the fit."""
    if name in flags.NEEDS and name not in sample.columns.reading.columns:
        return Factor(name, flags.flag(sample, name)[sample.respondent].astype(np.int16), ("no", "yes"))
    return sample.columns.factor(name, blank=NOT_SHOWN, most=limits.CELLS)


def fit_title(utility: Utility) -> str:
    """What `correctly_predicted` measures, for this kind of outcome."""
    return FIT_TITLES["rating" if utility.sample.chances else utility.kind]


def correctly_predicted(effects: Effects, by: Sequence[str]) -> Iterator[Drawn]:
    """In-sample fit under each of some draws: the points scored, as a percentage of those that could be."""
    utility, sample = effects.utility, effects.sample
    quantity = q.PERCENT_EXPLAINED if sample.kind == "rating" else q.PERCENT_CORRECT
    factors = [Factor("", np.zeros(len(sample), np.int8), ("",)), *(grouping(sample, name) for name in by)]
    for cell, draws in zip(effects.cells, thinned(effects.theta, FIT_DRAWS)):
        rows = cell.part.rows
        mean = 0.5 if utility.compares else np.average(utility.y[rows], weights=sample.weights_at(rows))
        sums = [np.zeros((len(factor.levels), draws.shape[1] + 2)) for factor in factors]
        for model, source in _pieces(utility, rows):
            scored, possible, answers = _points(utility, model, draws, mean)
            weights = model.weights[answers, None]
            columns = np.column_stack([weights * scored, weights * possible[:, None], np.ones(len(possible))])
            for factor, total in zip(factors, sums):
                total += np.eye(len(factor.levels))[:, factor.codes[source[answers]]] @ columns
        for factor, total in zip(factors, sums):
            for level, (*points, most, count) in zip(factor.levels, total):
                if most:
                    where = factor.name or None, level or None, cell.part.label
                    yield Row(quantity, *where, more={"n": int(count)}), 100 * np.array([points]) / most


def worst_predicted(effects: Effects, count: int) -> LongTable:
    """The answers with the least predicted chance, or for ratings the largest error, at the posterior mean."""
    utility, sample, found = effects.utility, effects.sample, []
    rated = sample.kind == "rating"
    for cell, beta in zip(effects.cells, effects.theta.mean(axis=(2, 3))):
        for model, source in _pieces(utility, cell.part.rows):
            values, source = _surprises(utility, model, source, beta)
            order = -np.abs(values) if rated else values
            worst = np.argsort(order, kind="stable")[:count]
            found += [(order[i], int(source[i]), values[i], cell.part.label) for i in worst]
    numbers, quantity = sample.columns.row_numbers(), q.RATING_ERROR if rated else q.CHANCE_OF_ANSWER
    table = []
    for _, row, value, label in sorted(found)[:count]:
        more = {"estimate": value, "data_row": numbers[row], "answer": sample.marked[row]}
        table.append(Row(quantity, cell=label, more=more | {"profile_name": _described(sample, row)}))
    return long_table(sample.cells.names, table)


def _if_known(cell: CellData, row: Row, contrast: np.ndarray, values: np.ndarray) -> Drawn:
    row.cell = cell.part.label
    if cell.knows(contrast) and not all(cell.reasons):
        return row, values[None]
    return replace(row, note="Not estimable: this cell cannot estimate one of the profile's levels."), None


def _points(
    utility: Utility, model: ChoiceModel, draws: np.ndarray, mean: float
) -> tuple[np.ndarray, np.ndarray, Rows]:
    """Each answer's points under each draw, the most that it could score, and a row of the model for each answer.

    A tie, whether in utility or in the answer, is a share of a hit. A rating scores the squared error that it saves.
    """
    eta, y = model.x @ draws, model.y[:, None]
    if isinstance(model, ConditionalLogit):
        best = eta >= np.maximum.reduceat(eta, model.starts).repeat(model.sizes, axis=0) - SAME_UTILITY
        hits = np.add.reduceat(best * y, model.starts) / np.add.reduceat(best, model.starts, dtype=np.int32)
        return hits, np.ones(len(hits)), np.maximum.reduceat(np.where(model.y > 0, np.arange(len(y)), 0), model.starts)
    if utility.sample.kind == "rating":
        predicted = eta if utility.kind == "rating" else expit(eta)
        return (y - mean) ** 2 - (y - predicted) ** 2, (model.y - mean) ** 2, slice(None)
    return 0.5 + np.sign(eta - logit(mean)) * (y - 0.5), np.ones(len(y)), slice(None)


def _surprises(
    utility: Utility, model: ChoiceModel, source: np.ndarray, beta: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each answer's predicted chance, or a rating's error; and the sample's row that was picked or rated."""
    eta = model.x @ beta
    if isinstance(model, ConditionalLogit):
        return np.exp(model.log_chances(eta))[model.y > 0], source[model.y > 0]
    if utility.sample.kind == "rating":
        return (model.y - (eta if utility.kind == "rating" else expit(eta))) * utility.outcome_scale, source
    # A pair is one row of the model, and its second profile is the sample's next row.
    return expit(eta * (2 * model.y - 1)), source + (model.y == 0) if utility.compares else source


def _described(sample: Sample, row: int) -> str:
    if sample.opt_out is not None and sample.opt_out[row]:
        return "Opt-out"
    return "; ".join(
        each.levels[each.codes[row]] if isinstance(each, Factor) else f"{each.name} {each.values[row]:g}"
        for each in sample.attributes
    )


def _places(utility: Utility, rows: np.ndarray, beta: np.ndarray, of_profile: np.ndarray) -> np.ndarray:
    """Some rows that stand for all of a cell's real profiles.

    They are evenly spaced in how hard their place is to win from, since a random few would add noise of their own.
    """
    sample, (ease, own) = utility.sample, np.zeros((2, len(rows)))
    for term, effect, describes in zip(utility.terms, utility.sign * beta, of_profile):
        total = own if describes else ease
        total += effect * term.column(rows)
    if utility.compares:
        ease -= log_rivals(ease + own, sample.task[rows])
    real = np.arange(len(rows)) if sample.opt_out is None else np.flatnonzero(~sample.opt_out[rows])
    ranks = np.unique(((np.arange(PLACES) + 0.5) * len(real) / PLACES).astype(np.intp))
    return np.sort(rows[real[np.argsort(ease[real], kind="stable")[ranks]]])


def _rivals(utility: Utility, places: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """For each place and draw, the log of its rivals' summed odds of being marked. A yes or no has no rivals."""
    if not utility.compares:
        return np.zeros((len(places), 1))
    task, found = utility.sample.task, []
    for rows in _whole_tasks(task, np.flatnonzero(np.isin(task, task[places]))):
        found.append(log_rivals(utility.sign * matrix(utility.terms, rows) @ draws, task[rows])[np.isin(rows, places)])
    return np.concatenate(found)


def _pieces(utility: Utility, rows: Rows) -> Iterator[tuple[ChoiceModel, np.ndarray]]:
    """The likelihood of some rows, a few thousand at a time. Of a ranking, that of first place."""
    if utility.kind == "rank":
        utility = replace(utility, kind="choice", y=utility.sample.favour)
    return map(utility.model, _whole_tasks(utility.sample.task, np.arange(len(utility.sample))[rows]))


def _whole_tasks(task: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    pieces = np.split(rows, np.searchsorted(task[rows], task[rows][PIECE::PIECE]))
    return [piece for piece in pieces if len(piece)]
