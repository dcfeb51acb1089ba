"""The quantities of `partworths`."""

from evenhand.core.quantity import POSITIVE, ZERO_TO_ONE, Quantity, Scale

PARTWORTH = Quantity("partworth", "Part-worth", drawn=True, difference_name="difference")
AVERAGE = Quantity("average", axis="Part-worth, averaged over the conditions")
POOLED = Quantity("pooled")
OVERALL = Quantity("overall")
SPREAD = Quantity("spread", bounds=POSITIVE, axis="Standard deviation of the effect between conditions")
INTERACTION = Quantity("interaction")
AVERAGE_INTERACTION = Quantity("average_interaction")

CENTRED = Quantity("centred_partworth", "Centred part-worth", axis="Part-worth against its attribute's average level")
CONDITIONAL = Quantity("conditional_partworth", "Conditional part-worth")
EXCHANGE_RATE = Quantity("exchange_rate")
ODDS_RATIO = Quantity("odds_ratio", scale=Scale.LOG, null=1.0, drawn=True, bounds=POSITIVE)
PERCENT_CHANGE = Quantity("percent_change")
IMPORTANCE = Quantity("importance", null=None, bounds=ZERO_TO_ONE)
PROBABILITY = Quantity("probability", null=None, bounds=ZERO_TO_ONE)

PICKED = Quantity("picked", "Chance of being picked", null=None, bounds=ZERO_TO_ONE)
BEATS = Quantity("beats", null=0.5, bounds=ZERO_TO_ONE)
EXPECTED_RATING = Quantity("expected_rating", null=None)
RATING_DIFFERENCE = Quantity("rating_difference")
PERCENT_CORRECT = Quantity("percent_correct", null=None)
PERCENT_EXPLAINED = Quantity("percent_correct", "Percent explained", null=None)  # its twin, for ratings
CHANCE_OF_ANSWER = Quantity("chance_of_answer", null=None, bounds=ZERO_TO_ONE)
RATING_ERROR = Quantity("rating_error")
