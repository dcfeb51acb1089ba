"""The options of each analysis: its section of the study file."""

from typing import Annotated, Literal

from pydantic import Field

from evenhand.core.section import FileName, Label, Labels, Section

Variance = Literal["auto", "cr1", "cr2", "cregg"]
VARIANCE = "auto is cr2 if clusters are under 100 or very unequal, and else cr1; cregg is cr1 with G/(G-1) alone."
Pair = Annotated[list[str], Field(min_length=2, max_length=2)]


class Scope(Section):
    """Keys of the study that one analysis may set for itself."""

    by: Labels = Field(default=[], description="Conditions or subgroups; they may vary within a respondent.")
    cluster: Labels = Field(default=[], max_length=2, description="One or two cluster columns. Default: respondent.")
    weights: str | None = Field(default=None, description="Column of sampling weights.")
    confidence: float = Field(default=0.95, gt=0, lt=1, description="Level of every interval.")


class MarginalOptions(Scope):
    """What `amce` and `means` share."""

    variance: Variance = Field(default="auto", description=VARIANCE)
    interactions: list[Pair] = Field(default=[], description="Pairs of attributes to cross.")
    ties: Literal["keep", "drop"] = Field(
        default="keep", description="drop leaves out pairs whose two profiles share the level, as projoint does."
    )
    reliability: float | None = Field(
        default=None, gt=0.5, le=1, description="A known agreement rate, used in place of a repeated task's."
    )
    equivalence: float | None = Field(default=None, gt=0, description="Test that each effect is smaller than this.")


class AmceOptions(MarginalOptions):
    restrictions: Literal["detect", "ignore"] = Field(
        default="detect", description="detect applies declared and evident restrictions; ignore applies none."
    )
    population: dict[str, dict[Label, Annotated[float, Field(ge=0)]]] = Field(
        default={}, description="Target share of each level, by attribute."
    )


class MeansOptions(MarginalOptions):
    head_to_head: Labels = Field(default=[], description="Attributes whose levels to compare when they meet.")


class SamplingOptions(Scope):
    """What the Bayesian analyses share."""

    draws: int | None = Field(default=None, ge=20, le=1_000_000, description="Draws kept per chain.")
    chains: int | None = Field(default=None, ge=1, le=256, description="Number of chains.")
    max_draws: int | None = Field(
        default=None, ge=20, description="An unconverged run extends itself up to this. Default: 8 times draws."
    )
    seed: int = Field(default=1, ge=0, description="One seed gives one result.")
    interval: Literal["equal-tailed", "highest-density"] = Field(default="equal-tailed", description="Interval kind.")
    profiles: dict[str, dict[str, Label]] = Field(
        default={}, description="Named profiles. Attributes not given are at their reference level."
    )


class PartworthsOptions(SamplingOptions):
    likelihood: Literal["tasks", "rows"] = Field(
        default="tasks", description="tasks compares profiles within a task; rows models each profile alone."
    )
    clustered: bool = Field(default=True, description="Cluster the likelihood. False treats tasks as independent.")
    position: bool = Field(default=True, description="Estimate the effect of a profile's place on the screen.")
    pooling: Literal["weak", "strong"] = Field(
        default="weak", description="weak puts Gamma(1, 1) on precisions; strong puts half-Cauchy(0.5) on scales."
    )
    fit_by: Labels = Field(default=[], description="Respondent columns or flags by which to tabulate the fit.")


class TastesOptions(SamplingOptions):
    random: Labels | None = Field(default=None, description="Attributes on which respondents differ. Default: all.")
    covariates: Labels = Field(default=[], description="Respondent columns that shift the mean, besides by.")
    numeric_covariates: Labels = Field(default=[], description="Numeric respondent columns that shift the mean.")
    prior: Literal["half-t", "inverse-wishart"] = Field(default="half-t", description="Prior on the covariance.")
    size: float | None = Field(default=None, gt=0, description="Also give the shares whose taste exceeds this size.")
    holdout: int = Field(default=1, ge=1, description="Tasks per respondent that the holdout table sets aside.")
    respondent_draws: bool = Field(default=False, description="Keep every draw of every respondent.")


class BeliefsOptions(Scope):
    group: str | None = Field(default=None, description="Column with the candidate's group.")
    successes: str | None = Field(default=None, description="Column with the number of good signals.")
    trials: Label | None = Field(default=None, description="Column with the number of signals, or that number.")
    good: dict[str, Labels] = Field(default={}, description="Levels that are good signals, by column.")
    bad: dict[str, Labels] = Field(default={}, description="Bad signals. Default: the other levels of those columns.")
    controls: Labels = Field(default=[], description="Attributes to hold constant.")
    stated: str | None = Field(default=None, description="Column with the stated chance that ability is high.")
    common_signals: bool = Field(default=False, description="Assume that all groups' signals are read alike.")
    anchor: float | None = Field(default=None, gt=0, lt=1, description="Assumed overall share of low ability.")
    paper: bool = Field(default=False, description="Add Aguero's constrained fit and unclustered Wald tests.")


class GapsOptions(Scope):
    attribute: Labels = Field(default=[], description="The group; several are intersected. Default: first attribute.")
    unit: str | None = Field(default=None, description="Column of employers, for a gap each.")
    variance: Variance = Field(default="auto", description=VARIANCE)
    covariates: Labels = Field(default=[], description="Categorical columns or numeric attributes to adjust for.")
    strata: str | None = Field(default=None, description="Compare only within the levels of this column.")
    credentials: Labels = Field(default=[], description="Attributes for returns by group, and for Neumark's split.")


class RegressOptions(Scope):
    formula: Labels = Field(default=[], description="Such as 'y ~ a * b + I(x^2)'; several stand side by side.")
    family: Literal["linear", "logit", "probit", "poisson", "tobit"] = Field(default="linear", description="Model.")
    variance: Literal["auto", "cr1", "cr2", "cregg", "model"] = Field(
        default="auto",
        description="auto is cr2 below 30 clusters (rows, if none) and else cr1. model trusts the model.",
    )
    limits: list[float] | None = Field(
        default=None, min_length=2, max_length=2, description="Tobit limits. Default: least and greatest outcome."
    )


class DescribeOptions(Scope):
    columns: Labels = Field(default=[], description="Columns to summarise. Default: all but ids and free text.")


class PlayersOptions(Section):
    game: str | None = Field(default=None, description="Column of games. Default: the cluster.")
    player: str | None = Field(default=None, description="Column of candidates. Default: the player of [ballots].")


class ReportOptions(Section):
    out: FileName | None = Field(default=None, description="The page. Default: report.html.")
    folder: FileName | None = Field(default=None, description="Also write every table and figure, and the data, here.")
    seed: int | None = Field(default=None, ge=0, description="Seed of the Bayesian analyses.")
    grey: bool = Field(default=False, description="Draw the figures in greys.")


class Hypothesis(Section):
    """A claim whose probability `partworths` reports."""

    name: str | None = None
    claim: Literal["favoured", "penalised", "discriminates less", "discriminates more"]
    attribute: str | None = None
    level: Label | None = None
    condition: str | None = None
    value: Label | None = None
    than: Label | None = None
