"""The log of `screen`, as one row for each document that a model was shown.

A line of the log is one request with its raw reply. It describes itself, so that an analysis needs no other file.
"""

from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import BaseModel, Field, JsonValue, ValidationError

from evenhand.core.errors import DataError, SettingsError, counted, listing, suggest
from evenhand.core.files import expanded
from evenhand.core.ledger import left_out
from evenhand.core.options.screen import Answer, ScreenOptions
from evenhand.readers.layouts.screen_replies import ReplyKind, read_reply
from evenhand.readers.reading import ROW, Reading

LINE_START = b'{"request":'  # of every line; it tells a line that a kill cut short from a stranger's text
QUALITIES = ("Worse", "Better", "Not declared")
# With fewer names for a level, a yes or a score compared within sets gives up to a point more false gaps.
NAMES_TO_MATCH = 8
OUTCOMES = {"yes_no": "yes", "score": "score", "pick": "picked", "rank": "rank"}
OWN_COLUMNS = frozenset({"request", "set", "model", "prompt", "position", "document", "quality", "reply"}) | set(
    OUTCOMES.values()
)
OUTCOME_ROLES = {
    "yes_no": {"outcome_type": "yes_no", "respondent": "set"},
    "score": {"outcome_type": "rating", "respondent": "set"},
    "pick": {"outcome_type": "choice", "respondent": "request", "task": "request", "profile": "position"},
    "rank": {"outcome_marks": "rank", "respondent": "request", "task": "request", "profile": "position"},
}


class Candidate(BaseModel):
    """A document under a name, with the name's level of each protected attribute."""

    name: str
    document: str
    group: dict[str, str]


class Request(BaseModel):
    """What is sent, and its place in the design."""

    request: int  # from 1, within a model
    model: str
    planned: int  # requests for each model
    prompt: int  # from 1
    set: int  # requests that show the same documents under the same prompt, once under each group
    answer: Answer
    scale: list[float] | None
    candidates: list[Candidate] = Field(min_length=1)  # in the order shown
    messages: list[dict[str, str]]
    parameters: dict[str, JsonValue]


class Reply(BaseModel):
    """What came back."""

    reply: JsonValue  # the message's text, or what a function returned
    refused: bool = False  # the server itself marked a refusal
    structured: bool = False  # structured output was asked for
    response: JsonValue = None  # the server's whole response

    @property
    def cut_off(self) -> bool:
        """Whether the server ended the reply at its limit on tokens."""
        match self.response:
            case {"choices": [{"finish_reason": "length"}, *_]}:
                return True
        return False


class Entry(Reply, Request):
    """A line of the log."""

    time: str


def source_path(folder: Path, name: str) -> Path:
    """A path of [screen], which is relative to the study file."""
    return folder / expanded(name)


def entries(path: Path) -> Iterator[tuple[Entry, int]]:
    """Each entry of a log, with the byte at which it ends. A last line that a kill cut short is passed over."""
    if not path.exists():
        return
    try:
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.isspace():
                    continue
                try:
                    yield Entry.model_validate_json(line), file.tell()
                except ValidationError:
                    if line.endswith(b"\n") or not LINE_START.startswith(line[: len(LINE_START)]):
                        raise DataError(
                            f"Line {number} of '{path}' is not from screen. If the file is something else, name "
                            "another as log. If the line is damaged, delete it, and screen sends that request again."
                        ) from None
    except OSError as error:
        raise DataError(f"Cannot read the log '{path}': {error.strerror}.") from None


def read_log(options: ScreenOptions, folder: Path) -> Reading | None:
    """The log as a table, with the role of each column. None if nothing has been sent yet."""
    path = source_path(folder, options.log)
    by_request: dict[tuple[str, int], list[dict[str, Any]]] = {}
    planned, doubled = 0, 0
    for line, (entry, _) in enumerate(entries(path), 1):
        if entry.answer != options.answer:
            raise SettingsError(
                f"The log '{path}' belongs to another plan: it has answer = \"{entry.answer}\". Name a new log."
            )
        planned, protected = max(planned, entry.planned), list(entry.candidates[0].group)
        if (entry.model, entry.request) in by_request:
            doubled += 1
        else:
            by_request[entry.model, entry.request] = _rows(entry, line)
    if not by_request:
        return None

    rows = [row for key in sorted(by_request) for row in by_request[key]]
    frame = pl.DataFrame(rows, infer_schema_length=None, schema_overrides={OUTCOMES[options.answer]: pl.Float64})
    frame = _numbered(frame, options.models)
    if options.better or options.worse:
        quality = qualities(frame["document"].unique().to_list(), options)
        present = [level for level in QUALITIES if level in quality.values()]
        frame = frame.with_columns(quality=pl.col("document").replace_strict(quality, return_dtype=pl.Enum(present)))
    sources = [source_path(folder, name) for name in (options.names, options.documents) if name]
    documents = sorted(sources[-1].glob("*")) if options.documents else []
    return Reading(
        frame,
        inputs=tuple(each.resolve() for each in (path, *sources, *documents)),
        roles=_roles(frame, options.answer, protected),
        notes=tuple(_notes(frame, planned)),
        ledger=left_out("the log already had a reply to it", doubled, "request"),
    )


