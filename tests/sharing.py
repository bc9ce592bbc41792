# SPDX-License-Identifier: GPL-2.0
"""A plugin that lets a run hold one guest at a time, though many tests share one.

The tests of each shared guest run together, and the guest stops after the last of them.
"""

import functools

import pytest

SHARED = ("plain", "configured")

stoppers = {}


def is_vm_test(item):
    return item.path.parent.name == "vm"


def shared_by(item):
    if item and is_vm_test(item):
        return next((name for name in SHARED if name in item.fixturenames), None)
    return None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    ordered = iter(sorted(filter(is_vm_test, items),
                          key=lambda item: (*SHARED, None).index(shared_by(item))))
    items[:] = [next(ordered) if is_vm_test(item) else item for item in items]


@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup(fixturedef, request):
    if fixturedef.argname in SHARED and fixturedef.scope == "session":
        stoppers[fixturedef.argname] = functools.partial(fixturedef.finish, request)


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown(nextitem):
    for name in set(stoppers) - {shared_by(nextitem)}:
        stoppers.pop(name)()
