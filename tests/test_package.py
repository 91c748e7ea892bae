"""What ships beside the code, and what start-up may import."""

import re
import subprocess

import click
import pytest

from tests.conftest import EXAMPLE_GOLD, EXAMPLE_SIDES, ROOT
from vaealign.cli.main import cli as group


def imported(cli, *arguments):
    log = cli.run(*arguments, env=cli.environment | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    modules = set(re.findall(r"\| +(\w+)$", log, re.MULTILINE))
    assert "click" in modules
    return modules


def test_light_commands_import_nothing_heavy(cli):
    links = cli.write("links", "0-0\n" * 40)
    for arguments in (["--help"], ["score", "--gold", EXAMPLE_GOLD, links], ["symmetrize", links, links]):
        assert not imported(cli, *arguments) & {"numpy", "numba", "torch"}


def test_fast_does_not_import_torch(cli, taught):
    modules = imported(cli, "train", *EXAMPLE_SIDES, "--preset", "fast") | imported(cli, "align")
    modules |= imported(cli, "tune")
    taught.save(cli.folder / "vaealign.model")
    assert "torch" not in modules | imported(cli, "align")


@pytest.mark.parametrize("name", group.commands)
def test_man_pages_follow_the_help(name):
    page = (ROOT / f"man/vaealign-{name}.1").read_text().replace("\\-", "-")
    options = [option for option in group.commands[name].params if isinstance(option, click.Option)]
    assert "\n'" not in page, "roff drops a line that starts with a quote"
    assert page.count("\n.TP\n") == len(options), "run man/generate.py"
    for option in options:
        assert option.opts[-1] in page and option.help in page, "run man/generate.py"


def test_the_example_script(tmp_path):
    done = subprocess.run([ROOT / "examples/run.sh", tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    rates = [float(rate) for rate in re.findall(r"AER +([\d.]+)%", done.stdout)]
    assert len(rates) == 2 and max(rates) < 10


def test_the_api_page_runs(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text("utf-8"), re.DOTALL)
    exec(code, names := {})
    assert len(names["forward"]) == 2


def test_ci_runs_the_readme_test_command():
    assert (ROOT / ".ci/run").read_text().splitlines()[-1] in (ROOT / "README.md").read_text()
