"""Time and memory of `fast` on generated text, at two sizes. Ten million pairs take 4 GB of disk."""

import argparse
import json
import subprocess
from multiprocessing import Pool
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sets import VAEALIGN, error_rate, header, row, train_and_align

PART, SCORED, COMMON = 50_000, 1000, 6000
LETTERS = np.frombuffer(b"etaoinshrdlcumwf", np.uint8)


def ranks(random: np.random.Generator, size: int) -> np.ndarray:
    """Zipf's law up to COMMON, and a steeper tail with no end, so that new words keep coming."""
    head = np.exp(random.uniform(np.log(2), np.log(COMMON), size))
    tail = COMMON * (1 - random.random(size)) ** -1.4
    return np.where(random.random(size) < 0.9, head, tail).astype(np.uint64)


def written(words: np.ndarray, ends: np.ndarray, language: int) -> bytes:
    """A word's letters are the digits of a hash of its rank, and rarer words are longer."""
    hashed = (words + np.uint64(language << 40)) * np.uint64(0x9E3779B97F4A7C15)
    hashed = (hashed ^ hashed >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    letters = LETTERS[
        (hashed[:, None] >> np.arange(60, 8, -4, dtype=np.uint64) & np.uint64(15)).astype(np.uint8)
    ]
    sizes = np.minimum(2 + np.log2(words) // 2, 12).astype(int)
    letters[np.arange(len(words)), sizes] = ord(" ")
    letters[ends - 1, sizes[ends - 1]] = ord("\n")
    return letters[np.arange(13) <= sizes[:, None]].tobytes()


def part(seed: int) -> tuple[bytes, bytes, str]:
    """Pairs of 18 words on average, and the first ones' gold. A tenth of the target is unrelated."""
    random = np.random.default_rng(seed)
    lengths = 1 + random.gamma(2.5, 7, PART).astype(int)
    ends, source = lengths.cumsum(), ranks(random, lengths.sum())
    owners, places = np.repeat(np.arange(PART), lengths), np.arange(len(source))
    order = np.lexsort((places + random.normal(0, 0.8, len(source)), owners))
    related = random.random(len(source)) > 0.1
    target = np.where(related, source[order], ranks(random, len(source)))
    gold = (
        " ".join(f"{order[at] - begin}-{at - begin}" for at in range(begin, end) if related[at]) + "\n"
        for begin, end in zip(ends - lengths, ends[:SCORED])
    )
    return written(source, ends, 1), written(target, ends, 2), "".join(gold)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--pairs", type=int, nargs="+", default=[1_000_000, 10_000_000])
    header("pairs", "words a side", "wall time", "against the first", "peak memory", "AER")
    first = None
    for pairs in arguments.parse_args().pairs:
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            # In other processes, as a child's peak memory starts at its parent's.
            with (
                Pool() as pool,
                open(folder / "corpus.src", "wb") as one,
                open(folder / "corpus.tgt", "wb") as other,
            ):
                for number, (source, target, gold) in enumerate(pool.imap(part, range(pairs // PART))):
                    one.write(source)
                    other.write(target)
                    if not number:
                        (folder / "test.gold").write_text(gold)
            cost = train_and_align("fast", folder)
            first = first or cost
            facts = json.loads(subprocess.check_output([*VAEALIGN, "info", "--json", "-m", folder / "fast"]))
            times = f"{cost.wall:.0f} s", f"{cost.wall / first.wall:.1f}"
            rate = f"{error_rate(folder / 'fast.align'):.2f}"
            row(f"{pairs:,}", f"{facts['source']['words']:,}", *times, f"{cost.megabytes:.0f} MB", rate)


if __name__ == "__main__":
    main()
