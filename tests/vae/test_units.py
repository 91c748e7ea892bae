from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import PAIRS
from vaealign import Corpus
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.decoding.posterior import by_word
from vaealign.lattice.scores import Scores
from vaealign.presets import choose_preset
from vaealign.settings import MAX_TOKENS
from vaealign.stages.vae.subwords import BAG, NO_PIECE, Subwords
from vaealign.stages.vae.units import Units, WholeWords, learn_inventory


@pytest.fixture(scope="module")
def subwords():
    return Subwords(Subwords.learn(Corpus(PAIRS).source, 60))


def test_sentences_are_their_words_pieces_in_order(subwords):
    text = Corpus([("the yellow bicycle", "a"), ("\u3000 字 the", "a"), ("cat", "a")])
    words, units = text.batch(0).source, Units("bpe", subwords, text.source)
    pieces, sizes = units.split(words)
    assert sizes.max() > 1 and np.array_equal(sizes > 0, words.mask)
    for ids, length, row, word_sizes in zip(*pieces, words.ids, sizes):
        bags = subwords.bags([text.source.words[word] for word in row[word_sizes > 0]])
        assert ids[:length].tolist() == [
            piece for bag in bags for piece in bag[bag != NO_PIECE].tolist() or [NO_PIECE]
        ]
    used = np.bincount(pieces.ids[pieces.mask], minlength=len(subwords))
    np.testing.assert_allclose(units.shares, used / used.sum())


@pytest.mark.parametrize(("words", "each"), [(10, BAG), (1500, 2), (MAX_TOKENS, 1)])
def test_pieces_keep_within_the_limit_on_tokens(subwords, words, each):
    text = Corpus([("tchtchtchtchtchtch " * words, "a")])
    assert Units("bpe", subwords, text.source).split(text.batch(0).source)[0].lengths == [words * each]


@pytest.mark.parametrize(
    ("common", "options", "pieces"), [(2500, {}, 2500), (10, {}, 2000), (10, {"pieces": 3000}, 3000)]
)
def test_bpe_has_no_more_pieces_than_common_words_unless_asked(common, options, pieces):
    words = ["".join(letters) for letters in product("abcdefgh", repeat=4)]
    vocabulary = Vocabulary(words, np.where(np.arange(len(words)) < common, 10, 9))
    assert len(learn_inventory(vocabulary, choose_preset("hmm-vae", options).vae)) == pieces


def test_rare_words_share_one_unit():
    text = Corpus([("b a a c b a", "x")])
    units = Units("word", WholeWords(WholeWords.learn(text.source, 2)), text.source)
    sentences, sizes = units.split(text.batch(0).source)
    assert sentences.ids.tolist() == [[3, 2, 2, NO_PIECE, 3, 2]] and sizes is None


def test_joined_vocabularies_keep_the_first_ones_ids():
    both = Vocabulary(["a", "b"], np.array([1, 2])).joined(Vocabulary(["c", "a"], np.array([10, 20])))
    assert (both.words, both.counts.tolist()) == (["a", "b", "c"], [21, 2, 10])


word_sizes = st.lists(st.integers(1, 4), min_size=1, max_size=5)


@given(st.lists(st.tuples(word_sizes, word_sizes), min_size=1, max_size=3))
def test_two_words_link_if_any_of_their_pieces_do(pairs):
    sizes = [np.array([row + [0] * (5 - len(row)) for row in side]) for side in zip(*pairs)]
    links = np.random.default_rng(0).random((len(pairs), *(side.sum(1).max() for side in sizes))) < 0.2
    expected = np.zeros((len(pairs), 5, 5), bool)
    for pair, i, j in np.argwhere(links):
        source, target = (np.repeat(np.arange(5), side[pair]) for side in sizes)
        if i < len(source) and j < len(target):
            expected[pair, source[i], target[j]] = True
    assert np.array_equal(by_word(links, *(Scores(*[None] * 5, word_sizes=side) for side in sizes)), expected)


def test_character_ngrams_follow_the_pieces():
    plain = Subwords(serialised := Subwords.learn(Corpus(PAIRS).source, 60))
    both, words = Subwords(serialised, 1000), ["nationally", "nationalism", "a"]
    pieces, ngrams = np.split(both.bags(words), [BAG], 1)
    assert (pieces == plain.bags(words)).all() and len(plain) <= ngrams.min() <= ngrams.max() < len(both)
    assert (ngrams[0] == ngrams[1]).tolist() == [True, True, False, True, True, False]
