import json
import os
import select
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager

import pytest

from tests.conftest import PAIRS, ROOT, pharaoh
from vaealign import Decoding
from vaealign.formats.words import words_of
from vaealign.symmetrize import symmetrize

BITEXT = "".join(f"{source} ||| {target}\n" for source, target in PAIRS)
LINES = BITEXT.splitlines()


@pytest.fixture
def model(cli, fast):
    fast.save(cli.folder / "vaealign.model")
    return fast


@pytest.fixture
def path(cli):
    """The project's bin/ is on PATH, and `cli` runs what is there."""
    folders = [str(ROOT / "bin"), os.path.dirname(sys.executable), os.environ["PATH"]]
    cli.program, cli.environment = [], cli.environment | {"PATH": os.pathsep.join(folders)}
    cli.write("corpus", BITEXT)


@contextmanager
def server(cli, *arguments):
    """Gives a function that sends text and waits for one line, while the pipe stays open."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    environment = {name: value for name, value in cli.environment.items() if name != "PYTHONUNBUFFERED"}
    with subprocess.Popen([*cli.program, *arguments], cwd=cli.folder, env=environment, **pipes) as process:

        def ask(text):
            process.stdin.write(f"{text}\n".encode())
            assert select.select([process.stdout], [], [], 120)[0], "no answer"
            return process.stdout.readline().decode()

        yield ask
    assert process.returncode == 0


def directed(aligner, direction):
    return aligner.align(PAIRS, Decoding(direction=direction))


def test_line_buffered_answers_each_line_on_an_open_pipe(cli, aligner):
    aligner.save(cli.folder / "vaealign.model")
    with server(cli, "align", "--line-buffered") as ask:
        assert [ask(""), ask("alone |||")] == ["\n", "\n"]
        assert "".join(map(ask, LINES[:20])) == pharaoh(aligner.align(PAIRS[:20]))
        assert ask(" ||| ".join(PAIRS[0][::-1])), "one odd line does not stop a server"


def test_line_buffered_stops_at_bad_input_after_answering_the_good(cli, model):
    done = cli.run("align", "--line-buffered", input=f"{LINES[0]}\nno bars\n", status=1)
    assert done.stdout.count("\n") == 1 and "standard input, line 2: no '|||'" in done.stderr
    backwards = "".join(f"{target} ||| {source}\n" for source, target in PAIRS[:9])
    done = cli.run("align", "--line-buffered", input=f"{backwards}{LINES[0]}\n")
    assert done.stdout == cli("align", "--swap", input=backwards) + cli("align", input=LINES[0])
    assert done.stderr.count("seem exchanged") == 1
    assert cli("align", "--line-buffered", "--swap", input=backwards) == cli(
        "align", "--swap", input=backwards
    )


def test_every_format_gives_symmetrize_and_score_the_same(cli, model):
    results = []
    for kind in ("pharaoh", "giza", "naacl", "jsonl"):
        for way in ("forward", "reverse"):
            cli("align", "--format", kind, "--direction", way, "-o", f"{way}.gz")
        scoring = [
            "score",
            "forward.gz",
            "--reverse",
            "reverse.gz",
            "-g",
            ROOT / "examples/gold.align",
            "--first",
        ]
        results.append((cli("symmetrize", "forward.gz", "reverse.gz"), cli(*scoring)))
    assert results[1:] == results[:-1]
    assert results[0][0] == pharaoh(model.align(PAIRS, Decoding(heuristic="grow-diag-final-and")))


def test_the_moses_folder(cli, model):
    cli("align", "--moses", "work/model", "-c", "grow-diag")
    folder, links = cli.folder / "work/model", model.align(PAIRS, Decoding(heuristic="grow-diag"))
    assert sorted(os.listdir(folder)) == ["aligned.grow-diag", "lex.e2f", "lex.f2e"]
    assert (folder / "aligned.grow-diag").read_text() == pharaoh(links)
    counts = Counter()
    for (source, target), made in zip((map(str.split, pair) for pair in PAIRS), links):
        counts.update((source[i], target[j]) for i, j in made)
        counts.update((word, "NULL") for i, word in enumerate(source) if i not in dict(made))
        counts.update(("NULL", word) for j, word in enumerate(target) if all(j != link[1] for link in made))
    for name, given in (("f2e", 0), ("e2f", 1)):
        totals = Counter(pair[given] for pair in counts.elements())
        lines = [
            f"{pair[1 - given]} {pair[given]} {n / totals[pair[given]]:.7f}" for pair, n in counts.items()
        ]
        table = (folder / f"lex.{name}").read_text("utf-8")
        assert sorted(table.splitlines()) == sorted(lines)
        assert cli("lexicon", "-c", "grow-diag", "--format", name) == table
    before = {path: path.read_bytes() for path in folder.iterdir()}
    cli.fails("align", "--moses", "work/model", "-c", "grow-diag", input=f"{BITEXT}no bars\n")
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_the_dictionary(cli):
    text = cli.write("text", "The cat ||| Le chat\nthe cat ||| le matou\nthe cat ! ||| la chat\nthe |||\n")
    given = ["lexicon", "-i", text, "--links", cli.write("links", "0-0 1-1\n0-0 1-1\n0-0 1-1\n\n")]
    rows = [
        "The\tLe\t0.5000000\t1.0000000\t2",
        "the\tla\t0.2500000\t1.0000000\t1",
        "cat\tchat\t0.6666667\t1.0000000\t2",
        "cat\tmatou\t0.3333333\t1.0000000\t1",
    ]
    assert cli(*given).splitlines() == rows
    for option in (["--top", 1], ["--min-count", 2], ["--min-probability", 0.4]):
        assert cli(*given, *option).splitlines() == rows[::2]
    cli.write("links", "0-0\n0-2\n\n\n")
    assert "links, for line 2: link 0-2" in cli.fails(*given)


def test_subwords_are_remembered_and_give_links_over_pieces_or_words(cli, fast):
    def split(line):
        return " ".join(f"{word[:3]}@@ {word[3:]}" if len(word) > 4 else word for word in line.split())

    text = cli.write("text", "".join(f"{split(source)} ||| {split(target)}\n" for source, target in PAIRS))
    assert "--subwords pieces" in cli.run("train", "-i", text, "--preset", "fast", "-q").stderr
    cli("train", "-i", text, "--preset", "fast", "--subwords", "pieces", "-o", "links")
    pieces = (cli.folder / "links").read_text()
    assert pieces.startswith("0-0 1-1 1-2 2-1 2-2 3-3 3-4 4-3 4-4 5-5")
    assert cli("align") == cli("align", "-i", text) == cli("align", "-i", text, "--line-buffered") == pieces
    assert cli("align", "--subwords", "words") == pharaoh(fast.align(PAIRS))
    assert "cannot change the training corpus" in cli.fails("align", "--subwords", "none", status=2)


def test_info(cli, taught, standard):
    taught.save(cli.folder / "vaealign.model")
    facts = json.loads(cli("info", "--json"))
    assert (facts["preset"], facts["default_decoder"], facts["corpus"]["lines"]) == ("fast", "loglinear", 320)
    assert facts["target"]["tokens"] == sum(len(words_of(target)) for _, target in PAIRS)
    standard.save(cli.folder / "other")
    lines = [" ".join(line.split()) for line in cli("info", "-m", "other").splitlines()]
    assert {"preset standard, seed 0", "default decoder scorer", "steps 100", "lines 320"} < set(lines)
    assert "tuned on gold" in cli("info") and "no model in none" in cli.fails("info", "-m", "none")


def test_a_fast_align_pipeline_runs_unchanged(cli, path, fast):
    script = """
        fast_align -i corpus -d -o -v -p forward.params > forward 2> forward.err &
        fast_align -i corpus -dov -I5 -t -4 -r -p reverse.params > reverse 2> reverse.err; wait $!
        atools -i forward -j reverse -c grow-diag-final-and
    """
    directions = directed(fast, "forward"), directed(fast, "reverse")
    grown = pharaoh(symmetrize(set(one), set(other), order="atools") for one, other in zip(*directions))
    assert cli("bash", "-ec", script) == grown
    assert [(cli.folder / name).read_text() for name in ("forward", "reverse")] == list(
        map(pharaoh, directions)
    )
    assert not (cli.folder / "vaealign.model").exists()
    messages = (cli.folder / "reverse.err").read_text().splitlines()
    assert any(line.endswith("ignored: -d -o -v -I -t") for line in messages)

    # What fast_align's own force_align.py does with these files.
    [ratio], [tension] = (
        [line.split()[-1] for line in messages if words in line]
        for words in ("expected target length", "final tension")
    )
    assert 0.8 < float(ratio) < 1
    flags = ["fast_align", "-i", "-", "-d", "-T", tension, "-m", ratio, "-f"]
    with (
        server(cli, *flags, "forward.params") as forward,
        server(cli, *flags, "reverse.params", "-r") as reverse,
        server(cli, "atools", "-i", "-", "-j", "-", "-c", "grow-diag-final-and") as combine,
        server(
            cli, "force_align.py", "forward.params", "forward.err", "reverse.params", "reverse.err"
        ) as ours,
    ):
        for line, expected in [("", "\n"), *zip(LINES[:30], grown.splitlines(True))]:
            assert (
                combine("\n".join(ask(line).split("|||")[2].strip() for ask in (forward, reverse)))
                == expected
            )
            assert ours(line) == expected
        answer = forward(LINES[0])
    assert answer.startswith(f"{LINES[0]} ||| 0-0 1-1") and -99 < float(answer.split("|||")[3]) < 0
    assert cli("fast_align", "-i", "corpus", "-f", "forward.params").startswith(answer)
    assert cli("fast_align", "-i", "corpus", "-s").startswith(answer.split(" ||| ", 2)[2])


def test_fast_align_with_no_null_word_links_every_word(cli):
    lines = cli("fast_align", "-i", "-", "-N", input=BITEXT).splitlines()
    assert [len(line.split()) for line in lines] == [len(target.split()) for _, target in PAIRS]


def test_the_other_commands_of_atools(cli):
    found, wanted = cli.write("found", "1-0 0-1\n\n"), cli.write("wanted", "0-1\n0-0 1-1\n")
    assert cli("atools", "-i", cli.write("one", "2-0 0-1\n\n"), "-c", "invert") == "0-2 1-0\n\n"
    assert cli("atools", "-i", found, "-c", "convert") == "0-1 1-0\n\n"
    assert cli("atools", "-i", found, "-j", wanted, "-c", "fmeasure") == "P: 0.5\nR: 0.333333\nF: 0.4\n"
    assert "no reverse line" in cli.run("atools", "-i-", "-j-", "-c", "union", input="0-0\n", status=1).stderr


def test_atools_prints_the_real_ones_bytes(cli, shared):
    files = ["-i", shared / "symmetrize/forward.align", "-j", shared / "symmetrize/reverse.align"]
    for expected in (shared / "symmetrize/atools").iterdir():
        assert cli("atools", *files, "-c", expected.stem) == expected.read_text()


def test_a_model_in_one_file(cli, fast):
    cli("fast_align", "-i", cli.write("corpus", BITEXT), "-p", "params")
    assert cli("align", "-m", "params") == pharaoh(fast.align(PAIRS))
    backwards = "".join(f"{target} ||| {source}\n" for source, target in PAIRS)
    assert cli("fast_align", "-i-", "-f", "params", input=backwards).count("\n") == len(PAIRS)
    forced = ["fast_align", "-i", cli.write("backwards", backwards), "-f", "params"]
    assert "--swap" in cli.run(*forced, status=1).stderr
    whole = (cli.folder / "params").read_bytes()
    assert (
        "nothing to train" in cli.run("fast_align", "-i", "-", "-p", "params", input="bad\n", status=1).stderr
    )
    assert (cli.folder / "params").read_bytes() == whole
    assert "is damaged" in cli.fails("info", "-m", cli.write("cut", whole[:-9]))
    table = cli.write("table", "<eps>\tle\t-2.5\n")
    assert "not a vaealign model" in cli.run("fast_align", "-i", "corpus", "-f", table, status=1).stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("align --format giza", "needs --direction"),
        ("align --line-buffered -o out", "cannot go with -o"),
        ("align --moses out --direction forward", "--moses cannot go with"),
        ("align --order atools", "needs -c"),
        ("lexicon --format f2e --top 1", "whole table"),
        ("lexicon --links links", "needs its text"),
        ("lexicon --links links -i text --threshold 0.1", "nothing is aligned"),
        ("show --first", "--first needs --gold"),
        ("show -n 3-1", "not a line from 1"),
        ("show -n 1-999999999", "at most 10,000"),
        ("train -i text --preset hmm-vae --dictionary terms", "--dictionary cannot apply"),
        ("fast_align -i text -q 0.2", "-q is not supported"),
        ("fast_align -i text -p new -f old", "cannot go with -f"),
        ("fast_align -i text -p text", "would overwrite an input"),
        ("atools -i links -c union", "both -i and -j"),
        ("atools -i links -c display", "vaealign show"),
    ],
)
def test_refusals(cli, command, message):
    cli.write("text", BITEXT)
    assert message in cli.run(*command.split(), status=2).stderr


def test_completion_in_bash(cli, path):
    script = """
        eval "$(vaealign completion bash)"
        COMP_WORDS=(vaealign align --format j) COMP_CWORD=3
        _vaealign_completion vaealign; echo "${COMPREPLY[@]}"
    """
    assert cli("bash", "-c", script) == "jsonl\n"
    assert all("_VAEALIGN_COMPLETE" in cli("vaealign", "completion", shell) for shell in ("zsh", "fish"))


def test_raw_text_gets_no_warning(cli):
    text = cli.write("text", BITEXT.replace(" .", ".").replace(" ?", "?"))
    assert cli.run("train", "-i", text, "--preset", "fast", "-o", "-", "-q").stderr == ""
