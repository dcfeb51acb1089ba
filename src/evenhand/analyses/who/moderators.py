"""Which of the respondents' traits go with a larger or a smaller effect."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from evenhand.analyses.shared.entry import analysis
from evenhand.analyses.shared.estimates import Estimates
from evenhand.analyses.shared.inference import BLANK, EstimateRow, tabulate, variances_of
from evenhand.analyses.shared.joint_tests import centred, family_p_values
from evenhand.analyses.who.effects import UNLIKE_RIVALS, Effects, StudyEffects
from evenhand.analyses.who.own_effects import OwnEffects
from evenhand.analyses.who.quarters import sorted_table
from evenhand.core import limits
from evenhand.core.column import Column, Form, Role
from evenhand.core.context import Condition
from evenhand.core.errors import SettingsError
from evenhand.core.options.who import ModeratorsOptions
from evenhand.core.quantity import Quantity
from evenhand.core.result import Result
from evenhand.core.rows import LongTable
from evenhand.numerics.estimate import Estimate
from evenhand.study.columns import Factor
from evenhand.study.sample import Attribute
from evenhand.study.study import Study

MODERATION = Quantity("moderation", drawn=True, axis="Change in the effect")
FAMILY = (Column("p_family", "p (family)", Role.TEST, Form.P_VALUE),)  # declared, so it is the p-value that is printed

MOST_COMPARISONS = 20_000  # their flips then take 320 MB
CONSTANT = "Not estimable: this trait does not vary among the respondents who saw this comparison."
NOBODY = "Not estimable: no respondent here has this level of the trait, or none has its reference."
FIXED_CHOICES = (
    "Not identified: in a small fixed set of choices, a trait that goes with one attribute's effect would seem to "
    "go with the others'. Give the traits to tastes as covariates, or use camps."
)
SUMMARY = (
    "Each respondent's own estimate of each effect was regressed on each trait in turn, weighted by the information "
    "in their tasks. Family-wise p-values allow for every trait and level tested, by the step-down method of Romano "
    "and Wolf (2005). Traits were not randomised, so a moderator predicts an effect and need not cause it."
)


@dataclass(frozen=True)
class ModeratorsDetails:
    """The traits; and the standard deviation of each numeric one, by which figures put them on one scale."""

    traits: list[str]
    trait_sd: dict[str, float]
    seed: int


@analysis(ModeratorsOptions)
def moderators(study: Study, options: ModeratorsOptions) -> Estimates:
    """How each effect of `amce` changes with each of the study's `traits`, taken one at a time.

    Returns
    -------
    Estimates
        Quantity "moderation": the change in a level's effect for one unit of a numeric `trait`, or between the level
        of a categorical one that is `given` and its reference. `p_family` allows for all the rows. Parts: "sorted",
        the quarters predicted to discriminate most and least; and "centred", the same comparisons with no references.

    Examples
    --------
    >>> import evenhand as eh
    >>> import polars as pl
    >>> data = eh.simulate(eh.Study(levels={"gender": ["Woman", "Man"]}, simulate={}))
    >>> frame = data.table.with_columns(age=20 + pl.col("respondent") % 50)
    >>> eh.moderators(frame, **data.keys, traits="age").table["trait"].to_list()
    ['age']
    """
    sample, by = study.sample, study.sample.cells.names
    protected = [each.name for each in sample.protected if each.name not in sample.randomisation.matches]
    whole = StudyEffects(study, options.attribute or protected)
    if not sample.traits:
        raise SettingsError("Name the respondents' columns that may explain who discriminates, as traits.")
    cells = whole.cells()
    columns = sum(len(trait.levels) if isinstance(trait, Factor) else 1 for trait in sample.traits)
    limits.check(
        columns * sum(len(effects.estimated) for effects in cells),
        MOST_COMPARISONS,
        "pairs of an effect and a trait's level",
        "Name fewer traits, or the attributes that matter as protected.",
    )
    confounded = _confounded(whole)
    owns = _own_effects(cells, confounded)
    if held := [trait for trait in sample.traits if any(own.shown_differently(trait) for own in owns)]:
        whole = replace(whole, held=held)
        cells = whole.cells()
        owns = _own_effects(cells, confounded)
    rows = [row for own in owns for trait in sample.traits for row in _moderation(own, trait, against_average=False)]
    rows += [row for effects in cells for row in _without_effect(effects, confounded)]
    notes = [
        *whole.notes(),
        "Traits are taken one at a time and were not randomised: they predict an effect, and need not cause it.",
        "A trait that goes with careless answers weakens the effect of every attribute, and is no sign of prejudice.",
    ]
    if whole.fixed_choices and not confounded:
        notes.append("The tasks came from a fixed set, so the sizes are those for the pairs that were shown.")
    spreads = {trait.name: float(trait.values.std()) for trait in sample.traits if not isinstance(trait, Factor)}
    method = whole.record(
        "moderators",
        "Traits that go with a different effect",
        "Change in a level's effect for one unit of a respondent's trait, or against the trait's reference level",
        variance=variances_of(rows),
        summary=SUMMARY,
        figure="traits",
        columns=FAMILY,
        details=ModeratorsDetails([trait.name for trait in sample.traits], spreads, options.seed),
    )
    further = {
        "sorted": partial(sorted_table, owns, sample.traits, options.seed),
        "centred": partial(_centred_table, cells, confounded, sample.traits),
    }
    if all(each.name in confounded for each in whole.attributes):
        further = {name: partial(_same_reasons, name) for name in further}
    return Estimates(
        content=_with_family(by, rows, method.confidence),
        notes=tuple(notes),
        method=method,
        context=study.context(by),
        further=further | ({"differences": Estimates.differences} if whole.comparable() else {}),
    )


def _confounded(whole: StudyEffects) -> dict[str, str]:
    """The attributes whose linear effects hold a part of other attributes' effects, with the reason."""
    drawn = whole.study.sample.randomisation
    if whole.fixed_choices and len(drawn.attributes) > 1:
        return {each.name: FIXED_CHOICES for each in drawn.attributes}
    return dict.fromkeys(drawn.tied_to_rivals_by_trait, UNLIKE_RIVALS)


