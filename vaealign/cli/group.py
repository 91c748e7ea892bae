"""The `vaealign` command, its list of subcommands, and their completion in a shell."""

import click
from click.shell_completion import get_completion_class

from vaealign import __version__
from vaealign.cli.align import align
from vaealign.cli.atools import atools
from vaealign.cli.fast_align import fast_align
from vaealign.cli.filter import filter_pairs
from vaealign.cli.info import info
from vaealign.cli.lexicon import lexicon
from vaealign.cli.project import project
from vaealign.cli.score import score
from vaealign.cli.show import show
from vaealign.cli.symmetrize import symmetrize
from vaealign.cli.train import train
from vaealign.cli.tune import tune


@click.group(
    commands=[
        train,
        tune,
        align,
        project,
        filter_pairs,
        symmetrize,
        score,
        lexicon,
        show,
        info,
        fast_align,
        atools,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="vaealign")
def cli() -> None:
    """Align the words of parallel text.

    Links go to standard output, and messages to standard error. The exit status is 0 on success, 2 for a
    wrong call and 1 for any other failure.
    """


@cli.command(short_help="Print a script that completes commands and options in a shell.")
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
