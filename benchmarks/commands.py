"""Every command and the Python API on 1, 1,000 and 1,000,000 Hansard pairs. Needs an idle machine."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from sets import VAEALIGN, Cost, cut, header, measure, parser, row, train_and_align, unpack

TEXT = "-q -s corpus.src -t corpus.tgt"
WITH_ANY_MODEL = ["align", "tune", "show", "info"]
# What these add to `align` does not depend on the model, so they are timed with the first preset only.
WITH_ONE_MODEL = [
    "align --decoder loglinear",
    "align --format jsonl",
    "align --format spans",
    "align --moses moses",
    "lexicon",
    "lexicon --phrases 3",
    "filter",
]
WITH_LINKS = {
    "symmetrize": "symmetrize forward reverse",
    "atools": "atools -i forward -j reverse -c grow-diag-final-and",
    "score": "score --gold forward reverse",
}
# It is timed after a first call, which loads the kernels.
API = """
import sys, timeit, vaealign
call, preset, model = sys.argv[1:]
pairs = list(vaealign.Files("corpus.src", "corpus.tgt"))
job = vaealign.load(model).align if call == "Aligner.align" else lambda text: vaealign.train(text, preset)
job(pairs[:10])
calls, seconds = timeit.Timer(lambda: job(pairs), "gc.enable()").autorange()
open("seconds", "w").write(str(seconds / calls))
"""


def first_run(folder: Path) -> float:
    """The seconds that an empty kernel cache adds to training and aligning."""
    cold, warm = (train_and_align("fast", folder, NUMBA_CACHE_DIR=str(folder / "cache")) for _ in range(2))
    return cold.wall - warm.wall


def jobs(folder: Path, largest: Path, presets: list[str]) -> Iterator[tuple[str, Cost | None]]:
    """Every size is aligned with the models of the largest."""

    def run(command: str) -> Cost:
        return min(measure([*VAEALIGN, *command.split()], folder) for _ in range(1 + (folder != largest)))

    for preset in presets:
        model = largest / preset
        yield f"`train`, `{preset}`", run(f"train {TEXT} --preset {preset} -m {preset}")
        for job in WITH_ANY_MODEL + WITH_ONE_MODEL * (preset == presets[0]):
            refused = job == "filter" and folder.name == "1"
            yield (
                f"`{job}`, `{preset}`",
                None if refused else run(f"{job} -m {model} {TEXT * (job != 'info')}"),
            )
        for call in ("vaealign.train", "Aligner.align"):
            cost = measure([sys.executable, "-c", API, call, preset, model], folder)
            yield f"`{call}`, `{preset}`", cost._replace(wall=float((folder / "seconds").read_text()))
    for way in ("forward", "reverse"):
        run(f"align {TEXT} -m {largest / presets[0]} --direction {way} -o {way}")
    for name, command in WITH_LINKS.items():
        yield f"`{name}`", run(command)


def written(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 0.1 else f"{seconds:.3g} s"


def main() -> None:
    arguments = parser(__doc__)
    arguments.set_defaults(pairs=1_000_000)
    options, table = arguments.parse_args(), defaultdict(list)
    sizes = [options.pairs, 1000, 1]
    with TemporaryDirectory() as scratch:
        unpack(options.data, "en-fr", options.pairs, Path(scratch))
        folders = [Path(scratch, str(size)) for size in sizes]
        for size, folder in zip(sizes, folders):
            folder.mkdir()
            for name in ("corpus.src", "corpus.tgt"):
                cut(Path(scratch, name), folder / name, size)
        print(f"Compiling adds {first_run(folders[1]):.1f} s to the first run.")
        print(f"--help takes {measure([*VAEALIGN, '--help'], folders[1]).wall:.2f} s.")
        train_and_align("fast", folders[1])  # fills the usual cache
        for folder in folders:
            for name, cost in jobs(folder, folders[0], options.presets):
                table[name].insert(0, cost)
                print(folder.name, name, cost, file=sys.stderr)
    header("job", *(f"{size:,}" for size in sizes[::-1]), "peak memory")
    for name, costs in table.items():
        row(name, *(written(cost.wall) if cost else "" for cost in costs), f"{costs[-1].megabytes:.0f} MB")


if __name__ == "__main__":
    main()
