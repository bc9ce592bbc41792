# SPDX-License-Identifier: GPL-2.0
"""What -o does to the file that it names."""

import os
import stat

import pytest

from recording import NOBODY, history

BOTH = pytest.mark.parametrize("command", ["profile", "report"])
OWNER = (NOBODY, NOBODY) if os.geteuid() == 0 else (-1, -1)


@pytest.fixture
def write(pevctl, home):
    history(home / "d", 1)
    return lambda command, path, **options: pevctl.run(command, "-D", "d", "-o", path, **options)


def old_file(path, mode=0o644):
    path.parent.mkdir(exist_ok=True)
    path.write_text("old " * 1000)
    os.chown(path, *OWNER)
    path.chmod(mode)
    return path


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@BOTH
def test_a_failed_write_leaves_the_old_file_and_no_other(write, home, command):
    old = old_file(home / "out")
    done = write(command, old, before=["prlimit", "--fsize=20"])
    assert done.returncode == 2 and "Cannot write out: File too large" in done.stderr
    assert old.read_text() == "old " * 1000
    assert sorted(os.listdir(home)) == ["d", "out"]


def test_a_new_profile_is_private_and_an_old_one_keeps_its_mode(write, home):
    write("profile", "new")
    with open(old_file(home / "out")) as reader:
        write("profile", "out")
        assert reader.read() == "old " * 1000
    assert (home / "out").read_text() == (home / "new").read_text() == write("profile", "-").stdout
    assert (mode_of(home / "new"), mode_of(home / "out")) == (0o600, 0o644)


def test_a_file_that_is_read_only_is_not_replaced(write, home):
    old = old_file(home / "out", 0o444)
    assert "Permission denied" in write("profile", old).stderr
    assert old.read_text() == "old " * 1000


def test_a_writable_file_in_a_closed_folder_is_written_whole_or_not_at_all(write, home):
    old = old_file(home / "closed/out")
    old.parent.chmod(0o555)
    assert write("profile", old, before=["prlimit", "--fsize=20"]).returncode == 2
    assert old.read_text() == "old " * 1000
    assert write("profile", old).returncode == 0
    assert old.read_text() == write("profile", "-").stdout


@BOTH
@pytest.mark.parametrize("dangling", [False, True])
def test_a_link_stays_and_its_target_is_written(write, home, command, dangling):
    if not dangling:
        old_file(home / "target")
    (home / "link").symlink_to("target")
    assert write(command, "link").returncode == 0
    assert (home / "link").is_symlink()
    assert (home / "target").read_text() == write(command, "-").stdout


@BOTH
@pytest.mark.parametrize("path", ["/dev/stdout", "/dev/fd/1"])
def test_a_descriptor_is_written_where_it_stands(write, home, command, path):
    whole = write(command, "-").stdout
    assert write(command, path).stdout == whole

    log = old_file(home / "log")
    done = write(command, path, before=["sh", "-c", '{ "$@" && echo end; } >>log', "sh"])
    assert done.returncode == 0
    assert log.read_text() == "old " * 1000 + whole + "end\n"


def test_a_named_pipe_and_a_device_stay_what_they_are(write, home):
    os.mkfifo(home / "pipe")
    (home / "pipe").chmod(0o666)
    with open(os.open(home / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        assert write("profile", "pipe").returncode == 0
        assert pipe.read() == write("profile", "-").stdout
    assert "No space left" in write("profile", "/dev/full").stderr