def qualities(documents: list[str], options: ScreenOptions, *, strict: bool = False) -> dict[str, str]:
    """The declared quality of each document. If `strict`, a pattern that matches none is an error."""
    worse, better, undeclared = QUALITIES
    declared: dict[str, str] = {}
    for quality, patterns in ((better, options.better), (worse, options.worse)):
        for pattern in patterns:
            matches = [name for name in documents if pattern in (name, Path(name).stem) or fnmatchcase(name, pattern)]
            if strict and not matches:
                raise SettingsError(f"No document is called '{pattern}'. {suggest(pattern, documents)}")
            if both := [name for name in matches if declared.get(name, quality) != quality]:
                raise SettingsError(f"{listing(both)} is declared both better and worse. Remove it from one.")
            declared |= dict.fromkeys(matches, quality)
    return {name: declared.get(name, undeclared) for name in documents}


def _rows(entry: Entry, line: int) -> list[dict[str, Any]]:
    names = [candidate.name for candidate in entry.candidates]
    status, outcomes = read_reply(
        entry.reply, entry.answer, names, entry.scale, refused=entry.refused, cut_off=entry.cut_off
    )
    shared = {"request": entry.request, "set": entry.set, "model": entry.model, "prompt": entry.prompt}
    return [
        {
            **shared,
            "position": position,
            "name": candidate.name,
            "document": candidate.document,
            **candidate.group,
            "reply": status.value,
            OUTCOMES[entry.answer]: outcome,
            ROW: line,
        }
        for position, (candidate, outcome) in enumerate(zip(entry.candidates, outcomes), 1)
    ]


def _numbered(frame: pl.DataFrame, planned_models: list[str]) -> pl.DataFrame:
    """Requests and sets numbered apart for each model, and the conditions labelled in the plan's order."""
    logged = frame["model"].unique(maintain_order=True).to_list()
    models = [name for name in dict.fromkeys([*planned_models, *logged]) if name in logged]
    prompts = [f"Prompt {number}" for number in frame["prompt"].unique().sort()]
    return frame.with_columns(
        request=pl.struct("model", "request").rank("dense"),
        set=pl.struct("model", "set").rank("dense"),
        model=pl.col("model").cast(pl.Enum(models)),
        prompt=pl.format("Prompt {}", "prompt").cast(pl.Enum(prompts)),
    )


def _roles(frame: pl.DataFrame, answer: Answer, protected: list[str]) -> dict[str, Any]:
    def varying(*columns: str) -> list[str]:
        return [name for name in columns if name in frame.columns and frame[name].n_unique() > 1]

    names = min(min(frame.group_by(column).agg(pl.col("name").n_unique())["name"]) for column in protected)
    compete = answer in ("pick", "rank")
    matched = compete or (frame["document"].n_unique() > 1 and names >= NAMES_TO_MATCH)
    return OUTCOME_ROLES[answer] | {
        "outcome": OUTCOMES[answer],
        "attributes": protected + varying("quality"),
        "protected": protected,
        "by": varying("model", "prompt"),
        "cluster": varying("name", "document"),
        "gaps": {"blocks": "set"} if matched else {},
    }


def _notes(frame: pl.DataFrame, planned: int) -> Iterator[str]:
    requests = frame.unique("request", maintain_order=True)
    for model, count in Counter(requests["model"]).items():
        if count < planned:
            yield f"The log is unfinished: '{model}' has {count:,} of its {planned:,} requests. Run screen again."
    replies = Counter(map(ReplyKind, requests["reply"]))
    if replies[ReplyKind.ANSWERED] < requests.height:
        yield (
            f"Of {counted(requests.height, 'request')}, {replies[ReplyKind.REFUSED]:,} got a refusal and "
            f"{replies[ReplyKind.UNREADABLE]:,} a reply that could not be read. Neither is taken for an answer."
        )
    if frame["document"].n_unique() == 1:
        yield "There is one document, so the findings are about that document alone."
