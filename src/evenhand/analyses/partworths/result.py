"""The result of `partworths`, whose methods give further tables from the draws."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from evenhand.analyses.partworths import effects, predictions
from evenhand.analyses.partworths import quantities as q
from evenhand.analyses.partworths.hypotheses import Answer, Contrast, Preference
from evenhand.analyses.shared.inference import EstimateRow, tabulate
from evenhand.analyses.shared.posterior import Drawn, Posterior
from evenhand.analyses.shared.terms import INTERCEPT
from evenhand.core.column import Column, Form, Role
from evenhand.core.errors import SettingsError
from evenhand.core.options.partworths import PartworthsOptions
from evenhand.core.result import Result
from evenhand.core.rows import Cell, Status, long_table
from evenhand.numerics.choices import LEAST_LOG_ODDS
from evenhand.numerics.estimate import Estimate

RATE_SIGN = (
    "A rate is the level's effect over the unit's. In a unit that is disliked, such as a price, a favoured level has a "
    "negative rate: it is worth a cut of that size."
)
COLUMNS = (
    Column("verdict"),
    Column("data_row", form=Form.SERIAL),
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Partworths(Posterior):
    """The posterior of `partworths`. Each method gives a further table, with uncertainty, from the draws."""

    fitted: effects.Effects
    options: PartworthsOptions
    declared: Sequence[Preference | Contrast]

    @cached_property
    def verdicts(self) -> list[Answer]:
        """One verdict and one probability for each declared hypothesis."""
        return [each.overall(self.fitted, self.context, self.method.confidence) for each in self.declared]

    def hypotheses(self) -> Result:
        """`verdicts` as a table. A hypothesis is supported if its probability reaches the study's confidence."""
        return self._answers("hypotheses", "Posterior probability of each hypothesis", self.verdicts)

    def hypothesis_cells(self) -> Result:
        """Each hypothesis in each cell, and for each attribute that it is about."""
        arguments = self.fitted, self.context, self.method.confidence
        answers = [answer for each in self.declared for answer in each.in_cells(*arguments)]
        return self._answers("hypothesis_cells", "Posterior probability of each hypothesis in each cell", answers)

    def odds_ratios(self) -> Result:
        """Each effect as an odds ratio, and as a percent change in the odds. Neither is a ratio of probabilities."""
        if self.fitted.utility.kind == "rating":
            raise SettingsError("Effects on a rating are in its own units, and have no odds ratios.")
        ratios: list[Drawn] = []
        changes: list[Drawn] = []
        for row, draws in (*self.effects(q.PARTWORTH), *self.effects(q.AVERAGE)):
            if row.attribute != INTERCEPT:
                ratio = None if draws is None else np.exp(np.minimum(draws, -LEAST_LOG_ODDS))
                ratios.append((replace(row, quantity=q.ODDS_RATIO), ratio))
                changes.append((replace(row, quantity=q.PERCENT_CHANGE), None if ratio is None else 100 * (ratio - 1)))
        return self.summary("odds_ratios", "Odds ratios against the reference level", ratios + changes, signed=False)

    def centred(self) -> Result:
        """Part-worths that add up to zero within each categorical attribute, and so depend on no reference level."""
        return self.summary("centred", "Part-worths centred within their attribute", effects.centred(self.fitted))

    def conditional(self) -> Result:
        """For each of the `interactions`, the part-worths of either attribute at each level of the other."""
        drawn = effects.conditional(self.fitted)
        if not drawn:
            raise SettingsError("There is no interaction with a categorical attribute. Name one under interactions.")
        return self.summary("conditional", "Part-worths at each level of another attribute", drawn)

    def exchange_rates(self, *units: str) -> Result:
        """What each gap is worth in a numeric attribute or a credential: its effect over that of one unit.

        Parameters
        ----------
        *units
            The attributes to measure in. Default: the `exchange` option. The gaps are those of the `protected`
            attributes, or of all the others if none is.
        """
        attributes = effects.exchange_units(self.fitted.sample, units or self.options.exchange)
        drawn = effects.exchange_rates(self.fitted, attributes, self.method.confidence)
        if not drawn:
            raise SettingsError("Name a numeric attribute or a credential to measure the other gaps in, as exchange.")
        rates = self.summary("exchange_rates", "What each gap is worth in another attribute", drawn)
        method = replace(rates.method, columns=(Column("given", "In units of", Role.KEY, Form.CONDITION),))
        return replace(rates, method=method, notes=(*rates.notes, RATE_SIGN))

    def importance(self) -> Result:
        """Each attribute's range of effects, shrunk for noise, as a share of all attributes' ranges."""
        drawn = list(effects.importance(self.fitted, self.options.seed))
        title = "Relative importance of each attribute"
        return self.summary("importance", title, drawn, signed=False, figure="stacked")

    def chances(self, **profiles: dict[str, Any]) -> Result:
        """The chance that each profile is picked, and that it beats each other one.

        Keywords name profiles, as ``dutch={"nationality": "Dutch"}``; the default is the `profiles` option. The
        reference profile is always included.
        """
        named = PartworthsOptions.parse({"profiles": profiles}).profiles or self.options.profiles
        drawn = list(predictions.chances(self.fitted, {"Reference": {}, **named}))
        return self.summary("chances", "Predictions for named profiles", drawn, signed=False)

    def fit(self, *by: str) -> Result:
        """Percent correctly predicted, in each cell and by each column or flag in `by` (default: `fit_by`)."""
        drawn = list(predictions.correctly_predicted(self.fitted, by or self.options.fit_by))
        return self.summary("fit", predictions.fit_title(self.fitted.utility), drawn, signed=False)

    def worst_predicted(self, count: int = 10) -> Result:
        """The answers that the model least expected, by their row in the data."""
        table = predictions.worst_predicted(self.fitted, count)
        return self.derive("worst_predicted", "The answers that the model least expected", table, variance=())

    def maximum_likelihood(self) -> Result:
        """Each cell's estimates before any pooling, with the errors that the likelihood is built from."""
        utility, rows = self.fitted.utility, []
        for cell in self.fitted.cells:
            for j, (term, unit, offset) in enumerate(zip(utility.listed, utility.units, utility.offsets)):
                quantity = q.INTERACTION if term.parts else q.PARTWORTH
                row = EstimateRow(quantity, term.attribute, term.level, cell.part.label, cell.note(j))
                if cell.fit and not cell.reasons[j]:
                    row.estimate = Estimate.of(cell.fit.fit, unit * (cell.basis.kept == j)) + offset
                    row.status = Status.SEPARATED if cell.separated[j] else Status.ESTIMATED
                rows.append(row)
        table = tabulate(self.context.by, rows, self.method.confidence)
        return self.derive("maximum_likelihood", "Unpooled maximum-likelihood effects", table)

    def cell_effects(self) -> list[Drawn]:
        return [*super().cell_effects(), *self.effects(q.INTERACTION)]

    def cell_shares(self) -> dict[Cell, float]:
        return {cell.part.label: cell.part.share for cell in self.fitted.cells}

    def _answers(self, name: str, title: str, answers: Sequence[Answer]) -> Result:
        return self.derive(name, title, long_table(self.context.by, [answer.row() for answer in answers]))
