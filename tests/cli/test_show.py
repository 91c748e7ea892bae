from xml.etree import ElementTree

import pytest

from tests.conftest import EXAMPLE_GOLD, PAIRS, pharaoh

HOSTILE = ['</text><script>alert("x")</script>', "&amp;", "\x1b[2J", "\u202e", "]]>"]


@pytest.fixture
def given(cli):
    text, links = cli.write("text", "猫 が 寝る ||| the cat sleeps\n"), cli.write("links", "0-1 1-0\n")
    return ["show", "-i", text, "--links", links, "--gold", cli.write("gold", "0-1 0?0 2-2\n")]


def test_the_grid_in_a_terminal(cli, given):
    assert cli(*given).splitlines()[:8] == [
        "line 1, AER 50.0%",
        "+ 0 the",
        "| + 1 cat",
        "| | + 2 sleeps",
        "? # .  0 猫",
        "x . .  1 が",
        ". . o  2 寝る",
        "",
    ]


def test_a_picture_marks_each_kind_in_its_cell(cli, given):
    cli(*given, "-o", "links.svg")
    groups = ElementTree.parse(cli.folder / "links.svg").iterfind(".//{*}g[{*}title]")
    marks = {group[0].text: group[1].get("class") for group in groups if group[0].text[0].isdigit()}
    assert marks == {
        "0-0 猫 – the: possible link not made": "possible",
        "0-1 猫 – cat: link in the gold": "right",
        "1-0 が – the: link not in the gold": "wrong",
        "2-2 寝る – sleeps: sure link missed": "missed",
    }


def test_tokens_stay_text(cli):
    arguments = [
        "show",
        "-i",
        cli.write("text", " ||| ".join([" ".join(HOSTILE)] * 2)),
        "--links",
        cli.write("links", "0-0 2-3"),
    ]
    terminal, picture, page = (cli(*arguments, "--format", kind) for kind in ("text", "svg", "html"))
    for output in (terminal, picture, page):
        assert "\x1b" not in output and "\u202e" not in output and "\\x1b[2J" in output
    labels = [element.text for element in ElementTree.fromstring(picture).iterfind(".//{*}text")]
    assert "&amp;" in labels and '</text><script>alert("x")</sc…' in labels
    assert (
        "<script" not in page and "src=" not in page and "href" not in page and page.startswith("<!doctype")
    )


def test_a_models_links_have_their_confidences(cli, fast):
    fast.save(cli.folder / "vaealign.model")
    [pair] = fast.details(PAIRS[1:2])
    assert f" 1 sister ({pair.confidences[pair.links.index((1, 1))]:.2f})" in cli("show", "-n", "2")
    assert [line for line in cli("show", "-n", "40,2-3").splitlines() if "line" in line] == [
        "line 2",
        "line 3",
        "line 40",
    ]
    page = cli("show", "--format", "html", "--gold", EXAMPLE_GOLD, "--first")
    assert page.count(", AER ") == 10 and "sister – sœur: link in the gold, confidence" in page
    assert "has no line 321" in cli.fails("show", "-n", "321")
    assert "--first or --last" in cli.fails("show", "--gold", EXAMPLE_GOLD)


def test_gold_that_is_swapped_or_does_not_fit(cli, fast, styled_gold):
    fast.save(cli.folder / "vaealign.model")
    arguments = ["show", "-n", "1-40", "--first", "--gold"]
    straight = cli(*arguments, cli.write("gold", pharaoh(pair.sure for pair in styled_gold)))
    cli.write("gold", pharaoh(pair.swapped().sure for pair in styled_gold))
    assert "--swap" in cli.fails(*arguments, "gold") and cli(*arguments, "gold", "--swap") == straight
    assert "gold, for line 1: link 0-99" in cli.fails(
        "show", "--first", "--gold", cli.write("gold", "0-99\n")
    )
