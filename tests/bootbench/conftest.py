# SPDX-License-Identifier: GPL-2.0
import pytest

from benching import Bench
from pevdev import product


@pytest.fixture(scope="session")
def installed(build_dir, tmp_path_factory):
    """The checkout as `meson install` lays it out."""
    root = tmp_path_factory.mktemp("installed")
    product.install(root)
    return root


@pytest.fixture
def bench(installed, tmp_path):
    return Bench(installed, tmp_path)
