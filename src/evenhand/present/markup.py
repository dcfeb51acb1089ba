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
PAGE_CHARACTERS = {"footnotesize": 81, "scriptsize": 86}  # that fit across the page of a LaTeX article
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
    size = next((name for name, room in PAGE_CHARACTERS.items() if _span(widths) <= room), "tiny")
    columns = "".join("r" if right else f"p{{{width / 2 + 0.5}em}}" for width, right in zip(widths, table.numeric))

    def line(cells: list[str], heading: bool = False) -> str:
        text = [
            _latex(cell).replace("-{}", "-" if heading else "$-$") if right else rf"\raggedright {_latex(cell, width)}"
            for cell, right, width in zip(cells, table.numeric, widths)
        ]
        return " & ".join(text) + r" \tabularnewline"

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
    least = [width if right else min(width, 12) for width, right in zip(widths, table.numeric)]
    while _span(widths) > PAGE_CHARACTERS["footnotesize"] and widths != least:
        widths[max(range(len(widths)), key=lambda j: widths[j] - least[j])] -= 1
    return widths


def _span(widths: list[int]) -> int:
    return sum(widths) + 2 * len(widths)


def _latex(text: str, width: int = 30) -> str:
    """Escaped text, in which a word too wide for its column may break anywhere."""
    joints = [(word, r"\allowbreak{}" if cell_len(word) > width else "") for word in text.split(" ")]
    return " ".join(joint.join(_LATEX.get(character, character) for character in word) for word, joint in joints)
