"""Marginal means (Leeper, Hobolt and Tilley 2020), and head-to-head choice probabilities."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, product
from typing import Any

import numpy as np

from evenhand.analyses.marginal import quantities as q
from evenhand.analyses.marginal.effects import effects, fill
from evenhand.analyses.marginal.estimands import CellFits, Estimands, choose_estimands
from evenhand.analyses.marginal.levels import Levels
from evenhand.analyses.marginal.model import Contrast
from evenhand.analyses.marginal.omnibus import tests_table
from evenhand.analyses.marginal.pairs import rivals, untied
from evenhand.analyses.marginal.result import Effects, Wording, cell_fits, crossed_pairs, marginal_result
from evenhand.analyses.shared.entry import analysis, need_attributes
from evenhand.analyses.shared.inference import EstimateRow, tabulate
from evenhand.analyses.shared.subgroups import EMPTY, Subgroup, crossed
from evenhand.core.column import shown
from evenhand.core.errors import SettingsError, listing
from evenhand.core.options.marginal import MeansOptions
from evenhand.core.quantity import Quantity
from evenhand.core.result import Result
from evenhand.numerics.estimate import Estimate
from evenhand.study.columns import Factor
from evenhand.study.sample import Attribute, Numeric, Sample
from evenhand.study.study import Study

WORDING = Wording(
    "means",
    "Marginal means",
    "Mean outcome of the profiles that have a level",
    "We estimated the marginal mean of each level (Leeper, Hobolt and Tilley 2020)",
)
CONFOUNDED = (
    "The levels of {} did not all come with the same other attributes, whose effects their means also hold. Each is "
    "tested against the mean that this company alone would give (chance); the table 'adjusted' takes it out."
)
TESTED_AGAINST_ONE_IN_J = "p tests each mean against choosing at random."
TESTED_AGAINST_MEAN = "p tests each mean against that of all profiles."
NEVER_MET = "Not estimable: these levels never met here."
MET_IN_FIXED_PAIRS = "Not estimable: these levels met in a few fixed pairs, which differ in other attributes too."


@analysis(MeansOptions)
def means(study: Study, options: MeansOptions) -> Effects:
    """The mean outcome at each level, in each `by` cell, with clustered errors.

    Each mean is tested against chance: one in J in a forced choice among J, and otherwise the cell's own mean.
    Compare subgroups with these and not with AMCEs, whose differences depend on the reference level. For a
    fixed set of vignettes or tasks, or conditions that differ in allowing ties, the means are those of `amce`'s model.

    Returns
    -------
    Effects
        Quantity "mean", also for the combinations of `interactions`, and "head_to_head". With a repeated task, each
        has a twin that ends in "_corrected". Parts: "adjusted", "differences", "tests", "pairwise", "reliability".

    Examples
    --------
    >>> import evenhand as eh
    >>> plan = eh.Study(levels={"gender": ["Woman", "Man"]}, simulate={"respondents": 200})
    >>> eh.means(eh.simulate(plan).study).table["chance"].to_list()
    [0.5, 0.5]
    """
    need_attributes(study)
    sample, notes = study.sample, []
    if not sample.factors:
        raise SettingsError("Marginal means need levels, but every attribute is numeric. Use amce.")
    if numeric := [each.name for each in sample.attributes if isinstance(each, Numeric)]:
        notes.append(f"A numeric attribute has no levels, and so no means: {listing(numeric)}.")
    estimands = choose_estimands(sample, options, crossed_pairs(sample, options))
    if estimands.drop_ties and (estimands.fixed_set or options.strata):
        raise SettingsError('ties = "drop" cannot go with strata, or with a fixed set of tasks. Remove it.')
    confounded = _confounded(estimands) if options.restrictions == "detect" or options.strata else set()
    notes.append(TESTED_AGAINST_ONE_IN_J if _luck(sample) is not None else TESTED_AGAINST_MEAN)
    if confounded and not _by_model(estimands):
        notes.append(CONFOUNDED.format(listing(f.name for f in sample.factors if f.name in confounded)))
    cells, rows = cell_fits(estimands, options.variance), []
    for fits in cells:
        rows += _model_means(fits) if _by_model(estimands) else _plain_means(fits, confounded)
        rows += [row for name in options.head_to_head for row in _head_to_head(fits, sample.factor(name))]

    parts: dict[str, Callable[[Any], Result]] = {"adjusted": partial(_adjusted, cells)}
    if sample.cells.factors:
        parts["tests"] = partial(_omnibus, estimands, options)
    result = marginal_result(study, options, WORDING, cells, rows, notes, parts)
    if confounded and not _by_model(estimands):  # a reader must see what each p-value tests against
        result = replace(result, method=replace(result.method, columns=(*result.method.columns, *shown("chance"))))
    return replace(result, levels_in=partial(_levels, confounded))


def _levels(confounded: set[str], fits: CellFits, factor: Factor) -> Levels:
    """Two levels differ as their plain means do, unless the design makes that misleading."""
    plain = not _by_model(fits.estimands) and factor.name not in confounded
    return fits.levels(factor, fits.estimands.alone(factor) if plain else None)


def _by_model(estimands: Estimands) -> bool:
    """Whether plain means would describe the few items, or the rivals, that a level happened to have."""
    return bool(estimands.by_logit or estimands.fixed_set)


def _confounded(estimands: Estimands) -> set[str]:
    """The factors whose levels keep different company, so that their means hold other columns' effects too."""
    if estimands.drop_ties:
        return set()
    sample, drawn = estimands.sample, estimands.sample.randomisation
    names = {*drawn.matches, *(name for pair in drawn.associated for name in pair)}
    numeric: list[Attribute] = [each for each in drawn.attributes if isinstance(each, Numeric)]
    for other in [*numeric, *estimands.controls]:
        names.update(drawn.associated_with(other))
    return names & {factor.name for factor in sample.factors}


