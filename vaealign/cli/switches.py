"""The options of `train` that change a preset. None of them has a default: that is the preset's."""

import click

from vaealign.cli.options import FILE, settings, together
from vaealign.presets import SETTINGS, SWITCHES
from vaealign.settings import SOFTMAXES, UNITS, VaeSettings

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
    settings(SETTINGS, SWITCHES, "Change another setting"),
)  # fmt: skip
