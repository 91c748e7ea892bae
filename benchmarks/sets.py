"""What the benchmarks share: the data, and measured runs of a command."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

NINE_SETS = ["en-fr", "en-cs", "en-es", "en-hu", "en-it", "en-ja", "en-ro", "en-ru", "en-zh"]
UNSEEN_SETS = ["en-es", "en-hu", "en-it", "en-ru", "en-zh"]  # the link scorer learnt from the others' gold
LABSE = "sentence-transformers/LaBSE"
MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
VAEALIGN = [sys.executable, "-m", "vaealign"]


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float

    def then(self, other: Cost) -> Cost:
        return Cost(self.wall + other.wall, self.cpu + other.cpu, max(self.megabytes, other.megabytes))


def data_parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    arguments.add_argument("--data", type=Path, default=default, help="the folder that holds `unpack`")
    arguments.add_argument("--pairs", type=int, default=100_000, help="training pairs to keep of each set")
    return arguments


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = data_parser(description)
    arguments.add_argument("--presets", nargs="+", default=["fast", "standard"])
    return arguments


def add_sets(arguments: argparse.ArgumentParser) -> argparse.ArgumentParser:
    """The options of `each_set`."""
    arguments.add_argument("--sets", nargs="+", default=NINE_SETS)
    arguments.add_argument("--split", choices=["test", "dev"], default="test")
    arguments.add_argument("--keep", type=Path, help="a folder for the models, which later runs then reuse")
    return arguments


def add_jobs(arguments: argparse.ArgumentParser) -> argparse.ArgumentParser:
    default = Path(__file__).resolve().parents[2] / "shared" / "jobs"
    arguments.add_argument("--jobs", type=Path, default=default, help="the folder of the users' jobs")
    return arguments


def each_set(options: argparse.Namespace) -> Iterator[Path]:
    """The unpacked folder of each set that has the split."""
    for name in options.sets:
        if (options.data / name / f"{options.split}.gold").exists():
            with TemporaryDirectory() as scratch:
                folder = Path(options.keep or scratch, name).absolute()
                unpack(options.data, name, options.pairs, folder)
                yield folder


def unpack(data: Path, name: str, pairs: int, folder: Path) -> None:
    """Writes corpus.src and corpus.tgt, which begin with the test and dev pairs, and their gold."""
    subprocess.run([sys.executable, data / "unpack", name, folder, "--pairs", str(pairs)], check=True)


def measure(command: list, folder: Path, **environment: str) -> Cost:
    begin = time.perf_counter()
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    process = subprocess.Popen(command, cwd=folder, env=os.environ | environment, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {command}")
    return Cost(time.perf_counter() - begin, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def train(preset: str, folder: Path, *options: str, program: list = VAEALIGN, **environment: str) -> Cost:
    """The model's folder has the preset's name, unless `options` give another."""
    command = ["train", "-q", "-s", "corpus.src", "-t", "corpus.tgt", "--preset", preset, "-m", preset]
    return measure([*program, *command, *options], folder, **environment)


def train_and_align(preset: str, folder: Path, program: list = VAEALIGN, **environment: str) -> Cost:
    """Two commands, as users type them. The links go to PRESET.align."""
    align = [*program, "align", "-q", "-m", preset, "-o", f"{preset}.align"]
    return train(preset, folder, program=program, **environment).then(measure(align, folder, **environment))


def trained(preset: str, folder: Path, encoder: str | None = None) -> Path:
    """A model's folder. It is trained unless --keep has it from an earlier run."""
    model = folder / (preset + "+encoder" * bool(encoder))
    if not (model / "vaealign.json").exists():
        train(preset, folder, "-m", model.name, *(["--encoder", encoder] if encoder else []))
    return model


def cut(whole: Path, part: Path, lines: int) -> None:
    with whole.open("rb") as text, part.open("wb") as stream:
        stream.writelines(islice(text, lines))


def error_rate(links: Path, split: str = "test") -> float:
    """In percent."""
    skipped = links.with_name("test.gold").read_bytes().count(b"\n") if split == "dev" else 0
    gold = links.with_name(f"{split}.gold")
    with links.open("rb") as stream:
        return scored(b"".join(islice(stream, skipped, skipped + gold.read_bytes().count(b"\n"))), gold)


def scored(links: bytes, gold: Path) -> float:
    command = [*VAEALIGN, "score", "--gold", gold, "--json"]
    return 100 * json.loads(subprocess.check_output(command, input=links))["aer"]


def means(table: list[list[float | None]]) -> list[float | None]:
    """Of each column, over the sets that have a figure in it."""
    columns = ([rate for rate in column if rate is not None] for column in zip(*table))
    return [mean(column) if column else None for column in columns]


def percent(rates: list[float | None]) -> list[str]:
    return ["" if rate is None else f"{rate:.2f}" for rate in rates]


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
