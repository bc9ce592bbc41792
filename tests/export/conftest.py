# SPDX-License-Identifier: GPL-2.0
import pytest

from exporting import Pevd


@pytest.fixture
def pevd(build_dir, tmp_path):
    return Pevd(build_dir, tmp_path / "root")
