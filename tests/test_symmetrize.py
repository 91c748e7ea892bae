from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import PAIRS
from vaealign import Decoding, UsageError
from vaealign.formats.alignments import read_links
from vaealign.formats.pharaoh import format_links
from vaealign.links import swapped
from vaealign.settings import ORDERS
from vaealign.symmetrize import symmetrize

SHARED_BY_BOTH = ["intersect", "union", "grow-diag", "grow-diag-final", "grow-diag-final-and"]
links = st.sets(st.tuples(st.integers(0, 6), st.integers(0, 6)), max_size=12)


@pytest.mark.parametrize(
    ("order", "heuristic"), [("moses", "grow"), *((o, h) for o in ORDERS for h in SHARED_BY_BOTH)]
)
def test_gives_each_tools_links(shared, tier, order, heuristic):
    files = ("forward", "reverse", f"{order}/{heuristic}")
    forward, reverse, expected = (list(read_links(shared / f"symmetrize/{name}.align")) for name in files)
    assert len(expected) == 1000
    assert [symmetrize(*pair, heuristic, order) for pair in zip(forward, reverse)] == list(
        map(sorted, expected)
    )


@given(links, links, st.sampled_from(ORDERS))
def test_heuristics_are_nested(forward, reverse, order):
    def result(heuristic):
        return set(symmetrize(forward, reverse, heuristic, order))

    for final in ("grow-diag-final", "grow-diag-final-and"):
        nested = map(result, ["intersection", "grow-diag", final, "union"])
        assert all(smaller <= larger for smaller, larger in pairwise(nested))
    assert result("forward") == result("tgttosrc") == forward
    assert result("reverse") == result("srctotgt") == reverse


@pytest.mark.parametrize("order", ORDERS)
def test_a_long_file_is_combined_as_its_pairs_are(cli, order):
    random, files = np.random.default_rng(0), []
    for name in ("forward", "reverse"):
        lines = [random.integers(0, 9, (random.integers(12), 2)).tolist() for _ in range(9000)]
        lines[5] = random.integers(0, 40, (500, 2)).tolist()  # unsorted, with repeats
        files.append(cli.write(name, "".join(format_links(map(tuple, line)) + "\n" for line in lines)))
    forward, reverse = (list(read_links(cli.folder / name)) for name in files)
    expected = [format_links(symmetrize(*pair, order=order)) for pair in zip(forward, map(swapped, reverse))]
    assert (
        cli("symmetrize", *files, "-c", "grow-diag-final-and", "--order", order, "--swap").splitlines()
        == expected
    )
    assert symmetrize(forward[5], reverse[5], "union") == sorted(forward[5] | reverse[5])


@pytest.mark.parametrize("link", [(-1, 0), (0, 10**6)])
def test_an_index_that_no_sentence_has_is_refused(link):
    with pytest.raises(UsageError, match="indices must be"):
        symmetrize({link}, set())


def test_srctotgt_gives_each_source_word_at_most_one_link_as_in_moses(fast):
    def most_links(heuristic, side):
        found = fast.align(PAIRS, Decoding("viterbi", heuristic=heuristic))
        return max(max(Counter(link[side] for link in links).values()) for links in found)

    assert most_links("srctotgt", 0) == 1 < most_links("tgttosrc", 0)


@pytest.mark.parametrize("order", ORDERS)
def test_each_step_adds_its_link(order):
    forward, reverse = {(0, 0), (0, 1), (1, 2), (5, 5)}, {(0, 0), (7, 0)}
    grown = [(0, 0), (0, 1)]
    assert symmetrize(forward, reverse, "grow", order) == grown
    assert symmetrize(forward, reverse, "grow-diag", order) == [*grown, (1, 2)]
    assert symmetrize(forward, reverse, "grow-diag-final-and", order) == [*grown, (1, 2), (5, 5)]
    assert symmetrize(forward, reverse, "grow-diag-final", order) == [*grown, (1, 2), (5, 5), (7, 0)]
