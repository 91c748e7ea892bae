"""Word vectors against transformers itself, and the evidence against its formula."""

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import PAIRS, TOY_POSITIONS
from vaealign.corpus.batches import Batch, Sentences
from vaealign.formats.text import split_tokens
from vaealign.stages.encoder.model import evidence
from vaealign.stages.encoder.pretrained import Pretrained


def opened(toy):
    return Pretrained.open(str(toy), False, "cpu").adapted([])


def vectors(network, sentences):
    spelt = [network.spell(split_tokens(sentence)) for sentence in sentences]
    return [found[: len(words)].numpy() for found, words in zip(network.vectors(spelt), spelt)]


def test_a_word_is_the_sum_of_its_pieces_at_the_middle_layer(toy):
    tokenizer, whole = (
        kind.from_pretrained(toy) for kind in (transformers.AutoTokenizer, transformers.AutoModel)
    )
    sentences = [PAIRS[0][0], "the zebra sees 12 cars", "a"]
    for sentence, found in zip(sentences, vectors(opened(toy), sentences)):
        pieces = tokenizer(sentence.split(), is_split_into_words=True, return_tensors="pt")
        with torch.no_grad():
            states = whole(**pieces, output_hidden_states=True).hidden_states[2][0]
        owners = np.array(pieces.word_ids())
        sums = torch.stack([states[owners == word].sum(0) for word in range(len(found))])
        np.testing.assert_allclose(found, torch.nn.functional.normalize(sums), atol=0.01)  # maybe in 8 bits


@pytest.mark.parametrize("length", [TOY_POSITIONS + more for more in (-5, -4, -3, 0, 49)])
def test_windows_reach_every_word_of_a_long_sentence(toy, length):
    network, words = opened(toy), ["cat", "dog", "car"]
    drawn = np.random.default_rng(0).integers(3, size=length)
    alone, found = vectors(network, [" ".join(words), " ".join(words[word] for word in drawn)])
    assert np.array_equal((found @ alone.T).argmax(1), drawn)
    np.testing.assert_allclose(np.linalg.norm(found, axis=1), 1, atol=1e-5)


def test_any_token_has_a_vector(toy):
    [found] = vectors(opened(toy), ["\u3000 \u200b [SEP] 語 \x01 " + "x" * 5000])
    np.testing.assert_allclose(np.linalg.norm(found, axis=1), np.ones(6), atol=1e-5)


@given(st.lists(st.tuples(st.integers(1, 6), st.integers(1, 6)), min_size=1, max_size=4), st.integers(0, 99))
def test_evidence_is_the_mean_of_two_softmaxes_whatever_the_padding(sizes, seed):
    lengths = np.array(sizes, np.int32).T
    batch = Batch(*(Sentences(np.zeros((len(sizes), side.max()), np.int32), side) for side in lengths))
    cosines = np.random.default_rng(seed).uniform(-1, 1, (len(sizes), *lengths.max(1))).astype(np.float32)
    for found, matrix, (rows, columns) in zip(evidence(cosines, batch, 2), cosines, sizes):
        scores = torch.tensor(matrix[:rows, :columns], dtype=torch.float64)
        scores = 2 * (scores - scores.mean()) / (scores.std(correction=0) + 1e-6)
        expected = (scores.softmax(0) * rows * scores.softmax(1) * columns).sqrt()
        np.testing.assert_allclose(found[:rows, :columns], expected, rtol=1e-3)
