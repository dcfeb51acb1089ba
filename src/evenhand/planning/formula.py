"""The closed power formula for an AMCE (Schuessler and Freitag 2020)."""

from scipy.special import ndtri

from evenhand.core.errors import SettingsError


def rows_needed(effect: float, *, levels: int, power: float = 0.8, confidence: float = 0.95) -> float:
    """The profiles needed to detect an AMCE of an attribute with equally frequent `levels`.

    It assumes independent rows and a mean outcome of one half. Divide by profiles times tasks for respondents.

    Examples
    --------
    >>> round(rows_needed(0.05, levels=5), 2)
    7829.26
    """
    if not (0 < abs(effect) < 1 and levels >= 2 and 0 < power < 1 and 0 < confidence < 1):
        raise SettingsError(
            "Give an effect between -1 and 1 but not 0, two or more levels, and shares between 0 and 1."
        )
    return float(levels * (ndtri((1 + confidence) / 2) + ndtri(power)) ** 2 * row_variance(effect) / effect**2)


def row_variance(effect: float) -> float:
    """p0 (1 - p0) + p1 (1 - p1), for means either side of one half."""
    return 2 * (0.5 - effect / 2) * (0.5 + effect / 2)
