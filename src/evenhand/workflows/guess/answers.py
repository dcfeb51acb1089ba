"""Guess the columns that hold the answers, and that say who gave each and to which task."""

import numpy as np

from evenhand.workflows.guess import spelling, structure
from evenhand.workflows.guess.attributes import may_be_attribute, varies
from evenhand.workflows.guess.draft import Draft, Guess


def guess_answers(draft: Draft, guess: Guess) -> None:
    """Give the roles of outcome, respondent, task, profile, opt-out and weights, where they are not known."""
    roles, outcome_known = draft.roles, "outcome" in draft.roles
    _outcome(draft)
    if not roles.get("independent_rows") and "respondent" not in roles:
        draft.give("respondent", _respondent(draft))
    _task(draft)
    if not outcome_known:
        guess.outcomes = _outcomes(draft.free)
        draft.free = [name for name in draft.free if name not in guess.outcomes]
    _profile_and_opt_out(draft)
    if "weights" not in roles:
        named = spelling.matching(spelling.WEIGHTS if "respondent" in roles else spelling.WEIGHTS[:1], draft.free)
        draft.give("weights", structure.find_weights(draft.table, draft.free, roles.get("respondent"), named))


def _outcomes(names: list[str]) -> list[str]:
    return [
        name for name in spelling.matching(spelling.OUTCOME, names) if not spelling.is_like(name, spelling.NO_OUTCOME)
    ]


def _outcome(draft: Draft) -> None:
    draft.give("outcome", next(iter(_outcomes(draft.free)), None))
    for marks, pattern in (("rejected", spelling.REJECTS), ("rank", spelling.RANKS)):
        if spelling.is_like(draft.roles.get("outcome", ""), pattern):
            draft.roles.setdefault("outcome_marks", marks)
    if draft.roles.get("outcome_marks") == "rank":
        draft.give("ranked", spelling.first([r"^(named|ranked)$"], draft.free))


def _respondent(draft: Draft) -> str | None:
    """A column named like the respondent, unless its few values are scattered as an attribute's are (a `job`)."""
    table = draft.table
    drawn = [
        name
        for name in draft.free
        if spelling.is_like(name, spelling.ALSO_ATTRIBUTE) and structure.is_drawn(table, name)
    ]
    names = [name for name in draft.free if name not in drawn]
    return (
        spelling.first(spelling.RESPONDENT, names)
        or structure.find_respondent(table, names)
        or structure.find_scattered_respondent(table, names)
    )


def _task(draft: Draft) -> None:
    """Choices show their tasks by having one winner in each. Other answers need a name, or a column that counts."""
    table, roles, respondent = draft.table, draft.roles, draft.roles.get("respondent")
    if "task" in roles or "profiles_per_task" in roles:
        return
    named, winners = spelling.matching(spelling.TASK, draft.free), _winners(draft)
    if winners is not None and not structure.has_one_winner(table.groups(respondent), winners):
        draft.give("task", structure.find_choice_task(table, named + draft.free, respondent, winners))
        if "task" not in roles and (size := structure.find_profiles_per_task(table, respondent, winners)):
            roles["profiles_per_task"] = size
            return
    draft.give("task", next(iter(named), None))
    if "task" not in roles and respondent and winners is None:
        counter = structure.find_counter(table, _plain(draft.free), table.codes(respondent), least=3, repeats=True)
        draft.give("task", counter if len(draft.free) > 1 else None)


def _winners(draft: Draft) -> np.ndarray | None:
    """The rows that were chosen, said yes to, or ranked first."""
    outcome = draft.roles.get("outcome")
    if outcome and draft.roles.get("outcome_marks") == "rank":
        ranks = draft.table.numbers(outcome)
        return None if ranks is None else ranks == 1
    return draft.table.flags(outcome) if outcome else None


def _profile_and_opt_out(draft: Draft) -> None:
    table, tasks, winners = draft.table, draft.tasks, _winners(draft)
    if tasks is None:
        return
    named = spelling.matching(spelling.PROFILE, draft.free)
    draft.give("profile", next((name for name in named if structure.tells_apart(table, name, tasks)), None))
    is_choice = winners is not None and structure.has_one_winner(tasks, winners)
    if (is_choice or "task" in draft.roles) and len(draft.free) > 1:
        draft.give("profile", structure.find_counter(table, _plain(draft.free), tasks, least=2, repeats=False))
    if is_choice and "profile" not in draft.roles:
        draft.give("profile", structure.find_places(table, _plain(draft.free), tasks))
    if is_choice:
        describing = [name for name in draft.free if varies(table, name, tasks) and may_be_attribute(table, name)]
        likeliest_first = spelling.matching(spelling.OPT_OUT, describing) + describing
        draft.give("opt_out", structure.find_opt_out(table, likeliest_first, tasks, describing))


def _plain(names: list[str]) -> list[str]:
    """Those that are not named like a group, whose codes may also happen to count down the rows."""
    return [name for name in names if not spelling.is_like(name, *spelling.PROTECTED, *spelling.GROUP)]
