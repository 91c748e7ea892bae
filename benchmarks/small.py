"""Error beside eflomal when the only text is a set's few hundred test pairs."""

import shutil

from sets import add_sets, each_set, header, means, parser, percent, row
from speed import eflomal, ours


def main() -> None:
    options, table = add_sets(parser(__doc__)).parse_args(), []
    options.keep, options.pairs, options.split = None, 0, "test"
    header("set", "eflomal", *(f"`{preset}`" for preset in options.presets))
    for folder in each_set(options):
        for side in ("src", "tgt"):
            shutil.copy(folder / f"test.{side}", folder / f"corpus.{side}")
        table.append([eflomal(folder)[1], *(ours(preset, folder)[1] for preset in options.presets)])
        row(folder.name, *percent(table[-1]))
    row("mean", *percent(means(table)))


if __name__ == "__main__":
    main()
