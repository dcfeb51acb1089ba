"""Which question of a Qualtrics export belongs to which task."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from evenhand.core.errors import DataError, SettingsError, listing
from evenhand.core.labels import folded, natural_order
from evenhand.core.layouts import Qualtrics
from evenhand.core.settings import Settings
from evenhand.readers.layouts.answers import Question, given_answers, recognised, without_pick
from evenhand.readers.layouts.qualtrics_export import field_key
from evenhand.readers.layouts.unfold import Layout
from evenhand.readers.reading import Reading

Ratings = dict[tuple[int, int], str]  # the column for each task and profile
USUAL_SHARE = 0.8  # of a task's most answered question; a repeat that is put to only some respondents has less

_PLACEHOLDER = re.compile(r"\[Field-([^\]]+)\]|\$\{e://Field/([^}]+)\}", re.IGNORECASE)
_NO_ANSWER = re.compile(r"_DO(_|$)|_TEXT$|click|page.?submit", re.IGNORECASE)
# A question in a loop: 3_Q5, to which R and SPSS prefix a character; or Q5(3) in a legacy export.
_LOOPED = re.compile(r"[XA@]?(?P<loop>\d+)_(?P<name>.+)|(?P<old_name>.+?) ?\((?P<old_loop>\d+)\)", re.IGNORECASE)
_LOOP_FIELD = re.compile(r"\[Field-\d+\]|lm://|CurrentLoopNumber")


def with_questions(reading: Reading, layout: Layout, keys: Qualtrics, settings: Settings) -> tuple[Layout, list[str]]:
    """Add the choice and rating questions: those that `keys` list, or else those that the header shows.

    Also returns the mapping in words, for the user to check.
    """
    shown, loops = _displayed(reading, layout), _loops(reading, layout.tasks)
    candidates = _rating_candidates(reading, shown, len(layout.profiles))
    ratings = _listed_ratings(reading, layout, keys, loops) or _only_ratings(candidates, layout)
    rating_columns = {*ratings.values(), *(column for columns in candidates.values() for column in columns)}
    tables = [q for q in shown.values() if len(q.order) == len(layout.profiles) and q.column not in rating_columns]
    tables = [question for question in tables if question.column not in map(reading.name, keys.repeats)]

    if keys.choices:
        names = [column for name in keys.choices for column in _unlooped(name, loops)]
        choices = [_listed(reading, layout, shown, name, task) for task, name in enumerate(names, layout.tasks[0])]
    elif keys.ratings:
        choices = []
    else:
        choices = _shown_choices(reading, tables, layout, settings) or _native_choices(reading, layout)
        choices = choices or _looped_choices(reading, layout, loops, settings)
        if [question.task for question in choices] != layout.tasks and (choices or not ratings):
            raise SettingsError(_request(layout, shown, loops))
    if not ratings and folded(settings.outcome or "") == "rating":
        raise SettingsError(
            "The header does not show one rating of each profile. List the questions under [qualtrics], as "
            "ratings = [...] by task and then by profile."
        )

    if stray := set(keys.swapped) - set(keys.repeats):
        raise SettingsError(f"swapped lists {listing(stray)}, which repeats does not. Add it to repeats.")
    if keys.repeats and not choices:
        raise SettingsError("A repeat repeats a choice. List the choices under [qualtrics], or remove repeats.")
    repeats = [_listed(reading, layout, shown, name, task, name in keys.swapped) for name, task in keys.repeats.items()]
    repeats = repeats or _shown_repeats(reading, tables, choices, settings, keys)
    layout = replace(layout, choices=choices + [replace(each, repeat=True) for each in repeats], ratings=ratings)
    return layout, _describe(layout, [question for question in tables if question not in choices + repeats])


def _describe(layout: Layout, unused: list[Question]) -> list[str]:
    parts = [
        f"{q.column} {'repeats' if q.repeat else 'is'} task {q.task}"
        + (" with the profiles swapped" if list(q.order) != sorted(q.order) else "")
        for q in layout.choices
    ]
    parts += [f"{column} rates profile {p} of task {t}" for (t, p), column in layout.ratings.items()]
    if unasked := sorted(set(layout.tasks) - {q.task for q in layout.choices} - {t for t, _ in layout.ratings}):
        parts.append(f"tasks {listing(unasked)} have no question and are not used")
    if unused:
        parts.append(f"{listing(q.column for q in unused)} also show a task, but are not used unless listed")
    return [f"Qualtrics questions: {'; '.join(parts)}."]


def _request(layout: Layout, shown: Mapping[str, Question], loops: Mapping[str, list[str]]) -> str:
    """Ask for the questions, and name the likely ones."""
    first = {question.task: question.column for question in reversed(list(shown.values()))}
    likely = [first[task] for task in layout.tasks] if len(first) == len(layout.tasks) else list(loops)[:1]
    cause = " (SPSS, Stata and legacy exports cut long questions short)" if shown else ""
    return (
        f"The header does not show which questions hold the answers to the {len(layout.tasks)} tasks{cause}. List "
        f"them in task order under [qualtrics], as choices = {json.dumps(likely or ['Q5', 'Q7'])} if those are the "
        "picks, or as ratings = [...] by task and then by profile."
    )


def _displayed(reading: Reading, layout: Layout) -> dict[str, Question]:
    """Questions whose text holds the fields of exactly one task, with its profiles in screen order."""
    slots = {field_key(column): slot for slot, column in layout.levels.items()}
    found = {}
    for column, text in reading.questions.items():
        passages, order, tasks, start = [], [], set(), 0
        for match in _PLACEHOLDER.finditer(text):
            if slot := slots.get(field_key(match[1] or match[2])):
                if slot[1] not in order:
                    order.append(slot[1])
                    passages.append(text[start : match.start()])
                tasks.add(slot[0])
                start = match.end()
        if len(tasks) == 1 and not _NO_ANSWER.search(column):
            wording = tuple(_PLACEHOLDER.sub("\t", passage) for passage in [*passages, text[start:]])
            found[column] = Question(column, tasks.pop(), tuple(order), passages=wording)
    return found


def _loops(reading: Reading, tasks: list[int]) -> dict[str, list[str]]:
    """The columns of each question that Loop & Merge asked once for every task."""
    found: dict[str, dict[int, str]] = defaultdict(dict)
    for column in reading.columns:
        if (match := _LOOPED.fullmatch(column)) and not _NO_ANSWER.search(column):
            found[match["name"] or match["old_name"]][int(match["loop"] or match["old_loop"])] = column
    return {name: [columns[task] for task in tasks] for name, columns in found.items() if sorted(columns) == tasks}


def _unlooped(name: str, loops: Mapping[str, list[str]]) -> list[str]:
    return next((columns for looped, columns in loops.items() if folded(looped) == folded(name)), [name])


def _listed(
    reading: Reading, layout: Layout, shown: Mapping[str, Question], name: str, task: int, swapped: bool = False
) -> Question:
    """A question that the user gave to a task. Its text, even if cut short, still says which profile came first."""
    column = reading.name(name)
    seen = shown.get(column)
    if task not in layout.tasks or (seen and seen.task != task):
        found = f"it shows task {seen.task}" if seen else f"the export has {len(layout.tasks)} tasks"
        raise SettingsError(f"[qualtrics] gives question '{name}' to task {task}, but {found}. Correct the list.")
    order = layout.profiles[::-1] if swapped else layout.profiles
    if not seen:
        return Question(column, task, tuple(order), passages=(reading.questions.get(column, ""),))
    if swapped and seen.order[0] != order[0]:
        raise SettingsError(f"swapped lists '{name}', which shows profile {seen.order[0]} first. Correct the list.")
    return replace(seen, order=tuple(dict.fromkeys([*seen.order, *order])))


def _listed_ratings(reading: Reading, layout: Layout, keys: Qualtrics, loops: Mapping[str, list[str]]) -> Ratings:
    slots = [(task, profile) for task in layout.tasks for profile in layout.profiles]
    names = keys.ratings
    if len(names) == len(layout.profiles):  # one question for each profile, if they loop
        names = [column for task in zip(*(_unlooped(name, loops) for name in names)) for column in task]
    if names and len(names) != len(slots):
        raise SettingsError(f"ratings lists {len(names)} questions, but there are {len(slots)} profiles to rate.")
    return dict(zip(slots, map(reading.name, names)))


def _rating_candidates(
    reading: Reading, shown: Mapping[str, Question], profiles: int
) -> dict[tuple[int, int], list[str]]:
    """Questions that show one profile, and matrix questions whose rows are named after the profiles."""
    candidates, matrices = defaultdict(list), defaultdict(list)
    for question in shown.values():
        if len(question.order) == 1:
            candidates[question.task, question.order[0]].append(question.column)
        elif len(question.order) == profiles and (match := re.fullmatch(r"(.+)_\d+", question.column)):
            matrices[match[1], question.task].append(question)
    for rows in matrices.values():
        titles = [folded(reading.questions[row.column].rpartition(" - ")[2]) for row in rows]
        places = recognised(titles, rows[0])
        if sorted(places.get(title, 0) for title in titles) == list(range(1, profiles + 1)):
            for row, title in zip(rows, titles):
                candidates[row.task, row.order[places[title] - 1]].append(row.column)
    return candidates


def _only_ratings(candidates: Mapping[tuple[int, int], list[str]], layout: Layout) -> Ratings:
    """The ratings, if every profile has just one. A choice whose text was cut short shows only its first profile."""
    slots = [(task, profile) for task in layout.tasks for profile in layout.profiles]
    if any(len(candidates.get(slot, ())) != 1 for slot in slots):
        return {}
    return {slot: candidates[slot][0] for slot in slots}


def _shown_choices(reading: Reading, tables: list[Question], layout: Layout, settings: Settings) -> list[Question]:
    """Each task's first question among those that were put to nearly all. Any rival must be a repeat or a follow-up."""
    counts = {q.column: given_answers(reading, q.column, layout.keys, settings).count() for q in tables}
    first = {}
    for task in sorted({question.task for question in tables}):
        own = [question for question in tables if question.task == task]
        most = max(counts[question.column] for question in own)
        usual = [question for question in own if counts[question.column] >= USUAL_SHARE * most]
        first[task] = min(usual, key=lambda question: list(question.order) != layout.profiles)
    choices = list(first.values())
    rivals = [q for q in tables if q not in choices and not _repeats(q, first[q.task])]
    place = {name: i for i, name in enumerate(reading.columns)}
    follow_ups = all(place[rival.column] > place[choice.column] for rival in rivals for choice in choices)
    if rivals and (not follow_ups or len({rival.task for rival in rivals}) == len(first)):
        raise SettingsError(
            f"The questions '{first[rivals[0].task].column}' and '{rivals[0].column}' both show task {rivals[0].task}. "
            f"List the choice questions in task order under [qualtrics], as choices = "
            f"{json.dumps([question.column for question in choices])}, or the ratings by task and then by profile."
        )
    return choices


