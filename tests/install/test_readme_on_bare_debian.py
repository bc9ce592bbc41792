# SPDX-License-Identifier: GPL-2.0
"""The README's commands, as they stand there, on a Debian that has never seen pevd.

The guest has Debian's kernel, initramfs-tools, and a folder in place of Debian's mirror. The
commands that only fetch and compile run natively in its root, before it boots: emulated, they take
over ten times as long.
"""

import re
import shutil
import textwrap
from contextlib import contextmanager

import pytest

from installing import failed_units, snapshot, write
from pevdev import debian, guest, image, kernel, package, paths, proc, qemu, source

# Python is for ./dev's agent.
BARE = ["apt", "dbus", "initramfs-tools", "kmod", "mount", "python3-minimal", "systemd-sysv",
        "udev"]
URL = "file:///srv/pevd.git"

SECTION = (paths.CHECKOUT / "README.md").read_text().split("\n## Install\n")[1].split("\n## ")[0]
FROM_PACKAGE, FROM_SOURCE, ASK = map(textwrap.dedent, re.findall(r"(?m)(?:^    .*\n)+", SECTION))
GET_DEPENDENCIES, BUILD, INSTALL = re.split(r"(?m)^(?=git clone|meson install)", FROM_SOURCE)


@pytest.fixture(scope="module")
def linux(in_view):
    return in_view(lambda: kernel.get("stock"))


@pytest.fixture(scope="module")
def base(in_view, pytestconfig):
    return in_view(lambda: debian.root(pytestconfig.getoption("release"), BARE, "debian-bare"))


def make_root(root, base, linux, on_mirror):
    image.make_root(base, linux, root)
    release = linux.modules.name
    shutil.copy(linux.image, root / f"boot/vmlinuz-{release}")
    shutil.copy(linux.folder / f"boot/config-{release}", root / "boot")
    write(root / f"boot/initrd.img-{release}", "")

    mirror = root / "srv/mirror"
    mirror.mkdir()
    for number, deb in enumerate(debian.download(base, on_mirror)):
        (mirror / f"{number}.deb").hardlink_to(deb)
    write(mirror / "Packages", proc.output(["dpkg-scanpackages", "."], cwd=mirror))
    write(root / "etc/apt/sources.list", "deb [trusted=yes] file:/srv/mirror ./\n")
    write(root / "etc/apt/apt.conf.d/dev", 'APT::Sandbox::User "root";\n')
    return root


@contextmanager
def booted(root, linux):
    image.finish(root, linux, "initramfs-tools", "4G")
    with guest.boot(qemu.Machine(kernel="stock"), image.Image(linux, root.parent)) as running:
        yield running


def assert_works(running, asked):
    assert asked.stdout.startswith("a{sv} ")
    now = snapshot(running)
    assert now["Mode"] == "stock"
    assert 0 < now["Counts"]["sched_switch"] < snapshot(running)["Counts"]["sched_switch"]
    assert now["BootId"] == running.run("tr -d '\\n-' </proc/sys/kernel/random/boot_id").stdout
    assert failed_units(running) == []
    listing = running.run("lsinitramfs /boot/initrd.img-*", timeout=300).stdout.split()
    assert "scripts/init-top/pevd" in listing
    assert any(name.endswith("libexec/pevd/pevd") for name in listing)
    assert "pevd" in running.run("journalctl --dump-catalog | grep -i pevd").stdout


def test_the_package_gives_a_snapshot(release, base, linux):
    deb, = release.glob("pevd_*.deb")
    with qemu.scratch_folder() as scratch:
        root = make_root(scratch / "root", base, linux, [str(deb)])
        shutil.copy(deb, root / "root")
        with booted(root, linux) as running:
            running.run(FROM_PACKAGE, timeout=1200)
            assert running.run("systemctl is-active pevd").stdout == "active\n"
            assert_works(running, running.run(ASK))


@pytest.fixture(scope="module")
def builder(base, linux):
    """A root with the dependencies, and a repository to clone."""
    names = GET_DEPENDENCIES.split("--no-install-recommends")[1].replace("\\", "").split()
    with qemu.scratch_folder() as scratch:
        root = make_root(scratch / "root", base, linux, names)
        debian.run(root, scratch, ["bash", "-ec", GET_DEPENDENCIES])
        package.copy_checkout(scratch / "work")
        for command in (["init"], ["add", "--all"], ["commit", "-m", "pevd"],
                        ["clone", "--bare", ".", root / "srv/pevd.git"]):
            proc.output(["git", *command], cwd=scratch / "work", env=source.PLAIN_GIT)
        yield root


def test_meson_dist_makes_a_tarball_that_builds_and_installs(builder, tmp_path):
    debian.run(builder, tmp_path, ["bash", "-ec", f"""
        cd /mnt; git clone {URL} pevd; cd pevd
        export CFLAGS=-O0; meson setup build; meson dist -C build"""])
    tarball, = tmp_path.glob("pevd/build/meson-dist/pevd-*.tar.xz")
    assert "kernel-patches/0001-" in proc.output(["tar", "-tf", tarball])


def test_a_clone_gives_a_snapshot(builder, linux, tmp_path):
    debian.run(builder, tmp_path, ["bash", "-ec", f"cd /root; URL={URL}\n{BUILD}"])
    with booted(builder, linux) as running:
        running.run(f"cd pevd\n{INSTALL}", timeout=1200)
        assert running.run("command -v pevctl").stdout == "/usr/local/bin/pevctl\n"
        assert_works(running, running.run(ASK))
