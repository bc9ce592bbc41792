# SPDX-License-Identifier: GPL-2.0
"""The guest's Debian, before anything of ours is added."""

from pathlib import Path

from . import apt, cache, packages, proc
from .ui import say

OPTIONS = [
    "--variant=essential",
    "--architectures=amd64",
    "--format=tar",
    f"--include={','.join(sorted(packages.GUEST))}",
    *(f"--dpkgopt=path-exclude=/usr/share/{name}/*" for name in ("doc", "info", "locale", "man")),
]


def root() -> Path:
    """The unpacked tree. The user owns every file in it; in the guest, root does."""
    def bootstrap(out: Path) -> None:
        say("making the Debian guest (a few minutes, once)")
        tarball = out / "root.tar"
        proc.run(proc.as_root(["mmdebstrap", *OPTIONS, packages.RELEASE, "-",
                               *apt.debian_sources()]), stdout=tarball)
        (out / "root").mkdir()
        proc.run(["tar", "-xpf", tarball, "--no-same-owner", "--exclude=./dev/*"],
                 cwd=out / "root")
        tarball.unlink()

    return cache.artefact("debian", cache.key(packages.RELEASE, *OPTIONS), bootstrap, 2) / "root"
