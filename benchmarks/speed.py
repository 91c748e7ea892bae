"""Time, memory and error beside eflomal in one run. Needs an idle machine."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from sets import VAEALIGN, Cost, cut, error_rate, header, measure, parser, row, train_and_align, unpack

EFLOMAL = Path(sys.executable).with_name("eflomal-align")
COMBINATIONS = ["forward", "reverse", "intersection", "grow-diag", "grow-diag-final-and"]


def eflomal(folder: Path) -> tuple[Cost, float]:
    """Its cost for both directions, and its error under the best combination, which is not timed."""
    cost = measure(
        [EFLOMAL, "-s", "corpus.src", "-t", "corpus.tgt", "-f", "forward", "-r", "reverse"], folder
    )
    scored = (folder / "test.gold").read_bytes().count(b"\n")
    for name in ("forward", "reverse"):
        cut(folder / name, folder / f"test.{name}", scored)
    rates = []
    for name in COMBINATIONS:
        measure([*VAEALIGN, "symmetrize", "test.forward", "test.reverse", "-c", name, "-o", "both"], folder)
        rates.append(error_rate(folder / "both"))
    return cost, min(rates)


def ours(preset: str, checkout: Path, folder: Path) -> tuple[Cost, float]:
    return train_and_align(preset, folder, PYTHONPATH=str(checkout.absolute())), error_rate(
        folder / f"{preset}.align"
    )


def draw(results: dict[str, tuple[Cost, float]], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.5, 2.8), layout="constrained")
    axes = figure.subplots()
    for name, (cost, rate) in results.items():
        axes.plot(cost.wall, rate, "o", color="grey" if name == "eflomal" else "C0")
        axes.annotate(name, (cost.wall, rate), (6, 4), textcoords="offset points")
    axes.margins(0.15)
    axes.set(xlabel="seconds to train and align", ylabel="error (AER, %)", xlim=(0, None), ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--set", default="en-fr")
    arguments.add_argument("--plot", type=Path, help="an SVG file for error against time")
    arguments.add_argument(
        "--earlier", type=Path, help="a checkout of another version, to run beside this one"
    )
    options = arguments.parse_args()
    versions = {"": Path(__file__).parents[1]} | ({", earlier": options.earlier} if options.earlier else {})
    runs = {preset + name: (preset, path) for preset in options.presets for name, path in versions.items()}
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        unpack(options.data, options.set, 0, folder)
        for checkout in versions.values():
            ours("fast", checkout, folder)  # so that the kernels are compiled
        unpack(options.data, options.set, options.pairs, folder)
        header("aligner", "wall", "against eflomal", "CPU", "peak memory", "AER")
        results = {}
        for name in ("eflomal", *runs):
            cost, rate = results[name] = eflomal(folder) if name == "eflomal" else ours(*runs[name], folder)
            times = f"{cost.wall:.1f} s", f"{cost.wall / results['eflomal'][0].wall:.2f}", f"{cost.cpu:.0f} s"
            row(name, *times, f"{cost.megabytes:.0f} MB", f"{rate:.2f}")
    if options.plot:
        draw(results, options.plot)


if __name__ == "__main__":
    main()
