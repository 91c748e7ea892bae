"""Options that several commands share, and shorthands for declaring options."""

import logging
import os
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Any, get_args

import click

from vaealign import settings

Option = Callable[[Any], Any]

FILE, FOLDER = click.Path(allow_dash=True, readable=False), click.Path(readable=False)
COUNT = click.IntRange(min=1)
FILE.name, FOLDER.name, COUNT.name = "file", "dir", "n"  # as --help shows them


def command(short_help: str, name: str | None = None) -> Callable[[Callable[..., None]], click.Command]:
    """Declare a command. A parameter whose type is a dataclass gets the options that its fields name."""

    def decorate(function: Callable[..., None]) -> click.Command:
        groups = {key: kind for key, kind in function.__annotations__.items() if is_dataclass(kind)}

        @wraps(function)
        def call(**given: Any) -> None:
            for key, kind in groups.items():
                names = [field.name for field in fields(kind) if field.name in given]
                given[key] = kind(**{name: given.pop(name) for name in names})  # type: ignore[operator]
            function(**given)

        return click.command(name, short_help=short_help)(call)

    return decorate


def together(*options: Option) -> Option:
    def decorate(function: Any) -> Any:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def value(names: str, kind: Any, help_text: str, **more: Any) -> Option:
    """Declare an option by its names, with spaces between, and its type or a list of its choices."""
    kind = click.Choice(kind) if isinstance(kind, list | tuple) else kind
    return click.option(*names.split(), type=kind, help=help_text, show_default="default" in more, **more)


def flag(names: str, help_text: str, **more: Any) -> Option:
    return click.option(*names.split(), is_flag=True, help=help_text, **more)


def start_logging(quiet: bool) -> None:
    def label(record: logging.LogRecord) -> bool:
        record.label = "warning: " if record.levelno == logging.WARNING else ""
        return True

    (handler := logging.StreamHandler()).addFilter(label)
    logging.basicConfig(format="vaealign: %(label)s%(message)s", handlers=[handler])
    logging.getLogger("vaealign").setLevel(logging.WARNING if quiet else logging.INFO)
    if quiet:
        os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"


def output(what: str = "the links") -> Option:
    return value("-o --output", FILE, f"Write {what} here, not to standard output.")


def heuristic(help_text: str, **default: str) -> Option:
    """Declare -c and --order."""
    names, orders = settings.HEURISTICS, settings.ORDERS
    return together(
        value("-c --heuristic", names, f"{help_text}: {', '.join(names)}.", metavar="NAME", **default),
        value("--order", orders, f"Whose order the heuristic visits links in; by default, {orders[0]}."),
    )


def swap(help_text: str) -> Option:
    return flag("--swap/--no-swap", f"{help_text} With neither, stop if it seems so.", default=None)


def seed(help_text: str) -> Option:
    return value(
        "--seed", click.IntRange(0, 2**63 - 1), help_text, default=settings.DEFAULT_SEED, metavar="N"
    )


def set_option(types: dict[str, Any], switches: tuple[str, ...], help_text: str) -> Option:
    """Declare --set, for settings of these types. The `switches` have options of their own."""

    def parse(context: click.Context, option: click.Parameter, items: tuple[str, ...]) -> dict[str, Any]:
        values = {}
        for item in items:
            name, equals, text = item.partition("=")
            if (key := name.replace("-", "_")) in switches:
                raise click.BadParameter(f"{name} has its own option, --{name}")
            if not equals or key not in types:
                raise click.BadParameter(f"{item!r} is not NAME=VALUE with one of the names {names}")
            values[key] = click.types.convert_type(types[key]).convert(text, option, context)
        return values

    names = ", ".join(types)
    help_text += f"; may be repeated. The names: {names}."
    return value("--set settings", str, help_text, multiple=True, metavar="NAME=VALUE", callback=parse)


