# SPDX-License-Identifier: GPL-2.0
"""Where things are."""

import os
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
GUEST = CHECKOUT / "tools/guest"
PATCHES = CHECKOUT / "kernel-patches"
TESTS = CHECKOUT / "tests"


def cache() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("PEVD_CACHE") or base / "pevd").resolve()
