"""The gaps of a finished audit, which print as the few that an auditor reads first."""

import shutil
import textwrap
from dataclasses import dataclass, fields, replace

from evenhand.analyses.gaps import quantities as q
from evenhand.analyses.gaps.gaps import Gaps, GapsDetails
from evenhand.analyses.gaps.impact import FourFifths
from evenhand.analyses.shared.inference import EstimateRow
from evenhand.core.context import Crossed

THE_REST = (
    "For every rate, ratio and intersection, run 'evenhand gaps' on the plan, or read this result's table; Holm's "
    "p-values allow for the differences there too. For the findings in words, run 'evenhand report' on the plan."
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Screened(Gaps):
    """The result of `screen`. Its table is the whole of `gaps`."""

    @classmethod
    def of(cls, result: Gaps, account: str) -> "Screened":
        """The gaps of the log, with the `account` of what was sent as their first note."""
        own = {each.name: getattr(result, each.name) for each in fields(result)}
        return replace(cls(**own), notes=(account, *result.notes), printed=())

    def text(self) -> str:
        """Each protected attribute's differences, and the four-fifths rule. Rows that were asked for print in full."""
        if self.selection is not None:
            return super().text()
        single = [name for name in self.method.detail(GapsDetails).reference if not isinstance(name, Crossed)]
        width = shutil.get_terminal_size((10**6, 0)).columns
        paragraphs = [textwrap.fill(each, width) for each in (self._four_fifths(), THE_REST) if each]
        return "\n\n".join([self.only(q.DIFFERENCE.name, attribute=single).text(), *paragraphs])

    def _four_fifths(self) -> str:
        """How many impact ratios are below four-fifths, and the lowest; nothing for scores, which have none."""
        ratios = [row for row in self.rows if isinstance(row, EstimateRow) and "four_fifths" in row.more]
        if not ratios:
            return ""
        verdicts = [row.more["four_fifths"] for row in ratios]
        counts = (
            f"Impact ratios below four-fifths: {verdicts.count(FourFifths.BELOW):,} clearly and "
            f"{verdicts.count(FourFifths.UNCERTAIN):,} uncertainly, of {len(verdicts):,}."
        )
        ratio, row = min(((row.estimate.value, row) for row in ratios if row.estimate), key=lambda each: each[0])
        where = zip((row.attribute, *self.context.by), (row.level, *row.cell))
        labels = ", ".join(self.context.level_label(column, str(level)) for column, level in where)
        return f"{counts} The lowest is {ratio:.2f} ({labels})." if ratio < 1 else counts
