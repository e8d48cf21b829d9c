"""A file is written whole or not at all."""

import pytest

from bvd._files import writing


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")

    def fail():
        with writing(path) as file:
            file.write(b"new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_link_and_its_files_mode_are_kept(tmp_path):
    path, link = tmp_path / ("é" * 120), tmp_path / "link"
    path.touch(0o600)
    link.symlink_to(path)
    with writing(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), path.read_text(), path.stat().st_mode & 0o777) == (1, "new", 0o600)


def test_two_writers_in_one_process_do_not_mix(tmp_path):
    with writing(tmp_path / "file") as last, writing(tmp_path / "file") as first:
        last.write(b"last")
        first.write(b"the first")
    assert (tmp_path / "file").read_text() == "last"
