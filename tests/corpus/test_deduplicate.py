from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

import vaealign
from tests.conftest import PAIRS
from vaealign import Corpus
from vaealign.corpus.deduplicate import Deduplicated
from vaealign.runtime.job import Job


def pairs_of(batches, text):
    return [
        tuple(
            tuple(words.words[word] for word in side.ids[row, : side.lengths[row]])
            for side, words in zip(batch, text.sides)
        )
        for batch in batches
        for row in range(len(batch.source.ids))
    ]


def kept(text):
    return pairs_of(map(text.batch, range(len(text.batch_sizes))), text)


sentences = st.lists(st.sampled_from("abc"), min_size=1, max_size=3).map(tuple)


@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=16), st.integers(1, 40))
def test_exact_repeats_count_once(pairs, times):
    text = Deduplicated(Corpus(pairs * times), Job(2))
    assert sorted(kept(text)) == sorted(set(pairs))
    assert text.cells == sum(len(source) * len(target) for source, target in set(pairs))


def test_a_template_leaves_only_its_new_words():
    lines = [(f"show w{n} on page {n}00 now", f"zeige v{n} jetzt auf seite {n}00") for n in range(1000)]
    text = Deduplicated(Corpus(lines), Job(2))
    terms = pairs_of(text.terms(), text)
    # Places are counted in a hash table, so a rare collision makes a word seem usual.
    assert text.pairs == 16 and len({((f"w{n}",), (f"v{n}",)) for n in range(1000)} & set(terms)) > 975
    for side, words in enumerate(text.sides):
        used = Counter(word for pair in kept(text) + terms for word in pair[side])
        assert {word: count for word, count in zip(words.words, words.counts) if count} == used


def test_those_words_are_learnt():
    def name(number, letters):
        return "".join(letters[int(digit)] for digit in f"{number:04d}"[::-1])

    names = [(name(n, "abcdefghij"), name(n, "qrstuvwxyz")) for n in range(500)]
    lines = [(f"please open the {one} now", f"ouvrez le {other} maintenant") for one, other in names]
    (a, x), (b, y) = names[400], names[451]
    assert vaealign.train(PAIRS + lines, "fast").align([(f"{a} {b}", f"{y} {x}")]) == [[(0, 1), (1, 0)]]


def test_real_text_keeps_nearly_all_its_pairs(real):
    corpus = Corpus(real("en-cs", 20_000).pairs)
    assert Deduplicated(corpus, Job(2)).pairs > 0.99 * corpus.pairs
