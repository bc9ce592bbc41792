# SPDX-License-Identifier: GPL-2.0
import pytest

from recording import Program


@pytest.fixture
def home(tmp_path):
    """The folder that the programs run in, and may write to."""
    tmp_path.chmod(0o777)
    return tmp_path


@pytest.fixture
def pevctl(build_dir, home):
    return Program(build_dir / "pevd/cli/pevctl", home)


@pytest.fixture
def tool(build_dir, home):
    return Program(build_dir / "tests/history/record-tool", home)
