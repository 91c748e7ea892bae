"""What `filter` keeps and drops of news text to which five kinds of noise have been added."""

import argparse
import random
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sets import VAEALIGN, add_jobs, header, measure, row, train_and_align

from vaealign.formats.text import read_lines

# Each language, and the one whose sentences stray into it.
LANGUAGES = {"de": "fr", "fr": "de", "zh": "ja", "th": "zh"}
KINDS, EACH = ["clean", "random", "next line", "copy", "other language", "half length"], 80


def noisy(jobs: Path, language: str, stray: str, seed: int) -> tuple[list[str], list[str], np.ndarray]:
    """The sources, the targets, and each line's kind."""
    source, target, other = (list(read_lines(jobs / f"raw/news.{name}")) for name in ("en", language, stray))
    chance, kinds, changed = random.Random(seed), np.zeros(len(source), int), list(target)
    for number, line in enumerate(chance.sample(range(len(source) - 1), EACH * (len(KINDS) - 1))):
        half = target[line][: len(target[line]) // 2]
        changed[line] = [chance.choice(target), target[line + 1], source[line], other[line], half][
            number // EACH
        ]
        kinds[line] = 1 + number // EACH
    return source, changed, kinds


def dropped(folder: Path, source: list[str], target: list[str]) -> tuple[np.ndarray, float]:
    """A mask of the lines that `filter` drops, and its time."""
    for name, lines in (("corpus.src", source), ("corpus.tgt", target)):
        (folder / name).write_text("".join(line + "\n" for line in lines), "utf-8")
    cost = measure(
        [*VAEALIGN, "filter", "-q", "-s", "corpus.src", "-t", "corpus.tgt", "--rejected", "bad"], folder
    )
    numbers = [int(line.partition("\t")[0]) - 1 for line in read_lines(folder / "bad")]
    return np.isin(range(len(source)), numbers), cost.wall


def main() -> None:
    arguments = add_jobs(argparse.ArgumentParser(description=__doc__))
    arguments.add_argument("--seeds", type=int, default=3, help="how many noisy texts to make of each")
    arguments.add_argument("--languages", nargs="+", default=[f"{a}:{b}" for a, b in LANGUAGES.items()])
    options, table = arguments.parse_args(), []
    header("target", *KINDS, "with no noise added", "time against `fast`")
    with TemporaryDirectory() as scratch:
        for language, stray in (each.split(":") for each in options.languages):
            runs, folder = [], Path(scratch)
            for seed in range(options.seeds):
                source, target, kinds = noisy(options.jobs, language, stray, seed)
                mask, seconds = dropped(folder, source, target)
                shares = [100 * mask[kinds == kind].mean() for kind in range(len(KINDS))]
                runs.append([*shares, seconds / train_and_align("fast", folder).wall])
            clean, _ = dropped(folder, source, list(read_lines(options.jobs / f"raw/news.{language}")))
            table.append(np.insert(np.mean(runs, 0), -1, 100 * clean.mean()))
            row(language, *(f"{value:.1f}" for value in table[-1][:-1]), f"{table[-1][-1]:.2f}")
    *shares, ratio = np.mean(table, 0)
    row("mean", *(f"{value:.1f}" for value in shares), f"{ratio:.2f}")


if __name__ == "__main__":
    main()
