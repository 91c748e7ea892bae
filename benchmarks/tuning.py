"""Error and time of the log-linear decoder on the nine sets: untuned, after `tune` and after `tune --gold`.

The gold is the dev split, so --split dev, which is for choosing settings, shows its cross-validated estimate.
"""

import json
import shutil
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from sets import (
    VAEALIGN,
    add_sets,
    each_set,
    error_rate,
    header,
    means,
    measure,
    parser,
    percent,
    row,
    trained,
)

COLUMNS = ["posterior", "untuned", "`tune`", "`tune --gold`", "its estimate"]


def run_set(model: Path, folder: Path, split: str) -> tuple[list, list[str]]:
    """The error rates, of which the last two need a dev split, and the times."""

    def aligned(*options: str) -> tuple[float, float]:
        cost = measure([*VAEALIGN, "align", "-q", "-m", model, "-o", "tuned.align", *options], folder)
        return error_rate(folder / "tuned.align", split), cost.wall

    def speed(seconds: float) -> str:
        return f"{lines / max(seconds - plain[1], 0.01):,.0f}"

    lines = (folder / "corpus.src").read_bytes().count(b"\n")
    plain, untuned = aligned("--decoder", "posterior"), aligned("--decoder", "loglinear")
    tuning = measure([*VAEALIGN, "tune", "-q", "-m", model], folder)
    tuned = aligned("--decoder", "loglinear")
    rates, times = [plain[0], untuned[0], tuned[0]], [f"{tuning.wall:.0f} s", speed(tuned[1])]
    if not (folder / "dev.gold").exists():
        return [*rates, None, None], [*times, "", ""]
    command = [
        *VAEALIGN,
        "tune",
        "-q",
        "-m",
        model,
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
    options = add_sets(parser(__doc__)).parse_args()
    for preset in options.presets:
        header(f"`{preset}`", *COLUMNS, "`tune` time", "pairs/s", "`--gold` time", "pairs/s")
        table = []
        for folder in each_set(options):
            with TemporaryDirectory() as scratch:
                model = shutil.copytree(trained(preset, folder), Path(scratch, "model"))
                rates, times = run_set(model, folder, options.split)
            table.append(rates)
            row(folder.name, *percent(rates), *times)
        row("mean", *percent(means(table)), *[""] * 4)


if __name__ == "__main__":
    main()
