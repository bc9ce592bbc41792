# SPDX-License-Identifier: GPL-2.0
"""Fixtures for every suite. docs/development.md shows how to use them."""

import functools
import os
import shutil
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from pevdev import guest, image, lasting, product, qemu, releases, splats
from pevdev.kernel import ARM64_FLAVOURS, FLAVOURS
from pevdev.ui import DevError

pytest_plugins = ["sharing"]


def pytest_addoption(parser):
    parser.addoption("--kernel", choices=FLAVOURS, default="patched",
                     help="the kernel that guests boot unless a test names one")
    parser.addoption("--release", choices=releases.GUESTS, default=releases.host(),
                     help="the release of Debian that guests boot unless a test names one")
    parser.addoption("--all", action="store_true", help="also run the tests marked slow")


def pytest_configure():
    os.umask(0o022)


def pytest_collection_modifyitems(config, items):
    if not config.getoption("all"):
        slow = [item for item in items if item.get_closest_marker("slow")]
        config.hook.pytest_deselected(items=slow)
        items[:] = [item for item in items if item not in slow]


def build_in_view(config, build):
    """Show the build's progress, which pytest would hide for minutes."""
    with config.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
        try:
            return build()
        except DevError as error:
            message = str(error)
    pytest.fail(message, pytrace=False)


@pytest.fixture(scope="session")
def in_view(pytestconfig):
    return functools.partial(build_in_view, pytestconfig)


@pytest.fixture(scope="session")
def build_dir(pytestconfig):
    """The meson build folder, up to date."""
    return build_in_view(pytestconfig, product.build)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or "chromium"
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                 "disable-background-networking", "disable-component-update",
                 "disable-smooth-scrolling", "window-size=1200,900",
                 f"user-data-dir={tmp_path_factory.mktemp('chromium')}"):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options) as driver:
        yield driver


def require_clean_kernel_log(running):
    dmesg = running.run("dmesg").stdout if running.alive else ""
    if report := splats.first(dmesg) or splats.first(running.console()):
        cause = guest.EMULATOR_FAULT if splats.is_emulators(report) else "the kernel reported a bug"
        pytest.fail(f"{cause}:\n{report}", pytrace=False)


@pytest.fixture(scope="session")
def boot_any(pytestconfig):
    """As `boot`, but nothing is built before a guest needs it."""
    default = pytestconfig.getoption("kernel")

    @functools.cache
    def build(kernel, setup):
        return build_in_view(pytestconfig, lambda: image.build(kernel, setup))

    def image_for(kernel, setup=image.Setup()):
        if not setup.release and kernel not in ARM64_FLAVOURS:
            setup = replace(setup, release=pytestconfig.getoption("release"))
        return build(kernel, setup)

    def optional_path(path):
        return None if path is None else Path(path).resolve()

    @contextmanager
    def boot(cpus=2, append="", overlay=None, initrd_overlay=None, kernel=None, qemu_args=(),
             share=None, icount=False, record=False, initramfs="dracut", bus="dbus-daemon",
             extra=(), again=None, wait=guest.Guest.wait_for_boot, release=None,
             kernel_package=None):
        if not record:  # It takes seconds under emulation.
            append += " systemd.mask=pevd-record.service"
        machine = qemu.Machine(kernel=kernel or default, cpus=cpus, append=append,
                               setup=image.Setup(initramfs, bus, tuple(extra), release=release,
                                                 kernel_package=kernel_package),
                               overlay=optional_path(overlay),
                               initrd_overlay=optional_path(initrd_overlay),
                               share=optional_path(share), icount=icount, qemu_args=qemu_args)
        start = again.boot if again else guest.boot
        with start(machine, image_for(machine.kernel, machine.setup), wait) as running:
            try:
                yield running
            finally:
                # Also after a failure, which the kernel's report may explain.
                if running.alive or not again:
                    require_clean_kernel_log(running)

    def keep(overlay=None, kernel=None, initramfs="dracut", bus="dbus-daemon", extra=(),
             release=None):
        """`with boot.lasting() as machine:`, and then `boot(again=machine)` for each boot."""
        setup = image.Setup(initramfs, bus, tuple(extra), release=release)
        return lasting.create(image_for(kernel or default, setup), optional_path(overlay))

    boot.image_for = image_for
    boot.lasting = keep
    return boot


@pytest.fixture(scope="session")
def boot(pytestconfig, boot_any):
    """`with boot(...) as guest:` gives a fresh guest whose boot has finished."""
    # Here, so that a broken build is tried once and not for each test.
    boot_any.image_for(pytestconfig.getoption("kernel"), image.Setup())
    return boot_any
