"""The options of `camps`."""

from pydantic import Field

from evenhand.core.options.partworths import DesignOptions
from evenhand.core.options.shared import Scope

MOST_CLASSES = 12  # more cannot be read as camps, or drawn side by side


class CampsOptions(DesignOptions, Scope):
    classes: int | None = Field(
        default=None, ge=1, le=MOST_CLASSES, description="Number of camps. Default: the number with the lowest BIC."
    )
    starts: int = Field(default=20, ge=1, le=10_000, description="Random starts for each number of camps.")
    seed: int = Field(default=1, ge=0, description="One seed gives one result.")
