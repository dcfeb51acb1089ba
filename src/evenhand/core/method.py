"""The record of how a result was made."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, Literal, Self, TypeVar

from evenhand.core.column import Column
from evenhand.core.ledger import LeftOut
from evenhand.core.version import __version__

Details = TypeVar("Details")
OutcomeKind = Literal["choice", "yes_no", "rating", "rank"]


class Variance(StrEnum):
    """A way to estimate errors."""

    AUTO = "auto"
    CR1 = "cr1"
    CR2 = "cr2"
    CREGG = "cregg"
    JACKKNIFE = "jackknife"
    MODEL = "model"
    INDEPENDENT = "none (independent)"
    HIERARCHICAL = "hierarchical"


@dataclass(frozen=True)
class CellCounts:
    """The rows and respondents in one combination of the `by` columns."""

    cell: tuple[str | None, ...]
    rows: int
    respondents: int


@dataclass(frozen=True)
class Counts:
    """The rows that were used, their clusters, and what was left out."""

    rows: int
    cluster: list[str]
    clusters: int
    weights: str | None
    left_out: tuple[LeftOut, ...]
    by_levels: dict[str, list[str]]
    cells: tuple[CellCounts, ...] = ()


@dataclass(frozen=True)
class Experiment:
    """The study behind a result that has roles."""

    outcome: str
    outcome_type: OutcomeKind
    outcome_marks: str
    tasks: int
    respondents: int


@dataclass(frozen=True)
class Sampling:
    """How a posterior was sampled, and whether it converged."""

    interval: str
    seed: int
    chains: int
    draws: int
    converged: bool
    max_rhat: float
    min_ess: float
    min_ess_tail: float


@dataclass(frozen=True)
class Planned:
    """The first details of an analysis that has no sample: the size of the planned study, and any simulated `runs`."""

    respondents: int
    runs: int | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Method(Mapping[str, Any]):
    """How a result was made. Users also read it as one flat mapping, such as ``result.method["respondents"]``.

    Attributes
    ----------
    table
        The analysis, or the part of it that this result is.
    variance
        The ways in which its errors were estimated; empty if it has none.
    posterior
        Whether the table's estimates and intervals summarise draws.
    centre
        What such an estimate is of its draws.
    data
        Whether the table is data, and not estimates.
    figure
        The module of ``present.figures.drawers`` that draws it by default.
    summary
        A few sentences for a paper's methods section.
    columns
        How to print the table's own further columns.
    details
        A frozen dataclass of whatever else the analysis records. Its fields join the mapping.
    """

    analysis: str
    table: str
    title: str
    estimand: str
    confidence: float = 0.95
    simulated: bool = False
    version: str = __version__
    variance: tuple[Variance, ...] = ()
    equivalence: float | None = None
    posterior: bool = False
    centre: Literal["median", "mean"] = "median"
    data: bool = False
    figure: str = "intervals"
    summary: str = ""
    counts: Counts | None = None
    experiment: Experiment | None = None
    sampling: Sampling | None = None
    columns: tuple[Column, ...] = ()
    details: Any = None

    def detail(self, kind: type[Details]) -> Details:
        """The details, which the caller knows to be of this kind."""
        assert isinstance(self.details, kind)
        return self.details

    def leaving_out(self, ledger: Sequence[LeftOut], rows: int | None = None) -> Self:
        """With what an analysis left out of the study's rows. `rows` remain: by default, all but the ledger's."""
        assert self.counts is not None
        if rows is None:
            rows = self.counts.rows - sum(entry.count for entry in ledger if entry.unit == "row")
        return replace(self, counts=replace(self.counts, rows=rows, left_out=(*self.counts.left_out, *ledger)))

    def also_clustered_by(self, name: str, clusters: int) -> Self:
        """With a second way of clustering, which the analysis added to the study's."""
        assert self.counts is not None
        cluster, fewest = [*self.counts.cluster, name], min(self.counts.clusters, clusters)
        return replace(self, counts=replace(self.counts, cluster=cluster, clusters=fewest))

    @cached_property
    def _flat(self) -> dict[str, Any]:
        groups = ("counts", "experiment", "sampling", "details")
        unlisted = (*groups, "columns", "centre")
        flat = {each.name: getattr(self, each.name) for each in fields(self) if each.name not in unlisted}
        flat["variance"] = " and ".join(self.variance) or None
        for name in groups:
            if (group := getattr(self, name)) is not None:
                flat |= {key: list(v) if isinstance(v, tuple) else v for key, v in asdict(group).items()}
        return flat

    def __getitem__(self, key: str) -> Any:
        return self._flat[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._flat)

    def __len__(self) -> int:
        return len(self._flat)

    def __repr__(self) -> str:
        return repr(self._flat)
