"""Error and time with a pretrained encoder on the nine sets, beside each of the two alone."""

import argparse
import time
from pathlib import Path

from sets import LABSE, UNSEEN_SETS, add_sets, data_parser, each_set, header, means, percent, row, trained

import vaealign
from vaealign import metrics
from vaealign.formats.gold import read_gold

COLUMNS = ["no encoder", "no model", "`--no-encoder`", "`align --encoder`", "both", "`tune --gold`"]


def run_set(folder: Path, options: argparse.Namespace) -> tuple[list[float | None], list[str]]:
    def files(name: str) -> vaealign.Files:
        return vaealign.Files(folder / f"{name}.src", folder / f"{name}.tgt")

    text, gold = vaealign.Corpus(files(options.split)), read_gold(folder / f"{options.split}.gold")
    plain, begin = trained(options.preset, folder), time.perf_counter()
    taught = trained(options.preset, folder, options.encoder)
    times, both = [f"{time.perf_counter() - begin:.0f} s", ""], vaealign.load(taught)
    aligners = [
        vaealign.load(plain),
        vaealign.load(None, encoder=options.encoder),
        vaealign.load(taught, encoder=False),
        vaealign.load(plain, encoder=options.encoder),
        both,
        None,
    ]
    if options.split == "test" and (folder / "dev.gold").exists() and not options.no_tuning:
        begin = time.perf_counter()
        aligners[-1], estimate = vaealign.tune_on_gold(both, files("dev"), folder / "dev.gold")
        times[1] = f"{time.perf_counter() - begin:.0f} s" + ", not kept" * (not estimate.kept)
    return [each and 100 * metrics.score(each.align(text), gold).aer for each in aligners], times


def main() -> None:
    arguments = add_sets(data_parser(__doc__))
    arguments.add_argument("--preset", default="standard")
    arguments.add_argument("--encoder", default=LABSE)
    arguments.add_argument("--no-tuning", action="store_true")
    options, table = arguments.parse_args(), {}
    header("set", *COLUMNS, "training", "tuning")
    for folder in each_set(options):
        table[folder.name], times = run_set(folder, options)
        row(folder.name, *percent(table[folder.name]), *times)
    row("mean", *percent(means(list(table.values()))), "", "")
    row("unseen mean", *percent(means([table[name] for name in UNSEEN_SETS if name in table])), "", "")


if __name__ == "__main__":
    main()
