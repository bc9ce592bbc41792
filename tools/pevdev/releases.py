# SPDX-License-Identifier: GPL-2.0
"""The releases of Debian that ./dev runs on, and those that it boots."""

import re
from pathlib import Path

from .ui import DevError

# Oldest first.
GUESTS = ("bookworm", "trixie", "forky")


def of(root: Path) -> str:
    found = re.search(r"^VERSION_CODENAME=(\w+)", (root / "usr/lib/os-release").read_text(), re.M)
    return found[1] if found else ""


def host() -> str:
    """./dev has made sure that it is bookworm or trixie."""
    return of(Path("/"))


def for_guest(wanted: str | None) -> str:
    """By default the host's."""
    if wanted and GUESTS.index(wanted) < GUESTS.index(host()):
        raise DevError(f"programs that are built on {host()} do not run on {wanted}, "
                       "whose C library is older")
    return wanted or host()
