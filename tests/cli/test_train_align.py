import gzip
import os
import re
import shutil
import signal
import socket
import subprocess
import termios
import unicodedata

import pytest

from tests.conftest import EXAMPLE, EXAMPLE_SIDES, PAIRS, pharaoh
from vaealign import Decoding
from vaealign.formats.model_files import CHECKPOINT

BITEXT = "".join(f"{source} ||| {target}\n" for source, target in PAIRS[:30])
TRAIN = ["train", "--preset", "fast"]


@pytest.fixture
def trained(cli, fast):
    fast.save(cli.folder / "vaealign.model")
    return cli


def test_train_then_bare_align(cli, fast):
    assert cli(*TRAIN, *EXAMPLE_SIDES) == ""
    done = cli.run("align")
    assert done.stdout == pharaoh(fast.align(PAIRS))
    assert str(EXAMPLE.source) in done.stderr.splitlines()[0]


def test_training_from_a_pipe(cli):
    cli(*TRAIN, "-i", "-", "-o", "links", input=BITEXT)
    assert cli("align", input=BITEXT) == (cli.folder / "links").read_text()
    assert "came from a pipe" in cli.fails("align")


def test_bare_align_goes_by_the_kind_of_standard_input(trained, fast):
    corpus, piped = pharaoh(fast.align(PAIRS)), pharaoh(fast.align(PAIRS[:30]))
    done = trained.run("align", input=BITEXT)
    assert done.stdout == piped and "standard input" in done.stderr.splitlines()[0]
    with open(trained.folder / trained.write("bitext", BITEXT)) as file:
        assert trained("align", stdin=file) == piped
    near, far = socket.socketpair()
    with near, far:
        assert trained("align", "--training-corpus", stdin=near) == corpus  # which would wait for ever
        far.sendall(BITEXT.encode())
        far.shutdown(socket.SHUT_WR)
        assert trained("align", stdin=near) == piped
    assert trained("align", preexec_fn=lambda: os.close(0)) == corpus
    terminal = os.openpty()
    assert trained("align", stdin=terminal[1]) == corpus
    for end in terminal:
        os.close(end)


@pytest.mark.parametrize("command", ["align", "lexicon", "show"])
def test_empty_standard_input_is_neither_the_corpus_nor_an_empty_text(trained, command):
    trained.write("out", "old links\n")
    near, far = socket.socketpair()
    far.close()
    with near, open(trained.folder / trained.write("list", "one line\n")) as used_up:
        used_up.seek(0, os.SEEK_END)
        for empty in ({"input": ""}, {"stdin": used_up}, {"stdin": near}):
            message = trained.fails(command, "-o", "out", **empty)
            assert "-i -" in message and "--training-corpus" in message
    assert (trained.folder / "out").read_text() == "old links\n"
    assert trained(command, "--training-corpus", input="") == trained(command) != ""


def test_empty_input_that_is_named_gives_nothing(trained):
    assert trained("align", "-i", "-", input="") == ""
    assert "cannot go with" in trained.fails("align", "-i", "-", "--training-corpus", status=2)


def test_a_moved_or_changed_corpus(cli):
    cli(*TRAIN, "-i", cli.write("bitext", BITEXT))
    for changed in (BITEXT.replace(" the ", " a ", 1), BITEXT + "\n", BITEXT + "stray"):
        cli.write("bitext", changed)
        assert "has changed" in cli.fails("align")
    (cli.folder / "bitext").unlink()
    assert "has moved" in cli.fails("align")


def test_messy_text_gives_the_clean_links(trained, fast):
    messy = "\ufeff" + unicodedata.normalize("NFD", BITEXT.upper()).replace(" ", "  ").replace("\n", "\r\n")
    name = trained.write("my text.gz", gzip.compress(messy.encode()))
    plain_locale = trained.environment | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert trained("align", "-i", name, env=plain_locale) == pharaoh(fast.align(PAIRS[:30]))


def test_decoding_options(trained, fast):
    for options, decoding in [
        (["--threshold", "0.2", "-c", "union"], Decoding(threshold=0.2, heuristic="union")),
        (["--decoder", "viterbi", "--direction", "reverse"], Decoding("viterbi", "reverse")),
    ]:
        assert trained("align", *options) == pharaoh(fast.align(PAIRS, decoding))


