"""From a reading and its roles to a sample: check, leave out and count, and code."""

from dataclasses import dataclass, field, replace

import numpy as np

from evenhand.core import limits
from evenhand.core.errors import DataError, SettingsError, listing
from evenhand.core.ledger import LeftOut, left_out
from evenhand.core.rows import COLUMNS, refuse_taken
from evenhand.numerics.clusters import Clusters
from evenhand.numerics.grouping import cross, first_rows, occurring, renumber
from evenhand.study import outcome
from evenhand.study.attributes import code_attributes
from evenhand.study.columns import ROWS_NAMED, Columns, Factor
from evenhand.study.duplicates import refuse_copies
from evenhand.study.keep import kept_rows
from evenhand.study.randomisation.opt_out import NOTE as FOUND_OPT_OUT
from evenhand.study.randomisation.opt_out import blank_profiles
from evenhand.study.repeats import is_repeat, match_repeats
from evenhand.study.roles import check_roles, refuse_private
from evenhand.study.sample import Attribute, Cells, Kind, Numeric, Repeats, Sample, varies_within
from evenhand.study.traits import code_traits

MOST_NUMBERED_GROUPS = 12  # a by column with more different numbers is a measurement, unless they count 1, 2, 3, ...


@dataclass
class _Rows:
    """The rows still in use."""

    columns: Columns
    respondent: np.ndarray
    task: np.ndarray
    values: np.ndarray
    ledger: tuple[LeftOut, ...]
    totals: outcome.Totals = field(init=False)

    def number_tasks(self, task: np.ndarray) -> None:
        self.task, self.totals = task, (np.bincount(task, self.values), np.bincount(task))

    def __post_init__(self) -> None:
        self.number_tasks(self.task)

    def drop(self, mask: np.ndarray, reason: str, *, whole_tasks: bool) -> Columns | None:
        """Leave rows out and count them. Returns those rows."""
        if not mask.any():
            return None
        if whole_tasks:
            touched = np.bincount(self.task, mask) > 0
            mask, reason = touched[self.task], f"{reason} ({touched.sum():,} of the tasks)"
        if mask.all():
            raise DataError(f"No rows are left: {reason}. Check that key.")
        gone, keep = self.columns.take(mask), ~mask
        self.ledger += left_out(reason, mask.sum())
        self.columns, self.values = self.columns.take(keep), self.values[keep]
        self.respondent = renumber(self.respondent[keep])[1]
        self.number_tasks(renumber(self.task[keep])[1])
        return gone


def build_sample(columns: Columns) -> Sample:
    """Check the roles and the data, and code what is left."""
    settings = columns.settings
    check_roles(columns)
    columns, ledger = kept_rows(columns)
    columns, respondent, task = sorted_rows(columns)
    has_tasks = bool(settings.task or settings.profiles_per_task)
    position = _position(columns, task) if has_tasks else None
    rows = _Rows(columns, respondent, task, outcome.read_outcome(columns, task), ledger)
    if position is None:  # otherwise a copy has shown as two profiles in one place
        refuse_copies(columns, task, rows.values, has_tasks)
    kind = outcome.recognise(columns, rows.values, task, rows.totals, has_tasks)
    joint = kind in ("choice", "rank")
    if not has_tasks:
        if not joint:
            rows.number_tasks(np.arange(len(task)))
        position = _position(columns, rows.task)

    unanswered = rows.drop(np.isnan(rows.values), f"'{settings.outcome}' is blank", whole_tasks=joint)
    _drop_unusable(rows, kind)
    attributes, opt_out = _attributes_and_opt_out(rows, joint)
    repeats = None
    if settings.repeat and (repeated := is_repeat(rows.columns)).any():
        repeats = _set_aside_repeats(rows, repeated, kind, attributes)
        opt_out = None if opt_out is None else opt_out[~repeated]
        attributes = [_at(attribute, ~repeated) for attribute in attributes]

    columns = rows.columns
    weights = read_weights(columns, settings.weights) if settings.weights else None
    chances = kind == "rating" and outcome.are_chances(columns, rows.values)
    rejected = settings.outcome_marks == "rejected"
    return Sample(
        columns=columns,
        kind=kind,
        chances=chances,
        marked=rows.values,
        favour=outcome.favour(rows.values, rows.task, kind, rejected=rejected, chances=chances),
        respondent=rows.respondent,
        task=rows.task,
        sizes=rows.totals[1],
        position=position if len(columns) == len(task) else _position(columns, rows.task),
        attributes=tuple(attributes),
        traits=code_traits(columns, rows.respondent),
        cells=code_cells(columns, settings.by),
        clusters=_clusters(rows, joint),
        weights=None if weights is None else weights / weights.mean(),
        opt_out=opt_out,
        repeats=repeats,
        unanswered=unanswered,
        ledger=rows.ledger,
    )


