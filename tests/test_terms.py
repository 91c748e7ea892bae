"""Phrase pairs, and their ranking."""

from collections import Counter
from itertools import combinations, groupby, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vaealign
from tests.conftest import EXAMPLE_SIDES, PAIRS
from vaealign import UsageError
from vaealign.corpus.linked import Block
from vaealign.decoding.phrases.extraction import COUNT, WORDS, PhraseCounts
from vaealign.formats.words import join_words


@st.composite
def linked_pairs(draw):
    source, target = (draw(st.lists(st.sampled_from(words), max_size=7)) for words in ("abc", "xyz"))
    cells = list(product(range(len(source)), range(len(target))))
    return source, target, draw(st.sets(st.sampled_from(cells), max_size=7)) if cells else set()


def brute_force(pairs, longest):
    for source, target, links in pairs:
        stretches = (
            [range(*ends) for ends in combinations(range(len(side) + 1), 2)] for side in (source, target)
        )
        for rows, columns in product(*stretches):
            touching = [(i in rows, j in columns) for i, j in links if i in rows or j in columns]
            if max(len(rows), len(columns)) <= longest and touching and all(map(all, touching)):
                yield " ".join(source[i] for i in rows), " ".join(target[j] for j in columns)


@given(st.lists(linked_pairs(), max_size=6), st.integers(1, 5))
def test_the_pairs_are_those_of_a_brute_force_extraction(pairs, longest):
    expected, found = Counter(brute_force(pairs, longest)), list(vaealign.terms(pairs, longest))
    assert {entry[:2]: entry.links for entry in found} == expected and len(found) == len(expected)
    groups = [list(group) for _, group in groupby(found, lambda entry: entry.source)]
    assert len(groups) == len({source for source, _ in expected})
    assert [sum(entry.forward for entry in group) for group in groups] == pytest.approx([1] * len(groups))


@pytest.mark.parametrize("most_bytes", [8000, 10**7])
def test_the_table_grows_and_then_forgets_only_rare_pairs(most_bytes):
    words = np.where(np.arange(40_000) % 4, np.arange(40_000), 1).astype(np.int32)
    links = np.tile(np.arange(100, dtype=np.int32).repeat(2).reshape(-1, 2), (400, 1))
    counts = PhraseCounts(1, most_bytes)
    counts.add(Block(words, words, links, np.arange(0, 40_001, 100).repeat(3).reshape(-1, 3)))
    rows = counts.rows()
    assert rows[rows[:, WORDS] == 1, COUNT] == [10_001] and rows.nbytes <= most_bytes
    assert (len(rows), counts.forgotten) == (30_000, 0) if most_bytes > 10**6 else counts.forgotten == 1


def test_a_term_has_its_usual_spelling_and_its_unlinked_words():
    def pair(number, source, target):
        return (
            [f"verb{number}", source, "."],
            [f"verbo{number}", *target.split(), "."],
            {(0, 0), (1, 1), (2, 4)},
        )

    pairs = [
        pair(0, "DATABASE", "BANCO DE REGISTROS"),
        *(pair(n, "database", "banco de registros") for n in range(1, 9)),
    ]
    found = list(vaealign.terms(pairs, 3))
    assert found[0][:2] == ("database", "banco de registros") and found[0].links == 9


def test_terms_come_before_function_words_and_punctuation(cli):
    cli("train", *EXAMPLE_SIDES)
    rows = [line.split("\t") for line in cli("lexicon", "--phrases", 3, "--top", 1).splitlines()]
    assert not {word for row in rows[:30] for word in (row[0].split()[0], row[0].split()[-1])} & {
        "the",
        "a",
        ".",
    }
    assert {row[0].lower(): row[1] for row in rows}["red car"] == "voiture rouge"
    assert "cannot apply" in cli.fails("lexicon", "--phrases", 3, "--format", "f2e", status=2)


def test_a_real_memory(shared, cli):
    cli("train", "-i", shared / "jobs/memories/SF-12-Test01.xlf")
    rows = [line.lower().split("\t") for line in cli("lexicon", "--phrases", 3).splitlines()]
    assert next(row[1] for row in rows if row[0] == "database") == "base de datos"


def test_raw_phrases_are_spaced_as_their_script_is():
    assert join_words(["数据", "库", "of", "e", "-", "mail", "-"]) == "数据库 of e-mail -"


def test_raw_terms_keep_their_apostrophes(fast):
    text = [("John's church today", "l\u2019église de John aujourd'hui")]
    [pair] = fast.details(text, words=True)
    assert pair[:2] == (
        ["John", "'s", "church", "today"],
        ["l\u2019", "église", "de", "John", "aujourd", "'hui"],
    )
    assert tuple(map(join_words, pair[:2])) == text[0]
    [best, *_] = vaealign.terms([(["today"], ["aujourd", "'hui"], [(0, 0), (0, 1)])], 2, raw=True)
    assert best[:2] == ("today", "aujourd'hui")


def test_wrong_calls(fast):
    for wrong in (PAIRS, fast.align(PAIRS), fast.spans(PAIRS), [("red car", "voiture", [(0, 0)])]):
        with pytest.raises(UsageError, match="two lists of words and their links"):
            vaealign.terms(wrong, 2)
    with pytest.raises(UsageError, match="from 1 to 12"):
        vaealign.terms(fast.details(PAIRS), 13)
    with pytest.raises(UsageError, match="outside its pair"):
        vaealign.terms([(["a"], ["b"], [(0, 1)])], 2)
