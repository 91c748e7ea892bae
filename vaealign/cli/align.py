"""`vaealign align`."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vaealign.cli import options, torchrun
from vaealign.cli.inputs import ModelOptions, TextOptions
from vaealign.cli.progress import ProgressDisplay
from vaealign.cli.refusals import refuse, refuse_overwriting
from vaealign.errors import UsageError
from vaealign.formats.output import open_output, writing
from vaealign.formats.pharaoh import format_block
from vaealign.settings import DEFAULT_HEURISTIC, FORMATS, MOSES_TABLES, UNDIRECTED, Decoding, Reading

if TYPE_CHECKING:
    from vaealign.formats.blocks import AlignedBlock

log = logging.getLogger(__name__)


@options.command("Print the word links of parallel text.")
@options.text_and_model
@options.training_corpus
@options.output()
@options.value(
    "--format kind",
    FORMATS,
    "Bare links, GIZA++ A3 (one direction), NAACL rows, or JSON lines with the tokens, a confidence for "
    "each link and two scores for the pair. spans is JSON with links between ranges of characters.",
    default="pharaoh",
)
@options.value(
    "--moses",
    options.FOLDER,
    "Write aligned.HEURISTIC, lex.f2e and lex.e2f in this folder, Moses's model folder. The source is "
    f"Moses's f. It implies -c {DEFAULT_HEURISTIC}, except with --decoder scorer or loglinear.",
)
@options.flag(
    "--line-buffered", "Answer each line at once, by default from standard input, as a server does."
)
@options.encoder
@options.decoding
@options.swap("The text's source is the model's target. Links still follow the text as given.")
@options.machine
@options.common
def align(
    model: ModelOptions,
    text: TextOptions,
    reading: Reading,
    decoding: Decoding,
    output: str | None,
    kind: str,
    moses: str | None,
    line_buffered: bool,
    swap: bool | None,
) -> None:
    """Print one line of source-target links, counted from 0, for each line of parallel text.

    With no -s, -t or -i, a file, pipe or socket on standard input is read as the bitext, and an empty one is
    an error. With a terminal or /dev/null there, the model's training corpus is aligned.
    """
    if kind == "giza" and decoding.direction == "both":
        raise UsageError("--format giza needs --direction forward or --direction reverse")
    if line_buffered and output not in (None, "-"):
        raise UsageError("--line-buffered answers on standard output, so it cannot go with -o")
    if line_buffered:
        refuse("cannot go with --line-buffered", training_corpus=text.training_corpus)
    if moses is not None:
        if output or line_buffered or kind != FORMATS[0] or decoding.direction != "both":
            raise UsageError("--moses cannot go with -o, --format, --direction or --line-buffered")
        if decoding.decoder not in UNDIRECTED:
            decoding = replace(decoding, heuristic=decoding.heuristic or DEFAULT_HEURISTIC)
    from vaealign.formats.results import write_blocks

    with torchrun.joined() as processes, ProgressDisplay() as progress:
        text.use_stdin(line_buffered)
        aligner = model.load(progress, decoding, processes)
        if processes.size > 1:
            refuse("cannot apply under torchrun", line_buffered=line_buffered)
            torchrun.check_files(processes, *text.paths(aligner))
        bare, spans = kind == "pharaoh" and moses is None, kind == "spans"

        def results() -> Iterator[Any]:
            wanted = replace(reading, keep_text=not bare)
            for corpus in aligner.parts(text.files or text.read(aligner, wanted, swap), wanted):
                method = aligner.lines if bare else partial(aligner.blocks, spans=spans)
                yield from method(corpus, decoding, swap=swap)

        if not processes.is_main:
            list(results())  # they all go to the main process
        elif line_buffered and text.files:
            blocks = aligner.answer_blocks(text.files, decoding, swap, spans, reading)
            write_blocks(blocks, sys.stdout, kind, decoding.direction, flush=True)
        elif moses is not None:
            names = f"aligned.{decoding.heuristic or decoding.decoder}", "lex.f2e", "lex.e2f"
            paths = [Path(moses, name) for name in names]
            for path in paths:
                refuse_overwriting({"--moses": str(path)}, model.folder, *text.paths(aligner))
            _write_moses(paths, results())
        else:
            refuse_overwriting({"-o": output}, model.folder, *text.paths(aligner))
            with open_output(output) as stream:
                if bare:
                    stream.writelines(results())
                else:
                    write_blocks(results(), stream, kind, decoding.direction)


def _write_moses(paths: list[Path], blocks: Iterable[AlignedBlock]) -> None:
    """Write the links and both lexical tables, and replace no file until all three are written."""
    from vaealign.corpus.linked import AlignedText
    from vaealign.formats.blocks import split_into_tokens
    from vaealign.tasks.lexicon import Lexicon

    with writing(paths[0].parent):
        paths[0].parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        links, *tables = [stack.enter_context(open_output(path, in_folder=True)) for path in paths]

        def written(block: AlignedBlock) -> AlignedBlock:
            links.write(format_block(block.link_block()))
            return block

        with writing(paths[0].parent):
            lexicon = Lexicon(AlignedText(map(written, blocks), split_into_tokens))
            links.flush()
            for table, name in zip(tables, MOSES_TABLES):
                table.writelines(lexicon.moses_table(name))
                table.flush()
    log.info("wrote %s in %s", ", ".join(path.name for path in paths), paths[0].parent)
