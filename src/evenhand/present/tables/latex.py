"""A journal's table, in LaTeX."""

import re
from collections.abc import Iterator

from evenhand.present.tables.latex_text import escaped, font_check
from evenhand.present.tables.sizes import GAP, INDENT, Sizes, ems, sizes, spanned, wrapped
from evenhand.present.tables.table import Align, Kind, Line, Marked, Table

PREAMBLE = r"% Needs \usepackage{booktabs,longtable}."
NARROWEST_FLOAT, MOST_STRETCH = 28, 1.3  # in ems, and of its natural width: more would strand its columns
FLOAT_LINES = 38  # a table with no more lines, those of its notes included, fits a page and so can float
NOTE_CHARACTERS = 75  # on a line of an article's page
SMALLER_TYPE = ("footnotesize", "scriptsize", "tiny")


def as_latex(table: Table, name: str) -> str:
    r"""A table to \input. It is set in the largest type that fits the line, with its notes inside it.

    A short table is a float. A long one breaks over pages, and repeats its header. Its label is tab:`name`.
    """
    found, width = sizes(table), len(table.headers)
    setting = [
        r"\small",
        *(rf"\ifdim\linewidth<{spanned(found.least):.1f}em\{size}\fi" for size in SMALLER_TYPE),
        rf"\setlength{{\tabcolsep}}{{{GAP / 2}em}}",
    ]
    columns = rf"@{{\extracolsep{{\fill}}}}{''.join(_columns(table, found))}@{{}}"
    label = re.sub(r"[^A-Za-z0-9_.-]+", "-", name)
    caption = rf"\caption{{{escaped(table.title)}}}\label{{tab:{label}}}"
    head = [r"\toprule", *_head(table, found), r"\midrule"]
    body = list(_body(table, found))
    if table.foot:
        body += [_unbroken_rule("light"), *(_row(line, table, found) + r" \\*" for line in table.foot)]
    notes = " ".join(table.notes)
    if len(table.lines) + len(table.foot) + len(notes) / NOTE_CHARACTERS + _labels_wrap(table, found) <= FLOAT_LINES:
        widest = max(NARROWEST_FLOAT, MOST_STRETCH * spanned(found.natural))
        lines = [
            r"\begin{table}[htbp]",
            rf"\centering\begin{{minipage}}{{\ifdim\linewidth>{widest:.0f}em {widest:.0f}em\else\linewidth\fi}}",
            caption + r"\smallskip",
            *setting,
            rf"\begin{{tabular*}}{{\linewidth}}{{{columns}}}",
            *head,
            *body,
            r"\bottomrule",
            r"\end{tabular*}\par\smallskip",
            rf"\noindent{_paragraph(escaped(notes))}",
            r"\end{minipage}",
            r"\end{table}",
        ]
    else:
        lines = [
            r"\begingroup",
            *setting,
            r"\setlength{\LTleft}{0pt}\setlength{\LTright}{0pt}\setlength{\LTcapwidth}{\linewidth}",
            rf"\begin{{longtable}}{{{columns}}}",
            caption + r"\\",
            *(*head, r"\endfirsthead", *head, r"\endhead", r"\bottomrule", r"\endfoot"),
            r"\noalign{}\endlastfoot",  # empty: the notes are in the body, where they stay with its last rows
            *body,
            _unbroken_rule("heavy"),
            _across(width, escaped(notes)) + r" \\",
            r"\end{longtable}",
            r"\endgroup",
        ]
    return "\n".join([PREAMBLE, *font_check("".join(lines)), *lines, ""])


def _columns(table: Table, found: Sizes) -> Iterator[str]:
    """Columns of long labels share what the others leave of the line."""
    wrapping = [natural for natural, least in zip(found.natural, found.least) if natural > least]
    fixed = spanned([least if natural == least else 0 for natural, least in zip(found.natural, found.least)])
    spare = spanned(found.least)
    for align, natural, least in zip(table.align, found.natural, found.least):
        if natural == least:
            yield align[0]
            continue
        # With room for all, each has its natural width; else its least, and a share of what is over.
        share = (natural - least) / (sum(wrapping) - (spare - fixed))
        squeezed = rf"\dimexpr{least:.1f}em+{share:.3f}\dimexpr\linewidth-{spare + 0.2:.1f}em\relax\relax"
        squeezed = (
            rf"\ifdim\linewidth<{spare:.1f}em {least:.1f}em\else{squeezed}\fi"  # no narrower, even if it overruns
        )
        yield rf"p{{\ifdim\linewidth>{fixed + sum(wrapping):.1f}em {natural:.1f}em\else{squeezed}\fi}}"


def _labels_wrap(table: Table, found: Sizes) -> int:
    """The lines that wrapping may add."""
    wrapping = [j for j, (natural, least) in enumerate(zip(found.natural, found.least)) if natural > least]
    rows = [line.cells for line in table.lines[: FLOAT_LINES + 1] if not line.is_heading]
    return sum(max((int(ems(cells[j]) / found.least[j] / 1.5) for j in wrapping), default=0) for cells in rows)


