"""A replication folder: every table and figure of a report, and what is needed to get the same numbers again."""

import json
import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import tomli_w

from evenhand.analyses.regress.formula import parse
from evenhand.core.errors import SettingsError
from evenhand.core.files import PathLike, digest, expanded, refuse_input, staging, writing
from evenhand.core.labels import folded
from evenhand.core.result import Result
from evenhand.core.version import __version__
from evenhand.present.save import save
from evenhand.study.build import sorted_rows
from evenhand.study.coding import as_integers
from evenhand.study.columns import Columns
from evenhand.study.keep import kept_rows
from evenhand.study.numbers import worded_scale
from evenhand.study.outcome import read_outcome
from evenhand.study.roles import PREPARATION, named_columns
from evenhand.study.study import Study
from evenhand.study.tidy import shareable_table

MANIFEST, STUDY, DATA = "manifest.json", "study.toml", "data.parquet"
ORIGINAL_ROW = "original_row"
EXACT_WHOLE = 2**53  # below this, a float holds every whole number
PACKAGES = ("numpy", "scipy", "polars", "matplotlib")


def check_folder(folder: PathLike, study: Study) -> list[str]:
    """Refuse a folder that holds anything but an earlier report's files, as they were written. Returns those files."""
    place = expanded(folder).resolve()
    with writing(folder):
        if not place.exists() or all(each.name.startswith(".") for each in place.iterdir()):
            return []
        try:
            manifest = json.loads((place / MANIFEST).read_bytes())
            earlier = [name for name in manifest["evenhand_files"] if Path(name).name == name]
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            raise SettingsError(f"'{folder}' already holds other files. Choose a new folder.") from None
        for name in earlier:
            refuse_input(expanded(folder) / name, study.inputs)
            if (place / name).exists() and _edited(place / name, manifest, study):
                raise SettingsError(
                    f"'{Path(folder) / name}' was changed since the earlier report, and so is never replaced. Move it, "
                    "or choose a new folder."
                )
    return earlier


def write_bundle(folder: PathLike, study: Study, results: Mapping[str, Result], figures: Mapping[str, Any]) -> None:
    """Write each result and figure under its name, with the data and a study file that give them again.

    Everything is written to a scratch folder first, so that a failure leaves an earlier report as it was.
    """
    earlier, place = check_folder(folder, study), expanded(folder).resolve()
    with writing(folder), staging(place) as scratch:
        for name, result in results.items():
            save(result, scratch / f"{name}.csv")
            save(result, scratch / f"{name}.tex")
        for name, figure in figures.items():
            save(figure, scratch / f"{name}.pdf")
        data, study_file = _rerun(study)
        data.write_parquet(scratch / DATA)
        (scratch / STUDY).write_text(study_file, encoding="utf-8")
        files = sorted(path.name for path in scratch.iterdir())
        if foreign := [name for name in files if (place / name).exists() and name not in earlier]:
            raise SettingsError(
                f"'{Path(folder) / foreign[0]}' is not from an earlier report. Move it, or choose a new folder."
            )
        manifest = _manifest(study, results, {name: digest(scratch / name) for name in files})
        (scratch / MANIFEST).write_text(json.dumps(manifest, indent=2, ensure_ascii=False), encoding="utf-8")
        for name in (*files, MANIFEST):
            (scratch / name).replace(place / name)
        for stale in set(earlier) - set(files):
            (place / stale).unlink(missing_ok=True)


def _manifest(study: Study, results: Mapping[str, Result], digests: dict[str, str]) -> dict[str, Any]:
    methods = [result.method for result in results.values()]
    versions = {"evenhand": __version__, "python": platform.python_version()}
    return {
        "evenhand_files": list(digests),
        "sha256": digests,
        "seeds": {
            method.analysis: method["seed"] for method in methods if "seed" in method
        },  # a sampler's or a search's
        "versions": versions | {package: version(package) for package in PACKAGES},
        "data_notes": study.notes if study.settings.outcome else study.columns.account(kept_rows(study.columns)[1]),
    }


