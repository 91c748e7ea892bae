import io
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vaealign import UsageError, VaealignError
from vaealign.decoding.masks import as_block, as_mask, listed
from vaealign.formats.alignments import read_links
from vaealign.formats.gold import read_gold
from vaealign.formats.pharaoh import format_block, format_links, parse_block, parse_gold, write_links
from vaealign.links import Gold

_PARTS = st.sampled_from([" 0-1", " 12-345", " 007?8", "\t999999-0", " ", "9", "-", "x"])


@pytest.fixture
def file(tmp_path):
    def write(content):
        (tmp_path / "links").write_text(content)
        return tmp_path / "links"

    return write


@given(st.lists(st.sets(st.tuples(st.integers(0, 4000), st.integers(0, 4000)))))
def test_round_trip(alignments):
    stream = io.StringIO()
    write_links(map(sorted, alignments), stream)
    assert [pair.sure for pair in parse_gold(stream.getvalue().splitlines(), "")] == alignments


@given(lines=st.lists(st.lists(_PARTS, max_size=6).map("".join), min_size=1, max_size=3), gold=st.booleans())
def test_the_parser_takes_what_the_format_says(tier, lines, gold):
    link = rf"0*(\d{{1,6}})([{'-?' if gold else '-'}])0*(\d{{1,6}})"
    matches = [[re.fullmatch(link, token) for token in line.split()] for line in lines]
    if wrong := [number for number, found in enumerate(matches, 1) if not all(found)]:
        with pytest.raises(VaealignError, match=f"links, line {wrong[0]}: "):
            parse_block(list(enumerate(lines, 1)), "links", gold)
        return
    expected = [[(int(each[1]), int(each[3])) for each in found] for found in matches]
    block = parse_block(list(enumerate(lines, 1)), "links", gold)
    assert list(block.lines()) == expected
    assert gold or format_block(block) == "".join(format_links(links) + "\n" for links in expected)


@pytest.mark.parametrize(
    "token",
    ["1", "1-", "-1-2", "1-2-3", "a-b", "1:2", "١-٢", "1_0-2", "1?2", "9" * 5000 + "-1", "1000000-1"],
    ids=range(11),
)
def test_malformed_links_name_their_line(file, token):
    with pytest.raises(VaealignError, match="links, line 2: "):
        list(read_links(file(f"0-0\n0-0 {token}\n")))


def test_possible_links(file):
    assert read_gold(file("0-0 1?2 3p4\n\n")) == [
        Gold({(0, 0)}, {(0, 0), (1, 2), (3, 4)}),
        Gold(set(), set()),
    ]


@pytest.mark.parametrize(
    ("lines", "one_based", "link", "message"),
    [
        (20, None, (0, 1), "read as 1-based"),
        (19, None, (1, 2), "--one-based"),
        (20, False, (1, 2), None),
        (1, True, (0, 1), None),
    ],
)
def test_gold_without_a_zero(file, caplog, lines, one_based, link, message):
    assert read_gold(file("1-2\n" * lines), one_based)[0].sure == {link}
    assert message in caplog.text if message else not caplog.text


def test_a_zero_contradicts_one_based(file):
    with pytest.raises(VaealignError, match="line 2: index 0"):
        read_gold(file("1-1\n0-0\n"), one_based=True)


def test_naacl(file):
    rows = file("0012 1 1\n0007 2 1 P 0.5\n0007 1 3 S\n\n0009 0 1 S\n0012 2 0 P\n0012 2 2 1\n")
    assert read_gold(rows) == [
        Gold({(0, 2)}, {(0, 2), (1, 0)}),
        Gold(set(), set()),
        Gold({(0, 0), (1, 1)}, {(0, 0), (1, 1)}),
    ]
    with pytest.raises(UsageError, match="NAACL"):
        read_gold(rows, one_based=False)
    with pytest.raises(VaealignError, match="line 2: not a NAACL row"):
        read_gold(file("1 1 1 S\n1 2 X\n"))


@pytest.mark.parametrize(
    ("native", "plain"), [("test.wa.nullalign", "test"), ("test.wa.nonullalign", "test"), ("trial.wa", "dev")]
)
def test_published_naacl_gold(shared, native, plain):
    assert read_gold(shared / "data/native" / native) == read_gold(shared / f"data/en-fr/{plain}.gold")


@given(
    st.lists(st.sets(st.tuples(*[st.sampled_from([0, 1, 9, 10, 99, 100, 1000])] * 2)), min_size=1, max_size=3)
)
def test_a_mask_is_printed_as_its_links_are(pairs):
    linked = np.zeros((len(pairs), 1001, 1001), np.bool_)
    for matrix, links in zip(linked, pairs):
        for link in links:
            matrix[link] = True
    assert listed(linked) == list(map(sorted, pairs))
    assert format_block(as_block(linked)) == "".join(format_links(sorted(links)) + "\n" for links in pairs)
    assert (as_mask(as_block(linked), linked.shape) == linked).all()
