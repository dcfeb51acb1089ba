"""What `regress` records of each fit, for the foot of its table."""

from dataclasses import dataclass

from evenhand.core.method import Variance


@dataclass(frozen=True, kw_only=True)
class Fitted:
    """One formula, fitted to the rows of one cell.

    Attributes
    ----------
    model
        Its entry in the column "model", such as "(2)"; None if it is the only formula.
    cell
        The level of each `by` column.
    clusters
        Their number, in the way that has fewest; None if errors are not clustered.
    clusters_by_way
        Their number in each way of clustering.
    r_squared
        McFadden's, unless the model is linear. It credits the model with its fixed effects.
    within_r_squared
        Of a linear model with fixed effects: the share that its terms explain of what the fixed effects leave.
    fixed_effects
        The number of levels in use of each.
    references
        The omitted level of each categorical term.
    same_as_coefficient
        The variables whose marginal effects are just their coefficients.
    """

    model: str | None
    cell: dict[str, str | None]
    formula: str
    outcome: str
    rows: int
    clusters: int | None
    clusters_by_way: list[int]
    variance: Variance
    loglik: float
    r_squared: float
    within_r_squared: float | None
    limits: list[float] | None
    fixed_effects: dict[str, int]
    references: dict[str, str]
    same_as_coefficient: list[str]


@dataclass(frozen=True)
class RegressDetails:
    """A fit for each formula in each cell."""

    family: str
    models: list[Fitted]
