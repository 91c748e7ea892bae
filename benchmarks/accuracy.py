"""Alignment error rate of each preset on the nine sets. Choose settings with --split dev only."""

from statistics import mean

from sets import add_sets, each_set, error_rate, header, parser, row, train_and_align


def main() -> None:
    arguments = add_sets(parser(__doc__))
    arguments.set_defaults(presets=["fast", "standard", "best"])
    options = arguments.parse_args()
    header("set", *(f"`{preset}` {what}" for preset in options.presets for what in ("AER", "time")))
    rates: dict[str, list[float]] = {preset: [] for preset in options.presets}
    for folder in each_set(options):
        cells = []
        for preset, found in rates.items():
            cost = train_and_align(preset, folder)
            found.append(error_rate(folder / f"{preset}.align", options.split))
            cells += [f"{found[-1]:.2f}", f"{cost.wall:.0f} s"]
        row(folder.name, *cells)
    row("mean", *(cell for found in rates.values() for cell in (f"{mean(found):.2f}", "")))


if __name__ == "__main__":
    main()
