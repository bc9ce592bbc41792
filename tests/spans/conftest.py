# SPDX-License-Identifier: GPL-2.0
import shutil
import subprocess

import pytest

from nights import describe, night
from recording import Program


@pytest.fixture(scope="session")
def minutes_tool(build_dir):
    def run(command, folder, *options, **more):
        """The folder is then open to all, as a copy is to whoever has been given it."""
        done = subprocess.run([build_dir / "tests/minutes/minutes-tool-fast", command, folder,
                               *options], text=True, check=True, stdout=subprocess.PIPE, **more)
        subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
        return done.stdout

    return run


@pytest.fixture(scope="session")
def stored_night(minutes_tool, tmp_path_factory):
    folder = tmp_path_factory.mktemp("night") / "history"
    minutes_tool("write", folder, input=describe(night()))
    return folder


@pytest.fixture
def home(tmp_path, stored_night):
    """The folder that pevctl runs in. Its `copy` is as one of /var/lib/pevd."""
    tmp_path.chmod(0o777)
    shutil.copytree(stored_night, tmp_path / "copy/history")
    return tmp_path


@pytest.fixture
def pevctl(build_dir, home):
    return Program(build_dir / "pevd/cli/pevctl", home)


@pytest.fixture
def store(minutes_tool, home):
    """Makes the folder `own` of these minutes."""
    return lambda history: minutes_tool("write", home / "own", input=describe(history))
