"""`callboard completion`."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands and options in a shell.

    \b
    In ~/.bashrc:     eval "$(callboard completion bash)"
    In ~/.zshrc:      eval "$(callboard completion zsh)"
    In config.fish:   callboard completion fish | source
    """
    click.echo(_SHELLS[shell](context.find_root().command, {}, "callboard", "_CALLBOARD_COMPLETE").source())