def _used(fits: CellFits) -> Subgroup:
    """The cell without the tasks that are left out."""
    group, used = fits.group, fits.estimands.used
    return group if used is None else replace(group, rows=np.arange(len(used))[group.rows][used[group.rows]])


def _plain_means(fits: CellFits, confounded: set[str]) -> list[EstimateRow]:
    """A confounded level's mean is set against what it would be if its attribute had no effect."""
    estimands = fits.estimands
    factors = estimands.sample.factors + [crossed(*pair) for pair in estimands.pairs]
    rows = level_rows(_used(fits), factors, "drop" if estimands.drop_ties else "keep")
    deviations = {f.name: fits.levels(f).deviations for f in factors if f.name in confounded}
    for row in rows:
        if row.estimate and row.attribute in deviations:
            deviation = deviations[row.attribute][str(row.level)]
            row.null = row.estimate - deviation if deviation else None
            row.more["chance"] = row.null.value if row.null else None
    return rows


def _model_means(fits: CellFits) -> list[EstimateRow]:
    rows = [row for factor in fits.estimands.sample.factors for row in _adjusted_rows(fits.levels(factor), q.MEAN)]
    for first, second in fits.estimands.pairs:
        rows += _crossed_rows(fits, first, second)
    return rows


def _adjusted_rows(levels: Levels, quantity: Quantity) -> list[EstimateRow]:
    rows, cell = [], levels.fit.group.cell
    for level, mean in levels.means.items():
        deviation = levels.deviations[level]
        overall = mean - deviation if mean and deviation else None
        note = None if mean else levels.why_no_mean(level)
        more = {"chance": overall.value if overall else None, "n": levels.counts[level]}
        rows.append(EstimateRow(quantity, levels.factor.name, level, cell, note, more, mean, null=overall))
    return rows


