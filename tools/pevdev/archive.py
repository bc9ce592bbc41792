# SPDX-License-Identifier: GPL-2.0
"""Packages of any Debian suite and architecture, from the mirror that the host uses.

apt keeps its lists for these in the cache, so the host's own sources stay as they are.
"""

import re
import time
from dataclasses import dataclass
from pathlib import Path

from . import apt, cache, paths, proc, releases
from .ui import DevError

# After this long, a list may name files that the mirror has dropped.
FRESH_SECONDS = 6 * 3600
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def mirror() -> str:
    return next(line.split()[1] for line in apt.debian_sources() if "-" not in line.split()[2])


@dataclass(frozen=True)
class Archive:
    suite: str
    architecture: str = "amd64"

    def sources(self) -> list[str]:
        """sources.list lines. The host's own release comes with its updates."""
        if self.suite == releases.host():
            return apt.debian_sources()
        return [f"deb [signed-by={KEYRING}] {mirror()} {self.suite} main"]

    def options(self) -> list[str]:
        """They turn apt-get and apt-cache to this archive, with nothing installed."""
        state = paths.cache() / "archive" / f"{self.suite}+{self.architecture}"
        options = [f"-o{option}" for option in [
            f"APT::Architecture={self.architecture}", f"APT::Architectures={self.architecture}",
            f"Dir::Etc::SourceList={state}/sources.list", "Dir::Etc::SourceParts=/dev/null",
            f"Dir::State::Lists={state}/lists", "Dir::State::Status=/dev/null",
            f"Dir::Cache={state}"]]
        with cache.locked(state / ".lock"):
            stamp = state / "updated"
            if not stamp.exists() or time.time() - stamp.stat().st_mtime > FRESH_SECONDS:
                (state / "lists/partial").mkdir(parents=True, exist_ok=True)
                (state / "sources.list").write_text("\n".join(self.sources()) + "\n")
                proc.run(["apt-get", "update", "-q", "--error-on=any", *options])
                stamp.touch()
        return options

    def field(self, name: str, field: str) -> str:
        """A control field of the newest version."""
        record = proc.output(["apt-cache", "show", "--no-all-versions", *self.options(), name],
                             check=False)
        if not (found := re.search(rf"^{field}: (.*)$", record, re.MULTILINE)):
            raise DevError(f"Debian's {self.suite} has no package {name}")
        return found[1]

    def dependencies(self, name: str, prefix: str) -> list[str]:
        """Those of a package whose names begin so."""
        return re.findall(rf"(?:^|, )({prefix}[^\s,]*)", self.field(name, "Depends"))

    def download(self, name: str, out: Path) -> Path:
        proc.run(["apt-get", "download", "-q", *self.options(), name], cwd=out)
        return next(out.glob(f"{name}_*.deb"))

    def extract(self, name: str, out: Path) -> None:
        """Put a package's files into the folder."""
        deb = self.download(name, out)
        proc.run(["dpkg-deb", "--extract", deb, out])
        deb.unlink()


BACKPORTS = Archive("trixie-backports")
