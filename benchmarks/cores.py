"""The share of each command's CPU time that more cores cannot shorten, and the speed-up that it allows.

py-spy samples the command twice over: the threads that are running, and the one that holds the GIL. Needs an
idle machine.
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from sets import VAEALIGN, header, parser, row, train_and_align, unpack

SPY = [Path(sys.executable).with_name("py-spy"), "record", "--nonblocking", "--threads", "-r50", "-fraw"]
TEXT = "-q -s corpus.src -t corpus.tgt --threads 2"
CORES = 16, 64


def stacks(path: Path) -> Iterator[tuple[str, int]]:
    for line in path.read_text().splitlines():
        stack, _, samples = line.rpartition(" ")
        yield stack, int(samples)


def shares(command: str, folder: Path) -> tuple[float, float]:
    """The shares of CPU time on the main thread or under the GIL, and on the VAE's two threads."""
    process = subprocess.Popen([*VAEALIGN, *command.split()], cwd=folder, stdout=subprocess.DEVNULL)
    time.sleep(0.1)  # until it is Python
    views = {folder / "running": [], folder / "locked": ["--gil"]}
    spies = [
        subprocess.Popen([*SPY, "-p", str(process.pid), "-o", path, *option], stdout=subprocess.DEVNULL)
        for path, option in views.items()
    ]
    if any(each.wait() for each in (process, *spies)):
        raise SystemExit(f"failed: {command}")
    running, locked = (list(stacks(path)) for path in views)

    def within(samples: list[tuple[str, int]], name: str = "") -> int:
        return sum(count for stack, count in samples if name in stack)

    serial = within(running, "MainThread") + within(locked) - within(locked, "MainThread")
    directions = within(running, "direction_trainer") - within(locked, "direction_trainer")
    return serial / within(running), directions / within(running)


def main() -> None:
    arguments = parser(__doc__)
    arguments.set_defaults(pairs=1_000_000)
    arguments.add_argument("--jobs", nargs="+", default=["align", "lexicon", "filter"], help="after `train`")
    options = arguments.parse_args()
    header("job", "serial or under the lock", "training the VAE", *(f"speed-up on {n} cores" for n in CORES))
    with TemporaryDirectory() as scratch:
        unpack(options.data, "en-fr", 0, folder := Path(scratch))
        train_and_align("fast", folder)  # so that the kernels are compiled
        unpack(options.data, "en-fr", options.pairs, folder)
        for preset in options.presets:
            for job in ("train", *options.jobs):
                serial, paired = shares(
                    f"{job} {TEXT} -m {preset} {f'--preset {preset}' * (job == 'train')}", folder
                )
                gains = (1 / (serial + paired / 2 + (1 - serial - paired) / cores) for cores in CORES)
                row(
                    f"`{job}`, `{preset}`",
                    f"{serial:.0%}",
                    f"{paired:.0%}",
                    *(f"{gain:.1f}" for gain in gains),
                )


if __name__ == "__main__":
    main()
