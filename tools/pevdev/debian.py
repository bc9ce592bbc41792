# SPDX-License-Identifier: GPL-2.0
"""The guest's Debian, before anything of ours is added, and the means to add to it."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from . import apt, cache, overlay, packages, proc, releases
from .archive import Archive
from .ui import say

# $1 is the root, and $2 what appears in it as /mnt.
ENTER = """
mount --rbind /dev "$1/dev"
mount --rbind /proc "$1/proc"
mount -t tmpfs tmpfs "$1/var/tmp"
mount --bind "$2" "$1/mnt"
root=$1
shift 2
exec chroot "$root" env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive "$@"
"""


def bootstrap(release: str, options: Sequence[str], tarball: Path) -> None:
    # mmdebstrap reads none of the host's settings.
    settings = [f"--aptopt={line}" for line in apt.mirror_settings()]
    proc.run(proc.as_root(["mmdebstrap", *options, *settings, "--dpkgopt=force-unsafe-io", release,
                           "-", *Archive(release).sources()]), stdout=tarball)


def root(release: str, names: Sequence[str] = packages.GUEST, kind: str = "debian") -> Path:
    """The unpacked tree. The user owns every file in it; in the guest, root does."""
    options = [
        "--variant=essential",
        "--architectures=amd64",
        "--format=tar",
        f"--include={','.join(sorted([*names, *packages.NO_LONGER_GIVEN[release]]))}",
        *(f"--dpkgopt=path-exclude=/usr/share/{name}/*"
          for name in ("doc", "info", "locale", "man")),
    ]

    def make(out: Path) -> None:
        say(f"making the Debian {release} guest (a few minutes, once)")
        tarball = out / "root.tar"
        bootstrap(release, options, tarball)
        (out / "root").mkdir()
        proc.run(["tar", "-xpf", tarball, "--no-same-owner", "--exclude=./dev/*"],
                 cwd=out / "root")
        tarball.unlink()

    kind += "" if release == "bookworm" else f"-{release}"
    return cache.artefact(kind, cache.key(release, *options), make, 2) / "root"


def download(base: Path, names: Sequence[str]) -> list[Path]:
    """The package files that the root lacks to have these installed."""
    def fetch(out: Path) -> None:
        say(f"fetching {' '.join(names)}")
        (out / "partial").mkdir()
        proc.run(["apt-get", "install", "-qy", "--download-only", "--no-install-recommends",
                  *Archive(releases.of(base)).options(),
                  "-o", f"Dir::State::status={base}/var/lib/dpkg/status",
                  "-o", f"Dir::Cache::archives={out}", "-o", "Dir::Cache::pkgcache=",
                  "-o", "Debug::NoLocking=true", *names])

    folder = cache.artefact("debs", cache.key(base.parent.name, *names), fetch, 16)
    return sorted(folder.glob("*.deb"))


def copy(base: Path, destination: Path) -> None:
    """A copy to install into. Only the folders where files are written in place take up room."""
    overlay.link_copy(base, destination)
    for name in "etc", "var/lib/dpkg", "var/log":
        shutil.rmtree(destination / name)
        proc.output(["cp", "--archive", base / name, destination / name])


def run(tree: Path, mnt: Path, command: proc.Command) -> str:
    """Run a program of the tree's own, as its root, with the host's folder mnt at /mnt."""
    return proc.run(proc.as_owner(["unshare", "--mount", "sh", "-ec", ENTER, "sh", tree, mnt,
                                   *command]))


def install(tree: Path, folder: Path) -> None:
    """Install the packages in the folder."""
    run(tree, folder, ["dpkg", "--force-unsafe-io", "--install", "--recursive", "/mnt"])
