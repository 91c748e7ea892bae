"""Error on the nine sets of the log-linear decoder, untuned and after `tune`, and then after `tune --gold`.

The gold is the dev split, so --split dev, which is for choosing settings, shows its cross-validated estimate.
"""

import time
from pathlib import Path

from sets import add_sets, each_set, header, means, parser, percent, row, trained

import vaealign
from vaealign import Aligner, Decoding, metrics
from vaealign.formats.gold import read_gold

COLUMNS = ["untuned", "`tune`", "default", "50 gold pairs", "all the gold", "its estimate"]
FEW = 50


def run_set(plain: Aligner, folder: Path, split: str) -> tuple[list[float | None], list[str]]:
    """The error rates, of which the last three need a dev split, and the times."""

    def text(name: str) -> vaealign.Files:
        return vaealign.Files(folder / f"{name}.src", folder / f"{name}.tgt")

    def error(aligner: Aligner, decoder: str | None) -> float:
        links = aligner.align(text(split), Decoding(decoder))
        return 100 * metrics.score(links, read_gold(folder / f"{split}.gold")).aer

    begin, tuned = time.perf_counter(), vaealign.tune(plain)
    tuning = f"{time.perf_counter() - begin:.0f} s"
    rates = [error(plain, "loglinear"), error(tuned, "loglinear"), error(plain, None)]
    if not (folder / "dev.gold").exists():
        return [*rates, None, None, None], [tuning, ""]
    begin = time.perf_counter()
    taught, estimate = vaealign.tune_on_gold(plain, text("dev"), folder / "dev.gold")
    teaching = f"{time.perf_counter() - begin:.0f} s" + ", not kept" * (not estimate.kept)
    few = vaealign.tune_on_gold(plain, list(text("dev"))[:FEW], read_gold(folder / "dev.gold")[:FEW])[0]
    rates += [error(each, None) if split == "test" else None for each in (few, taught)]
    return [*rates, 100 * estimate.tuned_aer], [tuning, teaching]


def main() -> None:
    options = add_sets(parser(__doc__)).parse_args()
    for preset in options.presets:
        header(f"`{preset}`", *COLUMNS, "`tune` time", "`--gold` time")
        table = []
        for folder in each_set(options):
            rates, times = run_set(vaealign.load(trained(preset, folder)), folder, options.split)
            table.append(rates)
            row(folder.name, *percent(rates), *times)
        row("mean", *percent(means(table)), "", "")


if __name__ == "__main__":
    main()