def _drop_unusable(rows: _Rows, kind: Kind) -> None:
    """Leave out the answered rows that no estimate can use. Profiles that compete leave together."""
    settings, joint = rows.columns.settings, kind in ("choice", "rank")
    if kind == "choice" and (broken := outcome.broken_tasks(rows.columns, rows.task, rows.totals)).any():
        first = ", ".join(map(str, np.unique(rows.columns.take(broken[rows.task]).row_numbers())[:ROWS_NAMED]))
        rows.drop(
            broken[rows.task], f"no single winner among several profiles, first in rows {first}", whole_tasks=True
        )
    for name in settings.by:
        rows.drop(_subgroup_factor(rows.columns, name).codes < 0, f"'{name}' is blank", whole_tasks=joint)
    if settings.weights:
        unweighted = ~(read_weights(rows.columns, settings.weights) > 0)
        rows.drop(unweighted, f"the weight '{settings.weights}' is blank or zero", whole_tasks=joint)
    if settings.opt_out and not joint:
        rows.drop(rows.columns.flags(settings.opt_out), "an opt-out is not a profile to judge", whole_tasks=False)


def _attributes_and_opt_out(rows: _Rows, joint: bool) -> tuple[list[Attribute], np.ndarray | None]:
    """The attributes of the real profiles, and the rows for "none of these", declared or found."""
    columns = rows.columns
    opt_out = _opt_out(rows) if joint else None
    if not joint or columns.settings.opt_out or columns.settings.design.blank_profile != "opt_out":
        return code_attributes(columns, rows.respondent, opt_out), opt_out
    trial = replace(columns, notes={})  # its notes on blank attributes hold only if no opt-out is found
    attributes = code_attributes(trial, rows.respondent, None)
    opt_out = blank_profiles(attributes, rows.task)
    if opt_out is None:
        columns.notes.update(trial.notes)
        return attributes, None
    columns.note(FOUND_OPT_OUT)
    return code_attributes(columns, rows.respondent, opt_out), opt_out


def _set_aside_repeats(rows: _Rows, repeated: np.ndarray, kind: Kind, attributes: list[Attribute]) -> Repeats | None:
    """Leave out the repeated tasks. In forced choices, first compare each with the task that it repeats."""
    repeats = None
    if kind == "choice":
        repeats = match_repeats(rows.columns, repeated, rows.respondent, rows.task, rows.values, attributes)
    rows.drop(repeated, "a repeated task serves only to measure reliability", whole_tasks=False)
    return repeats if repeats and len(repeats.row) else None


def _at(attribute: Attribute, rows: np.ndarray) -> Attribute:
    if isinstance(attribute, Numeric):
        return Numeric(attribute.name, attribute.values[rows], attribute.hidden[rows])
    return replace(attribute, codes=attribute.codes[rows])


def read_weights(columns: Columns, name: str) -> np.ndarray:
    weights = columns.numbers(name)
    columns.refuse(weights < 0, f"The weight '{name}' is negative", "Correct it, or list the code as missing.")
    return weights


def code_cells(columns: Columns, by: list[str]) -> Cells:
    factors = tuple(_subgroup_factor(columns, name) for name in by)
    refuse_taken([factor.name for factor in factors], COLUMNS)
    if not factors:
        return Cells((), np.zeros(len(columns), np.int8), ((),))
    codes = renumber(cross(*(factor.codes for factor in factors)))[1]
    limits.check(codes.max() + 1, limits.CELLS, f"combinations of {listing(by)}", "Use fewer by columns or levels.")
    labels = tuple(tuple(factor.levels[factor.codes[row]] for factor in factors) for row in first_rows(codes))
    return Cells(factors, codes, labels)


