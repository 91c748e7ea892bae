import io
import json
from itertools import batched, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vaealign import Aligned, UsageError, VaealignError
from vaealign.corpus.written import Locator
from vaealign.formats.alignments import read_links
from vaealign.formats.blocks import UNIT, AlignedBlock, packed
from vaealign.formats.glossary import Glossary
from vaealign.formats.gold import read_gold
from vaealign.formats.json_blocks import format_jsonl, format_spans
from vaealign.formats.jsonl import json_line
from vaealign.formats.pieces import glue_pieces, join_pieces
from vaealign.formats.results import write_blocks
from vaealign.formats.text import split_tokens
from vaealign.formats.tokens import join_tokens
from vaealign.formats.words import locate, words_of
from vaealign.links import Gold

letters = st.characters(codec="utf-8", exclude_characters=" \t\n\r\ufeff")
awkward = st.sampled_from(["NULL", "({", "})", "1", "#", "|||", '"', "\\", "\u2028", "\x85", "\u3000", "0-0"])
sentences = st.lists(awkward | st.text(letters, min_size=1, max_size=4), max_size=5)


@st.composite
def pairs(draw):
    source, target = draw(sentences), draw(sentences)
    cells = [(i, j) for i in range(len(source)) for j in range(len(target))]
    links = sorted(draw(st.sets(st.sampled_from(cells)))) if cells else []
    confidences = [draw(st.integers(0, UNIT)) / UNIT for _ in links]
    return Aligned(
        source,
        target,
        links,
        confidences,
        draw(st.integers(-200 * UNIT, 200 * UNIT)) / UNIT,
        1.5,
        (-3.0, -900.0),
    )


def as_block(pairs):
    cells = np.array([(at, *link) for at, pair in enumerate(pairs) for link in pair.links], int).reshape(
        -1, 3
    )
    confidences = np.array([value for pair in pairs for value in pair.confidences])
    scores = np.array([(*pair[4:6], *pair.log_probabilities) for pair in pairs])
    lines = [tuple(map(join_tokens, pair[:2])) for pair in pairs]
    return AlignedBlock.of(packed(cells.T, confidences, scores), lines)


def written(pairs, kind, direction="forward"):
    write_blocks(map(as_block, batched(pairs, 3)), stream := io.StringIO(), kind, direction)
    return stream.getvalue()


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("formats") / "links"
    return lambda content: path.write_bytes(content.encode()) * 0 or path


@pytest.mark.parametrize(
    ("kind", "direction"),
    [("pharaoh", "both"), ("giza", "forward"), ("giza", "reverse"), ("naacl", "both"), ("jsonl", "both")],
)
@given(st.lists(pairs(), max_size=4), st.sampled_from(["\n", "\r\n"]))
def test_links_survive(file, kind, direction, results, line_end):
    path = file(written(results, kind, direction).replace("\n", line_end))
    expected = [set(pair.links) for pair in results]
    assert list(read_links(path, reverse=direction == "reverse")) == expected
    if any(expected) and direction != "reverse":
        assert read_gold(path) == [Gold(links, links) for links in expected]


@given(st.lists(pairs(), max_size=4))
def test_json_lines_keep_everything_on_one_line_each(results):
    lines = written(results, "jsonl").splitlines()
    for line, pair in zip(lines, results, strict=True):
        expected = pair._replace(links=list(map(list, pair.links)))._asdict()
        assert json.loads(line) | {"log_probabilities": pair.log_probabilities} == expected


@given(st.lists(pairs(), min_size=1, max_size=4))
def test_a_block_gives_back_its_pairs(results):
    assert list(as_block(results).details()) == results


spaced = st.lists(st.sampled_from([" ", "  ", "\t", "l'eau", "(ok),", "😀", "é", '"', "\\", "東京に"])).map(
    "".join
)


@given(st.lists(st.tuples(spaced, spaced), min_size=1, max_size=4))
def test_spans_and_tokens_are_written_as_a_json_library_would(lines):
    words = [[words_of(side) for side in pair] for pair in lines]
    links = [list(product(*(range(len(side)) for side in pair))) for pair in words]
    results = [Aligned([], [], own, [0.25] * len(own), 0, -1, (0, 0)) for own in links]
    block = as_block(results)._replace(**dict(zip(("sources", "targets"), zip(*lines))))
    located = Locator(cut=True)(block)
    found = zip(
        format_jsonl(block).splitlines(), format_spans(located).splitlines(), located.spans(), strict=True
    )
    for (tokens, spans, listed), pair, own in zip(found, lines, words, strict=True):
        assert list(json.loads(tokens).values())[:2] == list(map(split_tokens, pair))
        ranges = list(product(*map(locate, own, pair)))
        expected = [{"source": one, "target": other, "confidence": 0.25} for one, other in ranges]
        assert spans + "\n" == json_line({"source": pair[0], "target": pair[1], "links": expected})
        assert [link[:2] for link in listed.links] == ranges


@given(pairs())
def test_a3_keeps_the_tokens_and_gives_every_word_a_place(pair):
    _, generated, given, end = written([pair], "giza").split("\n")
    assert split_tokens(generated) == pair.target and end == ""
    words, places, tokens = [], set(), split_tokens(given)
    while tokens:
        close = tokens.index("})", 2)
        words, places, tokens = (
            [*words, tokens[0]],
            places | set(map(int, tokens[2:close])),
            tokens[close + 1 :],
        )
    assert words == ["NULL", *pair.source] and places == set(range(1, len(pair.target) + 1))