def _own_effects(cells: Sequence[Effects], confounded: Mapping[str, str]) -> list[OwnEffects]:
    clear = ([row for row in effects.estimated if row.attribute not in confounded] for effects in cells)
    return [OwnEffects(effects, rows) for effects, rows in zip(cells, clear) if rows]


def _same_reasons(name: str, result: Result) -> Result:
    return result.derive(name, result.method.title, result.content)


def _centred_table(
    cells: Sequence[Effects], confounded: Mapping[str, str], traits: Sequence[Attribute], result: Result
) -> Result:
    """Each level against the average of its attribute, and each trait's level against all respondents."""
    rows = []
    for effects in cells:
        clear = [each for each in effects.attributes if each.name not in confounded]
        if levels := [row for attribute in clear for row in effects.against_average(attribute)]:
            own = OwnEffects(effects, levels)
            rows += [row for trait in traits for row in _moderation(own, trait, against_average=True)]
    title = "Moderation, with each level against its attribute's average and each trait's against all respondents"
    content = _with_family(result.context.by, rows, result.method.confidence)
    return result.derive("centred", title, content, figure="traits")


def _moderation(own: OwnEffects, trait: Attribute, against_average: bool) -> Iterator[EstimateRow]:
    name = Condition(trait.name)

    def row(effect: EstimateRow, estimate: Estimate | None, reason: str, given: Condition | None) -> EstimateRow:
        more = {"trait": name, "given": given}
        note = None if estimate else reason
        return EstimateRow(MODERATION, effect.attribute, effect.level, effect.cell, note, more, estimate)

    if not isinstance(trait, Factor):
        slopes = own.slopes(trait.values[own.effects.respondents])
        yield from (row(effect, slope, CONSTANT, None) for effect, slope in zip(own.rows, slopes))
        return
    codes = trait.codes[own.effects.respondents]
    sizes = np.bincount(codes, minlength=len(trait.levels))
    versus = None if against_average else trait.levels[0]
    labels = [Condition(trait.name, level, versus, bare=True) for level in trait.levels]
    for effect, means in zip(own.rows, own.group_means(codes, len(trait.levels))):
        known = {level: mean for level, mean in enumerate(means) if mean}
        if len(known) < 2:
            yield row(effect, None, CONSTANT, None)
        elif against_average:
            for level, estimate in zip(known, centred(list(known.values()), sizes[list(known)])):
                yield row(effect, estimate, NOBODY, labels[level])
        else:
            for level in range(1, len(labels)):
                difference = known[level] - known[0] if {0, level} <= known.keys() else None
                yield row(effect, difference, NOBODY, labels[level])


def _without_effect(effects: Effects, confounded: Mapping[str, str]) -> Iterator[EstimateRow]:
    """The levels that have no effect to moderate, with the reason."""
    for name, rows in effects.by_attribute.items():
        for row in rows:
            if row.estimate is None:
                yield EstimateRow(MODERATION, row.attribute, row.level, row.cell, row.note, {"trait": None})
            elif name in confounded and row.estimate.gradient:
                yield EstimateRow(MODERATION, row.attribute, row.level, row.cell, confounded[name], {"trait": None})


def _with_family(by: Sequence[str], rows: Sequence[EstimateRow], confidence: float) -> LongTable:
    p_family = family_p_values([row.estimate or BLANK for row in rows])
    return tabulate(by, rows, confidence).with_columns(pl.Series("p_family", p_family, nan_to_null=True))
