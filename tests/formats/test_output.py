import gzip
import stat

import pytest

from vaealign.formats.output import open_output


@pytest.mark.parametrize("name", ["out", "out.gz"])
def test_a_failure_leaves_the_old_file_and_no_other(tmp_path, name):
    (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt), open_output(tmp_path / name) as stream:
        stream.write("new")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "old"}


def test_a_replaced_file_keeps_its_mode_and_its_symlink(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    with open_output(tmp_path / "link") as stream:
        stream.write("new")
    assert (tmp_path / "real").read_text() == "new"
    assert stat.S_IMODE((tmp_path / "real").stat().st_mode) == 0o600


def test_an_open_descriptor_is_added_to_not_replaced(tmp_path):
    with open(tmp_path / "log", "a") as log:
        print("old", file=log, flush=True)
        with open_output(f"/dev/fd/{log.fileno()}") as stream:
            stream.write("new")
    assert (tmp_path / "log").read_text() == "old\nnew"


def test_the_name_chooses_compression(tmp_path):
    with open_output(tmp_path / "out.gz") as stream:
        stream.write("0-0\n")
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()) == b"0-0\n"
