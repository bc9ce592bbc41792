# SPDX-License-Identifier: GPL-2.0
import pytest

from pevdev import apt, package, packages


@pytest.fixture(scope="session")
def release(in_view):
    """The folder that ./dev package copies from."""
    in_view(lambda: apt.install(packages.INSTALL_TEST))
    return in_view(package.release)
