# SPDX-License-Identifier: GPL-2.0
import json
import os
import subprocess

import pytest


class Root:
    """An empty root folder, and a pevctl that looks for its settings there."""

    def __init__(self, path, program):
        self.path, self.program = path, program

    def place(self, name):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, content, name="etc/pevd/pevd.conf"):
        path = self.place(name)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def run(self, *arguments):
        return subprocess.run([self.program, *arguments], capture_output=True, text=True,
                              timeout=60, env={**os.environ, "PEVD_SETTINGS_ROOT": str(self.path)})

    def check(self, *files):
        done = self.run("check-config", "--json", *files)
        result = json.loads(done.stdout)
        assert (done.returncode, result["valid"]) == ((2, False) if result["problems"]
                                                      else (0, True))
        return result

    def settings(self, *files):
        result = self.check(*files)
        assert result["problems"] == []
        return result["settings"]


@pytest.fixture
def root(build_dir, tmp_path):
    return Root(tmp_path, build_dir / "pevd/cli/pevctl")