def gold(required: bool = False) -> Option:
    formats = "Pharaoh links, where i?j or ipj is a possible link; or NAACL, XL-WA, A3 or JSON lines."
    return together(
        value("-g --gold path", FILE, formats, required=required),
        flag(
            "--one-based", "The gold counts from 1, and 0 is NULL. This is assumed of 20 lines without a 0."
        ),
        flag("--zero-based", "The gold counts from 0."),
    )


def which_lines(what: str) -> Option:
    return together(
        *(flag(f"--{end}", f"The gold is for the {end} lines of {what}.") for end in ("first", "last"))
    )


def _two(name: str, kind: Any, help_text: str) -> Option:
    def parse(context: click.Context, option: click.Parameter, text: str | None) -> tuple[Any, ...] | None:
        return (
            None if text is None else tuple(kind.convert(part, option, context) for part in text.split(","))
        )

    return value(name, str, help_text, metavar="SOURCE,TARGET", callback=parse)


sides = together(
    value("-s --source", FILE, "Source text, raw or tokenised, one sentence a line."),
    value("-t --target", FILE, "Its translation, line by line."),
)
model = value("-m --model folder", FOLDER, "The model's folder.", default=settings.DEFAULT_MODEL)
skip_long = flag(
    "--skip-long", f"Give an empty line to a pair with over {settings.MAX_TOKENS:,} tokens on a side."
)
skip_checks = flag("--skip-checks", "Only warn if the text is mostly out of step, or is in other languages.")
training_corpus = flag("--training-corpus", "Take the model's training corpus, and never standard input.")
bitext = together(
    sides,
    value(
        "-i --input bitext",
        FILE,
        "Both sides in one file: 'source ||| target', two tab-separated columns, TMX or XLIFF.",
    ),
    _two("--languages", click.STRING, "The languages to take from a TMX or XLIFF file, such as en,fr."),
    _two("--columns", COUNT, "The columns to take from a wider table, counted from 1, such as 3,4."),
)
text_and_model = together(
    bitext,
    model,
    skip_long,
    flag("--skip-bad-lines", "Do the same for a line with bad bytes, or without two columns."),
    skip_checks,
    value(
        "--subwords",
        get_args(settings.Subwords),
        "The text is split by SentencePiece or with @@: align whole words, and give links over the "
        "pieces or over the words. A model remembers this, and none turns it off.",
    ),
)
encoder = together(
    value(
        "--encoder",
        str,
        "Add the evidence of this pretrained encoder, a folder or a model on huggingface.co, in place "
        "of any that the model was trained with. It also works with no trained model.",
        metavar="NAME",
    ),
    flag("--no-encoder", "Leave out the model's encoder, for full speed."),
)
given_links = value("--links", FILE, "Take the text's links from this file, and use no model.")
threads = value("--threads", COUNT, "By default, one for each core.")
machine = together(
    threads, value("--device", settings.DEVICES, "With a network, auto takes any GPU.", default="auto")
)
encoding = value("--encoding", str, "The encoding of the inputs.", default="utf-8", metavar="NAME")
quiet = flag(
    "-q --quiet",
    "Print only warnings and errors on standard error.",
    callback=lambda context, option, given: start_logging(given),
    expose_value=False,
)
common = together(encoding, quiet)
decoding = together(
    value(
        "--threshold",
        float,
        f"Link words whose posterior exceeds P; by default {settings.DEFAULT_THRESHOLD}, or in one "
        "direction of an IBM-1 model, that of NULL. Lower gives more links. It implies --decoder posterior; "
        "with --decoder scorer, it applies to the scorer's probability.",
        metavar="P",
    ),
    value(
        "--decoder",
        settings.DECODERS,
        "The links that the link scorer finds likely, those that the lattice does, the likeliest path, or "
        "the best whole alignment. The default is scorer for fast, standard and best, loglinear after tune "
        "--gold, and else posterior. With both directions, viterbi implies -c grow-diag-final-and.",
    ),
    value(
        "--direction",
        settings.DIRECTIONS,
        "Forward gives each target word at most one link, and reverse each source word.",
        default="both",
    ),
    heuristic("Decode the two directions apart and combine them"),
)
