"""Work that lets go of the interpreter, shared among the cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Out = TypeVar("Out")
MANY_ROWS = 100_000
PASSES = 4  # over long columns at once; more would only queue for memory, and each holds its own working arrays


def on_threads(work: Callable[[Item], Out], items: Iterable[Item], most: int) -> list[Out]:
    """`work` done on each item, by at most `most` threads. The results are in order."""
    if most < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(min(most, os.cpu_count() or 1)) as threads:
        return list(threads.map(work, items))


def over_columns(work: Callable[[Item], Out], items: Iterable[Item], rows: int) -> list[Out]:
    """`work` done on each item, on threads if the columns are long enough to repay starting them."""
    return on_threads(work, items, PASSES if rows >= MANY_ROWS else 1)


def one_blas_thread() -> AbstractContextManager:
    """Our matrices are narrow, so more BLAS threads would spin in the way of ours; and one makes results repeatable."""
    return _libraries().limit(limits=1, user_api="blas")


_libraries = cache(ThreadpoolController)
