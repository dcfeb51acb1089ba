"""Weights that carry a design's profiles to a target population (de la Cuesta, Egami and Imai 2022)."""

from collections.abc import Mapping, Sequence

import numpy as np

from evenhand.analyses.marginal.strata import Block
from evenhand.core.errors import SettingsError, listing
from evenhand.numerics.grouping import tally
from evenhand.study.sample import Sample

ROUNDED_SHARES = 0.011  # three thirds may be typed as 0.33 each


def target_shares(sample: Sample, population: Mapping[str, Mapping[str, float]]) -> dict[str, np.ndarray]:
    """Each targeted attribute's share of each level, checked against what the design can support."""
    shares = {}
    for name, given in population.items():
        factor = sample.factor(name)
        share = np.zeros(len(factor.levels))
        share[[factor.index(level) for level in given]] = list(given.values())
        if abs(share.sum() - 1) > ROUNDED_SHARES:
            raise SettingsError(f"The population shares of '{name}' add up to {share.sum():g}. Make them add up to 1.")
        shown = tally(factor.codes, len(share)) > 0
        if unseen := [level for level, bad in zip(factor.levels, (share > 0) & ~shown) if bad]:
            raise SettingsError(f"The population has {listing(unseen)}, which no profile showed. Give it share 0.")
        shares[factor.name] = share / share.sum()
    return shares


def population_weights(sample: Sample, blocks: Sequence[Block], shares: Mapping[str, np.ndarray]) -> np.ndarray:
    """Target over design probability, of the profile and, in a choice or ranking, of its rivals too.

    The target draws the attributes independently, then redraws combinations that the design never shows.
    """
    real = np.ones(len(sample), bool) if sample.opt_out is None else ~sample.opt_out
    ratio = np.ones(len(sample))
    for block in blocks:
        if not any(factor.name in shares for factor in block.factors):
            continue
        joint = np.ones(())
        for factor in block.factors:
            observed = np.bincount(factor.codes[real], minlength=len(factor.levels)) / real.sum()
            joint = np.multiply.outer(joint, shares.get(factor.name, observed))
        design = np.bincount(block.codes[real], minlength=block.size) / real.sum()
        target = joint[block.index >= 0] * (design > 0)
        ratio[real] *= (target / target.sum() / np.maximum(design, 1e-300))[block.codes[real]]
    if sample.kind in ("choice", "rank"):
        ratio = np.multiply.reduceat(ratio, np.cumsum(sample.sizes) - sample.sizes)[sample.task]
    return ratio * sample.unit_weights()