def _repeats(question: Question, original: Question) -> bool:
    """Whether a question asks the same again: it swaps the sides, or it has the same words."""
    words, earlier = (set(re.findall(r"[^\W\d]{2,}", folded(" ".join(q.passages)))) for q in (question, original))
    return question.order != original.order or words == earlier


def _shown_repeats(
    reading: Reading, tables: list[Question], choices: list[Question], settings: Settings, keys: Qualtrics
) -> list[Question]:
    """Questions that ask a task again, of respondents who had answered it."""
    first = {question.task: question for question in choices}
    repeats = [q for q in tables if q.task in first and q not in choices and _repeats(q, first[q.task])]
    for repeat in repeats:
        original = first[repeat.task].column
        if _LOOPED.fullmatch(original) and _LOOPED.fullmatch(repeat.column):
            raise DataError(
                f"The loops '{original}' and '{repeat.column}' show the same fields, which hold one set of profiles. "
                "If each loop drew new ones, the survey overwrote them, and the export cannot say what was shown."
            )
        again, before = (
            given_answers(reading, name, keys, settings).is_not_null() for name in (repeat.column, original)
        )
        if (again & before).sum() < again.sum() / 2:  # most who answered it never saw the original
            raise SettingsError(
                f"The questions '{original}' and '{repeat.column}' show task {repeat.task} to different respondents, "
                "so neither repeats the other. Save each arm as a file of its own, and stack them under data."
            )
    return repeats


