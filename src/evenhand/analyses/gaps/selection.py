"""What counts as being selected, where the outcome is a score or a rank."""

from dataclasses import replace

import numpy as np

from evenhand.core.errors import SettingsError, counted
from evenhand.numerics.grouping import cross, first_rows
from evenhand.numerics.residuals import cuts_across
from evenhand.study.sample import Sample


def as_selected(sample: Sample, selected: np.ndarray) -> Sample:
    """The sample with being selected as its outcome."""
    kind = "yes_no" if sample.kind == "rating" else sample.kind
    return replace(sample, favour=selected.astype(float), kind=kind, chances=False)


def past_threshold(sample: Sample, threshold: float) -> Sample:
    """Select those who scored at least `threshold`; or those below it, if a high score marks the rejected."""
    if sample.kind != "rating":
        raise SettingsError("threshold needs scores as the outcome. Remove it; with ranks, use top.")
    if not sample.marked.min() < threshold <= sample.marked.max():
        raise SettingsError(
            f"The scores run from {sample.marked.min():g} to {sample.marked.max():g}, so a threshold of "
            f"{threshold:g} tells nobody apart. Choose one between them."
        )
    marks_rejected = sample.columns.settings.outcome_marks == "rejected"
    return as_selected(sample, (sample.marked >= threshold) != marks_rejected)


def among_best(sample: Sample, sets: np.ndarray, top: int) -> Sample:
    """Select the best `top` of each set. Those who tie for the last places share them, and the unranked get none."""
    largest = int(np.bincount(sets).max())
    if sample.kind not in ("rank", "rating"):
        raise SettingsError("top needs ranks or scores as the outcome. Remove it.")
    if top >= largest:
        raise SettingsError(f"top = {top} selects everyone: the largest set has {counted(largest, 'profile')}.")
    better, tied = places(sample, sets)
    selected = as_selected(sample, np.where(np.isinf(sample.marked), 0, np.clip((top - better) / tied, 0, 1)))
    ways = sample.clusters.ways
    if len(ways) > 1 and any(cuts_across(codes, sets) for codes in ways):
        # Scores now compete as ranks do: what one name gains, its rivals lose.
        return replace(selected, clusters=replace(sample.clusters, sets=sets))
    return selected


def places(sample: Sample, sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, how many of its set did better, and how many did as well, itself included."""
    worse = sample.marked if sample.kind == "rank" else -sample.favour
    tie = cross(sets, np.unique(worse, return_inverse=True)[1])
    sizes = np.bincount(tie)
    return (np.cumsum(sizes) - sizes)[tie] - first_rows(sets)[sets], sizes[tie]
