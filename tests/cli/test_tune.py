import gzip
import json

import pytest

import vaealign
from tests.conftest import EXAMPLE_SIDES, PAIRS, pharaoh
from vaealign import Decoding

GOLD = ["--gold", "gold", "-s", "src", "-t", "tgt"]


@pytest.fixture
def folder(cli, fast, styled_gold):
    """With the `fast` model, and 50 pairs with their gold."""
    fast.save(cli.folder / "vaealign.model")
    for name, side in zip(("src", "tgt"), zip(*PAIRS[:50])):
        cli.write(name, "\n".join(side) + "\n")
    cli.write("gold", pharaoh(sorted(pair.sure) for pair in styled_gold[:50]))
    return cli.folder


def model_files(folder):
    return {path.name: path.read_bytes() for path in (folder / "vaealign.model").iterdir()}


def test_tuning_without_gold(cli, folder, fast):
    untuned = cli("align", "--decoder", "loglinear")
    assert untuned == pharaoh(fast.align(PAIRS, Decoding("loglinear")))
    done = cli.run("tune", "--noise", "delete", "--set", "pull=0")
    assert done.stdout == "" and "align --decoder loglinear" in done.stderr
    assert cli("align", "--decoder", "loglinear") != untuned
    assert cli("align") == pharaoh(fast.align(PAIRS))


def test_tuning_on_gold_and_its_protection(cli, folder, fast, taught):
    assert "cross-validated" in cli("tune", *GOLD)
    assert cli("align") == pharaoh(taught.align(PAIRS))
    assert cli("align", "--decoder", "posterior") == pharaoh(
        fast.align(PAIRS, vaealign.Decoding("posterior"))
    )
    assert "tuning on gold is not used" in cli.run("align", "--direction", "forward", "-q").stderr
    before = model_files(folder)
    for command in (["tune"], ["train", *EXAMPLE_SIDES, "--preset", "fast"]):
        taught.save(folder / "vaealign.model")
        assert "--force" in cli.fails(*command) and model_files(folder) == before
        cli(*command, "--force")
        assert cli("align") == pharaoh(fast.align(PAIRS))


def test_gold_as_users_save_it(cli, folder, taught, styled_gold):
    lines = (" ".join(f"{j + 1}-{i + 1}" for i, j in pair.sure) for pair in styled_gold[:50])
    cli.write("my gold.gz", gzip.compress(("\ufeff" + "\r\n".join(lines)).encode()))
    text = "".join(f"{source.upper()}|||{target}\r\n" for source, target in PAIRS[:50])
    assert json.loads(cli("tune", "-g", "my gold.gz", "-i", "-", "--swap", "--json", input=text))["kept"]
    assert cli("align") == pharaoh(taught.align(PAIRS))


def test_a_tuning_that_gains_nothing_changes_nothing(cli, folder, fast):
    cli.write("gold", pharaoh(fast.align(PAIRS[:50])))
    before, done = model_files(folder), cli.run("tune", *GOLD, "--json", "-q")
    assert json.loads(done.stdout).items() >= {"pairs": 50, "untuned_aer": 0, "kept": False}.items()
    assert "stays as it was" in done.stderr and model_files(folder) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda lines: [*lines[:6], "0-0 40-1", *lines[7:]], "gold, for line 7: link 40-1"),
        (lambda lines: [*lines[:6], "0-0 one", *lines[7:]], "gold, line 7: 'one' is not a link"),
        (lambda lines: lines[:-1], "gold for 49 lines but src and tgt has 50"),
        (lambda lines: lines[:9] + [""] * 41, "links for 9 different pairs"),
    ],
)
def test_gold_that_does_not_fit_leaves_the_model(cli, folder, change, message):
    cli.write("gold", "\n".join(change((folder / "gold").read_text().splitlines())) + "\n")
    before = model_files(folder)
    assert message in cli.fails("tune", *GOLD) and model_files(folder) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tune", "--gold", "gold"], "--gold needs its text"),
        (["tune", *GOLD, "--noise", "delete"], "--noise cannot go with --gold"),
        (["tune", *GOLD, "--force"], "--force cannot go with --gold"),
        (["tune", "--json"], "--json needs --gold"),
        (["tune", "--set", "sampler=best"], "must be one of top-n"),
        (["tune", "--set", "noise=delete"], "has its own option"),
        (["tune", "--swap"], "cannot change how the training corpus is read"),
        (["align", "--decoder", "loglinear", "--threshold", "0.3"], "--decoder loglinear"),
        (["align", "--decoder", "loglinear", "--direction", "forward"], "no directions"),
        (["align", "--decoder", "loglinear", "-c", "union"], "no directions"),
    ],
)
def test_options_that_cannot_apply(cli, folder, arguments, message):
    assert message in cli.fails(*arguments, status=2)
