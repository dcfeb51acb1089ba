"""Exceptions, and the phrases that their messages share."""

import difflib
import re
from collections.abc import Iterable

# An e-mail address anywhere in a cell, or a cell that is an IP address.
ADDRESS = re.compile(
    r"[\w.+'-]{1,64}@[\w-]+(\.[\w-]+)*\.[A-Za-z]{2,}|^\d{1,3}(\.\d{1,3}){3}$|^([0-9a-f]{0,4}:){4,7}[0-9a-f]{1,4}$"
)
QUOTED_LENGTH = 60  # characters of a value in a message
SEARCHED_LENGTH = 300  # of a value, for addresses: it takes in the longest that could begin in the quoted part


class EvenhandError(ValueError):
    """Bad input. The message says what is wrong, where, and what to do."""


class SettingsError(EvenhandError):
    """A key, option or name in the settings is wrong."""


class DataError(EvenhandError):
    """The data are unreadable, or contradict the settings."""


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items: ``'a', 'b' and 3 more``. Invisible characters are spelled out; addresses, hidden."""
    quoted = [f"'{_without_addresses(str(item))[:QUOTED_LENGTH]}'" for item in items]
    text = "".join(each if each.isprintable() else repr(each)[1:-1] for each in ", ".join(quoted[:most]))
    return f"{text} and {len(quoted) - most} more" if len(quoted) > most else text


def suggest(name: str, choices: Iterable[str]) -> str:
    """A sentence with the nearest valid name, or with the valid names if none is near."""
    spelling = {choice.casefold(): choice for choice in choices}
    near = difflib.get_close_matches(name.casefold(), spelling, n=1)
    if near:
        return f"Did you mean '{_without_addresses(spelling[near[0]])}'?"
    return f"Choose from {listing(spelling.values(), 12)}." if spelling else "There is none to choose from."


def counted(count: int, noun: str) -> str:
    """``1 row`` or ``1,200 rows``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _without_addresses(text: str) -> str:
    return ADDRESS.sub("(an address)", text[:SEARCHED_LENGTH])
