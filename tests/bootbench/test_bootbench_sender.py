# SPDX-License-Identifier: GPL-2.0
"""The guest's side, with a pseudo-terminal for a serial port."""

import os
import pty
import subprocess
from contextlib import suppress

import pytest

from benching import EVERY_BYTE, message

SENDER = "usr/libexec/pevd/pevd-bootbench-send"


def sent(installed, *command):
    host, port = pty.openpty()
    data = b""
    # Its stdin keeps the port open, so that reading ends when it does.
    with subprocess.Popen([installed / SENDER, os.ttyname(port), *command], stdin=port) as sender:
        os.close(port)
        with open(host, "rb", buffering=0) as file, suppress(OSError):
            while more := file.read(65536):
                data += more
    assert sender.returncode == 0
    return data


def test_every_byte_of_a_large_record_crosses_the_port_unchanged(installed, tmp_path):
    (tmp_path / "record").write_bytes(EVERY_BYTE * 4096)

    assert sent(installed, "/bin/cat", tmp_path / "record") == \
        message("hello") + message("stderr") + message("record", EVERY_BYTE * 4096)


@pytest.mark.parametrize("command, stderr, ending", [
    (["/bin/sh", "-c", "echo half; echo why >&2; exit 2"], b"why\n", b"/bin/sh exited with 2"),
    (["/bin/sh", "-c", "echo half; kill -9 $$"], b"", b"/bin/sh was killed by signal 9"),
    (["/nowhere"], b"", b"/nowhere could not be run: No such file or directory"),
], ids=["fails", "killed", "missing"])
def test_a_program_that_fails_sends_its_errors_and_no_record(installed, command, stderr, ending):
    assert sent(installed, *command) == \
        message("hello") + message("stderr", stderr) + message("failed", ending)


def test_a_file_that_is_no_serial_port_is_named_and_left_alone(installed, tmp_path):
    (tmp_path / "file").write_text("kept")

    done = subprocess.run([installed / SENDER, tmp_path / "file", "/bin/true"],
                          capture_output=True, text=True)

    assert done.returncode == 1 and (tmp_path / "file").read_text() == "kept"
    assert done.stderr.startswith(
        f"pevd-bootbench-send: Cannot send over the serial port {tmp_path}/file: ")


def test_the_unit_is_installed_and_not_enabled(installed):
    assert list(installed.rglob("pevd-bootbench.service")) == \
        [installed / "usr/lib/systemd/system/pevd-bootbench.service"]
