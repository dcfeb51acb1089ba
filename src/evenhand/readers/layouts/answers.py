"""Which profile an answer to a choice question picks."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from evenhand.core.errors import DataError, listing
from evenhand.core.labels import TIE, folded
from evenhand.core.layouts import Answers
from evenhand.core.settings import Settings
from evenhand.readers.reading import CODE, Reading, as_text

# What an answer may mean, besides a place on the screen counted from 1.
OPT_OUT, NO_ANSWER, TIED = 0, -1, -2

_NEITHER = re.compile(
    r"\b(neither|none)\b|^(i (would )?)?abstain\b|\b(would not|wouldn't) (vote\W*$|.*\b(either|any)\b)"
)
_SIDES = {"left": 1, "right": 2, "first": 1, "second": 2, "third": 3, "fourth": 4}
_CELL_BREAK = re.compile(r"[\n\r\t|]|\s{2,}")


@dataclass(frozen=True)
class Question:
    """A question that shows the profiles of a task."""

    column: str
    task: int
    order: tuple[int, ...]  # the profiles, in screen order
    repeat: bool = False
    passages: tuple[str, ...] = ()  # its text before each profile's first level, and after the last level of all
    codes: tuple[str, ...] = ()  # what the column names call the profiles, in screen order
    labels: tuple[str, ...] = ()  # and the labels of those codes


def no_answers(missing: Sequence[str]) -> set[str]:
    """The folded answers that stand for none: those declared, and what R writes for a blank."""
    return {"na", *map(folded, missing)}


def given_answers(reading: Reading, column: str, keys: Answers, settings: Settings) -> pl.Series:
    """A question's answers as text, null where they, or the codes behind them, stand for no answer."""
    given = reading.text(column)
    missing = no_answers(settings.missing) - set(map(folded, keys.answers))
    blank = given.is_in([answer for answer in given.drop_nulls().unique() if folded(answer) in missing])
    if (codes := reading.frame.get_column(CODE + column, default=None)) is not None:
        blank |= as_text(codes).is_in(list(missing))
    return given.set(blank.fill_null(False), None)


def picked_places(
    reading: Reading, choices: Sequence[Question], keys: Answers, section: str, settings: Settings
) -> tuple[np.ndarray, list[str]]:
    """What each respondent picked in each question, shape (questions, respondents); and a note on what means what."""
    picks, meanings = [], defaultdict(list)
    for question in choices:
        given = given_answers(reading, question.column, keys, settings)
        answers = given.drop_nulls().unique().sort()
        places = _place_answers(set(map(folded, answers)), question, keys, section)
        mapping = {answer: places[folded(answer)] for answer in answers}
        picks.append(given.replace_strict(mapping, default=NO_ANSWER, return_dtype=pl.Int16).to_numpy())
        for answer, place in mapping.items():
            meanings[answer, place].append(question.column)
    return np.array(picks), [_describe(meanings, section)] if meanings else []


def _describe(meanings: Mapping[tuple[str, int], list[str]], section: str) -> str:
    """Which answer means which profile. An answer with two meanings names the questions of each."""
    senses, parts = Counter(answer for answer, _ in meanings), defaultdict(list)
    for (answer, place), columns in sorted(meanings.items()):
        parts[place].append(listing([answer]) + (f" in {', '.join(columns)}" if senses[answer] > 1 else ""))
    special = {OPT_OUT: "no profile", TIED: "a tie"}
    order = sorted(parts, key=lambda place: (place in special, abs(place)))
    said = "; ".join(f"{' or '.join(parts[place])} is {special.get(place, f'profile {place}')}" for place in order)
    return f"Answers, with profiles counted in screen order: {said}. If not, set answers under [{section}]."


def _place_answers(answers: Collection[str], question: Question, keys: Answers, section: str) -> dict[str, int]:
    """What each folded answer means: a place on the screen, `OPT_OUT` or `TIED`.

    The answers that `keys` list decide; else the captions of the profiles; else the answers' own numbers or letters.
    """
    listed = {folded(answer): i % len(question.order) + 1 for i, answer in enumerate(keys.answers)}
    special = {answer: meaning for answer in answers if (meaning := without_pick(answer, keys)) is not None}
    picks = sorted(answer for answer in answers if answer not in special)
    if listed and not question.repeat:
        places = listed
    else:  # a repeat may carry its captions along when it swaps the profiles
        places = _by_caption(picks, question) or listed or recognised(picks, question)
    if unknown := [answer for answer in picks if answer not in places]:
        raise DataError(
            f"Cannot tell which profile the answers {listing(unknown)} pick in column '{question.column}'. Under "
            f'[{section}], list the answer for each profile in screen order as answers = ["...", "..."], any that '
            'pick none as opt_out = ["..."], and any that mean a tie as tie = ["..."]. A code for no answer goes in '
            'missing = ["..."], at the top of the study file.'
        )
    return {answer: special[answer] if answer in special else places[answer] for answer in answers}


