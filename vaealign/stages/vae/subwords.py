"""Words as bags of SentencePiece pieces, so that a word never seen still has a vector."""

import io
import zlib

import numpy as np
import sentencepiece

from vaealign.arrays import Ints
from vaealign.corpus.vocabulary import Vocabulary

NO_PIECE = 0  # padding, and characters that the model does not know
DUMMY = 1  # spells no word: SentencePiece keeps it for the start of a sentence

_TRAINING_WORDS = 50_000
_LONGEST_WORD = 100
_FIRST_PIECES, _LAST_PIECES = 4, 2
BAG, _NGRAMS = _FIRST_PIECES + _LAST_PIECES, 6


class Subwords:
    """After its pieces, a bag may have some character n-grams, hashed into `ngrams` more ids."""

    def __init__(self, serialised: bytes, ngrams: int = 0) -> None:
        self.serialised, self._ngrams = serialised, ngrams
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=serialised)

    def __len__(self) -> int:
        return int(self._processor.vocab_size()) + self._ngrams

    @staticmethod
    def learn(vocabulary: Vocabulary, pieces: int) -> bytes:
        """Train BPE on the commonest words. Small texts get fewer pieces, and large alphabets more."""
        counts = {"a": 1}  # the trainer needs at least one word
        for index in vocabulary.commonest(_TRAINING_WORDS):
            word = vocabulary.words[index][:_LONGEST_WORD]
            if word.strip() and word.isprintable():
                counts[word] = int(vocabulary.counts[index])
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(f"{word}\t{count}" for word, count in counts.items()),
            input_format="tsv",
            model_writer=model,
            model_type="bpe",
            vocab_size=max(pieces, len(set("".join(counts))) + pieces // 4 + 8),
            hard_vocab_limit=False,
            normalization_rule_name="identity",
            unk_id=NO_PIECE,
            num_threads=1,
            minloglevel=2,
        )
        return model.getvalue()

    def bags(self, words: list[str]) -> Ints:
        """Return each word's first and last pieces, and then any n-grams, as (word, id)."""
        bags = np.full((len(words), BAG), NO_PIECE, np.int32)
        for bag, word in zip(bags, words):
            pieces = self._processor.encode(word[:_LONGEST_WORD])
            del pieces[_FIRST_PIECES:-_LAST_PIECES]
            bag[: len(pieces)] = pieces
        if not self._ngrams:
            return bags
        codes = np.fromiter((zlib.crc32(gram) for word in words for gram in _ngrams(word)), np.int64)
        hashed = len(self) - self._ngrams + codes.reshape(-1, _NGRAMS) % self._ngrams
        return np.concatenate([bags, hashed], 1, dtype=np.int32)


def _ngrams(word: str) -> list[bytes]:
    """Return parts that BPE may cut differently in each form of a word, and the word itself."""
    parts = word[:3], word[:5], f">{word[-2:]}", word[1:4], word[3:6], f"={word}"
    return [part.encode(errors="replace") for part in parts]
