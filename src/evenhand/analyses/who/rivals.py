"""What `tastes` and `camps` fit: each respondent's choices, as the rivals that lost to the profile chosen."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from evenhand.analyses.partworths.design import design_of, read_account
from evenhand.analyses.shared.entry import direction_notes, need_attributes
from evenhand.analyses.shared.utility import Utility, utility_of
from evenhand.core.errors import DataError, SettingsError, listing
from evenhand.core.ledger import LeftOut, left_out
from evenhand.core.options.partworths import DesignOptions
from evenhand.numerics.choices import ConditionalLogit
from evenhand.numerics.grouping import first_rows, renumber
from evenhand.study.columns import Factor
from evenhand.study.sample import Sample, varies_within
from evenhand.study.study import Study

UNKNOWN = "Not estimable: it never varies within a task, or other attributes determine it."
TIED = "they hold a tie, and this model needs a winner"
# A constant for each group of T answers inflates a logit's effects by about 1/T (Hahn and Newey 2004).
LEAST_ROWS_PER_STRATUM = 30
FIXED_SET = "The profiles came from a fixed set. The errors hold for that set, and not for other profiles like them."


@dataclass(frozen=True)
class Rivals:
    """A row for each profile that lost. The rival of a yes is a no, and a ranking is a series of choices.

    Attributes
    ----------
    differences
        The rival's terms less those of the profile chosen.
    choice, respondent
        The rival's choice set and respondent, both sorted and numbered from zero.
    source
        A row of the sample in that choice set.
    """

    sample: Sample
    differences: np.ndarray
    choice: np.ndarray
    respondent: np.ndarray
    source: np.ndarray

    @cached_property
    def people(self) -> np.ndarray:
        """A row of the sample for each respondent."""
        return self.source[first_rows(self.respondent)]

    @cached_property
    def weights(self) -> np.ndarray:
        """Each respondent's, scaled to sum to Kish's (1965) effective number of respondents, (sum w)^2 / sum w^2."""
        weights = self.sample.unit_weights()[self.people]
        return weights * weights.sum() / (weights @ weights)

    def ids(self) -> pl.Series:
        """Each respondent's id, or a serial number if the ids are private."""
        columns, name = self.sample.columns, self.sample.columns.settings.respondent
        assert name is not None
        labels = pl.Series(columns.id_labels(name, "respondent"), dtype=pl.String)
        return labels.gather(columns.ids(name, "respondent")[self.people])


@dataclass(frozen=True)
class Answers:
    """A study's utility model, the rows of the whole tasks that it can use, and what a reader must know of both."""

    utility: Utility
    rows: np.ndarray
    left_out: tuple[LeftOut, ...]
    notes: list[str]


def answers_of(study: Study, options: DesignOptions, analysis: str, *, scaled: bool) -> Answers:
    """Read the design as `partworths` does, and leave out the tasks that hold a tie."""
    need_attributes(study)
    _check_panel(study, analysis)
    sample, account = study.sample, read_account(study.sample, options)
    design = design_of(account, options, clustered=False)
    utility, notes = utility_of(sample, by_rows=False, position=False, scaled=scaled)
    needless = [each.name for each in design.controls_in(utility.compares) if _is_needless(sample, each)]
    if needless:
        design = replace(design, controls=[each for each in design.controls if each.name not in needless])
        notes.append(f"The fit leaves out {listing(needless)}: its groups are small, and were shown the levels alike.")
    utility, held = design.hold_controls(utility)

    usable = np.ones(len(sample.sizes), bool)
    if design.used is not None:
        usable[sample.task[~design.used]] = False
    randomised = usable.sum()
    usable[sample.task[_tied_rows(sample)]] = False
    tied = left_out(TIED, randomised - usable.sum(), "task")
    ledger = (*design.left_out, *tied)
    if not usable.any():
        raise DataError(f"No task is left. {' '.join(map(str, ledger))} Use partworths.")
    notes = [*study.notes, *design.notes, *map(str, tied), *direction_notes(study), *notes, *held]
    if account.fixed_set:
        notes.append(FIXED_SET)
    return Answers(utility, np.flatnonzero(usable[sample.task]), ledger, notes)


def rivals_of(utility: Utility, rows: np.ndarray) -> Rivals:
    """The rivals in some whole tasks, none of which has a tie."""
    model, source = utility.model(rows)
    if isinstance(model, ConditionalLogit):
        lost = model.y == 0
        differences = (model.x - model.x[~lost].repeat(model.sizes, axis=0))[lost]
        choice, source = renumber(np.arange(len(model.sizes)).repeat(model.sizes)[lost])[1], source[lost]
    else:
        differences, choice = model.x * (1 - 2 * model.y)[:, None], np.arange(len(source))
    return Rivals(utility.sample, differences, choice, renumber(utility.sample.respondent[source])[1], source)


def _check_panel(study: Study, analysis: str) -> None:
    """Refuse a study that does not hold several choices from each respondent, or whose weights are not theirs."""
    sample = study.sample
    if sample.kind == "rating":
        raise SettingsError(f"{analysis} needs choices, ranks or yes/no answers, not ratings. Use disagreement.")
    answers = len(sample) if sample.kind == "yes_no" else len(sample.sizes)
    if not study.settings.respondent:
        raise SettingsError(f"{analysis} needs several tasks from a respondent. Name the respondent and task columns.")
    if answers == sample.respondent[-1] + 1:
        raise SettingsError(
            f"{analysis} needs several tasks from a respondent, but each '{study.settings.respondent}' has one. "
            "Check that column, or use moderators, which needs only one."
        )
    if sample.respondent[-1] == 0:
        raise DataError(
            f"{analysis} compares respondents, but '{study.settings.respondent}' holds only one. Use partworths."
        )
    if sample.weights is not None:
        sample.columns.refuse(
            varies_within(sample.weights, sample.respondent),
            f"The weight '{study.settings.weights}' differs within a respondent",
            f'{analysis} weights whole respondents. Give each one weight, or set weights = "" for it.',
        )


def _is_needless(sample: Sample, control: Factor) -> bool:
    """Whether holding a column fixed would bias the effects, while leaving it out confounds nothing."""
    small = len(sample) < LEAST_ROWS_PER_STRATUM * len(control.levels)
    return small and not sample.randomisation.associated_with(control)


def _tied_rows(sample: Sample) -> np.ndarray:
    """At least one row of each task with a tie."""
    if not sample.tied:
        return np.empty(0, np.intp)
    if sample.kind != "rank":
        return np.flatnonzero(sample.marked % 1)
    order = np.lexsort((sample.marked, sample.task))
    task, rank = sample.task[order], sample.marked[order]
    return order[1:][(task[1:] == task[:-1]) & (rank[1:] == rank[:-1]) & np.isfinite(rank[1:])]
