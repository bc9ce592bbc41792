# SPDX-License-Identifier: GPL-2.0
"""A plugin that lets a run hold one guest at a time, though many tests share one.

The tests of each guest in SHARED run together. Any fixture's guest stops after its last test.
"""

import functools

import pytest

SHARED = ("plain", "configured", "stock")
BOOTERS = {"boot", "boot_any", "boot_arm64"}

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
    if (fixturedef.scope != "function" and fixturedef.argname not in BOOTERS
            and BOOTERS.intersection(fixturedef.argnames)):
        stoppers[fixturedef.argname, request.node] = functools.partial(fixturedef.finish, request)


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown(item):
    later = item.session.items[item.session.items.index(item) + 1:]
    for name, scope in list(stoppers):
        if not any(name in test.fixturenames and scope in test.listchain() for test in later):
            stoppers.pop((name, scope))()
