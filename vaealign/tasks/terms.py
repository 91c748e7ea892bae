"""A bilingual list of terms of one word or several, from a text's links."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Integral

from vaealign.corpus.linked import AlignedText, Linked, WordIds, in_blocks
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.decoding.phrases.extraction import PhraseCounts
from vaealign.decoding.phrases.ranking import Ranked, ranked
from vaealign.errors import UsageError
from vaealign.formats.words import join_words
from vaealign.settings import LONGEST_PHRASE
from vaealign.tasks.lexicon import Entry

log = logging.getLogger(__name__)

_ROWS_AT_ONCE = 2048


def terms(pairs: Iterable[Linked] | AlignedText, longest: int, *, raw: bool = False) -> Iterator[Entry]:
    """Yield the phrase pairs of up to `longest` words a side, with the likeliest terms first.

    Each of the `pairs` begins with its source's words, its target's, and its links, as those of
    `Aligner.details` do. A phrase's words have spaces between them, or if `raw`, only where they are written.
    """
    if not isinstance(longest, Integral) or not 1 <= longest <= LONGEST_PHRASE:
        raise UsageError(f"--phrases must be a whole number from 1 to {LONGEST_PHRASE}, not {longest!r}")
    counts, numbers = PhraseCounts(longest), (WordIds(), WordIds())
    for block in in_blocks(pairs, *numbers):
        counts.add(block)
    if counts.forgotten:
        log.info(
            "to bound the memory, pairs were forgotten while they had %s uses or fewer", counts.forgotten
        )
    rows, words = counts.rows(), (numbers[0].vocabulary(), numbers[1].vocabulary())
    del counts
    return _entries(ranked(rows, words), words, join_words if raw else " ".join) if len(rows) else iter(())


def _entries(found: Ranked, words: Sequence[Vocabulary], join: Callable[[list[str]], str]) -> Iterator[Entry]:
    sources, targets = (side.words for side in words)
    for begin in range(0, len(found.counts), _ROWS_AT_ONCE):
        for source, target, *figures in zip(
            *(column[begin : begin + _ROWS_AT_ONCE].tolist() for column in found)
        ):
            yield Entry(
                join([sources[at] for at in source if at]),
                join([targets[at] for at in target if at]),
                *figures,
            )
