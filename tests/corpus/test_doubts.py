import random
import subprocess
import sys

import pytest

from tests.conftest import PAIRS
from vaealign import Corpus, Files


def doubts(caplog, pairs, **options):
    caplog.clear()
    Corpus(pairs, **options).warn(set())
    return caplog.messages


def translations(count):
    lengths = random.Random(0).choices(range(3, 40), k=count)
    return [("a " * length, "b " * (length + line % 5)) for line, length in enumerate(lengths)]


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("我的姐姐买了一辆红色的汽车。", "target looks unsegmented"),
        ("พี่สาวของฉันซื้อรถสีแดง", "target looks unsegmented"),
        ("Oui, ma sœur a acheté une voiture.", "target looks untokenised, as in 'oui,'"),
        ("▁Ma ▁sœ ur ▁.", "target looks split into subwords"),
        ("Ma sœ@@ ur .", "target looks split into subwords"),
        ("我 的 姐姐 买 了 汽车 。", None),
        ("พี่สาว ของ ฉัน ซื้อ รถ", None),
        ("Mme. Roy , Dr. Li , etc. , sont là .", None),
    ],
)
def test_tokens(caplog, target, message):
    found = doubts(caplog, [("my sister .", target)] * 3)
    assert len(found) == bool(message) and all(message in doubt for doubt in found)


def test_joined_subwords_are_not_called_untokenised(caplog):
    assert not doubts(caplog, [("▁my ▁sis ter .", "▁ma ▁sœ ur .")] * 9, subwords="pieces")


def test_a_lost_line_is_placed(caplog):
    sources, targets = map(list, zip(*translations(20_000)))
    [doubt] = doubts(caplog, zip(sources, targets[:12_000] + targets[12_001:] + ["b"]))
    assert "not to be translations line by line from about line 12,0" in doubt
    [doubt] = doubts(caplog, zip(sources[:60], targets[1:]))
    assert "line by line, as" in doubt


def test_sound_text_raises_no_doubt(caplog):
    pairs, chance = translations(5000), random.Random(1)
    noisy = [
        (source, chance.choice(pairs)[1] if chance.random() < 0.3 else target) for source, target in pairs
    ]
    bad_stretch = [(source, "b " * chance.randint(3, 40)) for source, _ in pairs[:900]]
    for text in (PAIRS, noisy, sorted(pairs, key=lambda pair: len(pair[0])), bad_stretch + pairs):
        assert not doubts(caplog, text)


@pytest.mark.parametrize("name", ["en-cs", "en-ja", "en-zh"])
def test_real_text(caplog, shared, tmp_path, name):
    subprocess.run([sys.executable, shared / "data/unpack", name, tmp_path, "--pairs", "3000"], check=True)
    sources, targets = zip(*Files(tmp_path / "corpus.src", tmp_path / "corpus.tgt"))
    assert not doubts(caplog, zip(sources, targets))
    assert "line by line" in doubts(caplog, zip(sources, targets[1:]))[0]
    if name != "en-cs":
        assert "unsegmented" in doubts(caplog, zip(sources, (line.replace(" ", "") for line in targets)))[0]
