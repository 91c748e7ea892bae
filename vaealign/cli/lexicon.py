"""`vaealign lexicon`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, islice
from typing import TYPE_CHECKING, Any

import click

import vaealign
from vaealign.cli import options
from vaealign.cli.inputs import ModelOptions, TextOptions, linked_text
from vaealign.cli.options import COUNT, value
from vaealign.cli.progress import ProgressDisplay
from vaealign.cli.refusals import refuse, refuse_overwriting
from vaealign.formats.cells import escape
from vaealign.formats.output import open_output
from vaealign.formats.words import is_raw
from vaealign.settings import LONGEST_PHRASE, MOSES_TABLES, Decoding, Reading

if TYPE_CHECKING:
    from vaealign.tasks.lexicon import Entry


@options.command("Print a bilingual dictionary, or a Moses lexical table.")
@options.text_and_model
@options.training_corpus
@options.given_links
@options.output("the result")
@value(
    "--format kind", ["tsv", *MOSES_TABLES], "The dictionary, or Moses's lex.f2e or lex.e2f.", default="tsv"
)
@value("--phrases", click.IntRange(1, LONGEST_PHRASE), "List terms of up to N words a side.", metavar="N")
@value("--min-count", COUNT, "Keep entries with N links or more.")
@value("--min-probability", click.FloatRange(0, 1), "Keep entries that reach P both ways.", metavar="P")
@value("--top", COUNT, "Keep each source word's N best.")
@options.encoder
@options.decoding
@options.swap("The text's source is the model's target.")
@options.machine
@options.common
def lexicon(
    model: ModelOptions,
    text: TextOptions,
    reading: Reading,
    decoding: Decoding,
    links: str | None,
    output: str | None,
    kind: str,
    phrases: int | None,
    swap: bool | None,
    **limits: Any,
) -> None:
    """Align a text, chosen as align chooses it, and count its links.

    The dictionary has five tab-separated columns: source, target, p(target | source), p(source | target)
    and the number of links. The commonest source word comes first, and its likeliest target. With --phrases,
    the rows are phrase pairs that agree with the links, and the likeliest terms come first.
    """
    if kind != "tsv":
        given = {name: limit is not None for name, limit in limits.items()}
        refuse("cannot apply, as Moses needs its whole table", **given, phrases=phrases)
    from vaealign.corpus.linked import AlignedText
    from vaealign.tasks.lexicon import Lexicon

    with ProgressDisplay() as progress:
        if links is None:
            text.use_stdin()
            aligner = model.load(progress, decoding)
            refuse_overwriting({"-o": output}, model.folder, *text.paths(aligner))
        else:
            files = text.for_links(model, reading, decoding, swap)
            refuse_overwriting({"-o": output}, links, *files.paths)
        with open_output(output) as stream:
            words = False
            if links is None:
                corpus = text.read(aligner, replace(reading, keep_text=True), swap)
                words = kind == "tsv" and not corpus.subwords and is_raw(corpus.texts())
                if (
                    kind == "tsv"
                    and not phrases
                    and decoding == Decoding()
                    and not aligner.model.tuned_on_gold
                ):
                    # The scorer links "the" to nouns, which is no translation.
                    decoding = Decoding("posterior")
                blocks = aligner.blocks(corpus, decoding, swap=swap, words=words)
                pairs: Iterable[Any] = AlignedText(blocks, aligner.splitter(words))
            else:
                pairs = linked_text(files, links)
            if phrases:
                stream.writelines(_rows(vaealign.terms(pairs, phrases, raw=words), **limits))
                return
            counted = Lexicon(pairs)
            rows = _rows(counted.dictionary(), **limits) if kind == "tsv" else counted.moses_table(kind)
            stream.writelines(rows)


def _rows(
    entries: Iterator[Entry], min_count: int | None, min_probability: float | None, top: int | None
) -> Iterator[str]:
    from vaealign.corpus.vocabulary import fold

    kept = (e for e in entries if e.links >= (min_count or 1) and min(e[2:4]) >= (min_probability or 0))
    for _, translations in groupby(kept, lambda entry: fold(entry.source)):
        for source, target, forward, reverse, count in islice(translations, top):
            yield f"{escape(source)}\t{escape(target)}\t{forward:.7f}\t{reverse:.7f}\t{count}\n"
