"""Size limits. Each is far above real use, and input past one is refused before the costly step."""

from evenhand.core.errors import DataError

FILE_BYTES = 2 * 1024**3  # after decompression too
ROWS = 50_000_000
LEVELS = 200  # of one attribute
CELLS = 500  # combinations of the `by` columns
COEFFICIENTS = 2_000  # of one fit, or of all cells in `partworths`
MATRIX = 500_000_000  # numbers in one working array (4 GB)
RANKED = 100  # profiles in one ranking
RUNS = 1_000_000  # of a power simulation


def check(size: float, limit: int, what: str, remedy: str) -> None:
    """Refuse `size` of `what` if it is past `limit`."""
    if size > limit:
        raise DataError(f"There are {size:,.0f} {what}; the limit is {limit:,}. {remedy}")
