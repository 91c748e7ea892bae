"""The options of `train` that change a preset. None of them has a default: that is the preset's."""

from typing import Any

import click

from vaealign.cli.options import FILE, together
from vaealign.presets import SETTINGS, SWITCHES
from vaealign.settings import SOFTMAXES, UNITS, VaeSettings


def _parse_settings(
    context: click.Context, option: click.Parameter, items: tuple[str, ...]
) -> dict[str, Any]:
    settings = {}
    for item in items:
        name, equals, value = item.partition("=")
        key = name.replace("-", "_")
        if key in SWITCHES:
            raise click.BadParameter(f"{name} has its own option, --{name}")
        if not equals or key not in SETTINGS:
            raise click.BadParameter(
                f"{item!r} is not NAME=VALUE with one of the names {', '.join(SETTINGS)}"
            )
        settings[key] = click.types.convert_type(SETTINGS[key]).convert(value, option, context)
    return settings


switches = together(
    click.option(
        "--steps", type=click.IntRange(min=1), metavar="N",
        help=f"A network's steps; standard takes {VaeSettings.min_steps} to {VaeSettings.max_steps}.",
    ),
    click.option(
        "--epochs", type=click.IntRange(min=1), metavar="N",
        help="Passes over the text: 10 for the paper's networks, and 5 for each model of ibm1 and hmm.",
    ),
    click.option(
        "--units", type=click.Choice(UNITS),
        help="What the paper's networks align; by default words in the -nn presets, and else pieces.",
    ),
    click.option(
        "--share/--no-share", default=None,
        help="One decoder for each language, in both directions; by default only in standard.",
    ),
    click.option(
        "--agreement", type=float, metavar="WEIGHT",
        help="Add the costs of disagreement between the directions; the alignment cost's weight is 1.",
    ),
    click.option("--mono-source", type=FILE, metavar="FILE", help="Source text only to reconstruct."),
    click.option("--mono-target", type=FILE, metavar="FILE", help="Target text only to reconstruct."),
    click.option(
        "--denoise", is_flag=True, default=None,
        help="Reconstruct that text by aligning it with a noisy copy.",
    ),
    click.option(
        "--softmax", type=click.Choice(SOFTMAXES),
        help="Normalise over a sample of words, the default, or exactly and far more slowly.",
    ),
    click.option(
        "--set", "settings", multiple=True, metavar="NAME=VALUE", callback=_parse_settings,
        help=f"Change another setting; may be repeated. The names: {', '.join(SETTINGS)}.",
    ),
)  # fmt: skip
