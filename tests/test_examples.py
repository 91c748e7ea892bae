import os
import re
import runpy
import subprocess
import sys
from types import SimpleNamespace

import vaealign
from tests.conftest import EXAMPLE, PAIRS, ROOT
from vaealign.formats.alignments import read_links
from vaealign.symmetrize import symmetrize


def run(script, *arguments):
    program = [sys.executable] * script.endswith(".py") + [ROOT / "examples" / script, *arguments]
    # The shell scripts fall back on python3, which must be the one that runs the tests.
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONUTF8": "1", "PATH": path}
    done = subprocess.run(program, capture_output=True, encoding="utf-8", env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_main_example(tmp_path):
    printed = run("run.sh", tmp_path)
    rates = [float(rate) for rate in re.findall(r"AER +([\d.]+)%", printed)]
    assert len(rates) == 2 and max(rates) < 10
    assert "<i>Ma sœur</i> a acheté une voiture <b>rouge</b>." in printed
    assert '{"start":21,"end":34,"label":"VEHICLE"' in printed


def test_moses(tmp_path):
    run("moses.sh", root := tmp_path / "my system")
    forward = read_links(root / "giza.en-fr/en-fr.A3.final.gz")
    reverse = read_links(root / "giza.fr-en/fr-en.A3.final.gz", reverse=True)
    links = list(map(sorted, read_links(root / "model/aligned.grow-diag-final-and")))
    assert list(map(symmetrize, forward, reverse)) == links and len(links) == len(PAIRS)
    assert "\ncar voiture " in (root / "model/lex.f2e").read_text("utf-8")


def test_guided_alignment(tmp_path, fast):
    run("guided_alignment.py", *EXAMPLE.paths, tmp_path)
    sides = [(tmp_path / f"pieces.{side}").read_text("utf-8").splitlines() for side in ("source", "target")]
    expected = list(map(set, fast.align(vaealign.Corpus(zip(*sides), subwords="pieces"))))
    found = list(read_links(tmp_path / "pieces.align"))
    # SentencePiece turns a few rare characters into others, so the words are not quite the same.
    assert sum(map(set.__eq__, found, expected)) > 300 and len(found) == len(PAIRS)
    assert len(sides[0][0].split()) > len(PAIRS[0][0].split())


def test_the_class_for_opusfilter(monkeypatch):
    """OpusFilter has many dependencies, so its base class is stood in for."""

    class FilterABC:
        def decisions(self, pairs):
            return map(self.accept, self.score(pairs))

    monkeypatch.setitem(
        sys.modules, "opusfilter", SimpleNamespace(FilterABC=FilterABC, CLEAN_LOW="clean_low")
    )
    own = runpy.run_path(ROOT / "examples/opusfilter_vaealign.py")["VaealignFilter"]()
    text = [*PAIRS, copy := (PAIRS[0][0], PAIRS[0][0])]
    kept, dropped = list(own.filter(iter(text))), list(own.filterfalse(iter(text)))
    assert copy in dropped and len(kept) > 300 and sorted(kept + dropped) == sorted(text)