@pytest.mark.parametrize(
    ("target", "message"),
    [(b"x\ny\nz\n", "source has 2 lines but target has 3"), (b"x\n\xe9\n", "target, line 2: not utf-8 text")],
)
@pytest.mark.parametrize("command", [TRAIN, ["align"]], ids=["train", "align"])
def test_bad_text_loses_nothing(trained, command, target, message):
    files = ["-s", trained.write("source", "a\nb\n"), "-t", trained.write("target", target)]
    trained.write("out", "old")
    before = {path: path.is_file() and path.read_bytes() for path in trained.folder.rglob("*")}
    assert message in trained.fails(*command, *files, "-o", "out")
    assert {path: path.is_file() and path.read_bytes() for path in trained.folder.rglob("*")} == before


def test_empty_files(trained):
    files = ["-s", trained.write("empty", ""), "-t", "empty"]
    assert "nothing to train on" in trained.fails(*TRAIN, *files)
    assert trained("align", *files) == ""


def test_missing_things(cli):
    assert "no model in vaealign.model" in cli.fails("align")
    assert "cannot read absent: No such file" in cli.fails(*TRAIN, "-i", "absent")
    assert "cannot write absent/links" in cli.fails(*TRAIN, *EXAMPLE_SIDES, "-o", "absent/links")
    assert "not a writable folder" in cli.fails(*TRAIN, *EXAMPLE_SIDES, "-m", cli.write("file", ""))
    no_gpu = cli.environment | {"CUDA_VISIBLE_DEVICES": ""}
    assert "--device cuda: " in cli.fails(*TRAIN, *EXAMPLE_SIDES, "--device", "cuda", env=no_gpu)
    assert os.listdir(cli.folder) == ["file"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["train"],
        ["train", "-s", "text"],
        ["train", "-s", "-", "-t", "-"],
        [*TRAIN, "-i", "text", "--steps", "5"],
        [*TRAIN, "-i", "text", "-o", "text"],
        ["align", "-i", "text", "-o", "./text"],
        ["align", "--direction", "forward", "-c", "union"],
        ["align", "--swap"],
        ["align", "--unheard-of"],
    ],
    ids=" ".join,
)
def test_wrong_calls(trained, arguments):
    trained.write("text", BITEXT)
    assert trained.fails(*arguments, status=2)


def test_the_output_may_not_be_the_file_on_standard_input(trained):
    with open(trained.folder / trained.write("text", BITEXT)) as file:
        assert "would overwrite" in trained.fails("align", "-o", "text", stdin=file, status=2)


def test_a_terminal_gets_progress_bars(trained):
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    options = {"cwd": trained.folder, "env": trained.environment, "stdin": subprocess.DEVNULL}
    subprocess.run([*trained.program, "align", "-o", "links"], stderr=terminal, check=True, **options)
    assert re.search(r"aligning: +\d+%\|", os.read(screen, 10_000).decode())
    os.close(screen)
    os.close(terminal)


def test_a_closed_pipe_is_silent(trained):
    reader, writer = os.pipe()
    os.close(reader)
    options = {"cwd": trained.folder, "env": trained.environment, "stdin": subprocess.DEVNULL}
    done = subprocess.run([*trained.program, "align", "-q"], stdout=writer, stderr=subprocess.PIPE, **options)
    os.close(writer)
    assert done.stderr == b""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_training_leaves_nothing(cli, stop):
    command = [*cli.program, "train", *EXAMPLE_SIDES, "--steps", "100000", "-o", "links"]
    options = {"cwd": cli.folder, "env": cli.environment, "stderr": subprocess.PIPE, "text": True}
    # A shell that starts the tests in the background has them ignore SIGINT.
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL), **options
    ) as process:
        next(line for line in process.stderr if "VAE" in line)
        process.send_signal(stop)
        assert process.stderr.read().strip() == "vaealign: error: interrupted"
    # A slow machine may have reached its first checkpoint.
    assert process.returncode == 1
    assert {path.name for path in cli.folder.rglob("*")} in (set(), {"vaealign.model", CHECKPOINT})


def test_compiling_is_announced_once(trained, tmp_path):
    environment = trained.environment | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    runs = [trained.run("align", env=environment).stderr.count("compiling") for _ in range(2)]
    shutil.rmtree(tmp_path / "cache")
    assert runs == [1, 0]