def _edited(file: Path, manifest: Mapping[str, Any], study: Study) -> bool:
    if "sha256" in manifest:
        return not file.is_file() or digest(file) != manifest["sha256"].get(file.name)
    # The manifests of 0.1.0 have no digests, but were written last. A copy, too, may be newer than its manifest.
    if file.stat().st_mtime_ns <= (file.parent / MANIFEST).stat().st_mtime_ns:
        return False
    if file.name != STUDY:
        return not file.is_file()
    return file.read_bytes().replace(b"\r\n", b"\n") != _rerun(study)[1].encode()


def _rerun(study: Study) -> tuple[pl.DataFrame, str]:
    """The long table, already read, recoded and filtered; and a study file for it.

    It has every row that passed [keep]. Those that an analysis leaves out stay in, since they are counted, and since
    an analysis with its own `by` or `weights` may use them.
    """
    settings = study.settings
    columns, _ = kept_rows(study.columns)
    added = {}
    if settings.outcome:
        columns, _, task = sorted_rows(columns)
        values = read_outcome(columns, task)
        added[columns.name(settings.outcome)] = np.where(np.isinf(values), np.nan, values)
    added[ORIGINAL_ROW] = columns.row_numbers()
    data = shareable_table(columns, _roles(columns), renumber=True)
    data = data.with_columns(pl.Series(name, values, nan_to_null=True) for name, values in added.items())
    data = pl.DataFrame([_whole_if_possible(column) for column in data])
    return data, tomli_w.dumps(_keys_for(data, study, columns))


def _keys_for(data: pl.DataFrame, study: Study, columns: Columns) -> dict[str, Any]:
    """The study's keys, without those that made `data` from `columns`, or that name what `data` does not show."""
    settings = study.settings
    keys = settings.model_dump(exclude_unset=True, exclude_none=True, exclude=set(PREPARATION))
    if settings.outcome and worded_scale(columns, columns.name(settings.outcome)) and study.sample.kind == "rating":
        keys["outcome_type"] = "rating"
    if settings.ballots and settings.beliefs:  # the table is no longer in that layout, so beliefs names the players
        keys["beliefs"].setdefault("player", settings.ballots.player)
    saved = [name for name in data.columns if name != ORIGINAL_ROW]
    scored = [name for name in saved if data[name].dtype.is_numeric() and worded_scale(columns, name)]
    derived = [each.name for each in study.sample.attributes] if settings.outcome else []
    present = set(map(folded, [*saved, *derived]))
    with_levels = present - set(map(folded, [*scored, *filter(columns.is_private, saved)]))
    for table in keys.keys() & {"levels", "reference", "level_labels", "labels", "attribute_order"}:
        wanted = present if table in ("labels", "attribute_order") else with_levels
        keys[table] = {name: value for name, value in keys[table].items() if folded(name) in wanted}
    return {"data": DATA} | keys | {"row_numbers": ORIGINAL_ROW}


def _whole_if_possible(column: pl.Series) -> pl.Series:
    """Whole numbers as integers, as R and Stata users expect them."""
    if column.dtype.is_float() and (column.abs() < EXACT_WHOLE).all() and (column == column.round()).all():
        return column.cast(pl.Int64)
    integers = as_integers(column)
    return column if integers is None else integers


def _roles(columns: Columns) -> dict[str, set[str]]:
    """The columns with a role, and the variables of any regression."""
    settings, roles = columns.settings, named_columns(columns)
    for formula in map(parse, settings.regress.formula if settings.regress else ()):
        for name in (*formula.response.names, *formula.predictors):
            is_number = name in (*formula.response.names, *formula.regressors) and columns.holds_numbers(name)
            roles.setdefault(columns.name(name), set()).add("numeric" if is_number else "formula")
    if settings.screen:
        roles["reply"] = {"screen"}  # tells a refusal from a reply that could not be read
    return roles
