"""A report's first screen and its four questions: the findings, each question with its figure."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from evenhand.analyses.findings.claims import MODERATION, Finding, Question
from evenhand.analyses.findings.findings import Findings, FindingsDetails
from evenhand.analyses.findings.sentences import TITLES, caveats_beside
from evenhand.analyses.findings.words import Design, in_words
from evenhand.analyses.who.disagreement import SD
from evenhand.core.errors import EvenhandError
from evenhand.core.result import Result
from evenhand.core.rows import NUMBERS, Status
from evenhand.present.figures.plot import plot
from evenhand.present.report.outline import Block, Folded, Grid, Paragraph, Picture, Point, Points, Section
from evenhand.workflows.supporting import Supporting

NARROW = 3.6  # inches: on a phone of 390 pixels, the labels of a figure this wide are 12 pixels tall
MOST_CONDITIONS = 8  # colours in one figure
MOST_SHOWN = 3  # findings that are no claims, before they are folded away
NONE_PROTECTED = "No attribute was named as protected, so all are treated alike, and the largest effects come first."
EACH_ALONE = "Each interval is for one comparison alone, so some may miss zero by chance."
NOT_ASKED = {
    Question.WHERE: "No conditions or subgroups were named, so none were compared.",
    Question.WHO: "This design cannot show how those who judged differ from one another.",
    Question.WHY: "This study cannot tell a stereotype from a taste. That takes a "
    "record of each candidate's successes and failures, under [beliefs].",
}


@dataclass(frozen=True)
class Drawing:
    grey: bool
    reword: Callable[[str], str]

    def picture(self, name: str, caption: str, result: Result, **options: Any) -> list[Block]:
        """The figure, or nothing if its table has no estimates or too many."""
        try:
            return [Picture(name, self.reword(caption), plot(result, grey=self.grey, **options))]
        except EvenhandError:
            return []


@dataclass(frozen=True)
class Questions:
    """The first screen and the four questions. Every sentence about the study is a row of `found`."""

    found: Findings
    supporting: Sequence[Supporting]
    drawing: Drawing

    def blocks(self) -> tuple[list[Block], list[Section]]:
        rows = [row for row in self.found.rows if row.question is not Question.CAVEAT]
        headlines = [row for row in rows if row.headline]
        order = [*headlines, *(row for row in rows if not row.headline and self._is_open(row))]
        order += [row for row in rows if not row.headline and not self._is_open(row)]
        placed = caveats_beside(order, [row for row in self.found.rows if row.question is Question.CAVEAT])
        points = {id(row): Point(row.sentence, row.claim, placed.get(i, ())) for i, row in enumerate(order)}

        answer: list[Block] = [Points([points[id(row)] for row in headlines])]
        answer += self._screeners_figure() or self._gaps_figure("findings_headline", self._leading)
        answer += [] if self._protected else [Paragraph(NONE_PROTECTED, quiet=True)]
        sections = []
        for question in (Question.HOW_MUCH, Question.WHERE, Question.WHO, Question.WHY, Question.HYPOTHESIS):
            blocks: list[Block] = []
            if own := [row for row in rows if row.question is question]:
                blocks = [*self._sentences(own, points), *self._figures(question, own)]
            elif question in NOT_ASKED and (question, self.found.design) != (Question.WHO, Design.SCREENER):
                blocks = [Paragraph(NOT_ASKED[question], quiet=True)]
            if blocks:
                sections.append(Section(TITLES[question], blocks, question.name.lower()))
        return answer, sections

    @cached_property
    def levels(self) -> Result:
        return self.found.part("levels")

    @property
    def _protected(self) -> list[str]:
        return self.found.method.detail(FindingsDetails).protected

    @property
    def _intervals(self) -> str:
        return f"{100 * self.found.words.confidence:g}% intervals"

    @property
    def _leading(self) -> list[str]:
        """The attributes of the first screen's figure."""
        how_much = [row for row in self.found.rows if row.headline and row.question is Question.HOW_MUCH]
        return self._protected or [str(row.attribute) for row in how_much]

    def _is_open(self, row: Finding) -> bool:
        """Whether a row is shown without being asked for."""
        alike = [each for each in self.found.rows if each.question is row.question and not each.claim]
        return row.claim or row.attribute in self._protected or len(alike) <= MOST_SHOWN

    def _sentences(self, rows: Sequence[Finding], points: dict[int, Point]) -> Iterator[Block]:
        """Each sentence stands once, so those of the first screen are only pointed to."""
        rest = [row for row in rows if not row.headline]
        if headlines := [row for row in rows if row.headline]:
            yield Paragraph(f"On {self._attributes(headlines)}, see the top of this report.", quiet=True)
        if shown := [points[id(row)] for row in rest if self._is_open(row)]:
            yield Points(shown)
        if folded := [row for row in rest if not self._is_open(row)]:
            title = f"What is unclear, small or not measured: {self._attributes(folded)}"
            yield Folded(title, [Points([points[id(row)] for row in folded])])

    def _attributes(self, rows: Sequence[Finding]) -> str:
        names = dict.fromkeys(row.attribute for row in rows if row.attribute)
        return in_words([self.found.words.attribute(name) for name in names])

    def _figures(self, question: Question, rows: Sequence[Finding]) -> list[Block]:
        claimed = [row.attribute for row in rows if row.claim]
        in_view = list(dict.fromkeys(str(name) for name in (*self._protected, *claimed))) or self._leading
        if question is Question.HOW_MUCH:
            others = [str(row.attribute) for row in rows if row.attribute not in self._leading]
            return self._gaps_figure("findings_levels", others)
        if question is Question.WHERE:
            return list(self._condition_figures(in_view))
        if question is Question.WHO:
            moderated = [str(row.attribute) for row in rows if row.claim and row.quantity == MODERATION]
            return [
                *self._source_figure("disagreement", in_view, quantity=SD.name),
                *self._source_figure("moderators", moderated),
                *self._source_figure("units", in_view),
            ]
        if question is Question.WHY:
            return self._curves_figure()
        tables = [each.parts["hypothesis_cells"] for each in self.supporting if "hypothesis_cells" in each.parts]
        return [
            Folded("The hypotheses in each condition", [Grid("partworths_hypothesis_cells", table)]) for table in tables
        ]

    def _gaps_figure(self, name: str, attributes: Sequence[str]) -> list[Block]:
        words = self.found.words
        levels = rows_where(self.levels, [row.attribute in attributes for row in self.levels.rows])
        rated = any(row.more.get("rate") is not None for row in levels.rows)
        versus = [row.more["versus"] for row in levels.rows if row.level is not None]
        yardsticks = {"the average of the others" if each is None else "the hollow point" for each in versus}
        against = " or, where there is none, ".join(sorted(yardsticks, reverse=True))
        subject = f"Each level against {against}" if versus else "The effect of each step"
        caption = f"{subject}, with {self._intervals}"
        caption += f"; in grey, {words.measure}." if rated else "."
        return self.drawing.picture(name, caption, levels, width=NARROW) if levels.rows else []

    def _screeners_figure(self) -> list[Block]:
        """A screener's gaps under each model and prompt, of which an average could hide one."""
        if "screeners" not in self.found.parts:
            return []
        table = self.found.part("screeners")
        if len({row.more["given"] for row in table.rows}) > MOST_CONDITIONS:
            return []
        caption = f"{table.method.title}, with {self._intervals}."
        return self.drawing.picture("findings_headline", caption, table, width=NARROW)

    def _condition_figures(self, attributes: Sequence[str]) -> Iterator[Block]:
        if "conditions" not in self.found.parts:
            return
        table = self.found.part("conditions")
        columns = sorted({row.more["given"].column for row in table.rows})
        claimed = {row.more["given"].column for row in self.found.rows if row.claim and row.question is Question.WHERE}
        for number, column in enumerate(columns, 1):
            keep = [row.attribute in attributes and row.more["given"].column == column for row in table.rows]
            own = rows_where(table, keep)
            colours = len({row.more["given"] for row in own.rows})
            if 0 < colours <= MOST_CONDITIONS and (column in claimed or not claimed):
                caption = f"Each level against the other levels, by {self.found.words.attribute(column)}. {EACH_ALONE}"
                yield from self.drawing.picture(f"findings_conditions_{number}", caption, own, width=NARROW)

    def _source_figure(self, name: str, attributes: Sequence[str], **options: Any) -> list[Block]:
        """The figure of an analysis that findings were read from, for some of its attributes."""
        result, words = self.found.sources.get(name), self.found.words
        if result is None:
            return []
        own = rows_where(result, [row.attribute in attributes for row in result.rows])
        own = replace(own, content=own.content.with_columns(pl.col(NUMBERS) * words.scale))
        caption = f"{result.method.title}, in {words.unit}."
        if anchors := self._anchors(attributes):
            caption += f" Gaps are from {anchors}."
        return self.drawing.picture(f"findings_{name}", f"{caption} {EACH_ALONE}", own, width=NARROW, **options)

    def _anchors(self, attributes: Sequence[str]) -> str:
        """The levels that these attributes' others are set against."""
        rows = [row for row in self.levels.rows if row.status is Status.REFERENCE and row.attribute in attributes]
        return in_words([self.found.words.level(str(row.attribute), str(row.level)) for row in rows])

    def _curves_figure(self) -> list[Block]:
        for each in self.supporting:
            if each.name == "beliefs" and (curves := each.parts.get("curves")):
                return self.drawing.picture("beliefs_curves", f"{curves.method.title}.", curves, width=NARROW)
        return []


def rows_where(result: Result, keep: Sequence[bool]) -> Result:
    mask = np.array(keep, bool)
    return replace(
        result, content=result.content.where(mask), draws=None if result.draws is None else result.draws[mask]
    )
