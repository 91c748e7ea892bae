import json

import pytest

STAIRS = "0-1 1-2 2-3 3-4\n" * 10
STAIRS_SWAPPED = "1-0 2-1 3-2 4-3\n" * 10


def figures(cli, *arguments, **options):
    return json.loads(cli("score", "--json", *arguments, **options))


def test_score_from_standard_input(cli):
    gold = cli.write("gold", "0-0 1-1 1?2\n")
    found = figures(cli, "--gold", gold, input="0-0 1-2 2-2\n")
    assert [found[key] for key in ("aer", "precision", "recall", "f1")] == pytest.approx(
        [2 / 5, 2 / 3, 1 / 2, 4 / 7]
    )
    assert cli("score", "--gold", gold, input="0-0 1-2 2-2\n").split()[:2] == ["AER", "40.00%"]


def test_score_needs_to_know_which_lines(cli):
    files = ["--gold", cli.write("gold", "0-0\n"), cli.write("links", "0-0\n\n1-1\n")]
    assert "gold has gold for 1 lines but links has 3; pass --first or --last" in cli.fails("score", *files)
    assert [figures(cli, *files, which)["aer"] for which in ("--first", "--last")] == [0, 1]
    assert "but empty has 0" in cli.fails("score", "--gold", "gold", cli.write("empty", ""), "--first")
    assert "no gold links" in cli.fails("score", "--gold", "empty", "empty")


def test_a_stray_blank_line_in_the_gold_cannot_choose_the_lines(cli):
    gold, links = cli.write("gold", "0-0\n\n"), cli.write("links", "0-0\n1-1\n0-0\n")
    for which in ("--first", "--last"):
        assert "gold, line 2: a blank last line" in cli.fails("score", "--gold", gold, links, which)
    assert figures(cli, "--gold", gold, gold, "--first")["aer"] == 0


def test_an_empty_path_is_not_skipped(cli):
    gold = cli.write("gold", "0-0\n")
    for links in ([""], [gold, "--reverse", ""]):
        assert "cannot read" in cli.fails("score", "--gold", gold, *links)


def test_score_stops_at_swapped_gold(cli):
    files = ["--gold", cli.write("gold", STAIRS_SWAPPED), cli.write("links", STAIRS)]
    assert "--swap" in cli.fails("score", *files)
    assert [figures(cli, *files, which)["aer"] for which in ("--swap", "--no-swap")] == [0, 1]


def test_score_checks_links_against_the_text(cli):
    text = ["-s", cli.write("source", "a b\n"), "-t", cli.write("target", "c\n")]
    good, bad = cli.write("good", "1-0\n"), cli.write("bad", "0-1\n")
    assert figures(cli, "--gold", good, good, *text)["aer"] == 0
    assert "bad, line 1: link 0-1" in cli.fails("score", "--gold", good, bad, *text)
    assert "bad, pair 1: link 0-1" in cli.fails("score", "--gold", bad, good, *text)


def test_published_one_based_gold(cli, shared):
    files = ["--gold", shared / "data/native/roen.gold", shared / "data/en-ro/test.gold"]
    done = cli.run("score", *files, "--swap", "--json")
    assert json.loads(done.stdout)["aer"] == 0 and "1-based" in done.stderr


def test_symmetrize(cli):
    files = cli.write("forward", "0-0 0-1\n\n"), cli.write("reverse", "5-0 0-0\n\n")
    assert cli("symmetrize", *files) == "0-0 0-1\n\n"
    cli("symmetrize", *files, "-c", "grow-diag-final", "--order", "atools", "-o", "out")
    assert (cli.folder / "out").read_text() == "0-0 0-1 5-0\n\n"
    assert cli("symmetrize", cli.write("empty", ""), "empty") == ""


def test_symmetrize_errors(cli):
    forward = cli.write("forward", STAIRS)
    assert "forward has 10 lines but short has 1" in cli.fails(
        "symmetrize", forward, cli.write("short", "0-0\n")
    )
    assert "bad, line 2: '1_1' is not a link" in cli.fails("symmetrize", forward, cli.write("bad", "\n1_1\n"))
    assert "--swap" in cli.fails("symmetrize", forward, cli.write("reverse", STAIRS_SWAPPED))
    assert cli("symmetrize", forward, "reverse", "--swap", "-c", "intersection") == STAIRS
