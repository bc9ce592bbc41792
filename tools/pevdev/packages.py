# SPDX-License-Identifier: GPL-2.0
"""Every Debian package that ./dev uses."""

from . import releases

_ON_12 = releases.host() == "bookworm"

KERNEL_SOURCE = "linux-source-6.12"
STOCK_KERNEL = "linux-image-6.12-amd64" if _ON_12 else "linux-image-amd64"
STOCK_KERNEL_ARM64 = STOCK_KERNEL.replace("amd64", "arm64")

# On the host, each installed when the job that needs it first runs.
BUILD = [
    "gcc", "libc6-dev", "meson", "ninja-build", "pkgconf",
    "libtraceevent-dev", "libjson-c-dev", "libsystemd-dev", "zlib1g-dev",
    "libdw-dev", "libelf-dev", "libiberty-dev", "liblzma-dev", "libzstd-dev",
    "libbpf-dev", "libinih-dev", "libxxhash-dev", "libyajl-dev", "clang",
]
PRODUCT = [*BUILD, "git", "libcmocka-dev", "scdoc"]
FUZZ = [*PRODUCT, "libclang-rt-dev", "llvm"]
PACKAGE = ["build-essential", "debhelper", "scdoc"]
SOURCE = ["git", "xz-utils"]
KERNEL = [
    "bc", "bison", "flex", "gcc", "kmod", "libc6-dev", "libelf-dev", "libssl-dev", "lz4", "make",
    "perl",
]
KERNEL_PACKAGE = [
    *KERNEL, "build-essential", "cpio", "debhelper", "openssl", "pahole", "rsync", "zstd",
]
IMAGE = ["cpio", "e2fsprogs", "kmod", "mmdebstrap", "mount"]
VM = ["qemu-system-x86"]
ARM64_COMPILER = ["gcc-aarch64-linux-gnu"]
# qemu-user registers no binfmt handler, unlike qemu-user-static.
ARM64 = [*ARM64_COMPILER, "g++-aarch64-linux-gnu", "qemu-system-arm", "qemu-user", "systemd"]
TEST = [
    "git", "python3-pytest", "systemd",
    "binutils", "chromium", "chromium-driver", "fonts-dejavu-core", "g++", "golang-go",
    "libdebuginfod1" if _ON_12 else "libdebuginfod1t64",
    "libdevel-nytprof-perl", "linux-perf", "python3-selenium", "strace",
    "xz-utils", "zstd",
    "fakeroot", "python3-protobuf", "systemd-journal-remote", "time", "valgrind", "zsh",
]
# Unpacked into the cache, because installing them would start servers.
TEST_SERVERS = ["prometheus", "prometheus-node-exporter", *([] if _ON_12 else ["promtool"])]
PERFETTO_TEST = ["nodejs"]
EFI_TEST = ["ovmf", "systemd-boot-efi"]
INSTALL_TEST = ["lintian"]
RPM_TEST = ["rpm", "rpmlint"]
DEBUGGER = ["gdb"]
BENCH = ["binutils", "time", "valgrind"]
LINT = ["clang-format", "clang-tidy", "flake8", "git", "mypy", "perl", "shellcheck", "sparse"]

# In the guest, on top of Debian's essential packages.
GUEST = [
    "cpio", "dbus", "dracut-core", "jq", "kmod", "linux-perf", "mawk", "mount", "procps",
    "python3", "systemd", "systemd-sysv", "udev", "util-linux",
    "libbpf1", "libdw1", "libelf1", "libinih1", "libjson-c5", "libtraceevent1", "libyajl2",
    "zlib1g",
]
# What a guest of Debian 12 has without asking, and a later one does not.
NO_LONGER_GIVEN: dict[str, list[str]] = {
    "bookworm": [],
    "trixie": ["login", "passwd"],
    "forky": ["liblz4-1", "libseccomp2", "login", "passwd"],
}
# Added to it for each choice of ./dev vm's --initramfs and --bus. The first is the default.
INITRAMFS: dict[str, list[str]] = {
    "dracut": [],
    "dracut-no-systemd": ["util-linux-extra"],  # forky has switch_root there
    "initramfs-tools": ["initramfs-tools-core"],
}
BUS: dict[str, list[str]] = {"dbus-daemon": [], "dbus-broker": ["dbus-broker"]}
