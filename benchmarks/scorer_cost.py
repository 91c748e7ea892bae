"""The time that the link scorer adds to `fast` on a million pairs. Needs an idle machine."""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from sets import VAEALIGN, data_parser, header, measure, row, train, train_and_align, unpack

DECODERS, RUNS = ("posterior", "scorer"), 3


def main() -> None:
    arguments = data_parser(__doc__)
    arguments.set_defaults(pairs=1_000_000)
    options = arguments.parse_args()
    with TemporaryDirectory() as scratch:
        unpack(options.data, "en-fr", 0, folder := Path(scratch))
        train_and_align("fast", folder)  # so that the kernels are compiled
        unpack(options.data, "en-fr", options.pairs, folder)
        training, align = train("fast", folder).wall, [*VAEALIGN, "align", "-q", "-m", "fast", "--decoder"]
        runs = [[measure([*align, name], folder).wall for name in DECODERS] for _ in range(RUNS)]
    times = list(map(median, zip(*runs)))
    header("decoder", "`train`", "`align`", "both, against the first")
    for name, seconds in zip(DECODERS, times):
        row(
            name,
            f"{training:.1f} s",
            f"{seconds:.1f} s",
            f"{(training + seconds) / (training + times[0]):.2f}",
        )


if __name__ == "__main__":
    main()
