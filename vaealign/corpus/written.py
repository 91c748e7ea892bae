"""The words of many lines as they are written, and their places. Each distinct token is cut only once."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain

import numpy as np

from vaealign.arrays import Array
from vaealign.corpus.tokenize import TokenTable
from vaealign.formats.blocks import AlignedBlock
from vaealign.formats.words import locate, words_of_each

_MOST_REMEMBERED = 1 << 20  # words; in text without spaces, nearly every token is new


class WordNumbers:
    """Gives `width` numbers to every word. `describe` is given new tokens, and lists those of their words."""

    def __init__(self, describe: Callable[[list[str]], Iterable[Sequence[object]]], width: int) -> None:
        self._describe, self._width = describe, width
        self._forget()

    def _forget(self) -> None:
        self._tokens, self._rows = TokenTable(), np.zeros((0, self._width), np.int32)
        self._starts: Array = np.zeros(1, np.int64)  # each token's first row

    def of(self, lines: Sequence[str]) -> tuple[Array, Array, Array]:
        """Return the words' numbers, how many words each token has, and the first word of each line."""
        if len(self._rows) > _MOST_REMEMBERED:
            self._forget()
        new, tokens, lengths = self._tokens.add(lines)
        if described := list(self._describe(new)):
            rows = np.array(list(chain.from_iterable(described)), np.int32).reshape(-1, self._width)
            self._rows = np.concatenate([self._rows, rows])
            self._starts = np.append(self._starts, self._starts[-1] + np.cumsum(list(map(len, described))))
        firsts = self._starts.take(tokens)
        sizes = self._starts.take(tokens + 1) - firsts
        before = np.append(0, sizes.cumsum())
        rows = (firsts - before[:-1]).repeat(sizes) + np.arange(before[-1])
        return self._rows.take(rows, 0), sizes, before.take(np.append(0, lengths.cumsum()))


class Locator:
    """Turns links between the model's words into links between ranges of characters."""

    def __init__(self, cut: bool) -> None:
        self._sides = [
            WordNumbers(lambda new: map(locate, words_of_each(new, cut), new), 2) for _ in range(2)
        ]

    def __call__(self, block: AlignedBlock) -> AlignedBlock:
        ranges, links = [], np.diff(block.starts)
        for side, lines, words in zip(self._sides, (block.sources, block.targets), block.links.T):
            within, sizes, firsts = side.of(lines)
            line_starts = np.cumsum([0, *map(len, lines)])[:-1] + np.arange(len(lines))
            linked = words + firsts[:-1].repeat(links)
            token_starts = _token_starts(lines).repeat(sizes).take(linked) - line_starts.repeat(links)
            ranges.append(within.take(linked, 0) + token_starts[:, None])
        return block._replace(links=np.hstack(ranges))


def _token_starts(lines: Sequence[str]) -> Array:
    """Find the tokens in the lines, as if those had a space between them."""
    characters = np.frombuffer(" ".join(["", *lines]).encode("utf-32-le"), np.uint32)
    blank = (characters == ord(" ")) | (characters == ord("\t"))
    return np.flatnonzero(blank[:-1] & ~blank[1:])
