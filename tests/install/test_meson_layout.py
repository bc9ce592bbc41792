# SPDX-License-Identifier: GPL-2.0
"""Where meson installs for each prefix. The expected places are those that each reader searches."""

import json
import re

import pytest

from pevdev import paths, proc


def installed(tmp_path, *options):
    proc.output(["meson", "setup", *options, tmp_path, paths.CHECKOUT])
    return set(json.loads(proc.output(["meson", "introspect", "--installed", tmp_path])).values())


@pytest.mark.parametrize("prefix, policy, hooks", [
    ("/usr", "/usr/share/dbus-1", "/usr/share/initramfs-tools"),
    ("/usr/local", "/etc/dbus-1", "/etc/initramfs-tools"),
])
def test_files_land_where_their_readers_look(build_dir, tmp_path, prefix, policy, hooks):
    assert installed(tmp_path, f"--prefix={prefix}") >= {
        f"{prefix}/lib/systemd/system/pevd.service",
        f"{prefix}/lib/systemd/catalog/pevd.catalog",
        f"{prefix}/lib/pevd/pevd.conf",
        f"{prefix}/share/dbus-1/system-services/org.pevd.service",
        f"{prefix}/share/man/man8/pevd.8",
        f"{policy}/system.d/org.pevd.conf",
        f"{hooks}/hooks/pevd",
        "/usr/lib/dracut/modules.d/50pevd/module-setup.sh",
    }
    unit = (tmp_path / "units/pevd.service").read_text()
    assert f"ExecStart={prefix}/libexec/pevd/pevd\n" in unit


def test_nothing_leaves_another_prefix(build_dir, tmp_path):
    assert {path[:10] for path in installed(tmp_path, "--prefix=/opt/pevd")} == {"/opt/pevd/"}


def test_the_packages_version_is_mesons():
    version = re.search(r"\bversion: '(.*)'", (paths.CHECKOUT / "meson.build").read_text())[1]
    assert (paths.CHECKOUT / "debian/changelog").read_text().startswith(f"pevd ({version}) ")
