"""Telling noise from translations."""

import random

import pytest

import vaealign
from tests.conftest import EXAMPLE_SIDES, PAIRS
from vaealign import UsageError, VaealignError
from vaealign.formats.text import read_lines

NOISE = {
    ("The old man walked slowly to the market with his dog .", "Non ."): "truncated",
    (PAIRS[7][0], PAIRS[7][0]): "copy",
    (PAIRS[9][1], PAIRS[9][1].upper()): "copy",
    ("The", "The"): "copy",
    (PAIRS[8][0], "Мы вчера купили очень большой новый дом около моря ."): "wrong language",
    ("alone", ""): "empty",
    ("word " * 4001, "mot"): "empty",
}
RIGHT_COPIES = [
    "Barack Obama",
    "2019",
    "12 , 50 %",
    "Microsoft",
    "Bank of America",
    "www.example.org/a",
    "* * *",
]


def reasons(*arguments, **options):
    return [verdict.reason for verdict in vaealign.filter(*arguments, **options)]


def test_each_kind_of_noise_is_named_and_right_copies_are_kept():
    found = reasons([*NOISE, *zip(RIGHT_COPIES, RIGHT_COPIES), *PAIRS])
    assert found[0] and found[1 : len(NOISE)] == list(NOISE.values())[1:]
    assert not any(found[len(NOISE) : -len(PAIRS)]) and found[-len(PAIRS) :].count(None) > 0.97 * len(PAIRS)


@pytest.mark.parametrize(("language", "stray"), [("de", "fr"), ("ja", "zh")])
def test_real_news(shared, language, stray):
    source, target, other = (
        list(read_lines(shared / f"jobs/raw/news.{name}")) for name in ("en", language, stray)
    )
    chance, text, wanted = random.Random(7), list(zip(source, target)), {}
    for number, line in enumerate(chance.sample(range(len(text) - 1), 400)):
        wanted[line] = ["misaligned", "misaligned", "copy", "wrong language", "truncated"][number % 5]
        half = target[line][: len(target[line]) // 2]
        text[line] = (
            source[line],
            [chance.choice(target), target[line + 1], source[line], other[line], half][number % 5],
        )
    found = reasons(text)
    assert sum(found[line] is None for line in wanted) < 16
    assert sum(found[line] == reason for line, reason in wanted.items()) > 340
    assert sum(reason is not None for line, reason in enumerate(found) if line not in wanted) < 0.04 * 1597
    assert reasons(zip(source, target)).count(None) > 0.98 * len(source)


def test_the_threshold_applies_to_the_scores_at_any_thread_count():
    text = [*PAIRS[:-20], *((a, b) for (a, _), (_, b) in zip(PAIRS[-20:], PAIRS))]
    verdicts = list(vaealign.filter(text, threads=1))
    assert verdicts == list(vaealign.filter(text, threads=3))
    for threshold in (0.01, 0.99):
        assert list(map(bool, reasons(text, threshold=threshold))) == [
            each.noise > threshold for each in verdicts
        ]
    with pytest.raises(UsageError, match="above 0 and below 1"):
        vaealign.filter(text, threshold=50)


def test_a_large_text_is_learnt_from_a_sample(monkeypatch):
    monkeypatch.setattr("vaealign.tasks.filter._SAMPLE_PAIRS", 200)
    found = reasons([*PAIRS, *NOISE])
    assert all(found[len(PAIRS) :]) and found.count(None) > 0.95 * len(PAIRS)


def test_a_few_pairs_need_a_model(aligner):
    text = [*PAIRS[:29], (PAIRS[40][0], PAIRS[90][1])]
    with pytest.raises(VaealignError, match=r"too few pairs \(30\); learning what is normal takes 100"):
        vaealign.filter(text)
    found = reasons(text, aligner)
    assert found[-1] and not any(found[:-1])
    assert list(map(bool, reasons([pair[::-1] for pair in text], aligner, swap=True))) == list(
        map(bool, found)
    )
    assert reasons([]) == []


def test_lines_are_printed_unchanged_even_from_a_pipe(cli):
    lines = [f"{n}\t{a} \t{b}\r\n" for n, (a, b) in enumerate([*PAIRS, *list(NOISE)[1:-1]])]
    options = "--columns", "2,3", "--rejected", "bad", "--scores", "scores", "-o", "good"
    done = cli.run("filter", "-i", "-", *options, input="".join(lines).encode(), encoding=None)
    bad = [
        line.split("\t", 2) for line in (cli.folder / "bad").read_bytes().decode().splitlines(keepends=True)
    ]
    assert all(lines[int(number) - 1] == line for number, _, line in bad) and bad[-1][1] == "empty"
    kept = [line for line in lines if line not in [row[2] for row in bad]]
    assert (cli.folder / "good").read_bytes() == "".join(kept).encode()
    assert [float(x) <= 0.5 for x in (cli.folder / "scores").read_text().split()] == [
        x in kept for x in lines
    ]
    assert (
        f"kept {len(kept)} of {len(lines)} lines" in done.stderr.decode() and "3 copy" in done.stderr.decode()
    )
    assert sorted(path.name for path in cli.folder.iterdir()) == ["bad", "good", "scores"]


def test_two_files(cli):
    printed = cli("filter", *EXAMPLE_SIDES)
    assert cli("filter", *EXAMPLE_SIDES, "--output-source", "en", "--output-target", "fr") == ""
    kept = list(vaealign.Files(cli.folder / "en", cli.folder / "fr"))
    assert kept == list(vaealign.Files(bitext=cli.folder / cli.write("both", printed))) and len(kept) > 300
    assert "would overwrite an input" in cli.fails("filter", "-i", "both", "-o", "both", status=2)
    assert "would both write" in cli.fails("filter", "-i", "both", "--rejected", "-", status=2)
    barred = cli.write("barred", "".join(f"{source} ||| x\n" for source, _ in PAIRS))
    assert "line 1: its text has '|||'" in cli.fails("filter", "-s", barred, "-t", EXAMPLE_SIDES[3])
    assert "cannot name a memory" in cli.fails("filter", "-i", "both", "-o", "a.tmx", status=2)
