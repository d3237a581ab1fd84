"""Long work on files: writing one safely, and showing how far it has got."""

import os
import sys
import tempfile
from collections.abc import Callable, Generator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click

from ...domain.errors import Invalid
from .connection import Connection


def spare_board(connection: Connection, path: Path) -> None:
    """A backup must not take the place of the store that it is made from."""
    if connection.site().holds(path):
        raise Invalid(f"{path} is a file of the board itself. Name another.")


def spare_any_board(path: Path) -> None:
    """An export may come from a server, whose data folder is not known, so a board's files are told by name."""
    if path.exists():
        from ..wiring import is_board_file

        if is_board_file(path):
            raise Invalid(f"{path} has the name of a file of the board itself. Name another.")


@contextmanager
def aside(path: Path, *, private: bool = False) -> Generator[IO[bytes]]:
    """A file to write and read back, which takes the place of `path` only if all goes well."""
    if path.exists() and not path.is_file():
        raise Invalid(f"{path} is not a regular file. Name another.")
    try:
        target = path.resolve()
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".callboard-") as folder:
            with open(Path(folder, target.name), "w+b") as file:
                if private:
                    os.chmod(file.name, 0o600)
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(file.name, target)
    except OSError as error:
        raise Invalid(f"Cannot write {path}: {error.strerror}.") from None


@contextmanager
def progress(label: str, total: int, *, shown: bool = True) -> Generator[Callable[[int], None]]:
    hidden = not (shown and sys.stderr.isatty())
    with click.progressbar(length=total, label=label, file=sys.stderr, hidden=hidden) as bar:
        yield bar.update
