import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import PAIRS
from vaealign.corpus import batches, corpus, spool
from vaealign.corpus.lines import map_lines
from vaealign.corpus.tokenize import TokenTable
from vaealign.corpus.vocabulary import Vocabulary, fold
from vaealign.formats.text import split_tokens
from vaealign.formats.words import words_of
from vaealign.runtime.job import Job
from vaealign.stages.vae.subwords import NO_PIECE, Subwords

lines = st.text("ab é\t\u3000\0ÿ語", max_size=20)


@given(st.lists(st.lists(lines)))
def test_the_compiled_tokeniser_agrees_with_the_plain_one(blocks):
    table, known, tokens = TokenTable(), [], []
    for block in blocks:
        found, expected = table.add(block), list(map(split_tokens, block))
        known += found.new
        tokens += (new := [token for line in expected for token in line])
        assert [known[index] for index in found.ids] == new
        assert known == list(dict.fromkeys(tokens))
        assert found.lengths.tolist() == list(map(len, expected))


@given(st.text(st.characters(max_codepoint=0x52F, categories=["L"]), min_size=1))
def test_folding_ignores_case_and_normal_form(token):
    forms = [token.upper(), token.lower(), *(unicodedata.normalize(form, token) for form in ("NFC", "NFD"))]
    assert set(map(fold, forms)) == {fold(token)}


@pytest.mark.parametrize(
    ("one", "other"), [("Işık", "ışık"), ("İyi", "iyi"), ("STRASSE", "Straße"), ("２０", "20")]
)
def test_folding(one, other):
    assert fold(one) == fold(other)


@given(st.lists(st.tuples(lines, lines), max_size=30))
def test_every_line_comes_back_in_its_place(pairs):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(corpus, "WINDOW_PAIRS", 7)
        patch.setattr(corpus, "BLOCK_CHARACTERS", 50)
        patch.setattr(corpus, "_PAIRS_AT_ONCE", 2)
        patch.setattr(corpus, "_EARLY_WINDOWS", 1)
        patch.setattr(batches, "BATCH_TOKENS", 8)
        patch.setattr(spool, "_IN_MEMORY", 100)
        text = corpus.Corpus(pairs)

    def words(batch, maps):
        sides = [
            [[vocabulary.words[index] for index in row[:length]] for row, length in zip(*sentences)]
            for sentences, vocabulary in zip(batch, (text.source, text.target))
        ]
        return list(map(list, zip(*sides)))

    folded = [[list(map(fold, words_of(side))) for side in pair] for pair in pairs]
    for tokens in (0, 10_000):
        assert list(map_lines(text, words, Job(3), tokens=tokens)) == [
            pair if all(pair) else None for pair in folded
        ]
    assert text.tokens == sum(len(side) for pair in folded if all(pair) for side in pair)


def test_spacing_changes_neither_the_batches_nor_the_fingerprint(monkeypatch):
    monkeypatch.setattr(corpus, "BLOCK_CHARACTERS", 1000)
    clean = corpus.Corpus(PAIRS)
    spaced = corpus.Corpus((source.replace(" ", "   "), target) for source, target in PAIRS)
    assert spaced.batch_sizes == clean.batch_sizes
    monkeypatch.setattr(corpus, "WINDOW_PAIRS", 7)
    assert spaced.fingerprint == clean.fingerprint == corpus.Corpus(PAIRS).fingerprint


@pytest.mark.parametrize(
    "words", [[" "], ["\0", "a\nb"], ["x" * 10_000], [chr(0x4E00 + n) for n in range(6000)]], ids=range(4)
)
def test_subwords_can_be_learnt_from_any_words(words):
    subwords = Subwords(Subwords.learn(Vocabulary(words, np.ones(len(words), int)), 4000), ngrams=50)
    bags = subwords.bags([*words, "a"])
    assert bags.max() < len(subwords) and bags[-1, 0] != NO_PIECE
