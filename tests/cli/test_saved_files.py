"""Files as users really save them give the clean file's result, in every command that reads text or links."""

import gzip
import io
import json
import lzma
import shlex
import subprocess
import sys
import unicodedata

import pytest

from tests.conftest import PAIRS, pharaoh
from vaealign import Decoding
from vaealign.cli.group import cli as group
from vaealign.corpus.vocabulary import fold

TEXT = [*PAIRS[:3], ("", ""), *PAIRS[3:14]]
# Each changes a text or links, as a string, into a file's bytes.
SAVED = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "no final newline": lambda text: text[:-1].encode(),
    "doubled spaces": lambda text: (" " + text.replace(" ", "  ").replace("\n", " \n")).encode(),
    "tab columns": lambda text: text.replace(" ||| ", "\t").encode(),
    "tight bars": lambda text: text.replace(" ||| ", "|||").encode(),
    "upper case": lambda text: text.upper().encode(),
    "NFD": lambda text: unicodedata.normalize("NFD", text).encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
}
# In braces are the inputs. A tuning is shown by the links that it leads to.
COMMANDS = [
    "train -i {bitext} --preset fast -m new -o -",
    "train -s {source} -t {target} --dictionary {glossary} --preset fast -m new -o -",
    "align -i {bitext}",
    "align -s {source} -t {target} --format jsonl",
    "align -i {bitext} --line-buffered --format giza --direction reverse",
    "tune -m copy -i {bitext} --set pull=0 && align -m copy -i {bitext} --decoder loglinear",
    "tune -m copy -i {bitext} --gold {gold}",
    "lexicon -i {bitext}",
    "lexicon -s {source} -t {target} --links {forward}",
    "show -i {bitext} --gold {gold}",
    "score {forward} --gold {gold} --reverse {reverse} -s {source} -t {target} --worst 3",
    "symmetrize {forward} {reverse}",
    "fast_align -i {bitext} -s",
    "atools -i {forward} -j {reverse} -c grow-diag",
]


@pytest.fixture(scope="module")
def inputs(fast, styled_gold):
    gold = [sorted(pair.sure) for pair in styled_gold[:14]]
    return {
        "bitext": "".join(f"{source} ||| {target}\n" if source else "\n" for source, target in TEXT),
        "source": "".join(f"{source}\n" for source, _ in TEXT),
        "target": "".join(f"{target}\n" for _, target in TEXT),
        "glossary": "bought ||| acheté\nsister ||| sœur\n",
        "gold": pharaoh([*gold[:3], [], *gold[3:]]),
        **{way: pharaoh(fast.align(TEXT, Decoding(direction=way))) for way in ("forward", "reverse")},
    }


@pytest.fixture
def clean(cli, fast, inputs):
    for name in ("vaealign.model", "copy"):
        fast.save(cli.folder / name)
    return {name: cli.write(name, text) for name, text in inputs.items()}


def comparable(output):
    """Tokens are printed as they were given, so they are folded here."""
    return [fold(line) for line in output.split("\n")]


@pytest.fixture
def in_process(cli, monkeypatch):
    """Starting a process for each of these runs would take minutes."""
    monkeypatch.chdir(cli.folder)
    monkeypatch.setattr("vaealign.cli.options.start_logging", lambda quiet: None)
    monkeypatch.setattr("vaealign.decoding.scorer.supervised._MOST_STEPS", 20)

    def run(command, paths):
        monkeypatch.setattr(sys, "stdout", io.StringIO())
        for part in command.format_map({name: shlex.quote(path) for name, path in paths.items()}).split("&&"):
            assert not group.main(shlex.split(part), standalone_mode=False)
        return comparable(sys.stdout.getvalue())

    return run


@pytest.mark.parametrize("command", COMMANDS)
def test_each_way_of_saving(cli, in_process, inputs, clean, command):
    expected = in_process(command, clean)
    assert len(expected) > 4
    for way, save in SAVED.items():
        paths = {name: cli.write(f"my {name} file", save(text)) for name, text in inputs.items()}
        assert in_process(command, paths) == expected, way


@pytest.mark.parametrize(
    "command", [command for command in COMMANDS if "--gold {gold}" not in command or "tune" not in command]
)
def test_process_substitution_in_the_c_locale(cli, in_process, clean, command):
    program = shlex.join(cli.program)
    script = f"{program} " + command.replace("&&", f"&& {program}").format_map(
        {n: f"<(cat {n})" for n in clean}
    )
    environment = cli.environment | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    done = subprocess.run(["bash", "-c", script], cwd=cli.folder, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert comparable(done.stdout.decode()) == in_process(command, clean)


def test_blank_lines_keep_their_place(in_process, clean):
    for command in (
        "align -i {bitext}",
        "align -i {bitext} --line-buffered",
        "fast_align -i {bitext}",
        "symmetrize {forward} {reverse}",
    ):
        assert [bool(line) for line in in_process(command, clean)[:-1]] == [
            bool(source) for source, _ in TEXT
        ]
    assert json.loads(in_process("align -i {bitext} --format jsonl", clean)[3])["links"] == []
