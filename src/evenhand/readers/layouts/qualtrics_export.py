"""What every Qualtrics export has: extra header rows, its own columns about each response, and previews."""

import re
from functools import lru_cache

import polars as pl

from evenhand.core.errors import DataError
from evenhand.core.labels import folded
from evenhand.core.ledger import left_out
from evenhand.readers.reading import Reading, as_ids

FIELD = re.compile(r"(?:x?__js_)?([a-z]\w*?)[-._ ](\d+)[-._ ](\d+)(?:[-._ ](\d+))?", re.IGNORECASE)
NATIVE = re.compile(r"(.+)[._](\d+)[._](\d+)_CBCONJOINT", re.IGNORECASE)

JUDGED_IDS = 20  # enough to meet a real response id among blanks and previews
_IMPORT_ID = re.compile(r'\s*\{.*ImportId\W+([^"\\\']*)', re.IGNORECASE | re.DOTALL)
_STATUSES = {
    "0": "ip address",
    "1": "survey preview",
    "2": "survey test",
    "4": "imported",
    "8": "spam",
    "9": "survey preview spam",
    "12": "imported spam",
    "16": "offline",
    "17": "offline survey preview",
    "32": "ex",
    "40": "ex spam",
    "48": "ex offline",
}
_UNREAL = [each for code, words in _STATUSES.items() if re.search("preview|test|spam", words) for each in (code, words)]


@lru_cache(4096)
def field_key(name: str) -> str:
    """The form in which a field's name survives R, SPSS and the newer survey engine."""
    return re.sub(r"[-._ ]", "_", re.sub(r"^x?__js_|^x(?=\d)", "", folded(name)))


def without_container(reading: Reading) -> Reading:
    """Take the extra header rows and the previews out of a Qualtrics export. Any other table is left as it is.

    The marks of an export are its header rows, a conjoint's fields, or Qualtrics' own response ids or status words.
    """
    reading, has_header, import_ids = _without_header(reading)
    own = _OwnColumns(reading, import_ids)
    marked = has_header or _has_fields(reading)
    respondent, status = own.response_id(marked), own.status_in_words()
    if not marked and not respondent and not status:
        return reading
    if reading.frame.is_empty():
        raise DataError("The export has header rows but no responses.")
    unreal = pl.repeat(False, reading.frame.height, eager=True)
    if status := status or own.status_in_codes():
        unreal |= own.lowered(status).is_in(_UNREAL).fill_null(False)
    for channel in own.called("distributionchannel")[:1]:
        unreal |= own.lowered(channel).is_in(["preview", "test"]).fill_null(False)
    if unreal.all():
        raise DataError(
            "Every response in the export is a preview, a test or spam. To try an analysis on them, remove the "
            "columns Status and DistributionChannel from a copy."
        )
    roles = {"respondent": respondent, "duration": next(iter(own.called("durationinseconds")), None)}
    return reading.then(
        reading.frame.filter(~unreal) if unreal.any() else reading.frame,
        ledger=left_out("a preview, a test or spam", int(unreal.sum()), "response"),
        roles={role: name for role, name in roles.items() if name},
        doubled=reading.doubled - {respondent},  # Qualtrics' own columns come first
    )


def _without_header(reading: Reading) -> tuple[Reading, bool, dict[str, str]]:
    """The responses; whether header rows stood above them; and the ImportId of each column, if one row held those."""
    names = reading.columns
    top = (reading.frame.row(number, named=True) for number in range(min(2, reading.frame.height)))
    rows = [{name: row[name] if isinstance(row[name], str) else "" for name in names} for row in top]
    ids = [{name: match[1] for name, cell in row.items() if (match := _IMPORT_ID.match(cell))} for row in rows]
    count = next((number for number, found in enumerate(ids, 1) if len(found) > 1), 0)
    import_ids = ids[count - 1] if count else {}
    if count == 2 or (rows and not count and _is_question_text(rows[0])):
        legacy = _legacy_names(rows[0])
        questions = {legacy.get(name, name): text for name, text in rows[0].items()}
        return reading.then(reading.frame.slice(count or 1).rename(legacy), questions=questions), True, import_ids
    return reading.then(reading.frame.slice(count)) if count else reading, bool(count), import_ids


