"""What a network sees at each position of a sentence: a word as a bag of pieces, a whole word, or a piece."""

import json
from functools import cached_property

import numpy as np

from vaealign.arrays import Array, Ints
from vaealign.corpus.batches import Ragged, Sentences
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.settings import MAX_TOKENS, VaeSettings
from vaealign.stages.vae.subwords import DUMMY, NO_PIECE, Subwords

_FEWEST_PIECES = 2000  # with fewer, a small text would be aligned letter by letter


class WholeWords:
    """Like `Subwords`, with one piece for each of the commonest words and none for the others."""

    def __init__(self, serialised: bytes) -> None:
        self.serialised = serialised
        self._pieces = {word: piece for piece, word in enumerate(json.loads(serialised), DUMMY + 1)}

    def __len__(self) -> int:
        return DUMMY + 1 + len(self._pieces)

    @staticmethod
    def learn(vocabulary: Vocabulary, pieces: int) -> bytes:
        words = [vocabulary.words[index] for index in vocabulary.commonest(pieces)]
        return json.dumps(words, ensure_ascii=False).encode()

    def bags(self, words: list[str]) -> Ints:
        return np.array([self._pieces.get(word, NO_PIECE) for word in words], np.int32).reshape(-1, 1)


Inventory = Subwords | WholeWords


def open_inventory(serialised: bytes, settings: VaeSettings) -> Inventory:
    if settings.units == "word":
        return WholeWords(serialised)
    return Subwords(serialised, settings.distillation.ngrams if settings.distillation else 0)


def learn_inventory(words: Vocabulary, settings: VaeSettings) -> Inventory:
    size = settings.pieces
    if (paper := settings.standalone) and paper.units == "bpe" and paper.common_uses:
        # With more pieces than common words, rare words stay whole and BPE does nothing for them.
        size = min(size, max(int(np.count_nonzero(words.counts >= paper.common_uses)), _FEWEST_PIECES))
    return open_inventory((WholeWords if settings.units == "word" else Subwords).learn(words, size), settings)


class Units:
    """One language of one text. Bags have the text's word ids; other units have their pieces' ids."""

    def __init__(self, kind: str, inventory: Inventory, text: Vocabulary) -> None:
        self._kind, self.text = kind, text
        self._spellings = inventory.bags(text.words)
        self._spoken = self._spellings != NO_PIECE
        self._spoken[:, 0] = True  # every word has a position, even if the inventory cannot spell it
        # (unit, pieces)
        self.bags = self._spellings if kind == "bag" else np.arange(len(inventory), dtype=np.int32)[:, None]

    @cached_property
    def shares(self) -> Array:
        """The unigram distribution of the units."""
        counts = self.text.counts
        if self._kind != "bag":
            repeated = np.repeat(counts, self._spoken.sum(1))
            counts = np.bincount(self._spellings[self._spoken], repeated, len(self.bags))
        return np.asarray(counts / counts.sum())

    def split(self, words: Sentences) -> tuple[Sentences, Ints | None]:
        """Split words into units. If a word can have several, also count them, as (batch, word)."""
        if self._kind == "bag":
            return words, None
        # The limit on tokens bounds the lattice's memory, so it holds for pieces too.
        allowed = np.arange(self._spoken.shape[1]) < MAX_TOKENS // words.lengths[:, None, None]
        kept = self._spoken[words.ids] & words.mask[..., None] & allowed
        sizes = kept.sum(2, dtype=np.int32)
        units = Ragged(self._spellings[words.ids][kept], sizes.sum(1, dtype=np.int32))
        return units.take(np.arange(len(sizes))), sizes if self._kind == "bpe" else None