def _native_choices(reading: Reading, layout: Layout) -> list[Question]:
    """Qualtrics' own conjoint calls its questions C1, C2 and so on."""
    columns = {name.upper(): name for name in reading.columns}
    if not next(iter(layout.levels.values())).upper().endswith("_CBCONJOINT"):
        return []
    return [Question(columns[f"C{t}"], t, tuple(layout.profiles)) for t in layout.tasks if f"C{t}" in columns]


def _looped_choices(
    reading: Reading, layout: Layout, loops: Mapping[str, Sequence[str]], settings: Settings
) -> list[Question]:
    """The one looped question whose answers pick profiles. Bare codes count only if its text draws on the loop."""
    found = []
    for columns in loops.values():
        texts = [reading.questions.get(column, "") for column in columns]
        questions = [
            Question(column, task, tuple(layout.profiles), passages=(_PLACEHOLDER.sub("\t", text),))
            for column, task, text in zip(columns, layout.tasks, texts)
        ]
        given = given_answers(reading, columns[0], layout.keys, settings).drop_nulls().unique()
        answers = natural_order(set(map(folded, given)))
        picks = [answer for answer in answers if without_pick(answer, layout.keys) is None]
        understood = set(picks) <= set(map(folded, layout.keys.answers)) or bool(recognised(picks, questions[0]))
        named = not all(answer.isdecimal() for answer in picks)
        if picks and understood and (named or _LOOP_FIELD.search(texts[0])):
            found.append(questions)
    return found[0] if len(found) == 1 else []
