# SPDX-License-Identifier: GPL-2.0
"""Debian for arm64, made without booting it and without a binfmt handler on the host.

The packages are only unpacked, and what little their scripts would do for a guest is done here.
The tree is the guest's root and the cross compiler's sysroot at once.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from . import apt, cache, debian, packages, proc, releases
from .ui import say

TRIPLET = "aarch64-linux-gnu"
DRACUT_MODULES = "base dracut-systemd fs-lib pevd rootfs-block systemd systemd-initrd udev-rules"
DRIVERS = ["virtio_mmio", "virtio_blk", "ext4", "crc32c_generic"]
# With --sysroot, dracut 059 takes each of these for found while it is still empty.
DRACUT_FOLDERS = {
    "systemdutildir": "/usr/lib/systemd", "systemdsystemunitdir": "/usr/lib/systemd/system",
    "systemdsystemconfdir": "/etc/systemd/system", "tmpfilesdir": "/usr/lib/tmpfiles.d",
    "udevdir": "/usr/lib/udev",
}

# The tree's own loader says what a program needs, by the paths that the guest will see.
LDD = """#!/bin/bash
listing=$(qemu-aarch64 -L "$TREE" "$TREE/lib/ld-linux-aarch64.so.1" --list "$@" 2>/dev/null) &&
    echo "${listing//"$TREE"/}"
"""

CROSS_FILE = """
[binaries]
c = '{triplet}-gcc'
ar = '{triplet}-ar'
strip = '{triplet}-strip'
pkgconfig = 'pkgconf'
clang = ['clang', '--sysroot={root}', '-idirafter', '{root}/usr/include/{triplet}']

[built-in options]
c_args = ['--sysroot={root}']
c_link_args = ['--sysroot={root}', '-Wl,-rpath-link={root}/usr/lib/{triplet}']

[properties]
sys_root = '{root}'
pkg_config_libdir = ['{root}/usr/lib/{triplet}/pkgconfig', '{root}/usr/share/pkgconfig']

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
"""


def _unpacked() -> Path:
    """A folder with root/, and with host/, which has the host's own dracut-install."""
    names = sorted({"?essential", "usr-is-merged", *packages.GUEST,
                    *(name for name in packages.BUILD if name.endswith("-dev"))})
    merge_usr = 'for d in bin lib sbin; do mkdir -p "$1/usr/$d"; ln -s "usr/$d" "$1/$d"; done'
    options = ["--variant=extract", "--architectures=arm64", "--format=tar", "--skip=check/qemu",
               f"--setup-hook={merge_usr}", *(f"--include={name}" for name in names)]

    def unpack(out: Path) -> None:
        say("making the Debian guest for arm64 (a minute or two, once)")
        tarball = out / "root.tar"
        debian.bootstrap(releases.host(), options, tarball)
        (out / "root").mkdir()
        proc.run(["tar", "-xpf", tarball, "--no-same-owner", "--exclude=./dev/*",
                  *(f"--exclude=./usr/share/{name}" for name in ("doc", "info", "locale", "man"))],
                 cwd=out / "root")
        tarball.unlink()
        _configure(out / "root")

        proc.run(["apt-get", "download", "-q", "dracut-core"], cwd=out)
        proc.run(["dpkg-deb", "--extract", next(out.glob("*.deb")), out / "host"])

    return cache.artefact("debian-arm64", cache.key(releases.host(), *options), unpack, 1)


def _ldconfig(tree: Path) -> list[str]:
    return ["qemu-aarch64", f"{tree}/usr/sbin/ldconfig"]


def _configure(tree: Path) -> None:
    for source, target in [("base-passwd/passwd.master", "passwd"),
                           ("base-passwd/group.master", "group"),
                           ("libc-bin/nsswitch.conf", "nsswitch.conf"),
                           ("base-files/profile", "profile")]:
        shutil.copy(tree / "usr/share" / source, tree / "etc" / target)
    for kind in "account", "auth", "password", "session":
        (tree / f"etc/pam.d/common-{kind}").write_text(f"{kind} required pam_permit.so\n")
    (tree / "mnt").mkdir(exist_ok=True)
    (tree / "usr/bin/awk").symlink_to("mawk")
    (tree / "etc/systemd/system/serial-getty@ttyAMA0.service.d").symlink_to(
        "serial-getty@ttyS0.service.d")
    cache.remove(tree / "var/run")
    (tree / "var/run").symlink_to("../run")

    # The cross linker would follow these into the host.
    for link in (tree / "usr/lib" / TRIPLET).glob("*.so"):
        if link.is_symlink() and (library := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(tree / library.relative_to("/"), link.parent))

    proc.run(proc.as_owner(["systemd-sysusers", f"--root={tree}"]))
    proc.run(proc.as_owner([*_ldconfig(tree), "-r", tree]))
    # The host has the same Python, and byte code knows no architecture.
    proc.run([sys.executable, "-m", "compileall", "-q", "-s", tree, "-p", "/",
              *tree.glob("usr/lib/python3.*")])


def root() -> Path:
    apt.install([*packages.IMAGE, *packages.ARM64])
    return _unpacked() / "root"


def cross_file() -> Path:
    """For meson."""
    text = CROSS_FILE.format(root=root(), triplet=TRIPLET)

    def write(out: Path) -> None:
        (out / "arm64.ini").write_text(text)

    return cache.artefact("cross", cache.key(text), write, 1) / "arm64.ini"


def make_initramfs(tree: Path, out: Path) -> None:
    """Run the tree's dracut, which is a script, on the host, and unpack the result into out."""
    with tempfile.TemporaryDirectory() as scratch:
        ldd, archive = Path(scratch, "ldd"), Path(scratch, "initramfs")
        ldd.write_text(LDD)
        ldd.chmod(0o755)

        printed = proc.run(proc.as_owner([
            "bash", tree / "usr/bin/dracut", "--sysroot", tree, "--tmpdir", scratch,
            "--stdlog", "3", "--no-hostonly", "--no-kernel", "--no-compress", "--nostrip",
            "--no-early-microcode", "--nohardlink", "--nofscks", "--modules", DRACUT_MODULES,
            "--install", "/etc/systemd/system.conf.d/dev.conf", archive, "none",
        ]), env={
            "DRACUT_ARCH": "aarch64", "DRACUT_LDD": str(ldd), "TREE": str(tree),
            # dracut would ask the host's udevadm. It only wants to know that udev is not ancient.
            "UDEVVERSION": "252", **DRACUT_FOLDERS,
            "DRACUT_LDCONFIG": " ".join(_ldconfig(tree)),
            "DRACUT_INSTALL": f"{_unpacked()}/host/usr/lib/dracut/dracut-install",
        })
        for line in printed.splitlines():
            if not line.startswith("mknod:"):
                say(line)
        proc.run(["cpio", "--extract", "--quiet", "--make-directories", "--no-preserve-owner",
                  "--file", archive, "--nonmatching", "dev/*"], cwd=out)


def add_drivers(modules: Path, initrd: Path) -> None:
    """The modules that Debian's kernel needs to find its root. `modules` is BASE/lib/modules/X."""
    base = modules.parents[2]
    lines = proc.output(["modprobe", "--dirname", base, "--set-version", modules.name,
                         "--show-depends", "--all", *DRIVERS]).splitlines()
    for path in [*(Path(line.split()[1]) for line in lines if line.startswith("insmod ")),
                 *modules.glob("modules.*")]:
        target = initrd / path.relative_to(base)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, target)
    proc.run(["depmod", "--basedir", initrd, modules.name])
