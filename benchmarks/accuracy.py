"""Alignment error rate of each preset on the nine sets. Choose settings with --split dev only."""

import subprocess
from pathlib import Path

from sets import (
    UNSEEN_SETS,
    VAEALIGN,
    add_sets,
    each_set,
    header,
    means,
    parser,
    percent,
    row,
    scored,
    trained,
)

DECODERS = {"default": [], "posterior": ["--decoder", "posterior"]}


def error_rate(model: Path, split: str, decoder: list[str]) -> float:
    text = ["-s", model.with_name(f"{split}.src"), "-t", model.with_name(f"{split}.tgt")]
    links = subprocess.check_output([*VAEALIGN, "align", "-q", "-m", model, *text, *decoder])
    return scored(links, model.with_name(f"{split}.gold"))


def main() -> None:
    arguments = add_sets(parser(__doc__))
    arguments.set_defaults(presets=["fast", "standard", "best"])
    options, table = arguments.parse_args(), {}
    header("set", *(f"`{preset}`, {name}" for name in DECODERS for preset in options.presets))
    for folder in each_set(options):
        models = [trained(preset, folder) for preset in options.presets]
        table[folder.name] = [
            error_rate(model, options.split, way) for way in DECODERS.values() for model in models
        ]
        row(folder.name, *percent(table[folder.name]))
    row("mean", *percent(means(list(table.values()))))
    row("mean of the unseen sets", *percent(means([table[name] for name in table if name in UNSEEN_SETS])))


if __name__ == "__main__":
    main()
