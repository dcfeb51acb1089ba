"""Writing that never replaces an input and never leaves half a file."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from evenhand.core.errors import EvenhandError

PathLike = str | os.PathLike[str]


def check_target(target: PathLike, inputs: Iterable[Path]) -> None:
    """Refuse a target that is an input, under any of its names, or a folder."""
    path = Path(target)
    if path.is_dir():
        raise EvenhandError(f"'{path}' is a folder. Give the name of a file.")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise EvenhandError(f"'{path}' is an input of this study, and inputs are never replaced. Choose another name.")


def create(target: Path, content: bytes) -> None:
    """Write a file that the user will edit, and so must never replace one with other content."""
    if target.exists() and not (target.is_file() and target.read_bytes() == content):
        raise EvenhandError(f"'{target}' already exists, and is never replaced. Choose another name with --out.")
    with replacing(target) as draft:
        draft.write_bytes(content)


@contextmanager
def replacing(target: PathLike, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a scratch path, and move what is written there to `target` once it is complete."""
    check_target(target, inputs)
    path = Path(target)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent, prefix=".evenhand-") as scratch:
            draft = Path(scratch) / path.name
            yield draft
            draft.replace(path)
    except OSError as error:
        raise EvenhandError(f"Cannot write '{path}': {error.strerror}. Choose another place.") from error
