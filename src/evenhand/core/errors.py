"""Exceptions, and the phrases that their messages share."""

import difflib
from collections.abc import Iterable


class EvenhandError(ValueError):
    """Bad input. The message says what is wrong, where, and what to do."""


class SettingsError(EvenhandError):
    """A key, option or name in the settings is wrong."""


class DataError(EvenhandError):
    """The data are unreadable, or contradict the settings."""


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items: ``'a', 'b' and 3 more``. Invisible characters are spelled out."""
    quoted = [f"'{str(item)[:60]}'" for item in items]
    rest, text = len(quoted) - most, ", ".join(quoted[:most])
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text) + (f" and {rest} more" if rest > 0 else "")


def suggest(name: str, choices: Iterable[str]) -> str:
    """A sentence with the nearest valid name, or with the valid names if none is near."""
    spelling = {choice.casefold(): choice for choice in choices}
    near = difflib.get_close_matches(name.casefold(), spelling, n=1)
    if near:
        return f"Did you mean '{spelling[near[0]]}'?"
    return f"Choose from {listing(spelling.values(), 12)}." if spelling else "There is none to choose from."


def counted(count: int, noun: str) -> str:
    """``1 row`` or ``1,200 rows``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
