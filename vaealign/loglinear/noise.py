"""Noisy twins of real sentences. Shuffling permutes a sentence; the other kinds change one word."""

import numpy as np

from vaealign.arrays import Array
from vaealign.corpus.batches import Sentences


def corrupt(sentences: Sentences, kind: str, vocabulary_size: int, random: np.random.Generator) -> Sentences:
    """New words are drawn evenly from the vocabulary. No sentence loses its only word."""
    ids, lengths = sentences
    if kind == "shuffle":
        order = np.where(sentences.mask, random.random(ids.shape), 1).argsort(1, kind="stable")
        return Sentences(np.take_along_axis(ids, order, 1), lengths)
    change: Array = np.maximum({"delete": -1, "replace": 0, "insert": 1}[kind], 1 - lengths)
    place = random.integers(np.maximum(lengths, lengths + change))[:, None]
    lengths = (lengths + change).astype(np.int32)
    positions = np.arange(lengths.max())
    origins = positions - change[:, None] * (positions >= place)
    ids = np.take_along_axis(ids, origins.clip(0, ids.shape[1] - 1), 1)
    if kind != "delete":
        np.put_along_axis(ids, place, random.integers(vocabulary_size, size=place.shape), 1)
    return Sentences(ids * (positions < lengths[:, None]), lengths)
