"""`vaealign filter`."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import astuple, dataclass, replace
from itertools import repeat
from tempfile import TemporaryFile
from typing import IO

import vaealign
from vaealign.cli import options
from vaealign.cli.inputs import TextOptions
from vaealign.cli.options import FILE, FOLDER, value
from vaealign.cli.progress import ProgressDisplay
from vaealign.cli.refusals import refuse_overwriting
from vaealign.errors import UsageError
from vaealign.formats.bitext import Files, names_a_memory
from vaealign.formats.columns import as_bitext_line, check_no_bars
from vaealign.formats.output import open_output
from vaealign.formats.text import PathLike
from vaealign.settings import DEFAULT_THRESHOLD, Reading

log = logging.getLogger(__name__)


@dataclass
class Outputs:
    output: str | None
    output_source: str | None
    output_target: str | None
    rejected: str | None
    scores: str | None

    def check(self, *inputs: PathLike | None) -> None:
        if (self.output_source is None) != (self.output_target is None):
            raise UsageError("give both --output-source and --output-target, or neither")
        if self.output is None and self.output_source is None:
            self.output = "-"
        if self.output and names_a_memory(self.output):
            raise UsageError(
                "the kept pairs are written as 'source ||| target' lines, so -o cannot name a memory"
            )
        refuse_overwriting(
            {f"--{name.replace('_', '-')}": path for name, path in vars(self).items()}, *inputs
        )


@dataclass(frozen=True)
class _Copied(Files):
    """A bitext whose lines are kept as they are read, since a pipe cannot be read again."""

    copy: IO[str] | None = None

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return self.read(self.copy.write if self.copy else None)


@options.command("Drop the pairs that are not translations.", name="filter")
@options.bitext
@options.output("the pairs that are kept")
@value(
    "--output-source", FILE, "Write their sources here, and with --output-target, nothing to standard output."
)
@value("--output-target", FILE, "Write their targets here.")
@value("--rejected", FILE, "Write the other lines here, each after its number and the reason.")
@value("--scores", FILE, "Write each line's probability of being noise here.")
@value(
    "--threshold",
    float,
    "Drop a pair if that probability exceeds P. Lower is stricter.",
    default=DEFAULT_THRESHOLD,
    metavar="P",
)
@value("-m --model folder", FOLDER, "Use this stored model, and do not train one on the text.")
@options.swap("With -m, the text's source is the model's target.")
@options.flag("--skip-bad-lines", "Drop a line with bad bytes, or without two columns, and do not stop.")
@options.skip_checks
@options.threads
@options.common
def filter_pairs(
    text: TextOptions,
    outputs: Outputs,
    reading: Reading,
    folder: str | None,
    threshold: float,
    swap: bool | None,
    threads: int | None,
) -> None:
    """Print the lines of a bitext that are translations, unchanged and in order.

    It drops pairs that are misaligned, truncated, in the wrong language, untranslated copies or empty, and
    counts them by reason on standard error. What is normal is learnt from the text itself, and nothing is
    stored. Two files, or a translation memory, are printed as 'source ||| target'.
    """
    files, reading = text.named(), replace(reading, skip_long=True, keep_text=True)
    outputs.check(*files.paths, folder)
    dropped = Counter[str]()
    with ProgressDisplay() as progress, ExitStack() as stack:
        kept, sources, targets, rejected, scores = (
            None if path is None else stack.enter_context(open_output(path)) for path in astuple(outputs)
        )
        copy = stack.enter_context(TemporaryFile("w+", encoding="utf-8", errors="replace", newline="\n"))
        if by_line := files.bitext is not None and not files.is_memory:
            files = _Copied(**vars(files), copy=copy)
        aligner = None
        if folder is None:
            corpus = vaealign.Corpus(files, reading, threads=threads, progress=progress)
        else:
            aligner = vaealign.load(folder, encoder=False, threads=threads, device="cpu", progress=progress)
            corpus = aligner.read(files, reading)
        if kept and not by_line:
            check_no_bars(
                corpus.texts(), corpus.name, "write two files, with --output-source and --output-target"
            )
        verdicts = vaealign.filter(
            corpus, aligner, threshold=threshold, swap=swap, threads=threads, progress=progress
        )
        copy.seek(0)
        lines = copy if by_line else map(as_bitext_line, corpus.texts())
        pairs = corpus.texts() if sources else repeat(("", ""))
        for number, ((reason, noise), line, pair) in enumerate(zip(verdicts, lines, pairs), 1):
            line += "\n" * (not line.endswith("\n"))
            if scores:
                scores.write(f"{noise:.4f}\n")
            if reason:
                dropped[reason] += 1
                if rejected:
                    rejected.write(f"{number}\t{reason}\t{line}")
                continue
            if kept:
                kept.write(line)
            if sources and targets:
                sources.write(pair[0] + "\n")
                targets.write(pair[1] + "\n")
    summary = ", ".join(f"{count:,} {reason}" for reason, count in dropped.most_common()) or "none"
    log.info(
        "kept %s of %s lines; dropped: %s",
        f"{corpus.lines - dropped.total():,}",
        f"{corpus.lines:,}",
        summary,
    )
