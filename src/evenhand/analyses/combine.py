"""Results of one analysis, joined into one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from evenhand.core.context import COMBINED, Context
from evenhand.core.errors import SettingsError, listing
from evenhand.core.labels import as_label, folded
from evenhand.core.method import Method
from evenhand.core.result import Result
from evenhand.core.rows import LongTable


@dataclass(frozen=True)
class Combined:
    """The details of a combined result: the `column` that tells its results apart, and how each was made."""

    column: str
    results: dict[str, Method]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Joined(Result):
    """Several results as one. It keeps those `members`, since each has its own comparisons."""

    members: Mapping[str, Result]

    def compare(self, column: str, level: object, reference: object) -> Result:
        """Within each result, the estimates where `column` is `level` minus those where it is `reference`."""
        name = self.method.detail(Combined).column
        if folded(column) == folded(name):
            raise SettingsError(
                "Combined results cannot be subtracted: nothing is known of how they covary. For a difference between "
                "subgroups, give the analysis by."
            )
        compared = {}
        for label, member in self.members.items():
            if not hasattr(member, "compare"):
                raise SettingsError(f"The table '{member.method.table}' has no comparisons. Compare, then combine.")
            compared[label] = member.compare(column, level, reference)
        return self.of_whole(lambda _: combine(compared, name=name))


def combine(results: Mapping[str, Result], *, name: str = COMBINED) -> Joined:
    """Join results of one analysis, such as several outcomes, samples or families.

    The joined result prints and saves as columns side by side, and plots as colours or panels. Every number stays as
    it was, so adjusted p-values allow only for the tests of their own result. Nothing is known of how the results
    covary, so they are not subtracted: for a difference between subgroups, give the analysis `by`.

    Parameters
    ----------
    results
        Each result under its label.
    name
        Of the new column that holds the labels. `plot` takes it as `colour`, `row` or `column`.

    Examples
    --------
    >>> import evenhand as eh, polars as pl
    >>> frame = pl.DataFrame({"y": [1.0, 3.0, 5.0, 7.5], "z": [2.0, 1.0, 1.5, 0.0], "x": [0, 1, 2, 3]})
    >>> both = eh.combine({outcome: eh.regress(frame, formula=f"{outcome} ~ x") for outcome in "yz"})
    >>> both.table["result"].unique(maintain_order=True).to_list()
    ['y', 'z']
    """
    labelled = _checked(results, name)
    members = list(labelled.values())
    by = tuple(dict.fromkeys(column for result in members for column in result.context.by))
    shared_parts = [part for part in members[0].parts if all(part in result.parts for result in members)]
    same_draws = len({None if result.draws is None else result.draws.shape[1:] for result in members}) == 1
    draws = [result.draws for result in members if result.draws is not None]
    return Joined(
        members=labelled,
        content=LongTable.stacked([_labelled(result, by, name, label) for label, result in labelled.items()]),
        method=_method(labelled, name),
        notes=_notes(labelled),
        context=_context(members, (*by, name)),
        draws=np.concatenate(draws) if draws and same_draws else None,
        further={part: partial(_combined_part, labelled, name, part) for part in shared_parts},
        printed=tuple(part for part in members[0].printed if part in shared_parts),
    )


def _checked(results: Mapping[str, Result], name: str) -> dict[str, Result]:
    if not isinstance(results, Mapping) or not results:
        raise SettingsError('Give combine each result under its label, as in {"Women": first, "Men": second}.')
    labelled = {as_label(label): result for label, result in results.items()}
    if len(labelled) < len(results) or "" in labelled:
        raise SettingsError("Give each result a label of its own, which is not blank.")
    for label, result in labelled.items():
        if not isinstance(result, Result) or result.method.data:
            raise SettingsError(f"'{label}' is not the result of an analysis. Run one, and combine what it returns.")
        if name in result.table.columns:
            raise SettingsError(f"'{label}' already has a column '{name}'. Give combine another, as name.")
    methods = [result.method for result in labelled.values()]
    tables = dict.fromkeys(m.table if m.table == m.analysis else f"{m.analysis}: {m.table}" for m in methods)
    if len(tables) > 1:
        raise SettingsError(f"Only results of one analysis can be combined, but these are {listing(tables)}.")
    if len({method.confidence for method in methods}) > 1:
        raise SettingsError("These results have intervals at different levels. Run them with one confidence.")
    return labelled


def _labelled(result: Result, by: Sequence[str], name: str, label: str) -> LongTable:
    """A result's table with its label, and pooled over the `by` columns that only other results have."""
    own = result.context.by
    absent = [pl.lit(None, pl.String).alias(column) for column in by if column not in own]
    frame = result.table.with_columns(*absent, pl.lit(label).alias(name))
    rest = [column for column in result.table.columns if column not in own]
    rows = [replace(row, cell=(*map(dict(zip(own, row.cell)).get, by), label)) for row in result.rows]
    return LongTable(frame.select(frame[column] for column in (*by, name, *rest)), rows)


def _method(results: Mapping[str, Result], name: str) -> Method:
    methods = {label: result.method for label, result in results.items()}
    each, first = methods.values(), next(iter(methods.values()))

    def joined(texts: Sequence[str], separator: str) -> str:
        return separator.join(dict.fromkeys(texts))

    return Method(
        analysis=first.analysis,
        table=first.table,
        title=joined([method.title for method in each], "; "),
        estimand=joined([method.estimand for method in each], "; "),
        summary=joined([method.summary for method in each], " "),
        confidence=first.confidence,
        simulated=any(method.simulated for method in each),
        variance=tuple(sorted({variance for method in each for variance in method.variance})),
        posterior=all(method.posterior for method in each),
        columns=tuple(dict.fromkeys(column for method in each for column in method.columns)),
        details=Combined(name, methods),
    )


def _notes(results: Mapping[str, Result]) -> tuple[str, ...]:
    """A note that all share stands once. Any other names its result, and keeps its kind."""
    notes = [
        note if all(note in other.notes for other in results.values()) else type(note)(f"{label}: {note}")
        for label, result in results.items()
        for note in result.notes
    ]
    return tuple(dict.fromkeys(notes))


def _context(results: Sequence[Result], by: tuple[str, ...]) -> Context:
    """Where results give one column different display names, the first stands."""
    contexts = [result.context for result in reversed(results)]
    return Context(
        by,
        {column: label for context in contexts for column, label in context.labels.items()},
        {column: labels for context in contexts for column, labels in context.level_labels.items()},
        tuple(dict.fromkeys(path for context in contexts for path in context.inputs)),
    )


def _combined_part(results: Mapping[str, Result], name: str, part: str, _: Result) -> Result:
    return combine({label: result.part(part) for label, result in results.items()}, name=name)
