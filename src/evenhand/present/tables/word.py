"""A journal's table, in Word."""

import io
from pathlib import Path
from typing import Any

from docx import Document
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Pt

from evenhand.core import limits
from evenhand.present.tables.sizes import INDENT, sizes
from evenhand.present.tables.table import Align, Kind, Line, Marked, Table

MOST_ROWS = 10_000
SHORT = 45  # lines of a table that is kept on one page
LARGEST_TYPE, SMALLEST_TYPE = 9, 5  # points
WIDE_FONT = 1.25  # the reader may lack the font, and see one this much wider
CELL_MARGINS = 6  # points, left and right together
TWIPS = 20  # in a point
_ALIGN = {
    Align.LEFT: WD_ALIGN_PARAGRAPH.LEFT,
    Align.CENTER: WD_ALIGN_PARAGRAPH.CENTER,
    Align.RIGHT: WD_ALIGN_PARAGRAPH.RIGHT,
}


def write_word(table: Table, path: Path) -> None:
    document = Document()
    document.core_properties.author = document.core_properties.comments = ""
    document.sections[0].left_margin = document.sections[0].right_margin = Inches(1)
    document.styles["Normal"].font.name = "Times New Roman"
    add_table(document, table)
    content = io.BytesIO()  # the library would leave a file open if the disk filled
    document.save(content)
    path.write_bytes(content.getvalue())


def add_table(document: Any, table: Table) -> None:
    """Add a table to a python-docx document: its title, three rules, a header that repeats, and its notes."""
    limits.check(len(table.lines), MOST_ROWS, "rows for a Word table", "Save it as CSV or a workbook.")
    section = document.sections[-1]
    points, widths = _fitted(table, (section.page_width - section.left_margin - section.right_margin) / Pt(1))
    styles = {kept: _style(document, points, kept) for kept in (True, False)}
    title = document.add_paragraph()
    title.add_run(table.title).bold = True
    title.paragraph_format.keep_with_next, title.paragraph_format.space_after = True, Pt(4)

    grid = document.add_table(0, len(widths))
    grid.autofit = False
    margins = "".join(f'<w:{side} w:w="{CELL_MARGINS * TWIPS // 2}" w:type="dxa"/>' for side in ("left", "right"))
    grid._tbl.tblPr.insert_element_before(
        parse_xml(f"<w:tblCellMar {nsdecls('w')}>{margins}</w:tblCellMar>"), "w:tblLook"
    )
    for column, width in zip(grid.columns, widths):
        column.width = Pt(width)
    if table.spanners:
        cells = _header_row(grid)
        for text, span in table.spans():
            cell = cells[span.start].merge(cells[span.stop - 1])
            _write(cell, text, Align.CENTER, styles[True])
            _rule(cell, "top", *(["bottom"] if text and span.stop - span.start > 1 else []))
    for cell, text, align in zip(_header_row(grid), table.headers, table.align):
        _write(cell, text, align, styles[True])
        _rule(cell, *([] if table.spanners else ["top"]), "bottom")
        cell.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.BOTTOM

    lines = [*table.lines, *table.foot]
    for number, line in enumerate(lines, 1):
        # The last rows stay with the notes, a heading with its rows, and an estimate with its error.
        kept = len(lines) <= SHORT or number >= len(table.lines) or line.is_heading or lines[number].kind is Kind.UNDER
        for cell in _body_row(grid, line, table.align, styles[kept], points):
            if number in (len(table.lines), len(lines)):
                _rule(cell, "bottom")
    notes = document.add_paragraph(" ".join(table.notes), styles[False]).paragraph_format
    notes.keep_together, notes.space_before, notes.space_after = True, Pt(4), Pt(12)


def _fitted(table: Table, page: float) -> tuple[int, list[float]]:
    """The largest type in which the table fits the page, and each column's width, in points."""
    found, room = sizes(table), page - CELL_MARGINS * len(table.headers)
    natural, least = ([width * WIDE_FONT for width in widths] for widths in (found.natural, found.least))
    points = max(SMALLEST_TYPE, min(LARGEST_TYPE, int(room / sum(least))))
    spare = room / points - sum(least)
    wanted = [most - fewest for most, fewest in zip(natural, least)]
    given = [each * min(1, max(spare, 0) / sum(wanted)) if each else 0 for each in wanted]
    even = max(spare - sum(given), 0) / len(least)
    return points, [(fewest + more + even) * points + CELL_MARGINS for fewest, more in zip(least, given)]


def _style(document: Any, points: int, kept_with_next: bool) -> Any:
    name = f"Table text {points} pt" + (", kept with next" if kept_with_next else "")
    if name not in document.styles:
        style = document.styles.add_style(name, document.styles["Normal"].type)
        style.base_style, style.font.size = document.styles["Normal"], Pt(points)
        style.paragraph_format.space_before = style.paragraph_format.space_after = Pt(1)
        style.paragraph_format.line_spacing, style.paragraph_format.keep_with_next = 1, kept_with_next
    return document.styles[name]


def _header_row(grid: Any) -> Any:
    row = grid.add_row()
    row._tr.get_or_add_trPr().append(parse_xml(f"<w:tblHeader {nsdecls('w')}/>"))
    return row.cells


def _body_row(grid: Any, line: Line, align: list[Align], style: Any, points: int) -> Any:
    cells = grid.add_row().cells
    if line.is_heading:
        # python-docx's own merge searches the whole table, so a long one would take minutes.
        for cell in cells[1:]:
            cell._tc.getparent().remove(cell._tc)
        cells[0]._tc.grid_span, cells[0].width = len(cells), sum(cell.width for cell in cells)
        run = _write(cells[0], line.cells[0], Align.LEFT, style)
        run.bold, run.italic = line.kind is Kind.MAJOR, line.kind is Kind.MINOR
        return cells[:1]
    runs = [_write(cell, text, side, style) for cell, text, side in zip(cells, line.cells, align)]
    if line.kind is Kind.TITLED:
        runs[0].bold = True
    if line.kind is Kind.INDENTED:
        cells[0].paragraphs[0].paragraph_format.left_indent = Pt(INDENT * points)
    return cells


def _write(cell: Any, text: str, align: Align, style: Any) -> Any:
    paragraph = cell.paragraphs[0]
    paragraph._p.style = style.style_id  # the public setter looks through every style, for every cell
    paragraph.alignment = _ALIGN[align]
    number = text.number if isinstance(text, Marked) else text
    run = paragraph.add_run(number if align is Align.LEFT or text[:1].isalpha() else number.replace("-", "−"))
    if isinstance(text, Marked):
        paragraph.add_run(text.raised).font.superscript = True
    return run


def _rule(cell: Any, *sides: str) -> None:
    rules = "".join(f'<w:{side} w:val="single" w:sz="6"/>' for side in sides)
    cell._tc.get_or_add_tcPr().append(parse_xml(f"<w:tcBorders {nsdecls('w')}>{rules}</w:tcBorders>"))
