"""Versions of a questionnaire: sets of profiles that were drawn once, and then shown to many respondents."""

from collections.abc import Sequence

import numpy as np

from evenhand.numerics.grouping import starts_of
from evenhand.study.randomisation.content import distinct, fingerprints, numbered

# Respondents share versions if they saw under this part of the variety that chance would give.
LESS_VARIED = 1 / 3
RESPONDENTS_LOOKED_AT = 3000  # enough to see a thousand versions


def may_share_versions(columns: Sequence[np.ndarray], respondent: np.ndarray) -> bool:
    """Whether the respondents saw few different sets of profiles, by design or by chance."""
    found = _versions(columns, starts_of(respondent))
    return distinct(found) < LESS_VARIED * len(found)


def shared_versions(columns: Sequence[np.ndarray], respondent: np.ndarray) -> np.ndarray | None:
    """Each respondent's version, whatever the order of its profiles; or None if each got their own draw.

    With few attributes, respondents also see the same profiles by chance. That chance is found by dealing the design
    out anew in two ways: each attribute's sequences of levels, which keeps any balance within respondents; and whole
    profiles, which keeps any restriction.

    Parameters
    ----------
    columns, respondent
        Each row's code or value of every attribute; and its respondent, sorted and numbered from zero.
    """
    rng, starts, sizes = np.random.default_rng(0), starts_of(respondent), np.bincount(respondent)
    found, usual = _versions(columns, starts), np.bincount(sizes).argmax()
    complete = sizes == usual
    count = distinct(found[complete])
    if count >= LESS_VARIED * complete.sum():
        return None
    rows = starts[complete, None] + np.arange(usual)
    shuffled = rng.permuted(rows, axis=0).ravel()
    deals = [column[rng.permutation(rows).ravel()] for column in columns], [column[shuffled] for column in columns]
    by_chance = min(distinct(_versions(deal, np.arange(0, rows.size, usual))) for deal in deals)
    return numbered(found) if count < LESS_VARIED * by_chance else None


def _versions(columns: Sequence[np.ndarray], firsts: np.ndarray) -> np.ndarray:
    """A fingerprint for each set of profiles that starts at one of `firsts`: the sum of its profiles' own."""
    return np.add.reduceat(fingerprints(columns, len(columns[0])), firsts)
