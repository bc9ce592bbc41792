# SPDX-License-Identifier: GPL-2.0
"""Debian's own servers, run on the host's loopback for as long as a test needs them."""

import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager

from pevdev import apt, cache, packages, proc


def unpacked():
    """The folder with the programs of packages.TEST_SERVERS."""
    def unpack(out):
        proc.run(["apt-get", "download", "-q", *packages.TEST_SERVERS], cwd=out)
        for deb in list(out.glob("*.deb")):
            proc.run(["dpkg-deb", "--extract", deb, out])
            deb.unlink()

    versions = (apt.candidate_field(name, "Version") for name in packages.TEST_SERVERS)
    return cache.artefact("servers", cache.key(*versions), unpack, keep=1) / "usr/bin"


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


@contextmanager
def serving(address, *command):
    """Its output is shown if the test fails."""
    host, port = address.split(":")
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 60
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex((host, int(port))) == 0:
                        break
                assert server.poll() is None and time.monotonic() < deadline, "it did not start"
                time.sleep(0.1)
            yield
        finally:
            server.terminate()


def get(url):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(url, timeout=30) as reply:
        return reply.read().decode()
