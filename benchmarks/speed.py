"""Time, memory and error beside eflomal in one run, then start-up and small inputs. Needs an idle machine."""

import sys
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from sets import VAEALIGN, Cost, error_rate, header, measure, parser, row, train_and_align, unpack

EFLOMAL = Path(sys.executable).with_name("eflomal-align")
COMBINATIONS = ["srctotgt", "tgttosrc", "intersection", "grow-diag", "grow-diag-final-and"]
API = """
import sys, time, vaealign
aligner = vaealign.load(sys.argv[1])
pairs = list(vaealign.Files("1000.src", "1000.tgt"))
aligner.align(pairs)
for size, calls in (1, 200), (1000, 5):
    begin = time.perf_counter()
    for call in range(calls):
        aligner.align(pairs[call : call + 1] if size == 1 else pairs)
    took = (time.perf_counter() - begin) / calls
    print(f"| `Aligner.align`, {size:,} at a call, `{sys.argv[1]}` | {took * 1000:.1f} ms |", file=sys.stderr)
"""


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


def cut(whole: Path, part: Path, lines: int) -> None:
    with whole.open("rb") as text:
        part.write_bytes(b"".join(islice(text, lines)))


def first_run(folder: Path) -> float:
    """The seconds that an empty kernel cache adds to training and aligning a few pairs."""
    small = folder / "small"
    small.mkdir()
    for side in ("src", "tgt"):
        cut(folder / f"corpus.{side}", small / f"corpus.{side}", 10)
    cold, warm = (train_and_align("fast", small, NUMBA_CACHE_DIR=str(small / "cache")) for _ in range(2))
    train_and_align("fast", small)  # fills the usual cache, for the timings that follow
    return cold.wall - warm.wall


def small_jobs(folder: Path, presets: list[str]) -> None:
    for size in (1, 1000):
        for side in ("src", "tgt"):
            cut(folder / f"corpus.{side}", folder / f"{size}.{side}", size)
    jobs = {
        "`--help`": ["--help"],
        "`score`, the test set": ["score", "--gold", "test.gold", "test.forward"],
        "`symmetrize`, the test set": ["symmetrize", "test.forward", "test.reverse"],
        "`symmetrize`, the corpus": ["symmetrize", "forward", "reverse"],
    }
    for preset in presets:
        for size in (1, 1000):
            text = ["-q", "-s", f"{size}.src", "-t", f"{size}.tgt"]
            jobs[f"`align`, {size:,} of the pairs, `{preset}`"] = ["align", "-m", preset, *text]
    for name, job in jobs.items():
        row(name, f"{min(measure([*VAEALIGN, *job], folder).wall for _ in range(3)):.2f} s")
    for preset in presets:
        measure([sys.executable, "-c", API, preset], folder)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--set", default="en-fr")
    options = arguments.parse_args()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        unpack(options.data, options.set, options.pairs, folder)
        compiling = first_run(folder)
        header("aligner", "wall", "against eflomal", "CPU", "peak memory", "AER")
        peer, rate = eflomal(folder)

        def report(name: str, cost: Cost, rate: float) -> None:
            times = f"{cost.wall:.1f} s", f"{cost.wall / peer.wall:.2f}", f"{cost.cpu:.0f} s"
            row(name, *times, f"{cost.megabytes:.0f} MB", f"{rate:.2f}")

        report("eflomal", peer, rate)
        for preset in options.presets:
            report(f"`{preset}`", train_and_align(preset, folder), error_rate(folder / f"{preset}.align"))
        header("job", "time")
        row("compiling, on the first run", f"{compiling:.1f} s")
        small_jobs(folder, options.presets)


if __name__ == "__main__":
    main()
