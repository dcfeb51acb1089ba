"""What a report holds, in the order of reading, apart from any format."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from matplotlib.figure import Figure

from evenhand.core.result import Result
from evenhand.present.tables.layout import lay_out
from evenhand.present.tables.table import Table


@dataclass(frozen=True)
class Paragraph:
    text: str
    quiet: bool = False  # set smaller, as a note


@dataclass(frozen=True)
class Point:
    """A sentence or a few, with any caveats that stand beside them. A `claim` is set apart from what is unclear."""

    text: str
    claim: bool = False
    caveats: Sequence[str] = ()


@dataclass(frozen=True)
class Points:
    items: Sequence[Point]


@dataclass(frozen=True)
class Picture:
    """`name` is the stem of its file in a report's folder."""

    name: str
    caption: str
    figure: Figure


@dataclass(frozen=True)
class Grid:
    """A result's table. `name` is the stem of its files in a report's folder."""

    name: str
    result: Result


@dataclass(frozen=True)
class Folded:
    """What a page shows only when its `title` is opened."""

    title: str
    blocks: Sequence["Block"]


Block = Paragraph | Points | Picture | Grid | Folded


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    anchor: str  # by which a link reaches it


@dataclass(frozen=True)
class Outline:
    """
    Attributes
    ----------
    facts
        A few phrases under the title.
    warnings
        What a reader must know before anything else.
    answer
        The first screen.
    reword
        Puts the titles, feet and notes of tables into the study's own words.
    """

    title: str
    facts: Sequence[str]
    warnings: Sequence[str]
    answer: Sequence[Block]
    sections: Sequence[Section]
    appendix: Sequence[Section]
    reword: Callable[[str], str] = str

    def table(self, grid: Grid, most: int) -> Table:
        """A grid's first rows, laid out. Its result's notes are blocks of their own."""
        table = lay_out(grid.result, most=most, result_notes=False)
        foot = [line._replace(cells=[self.reword(line.cells[0]), *line.cells[1:]]) for line in table.foot]
        return replace(table, title=self.reword(table.title), foot=foot, notes=list(map(self.reword, table.notes)))

    def blocks(self) -> Iterator[Block]:
        """Every block, those inside folded ones too."""
        waiting = [*self.answer, *(block for section in (*self.sections, *self.appendix) for block in section.blocks)]
        for block in waiting:
            yield block
            waiting += block.blocks if isinstance(block, Folded) else ()
