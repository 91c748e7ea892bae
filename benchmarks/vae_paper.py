"""Trains the rows of Ngo Ho and Yvon's Tables 2 to 7, and prints our figures with the paper's in brackets.

Each finished row is kept in --work, so the same command carries on after an interruption. Empty that
folder after changing vaealign.
"""

import argparse
import json
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import vae_paper_figures as paper
from sets import VAEALIGN, data_parser, header, measure, row, unpack

from vaealign.formats.output import open_output

HALF = "en-ro-half"
DIRECTIONS = ("reverse", "forward")  # in the paper's order


def hold_out_half(folder: Path) -> None:
    """Every other training pair leaves the corpus, and its sides become monolingual text."""
    for side in ("src", "tgt"):
        kept = sum((folder / f"{split}.{side}").read_bytes().count(b"\n") for split in ("test", "dev"))
        with open(folder / f"corpus.{side}", "rb") as stream:
            lines = list(stream)
        (folder / f"corpus.{side}").write_bytes(b"".join(lines[:kept] + lines[kept::2]))
        (folder / f"mono.{side}").write_bytes(b"".join(lines[kept + 1 :: 2]))


def train_and_score(options: list[str], folder: Path) -> dict:
    def run(*arguments: str) -> bytes:
        return subprocess.run(
            [*VAEALIGN, *arguments, "-q"], cwd=folder, check=True, stdout=subprocess.PIPE
        ).stdout

    log = ["--log", "log"] if "-vae" in options[1] else []
    cost = measure([*VAEALIGN, "train", "-q", "-s", "corpus.src", "-t", "corpus.tgt", *options, *log], folder)
    result, test = cost._asdict(), ["-s", "test.src", "-t", "test.tgt"]
    if log:
        result["log"] = json.loads((folder / "log").read_text().splitlines()[-1])
    for direction in DIRECTIONS:
        run("align", *test, "--decoder", "viterbi", "--direction", direction, "-o", direction)
    for name, heuristic in (("gdf", "grow-diag-final"), ("intersection", "intersection")):
        run("symmetrize", "forward", "reverse", "--no-swap", "-c", heuristic, "-o", name)
        run("align", *test, "--threshold", "0.5", "-c", heuristic, "-o", f"posterior-{name}")
    run("align", *test, "-o", "default")
    for name in (*DIRECTIONS, "gdf", "intersection", "posterior-gdf", "posterior-intersection", "default"):
        agreement = ["--reverse", "reverse"] if name == "forward" else []
        result[name] = json.loads(
            run("score", "--gold", "test.gold", "--no-swap", name, *test, *agreement, "--json")
        )
    return result


class Rows:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self._options, self._scratch = options, scratch
        self._folder = cache(self._unpack)

    def _unpack(self, corpus: str) -> Path:
        folder = self._scratch / corpus
        unpack(self._options.data, corpus.removesuffix("-half"), self._options.pairs, folder)
        if corpus == HALF:
            hold_out_half(folder)
        return folder

    def __call__(self, corpus: str, name: str) -> dict:
        options = paper.ROWS[name].split()
        if "NN" in name or "VAE" in name:
            options += [
                "--epochs",
                str(self._options.fr_epochs if corpus == "en-fr" else self._options.ro_epochs),
            ]
        saved = self._options.work / f"{'_'.join([corpus, str(self._options.pairs), *options])}.json"
        if not saved.exists():
            print(f"{corpus}: vaealign train", *options, file=sys.stderr)
            result = train_and_score(options, self._folder(corpus))
            with open_output(saved) as stream:
                json.dump(result, stream)
        return json.loads(saved.read_text())


def figures(number: int, name: str, rows: Rows) -> list[float]:
    """One row of a table, in the paper's order. Counts are integers, and the others fractions."""
    three = (*DIRECTIONS, "gdf")
    if number in (2, 3):
        return [rows(corpus, name)[links]["aer"] for corpus in ("en-fr", "en-ro") for links in three]
    if number == 4:
        return [
            rows("en-fr", name)["forward"]["unaligned"][key]
            for key in ("found", "accuracy", "precision", "recall")
        ]
    if number == 5:
        return [rows("en-ro", name)[links][key] for key in ("precision", "recall", "f1") for links in three]
    if number == 6:
        agreement = rows("en-fr", name)["forward"]["agreement"]
        return [agreement[key] for key in ("links", "reverse_ratio", "forward_ratio", "intersection_aer")]
    found = rows(HALF, name)
    return [
        value
        for way in DIRECTIONS
        for value in (found["log"][way]["reconstruction_accuracy"], found[way]["aer"])
    ]


COLUMNS = {
    2: ["En-Fr", "Fr-En", "GDF", "En-Ro", "Ro-En", "GDF"],
    4: ["unaligned", "accuracy", "precision", "recall"],
    5: [f"{what} {links}" for what in "PRF" for links in ("En-Ro", "Ro-En", "GDF")],
    6: ["agreed", "of En-Fr", "of Fr-En", "intersection AER"],
    7: ["En-Ro R-ACC", "En-Ro AER", "Ro-En R-ACC", "Ro-En AER"],
}


def print_table(number: int, rows: Rows) -> None:
    published = getattr(paper, f"TABLE_{number}")
    found = {name: figures(number, name, rows) for name in published}
    header(f"Table {number}", *COLUMNS.get(number, COLUMNS[2]))
    for name, theirs in published.items():
        ours = (value if isinstance(value, int) else f"{100 * value:.1f}" for value in found[name])
        row(name, *(f"{one} ({other})" for one, other in zip(ours, theirs, strict=True)))


def print_decoders(rows: Rows) -> None:
    decoders = {
        "gdf": "Viterbi, GDF",
        "intersection": "Viterbi, intersection",
        "posterior-gdf": "0.5, GDF",
        "posterior-intersection": "0.5, intersection",
        "default": "default",
    }
    header("en-fr", *decoders.values(), "training", "peak memory")
    for name in paper.TABLE_2 | paper.TABLE_3:
        found = rows("en-fr", name)
        rates = (f"{100 * found[links]['aer']:.1f}" for links in decoders)
        row(name, *rates, f"{found['wall']:.0f} s", f"{found['megabytes']:.0f} MB")


def main() -> None:
    arguments = data_parser(__doc__)
    arguments.add_argument("--work", type=Path, default=Path(__file__).with_name("vae_paper.work"))
    arguments.add_argument("--tables", type=int, nargs="+", choices=range(2, 8), default=range(2, 8))
    arguments.add_argument("--fr-epochs", type=int, default=3)
    arguments.add_argument("--ro-epochs", type=int, default=5)
    options = arguments.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as scratch:
        rows = Rows(options, Path(scratch))
        for number in options.tables:
            print_table(number, rows)
        if {2, 3} <= set(options.tables):
            print_decoders(rows)


if __name__ == "__main__":
    main()
