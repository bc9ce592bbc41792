# SPDX-License-Identifier: GPL-2.0
"""A guest that never gets to its root, and the shell that its initramfs opens on the console."""

import re
import socket
import subprocess
import time
from contextlib import contextmanager

from pevdev import guest, proc, qemu


class Shell:
    def __init__(self, link):
        self.link = link
        self.seen = ""

    def look_for(self, pattern, seconds):
        start, deadline = len(self.seen), time.monotonic() + seconds
        while not (match := re.search(pattern, self.seen[start:], re.DOTALL)):
            self.link.settimeout(max(deadline - time.monotonic(), 0.001))
            try:
                data = self.link.recv(65536)
            except TimeoutError:
                break
            assert data, f"the guest stopped:\n{self.seen[-5000:]}"
            self.seen += data.decode(errors="replace").replace("\r", "")
        return match

    def expect(self, pattern, seconds):
        match = self.look_for(pattern, seconds)
        assert match, f"the console never showed {pattern}:\n{self.seen[-5000:]}"
        return match

    def open(self):
        self.expect(r"Press Enter for maintenance|\(initramfs\) |:/\S*# ", guest.BOOT_SECONDS)
        # sulogin throws away what is typed too soon.
        for _ in range(20):
            self.link.sendall(b"echo rea\\dy\n")
            if self.look_for("ready", 2):
                break
        self.run("echo 1 >/proc/sys/kernel/printk")

    def run(self, command):
        """Returns the exit status, and stdout with stderr."""
        self.link.sendall(f"{command} >/said 2>&1; s=$?; echo \\[[; cat /said; echo $s]\\]\n"
                          .encode())
        match = self.expect(r"\[\[\n(.*?)(\d+)\]\]\n", 120)
        return int(match[2]), match[1]

    def output(self, command):
        status, text = self.run(command)
        assert status == 0, text
        return text


@contextmanager
def emergency_shell(machine, image):
    ours, theirs = socket.socketpair()
    with ours, theirs, qemu.scratch_folder() as scratch:
        command = qemu.command(machine, image, scratch, [
            "-chardev", f"socket,id=console,fd={theirs.fileno()}", "-serial", "chardev:console"])
        with subprocess.Popen(command, env=proc.environment(), stdin=subprocess.DEVNULL,
                              pass_fds=[theirs.fileno()]) as process:
            try:
                theirs.close()
                shell = Shell(ours)
                shell.open()
                yield shell
            finally:
                process.kill()
