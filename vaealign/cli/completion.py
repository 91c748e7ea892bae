"""`vaealign completion`."""

import click
from click.shell_completion import get_completion_class


@click.command(short_help="Print a script that completes commands and options in a shell.")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the completion script for SHELL.

    In ~/.bashrc, add: eval "$(vaealign completion bash)". For zsh, do the same in ~/.zshrc. For fish, save it
    as ~/.config/fish/completions/vaealign.fish.
    """
    script = get_completion_class(shell)
    assert script is not None
    click.echo(script(context.find_root().command, {}, "vaealign", "_VAEALIGN_COMPLETE").source())
