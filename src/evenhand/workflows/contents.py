"""Choose what a report shows, and where: the answer, the four questions, the data, and an appendix."""

from collections.abc import Collection, Mapping, Sequence

from evenhand.analyses.findings.findings import Findings, FindingsDetails
from evenhand.core.result import Result
from evenhand.present.report.outline import Block, Folded, Grid, Outline, Paragraph, Section
from evenhand.study.study import Study
from evenhand.workflows.about import data_section, facts_of, methods_section, warnings_of
from evenhand.workflows.questions import Drawing, Questions, rows_where
from evenhand.workflows.supporting import Supporting

MOST_CELLS = 16  # with more, a figure of every cell is too crowded to read
NOT_DRAWN = ("checks", "disagreement", "moderators")  # the first has no figure, and the questions draw the others
DRAWN_ABOVE = ("units", "curves")  # parts that the questions draw


def outline_of(study: Study, found: Findings | None, supporting: Sequence[Supporting], grey: bool) -> Outline:
    drawing = Drawing(grey, found.words.fit if found else str)
    answer, sections, appendix = list[Block](), list[Section](), list[Section]()
    said = set(study.notes if study.settings.outcome else ())  # by the section on the data
    title = "What the study shows"
    if found:
        questions = Questions(found, supporting, drawing)
        answer, sections = questions.blocks()
        said |= set(found.notes)
        tables = _folded_tables("findings", found, {"levels": questions.levels}, drawing, said)
        appendix.append(Section("Findings", tables, "findings-table"))
        if found.method.detail(FindingsDetails).protected:
            title = "Discrimination report"
    sections += [data_section(study, found, supporting), methods_section(found, supporting)]
    appendix += [_estimates(study, each, drawing, said) for each in supporting if each.result]
    facts, warnings = facts_of(study, found), warnings_of(study, supporting)
    return Outline(study.settings.title or title, facts, warnings, answer, sections, appendix, drawing.reword)


def _estimates(study: Study, supporting: Supporting, drawing: Drawing, said: Collection[str]) -> Section:
    """An analysis in the appendix: its figure, the figures that its parts have of their own, and all its tables."""
    name, result = supporting.name, supporting.result
    assert result is not None
    cells_fit = not study.settings.outcome or len(study.sample.cells.labels) <= MOST_CELLS
    figures: list[Block] = []
    if name not in NOT_DRAWN and (cells_fit or not result.context.by):
        figures += drawing.picture(f"{name}_effects", f"{result.method.title}.", _comparable(study, result))
    for part, table in supporting.parts.items():
        own_figure = table.method.figure not in ("intervals", result.method.figure)
        if own_figure and part not in DRAWN_ABOVE and (cells_fit or table.draws is not None):
            figures += drawing.picture(f"{name}_{part}", f"{table.method.title}.", table)
    blocks: list[Block] = [Folded("Figures", figures)] if figures else []
    blocks += _folded_tables(name, result, supporting.parts, drawing, said)
    blocks += _notes(supporting.missing, drawing)
    return Section(f"{drawing.reword(result.method.title)} ({name})", blocks, name)


def _comparable(study: Study, result: Result) -> Result:
    """The rows of the categorical attributes, which positions and slopes in other units would squash."""
    names = {factor.name for factor in study.sample.factors} if study.settings.outcome else set()
    keep = [row.attribute in names for row in result.rows]
    return rows_where(result, keep) if any(keep) and result.method.analysis not in ("regress", "describe") else result


def _folded_tables(
    name: str, result: Result, parts: Mapping[str, Result], drawing: Drawing, said: Collection[str]
) -> list[Block]:
    """Each table with its notes, which may speak of "this table". Those of the main one are not repeated."""
    tables = {name: result} | {f"{name}_{part}": table for part, table in parts.items()}
    blocks: list[Block] = []
    for stem, table in tables.items():
        notes = [note for note in table.notes if note not in said and (table is result or note not in result.notes)]
        title = f"Table: {drawing.reword(table.method.title)}"
        blocks.append(Folded(title, [Grid(stem, table), *_notes(notes, drawing)]))
    return blocks


def _notes(notes: Sequence[str], drawing: Drawing) -> list[Block]:
    return [Paragraph(drawing.reword(note), quiet=True) for note in notes]
