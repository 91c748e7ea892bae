import pytest

from vaealign.links import Gold
from vaealign.metrics import score, unaligned

GOLD = [Gold({(0, 0), (1, 1)}, {(0, 0), (1, 1), (1, 2)}), Gold({(0, 0)}, {(0, 0)})]


def test_counts_are_summed_over_the_corpus():
    result = score([[(0, 0), (1, 2), (2, 2)], [(0, 1)]], GOLD)
    assert (result.aer, result.precision, result.recall, result.f1) == pytest.approx(
        (4 / 7, 1 / 2, 1 / 3, 2 / 5)
    )


def test_no_links_at_all():
    result = score([[], []], GOLD)
    assert (result.aer, result.precision, result.recall, result.f1) == (1, 0, 0, 0)


def test_a_possible_link_makes_a_word_aligned_in_the_gold():
    result = unaligned([[(0, 0)], []], GOLD, [(3, 3), (1, 1)])
    assert result == (8, 6, 1, 1)
    assert (result.accuracy, result.precision, result.recall) == pytest.approx((3 / 8, 1 / 6, 1))
