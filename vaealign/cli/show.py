"""`vaealign show`."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import click

import vaealign
from vaealign.cli import options
from vaealign.cli.inputs import GoldOptions, ModelOptions, TextOptions, linked_text
from vaealign.cli.progress import ProgressDisplay
from vaealign.cli.refusals import refuse_overwriting
from vaealign.errors import UsageError, VaealignError
from vaealign.formats.output import open_output
from vaealign.formats.text import STDIN, check_one_stdin
from vaealign.formats.words import is_raw
from vaealign.links import Gold, check_range
from vaealign.pictures import svg, terminal
from vaealign.pictures.marks import Shown
from vaealign.runtime.job import silent
from vaealign.settings import Decoding, Reading
from vaealign.tasks.evaluate import Input, beside_gold, check_gold_order

_DEFAULT_LINES, _MOST_LINES = 10, 10_000
_SUFFIXES = {".html": "html", ".htm": "html", ".svg": "svg"}
_OTHER_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".pdf", ".eps", ".ps")
_RANGE = re.compile(r"([0-9]{1,12})(?:-([0-9]{1,12}))?")


def _parse_lines(context: click.Context, option: click.Parameter, value: str | None) -> set[int] | None:
    lines: set[int] = set()
    for part in value.replace(" ", "").split(",") if value is not None else ():
        found = _RANGE.fullmatch(part)
        if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]):
            raise click.BadParameter(f"{part!r} is not a line from 1, or a range such as 3-7")
        lines.update(range(int(found[1]), int(found[2] or found[1]) + 1)[: _MOST_LINES + 1])
        if len(lines) > _MOST_LINES:
            raise click.BadParameter(f"at most {_MOST_LINES:,} pairs can be shown at once")
    return lines or None


@options.command("Draw the links of some pairs, in the terminal or as a page.")
@options.text_and_model
@options.training_corpus
@options.given_links
@options.value(
    "-n --lines",
    str,
    f"Which pairs, counted from 1, such as 3 or 1-5,40; by default the first {_DEFAULT_LINES}.",
    callback=_parse_lines,
    metavar="LINES",
)
@options.value("-o --output", options.FILE, "Write here. A name that ends in .html or .svg sets the format.")
@options.value("--format kind", ["text", "html", "svg"], "By default, text.")
@options.gold()
@options.which_lines("the text")
@options.encoder
@options.decoding
@options.swap("The gold, or with no gold the text, has the model's target first.")
@options.machine
@options.common
def show(
    model: ModelOptions,
    text: TextOptions,
    reading: Reading,
    decoding: Decoding,
    gold: GoldOptions,
    links: str | None,
    lines: set[int] | None,
    output: str | None,
    kind: str | None,
    swap: bool | None,
) -> None:
    """Draw a grid for each pair, with the source down and the target across, and each link's confidence.

    The text is chosen as align chooses it. With --gold, wrong and missed links are marked. A page or
    picture is one file that needs nothing else.
    """
    if (suffix := Path(output or "").suffix.lower()) in _OTHER_PICTURES:
        raise UsageError(f"show cannot write a {suffix} file; give -o a name that ends in .svg or .html")
    check_one_stdin(links, gold.path, *(text.files.paths if text.files else ()))

    def choose[Line](pairs: Iterable[Line], name: str) -> list[tuple[int, Line, Gold | None]]:
        rows: Iterable[tuple[int, Line, Gold | None]] = ((n, pair, None) for n, pair in enumerate(pairs, 1))
        if gold.path:
            wanted = Input(gold.name, gold.read(text.encoding))
            found = beside_gold(wanted, {"text": Input(name, pairs)}, gold.which)
            rows = ((*row["text"], pair) for pair, row in found)
        chosen = [row for at, row in enumerate(rows) if (row[0] in lines if lines else at < _DEFAULT_LINES)]
        if missing := (lines or set()) - {row[0] for row in chosen}:
            raise VaealignError(f"{name} has no line {min(missing)}{' with gold' if gold.path else ''}")
        if not chosen:
            raise VaealignError(f"{name}: nothing to show, as the input is empty")
        return chosen

    backwards, text_swap = False, swap and not gold.path
    if links is not None:
        files = text.for_links(model, reading, decoding, text_swap)
        refuse_overwriting({"-o": output}, links, gold.path, *files.paths)
        rows = choose(linked_text(files, links), str(files))
        pairs = [Shown(n, *pair[:2], dict.fromkeys(pair[2]), wanted) for n, pair, wanted in rows]
    else:
        with ProgressDisplay() as progress:
            if gold.path != STDIN:
                text.use_stdin()
            aligner = model.load(progress, decoding)
            refuse_overwriting({"-o": output}, model.folder, gold.path, *text.paths(aligner))
            corpus = text.read(aligner, replace(reading, keep_text=True), text_swap)
        backwards = (
            aligner.is_backwards(corpus, swap) if gold.path else aligner.oriented(corpus, swap) is not corpus
        )
        chosen = choose(corpus.texts(), corpus.name)
        few = vaealign.Corpus([pair for _, pair, _ in chosen], corpus.reading, skip_checks=True)
        few.name, aligner.job = corpus.name, replace(aligner.job, progress=silent)
        words = not gold.path and not corpus.subwords and is_raw(few.texts())
        pairs = [
            Shown(n, found.source, found.target, dict(zip(found.links, found.confidences)), wanted)
            for (n, _, wanted), found in zip(
                chosen, aligner.details(few, decoding, swap=backwards, words=words)
            )
        ]
    if gold.path:
        pairs = _checked(pairs, gold.name, False if backwards else swap)
    _write(pairs, output, kind or _SUFFIXES.get(suffix))


def _checked(pairs: list[Shown], gold_name: str, swap: bool | None) -> list[Shown]:
    gold = [pair.gold.swapped() if swap else pair.gold for pair in pairs if pair.gold]
    if swap is None:
        check_gold_order((pair.links for pair in pairs), gold, "the alignment", gold_name)
    lengths = [(len(pair.source), len(pair.target)) for pair in pairs]
    numbered = ((pair.line, each.possible) for pair, each in zip(pairs, gold))
    check_range(numbered, lengths, f"{gold_name}, for line")
    return [pair._replace(gold=each) for pair, each in zip(pairs, gold)]


def _write(pairs: list[Shown], output: str | None, kind: str | None) -> None:
    with open_output(output) as stream:
        if kind in ("html", "svg"):
            stream.write(svg.page(pairs) if kind == "html" else svg.picture(pairs))
        else:
            for line in terminal.draw(pairs):
                click.echo(line, stream, color=False if os.environ.get("NO_COLOR") else None)
