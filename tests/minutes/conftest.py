# SPDX-License-Identifier: GPL-2.0
import pytest

from folders import Folder


@pytest.fixture
def folder(build_dir, tmp_path):
    return Folder(build_dir, tmp_path / "history")
