# SPDX-License-Identifier: GPL-2.0
"""Long work on a real terminal. A record in a named pipe makes it last as long as a test likes."""

import fcntl
import os
import pty
import re
import select
import signal
import subprocess
import time
import tty
from contextlib import contextmanager

import pytest

from recording import history, record, save

ERASE = "\r\033[K"
LINE = rf"{re.escape(ERASE)}\033\[\?7l([^\033]*)\033\[\?7h"


class Terminal:
    def __init__(self):
        self.ours, self.theirs = pty.openpty()
        tty.setraw(self.theirs)
        self.text = ""

    def read(self, seconds):
        while select.select([self.ours], [], [], seconds)[0]:
            self.text += os.read(self.ours, 65536).decode()
            seconds = 0
        return self.text

    def wait_for(self, pattern):
        end = time.monotonic() + 60
        while not re.search(pattern, self.read(1)):
            assert time.monotonic() < end, self.text


@pytest.fixture
def terminal():
    made = Terminal()
    yield made
    os.close(made.ours)
    os.close(made.theirs)


@pytest.fixture
def held(build_dir, home, terminal):
    """Runs pevctl, which waits for the file `slow` until the block ends. It then has a result."""
    history(home / "old", *range(1, 13))
    os.mkfifo(home / "slow")
    whole = save(home / "boot.tar", record(13)).read_bytes()

    @contextmanager
    def run(line, content=whole, stdout=subprocess.PIPE, stderr=terminal.theirs, term="xterm"):
        with subprocess.Popen([build_dir / "pevd/cli/pevctl", *line.split()], cwd=home,
                              env={"TERM": term, "PEVD_SETTINGS_ROOT": "."}, text=True,
                              stdout=stdout, stderr=stderr) as child:
            with open(home / "slow", "wb") as pipe:
                yield child
                pipe.write(content)
            child.result = child.communicate(timeout=60)

    return run


@pytest.mark.parametrize("line, what", [
    ("check ./slow --baseline old", "Checking the boots"),
    ("report ./slow --baseline old -o page.html", "Checking the boots"),
    ("diff boot.tar ./slow", "Comparing the boots"), ("top ./slow", "Ranking the samples"),
    ("profile ./slow", "Making the profile"), ("trace ./slow -o out", "Writing the trace")])
def test_long_work_says_what_it_does_and_leaves_no_trace(held, terminal, line, what):
    with held(line) as child:
        terminal.wait_for(rf"{what} \(\d+ s\)")

    assert child.returncode == 0 and "\033" not in child.result[0]
    assert re.match(rf"({LINE})+{re.escape(ERASE)}", terminal.read(0))
    assert "\033" not in terminal.text.rpartition(ERASE)[2]


def test_the_line_is_gone_before_the_answer_comes(held, terminal):
    with held("check ./slow --baseline old", stderr=subprocess.PIPE) as piped:
        pass
    with held("check ./slow --baseline old", stdout=terminal.theirs):
        terminal.wait_for(LINE)

    assert re.sub(LINE, "", terminal.read(0)) == ERASE + piped.result[0]


def test_an_error_gets_a_line_of_its_own(held, terminal):
    with held("check ./slow --baseline old", content=b"nonsense") as child:
        terminal.wait_for(LINE)

    assert child.returncode == 2
    assert re.sub(LINE, "", terminal.read(0)).startswith(f"{ERASE}pevctl: ")


def test_the_line_counts_the_records(build_dir, terminal, home):
    """Opening a file on which another process has a lease waits until that is given up."""
    sixth = history(home / "old", *range(1, 13))[5]
    usual = signal.signal(signal.SIGIO, signal.SIG_IGN)
    with open(sixth, "r+b") as file:
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        with subprocess.Popen([build_dir / "pevd/cli/pevctl", "check", home / "old"],
                              env={"PEVD_SETTINGS_ROOT": home}, stdout=subprocess.DEVNULL,
                              stderr=terminal.theirs) as child:
            try:
                terminal.wait_for(r"Reading the records: 5 of 12 \(\d+ s\)")
            finally:
                file.close()
                signal.signal(signal.SIGIO, usual)

    assert child.returncode == 0 and terminal.read(0).endswith(ERASE)


@pytest.mark.parametrize("more, options", [
    ("--json", {}), ("--format json", {}), ("", {"term": "dumb"}),
    ("", {"stderr": subprocess.PIPE})], ids=["json", "format", "dumb", "pipe"])
def test_there_is_none_in_a_pipe_or_beside_json(held, terminal, more, options):
    with held(f"check ./slow --baseline old {more}", **options) as child:
        time.sleep(1)

    assert child.returncode == 0 and not child.result[1] and terminal.read(0) == ""


def test_none_comes_in_the_first_half_second(held, terminal):
    start = time.monotonic()
    with held("top ./slow"):
        terminal.wait_for(LINE)
        assert time.monotonic() - start >= 0.5
