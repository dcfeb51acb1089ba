"""The options of `tastes`."""

from typing import Literal

from pydantic import Field

from evenhand.core.options.partworths import DesignOptions
from evenhand.core.options.shared import SamplingOptions
from evenhand.core.section import Labels


class TastesOptions(DesignOptions, SamplingOptions):
    random: Labels | None = Field(
        default=None, description="Attributes on which respondents differ. Default: as many as the tasks can inform."
    )
    covariates: Labels = Field(default=[], description="Respondent columns that shift the mean, besides by.")
    numeric_covariates: Labels = Field(default=[], description="Numeric respondent columns that shift the mean.")
    prior: Literal["half-t", "inverse-wishart"] = Field(default="half-t", description="Prior on the covariance.")
    size: float | None = Field(default=None, gt=0, description="Also give the shares whose taste exceeds this size.")
    holdout: int = Field(default=1, ge=1, description="Tasks per respondent that the holdout table sets aside.")
    respondent_draws: bool = Field(default=False, description="Keep every draw of every respondent.")
