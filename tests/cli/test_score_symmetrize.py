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
    assert "bad, line 2: '1_1' is not a link" in cli.fails(
        "symmetrize", forward, cli.write("bad", "\n1_1" + "\n" * 9)
    )
    assert "--swap" in cli.fails("symmetrize", forward, cli.write("reverse", STAIRS_SWAPPED))
    assert cli("symmetrize", forward, "reverse", "--swap", "-c", "intersection") == STAIRS


def test_the_worst_pairs(cli):
    gold = cli.write("gold", "0-0 1-1\n0-0 1?1\n\n0-0\n0-0 1-1\n")
    text = ["-s", cli.write("source", "a\x1b  b\n" * 5), "-t", cli.write("target", "c d\n" * 5)]
    arguments = ["--gold", gold, cli.write("links", "0-0\n0-0 1-1\n\n\n0-1\n"), *text, "--worst"]
    found = [
        [pair[key] for key in ("line", "aer", "wrong", "missed")]
        for pair in figures(cli, *arguments, 9)["worst"]
    ]
    assert found == [[5, 1, 1, 2], [4, 1, 0, 1], [1, pytest.approx(1 / 3), 0, 1]]
    assert cli("score", *arguments, 1).endswith("5  100.00%      1       2  a\\x1b b ||| c d\n")


def test_the_interval_and_the_paired_test_over_several_stretches(cli):
    """Each pair has one link, so the error rate is a proportion, whose interval is known."""

    def wrong_in(name, lines):
        return cli.write(name, "".join("0-1\n" if line in lines else "0-0\n" for line in range(2500)))

    arguments = [
        "--gold",
        wrong_in("gold", ()),
        wrong_in("links", range(0, 2500, 5)),
        "--interval",
        "--compare",
    ]
    found = figures(cli, *arguments, wrong_in("better", range(100, 2500, 5)))
    assert (found["pairs"], found["aer"]) == (2500, pytest.approx(0.2))
    assert list(found["interval"].values()) == pytest.approx([0.2 - 0.0157, 0.2 + 0.0157], abs=0.002)
    # The gain is well inside that interval, but it is a gain wherever the two differ.
    expected = {"other_aer": 0.192, "difference": 0.008, "low": 0.0045, "high": 0.0115, "p_value": 0.001}
    assert found["comparison"] == pytest.approx(expected, abs=0.0006)
    assert figures(cli, *arguments, wrong_in("unrelated", range(101, 2500, 5)))["comparison"]["p_value"] > 0.3
    assert cli("score", *arguments, "links").endswith(" 1.000\n")
    assert "2500 lines but short has 1500" in cli.fails(
        "score", *arguments, cli.write("short", "0-0\n" * 1500)
    )


def test_every_published_gold_is_read_as_it_is(cli, shared):
    sets = {"roen.gold": "en-ro/test", "trial.wa": "en-fr/dev", "xl-wa-it-test.tsv": "en-it/test"}
    for name, plain in (
        sets | dict.fromkeys(["test.wa.nullalign", "test.wa.nonullalign"], "en-fr/test")
    ).items():
        links = cli.write("links", (shared / f"data/{plain}.gold").read_text().replace("?", "-"))
        arguments = ["--gold", shared / "data/native" / name, links]
        if name == "roen.gold":
            assert "pass --swap" in cli.run("score", *arguments, status=1).stderr
            arguments.append("--swap")
        assert figures(cli, *arguments)["aer"] == 0
