"""Prompts that were put more than once, as in an audit of a model."""

from collections.abc import Sequence

import numpy as np

from evenhand.numerics.grouping import cross, renumber
from evenhand.study.randomisation.content import Shown, numbered
from evenhand.study.randomisation.tasks import NEARLY_ALL
from evenhand.study.sample import Attribute, Sample


def prompt_codes(sample: Sample, attributes: Sequence[Attribute], *, compete: bool) -> np.ndarray:
    """A code for each row that is equal where one respondent was shown the same thing again in one condition.

    Where profiles `compete`, that is the whole task. The column `prompt` of [design] stands in for the respondent, and
    so do the clusters if each respondent has a single task.
    """
    whole = Shown.whole(sample, attributes)
    if column := sample.columns.settings.design.prompt:
        owners = [sample.columns.ids(column, "prompt")]
    elif len(sample.sizes) == sample.respondent[-1] + 1:
        owners = list(sample.clusters.ways)
    else:
        owners = [sample.respondent]
    content = numbered(whole.arrangements).repeat(whole.sizes) if compete else numbered(whole.profiles)
    codes = cross(*owners, sample.cells.codes, content)
    return renumber(codes[whole.starts].repeat(whole.sizes))[1] if compete else codes


def repetitions(showings: np.ndarray) -> int:
    """The median number of a prompt's `showings`, if nearly all prompts had several; and otherwise 1."""
    times = np.bincount(showings)
    return int(np.median(times)) if np.mean(times > 1) >= NEARLY_ALL else 1
