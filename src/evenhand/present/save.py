"""Write a result, a study's long table or a figure, in the format that the file's name asks for."""

import json
import math
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from evenhand.analyses.shared.entry import stamp
from evenhand.core.errors import SettingsError, listing
from evenhand.core.files import PathLike, check_target, expanded, replacing
from evenhand.core.options.output import FigureOptions, TableOptions
from evenhand.core.result import Result
from evenhand.core.rows import LongTable
from evenhand.core.section import Section
from evenhand.core.signatures import spell_out
from evenhand.study.study import Study

PRINTED = (".xlsx", ".md", ".html", ".tex", ".docx")
TABLES = (".csv", ".tsv", ".json", ".parquet", *PRINTED)
FIGURES = (".pdf", ".svg", ".png")


def save(item: Any, path: PathLike, **options: Any) -> Path:
    """Save a result as a table or as its figure, a study as its long table, or a figure.

    The file appears whole or not at all, and never replaces one that the study read. CSV and TSV hold the table alone;
    the other formats add the estimand, the kind of errors and the counts.

    Parameters
    ----------
    path
        Ends in .md, .html, .tex or .docx for a table as a paper prints it; .csv, .tsv, .json, .parquet or .xlsx for
        every number at full precision; or .pdf, .svg or .png for a figure.
    **keys
    """
    suffix = check_format(Path(path))
    if isinstance(item, Study):
        item = long_table_of(item)
    if not isinstance(item, Result):
        return _save_figure(item, path, suffix, options)
    target, write = check_target(path, item.context.inputs), _writer(Path(path), options)
    with replacing(target, item.context.inputs) as draft:
        write(item, draft)
    return target


def options_of(suffix: str) -> type[Section] | None:
    """The options that a format takes."""
    if suffix in FIGURES:
        return FigureOptions
    return TableOptions if suffix in PRINTED else None


def long_table_of(study: Study) -> Result:
    method = stamp(study, "tidy", "Long table", "Long table", data=True)
    return Result(content=LongTable(study.tidy()), notes=study.notes, method=method, context=study.context(()))


def check_format(path: Path) -> str:
    if path.suffix.lower() not in TABLES + FIGURES:
        raise SettingsError(f"Cannot write '{path.name}'. Its name must end in one of {', '.join(TABLES + FIGURES)}.")
    return path.suffix.lower()


def as_json(result: Result) -> str:
    """The table's rows, the notes and the method, at full precision."""
    method = {**result.method, "parts": list(result.parts)}
    rest = json.dumps(_finite({"notes": list(result.notes), "method": method}), ensure_ascii=False, allow_nan=False)
    return f'{{"table": {result.table.write_json()}, {rest[1:]}'


def _finite(value: Any) -> Any:
    """JSON has no not-a-number."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _writer(path: Path, keys: Mapping[str, Any]) -> Callable[[Result, Path], object]:
    """Each format's library is imported only when it is used."""
    suffix = path.suffix.lower()
    if suffix in FIGURES and (misplaced := [key for key in keys if key in TableOptions.model_fields]):
        raise SettingsError(f"A {suffix} file is a figure, so {listing(misplaced)} cannot apply. Remove it.")
    if suffix in PRINTED and (misplaced := [key for key in keys if key in FigureOptions.model_fields]):
        raise SettingsError(f"A {suffix} file is a table, so {listing(misplaced)} cannot apply. Remove it.")
    if suffix in FIGURES:
        return partial(_write_plot, FigureOptions.parse(keys))
    if suffix in PRINTED:
        return partial(_write_printed, TableOptions.parse(keys), path.stem)
    if keys:
        raise SettingsError(f"A {suffix} file holds every number as it is, so {listing(keys)} cannot apply. Remove it.")
    return _write_numbers


def _write_printed(options: TableOptions, name: str, result: Result, path: Path) -> None:
    from evenhand.present.tables import latex, layout, markup

    match path.suffix.lower():
        case ".docx":
            from evenhand.present.tables.word import write_word

            write_word(layout.lay_out(result, options), path)
        case ".xlsx":
            from evenhand.present.tables.spreadsheets import write_workbook

            write_workbook(result, options, path)
        case ".tex":
            path.write_text(latex.as_latex(layout.lay_out(result, options), name), encoding="utf-8")
        case ".html":
            path.write_text(markup.as_page(result, options), encoding="utf-8")
        case _:
            path.write_text(markup.as_markdown(result, options), encoding="utf-8")


def _write_numbers(result: Result, path: Path) -> None:
    from evenhand.present.tables import spreadsheets

    match path.suffix.lower():
        case ".json":
            path.write_text(as_json(result), encoding="utf-8")
        case ".parquet":
            result.table.write_parquet(path, metadata={"note": "\n".join(spreadsheets.all_notes(result))})
        case _:
            spreadsheets.write_csv(result.table, path)


def _write_plot(options: FigureOptions, result: Result, path: Path) -> None:
    from evenhand.present.figures.canvas import write_figure
    from evenhand.present.figures.plot import plot

    write_figure(plot(result, **options.given()), path, path.suffix.lower()[1:])


def _save_figure(figure: Any, path: PathLike, suffix: str, options: Mapping[str, Any]) -> Path:
    from evenhand.present.figures.canvas import write_figure

    if not hasattr(figure, "savefig"):
        raise SettingsError(f"Cannot save a {type(figure).__name__}. Give a result, a study or a figure.")
    if suffix not in FIGURES:
        raise SettingsError(
            f"Only a result or a study can be saved as {suffix}. Save a figure as {', '.join(FIGURES)}."
        )
    if options:
        raise SettingsError(f"This figure is already drawn. Give {listing(options)} to plot, or save the result.")
    with replacing(path) as draft:
        write_figure(figure, draft, suffix[1:])
    return expanded(path)


spell_out(save, TableOptions, FigureOptions)
