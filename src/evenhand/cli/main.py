"""The ``evenhand`` command."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from evenhand.core.catalogue import COMMANDS, Command
from evenhand.core.errors import EvenhandError, suggest
from evenhand.core.version import __version__


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Returns 0; 2 for bad input or a refusal by the system; or 128 plus the signal that stopped it."""
    tokens = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if arguments is None:
        _prepare_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # labels are in any script, whatever the locale
    try:
        if tokens[0] in ("--help", "-h", "--version"):
            print(__version__ if tokens[0] == "--version" else _overview())
        elif tokens[0] in COMMANDS:
            if arguments is None:
                _import_ahead(COMMANDS[tokens[0]])
            from evenhand.cli.commands import run

            run(tokens)
        else:
            raise EvenhandError(f"There is no command '{tokens[0]}'. {suggest(tokens[0], COMMANDS)}")
        sys.stdout.flush()
    except EvenhandError as error:
        return _fail(str(error))
    except BrokenPipeError:  # the reader, such as head, has seen enough
        _discard_output()
    except OSError as error:
        if error.filename:
            return _fail(f"Cannot use '{error.filename}': {error.strerror}.")
        if arguments is None:
            _discard_output()
        return _fail(f"Cannot finish: {error.strerror or error}.")
    except MemoryError:
        return _fail("There is not enough memory. Close other programs, or analyse fewer rows or terms.")
    except KeyboardInterrupt as stop:
        print("Stopped.", *getattr(stop, "__notes__", ()), file=sys.stderr)
        return 128 + (signal.SIGTERM if isinstance(stop, _Terminated) else signal.SIGINT)
    return 0


def _prepare_process() -> None:
    """Settings that suit a process of our own, and that a caller's must be spared."""
    # Every analysis uses one BLAS thread. The others would only spin while NumPy and SciPy load.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # nothing is gained by collecting garbage on the way out
    signal.signal(signal.SIGTERM, _terminate)


def _import_ahead(command: Command) -> None:
    """Modules last as long as the process, and searching them for garbage would take a fifth of a short run."""
    gc.disable()
    import_module("evenhand.cli.commands")
    if command.home:
        command.function()
    gc.freeze()
    gc.enable()


class _Terminated(KeyboardInterrupt):
    """SIGTERM. It unwinds as Ctrl-C does, so that drafts are removed and workers stopped."""


def _terminate(*_: object) -> None:
    raise _Terminated


def _fail(message: str) -> int:
    print(f"Error: {message}", file=sys.stderr)
    return 2


def _discard_output() -> None:
    """Python flushes standard output on the way out, and would fail a second time."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _overview() -> str:
    commands = "\n".join(f"  {name:<14}{command.summary}" for name, command in COMMANDS.items())
    return (
        "Usage: evenhand COMMAND SOURCE [OPTIONS]\n\n"
        "Measure discrimination in experiments. SOURCE is a study file, or a data file with options.\n\n"
        f"{commands}\n\n'evenhand COMMAND --help' lists a command's options."
    )
