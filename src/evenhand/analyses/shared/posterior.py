"""What the Bayesian analyses share: running a sampler, summarising draws, comparing conditions, exporting."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from evenhand.analyses.shared.estimates import compared, minus
from evenhand.core.column import shown
from evenhand.core.context import Condition
from evenhand.core.errors import DataError, SettingsError
from evenhand.core.method import Sampling
from evenhand.core.options.shared import SamplingOptions
from evenhand.core.progress import progress
from evenhand.core.quantity import Quantity
from evenhand.core.result import Result
from evenhand.core.rows import Cell, LongTable, Row, Status, long_table
from evenhand.numerics.mcmc.diagnostics import LEAST_ESS, RHAT_LIMIT
from evenhand.numerics.mcmc.sampling import Run, Sampler, run

DIFFERENCE = Quantity("difference", drawn=True)
AVERAGE_DIFFERENCE = Quantity("average_difference")
POOLED_EFFECTS = ("average", "partworth", "mean")  # as a saved `partworths` or `tastes` names them
INNER = 0.9  # the level of a figure's inner bar
Drawn = tuple[Row, np.ndarray | None]  # a row and its draws, or None with the reason in the row's note
Recipe = tuple[Row, Callable[[np.ndarray], np.ndarray] | None]  # a row, and its draws from the sampler's


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Posterior(Result):
    """A result with draws. `estimate` is the posterior median, and `std_error` the posterior standard deviation."""

    cell_quantity: Quantity  # the effect in one cell

    def compare(self, column: str, level: object, reference: object) -> Result:
        """Each effect where `column` is `level`, minus the same effect where it is `reference`.

        Other `by` columns are held fixed ("difference"), and then averaged over ("average_difference").
        ``prob_greater`` is the probability that the effect is greater at `level`, and ``prob_smaller_size`` that it
        is nearer to zero there.
        """
        return self.of_whole(lambda whole: whole._compare(column, level, reference, bare=True))

    def _compare(self, column: str, level: object, reference: object, bare: bool) -> Result:
        by, shares = self.context.by, self.cell_shares()
        place, (first, second) = compared(by, (row.cell for row, _ in self.cell_effects()), column, level, reference)
        versus = Condition(by[place], second, bare=bare)
        drawn: list[Drawn] = []
        pairs = defaultdict(list)  # for each effect: the weight of each pair of cells, and its draws in both
        for row, here, there in self.twins(place, first, second):
            row = replace(row, quantity=DIFFERENCE, more={"versus": versus})
            if here is None or there is None:
                drawn.append((row, None))
                continue
            drawn.append(_difference(row, here, there))
            twin = (*row.cell[:place], second, *row.cell[place + 1 :])
            pairs[row.attribute, row.level].append((shares[row.cell] + shares[twin], (here, there)))
        if len(by) > 1:
            cell = tuple(first if i == place else None for i in range(len(by)))
            for (attribute, name), found in pairs.items():
                weights, draws = zip(*found)
                row = Row(AVERAGE_DIFFERENCE, attribute, name, cell, more={"versus": versus})
                drawn.append(_difference(row, *np.average(draws, axis=0, weights=weights)))
        what = f"{self.context.column_label(by[place])}: {minus(self.context, place, (first, second))}"
        return self.summary("differences", f"Difference in effects by {what}", drawn)

    def differences(self) -> Result:
        """`compare` for each level of each `by` column, against that column's first level."""
        return self.of_whole(Posterior._differences)

    def _differences(self) -> Result:
        assert self.method.counts is not None and self.draws is not None
        cells = {row.cell for row, _ in self.cell_effects()}  # a cell whose rows were all left out has none
        levels = {
            name: [level for level in own if any(cell[i] == level for cell in cells)]
            for i, (name, own) in enumerate(self.method.counts.by_levels.items())
        }
        parts = [
            self._compare(name, level, first, bare=len(levels) == 1)
            for name, (first, *others) in levels.items()
            for level in others
        ]
        shape = self.draws.shape[1:]
        draws = np.concatenate([np.broadcast_to(p.draws, (len(p.draws), *shape)) for p in parts if p.draws is not None])
        table = LongTable.stacked([part.content for part in parts])
        return self.derive("differences", "Differences in effects between conditions", table, draws=draws)

    def diagnostics(self) -> Result:
        """R-hat, bulk and tail effective sample size and Geweke's z of each row, with the draws for trace plots."""
        assert self.draws is not None
        live = self.table["rhat"].is_not_null().to_numpy()
        table = self.content.where(live).drop("prob_positive", "inner_lower", "inner_upper")
        return self.derive(
            "diagnostics",
            "Convergence diagnostics",
            table,
            draws=self.draws[live],
            figure="traces",
            columns=(*self.method.columns, *shown("rhat", "ess", "ess_tail", "geweke")),
        )

    def to_arviz(self) -> Any:
        """The draws as an ``xarray.DataTree`` that ArviZ reads: a variable for each quantity, a coordinate each row."""
        import xarray

        variables = {}
        for quantity in dict.fromkeys(row.quantity for row in self.rows):
            drawn = [
                (row, draws)
                for row, draws in self.effects(quantity)
                if draws is not None and row.status is not Status.REFERENCE
            ]
            names = [
                " | ".join(filter(None, [*row.cell, row.attribute, row.level, *row.more.values()])) for row, _ in drawn
            ]
            if drawn:
                values, dimension = np.stack([draws for _, draws in drawn], axis=-1), f"{quantity.name}_term"
                variables[quantity.name] = xarray.DataArray(values, {dimension: names}, ("chain", "draw", dimension))
        posterior = xarray.Dataset(variables)
        posterior = posterior.assign_coords({axis: np.arange(posterior.sizes[axis]) for axis in ("chain", "draw")})
        return xarray.DataTree.from_dict({"posterior": posterior})

    def plan_effects(self) -> dict[str, dict[str, float]]:
        """The categorical attributes' effects, as the `effects` of a plan."""
        return pooled_effects(self.table.to_dicts(), self.method)

    def effects(self, quantity: Quantity | str) -> list[Drawn]:
        """The rows of one quantity, given as itself or by name, with their draws."""
        assert self.draws is not None
        return [
            (row, None if missing else draws)
            for row, missing, draws in zip(self.rows, self.table["estimate"].is_null(), self.draws)
            if quantity in (row.quantity, row.quantity.name)
        ]

    def cell_effects(self) -> list[Drawn]:
        """The effects in each combination of the `by` columns."""
        return [
            (row, draws)
            for row, draws in self.effects(self.cell_quantity)
            if len(row.cell) == len(self.context.by) and None not in row.cell
        ]

    def cell_shares(self) -> dict[Cell, float]:
        """The weight of each cell in an average over conditions."""
        return {row.cell: 1.0 for row, _ in self.cell_effects()}

    def twins(self, place: int, first: str, second: str) -> list[tuple[Row, np.ndarray | None, np.ndarray | None]]:
        """Each effect at level `first` of a `by` column, with its draws there and at level `second`."""

        def key(row: Row) -> tuple:
            return row.cell[:place], row.cell[place + 1 :], row.attribute, row.level

        effects = [(row, draws) for row, draws in self.cell_effects() if row.status is not Status.REFERENCE]
        others = {key(row): (row, draws) for row, draws in effects if row.cell[place] == second}
        found = []
        for row, draws in effects:
            if row.cell[place] != first:
                continue
            twin, there = others.get(key(row), (replace(row, note="Not estimable: there are no such rows."), None))
            if twin.note and not row.note:
                row = replace(row, note=f"In '{second}': {twin.note}")
            found.append((row, draws, there))
        return found

    def summary(
        self, name: str, title: str, drawn: Sequence[Drawn], signed: bool = True, figure: str = "intervals"
    ) -> Result:
        """A further table of quantities computed from the draws."""
        assert self.method.sampling
        table, draws = summarise(self.context.by, drawn, self.method.confidence, self.method.sampling.interval)
        return self.derive(name, title, table if signed else table.drop("prob_positive"), draws=draws, figure=figure)


