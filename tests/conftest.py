import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest
import torch
from hypothesis import settings

import vaealign
from vaealign import metrics
from vaealign.formats.gold import read_gold
from vaealign.links import Gold
from vaealign.runtime.lazy import LazyKernel

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)  # more are slower on tiny tensors, and stall on a busy machine

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = vaealign.Files(ROOT / "examples/corpus.en", ROOT / "examples/corpus.fr")
EXAMPLE_SIDES = ["-s", EXAMPLE.source, "-t", EXAMPLE.target]
EXAMPLE_GOLD = ROOT / "examples/gold.align"
PAIRS = list(EXAMPLE)
TOY_POSITIONS = 24


def missing(reason):
    """CI has everything."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        missing("needs the benchmark data in ../shared")
    return folder


@pytest.fixture(scope="module", params=["interpreted", "compiled"])
def tier(request):
    """Runs a test with each form of the lazy kernels."""
    with pytest.MonkeyPatch.context() as patch:
        compiled = request.param == "compiled"
        patch.setattr(LazyKernel, "__call__", lambda self, *arguments: self.choose(compiled)(*arguments))
        yield


class RealSet(NamedTuple):
    pairs: list  # the test pairs come first
    gold: list

    def error(self, aligner):
        """The test AER, in percent."""
        return 100 * metrics.score(aligner.align(self.pairs[: len(self.gold)]), self.gold).aer


@pytest.fixture(scope="session")
def real(shared, tmp_path_factory):
    """A benchmark set, by its name and its number of training pairs."""

    @cache
    def unpack(name, pairs):
        folder = tmp_path_factory.mktemp(name)
        subprocess.run(
            [sys.executable, shared / "data/unpack", name, folder, "--pairs", str(pairs)], check=True
        )
        text = vaealign.Files(folder / "corpus.src", folder / "corpus.tgt")
        return RealSet(list(text), read_gold(folder / "test.gold"))

    return unpack


@pytest.fixture(scope="session")
def spanish(real):
    return real("en-es", 3000)


@pytest.fixture(scope="session")
def spanish_fast(spanish):
    return vaealign.train(spanish.pairs, "fast")


@pytest.fixture(scope="session")
def spanish_standard(spanish):
    return vaealign.train(spanish.pairs, device="cpu")


@pytest.fixture(scope="session")
def fast():
    return vaealign.train(EXAMPLE, "fast")


@pytest.fixture(scope="session")
def standard():
    return vaealign.train(EXAMPLE, steps=100, device="cpu")


@pytest.fixture(scope="session")
def styled_gold(fast):
    """A convention that no text shows: a sentence's last word also links to the other's full stop."""
    found = (
        {*links, (len(source.split()) - 2, len(target.split()) - 1)}
        for links, (source, target) in zip(fast.align(PAIRS), PAIRS)
    )
    return [Gold(links, links) for links in found]


@pytest.fixture(scope="session")
def taught(fast, styled_gold):
    """`fast`, tuned on the first 50 pairs of that gold."""
    aligner, estimate = vaealign.tune_on_gold(fast, PAIRS[:50], styled_gold[:50])
    assert estimate.kept
    return aligner


@pytest.fixture(params=["fast", "standard"])
def aligner(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """The folder of an untrained BERT that has the example's words, and spells any other."""
    import transformers  # slow, and most tests need none

    folder, letters = tmp_path_factory.mktemp("toy"), "abcdefghijklmnopqrstuvwxyz0123456789"
    words = sorted({word for pair in PAIRS for side in pair for word in side.split()} | set(letters))
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *(f"##{letter}" for letter in letters)]
    (folder / "vocab.txt").write_text("\n".join(pieces), "utf-8")
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 32, "num_hidden_layers": 4}
    config = transformers.BertConfig(vocab_size=len(pieces), max_position_embeddings=TOY_POSITIONS, **sizes)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = transformers.BertModel(config)
    network.embeddings.position_embeddings.weight.data *= 0.1  # so that a word is much the same anywhere
    network.save_pretrained(folder)
    return folder


@pytest.fixture
def torch_threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


class Command:
    """The command line, in a real process and an empty folder."""

    def __init__(self, folder):
        self.folder = folder
        self.program = [sys.executable, "-m", "vaealign"]
        self.environment = os.environ | {"PYTHONPATH": str(ROOT)}

    def run(self, *arguments, status=0, **options):
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        options = {"cwd": self.folder, "env": self.environment, "encoding": "utf-8", **options}
        done = subprocess.run([*self.program, *map(str, arguments)], capture_output=True, **options)
        assert done.returncode == status, done.stderr
        return done

    def __call__(self, *arguments, **options):
        return self.run(*arguments, **options).stdout

    def fails(self, *arguments, status=1, **options):
        """The error, which must be one line."""
        done = self.run(*arguments, "-q", status=status, **options)
        assert done.stderr.startswith("vaealign: error: ") and done.stderr.count("\n") == 1, done.stderr
        assert "internal error" not in done.stderr
        return done.stderr

    def write(self, name, content):
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name


@pytest.fixture
def cli(tmp_path):
    return Command(tmp_path)


def pharaoh(alignments):
    return "".join(" ".join(f"{i}-{j}" for i, j in links) + "\n" for links in alignments)


def stored(aligner, folder):
    aligner.save(folder)
    [weights] = folder.glob("*.safetensors")
    return weights.read_bytes()
