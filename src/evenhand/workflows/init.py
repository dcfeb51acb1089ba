"""Draft a study file from a data file."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from textwrap import shorten
from typing import Any

import tomli_w

from evenhand.core.errors import EvenhandError, SettingsError, listing
from evenhand.core.files import PathLike, create, expanded
from evenhand.core.labels import clean
from evenhand.core.settings import Settings
from evenhand.core.signatures import spell_out
from evenhand.readers.read import read
from evenhand.readers.reading import Reading
from evenhand.study.columns import Columns
from evenhand.study.randomisation import opt_out
from evenhand.study.study import Study
from evenhand.workflows.guess.draft import Guess
from evenhand.workflows.guess.roles import guess_ballots, guess_roles

CONFIRM = "CONFIRM"
MOST_RULES = 8  # a design has a few restrictions; more suggest a column that was never randomised


def init(data: PathLike, *, out: PathLike | None = None, **keys: Any) -> Path:
    """Write a commented study file with the roles, levels and restrictions that the data suggest. Returns its path.

    Guesses are marked CONFIRM. An existing file is never replaced. Give the keys that you already know.

    Parameters
    ----------
    out
        Default: study.toml in the current folder.
    **keys
    """
    target, given = expanded(out or "study.toml"), Settings.parse(keys)
    if target.suffix.lower() != ".toml":
        raise SettingsError(f"A study file's name must end in .toml, unlike '{target.name}'.")
    if target.exists():
        raise EvenhandError(f"'{target}' already exists, and is never replaced. Choose another name with --out.")
    lines = _draft(expanded(data), given, target.parent)
    create(target, "".join(f"{clean(line)}\n" for line in lines).encode())
    return target


def _draft(data: Path, given: Settings, folder: Path) -> list[str]:
    """The lines of a study file that will stand in `folder`."""
    reading, guessed = read(data, given, Path()), dict[str, Any]()
    if not (reading.roles or given.wide or given.outcome) and (ballots := guess_ballots(reading)):
        guessed["ballots"] = ballots
        reading = read(data, given.updated(guessed), Path())
    known = {**reading.roles, **guessed, **given.given()}
    guess = guess_roles(Columns(reading, given), known)
    guessed |= guess.keys
    stated = given.model_dump(exclude_unset=True, exclude_none=True)
    if given.join:
        stated["join"]["data"] = Path(os.path.relpath(given.join.data, folder)).as_posix()
    lines = [
        f"# Drafted from the data. Check each line marked {CONFIRM}.",
        *(f"# {note}" for note in reading.notes),
        _line("data", Path(os.path.relpath(data, folder)).as_posix()),
        *(f"{_line(key, value)}  # {CONFIRM}" for key, value in guessed.items() if not isinstance(value, dict)),
        *_hints(reading, given, known | guessed, guess),
        *tomli_w.dumps(stated).splitlines(),
    ]
    for section, own in guessed.items():
        if isinstance(own, dict):
            remark = "" if own else ": this section marks the study as an audit, and needs no keys"
            lines += ["", f"[{section}]  # {CONFIRM}{remark}", *(_line(*each) for each in own.items())]
    try:
        lines += _tables(Study(data, **given.given(), **guessed))
    except EvenhandError as error:
        lines += ["", f"# {CONFIRM}: this draft does not run yet. {error}"]
    return lines


def _hints(reading: Reading, given: Settings, settled: dict[str, Any], guess: Guess) -> Iterator[str]:
    """Keys that are left as comments."""
    if guess.outcomes:
        yield f"# {CONFIRM}: taken for other outcomes, and not for attributes: {listing(guess.outcomes, 20)}."
    if guess.finer:
        yield f"# Not among the attributes, since each fixes the level of one that is: {listing(guess.finer, 20)}."
    if isinstance(cluster := guess.keys.get("cluster"), list):
        yield f"# '{cluster[-1]}' is a cluster, since its values are a sample of those that could signal each group."
    for role in ("outcome", "respondent"):
        if role not in settled and not (role == "respondent" and given.independent_rows):
            yield f'# {role} = ""  # {CONFIRM}: not found; name this column'
    for key, value in reading.roles.items():
        if key not in given.model_fields_set and not isinstance(value, dict):
            yield f"# {_line(key, value)}  # from the file's layout"
    if "outcome_marks" not in settled:
        yield f'# outcome_marks = "rejected"  # {CONFIRM}: if a 1 marks the loser; "rank" if 1 is best'
    if guess.conditions and not given.by:
        yield f"# {_line('by', guess.conditions)}  # possible conditions or subgroups: keep the few that you need"
        for name in guess.conditions:
            if (question := reading.questions.get(name, name)) != name:
                yield f"#   {name}: {shorten(question, 100)}"
    if guess.traits and not given.traits:
        yield f"# {_line('traits', guess.traits)}  # respondents' columns that may explain who discriminates"


def _tables(study: Study) -> Iterator[str]:
    if not study.settings.levels and study.sample.factors:
        yield from ["", f"[levels]  # {CONFIRM}: the first level is the reference"]
        yield from (_line(factor.name, list(factor.levels)) for factor in study.sample.factors)
    drawn = study.sample.randomisation
    if study.sample.opt_out is not None and not study.settings.opt_out:
        yield from ["", f"# {CONFIRM}: {opt_out.NOTE}"]
    if drawn.fixed_set and "design" not in study.settings.model_fields_set:
        yield from ["", f"[design]  # {CONFIRM}: the same {drawn.fixed_set.size:,} {drawn.fixed_set.unit}s recur"]
        yield '# profiles = "fresh"  # if they were drawn afresh all the same'
    rules = drawn.found_rules
    if len(rules) > MOST_RULES:
        names = listing(dict.fromkeys(name for rule in rules for name in rule), 20)
        yield from ["", f"# {CONFIRM}: many levels of {names} never meet. Were they all randomised?"]
        return
    for rule in rules:
        yield from [
            "",
            f"[[never_together]]  # {CONFIRM}: absent far beyond chance",
            *(_line(*each) for each in rule.items()),
        ]


def _line(key: str, value: object) -> str:
    """JSON's strings and lists are also TOML's."""
    name = key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else json.dumps(key, ensure_ascii=False)
    return f"{name} = {json.dumps(value, ensure_ascii=False)}"


spell_out(init, Settings, without={"data"})
