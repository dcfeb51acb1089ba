"""Tables as workbooks and CSV, in which a label is never a formula."""

import io
from pathlib import Path

import polars as pl

from evenhand.core import limits
from evenhand.core.options.output import TableOptions
from evenhand.core.result import Result
from evenhand.present.tables import fits
from evenhand.present.tables.layout import lay_out_flat
from evenhand.present.wording import footnote
from evenhand.readers.reading import is_text

SHEET_ROWS = 1_048_575
_FORMULA = r"^\s*[=@+\-]"
_PLAIN_NUMBER = r"^[+-]?[\d.,]+(e[+-]?\d+)?%?$"


def write_csv(table: pl.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def guarded(text: pl.Series) -> pl.Series:
        risky = text.str.contains(_FORMULA) & ~text.str.contains(_PLAIN_NUMBER)
        return ("'" + text).alias(text.name).zip_with(risky.fill_null(False), text) if risky.any() else text

    safe = pl.DataFrame([guarded(c.cast(pl.String)) if is_text(c) else c for c in table])
    safe.columns = guarded(pl.Series(table.columns)).to_list()
    safe.write_csv(path, separator="\t" if path.suffix.lower() == ".tsv" else ",")


def write_workbook(result: Result, options: TableOptions, path: Path) -> None:
    """The table at full precision on one sheet, and the notes on another.

    A third has the table as it is printed, if it joins several results or was given options.
    """
    import xlsxwriter

    table = result.table
    limits.check(table.height, SHEET_ROWS, "rows for one sheet", "Save it as CSV or Parquet.")
    several = fits.is_combined(result) or fits.has_several_formulas(result)
    printed = lay_out_flat(result, options) if several or options.model_fields_set else None
    settings = {
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "nan_inf_to_errors": True,
        "in_memory": True,
    }
    content = io.BytesIO()  # the library would leave a file open if the disk filled
    with xlsxwriter.Workbook(content, settings) as book:
        sheet, bold = book.add_worksheet("Table"), book.add_format({"bold": True})
        notes = book.add_worksheet("Notes")
        if printed:
            third = book.add_worksheet("Side by side" if several else "As printed")
        for each in book.worksheets():  # otherwise text such as {=1+1} becomes an array formula
            each.add_write_handler(str, lambda worksheet, *cell: worksheet.write_string(*cell))
        sheet.set_column(0, table.width, 16)
        sheet.freeze_panes(1, 0)
        sheet.write_row(0, 0, table.columns, bold)
        for number, row in enumerate(table.iter_rows(), 1):
            sheet.write_row(number, 0, row)
        notes.write_column(0, 0, [result.method.title, *all_notes(result)])
        if printed:
            head = [[printed.title]] if options.caption else []
            head.append(printed.whole_headers())
            body = [line.cells for line in (*printed.lines, *printed.foot)]
            third.set_column(0, len(printed.headers), 20)
            for number, cells in enumerate([*head, *body, [], *([note] for note in printed.notes)]):
                third.write_row(number, 0, list(map(str, cells)), bold if number < len(head) else None)
            if options.model_fields_set:
                third.activate()
    path.write_bytes(content.getvalue())


def all_notes(result: Result) -> list[str]:
    return [footnote(result.method), *fits.fit_sentences(result), *result.notes]
