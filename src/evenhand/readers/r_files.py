"""Data frames in R's .rds and .rda files.

Columns are taken from the parsed objects themselves, so that their attributes survive and nothing else is converted.
The objects are described in "R Internals", sections 1.1 and 1.8.
"""

import bz2
import gzip
import lzma
import warnings
import zoneinfo
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from evenhand.core.errors import DataError, SettingsError, listing
from evenhand.core.labels import as_label, find
from evenhand.readers.frames import labelled, unusable
from evenhand.readers.grids import distinct_names
from evenhand.readers.labelled import with_labels
from evenhand.readers.reading import Reading
from evenhand.readers.sources import File, unpacked

# R names no compression in a file's name. rdata would unpack it too, but with no limit on its size.
_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}
_LATIN1, _UTF8 = 1 << 2, 1 << 3  # flags by which a string states its encoding


def read_r(file: File, wanted: str | None, encoding: str | None) -> Reading:
    """Read the data frame called `wanted`, or else the only one."""
    parsed = _parse(file)
    encoding = encoding or parsed.extra.encoding or "utf-8"
    objects = {file.name.rpartition(".")[0]: parsed.object} if file.suffix == ".rds" else dict(_pairs(parsed.object))
    frames = {name: each for name, each in objects.items() if "data.frame" in _classes(each)}
    if not frames:
        raise DataError(f"'{file.name}' holds no data frame.")
    if len(frames) > 1 and not wanted:
        raise SettingsError(f"'{file.name}' holds the data frames {listing(frames)}. Set sheet to one.")
    frame = frames[find(wanted or next(iter(frames)), frames, "data frame")]
    attributes = dict(_pairs(frame.attributes))
    names, doubled = distinct_names(map(as_label, _values(attributes["names"], encoding)))
    row_names = _values(attributes["row.names"], encoding)
    # R stores the row names 1 to n as (NA, -n).
    height = abs(row_names[1]) if len(row_names) == 2 and row_names[0] is None else len(row_names)
    columns, questions = [], {}
    for name, vector in zip(names, frame.value):
        own = dict(_pairs(vector.attributes))
        columns += _column(name, vector, height, encoding)
        if "label" in own and own["label"].info.type.name == "STR":
            questions[name] = " ".join(_values(own["label"], encoding).drop_nulls())
    return Reading(pl.DataFrame(columns), questions=questions, doubled=doubled)


def _parse(file: File) -> Any:
    from rdata import parser

    def deferred_strings(state: Any) -> Any:
        """as.character(x), which R saves as x itself; rdata would spell its NAs as numbers."""
        numbers = state.value[0]
        missing = np.ma.getmaskarray(numbers.value) | np.isnan(np.ma.getdata(numbers.value))
        numbers.value = np.where(missing, 0, np.ma.getdata(numbers.value))
        info, strings = parser.DEFAULT_ALTREP_MAP[b"deferred_string"](state)
        for index in np.flatnonzero(missing):
            strings[index].value = None
        return info, strings

    def sequence(state: Any) -> Any:
        """from:to, of which rdata would cut a falling one short."""
        count, start, step = map(int, state.value)
        return parser.DEFAULT_ALTREP_MAP[b"compact_intseq"](state)[0], start + step * np.arange(count)

    opener = _OPENERS.get(file.read(2))
    with file.open() as stream:
        content = unpacked(opener(stream), file.name) if opener else stream.read()
    constructors = {**parser.DEFAULT_ALTREP_MAP, b"deferred_string": deferred_strings, b"compact_intseq": sequence}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the parts of functions and other objects that are not read
        return parser.parse_data(content, altrep_constructor_dict=constructors, extension=file.suffix)


def _column(name: str, vector: Any, height: int, encoding: str) -> list[pl.Series]:
    """A column by its class, followed by its codes if it has value labels."""
    if not _is_atomic(vector) or len(vector.value) != height:
        return [unusable(name, height)]
    attributes = {key: each for key, each in _pairs(vector.attributes) if _is_atomic(each)}
    classes = _classes(vector)
    if "integer64" in classes:  # the bits of an integer in a double, with the least for NA
        bits = np.asarray(vector.value, np.float64).view(np.int64)
        return [pl.Series(name, bits).replace(np.iinfo(np.int64).min, None)]
    values = _values(vector, encoding).alias(name)
    if "factor" in classes:
        levels = [as_label(level) for level in _values(attributes["levels"], encoding)]
        return [labelled(name, values.fill_null(0).to_numpy() - 1, levels)]
    if "Date" in classes:
        return [values.cast(pl.Int32, strict=False).cast(pl.Date)]
    if "POSIXct" in classes:
        times = (values.cast(pl.Float64) * 1000).cast(pl.Int64, strict=False).cast(pl.Datetime("ms", "UTC"))
        zone = _values(attributes["tzone"], encoding)[0] if "tzone" in attributes else None
        return [times.dt.convert_time_zone(zone) if zone in zoneinfo.available_timezones() else times]
    if "na_values" in attributes:
        declared = _values(attributes["na_values"], encoding).cast(values.dtype)
        values = values.set(values.is_in(declared.implode()).fill_null(False), None)
    if "na_range" in attributes:
        values = values.set(values.is_between(*_values(attributes["na_range"], encoding)).fill_null(False), None)
    if "labels" in attributes and (names := dict(_pairs(attributes["labels"].attributes)).get("names")):
        return with_labels(values, dict(zip(_values(attributes["labels"], encoding), _values(names, encoding))))
    return [values]


def _is_atomic(vector: Any) -> bool:
    return vector.info.type.name in ("LGL", "INT", "REAL", "STR")


def _values(vector: Any, encoding: str) -> pl.Series:
    """An atomic vector, null where it is NA."""
    if vector.info.type.name == "STR":
        return pl.Series([_text(string, encoding) for string in vector.value], dtype=pl.String)
    values = pl.Series(np.ma.getdata(vector.value), nan_to_null=True)
    return values.scatter(np.flatnonzero(np.ma.getmaskarray(vector.value)), None)


def _text(string: Any, encoding: str) -> str | None:
    if string.value is None:
        return None
    if string.info.gp & _LATIN1:
        return string.value.decode("cp1252", "replace")
    return string.value.decode("utf-8" if string.info.gp & _UTF8 or encoding.startswith("ANSI") else encoding)


def _classes(vector: Any) -> list[str]:
    classes = dict(_pairs(vector.attributes)).get("class")
    return _values(classes, "utf-8").to_list() if classes else []


def _pairs(node: Any) -> Iterator[tuple[str, Any]]:
    """The names and values of a pairlist, such as an object's attributes."""
    while node is not None and node.info.type.name == "LIST":
        symbol = node.tag.referenced_object or node.tag
        yield symbol.value.value.decode(errors="replace"), node.value[0]
        node = node.value[1]
