"""Average marginal component effects (Hainmueller, Hopkins and Yamamoto 2014)."""

from functools import partial

from evenhand.analyses.marginal.effects import effects
from evenhand.analyses.marginal.estimands import choose_estimands, refuse_with_dropped_ties
from evenhand.analyses.marginal.omnibus import tests_table
from evenhand.analyses.marginal.population import target_shares
from evenhand.analyses.marginal.result import Effects, Wording, cell_fits, crossed_pairs, marginal_result
from evenhand.analyses.shared.entry import analysis, need_attributes
from evenhand.core.errors import listing
from evenhand.core.options.marginal import AmceOptions
from evenhand.study.study import Study

WORDING = Wording(
    "amce",
    "Average marginal component effects",
    "Change in the mean outcome when a level replaces its attribute's reference, averaged over the other attributes",
    "We estimated average marginal component effects (Hainmueller, Hopkins and Yamamoto 2014)",
)
STRATA = "Effects of restricted attributes are averaged with equal weight over the strata in which both levels occur."
OVERLAP = (
    "Effects of {} are averaged over the strata in which both levels occur. Some of those hold very few profiles, so "
    "each weighs by its profiles of the two levels."
)
CROSSED = "Effects of crossed attributes are averaged over each other's levels with equal or target weights."


@analysis(AmceOptions)
def amce(study: Study, options: AmceOptions) -> Effects:
    """The effect of each level on the outcome, against its attribute's reference level.

    One least-squares regression on all attributes is fitted in each `by` cell, with clustered errors. Attributes
    that the design restricts, or that `interactions` names, are fully crossed, and their effects are averaged over
    the strata in which both levels occur: with equal weight, unless some strata are nearly empty. For a fixed set of
    choice tasks, or conditions that differ in allowing ties, a conditional logit is averaged over the full factorial
    instead.

    Returns
    -------
    Effects
        Quantity "amce", and "interaction" and "conditional_amce" for `interactions`. With a repeated task, each has
        a twin that ends in "_corrected". Parts: "differences", "tests", "pairwise", "reliability".

    Examples
    --------
    >>> import evenhand as eh
    >>> plan = eh.Study(levels={"gender": ["Woman", "Man"]}, simulate={"effects": {"gender": {"Man": -0.5}}})
    >>> eh.amce(eh.simulate(plan).study).table["estimate"][1] < 0
    True
    """
    need_attributes(study)
    sample = study.sample
    pairs, population = crossed_pairs(sample, options), target_shares(sample, options.population)
    estimands = choose_estimands(sample, options, pairs, population)
    refuse_with_dropped_ties(estimands)
    cells = cell_fits(estimands, options.variance)
    rows = [row for fits in cells for row in effects(fits)]

    notes, effective_rows = [], None
    if by_overlap := estimands.main.by_overlap:
        notes.append(OVERLAP.format(listing(by_overlap)))
    if any(name not in by_overlap for rule in estimands.rules for name in rule):
        notes.append(STRATA)
    if any(first.name not in by_overlap for first, _ in pairs):
        notes.append(CROSSED)
    if population and (weights := estimands.main.weights) is not sample.weights and weights is not None:
        effective_rows = float(weights.sum() ** 2 / (weights @ weights))  # Kish (1965)
        notes.append(f"Weighted to the target population of profiles, the data are worth {effective_rows:,.0f} rows.")
    tests = {"tests": partial(tests_table, cells=cells, rows=rows)} if pairs or sample.cells.factors else {}
    return marginal_result(study, options, WORDING, cells, rows, notes, tests, effective_rows)