def _head(table: Table, found: Sizes) -> Iterator[str]:
    if spans := table.spans():
        yield (
            " & ".join(
                rf"\multicolumn{{{span.stop - span.start}}}{{{'c@{}' if span is spans[-1][1] else 'c'}}}"
                f"{{{_stacked(text, max(spanned(found.least[span]), found.header), Align.CENTER)}}}"
                for text, span in spans
            )
            + r" \\"
        )
        ruled = [span for text, span in spans if text and any(span.stop - span.start > 1 for _, span in spans[1:])]
        yield from (rf"\cmidrule(l){{{span.start + 1}-{span.stop}}}" for span in ruled)
    cells = [
        _label(header, least) if align is Align.LEFT else _stacked(header, max(least, found.header), align)
        for header, align, least in zip(table.headers, table.align, found.least)
    ]
    yield " & ".join(cells) + r" \\"


def _body(table: Table, found: Sizes) -> Iterator[str]:
    """No page breaks after a heading, or between an estimate and its error."""
    for number, line in enumerate(table.lines):
        if line.is_heading:
            font = "textbf" if line.kind is Kind.MAJOR else "textit"
            space = r"\addlinespace[3pt]" if number and not table.lines[number - 1].is_heading else ""
            yield space + _across(len(table.headers), rf"\{font}{{{escaped(line.cells[0])}}}") + r" \\*"
        elif number + 1 == len(table.lines) or table.lines[number + 1].kind is Kind.UNDER:
            yield _row(line, table, found, continued=number + 1 < len(table.lines)) + r" \\*"
        else:
            yield _row(line, table, found) + (r" \\[2pt]" if line.kind is Kind.UNDER else r" \\")


def _row(line: Line, table: Table, found: Sizes, continued: bool = False) -> str:
    """A line's cells. It is `continued` if more of its row stands under it."""
    cells = [
        _label(cell, least) if align is Align.LEFT else _number(cell, align)
        for cell, align, least in zip(line.cells, table.align, found.least)
    ]
    if line.kind is Kind.INDENTED:
        cells[0] = rf"\hspace*{{{INDENT:g}em}}{cells[0]}"
    elif line.kind is Kind.TITLED:
        cells[0] = rf"\textbf{{{cells[0]}}}"
    for j, (natural, least) in enumerate(zip(found.natural, found.least)):
        if natural > least and ems(line.cells[j]) + INDENT > least:
            hang = 2 * INDENT if line.kind is Kind.INDENTED else INDENT
            cells[j] = rf"\rightskip=0pt plus 1fil\hangindent={hang:g}em {cells[j]}"
            if continued and len(wrapped(line.cells[j], least - hang)) <= 2:  # its second line stands beside the error
                cells[j] = rf"\leavevmode\smash{{\parbox[t]{{\linewidth}}{{{cells[j]}}}}}"
    return " & ".join(cells)


def _label(text: str, width: float) -> str:
    """A word too wide for its column may break anywhere."""
    if isinstance(text, Marked):
        return _label(text.number, width) + rf"\textsuperscript{{{text.raised}}}"
    words = text.split(" ")
    room = max(width - 2 * INDENT, 6)
    return " ".join(r"\allowbreak{}".join(map(escaped, word)) if ems(word) > room else escaped(word) for word in words)


def _number(text: str, align: Align) -> str:
    if not isinstance(text, Marked):
        return escaped(text).replace("-{}", "$-$")
    raised = rf"\textsuperscript{{{text.raised}}}"
    if align is Align.RIGHT and len(text.raised) == 1:  # it hangs in the gap, so that the digits line up
        raised = rf"\rlap{{{raised}}}"
    return _number(text.number, align) + raised


def _stacked(header: str, width: float, align: Align) -> str:
    lines = [escaped(line) for line in wrapped(header, width)]
    if len(lines) < 2:
        return "".join(lines)
    joined = r"\\".join(lines)
    return rf"\begin{{tabular}}[b]{{@{{}}{align[0]}@{{}}}}{joined}\end{{tabular}}"


def _unbroken_rule(weight: str) -> str:
    """A rule like those of booktabs, but at which no page may break."""
    return rf"\noalign{{\nobreak\vskip\aboverulesep\hrule height\{weight}rulewidth\nobreak\vskip\belowrulesep}}"


def _across(columns: int, text: str) -> str:
    """Text across the whole line, which widens no column."""
    return rf"\multicolumn{{{columns}}}{{@{{}}l@{{}}}}{{\rlap{{{_paragraph(text)}}}}}"


def _paragraph(text: str) -> str:
    return rf"\parbox[t]{{\linewidth}}{{\raggedright {text}\strut}}"
