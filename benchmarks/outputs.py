"""What each other output costs beside plain `align`, on a million Hansard pairs. Needs an idle machine."""

from pathlib import Path
from tempfile import TemporaryDirectory

from sets import VAEALIGN, Cost, data_parser, header, measure, row, train, unpack

JOBS = ["align", "align --format jsonl", "align --format spans", "align --moses moses", "lexicon"]


def costs(folder: Path) -> list[Cost]:
    train("fast", folder)
    return [measure([*VAEALIGN, *job.split(), "-q", "-m", "fast"], folder) for job in JOBS]


def main() -> None:
    arguments = data_parser(__doc__)
    arguments.set_defaults(pairs=1_000_000)
    options = arguments.parse_args()
    with TemporaryDirectory() as scratch:
        for pairs in (0, options.pairs):  # the first compiles the kernels
            unpack(options.data, "en-fr", pairs, folder := Path(scratch))
            found = costs(folder)
    header("job", "time", "against `align`", "peak memory")
    for job, cost in zip(JOBS, found):
        row(f"`{job}`", f"{cost.wall:.1f} s", f"{cost.wall / found[0].wall:.2f}", f"{cost.megabytes:.0f} MB")


if __name__ == "__main__":
    main()
