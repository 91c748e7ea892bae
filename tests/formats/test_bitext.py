import bz2
import gzip
import lzma

import pytest

from vaealign import Files, UsageError, VaealignError
from vaealign.formats.bitext import read_pairs
from vaealign.formats.text import split_tokens
from vaealign.settings import MAX_LINE_CHARACTERS, MAX_TOKENS, Reading

CLEAN = "a b ||| é d\n\ne ||| f\n"
TOKENS = [(["a", "b"], ["é", "d"]), ([], []), (["e"], ["f"])]


@pytest.fixture
def read(tmp_path):
    def read(content, skip_long=False, **options):
        path = tmp_path / "bitext"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        reading = Reading(skip_long)
        return [tuple(map(split_tokens, pair)) for pair in read_pairs(Files(bitext=path, **options), reading)]

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace(" ", " \t "),
        CLEAN.replace(" ||| ", "|||"),
        CLEAN.replace(" ||| ", "\t"),
        CLEAN.replace("\n\n", "\n \t\t\n"),
        *(library.compress(CLEAN.encode()) for library in (gzip, lzma, bz2)),
    ],
    ids=range(11),
)
def test_files_as_people_save_them(read, content):
    assert read(content) == TOKENS


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_other_encodings_must_be_named(read, encoding):
    assert read(CLEAN.encode(encoding), encoding=encoding) == TOKENS
    with pytest.raises(VaealignError, match=r"line 1: .*--encoding"):
        read(CLEAN.encode(encoding))


@pytest.mark.parametrize("encoding", ["klingon", "rot13"])
def test_unknown_encoding(read, encoding):
    with pytest.raises(UsageError, match=encoding):
        read(CLEAN, encoding=encoding)


def test_bad_bytes_are_placed_on_their_line(read):
    with pytest.raises(VaealignError, match="line 5001: not utf-8"):
        read(b"a ||| b\n" * 5000 + b"\xff ||| b\n" + b"a ||| b\n")


@pytest.mark.parametrize("library", [gzip, lzma, bz2])
def test_a_cut_archive_is_an_error(read, library):
    with pytest.raises(VaealignError, match="cannot read"):
        read(library.compress(CLEAN.encode() * 100)[:-10])


@pytest.mark.parametrize("character", "\u00a0\u2028\u0085\u3000\r\x0b\x0c\x1c")
def test_only_space_and_tab_split(read, character):
    assert read(f"a{character}b {character} ||| c\n") == [([f"a{character}b", character], ["c"])]


def test_lines_that_end_in_cr_alone_are_named(read):
    with pytest.raises(VaealignError, match="CR alone"):
        read(CLEAN.replace("\n", "\r"))


def test_empty_sides(read):
    assert read("a |||\n||| b\n|||\n") == [(["a"], []), ([], ["b"]), ([], [])]
    assert read("a\t\n\tb\n") == [(["a"], []), ([], ["b"])]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a ||| b\nc\td\n", r"line 2: no '\|\|\|'"),
        ("a ||| b ||| c\n", "line 1: more than one"),
        ("a |||| b\n", "line 1: no"),
        ("\na\tb\nc ||| d\n", "line 3: no tab"),
        ("a\tb\tc\n", "line 1: 3 tab-separated columns.*--columns"),
    ],
)
def test_separator_errors(read, content, message):
    with pytest.raises(VaealignError, match=message):
        read(content)


@pytest.mark.parametrize(
    "line", ["x " * (MAX_TOKENS + 1), "x" * (3 * MAX_LINE_CHARACTERS)], ids=["tokens", "characters"]
)
def test_limits(read, line):
    content = f"a ||| b\nc ||| {line}\nd ||| e\n"
    with pytest.raises(VaealignError, match=r"line 2: .*limit.*--skip-long"):
        read(content)
    assert read(content, skip_long=True) == [(["a"], ["b"]), ([], []), (["d"], ["e"])]


def test_the_token_limit_itself_is_allowed(read):
    assert len(read("x " * MAX_TOKENS + "||| y\n")[0][0]) == MAX_TOKENS


@pytest.mark.parametrize(("sources", "targets"), [(3, 5), (5, 3), (0, 1)])
def test_unequal_files_give_both_counts(tmp_path, sources, targets):
    (tmp_path / "s").write_text("a\n" * sources)
    (tmp_path / "t").write_text("b\n" * targets)
    with pytest.raises(VaealignError, match=f"s has {sources} lines but .*t has {targets}"):
        list(Files(tmp_path / "s", tmp_path / "t"))


def test_listed_tokens_keep_their_indices():
    [(source, _)] = read_pairs([(["New York", "", "a\tb", "c"], "d")], Reading())
    assert len(split_tokens(source)) == 4


@pytest.mark.parametrize("text", ["corpus.txt", ["ab"], [("a", "b", "c")]])
def test_what_is_not_pairs_is_refused(text):
    with pytest.raises(UsageError, match="pair"):
        list(read_pairs(text, Reading()))