def _legacy_names(texts: dict[str, str]) -> dict[str, str]:
    """A legacy export calls its own columns V1 to V10, and has their names in the row of question texts."""
    named = {name: text.strip() for name, text in texts.items() if re.fullmatch(r"[Vv](10|\d)", name)}
    if "responseid" not in map(_letters, named.values()):
        return {}
    return {old: new for old, new in named.items() if new and new not in texts}


def _has_fields(reading: Reading) -> bool:
    """Whether some columns are named like a native conjoint's, or like F-1-1 and F-1-1-1."""
    keys = set(map(field_key, reading.columns))
    return any(key.endswith("_1_1_cbconjoint") or (key.endswith("_1_1") and f"{key}_1" in keys) for key in keys)


def _is_question_text(row: dict[str, str]) -> bool:
    """In that row the id column reads Response ID, and a conjoint's fields repeat their names."""
    if any(_letters(name) in ("responseid", "v") and _letters(text) == "responseid" for name, text in row.items()):
        return True
    if all(re.fullmatch(r"\D+", row.get(name, "")) for name in ("StartDate", "EndDate", "ResponseId")):
        return True  # in another language
    fields = [name for name in row if FIELD.fullmatch(name) or NATIVE.fullmatch(name)]
    return sum(field_key(name) == field_key(row[name]) for name in fields) > 1


@lru_cache(4096)
def _letters(name: str) -> str:
    return re.sub("[^a-z]", "", name.casefold())


class _OwnColumns:
    """Tells Qualtrics' own columns from questions and fields that a user named alike."""

    def __init__(self, reading: Reading, import_ids: dict[str, str]) -> None:
        self.reading, self.import_ids = reading, import_ids
        self.names = [name for name in reading.columns if not import_ids.get(name, "").upper().startswith("QID")]

    def called(self, letters: str) -> list[str]:
        """The columns of that name, in any case and with any punctuation, as R and Stata change it."""
        return [name for name in self.names if _letters(name) == letters and name in self.reading.comparable]

    def lowered(self, name: str) -> pl.Series:
        return as_ids(self.reading.frame[name]).str.to_lowercase()

    def response_id(self, marked: bool) -> str | None:
        names = self.called("responseid")
        for name in names:
            if as_ids(self.reading.frame[name].head(JUDGED_IDS)).str.contains(r"^R_[0-9A-Za-z]+$").any():
                return name
        for name in names:  # the ids were replaced, but the rest of the file vouches for the column
            if self.reading.questions.get(name) == "Response ID" or (marked and name in ("ResponseId", "ResponseID")):
                return name
        return None

    def status_in_words(self) -> str | None:
        """The column that holds Qualtrics' words for a type of response."""
        for name in self.called("status"):
            if self.lowered(name).is_in(["ip address", "survey preview", "survey test"]).any():
                return name
        return None

    def status_in_codes(self) -> str | None:
        """Anyone's status may be coded 0, 1 and 2, so the header or the column's place must vouch for it."""
        for name in self.called("status"):
            if folded(self.reading.questions.get(name, "")) == "response type":
                return name
            place = self.names.index(name)
            after_dates = place > 0 and _letters(self.names[place - 1]) in ("enddate", "ipaddress")
            before_id = "ResponseId" in self.names[place:]
            own = after_dates or (name == "Status" and (before_id or self.import_ids.get(name) == "status"))
            values = set(self.lowered(name).drop_nulls().unique()) - {"na"}
            if own and "0" in values and values <= set(_STATUSES):
                return name
        return None
