"""Error and time of the log-linear decoder on the nine sets: untuned, after `tune` and after `tune --gold`.

The gold is the dev split, so --split dev, which is for choosing settings, shows its cross-validated estimate.
"""

import json
import subprocess
import time
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from sets import NINE_SETS, VAEALIGN, error_rate, header, measure, parser, row, train_and_align, unpack

COLUMNS = ["posterior", "untuned", "`tune`", "`tune --gold`", "its estimate"]


def run_set(preset: str, folder: Path, split: str) -> tuple[list, list[str]]:
    """The error rates, of which the last two need a dev split, and the times."""

    def aligned(*options: str) -> tuple[float, float]:
        cost = measure([*VAEALIGN, "align", "-q", "-m", preset, "-o", "tuned.align", *options], folder)
        return error_rate(folder / "tuned.align", split), cost.wall

    def speed(seconds: float) -> str:
        return f"{lines / max(seconds - plain[1], 0.01):,.0f}"

    train_and_align(preset, folder)
    lines = (folder / "corpus.src").read_bytes().count(b"\n")
    plain, untuned = aligned(), aligned("--decoder", "loglinear")
    tuning = measure([*VAEALIGN, "tune", "-q", "-m", preset], folder)
    tuned = aligned("--decoder", "loglinear")
    rates, times = [plain[0], untuned[0], tuned[0]], [f"{tuning.wall:.0f} s", speed(tuned[1])]
    if not (folder / "dev.gold").exists():
        return [*rates, None, None], [*times, "", ""]
    command = [
        *VAEALIGN,
        "tune",
        "-q",
        "-m",
        preset,
        "-g",
        "dev.gold",
        "-s",
        "dev.src",
        "-t",
        "dev.tgt",
        "--json",
    ]
    begin = time.perf_counter()
    estimate = json.loads(subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout)
    seconds, taught = time.perf_counter() - begin, aligned()
    rates += [taught[0] if split == "test" else None, 100 * estimate["tuned_aer"]]
    return rates, [*times, f"{seconds:.0f} s", speed(taught[1]) if estimate["kept"] else "not kept"]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", default=NINE_SETS)
    arguments.add_argument("--split", choices=["test", "dev"], default="test")
    options = arguments.parse_args()
    for preset in options.presets:
        header(f"`{preset}`", *COLUMNS, "`tune` time", "pairs/s", "`--gold` time", "pairs/s")
        table = []
        for name in options.sets:
            if (options.data / name / f"{options.split}.gold").exists():
                with TemporaryDirectory() as scratch:
                    unpack(options.data, name, options.pairs, Path(scratch))
                    rates, times = run_set(preset, Path(scratch), options.split)
                table.append(rates)
                row(name, *("" if rate is None else f"{rate:.2f}" for rate in rates), *times)
        columns = ([rate for rate in column if rate is not None] for column in zip(*table))
        row("mean", *(f"{mean(column):.2f}" if column else "" for column in columns), *[""] * 4)


if __name__ == "__main__":
    main()
