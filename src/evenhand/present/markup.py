"""Tables as HTML, Markdown and LaTeX. Each escapes every piece of the user's text."""

import re
from dataclasses import replace
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from rich.cells import cell_len

from evenhand.core.result import Result
from evenhand.present.display import Display, display, without_repeats
from evenhand.present.wording import clean

NOTEBOOK_ROWS = 200
PAGE_CHARACTERS = 88  # that fit across an article's page at footnote size
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "`": r"\textasciigrave{}"},
    **{"-": "-{}", "×": r"$\times$", "±": r"$\pm$", "∞": r"$\infty$", "²": r"\textsuperscript{2}", '"': "''"},
}


@cache
def templates() -> Environment:
    return Environment(
        loader=PackageLoader("evenhand.present"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def for_print(result: Result, most: int | None = None) -> Display:
    """A journal's table, with the result's own notes below it."""
    table = display(result, most=most, journal=True)
    return replace(table, notes=[*table.notes, *map(clean, result.notes)])


def as_html(result: Result, whole_page: bool = False) -> str:
    table = without_repeats(for_print(result, None if whole_page else NOTEBOOK_ROWS))
    return templates().get_template("result.html").render(table=table, whole_page=whole_page)


def as_markdown(result: Result) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]|$~#]", r"\\\g<0>", text).replace("&", "&amp;").replace("<", "&lt;")

    table = for_print(result)
    rule = ["---:" if right else ":---" for right in table.numeric]
    rows = [map(escaped, table.headers), rule, *(map(escaped, row) for row in table.rows)]
    lines = [f"**{escaped(table.title)}**", "", *(f"| {' | '.join(row)} |" for row in rows), ""]
    return "\n".join([*lines, "\n\n".join(map(escaped, table.notes)), ""])


def as_latex(result: Result) -> str:
    r"""A table to \input, for the packages booktabs and longtable. Long labels wrap, and long tables break."""
    table = without_repeats(for_print(result))
    widths = column_widths(table)
    page = max(sum(widths) + 2 * len(widths), PAGE_CHARACTERS)
    size = "footnotesize" if page <= PAGE_CHARACTERS else "scriptsize" if page <= 1.15 * PAGE_CHARACTERS else "tiny"
    columns = "".join(
        "r" if right else f"p{{{(width + 1) / page:.3f}\\linewidth}}" for width, right in zip(widths, table.numeric)
    )

    def line(cells: list[str], heading: bool = False) -> str:
        text = [
            _latex(cell).replace("-{}", "$-$") if right and not heading else _latex(cell)
            for cell, right in zip(cells, table.numeric)
        ]
        ragged = [cell if right else rf"\raggedright\hspace{{0pt}}{cell}" for cell, right in zip(text, table.numeric)]
        return " & ".join(ragged) + r" \tabularnewline"

    head = [r"\toprule", line(table.headers, True), r"\midrule"]
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs,longtable}. For non-Latin labels, use XeLaTeX with a font that has them.",
            rf"\begingroup\{size}\setlength{{\tabcolsep}}{{3pt}}",
            rf"\begin{{longtable}}{{@{{}}{columns}@{{}}}}",
            rf"\caption{{{_latex(table.title)}}}\tabularnewline",
            *head,
            r"\endfirsthead",
            *head,
            r"\endhead",
            *map(line, table.rows),
            r"\bottomrule",
            r"\end{longtable}",
            rf"\noindent {_latex(' '.join(table.notes))}\par\endgroup",
            "",
        ]
    )


def column_widths(table: Display) -> list[int]:
    """In characters. Numbers keep their width, and the widest labels give way until the table fits a page."""
    columns = list(zip(table.headers, *table.rows))
    widths = [max(map(cell_len, column)) for column in columns]
    least = [min(width, 9) if not right else width for width, right in zip(widths, table.numeric)]
    while sum(widths) + 2 * len(widths) > PAGE_CHARACTERS and widths != least:
        widths[max(range(len(widths)), key=lambda j: widths[j] - least[j])] -= 1
    return widths


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text).replace("\\_", "\\_\\allowbreak{}")