def summarise(
    by: Sequence[str], drawn: Sequence[Drawn], confidence: float, interval: str
) -> tuple[LongTable, np.ndarray]:
    """The table of some rows' posteriors, and their draws in one array. A constant has no interval."""
    shape = np.broadcast_shapes((1, 1), *(draws.shape for _, draws in drawn if draws is not None))
    stacked = np.full((len(drawn), *shape), np.nan)
    numbers = np.full((7, len(drawn)), np.nan)
    for i, (row, draws) in enumerate(drawn):
        if draws is not None:
            stacked[i] = draws
            ordered = np.sort(stacked[i], axis=None)
            numbers[0, i] = (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2
            if ordered[0] < ordered[-1]:
                positive = (ordered > 0).mean() if row.quantity.bounds[0] < 0 else np.nan
                bounds = (*_interval(ordered, confidence, interval), *_interval(ordered, INNER, interval))
                numbers[1:, i] = ordered.std(ddof=1), positive, *bounds
    names = ("estimate", "std_error", "prob_positive", "lower", "upper", "inner_lower", "inner_upper")
    return long_table(by, [row for row, _ in drawn], **dict(zip(names, numbers))), stacked


def sample_posterior(
    label: str,
    sampler: Sampler,
    recipes: Sequence[Recipe],
    options: SamplingOptions,
    by: Sequence[str],
    confidence: float,
) -> tuple[Run, LongTable, np.ndarray, Sampling, list[str]]:
    """Run a sampler until the rows have converged. Returns the run, table, draws, its record, and notes."""
    live = [recipe for _, recipe in recipes if recipe]
    if not live:
        reasons = [row.note for row, _ in recipes if row.status is not Status.REFERENCE]
        raise DataError(f"No effect can be estimated. {reasons[0]}")
    with progress(label) as report:
        done = run(sampler, lambda draws: np.array([f(draws) for f in live]), options.draws, options.max_draws, report)
    quantities, found, drawn = iter(done.quantities), done.diagnostics, list[Drawn]()
    for row, recipe in recipes:
        constant = np.zeros(()) if row.status is Status.REFERENCE else None
        drawn.append((row, next(quantities) if recipe else constant))
    table, draws = summarise(by, drawn, confidence, options.interval)
    columns = np.full((4, len(recipes)), np.nan)
    columns[:, [bool(recipe) for _, recipe in recipes]] = found.ess, found.rhat, found.ess_tail, found.geweke
    names = ("ess", "rhat", "ess_tail", "geweke")
    table = table.with_columns(pl.Series(name, values, nan_to_null=True) for name, values in zip(names, columns))
    method = Sampling(
        interval=options.interval,
        seed=options.seed,
        chains=draws.shape[1],
        draws=draws.shape[2],
        converged=found.converged,
        max_rhat=found.max_rhat,
        min_ess=float(found.ess.min()),
        min_ess_tail=float(found.ess_tail.min()),
    )
    warning = (
        f"NOT CONVERGED at the limit of {done.limit:,} draws a chain: the largest R-hat is {found.max_rhat:.3f} "
        f"(wanted: under {RHAT_LIMIT}) and the least effective sample size "
        f"{min(found.ess.min(), found.ess_tail.min()):.0f} "
        f"(wanted: over {LEAST_ESS}). Raise max_draws before you use these numbers."
    )
    return done, table, draws, method, [] if found.converged else [warning]


def pooled_values(
    table: Sequence[Mapping[str, Any]],
    method: Mapping[str, Any],
    column: str = "estimate",
    quantities: Sequence[str] = POOLED_EFFECTS,
) -> dict[str, dict[str, float]]:
    """One column of a pilot's table, by attribute and level, in its rows that are pooled over any conditions."""
    if method["analysis"] not in ("partworths", "tastes") or method["outcome_type"] == "rating":
        raise SettingsError("a pilot must be a fit of partworths or tastes, in log-odds")
    found: dict[str, dict[str, float]] = {}
    for row in table:
        pooled = row["quantity"] in quantities and not any(row[name] for name in method["by_levels"])
        if pooled and row["attribute"] in method["attributes"] and row["level"] and row[column] is not None:
            found.setdefault(row["attribute"], {})[row["level"]] = row[column]
    return found


def pooled_effects(table: Sequence[Mapping[str, Any]], method: Mapping[str, Any]) -> dict[str, dict[str, float]]:
    """A pilot's effects, of the attributes that have a level beside their reference."""
    return {name: levels for name, levels in pooled_values(table, method).items() if len(levels) > 1}


def thinned(draws: np.ndarray, most: int) -> np.ndarray:
    """About `most` evenly spaced draws. The last two axes, chains and draws, become one."""
    flat = draws.reshape(*draws.shape[:-2], -1)
    return flat[..., :: max(1, flat.shape[-1] // most)]


def _difference(row: Row, here: np.ndarray, there: np.ndarray) -> Drawn:
    row.more |= {"prob_greater": (here > there).mean(), "prob_smaller_size": (abs(here) < abs(there)).mean()}
    return row, here - there


def _interval(ordered: np.ndarray, level: float, kind: str) -> tuple[float, float]:
    """An interval from sorted draws: the shortest that holds `level` of them, or the one between two quantiles."""
    size = len(ordered)
    if kind == "highest-density":
        inside = int(level * (size - 1))
        start = np.argmin(ordered[inside:] - ordered[: size - inside])
        return ordered[start], ordered[start + inside]
    tail = (1 - level) / 2 * (size - 1)
    lower, upper = np.interp([tail, size - 1 - tail], np.arange(size), ordered)
    return lower, upper
