"""The account of the randomisation, in sentences."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum, auto

from evenhand.analyses.marginal.wording import ITEMS, NESTED, WITH_PLACE
from evenhand.core.errors import counted, listing
from evenhand.study.columns import Factor
from evenhand.study.randomisation.restrictions import in_words
from evenhand.study.sample import Sample

FEW_PROFILES = 16  # with so few kinds, as in an audit of names, profiles recur though no prompt was put twice


class FactKind(StrEnum):
    """What a fact of the design is about. The last five are tests that failed."""

    FRESH_DRAWS = auto()
    FIXED_SET = auto()
    RESTRICTION = auto()
    NESTED = auto()
    FIXED_WITHIN_RESPONDENT = auto()
    FIXED_WITHIN_TASK = auto()
    VERSIONS = auto()
    NO_TIES = auto()
    TIED_TO_RIVALS = auto()
    BY_CONDITION = auto()
    BY_SET_SIZE = auto()
    BY_POSITION = auto()
    FIXED_BY_POSITION = auto()
    CONSTANT_PLACE = auto()
    BY_TURN = auto()
    REPEATED_PROMPTS = auto()
    OPT_OUT = auto()
    COMMON_TASKS = auto()
    COPIED_TASK = auto()
    BALANCE = auto()
    POSITION = auto()
    EFFECTS_BY_POSITION = auto()
    EFFECTS_BY_TASK_ORDER = auto()
    EFFECTS_BY_ATTRIBUTE_ORDER = auto()


@dataclass(frozen=True)
class Fact:
    """One thing that `checks` found, with the columns that it concerns; `failed` if it is a fault."""

    kind: FactKind
    attributes: tuple[str, ...]
    sentence: str
    failed: bool = False


def design_facts(sample: Sample) -> list[Fact]:
    """How the profiles were drawn."""
    return [_source(sample), *_combinations(sample), *_within_tasks(sample), *_places(sample), *_recurrences(sample)]


def _source(sample: Sample) -> Fact:
    fixed_set = sample.randomisation.fixed_set
    if fixed_set is None and sample.randomisation.has_versions:
        return Fact(FactKind.VERSIONS, (), "Respondents shared versions of the questionnaire, each drawn once.")
    if fixed_set is None:
        return Fact(
            FactKind.FRESH_DRAWS, (), "The data show no fixed set of profiles, so each is taken as a fresh draw."
        )
    items = counted(fixed_set.size, ITEMS[fixed_set.unit])
    sentence = (
        f"Respondents saw a fixed set of {items}, each about {fixed_set.showings:,.0f} times. A combination of levels "
        "that is missing from it is no restriction."
    )
    return Fact(FactKind.FIXED_SET, (), sentence)


def _combinations(sample: Sample) -> Iterator[Fact]:
    drawn = sample.randomisation
    for finer, coarser in drawn.nested:
        yield Fact(FactKind.NESTED, (finer, coarser), NESTED.format(finer, coarser))
    nested = [set(pair) for pair in drawn.nested]
    for rules, source in ((drawn.declared_rules, "As declared"), (drawn.found_rules, "Though it was not declared")):
        for rule in rules:
            if set(rule) not in nested:
                yield Fact(FactKind.RESTRICTION, tuple(rule), f"{source}, no profile has {in_words(rule)}.")


def _within_tasks(sample: Sample) -> Iterator[Fact]:
    drawn = sample.randomisation
    if names := tuple(drawn.fixed_within_respondent):
        yield Fact(FactKind.FIXED_WITHIN_RESPONDENT, names, f"Each respondent saw one level of {listing(names)}.")
    if names := tuple(name for name in drawn.fixed_within_task if name not in drawn.fixed_within_respondent):
        yield Fact(FactKind.FIXED_WITHIN_TASK, names, f"The profiles of a task always share {listing(names)}.")
    for name, cells in drawn.no_ties.items():
        conditions = (" and ".join(map(str, cell)) for cell, untied in zip(sample.cells.labels, cells) if untied)
        where = "" if cells.all() else f" in {listing(conditions)}"
        yield Fact(FactKind.NO_TIES, (name,), f"The profiles of a task never tie on '{name}'{where}.")
    if names := tuple(drawn.tied_to_rivals):
        sentence = f"The levels of {listing(names)} met unlike rivals, so plain shares of choices would mislead."
        yield Fact(FactKind.TIED_TO_RIVALS, names, sentence)
    if drawn.set_size and (names := tuple(drawn.associated_with(drawn.set_size))):
        sentence = f"The levels of {listing(names)} depend on the size of the set, so they are compared within sizes."
        yield Fact(FactKind.BY_SET_SIZE, names, sentence)
    if sample.opt_out is not None:
        tasks = counted(int(sample.opt_out.sum()), "task")
        yield Fact(FactKind.OPT_OUT, (), f"In {tasks}, the respondent could choose none of the profiles.")


def _places(sample: Sample) -> Iterator[Fact]:
    drawn = sample.randomisation
    if drawn.constant_place is not None:
        sentence = "One place always holds the same profile, such as a status quo. The tests of balance pass over it."
        yield Fact(FactKind.CONSTANT_PLACE, (), sentence)
    if names := tuple(drawn.by_position):
        sentence = f"The levels of {listing(names)} depend on the profile's place, so they are compared within places."
        yield Fact(FactKind.BY_POSITION, names, sentence)
    if names := tuple(drawn.fixed_by_position):
        yield Fact(FactKind.FIXED_BY_POSITION, names, WITH_PLACE.format(listing(names)))
    if names := tuple(drawn.by_turn):
        sentence = f"The levels of {listing(names)} depend on the task's turn, so they are compared within turns."
        yield Fact(FactKind.BY_TURN, names, sentence)


def _recurrences(sample: Sample) -> Iterator[Fact]:
    drawn = sample.randomisation
    kinds = math.prod(len(each.levels) if isinstance(each, Factor) else math.inf for each in drawn.attributes)
    if (sample.columns.settings.design.prompt or kinds > FEW_PROFILES) and drawn.repetitions > 1:
        sentence = f"As far as the attributes show, each prompt was put about {drawn.repetitions:,} times."
        yield Fact(FactKind.REPEATED_PROMPTS, (), sentence)
    if drawn.common_tasks is not None and drawn.fixed_set is None:
        share = f"{drawn.common_tasks.mean():.0%}"
        sentence = f"Of all rows, {share} are in tasks that everyone saw alike, which amce and means leave out."
        yield Fact(FactKind.COMMON_TASKS, (), sentence)
    for copy in drawn.copies:
        same = f"Tasks {' and '.join(copy.labels)} are the same for everyone"
        if copy.swapped:
            yield Fact(
                FactKind.COPIED_TASK, (), f"{same}, with the sides swapped. Name the repeat with the key repeat."
            )
        elif copy.agrees:
            yield Fact(
                FactKind.COPIED_TASK, (), f"{same}. If one repeats the other, name it with the key repeat.", True
            )
        else:
            cause = "and their answers are unrelated: one task's profiles were probably saved over the other's"
            yield Fact(FactKind.COPIED_TASK, (), f"{same}, {cause}.", True)
