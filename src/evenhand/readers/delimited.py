"""CSV and its relatives, with every cell as text.

A regular file in UTF-8 goes straight to polars. Any other is first rewritten as one, or refused at its faulty row.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import polars as pl

from evenhand.core.errors import DataError, counted
from evenhand.readers.grids import HEAD, below_header, header_row
from evenhand.readers.reading import Reading
from evenhand.readers.sources import File

SEPARATORS = ",;\t|"
HEAD_BYTES = 2**21  # enough for the header rows of an export with thousands of questions
# Other code pages are left to `encoding`: a few accents among codes and numbers cannot tell them from the Western one.
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")

_QUOTED = rb'(?<![^,;\t| \r\n])"(?:[^"]++|"")*+"'  # a mark inside a cell, as in 5'10", opens no quotation
_GARBLED = re.compile("Ã[¡-¿]")  # how Windows-1252 shows an accented letter of UTF-8; no word has these pairs
_RECORD = re.compile(rb'(?:%s|[^"\r\n]++|")++' % _QUOTED)


@dataclass(frozen=True)
class _Dialect:
    separator: str
    width: int  # cells in the usual record
    line_end: str
    spaced: bool  # a space may stand between a separator and a quoted cell


def read_text(file: File, encoding: str | None) -> Reading:
    """Read a text file whose cells are parted by commas, semicolons, tabs, bars or spaces."""
    notes: list[str] = []
    dialect = _dialect(file)
    # UTF-16 can pass for UTF-8 that is full of zero bytes.
    grid = None if encoding or b"\0" in file.read(2) else _regular_grid(file, dialect)
    if grid is None:
        file, notes = _in_utf8(file, encoding)
        dialect = _dialect(file)
        grid = _regular_grid(file, dialect)
    if grid is None:
        grid, remarks = _irregular_grid(file, dialect)
        notes += remarks
    reading = below_header(grid, file.name)
    return reading.then(reading.frame, *notes, semicolons=dialect.separator == ";")


def _in_utf8(file: File, encoding: str | None) -> tuple[File, list[str]]:
    """The file in UTF-8, and a note if its encoding had to be inferred."""
    import chardet

    raw = file.read()
    used = encoding or chardet.detect(raw, max_bytes=max(1, len(raw)), include_encodings=ENCODINGS)["encoding"]
    if used is None:
        raise DataError(f"'{file.name}' is not text. If it is a workbook or an archive, end its name in .xlsx or .zip.")
    try:
        text = raw.decode(used).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise DataError(f"Cannot read '{file.name}' as text ({error}). Set encoding to the file's encoding.") from None
    decoded = File(file.name, text.encode())
    if encoding or used.lower().startswith(("utf", "ascii")):
        return decoded, []
    _refuse_garbled_letters(text, file.name, used)
    return decoded, [f"Read '{file.name}' as {used}. If its letters look wrong, set encoding."]


def _refuse_garbled_letters(text: str, file_name: str, encoding: str) -> None:
    """Parts that were pasted together in two encodings would make two levels of one label."""
    if letter := _GARBLED.search(text):
        line = text.count("\n", 0, letter.start()) + 1
        raise DataError(
            f"'{file_name}' mixes {encoding} with UTF-8 (first in line {line}), so one label could be read as two. "
            "Save its parts in one encoding, or set encoding."
        )


def _dialect(file: File) -> _Dialect:
    """The separator that splits the first records most evenly. Spaces serve only where no other splits them."""
    head = file.read(HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")
    records = list(islice(_RECORD.finditer(head), HEAD))
    lines = [re.sub(_QUOTED, b'""', record[0]).decode(errors="replace") for record in records] or [""]

    def evenness(separator: str) -> tuple[bool, int, int]:
        width, times = Counter(line.count(separator) + 1 for line in lines).most_common(1)[0]
        return width > 1, times, width

    separator = max(SEPARATORS, key=evenness)
    if not any(each in line for each in SEPARATORS for line in lines):
        separator = " "
    ends = {head[record.end() : record.end() + 2] for record in records}
    line_end = "\n" if any(b"\n" in end for end in ends) else "\r"
    spaced = any(f'{separator} "' in line for line in lines)
    return _Dialect(separator, evenness(separator)[2], line_end, spaced)


def _regular_grid(file: File, dialect: _Dialect) -> pl.DataFrame | None:
    """The cells, if the file is valid UTF-8 and follows RFC 4180: records of one length, and whole cells quoted."""
    if dialect.spaced or dialect.separator == " ":
        return None
    try:
        grid = _cells(file, dialect)
    except pl.exceptions.PolarsError:
        return None
    return None if _has_short_record(file, grid, dialect.separator) else grid


def _cells(file: File, dialect: _Dialect) -> pl.DataFrame:
    return pl.read_csv(
        file.content,
        has_header=False,
        separator=dialect.separator,
        eol_char=dialect.line_end,
        schema={str(i): pl.String for i in range(dialect.width)},
        glob=False,
    )


def _has_short_record(file: File, grid: pl.DataFrame, separator: str) -> bool:
    """polars pads a short record with blanks, so count the separators: a full record has one fewer than its cells."""
    last = grid.to_series(grid.width - 1)
    if not last.has_nulls():
        return False
    found, quoted = 0, False
    with file.open() as stream:
        while block := stream.read(HEAD_BYTES):
            found += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(separator)))
            quoted = quoted or b'"' in block
    if quoted:
        found -= sum(grid.select(pl.all().str.count_matches(separator, literal=True).sum()).row(0))
    empty = grid.filter(last.is_null()).select(pl.all_horizontal(pl.all().is_null()).sum()).item()
    return found not in (grid.height * (grid.width - 1), (grid.height - empty) * (grid.width - 1))


def _irregular_grid(file: File, dialect: _Dialect) -> tuple[pl.DataFrame, list[str]]:
    """The cells of a file with a title, stray quotation marks, row names or trailing separators; and any notes."""
    records = _records(file, dialect)
    head = list(islice(records, HEAD))
    if not head:
        raise DataError(f"'{file.name}' is empty.")
    top, notes = header_row(head), []
    if _has_row_names(head[top], head[top + 1 :]):
        head[top].insert(0, "")
        notes.append(f"The header of '{file.name}' is one name short, so its first column is taken as R's row names.")
    needed = _filled_length(head[top])
    width = len(head[top])
    regular = io.StringIO()
    writer = csv.writer(regular, lineterminator="\r\n")
    for number, record in enumerate(chain(head, records), 1):
        if len(record) != width:
            filled = _filled_length(record)
            if number > top and filled and (len(record) < needed or filled > width):
                raise DataError(_uneven(file, number, len(record), width, dialect.separator))
            record = record[:width] + [""] * (width - len(record))
        writer.writerow(record)
    return _cells(File(file.name, regular.getvalue().encode()), _Dialect(",", width, "\n", False)), notes


def _records(file: File, dialect: _Dialect) -> Iterator[list[str]]:
    csv.field_size_limit(2**31 - 1)
    number = 0
    with io.TextIOWrapper(file.open(), encoding="utf-8", newline="") as text:
        try:
            for record in csv.reader(text, delimiter=dialect.separator, skipinitialspace=True, strict=True):
                number += 1
                yield record
        except csv.Error:
            raise DataError(
                f"Cannot read '{file.name}': a quotation mark in row {number + 1} is not closed at the end of its "
                "cell. Is the file cut off? Otherwise put the whole cell in quotation marks, and double those inside."
            ) from None


def _has_row_names(header: list[str], below: list[list[str]]) -> bool:
    """R's write.table starts each row with its own name, for which the header has no cell."""
    rows = [row for row in below if row]
    one_longer = all(len(row) == len(header) + 1 for row in rows)
    return one_longer and any(row[-1] for row in rows) and len({row[0] for row in rows}) == len(rows)


def _filled_length(record: list[str]) -> int:
    return max((place for place, cell in enumerate(record, 1) if cell.strip()), default=0)


def _uneven(file: File, number: int, cells: int, width: int, separator: str) -> str:
    remedy = f"Quote cells that hold {separator!r}."
    if cells < width:
        remedy = f"Is the file cut off? Remove that row, or complete it with {separator!r} for each blank cell."
    return f"Cannot read '{file.name}': row {number} has {counted(cells, 'cell')}, but the header has {width}. {remedy}"
