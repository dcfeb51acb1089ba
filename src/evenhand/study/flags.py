"""Flags for respondents who may not have paid attention. Each can be named like a column."""

import numpy as np
import polars as pl

from evenhand.core.errors import SettingsError
from evenhand.readers.frames import labelled
from evenhand.readers.reading import SOURCE
from evenhand.study.columns import Factor
from evenhand.study.sample import Sample

LEAST_TASKS = 5  # with fewer, one side throughout is common by chance
SPEEDER_SHARE = 0.5  # of the median time; the most lenient of the usual limits (Greszki, Meyer and Schoen 2015)
NEEDS = {
    "always_one_side": "forced choices and the key profile",
    "speeder": "the key duration",
    "contradicts_repeat": "a repeated task",
    "flagged": "forced choices with the key profile, the key duration, or a repeated task",
}


def respondent_flags(sample: Sample) -> dict[str, np.ndarray]:
    """Each flag that the study can have, by respondent; "flagged" is any of the others."""
    count, settings = int(sample.respondent[-1]) + 1, sample.columns.settings
    flags = {}
    if sample.kind == "choice" and sample.position:
        flags["always_one_side"] = _always_one_side(sample, sample.position, count)
    if settings.duration:
        flags["speeder"] = _speeders(sample, settings.duration)
    if sample.repeats:
        contradictions = np.bincount(sample.respondent[sample.repeats.row], ~sample.repeats.agrees, count)
        flags["contradicts_repeat"] = contradictions > 0
    if flags:
        flags["flagged"] = np.any(list(flags.values()), axis=0)
    return flags


def flag(sample: Sample, name: str) -> np.ndarray:
    """One flag, by respondent."""
    flags = respondent_flags(sample)
    if name not in flags:
        raise SettingsError(f"The flag '{name}' needs {NEEDS[name]}.")
    return flags[name]


def flag_columns(sample: Sample, names: list[str]) -> list[pl.Series]:
    """The named flags as no/yes columns of the whole reading; a row that was left out is not flagged."""
    columns, series = sample.columns, []
    for name in names:
        codes = np.zeros(columns.reading.frame.height, np.int8)
        codes[slice(None) if columns.rows is None else columns.rows] = flag(sample, name)[sample.respondent]
        if sample.repeats and columns.settings.respondent:  # the rows of repeated tasks are not in the sample
            ids = columns.reading.text(columns.settings.respondent)
            if columns.reading.stacked:
                ids = columns.reading.text(SOURCE) + " " + ids
            codes = ids.is_in(ids.filter(codes == 1).implode()).fill_null(False).to_numpy().astype(np.int8)
        series.append(labelled(name, codes, ["no", "yes"]))
    return series


def _always_one_side(sample: Sample, position: Factor, respondents: int) -> np.ndarray:
    picked = sample.marked == 1
    picks = np.zeros((respondents, len(position.levels)), int)
    np.add.at(picks, (sample.respondent[picked], position.codes[picked]), 1)
    return (np.count_nonzero(picks, axis=1) == 1) & (picks.sum(axis=1) >= LEAST_TASKS)


def _speeders(sample: Sample, duration: str) -> np.ndarray:
    """A respondent's time is the mean over their rows. One who has none is no speeder."""
    seconds = np.bincount(sample.respondent, sample.columns.numbers(duration)) / np.bincount(sample.respondent)
    if np.isnan(seconds).all():
        return np.zeros(len(seconds), bool)
    return seconds < SPEEDER_SHARE * np.nanmedian(seconds)
