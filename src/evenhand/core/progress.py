"""A progress bar on standard error that appears only once a job has proved slow."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

QUIET_SECONDS = 1.5


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function to call with the work done so far and the work planned."""
    started = time.monotonic()
    bar: Any = None

    with ExitStack() as stack:

        def report(done: int, total: int) -> None:
            nonlocal bar
            if bar is None:
                if time.monotonic() - started < QUIET_SECONDS:
                    return
                from rich.console import Console
                from rich.progress import Progress

                console = Console(stderr=True)
                drawn = console.is_terminal or console.is_jupyter
                if not drawn:
                    console.print(f"{label}...", markup=False)
                bar = stack.enter_context(Progress(console=console, transient=True, disable=not drawn))
                bar.add_task(label)
            bar.update(bar.task_ids[0], completed=done, total=total)

        yield report
