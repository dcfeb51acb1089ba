"""The options of `partworths`, and declared hypotheses."""

from typing import Literal

from pydantic import Field

from evenhand.core.options.shared import Pair, SamplingOptions
from evenhand.core.section import Label, Labels, Section


class DesignOptions(Section):
    """How `partworths` and `beliefs` read the design."""

    strata: Labels = Field(default=[], description="Columns within whose levels the attributes were randomised.")
    restrictions: Literal["detect", "ignore"] = Field(
        default="detect", description="detect allows for how the profiles were drawn; ignore assumes fresh, free draws."
    )


class PartworthsOptions(DesignOptions, SamplingOptions):
    likelihood: Literal["tasks", "rows"] = Field(
        default="tasks", description="tasks compares profiles within a task; rows models each profile alone."
    )
    clustered: bool = Field(default=True, description="Cluster the likelihood. False treats tasks as independent.")
    position: bool = Field(default=True, description="Estimate the effect of a profile's place on the screen.")
    pooling: Literal["weak", "strong"] = Field(
        default="weak", description="weak puts Gamma(1, 1) on precisions; strong puts half-Cauchy(0.5) on scales."
    )
    average: Literal["sample", "equal"] = Field(
        default="sample", description="sample weights each cell by its share of the sample; equal weights them alike."
    )
    interactions: list[Pair] = Field(default=[], description="Pairs of attributes to cross.")
    exchange: Labels = Field(
        default=[], description="Attributes in which to value gaps. Default: numeric ones, and two-level credentials."
    )
    fit_by: Labels = Field(default=[], description="Respondent columns or flags by which to tabulate the fit.")


class Hypothesis(Section):
    """A claim whose probability `partworths` reports."""

    name: str | None = Field(default=None, description="A short name, such as H1.")
    claim: Literal["favoured", "penalised", "discriminates less", "discriminates more"] = Field(
        description="The first two compare levels; the others compare conditions."
    )
    attribute: str | None = Field(default=None, description="The attribute. Between conditions, default: protected.")
    level: Label | None = Field(default=None, description="Its level.")
    condition: str | None = Field(default=None, description="The by column whose levels are compared.")
    value: Label | None = Field(default=None, description="The condition's level that discriminates less, or more.")
    than: Label | None = Field(default=None, description="The level, of the attribute or condition, to compare with.")
