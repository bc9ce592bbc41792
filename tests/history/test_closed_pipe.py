# SPDX-License-Identifier: GPL-2.0
"""A reader that leaves early, as head does, is no error. A full disk is one."""

import os
import signal
import subprocess

import pytest

from recording import record, save

COMMANDS = [
    (["--help"], 0), (["blame", "./boot"], 0), (["profile", "--boot", "./boot"], 0),
    (["report", "./boot", "-o", "-"], 0), (["check", "--json", "./boot"], 3),
]


def run(pevctl, home, arguments, stdout, sigpipe=signal.SIG_DFL):
    save(home / "boot", record())
    done = subprocess.run([pevctl.path, *arguments], cwd=home, env=pevctl.env, stdout=stdout,
                          stderr=subprocess.PIPE, text=True,
                          preexec_fn=lambda: signal.signal(signal.SIGPIPE, sigpipe))
    return done.returncode, done.stderr


@pytest.mark.parametrize("arguments, status", COMMANDS)
def test_a_closed_pipe_is_quiet_even_if_sigpipe_is_ignored(pevctl, home, arguments, status):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        assert run(pevctl, home, arguments, pipe) == (-signal.SIGPIPE, "")
        assert run(pevctl, home, arguments, pipe, signal.SIG_IGN) == (status, "")


@pytest.mark.parametrize("arguments", [arguments for arguments, _ in COMMANDS])
def test_a_full_disk_is_an_error(pevctl, home, arguments):
    with open("/dev/full", "w") as full:
        status, message = run(pevctl, home, arguments, full)
    assert status == 2 and "No space left" in message
