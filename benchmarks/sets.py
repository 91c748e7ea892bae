"""What the benchmarks share: the data, and measured runs of a command."""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

NINE_SETS = ["en-fr", "en-cs", "en-es", "en-hu", "en-it", "en-ja", "en-ro", "en-ru", "en-zh"]
VAEALIGN = [sys.executable, "-m", "vaealign"]


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float

    def then(self, other: "Cost") -> "Cost":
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


def train_and_align(preset: str, folder: Path, program: list = VAEALIGN, **environment: str) -> Cost:
    """Two commands, as users type them. The links go to PRESET.align."""
    train = [
        *program,
        "train",
        "-q",
        "-s",
        "corpus.src",
        "-t",
        "corpus.tgt",
        "--preset",
        preset,
        "-m",
        preset,
    ]
    align = [*program, "align", "-q", "-m", preset, "-o", f"{preset}.align"]
    return measure(train, folder, **environment).then(measure(align, folder, **environment))


def error_rate(links: Path, split: str = "test") -> float:
    """In percent."""
    skipped = links.with_name("test.gold").read_bytes().count(b"\n") if split == "dev" else 0
    lines = b"\n".join(links.read_bytes().split(b"\n")[skipped:])
    command = [*VAEALIGN, "score", "--gold", links.with_name(f"{split}.gold"), "--first", "--json"]
    return (
        100
        * json.loads(subprocess.run(command, input=lines, check=True, stdout=subprocess.PIPE).stdout)["aer"]
    )


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
