# SPDX-License-Identifier: GPL-2.0
"""Processes with mounts of their own, as in a container."""

import subprocess
from contextlib import contextmanager


@contextmanager
def contained(folder, script, *options):
    """The script runs in a tmpfs at `folder`, writes a byte when ready, and ends with stdin."""
    folder.mkdir(parents=True, exist_ok=True)
    command = ["unshare", "-Urm", *options, "sh", "-ec",
               f"mount -t tmpfs none {folder}; cd {folder}; {script}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.read(1)
        yield process.pid