def _subgroup_factor(columns: Columns, name: str) -> Factor:
    """A by column's levels. A measurement such as age would make a subgroup of each value, so it must be cut."""
    refuse_private(columns, name)
    codes, values = columns.coding(columns.name(name))
    if len(occurring(codes, len(values))) > MOST_NUMBERED_GROUPS and columns.holds_numbers(name):
        found = np.unique(columns.numbers(name))
        found = found[~np.isnan(found)]
        is_percentage = len(found) > 0 and found[0] == 0 and found[-1] == 100
        counts_up = np.array_equal(found, np.arange(len(found)) + 1) or np.array_equal(found, np.arange(len(found)))
        if len(found) > MOST_NUMBERED_GROUPS and (is_percentage or not counts_up):
            raise SettingsError(
                f"The by column '{name}' holds {len(found):,} different numbers, and each would be a subgroup. Cut it: "
                f'under [recode."{name}"], write from = "{name}" and quantiles = 3, or cut = [{np.median(found):g}]. '
                "If the numbers are codes for groups, name one of them under [reference]."
            )
    return columns.factor(name, most=limits.CELLS)


def code_clusters(columns: Columns, names: list[str]) -> Clusters | None:
    ways = tuple(columns.ids(name, "cluster") for name in names)
    for name, codes in zip(names, ways):
        if not codes.any():
            raise DataError(f"The cluster column '{name}' has one value, which gives no errors. Choose another.")
    return Clusters.of(*ways) if ways else None


def sorted_rows(columns: Columns) -> tuple[Columns, np.ndarray, np.ndarray]:
    """Sort by respondent and task. Without tasks, each respondent's rows stand as one, until the outcome says."""
    settings = columns.settings
    respondent = columns.ids(settings.respondent, "respondent") if settings.respondent else None
    if settings.task:
        within = columns.ids(settings.task, "task")
    elif settings.profiles_per_task:
        within = np.arange(len(columns)) // settings.profiles_per_task
        short = np.bincount(within)[within] < settings.profiles_per_task
        columns.refuse(
            short if respondent is None else short | varies_within(respondent, within),
            f"Runs of {settings.profiles_per_task} rows do not form whole tasks of one respondent",
            "Add a task column.",
        )
    else:
        within = np.arange(len(columns)) if respondent is None else respondent
    task = within if respondent is None else cross(respondent, within)
    respondent = task if respondent is None else respondent
    if (task[1:] >= task[:-1]).all():
        return columns, respondent, task
    order = np.argsort(task, kind="stable")
    return columns.take(order), respondent[order], task[order]


def _position(columns: Columns, task: np.ndarray) -> Factor | None:
    if not columns.settings.profile:
        return None
    position = columns.factor(columns.settings.profile, most=limits.CELLS)
    columns.refuse(position.codes < 0, f"The profile column '{position.name}' is blank", "Fill it in.")
    places = task * len(position.levels) + position.codes
    if not (places[1:] > places[:-1]).all():
        codes = renumber(places)[1]
        columns.refuse(
            np.bincount(codes)[codes] > 1,
            f"Two rows of one task have the same '{position.name}'",
            "Remove duplicate rows, or check the respondent and task columns: together they must identify a task.",
        )
    return position


def _clusters(rows: _Rows, joint: bool) -> Clusters:
    names = rows.columns.settings.cluster
    clusters = code_clusters(rows.columns, names) or Clusters.of(rows.respondent)
    cuts = [varies_within(codes, rows.task) for codes in clusters.ways] if joint and names else []
    if len(cuts) == 1 and cuts[0].any():
        rows.columns.fail(
            cuts[0],
            f"The profiles of one task compete, but their cluster {listing(names)} differs",
            "Cluster by the respondent as well.",
        )
    return replace(clusters, sets=rows.task) if any(each.any() for each in cuts) else clusters


def _opt_out(rows: _Rows) -> np.ndarray | None:
    name = rows.columns.settings.opt_out
    if not name:
        return None
    opt_out = rows.columns.flags(name)
    several = (np.bincount(rows.task, opt_out) > 1)[rows.task]
    rows.columns.refuse(several, f"'{name}' marks several opt-outs in one task", "Keep one opt-out row per task.")
    return opt_out if opt_out.any() else None
