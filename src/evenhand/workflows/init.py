"""Draft a study file from a data file."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from evenhand.analyses.restrictions import undeclared_rules
from evenhand.core.errors import DataError, EvenhandError, SettingsError
from evenhand.core.files import PathLike, create
from evenhand.core.settings import Settings
from evenhand.numerics.design import cross
from evenhand.readers.read import read
from evenhand.readers.reading import identifying
from evenhand.study.columns import Columns
from evenhand.study.study import Study

CONFIRM = "CONFIRM"
MOST_LEVELS, MOST_CONDITION_LEVELS = 40, 8
# For each role, the patterns of names to try, the surest first.
NAMES = {
    "outcome": (r"chos|choice|select|callback|voted|responded|picked|^won$|^y$|outcome", r"^top$|hired|rating|score"),
    "respondent": (
        r"^resp.*id$|^respondent$|^(case|res|subject|participant|worker)_?id$|^id$",
        r"^(voter|run|offer|vacancy|job|ad)$|ad_id$|^respcode",
    ),
    "task": (r"^task|contest|^pair|ballot|^obs_?id|^(choice_?)?set$|^round$|^trial$",),
    "profile": (r"^(profile|alt|alternative|position|side|concept)$",),
    "weights": (r"^(survey_?)?(weights?|wt|wgt)$",),
}


def init(data: PathLike, *, out: PathLike | None = None, **keys: Any) -> Path:
    """Write a commented study file with the roles, levels and restrictions that the data suggest. Returns its path.

    Guesses are marked CONFIRM. An existing file is never replaced.

    Parameters
    ----------
    out
        Default: study.toml in the current folder.
    **keys
        Keys that you already know, such as ``respondent`` or ``sheet``.
    """
    target, given = Path(out or "study.toml"), Settings.parse(keys)
    if target.suffix.lower() != ".toml":
        raise SettingsError(f"A study file's name must end in .toml, unlike '{target.name}'.")
    if target.exists():
        raise EvenhandError(f"'{target}' already exists, and is never replaced. Choose another name with --out.")
    reading = read(data, given, Path())
    columns, known = Columns(reading, given), {**reading.roles, **given.given()}
    guessed, conditions = _guess(columns, known)
    lines = [
        f"# Drafted from the data. Check each line marked {CONFIRM}.",
        *(f"# {note}" for note in reading.notes),
        _line("data", Path(os.path.relpath(data, target.parent)).as_posix()),
        *(f"{_line(key, value)}  # {CONFIRM}" for key, value in guessed.items()),
        *(
            f'# {role} = ""  # {CONFIRM}: not found; name this column'
            for role in ("outcome", "respondent")
            if role not in known | guessed
        ),
        *(
            f"# {_line(key, value)}  # from the file's layout"
            for key, value in reading.roles.items()
            if key not in given.model_fields_set and not isinstance(value, dict)
        ),
    ]
    if "outcome_marks" not in known:
        lines.append(f'# outcome_marks = "rejected"  # {CONFIRM}: if a 1 marks the loser; "rank" if 1 is best')
    if conditions and not given.by:
        lines.append(f"# {_line('by', conditions)}  # possible conditions or subgroups: keep the few that you need")
    stated = given.model_dump(exclude_unset=True, exclude_none=True)
    if given.join:
        stated["join"]["data"] = Path(os.path.relpath(given.join.data, target.parent)).as_posix()
    try:
        tables = list(_tables(Study(data, **given.given(), **guessed)))
    except EvenhandError as error:
        tables = ["", f"# {CONFIRM}: this draft does not run yet. {' '.join(str(error).split())}"]
    create(target, "\n".join([*lines, *tomli_w.dumps(stated).splitlines(), *tables, ""]).encode())
    return target


def _guess(columns: Columns, known: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Roles by the columns' names; attributes as what varies within a task, and conditions as what does not."""
    reading, roles = columns.reading, dict[str, Any]()
    taken = {columns.name(value) for key, value in known.items() if key in (*NAMES, "repeat", "opt_out", "ranked")}
    free = [
        name
        for name in reading.columns
        if name not in taken | reading.doubled | reading.private | {*known.get("by", ())}
    ]
    for role, patterns in NAMES.items():
        matches = [name for pattern in patterns for name in free if re.search(pattern, name, re.IGNORECASE)]
        if matches and role not in known and not (role == "respondent" and known.get("independent_rows")):
            roles[role] = matches[0]
            free = [name for name in free if name not in (matches if role == "outcome" else matches[:1])]
    sets = [columns.distinct(name)[0] + 1 for role in ("respondent", "task") if (name := (known | roles).get(role))]
    task = cross(*sets) if sets else None
    attributes, numeric, conditions = [], [], []
    for name in free:
        codes = columns.distinct(name)[0] + 1
        count = len(np.unique(codes))
        varies = task is None or task.max() + 1 == len(task) or cross(task, codes).max() > task.max()
        if varies and count > MOST_LEVELS and _is_quantity(columns, name, count):
            numeric.append(name)
        if varies and (1 < count <= MOST_LEVELS or name in numeric):
            attributes.append(name)
        elif 1 < count <= MOST_CONDITION_LEVELS and not identifying(name) and not name.endswith("(row)"):
            conditions.append(name)
    if "attributes" not in known:
        roles |= {"attributes": attributes} | ({"numeric": numeric} if numeric and "numeric" not in known else {})
    return roles, conditions


def _is_quantity(columns: Columns, name: str, count: int) -> bool:
    """Numbers that are not ids: fractional, or with many rows to a value."""
    try:
        values = columns.numbers(name)
    except DataError:
        return False
    return bool((values % 1 > 0).any()) or count < min(200, len(values) / 10)


def _tables(study: Study) -> Iterator[str]:
    if not study.settings.levels:
        yield from ["", f"[levels]  # {CONFIRM}: the first level is the reference"]
        yield from (_line(factor.name, list(factor.levels)) for factor in study.sample.factors)
    for rule in undeclared_rules(study.sample):
        yield from [
            "",
            f"[[never_together]]  # {CONFIRM}: absent far beyond chance",
            *(_line(*each) for each in rule.items()),
        ]


def _line(key: str, value: object) -> str:
    """JSON's strings and lists are also TOML's."""
    name = key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else json.dumps(key, ensure_ascii=False)
    return f"{name} = {json.dumps(value, ensure_ascii=False)}"
