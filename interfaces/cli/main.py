"""The `callboard` command."""

import click

from .serve import serve


@click.group()
def main() -> None:
    """A task board that AI agents and people share."""


main.add_command(serve)