def test_the_exact_text_of_each_format():
    pair = Aligned(["the", "cat"], ["le", "petit", "chat"], [(0, 0), (1, 2)], [1.0, 0.75], -1, -2, (-1, 0))
    assert written([pair], "giza") == (
        "# Sentence pair (1) source length 2 target length 3 alignment score : 0.367879\n"
        "le petit chat \nNULL ({ 2 }) the ({ 1 }) cat ({ 3 }) \n"
    )
    assert written([pair], "giza", "reverse").split("\n")[1:3] == [
        "the cat ",
        "NULL ({ }) le ({ 1 }) petit ({ }) chat ({ 2 }) ",
    ]
    rows = written([pair, pair._replace(links=[], confidences=[])], "naacl")
    assert rows == "0001 1 1 S 1.0000\n0001 2 3 S 0.7500\n0002 0 0 S\n"


A3 = "# Sentence pair ({}) source length 1 target length 1 alignment score : 1\nle\n{}\n"
GOOD = A3.format(1, "NULL ({ }) the ({ 1 })")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GOOD + GOOD.replace("(1)", "(3)"), "line 4: pair 3 follows pair 1"),
        (GOOD + "0-0\n", "line 4: not an A3 header"),
        (GOOD.rpartition("NULL")[0], "line 3: not 'NULL"),
        *(
            (A3.format(1, f"NULL ({{ }}) the {rest}"), "line 3: not 'NULL")
            for rest in ("({ 2 })", "({ 0 })", "({ 1", "", "1 })")
        ),
        *(
            (f'{{"links": []}}\n{line}\n', "line 2: not JSON")
            for line in ("{}", "[]", '{"links": [[0, -1]]}', '{"links": [["0", "1"]]}', "[" * 9999)
        ),
        ("a\tb\t0-0\na\t0-0\n", "line 2: 2 columns, where the first line has 3"),
    ],
    ids=lambda value: value[-20:],
)
def test_damaged_files_name_their_line(file, content, message):
    with pytest.raises(VaealignError, match=message):
        list(read_links(file(content)))


@pytest.mark.parametrize(
    "content",
    [
        "\n0-0\t1-1\t2-0\n",
        "\na b c\td e\t0-0 1-1 2-0\n",
        "\n0-0 1-1 2-0 ||| -7.5\n",
        "\na ||| b ||| 0-0 1-1 2-0 ||| -7\n",
    ],
)
def test_links_in_a_column(file, content):
    assert list(read_links(file(content))) == [set(), {(0, 0), (1, 1), (2, 0)}]


def test_the_base_of_a_long_gold_is_settled_by_its_start(file):
    assert read_gold(file("1-1\n" * 1000 + "0-0\n" * 1000))[0].sure == {(1, 1)}
    with pytest.raises(VaealignError, match=r"line 2001: index 0 .*--zero-based"):
        read_gold(file("1-1\n" * 2000 + "0-0\n"))
    with pytest.raises(UsageError, match="A3, which is always 1-based"):
        read_gold(file(GOOD), one_based=False)


def test_published_xl_wa_gold(shared):
    assert read_gold(shared / "data/native/xl-wa-it-test.tsv") == read_gold(shared / "data/en-it/test.gold")


words = st.lists(st.lists(st.text("ab.é", min_size=1, max_size=2), min_size=1, max_size=3), max_size=4)


def joined(line):
    return [join_pieces(token, True) for token in split_tokens(glue_pieces(line))]


@given(words)
def test_pieces_join_into_their_words(split):
    for line in ("  ".join("\u2581" + " ".join(w) for w in split), "\t".join(map("@@ ".join, split))):
        assert [[text[start:end] for start, end in spans] for text, spans in joined(line)] == split


def test_marks_in_odd_places_lose_no_piece():
    assert joined("a \u2581 ( b \u2581") == [
        ("a", [(0, 1)]),
        ("(b", [(0, 1), (0, 1), (1, 2)]),
        ("\u2581", [(0, 1)]),
    ]
    assert joined("@@ a b@@") == [("a", [(0, 1), (0, 1)]), ("b", [(0, 1)])]
    assert joined("\u2581 <0xC2> <0xBF> <0xFF> a") == [("¿\ufffda", [(0, 1), (0, 1), (0, 1), (1, 2), (2, 3)])]


@pytest.mark.parametrize(
    "content",
    [
        "dog\tchien\t0.9\t12\n\nred wine\tvin rouge\n",
        "\ufeffdog ||| chien\r\n\r\nred wine|||vin rouge",
        'dog,chien,"an animal; a pet"\n\n"red wine", "vin rouge"\n',
        '"dog"\t"chien"\n\n"red wine"\tvin rouge\n',
        "dog;chien;noun, masculine\n\nred wine;vin rouge;\n",
    ],
)
def test_glossaries_as_users_save_them(file, content):
    entries = [tuple(map(str.strip, entry)) for entry in Glossary(bitext=file(content))]
    assert entries == [("dog", "chien"), ("", ""), ("red wine", "vin rouge")]


def test_a_glossary_with_spaces_has_single_words(file):
    assert list(Glossary(bitext=file("dog  chien\n"))) == [("dog", "chien")]
    with pytest.raises(VaealignError, match="line 2: not a source and a target term"):
        list(Glossary(bitext=file("dog chien\nred wine vin rouge\n")))
