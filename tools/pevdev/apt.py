# SPDX-License-Identifier: GPL-2.0
"""The host's package manager."""

import re
from collections.abc import Sequence

from . import cache, paths, proc, releases
from .ui import DevError, say


def _missing(names: Sequence[str]) -> list[str]:
    listing = proc.output(["dpkg-query", "-Wf", "${Package} ${db:Status-Status}\n", *names],
                          check=False).splitlines()
    return [name for name in dict.fromkeys(names) if f"{name} installed" not in listing]


def update() -> None:
    # One unreachable third-party source must not stop us; a stale list fails the next step.
    proc.output(proc.as_root(["apt-get", "update", "-q"]), check=False)


def install(names: Sequence[str]) -> None:
    if not _missing(names):
        return
    with cache.locked(paths.cache() / "apt.lock"):
        if missing := _missing(names):
            say(f"installing {' '.join(missing)}")
            update()
            proc.run(proc.as_root([
                "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-qy",
                "--no-install-recommends", "-o", "DPkg::Lock::Timeout=600", *missing]))


def installed_version(name: str) -> str:
    return proc.output(["dpkg-query", "-Wf", "${Version}", name])


def candidate_field(name: str, field: str) -> str:
    """A control field of the version that apt would install."""
    def look() -> re.Match[str] | None:
        record = proc.output(["apt-cache", "show", "--no-all-versions", name], check=False)
        return re.search(rf"^{field}: (.*)$", record, re.MULTILINE)

    if not (found := look()):
        update()
        if not (found := look()):
            raise DevError(f"apt does not know {name}; is {releases.host()}-security enabled?")
    return found[1]


def mirror_settings() -> list[str]:
    """How the host's apt is told to reach its mirror, and whether it takes an old snapshot."""
    return proc.output(["apt-config", "dump", "--no-empty", "Acquire::http::Proxy",
                        "Acquire::https::Proxy", "Acquire::Check-Valid-Until"]).splitlines()


def debian_sources() -> list[str]:
    """sources.list lines for the Debian mirrors that the host uses."""
    def look() -> list[str]:
        return proc.output([
            "apt-get", "indextargets", "--format", "deb $(REPO_URI) $(CODENAME) main",
            "Origin: Debian", "Component: main", "Created-By: Packages"]).splitlines()

    if not (lines := look()):
        update()
        lines = look()
    suites = [releases.host() + suffix for suffix in ("", "-updates", "-security")]
    sources = sorted({line for line in lines if line.split()[2] in suites})
    if not sources:
        raise DevError(f"apt has no source for Debian {releases.host()}")
    return sources
