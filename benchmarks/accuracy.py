"""Alignment error rate of each preset on the nine sets. Choose settings with --split dev only."""

from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from sets import NINE_SETS, error_rate, header, parser, row, train_and_align, unpack


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", default=NINE_SETS)
    arguments.add_argument("--split", choices=["test", "dev"], default="test")
    options = arguments.parse_args()
    header("set", *(f"`{preset}` {what}" for preset in options.presets for what in ("AER", "time")))
    rates: dict[str, list[float]] = {preset: [] for preset in options.presets}
    for name in options.sets:
        if not (options.data / name / f"{options.split}.gold").exists():
            continue
        with TemporaryDirectory() as scratch:
            folder, cells = Path(scratch), []
            unpack(options.data, name, options.pairs, folder)
            for preset, found in rates.items():
                cost = train_and_align(preset, folder)
                found.append(error_rate(folder / f"{preset}.align", options.split))
                cells += [f"{found[-1]:.2f}", f"{cost.wall:.0f} s"]
            row(name, *cells)
    row("mean", *(cell for found in rates.values() for cell in (f"{mean(found):.2f}", "")))


if __name__ == "__main__":
    main()
