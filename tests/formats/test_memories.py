"""TMX and XLIFF, and the columns of a wider table."""

import gzip
import tracemalloc
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import PAIRS, pharaoh
from vaealign import Files, UsageError, VaealignError


def tmx(*units, source="en", opening=""):
    def unit(variants):
        return "".join(f'<tuv xml:lang="{name}"><seg>{text}</seg></tuv>' for name, text in variants)

    body = "".join(f"<tu>{unit(each)}</tu>\n" for each in units)
    return f'{opening}<tmx version="1.4"><header srclang="{source}"/><body>\n{body}</body></tmx>'


def xliff(body):
    return f'<xliff><file source-language="en" target-language="fr"><body>{body}</body></file></xliff>'


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("memories")

    def pairs(content, name="m.tmx", **options):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(Files(bitext=folder / name, **options))

    return pairs


@pytest.mark.parametrize(
    ("segment", "text"),
    [
        ('A <bpt i="1">&lt;b></bpt>b<ept i="1">&lt;/b></ept>ig one', "A big one"),
        ("one<ph>&lt;br/></ph>two<ph/>, three", "one two, three"),
        ('See <ph>&lt;img alt="<sub>a cat</sub>"></ph> <hi>this</hi>.', "See this."),
        ("\n  two\r\n\tlines <![CDATA[<&>]]> &#233;\u00a0<!-- not this -->!", "two lines <&> é\u00a0!"),
        ("a ||| b", "a ||| b"),
    ],
)
def test_a_segment_is_its_text_without_codes(read, segment, text):
    assert read(tmx([("en", segment), ("fr", "x")])) == [(text, "x")]


@given(
    st.lists(st.tuples(*[st.from_regex(r"\A[a-zé<&>'\"猫]{1,5}( [a-z]{1,3})?\Z")] * 2), max_size=5),
    st.booleans(),
)
def test_any_pairs_come_back(read, pairs, wide):
    text = tmx(*([("EN-us", escape(one)), ("fr_FR", escape(other))][:: 1 - 2 * wide] for one, other in pairs))
    assert read(gzip.compress(text.encode("utf-16" if wide else "utf-8-sig")), "M.TMX.gz") == pairs


def test_languages(read):
    units = (
        [("fr-CA", "un"), ("en-GB", "one"), ("de", "eins")],
        [("en-US", "two"), ("de", "zwei"), ("it", "due")],
    )
    with pytest.raises(
        VaealignError, match="has the languages en-gb, fr-ca, de, en-us, it; choose two with --lang"
    ):
        read(tmx(*units))
    assert read(tmx(*units), languages=("DE", "en")) == [("eins", "one"), ("zwei", "two")]
    assert read(tmx(*units), "m.xml", languages=("en-GB", "fr")) == [("one", "un")]
    with pytest.raises(VaealignError, match="no segment in both en and ja; its languages are en-gb"):
        read(tmx(*units), languages=("en", "ja"))
    with pytest.raises(VaealignError, match="line 2: zh could be any of zh-cn, zh-tw"):
        read(tmx([("en", "a"), ("zh-CN", "b"), ("zh-TW", "c")]), languages=("en", "zh"))
    alone, twice = [("de", "null")], [("de", "eins"), ("de", "ein"), ("en", "one")]
    assert read(tmx(alone, twice, twice[::-1], source="*all*")) == [("eins", "one"), ("ein", "one")]


def test_xliff_1(read):
    marks = '<mrk mtype="seg" mid="{}">{}</mrk>'.format
    body = f"""
    <trans-unit><source>One. Two. Three.</source>
      <seg-source>{marks(1, "One.")} {marks(2, '<g id="1">Two</g>.')} {marks(3, "Three.")}</seg-source>
      <target>{marks(2, '<mrk mtype="x-sdl-deleted">Do</mrk>Deux.')} {marks(1, "Un.")}{marks(3, "")}</target>
    </trans-unit>
    <trans-unit><source>New</source>
      <alt-trans><source>News</source><target>Infos</target></alt-trans></trans-unit>
    <trans-unit><source>Copied</source><target state="needs-translation">Copied</target></trans-unit>
    <group translate="no"><trans-unit><source>id</source><target>id</target></trans-unit>
      <trans-unit translate="yes"><source>OK<x id="1"/></source><target>OK</target></trans-unit></group>"""
    assert read(xliff(body), "m.sdlxliff") == [("One.", "Un."), ("Two.", "Deux."), ("OK", "OK")]
    assert read(xliff(body), "m.xlf", languages=("fr", "en"))[0] == ("Un.", "One.")


