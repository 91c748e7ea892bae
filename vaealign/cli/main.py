"""The `vaealign` command, and the one place where failures become messages and exit codes."""

import os
import sys
from typing import NoReturn

import click

from vaealign import __version__
from vaealign.cli.align import align
from vaealign.cli.atools import atools
from vaealign.cli.completion import completion
from vaealign.cli.fast_align import fast_align
from vaealign.cli.info import info
from vaealign.cli.lexicon import lexicon
from vaealign.cli.process import prepare_process
from vaealign.cli.score import score
from vaealign.cli.show import show
from vaealign.cli.symmetrize import symmetrize
from vaealign.cli.train import train
from vaealign.cli.tune import tune
from vaealign.errors import UsageError, VaealignError


@click.group(
    commands=[train, tune, align, symmetrize, score, lexicon, show, info, fast_align, atools, completion],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="vaealign")
def cli() -> None:
    """Align the words of parallel text.

    Links go to standard output, and messages to standard error. The exit status is 0 on success, 2 for a
    wrong call and 1 for any other failure.
    """


def main() -> NoReturn:
    prepare_process()
    try:
        status = cli.main(prog_name="vaealign", standalone_mode=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except VaealignError as error:
        _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except (click.Abort, KeyboardInterrupt):
        _fail("interrupted")
    except MemoryError:
        _fail("out of memory")
    except OSError as error:
        # What is still buffered would fail again, loudly, at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            sys.exit(1)
        _fail(f"{error.filename or 'standard output'}: {error.strerror or error}")
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        _fail(f"internal error, {error!r}; PYTHONDEVMODE=1 shows where")
    sys.exit(status or 0)


def _fail(message: str, status: int = 1) -> NoReturn:
    click.echo(f"vaealign: error: {' '.join(message.splitlines())}", err=True)
    sys.exit(status)
