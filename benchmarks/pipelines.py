"""What pipelines depend on: how well pair scores filter, and the delay on a pipe."""

import random
import subprocess
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from sets import VAEALIGN, header, parser, row, train, unpack

import vaealign

FILTERED, WORDS = 10_000, 25


def filtering(folder: Path, preset: str) -> list[str]:
    """The ROC AUC of each score and of their sum, where a fifth of the pairs have each other's targets."""
    chance = random.Random(0)
    pairs = chance.sample(list(vaealign.Files(folder / "corpus.src", folder / "corpus.tgt")), FILTERED)
    moved = FILTERED // 5
    noisy = [(pairs[line][0], pairs[(line + 1) % moved][1]) for line in range(moved)] + pairs[moved:]
    order = chance.sample(range(FILTERED), FILTERED)
    text = [noisy[line] for line in order]
    scores = np.array(
        [(pair.forward_score, pair.reverse_score) for pair in vaealign.train(text, preset).details(text)]
    )
    bad = np.array(order) < moved
    return [f"{(each[bad, None] > each[~bad]).mean():.3f}" for each in (*scores.T, scores.sum(1))]


def delay(folder: Path, preset: str) -> str:
    """The median, from writing a pair to reading its links."""
    pairs = vaealign.Files(folder / "corpus.src", folder / "corpus.tgt")
    lines = [" ||| ".join(pair) + "\n" for pair in pairs if all(len(side.split()) == WORDS for side in pair)]
    command, delays = [*VAEALIGN, "align", "-q", "-m", preset, "--line-buffered"], []
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        for line in islice(cycle(lines), 1000):
            begin = time.perf_counter()
            server.stdin.write(line.encode())
            server.stdin.flush()
            if not server.stdout.readline():
                raise SystemExit("the server stopped")
            delays.append(time.perf_counter() - begin)
    return f"{median(delays) * 1000:.2f} ms"


def main() -> None:
    options = parser(__doc__).parse_args()
    with TemporaryDirectory() as scratch:
        czech, french = Path(scratch, "en-cs"), Path(scratch, "en-fr")
        for folder in (czech, french):
            unpack(options.data, folder.name, options.pairs, folder)
        for preset in options.presets:
            train(preset, french)
        header("preset", "AUC, forward", "AUC, reverse", "AUC, sum", "delay")
        for preset in options.presets:
            row(f"`{preset}`", *filtering(czech, preset), delay(french, preset))


if __name__ == "__main__":
    main()
