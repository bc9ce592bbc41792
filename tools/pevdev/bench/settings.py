# SPDX-License-Identifier: GPL-2.0
"""The settings that make a boot cheaper, and how a guest shows that one has taken effect."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Setting:
    title: str
    kernel: str
    daemon: str  # The lines of [Daemon].
    proof: str
    append: str = ""

    def write(self, root: Path) -> Path:
        path = root / "etc/pevd/pevd.conf.d/bench.conf"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"[Daemon]\n{self.daemon}\n")
        return root


def _recorded(waits: bool, off_cpu: bool) -> str:
    wanted = f'[has("waits"), has("off_cpu")] == {str([waits, off_cpu]).lower()}'
    return f"pevctl show 0 | jq -e '{wanted}'\n"


# Each CPU's own rings take 0.75 MiB, and the ring of stack copies 2 MiB.
_NO_STACK_RING = "pevctl --json status | jq -e '.cost.ring_bytes < 1048576'\n"

SETTINGS = [
    Setting("`Waits=no`", "patched", "Waits=no", _recorded(waits=False, off_cpu=True),
            "perf_persistent_waits=0"),
    Setting("`Waits=no`", "stock", "Waits=no", _recorded(waits=False, off_cpu=True)),
    Setting("`OffCpu=no`", "patched", "OffCpu=no", _recorded(waits=True, off_cpu=False)),
    Setting("`OffCpu=no` and no stack copies", "patched", "OffCpu=no",
            _recorded(waits=True, off_cpu=False) + _NO_STACK_RING, "perf_persistent_stacks=0"),
]
