"""Tables as Word documents, workbooks and CSV, in which a label is never a formula."""

from pathlib import Path

import polars as pl

from evenhand.core import limits
from evenhand.core.result import Result
from evenhand.present.display import without_repeats
from evenhand.present.markup import column_widths, for_print
from evenhand.present.wording import footnote

SHEET_ROWS, WORD_ROWS = 1_048_575, 10_000
_FORMULA = r"^\s*[=@+\-]"
_PLAIN_NUMBER = r"^[+-]?[\d.,]+(e[+-]?\d+)?%?$"


def write_csv(table: pl.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def guarded(text: pl.Series) -> pl.Series:
        risky = text.str.contains(_FORMULA) & ~text.str.contains(_PLAIN_NUMBER)
        return ("'" + text).alias(text.name).zip_with(risky.fill_null(False), text) if risky.any() else text

    safe = pl.DataFrame(
        [guarded(c.cast(pl.String)) if c.dtype in (pl.String, pl.Enum, pl.Categorical) else c for c in table]
    )
    safe.columns = guarded(pl.Series(table.columns)).to_list()
    safe.write_csv(path, separator="\t" if path.suffix.lower() == ".tsv" else ",")


def write_workbook(result: Result, path: Path) -> None:
    """The table at full precision on one sheet, and the notes on another."""
    import xlsxwriter

    table = result.table
    limits.check(table.height, SHEET_ROWS, "rows for one sheet", "Save it as CSV or Parquet.")
    options = {
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "nan_inf_to_errors": True,
        "constant_memory": True,
    }
    with xlsxwriter.Workbook(path, options) as book:
        sheet, bold = book.add_worksheet("Table"), book.add_format({"bold": True})
        notes = book.add_worksheet("Notes")
        for each in (sheet, notes):  # otherwise text such as {=1+1} becomes an array formula
            each.add_write_handler(str, lambda worksheet, *cell: worksheet.write_string(*cell))
        sheet.set_column(0, table.width, 16)
        sheet.freeze_panes(1, 0)
        sheet.write_row(0, 0, table.columns, bold)
        for number, row in enumerate(table.iter_rows(), 1):
            sheet.write_row(number, 0, row)
        notes.write_column(0, 0, [result.method.get("title", ""), footnote(result.method), *result.notes])


def write_word(result: Result, path: Path) -> None:
    """A table with a journal's three rules, whose header repeats on each page."""
    from docx import Document
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls
    from docx.shared import Inches, Pt

    limits.check(result.table.height, WORD_ROWS, "rows for a Word table", "Save it as CSV or a workbook.")
    table, document = without_repeats(for_print(result)), Document()
    document.core_properties.author = document.core_properties.comments = ""
    document.sections[0].left_margin = document.sections[0].right_margin = Inches(1)
    style = document.styles["Normal"]
    style.font.name, style.font.size, style.paragraph_format.space_after = "Times New Roman", Pt(9), Pt(2)
    document.add_paragraph().add_run(table.title).bold = True
    widths = [width + 3 for width in column_widths(table)]
    grid = document.add_table(0, len(widths))
    grid.autofit = False
    for column, width in zip(grid.columns, widths):
        column.width = Inches(6.5 * width / sum(widths))
    for number, texts in enumerate([table.headers, *table.rows]):
        row = grid.add_row()
        sides = ["top", "bottom"] if number == 0 else ["bottom"] * (number == len(table.rows))
        if number == 0:
            row._tr.get_or_add_trPr().append(parse_xml(f"<w:tblHeader {nsdecls('w')}/>"))
        for cell, text, right in zip(row.cells, texts, table.numeric):
            paragraph = cell.paragraphs[0]
            paragraph.add_run(text).bold = number == 0
            paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if right else WD_ALIGN_PARAGRAPH.LEFT
            if sides:
                rules = "".join(f'<w:{side} w:val="single" w:sz="6"/>' for side in sides)
                cell._tc.get_or_add_tcPr().append(parse_xml(f"<w:tcBorders {nsdecls('w')}>{rules}</w:tcBorders>"))
    document.add_paragraph(" ".join(table.notes))
    document.save(str(path))
