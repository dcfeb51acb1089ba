"""The quantities of `regress` and `describe`."""

from dataclasses import replace

from evenhand.core.quantity import POSITIVE, ZERO_TO_ONE, Quantity, Scale

COEFFICIENT = Quantity("coefficient")
CONDITIONAL = Quantity("conditional_coefficient", "Conditional logit coefficient")
MARGINAL_EFFECT = Quantity("marginal_effect", drawn=True)
SIGMA = Quantity("sigma", scale=Scale.LOG, null=None, bounds=POSITIVE)
MEAN = Quantity("mean", null=None, drawn=True, difference_name="difference")
SHARE = replace(MEAN, bounds=ZERO_TO_ONE)  # the mean of an indicator