def test_xliff_2(read):
    text = """<x:xliff xmlns:x="urn:oasis:names:tc:xliff:document:2.0" srcLang="en" trgLang="fr">
    <x:file><x:unit>
    <mtc:matches><mtc:match><x:source>Like</x:source><x:target>Comme</x:target></mtc:match></mtc:matches>
    <x:segment><x:source><x:pc>A</x:pc> <x:sc/>cat<x:ec/></x:source><x:target>Un chat</x:target></x:segment>
    <x:ignorable><x:source>*</x:source><x:target>*</x:target></x:ignorable>
    <x:segment><x:source>Not yet</x:source></x:segment></x:unit></x:file></x:xliff>"""
    assert read(text, "m.xlf") == [("A cat", "Un chat")]


def test_another_encoding_is_named(read):
    text = tmx([("en", "cat"), ("ja", "猫")], opening='<?xml version="1.0" encoding="Shift_JIS"?>')
    with pytest.raises(VaealignError, match="name its encoding with --encoding"):
        read(text.encode("shift_jis"))
    assert read(text.encode("shift_jis"), encoding="shift_jis") == [("cat", "猫")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (tmx([("en", "a & b")]), r"line 2, column \d+: broken XML: not well-formed"),
        (tmx([("en", "a"), ("fr", "b")])[:-20], "line 2, .*broken XML"),
        ("", "line 1, .*broken XML: no element found"),
        ("<html/>", "neither TMX nor XLIFF"),
        (tmx([("en", "&a;")], opening='<!DOCTYPE tmx [<!ENTITY a "aaaa">]>'), "declares an entity, a"),
        (tmx([("en", "&a;")], opening='<!DOCTYPE tmx [<!ENTITY a SYSTEM "m.tmx">]>'), "declares an entity"),
        (tmx([("en", "&nbsp;")], opening='<!DOCTYPE tmx SYSTEM "tmx14.dtd">'), "undefined entity &nbsp;"),
        (tmx([("en", "<hi>" * 5000)]), "nested over 200 deep"),
    ],
    ids=range(8),
)
def test_bad_xml_is_named(read, text, message):
    with pytest.raises(VaealignError, match=message):
        read(text)


def test_xml_under_another_name_is_recognised(read):
    with pytest.raises(VaealignError, match=r"is XML; .* pass --languages"):
        read(tmx([("en", "a"), ("fr", "b")]), "m.txt")


def test_memory_does_not_grow_with_the_file(tmp_path):
    text = tmx(*[[("en", "word " * 100), ("fr", "mot " * 100)]] * 8000)
    (tmp_path / "m.tmx").write_text(text.replace("<body>", f"<note>{'x' * 5_000_000}</note><body>"))
    tracemalloc.start()
    count = sum(1 for _ in Files(bitext=tmp_path / "m.tmx"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 8000 and peak < 2_000_000


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("ImportTest2A.tmx", 7, ("The big black cat sleeps.", "Le gros chat noir dors.")),
        ("html_test.tmx", 11, ("start &lt; of &lt; body text", "stXrt &lt; Xf &lt; bXdy tXxt")),
        ("MQ-12-Test01.xlf", 0, None),
        ("SF-12-Test01.xlf", 1918, None),
        ("TS09-12-Test01.sdlxliff", 1, ("Getting Started", "Erste Schritte")),
        ("xliff2.xlf", 2, ("Sample segment.", "Exemple de segment.")),
    ],
)
def test_real_files_give_the_links_of_their_pairs(shared, cli, name, count, first):
    pairs = list(Files(bitext=(path := shared / "jobs/memories" / name)))
    assert len(pairs) == count and (first is None or pairs[0] == first)
    if not count:
        assert (
            "119 of 119 segments, which are not translated" in cli.run("train", "-i", path, status=1).stderr
        )
        return
    plain = cli.write("plain", "".join(f"{one}\t{other}\n" for one, other in pairs))
    assert cli("train", "-i", path, "-o", "-") == cli("train", "-i", plain, "-o", "-", "-m", "other") != ""


def test_a_model_remembers_the_languages_and_the_columns(cli, fast):
    cli.write("m.tmx", tmx(*([("de", "x"), ("fr", escape(b)), ("en", escape(a))] for a, b in PAIRS)))
    cli.write("wide", "".join(f"{n}\t{b}\ta ||| b\t{a}\n" for n, (a, b) in enumerate(PAIRS)))
    for text in (["m.tmx", "--languages", "en,fr"], ["wide", "--columns", "4,2"]):
        cli("train", "-i", *text)
        assert cli("align") == pharaoh(fast.align(PAIRS))
    assert cli("align", "--languages", "en,fr", input=(cli.folder / "m.tmx").read_text()) == cli("align")
    assert "line 1: it has no column 5" in cli.fails("train", "-i", "wide", "--columns", "1,5")


@pytest.mark.parametrize(
    "options",
    [{"columns": (0, 1)}, {"columns": (2, 2)}, {"languages": "en"}, {"languages": ("en", "fr", "de")}],
    ids=str,
)
def test_two_must_be_chosen(options):
    with pytest.raises(UsageError, match="must name a source and a different target"):
        Files(bitext="text", **options)