def _crossed_rows(fits: CellFits, first: Factor, second: Factor) -> list[EstimateRow]:
    """The adjusted mean of each combination of two attributes' levels."""
    fit, both = fits.of_pair(first, second), crossed(first, second)
    (overall,) = fit.estimates([Contrast(fit.average_profile)])
    wanted = []
    for level, (i, j) in zip(both.levels, product(range(len(first.levels)), range(len(second.levels)))):
        at = {first.name: i, second.name: j}
        more = {"chance": overall.value if overall else None, "n": fit.count(at)}
        row, cell = (
            EstimateRow(q.MEAN, both.name, level, fits.group.cell, None, more, null=overall),
            fit.contrast([(1, at)]),
        )
        wanted.append((row, cell if cell.weights is None else fit.mean_at(first.name, cell.weights)))
    fill(fit, wanted)
    return [row for row, _ in wanted]


def _adjusted(cells: Sequence[CellFits], result: Result) -> Result:
    factors = cells[0].estimands.sample.factors
    rows = [row for fits in cells for f in factors for row in _adjusted_rows(fits.levels(f), q.ADJUSTED_MEAN)]
    table = tabulate(result.context.by, rows, result.method.confidence, adjust=True)
    return result.derive("adjusted", "Marginal means, adjusted for the other attributes", table)


def level_rows(group: Subgroup, factors: Sequence[Factor], ties: str = "keep") -> list[EstimateRow]:
    """The mean at each level of each factor, with what chance would give."""
    sample, entries = group.sample, []
    luck = _luck(sample)
    overall = group.level_means(np.zeros(len(sample), np.int8), 1)[0][0] if luck is None else None
    for factor in factors:
        codes, count = untied(sample, factor.codes, ties), len(factor.levels)
        found, counts = group.level_means(codes, count)
        chances: Sequence[Estimate | float | None]
        if isinstance(luck, np.ndarray):
            chances = group.level_means(codes, count, luck)[0]
        else:
            chances = [overall if luck is None else luck] * count
        for i, (mean, chance) in enumerate(zip(found, chances)):
            more = {"chance": chance.value if isinstance(chance, Estimate) else chance, "n": counts[i]}
            entries.append(
                EstimateRow(
                    q.MEAN, factor.name, factor.levels[i], group.cell, None if mean else EMPTY, more, mean, null=chance
                )
            )
    return entries


def _luck(sample: Sample) -> np.ndarray | float | None:
    """Each profile's chance if choices were random; None where the design does not fix it."""
    if sample.kind not in ("choice", "rank") or sample.opt_out is not None:
        return None
    chance = 1 / sample.sizes
    if sample.columns.settings.outcome_marks == "rejected":
        chance = 1 - chance
    return chance[sample.task] if np.ptp(chance) else float(chance[0])


def _head_to_head(fits: CellFits, factor: Factor) -> list[EstimateRow]:
    """The chance that a level wins when it meets a later one."""
    group, own = _used(fits), factor.codes.astype(np.intp)
    other, size = rivals(group.sample, own, "head_to_head"), len(factor.levels)
    pairs = list(combinations(factor.levels, 2))
    number = np.full((size, size), -1)
    number[np.triu_indices(size, 1)] = np.arange(len(pairs))
    rows = []
    for (level, opponent), chance, count in zip(pairs, *group.level_means(number[own, other], len(pairs))):
        row = EstimateRow(q.HEAD_TO_HEAD, factor.name, level, group.cell, None, {"opponent": opponent}, chance)
        row.more |= {"chance": 0.5, "n": count}
        if chance is None or fits.estimands.fixed_set:
            row.estimate, row.note = None, NEVER_MET if chance is None else MET_IN_FIXED_PAIRS
        rows.append(row)
    return rows


def _omnibus(estimands: Estimands, options: MeansOptions, result: Result) -> Result:
    """The test of an additive model, as in cregg's cj_anova."""
    cells = cell_fits(replace(estimands, rules=(), pairs=(), drop_ties=False), options.variance)
    return tests_table(result, cells, [row for fits in cells for row in effects(fits)])
