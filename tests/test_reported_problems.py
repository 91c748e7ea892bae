"""What users of other aligners report, in order of how often."""

import json
import math
import tomllib
import tracemalloc
from collections import deque
from itertools import cycle, islice

import pytest

import vaealign
from tests.cli.test_pipelines import server
from tests.conftest import PAIRS, ROOT, pharaoh, stored
from vaealign.cli.group import cli as group


def peak(job):
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_does_not_grow_with_the_corpus(monkeypatch):
    for name, value in {
        "corpus.spool._IN_MEMORY": 1,
        "corpus.corpus.WINDOW_PAIRS": 640,
        "corpus.corpus._EARLY_WINDOWS": 0,
        "stages.counts.sparse._LEAST_MERGE": 1,
        "tasks.align._BLOCK_PAIRS": 256,
    }.items():
        monkeypatch.setattr(f"vaealign.{name}", value)

    def job(pairs):
        corpus = vaealign.Corpus(islice(cycle(PAIRS), pairs), keep_text=True, threads=1)
        deque(vaealign.train(corpus, "fast", threads=1).details(corpus), 0)

    job(1280)  # compiles every kernel
    assert peak(lambda: job(12_800)) < 1.3 * peak(lambda: job(1280))


@pytest.mark.parametrize("line", ["0-0 1-1 2-1\n", "{} 1 1 S\n"], ids=["pharaoh", "naacl"])
@pytest.mark.parametrize(
    "command", ["symmetrize links links -o out", "score links -g links --reverse links --worst 2"]
)
def test_symmetrize_and_score_stream(tmp_path, monkeypatch, command, line):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("vaealign.cli.options.start_logging", lambda quiet: None)
    monkeypatch.setattr("vaealign.tasks.combine._BLOCK_LINES", 50)  # so that both sizes are many blocks

    def cost(lines):
        (tmp_path / "links").write_text("".join(map(line.format, range(lines))))
        return peak(lambda: group.main(command.split(), standalone_mode=False))

    cost(10)  # loads the modules
    assert cost(15_000) < 1.3 * cost(3000)


def test_installing_needs_no_compiler_and_shadows_no_other_tool():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    kinds = {path.suffix for path in (ROOT / "vaealign").rglob("*") if "__pycache__" not in path.parts}
    assert kinds == {"", ".py", ".typed", ".safetensors"} and not (ROOT / "setup.py").exists()
    assert not project["tool"]["setuptools"].keys() & {"ext-modules", "script-files"}
    assert list(project["project"]["scripts"]) == ["vaealign"]


def test_train_once_and_align_later_line_by_line(cli):
    text = cli.write("text", "".join(f"{source}\t{target}\n" for source, target in PAIRS))
    cli("train", "-i", text, "--preset", "fast")
    (cli.folder / text).unlink()
    with server(cli, "align", "--line-buffered") as ask:
        assert ask("my red train ||| mon train rouge") == "0-0 1-2 2-1\n"


def test_links_have_confidences_and_pairs_have_scores(cli, fast):
    fast.save(cli.folder / "vaealign.model")
    text = "the water is cold ||| l' eau est froide\nthe water is cold ||| ma sœur a acheté une voiture\n"
    good, bad = map(json.loads, cli("align", "--format", "jsonl", input=text).splitlines())
    assert len(good["confidences"]) == len(good["links"]) == 4 and 0.5 < min(good["confidences"]) <= 1
    assert all(good[key] < -1 < 0 < bad[key] for key in ("forward_score", "reverse_score"))


def test_doubled_spaces_move_no_index(fast):
    assert fast.align([("  the   red car ", "la  voiture \t rouge")]) == [[(0, 0), (1, 2), (2, 1)]]


def test_the_thread_count_changes_nothing(tmp_path):
    one, many = (
        vaealign.train(PAIRS * 9, "fast", dictionary=PAIRS[:9], threads=threads) for threads in (1, 5)
    )
    assert stored(one, tmp_path / "one") == stored(many, tmp_path / "many")
    assert list(one.details(PAIRS * 9)) == list(many.details(PAIRS * 9))


def test_an_empty_side_gives_no_nan_and_the_separator_is_not_fussy(cli):
    lines = cli("fast_align", "-i", "-", "-s", input="a b|||a b\n||| b\na  |||\t\n\na |||   a\n").splitlines()
    assert [line.split(" ||| ")[0] for line in lines] == ["0-0 1-1", "", "", "", "0-0"]
    assert all(math.isfinite(float(line.split()[-1])) for line in lines)


def test_one_based_gold_is_not_scored_wrongly_in_silence(cli, fast):
    links = fast.align(PAIRS[:20])
    gold = cli.write("gold", pharaoh([(i + 1, j + 1) for i, j in pair] for pair in links))
    done = cli.run("score", "--gold", gold, "--json", "-q", input=pharaoh(links))
    assert json.loads(done.stdout)["aer"] == 0 and "read as 1-based" in done.stderr
