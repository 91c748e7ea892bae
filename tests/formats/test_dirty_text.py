"""Files with columns, quotes, other encodings or bad lines, and gold whose numbering is in doubt."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import PAIRS
from vaealign import Files, VaealignError
from vaealign.formats import cells
from vaealign.formats.bitext import FastAlignBitext, token_counts
from vaealign.formats.glossary import Glossary
from vaealign.formats.gold import read_gold, stream_gold
from vaealign.formats.text import read_lines


@pytest.fixture
def file(tmp_path):
    def write(content, name="file"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.mark.parametrize("lines", [1, 30])
@pytest.mark.parametrize("form", ["{n}\t{0} ||| {1}", "doc-{n}\t{0} ||| {1}", "{0} ||| {1}\t0.{n}"])
def test_a_column_beside_the_sentences_is_named(file, form, lines):
    text = "".join(form.format(*pair, n=n) + "\n" for n, pair in enumerate(PAIRS[:lines]))
    with pytest.raises(VaealignError, match="remove that column"):
        list(Files(bitext=file(text)))


def test_ids_in_two_files_are_named_and_a_stray_tab_is_a_space(file):
    with pytest.raises(VaealignError, match="remove that column"):
        list(Files(file("1\thouse\n2\tcar\n"), file("1\tmaison\n2\tauto\n", "other")))
    assert token_counts(Files(bitext=file("a\tb c ||| d\ne f ||| g\n"))) == [(3, 1), (2, 1)]


@pytest.mark.parametrize("quoting", [csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
def test_a_spreadsheets_quotes_are_no_words(file, quoting):
    pairs = [*PAIRS[:3], ('he said " no "', '" non " , dit-il'), ('" yes "', '"'), ("", "")]
    csv.writer(text := io.StringIO(), delimiter="\t", quoting=quoting).writerows(pairs)
    assert token_counts(Files(bitext=file(text.getvalue()))) == token_counts(pairs)
    assert list(Files(bitext=file(text.getvalue())))[:5] == pairs[:5]


def test_quotation_marks_that_are_tokens_stay(file):
    assert list(Files(bitext=file('" yes "\t" oui "\n'))) == [('" yes "', '" oui "')]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["the house ||| la maison\n", "家\t家\n私\t我\n"])
def test_utf_16_is_named_with_its_remedy(file, encoding, text):
    path = file(text.encode(encoding))
    with pytest.raises(VaealignError, match="--encoding utf-16"):
        list(Files(bitext=path))
    assert list(Files(bitext=path, encoding=encoding)) == list(Files(bitext=file(text, "plain")))


@pytest.mark.parametrize(
    "text", ["id,source,target\n1,cat,chat\n", ",en,fr\n0,cat,chat\n1,dog,chien\n", "T-7\tcat\tchat\n"]
)
def test_a_glossarys_ids_are_named(file, text):
    with pytest.raises(VaealignError, match="first column looks like ids"):
        list(Glossary(bitext=file(text)))


def test_a_glossary_may_begin_with_terms_that_have_digits(file):
    assert list(Glossary(bitext=file("CO2,CO2,gas\nB52,B52,plane\n"))) == [("CO2", "CO2"), ("B52", "B52")]


DIRTY = b"a ||| b\nc|||d e ||| f\ng |||| h ||| i\nj ||| k ||| l\nno bars\ncaf\xe9 ||| m\nn|||o\np ||| q\n"


def test_bad_lines_are_errors_or_are_skipped_in_their_place(file, caplog):
    with pytest.raises(VaealignError, match=r"line 4: more than one.*--skip-bad-lines"):
        list(Files(bitext=file(DIRTY)))
    found = token_counts(Files(bitext=file(DIRTY), skip_bad_lines=True))
    assert found == [(1, 1), (2, 1), (3, 1), (0, 0), (0, 0), (0, 0), (1, 1), (1, 1)]
    assert len(caplog.messages) == 3 and "line 6" in caplog.messages[-1]
    assert token_counts(Files(bitext=file("title\na ||| b\n"), skip_bad_lines=True)) == [(0, 0), (1, 1)]


def test_fast_align_takes_any_line(file):
    found = token_counts(FastAlignBitext(bitext=file(DIRTY)))
    assert found == [(1, 1), (2, 1), (3, 1), (1, 3), (2, 0), (1, 1), (1, 0), (1, 1)]


@given(st.text("\\u01b\x1b\r\t\"'=-+@ a\u2028\x85", min_size=1, max_size=9))
def test_a_cell_is_inert_and_reads_back(text):
    cell = cells.escape(text)
    [[read, _]] = csv.reader(io.StringIO(f"{cell}\tnext\n"), delimiter="\t")
    assert read.isprintable() and read[0] not in "=+-@"
    assert cells.unescape(cell) == text


@pytest.mark.parametrize("nulls", [1, 30])
def test_one_based_gold_with_links_to_null(file, nulls):
    path = file("1-1 2-3 0-2\n" * nulls + "1-1 2-3\n" * (30 - nulls))
    with pytest.raises(VaealignError, match="may count from 1 with 0 for NULL"):
        read_gold(path)
    assert [pair.sure for pair in read_gold(path, one_based=True)] == [{(0, 0), (1, 2)}] * 30


def test_blank_lines_are_no_evidence_of_the_base(file):
    assert read_gold(file("1-1\n" + "\n" * 30))[0].sure == {(1, 1)}


@pytest.mark.parametrize(
    ("ids", "which", "lost"), [("1 3 4", "first", 2), ("2 3", "first", 1), ("7 9", "last", 8)]
)
def test_a_missing_naacl_sentence_is_named_if_no_count_would_show_it(file, ids, which, lost):
    path = file("".join(f"{sentence} 1 1 S\n" for sentence in ids.split()))
    with pytest.raises(VaealignError, match=f"no row for sentence {lost},"):
        list(stream_gold(path, None, "utf-8", which))
    assert len(read_gold(path)) == len(ids.split())


@given(
    st.lists(st.sampled_from([b"a", b"b c", b"\xc3\xa9", b"\xff", b"\n", b"\n", b"\r\n"])), st.integers(0, 12)
)
def test_lines_are_the_same_wherever_a_block_ends(tmp_path_factory, parts, size):
    (path := tmp_path_factory.getbasetemp() / "lines").write_bytes(content := b"one\ntwo\n" + b"".join(parts))
    problems, copied = [], []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("vaealign.formats.text._BLOCK_CHARACTERS", size)
        patch.setattr("vaealign.formats.text.MAX_LINE_CHARACTERS", 12)
        found = list(read_lines(path, bad_line=problems.append, copy=copied.append))
    whole = content.decode(errors="vaealign.mark")
    lines = whole.removesuffix("\n").split("\n")
    bad = [number for number, line in enumerate(lines, 1) if len(line) <= 12 and "\udc80" in line]
    assert found == [
        x[:13] if len(x) > 12 else "" if n in bad else x.rstrip("\r") for n, x in enumerate(lines, 1)
    ]
    assert [int(problem.split("line ")[1].split(":")[0]) for problem in problems] == bad
    assert "".join(copied) == whole