def without_pick(answer: str, keys: Answers) -> int | None:
    """`OPT_OUT` or `TIED`, if that is what a folded answer means by the user's lists or by its own words."""
    for listed, meaning in ((keys.tie, TIED), (keys.opt_out, OPT_OUT), (keys.answers, None)):
        if answer in map(folded, listed):
            return meaning
    if answer in TIE:
        return TIED
    return OPT_OUT if _NEITHER.search(answer) else None


def recognised(answers: Sequence[str], question: Question) -> dict[str, int]:
    """The place that each folded answer picks, as far as the evidence shows it without conflict."""
    if places := _by_caption(answers, question):
        return places
    codes = [folded(code) for code in question.codes]
    if "0" in codes and all(answer.isdecimal() for answer in answers):
        return {}  # profiles counted from 0: is 1 the first or the second?
    named = {code: place for place, code in enumerate(codes, 1)}
    named |= {folded(label): place for place, label in enumerate(question.labels, 1)}
    if set(answers) <= set(named) or (codes and set(codes) <= set(answers)):
        return named
    places = _by_name(answers, len(question.order))
    return {} if _contradicted(places, question) else places


def _cells(question: Question) -> list[str]:
    """The lines and table cells of a question's text, folded."""
    cells = (folded(cell).strip(" :") for passage in question.passages for cell in _CELL_BREAK.split(passage))
    return [cell for cell in cells if cell]


def _by_caption(answers: Sequence[str], question: Question) -> dict[str, int]:
    """A caption is an answer on a line or in a table cell of its own, which a mention in a sentence never is."""
    profiles = len(question.order)
    captions = [cell for cell in _cells(question) if cell in answers and not cell.isdecimal()]
    order = list(dict.fromkeys(captions))
    if len(order) != profiles or captions != order * (len(captions) // profiles):
        return {}
    return {answer: place for place, answer in enumerate(order, 1)}


def _by_name(answers: Sequence[str], profiles: int) -> dict[str, int]:
    """Codes 1 to J, or names that end in a number or letter, which may run on across tasks (Candidate 3 and 4)."""
    numbers, stems = {}, set()
    for answer in answers:
        stem, _, end = answer.replace("_", " ").rpartition(" ")
        side = [_SIDES[word] for word in answer.split() if word in _SIDES]
        if end.isdecimal():
            numbers[answer] = int(end)
        elif re.fullmatch("[a-z]", end):
            numbers[answer] = ord(end) - ord("a") + 1
        elif len(side) == 1:
            numbers[answer], stem = side[0], ""
        stems.add(stem)
    rounds = {(number - 1) // profiles for number in numbers.values()}
    if len(stems) != 1 or len(rounds) != 1 or min(rounds) < 0:
        return {}
    if stems == {""} and rounds != {0}:  # bare codes past J were recoded, and need not follow the screen
        return {}
    return {answer: (number - 1) % profiles + 1 for answer, number in numbers.items()}


def _contradicted(places: dict[str, int], question: Question) -> bool:
    """Whether the question's text suggests another order than the answers' names do."""
    profiles = len(question.order)
    titles = defaultdict(list)  # by their first word
    for cell in dict.fromkeys(_cells(question)):
        if match := re.fullmatch(r"(\w+ )?(?:\d+|[a-z])", cell):
            titles[match[1]].append(cell)
    orders = [list(_by_name(alike, profiles).values()) for alike in titles.values()]
    if any(order != sorted(order) for order in orders):  # "Candidate B" stands first, so the code 1 could mean either
        return True
    named = [answer for answer in places if len(answer) > 1 and not answer.isdecimal()]
    patterns = {answer: rf"(?<!\w){re.escape(answer)}(?!\w)" for answer in named}
    passages = [folded(passage) for passage in question.passages]
    for place, passage in enumerate(passages[1:profiles], 2):  # what introduces each later profile
        mentioned = [answer for answer in named if re.search(patterns[answer], passage)]
        if len(mentioned) == 1 and places[mentioned[0]] != place:
            return True
    return any(
        re.search(rf"{patterns[later]}\s+{patterns[earlier]}", passage)  # a table's heading run into one line
        for passage in passages[:1]
        for earlier in named
        for later in named
        if places[earlier] < places[later]
    )
