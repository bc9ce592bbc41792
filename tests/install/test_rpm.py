# SPDX-License-Identifier: GPL-2.0
"""rpm/pevd.spec, built and linted with Debian's rpm. Nothing is installed."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from pevdev import apt, package, packages, paths, proc

HERE = Path(__file__).parent
SPEC = paths.CHECKOUT / "rpm/pevd.spec"
VERSION = re.search(r"\bversion: '(.*)'", (paths.CHECKOUT / "meson.build").read_text())[1]


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    """rpmbuild's folder, after a build."""
    apt.install([*packages.PRODUCT, *packages.RPM_TEST])
    top = tmp_path_factory.mktemp("rpmbuild")
    package.copy_checkout(top / f"pevd-{VERSION}")
    (top / "SOURCES").mkdir()
    proc.output(["tar", "-caf", f"SOURCES/pevd-{VERSION}.tar.xz", f"pevd-{VERSION}"], cwd=top,
                env={"XZ_OPT": "-0"})
    # Debian's packages are not in rpm's database, so it cannot check what the build needs.
    proc.output(["rpmbuild", "-ba", "--nodeps", "--noclean", f"--load={HERE}/fedora.macros",
                 f"--define=_topdir {top}", f"--define=_dbpath {top}/db", SPEC])
    return top


def files_in(rpm):
    """Without folders, and without what rpm adds of its own accord."""
    rows = proc.output(["rpm", "-qp", "--queryformat", "[%{FILEMODES:perms} %{FILENAMES}\n]", rpm])
    return {name for mode, name in map(str.split, rows.splitlines()) if mode[0] != "d"
            and not re.match(r"/usr/(share/doc|share/licenses|lib/\.build-id)/", name)}


def test_rpmlint_finds_nothing(top):
    result = subprocess.run(
        ["rpmlint", "--strict", "--config", HERE / "fedora-rpmlint.toml",
         "--rpmlintrc", SPEC.with_suffix(".rpmlintrc"), *top.glob("*RPMS/**/*.rpm")],
        capture_output=True, text=True, check=False)
    assert "3 packages and 0 specfiles checked; 0 errors" in result.stdout, result.stdout
    assert result.returncode == 0


def test_the_packages_hold_what_meson_installs(top, tmp_path):
    build, = top.glob("BUILD/**/meson-info")
    proc.output(["meson", "install", "-C", build.parent, "--no-rebuild", "--destdir", tmp_path])
    installed = {f"/{path.relative_to(tmp_path)}" for path in tmp_path.rglob("*")
                 if path.is_symlink() or path.is_file()}
    # Fedora has no initramfs-tools, looks for zsh's completion elsewhere, and compresses man pages.
    expected = {re.sub(r"(/man\d/.*)", r"\1.gz", name)
                .replace("vendor-completions", "site-functions")
                for name in installed if "/initramfs-tools/" not in name}

    first, second = map(files_in, top.glob("RPMS/*/*.rpm"))
    assert (first | second, first & second) == (expected, set())


def test_the_spec_asks_for_each_library_that_meson_looks_for(top):
    found, = top.glob("BUILD/**/meson-info/intro-dependencies.json")
    assert set(re.findall(r"^BuildRequires: +pkgconfig\((.*)\)", SPEC.read_text(), re.M)) == {
        library["name"] for library in json.loads(found.read_text())} - {"threads"}  # in libc
