# SPDX-License-Identifier: GPL-2.0
"""Boots with a known cause of slowness, and what a check must say of each."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import image, product

UNITS = "etc/systemd/system"
WORKLOAD = "/usr/libexec/pevd-tests/alpha"

# Every boot loads the module, so that its case is a slower module and not a new one.
ALWAYS = {"etc/modules-load.d/planted.conf": "pev_test_module\n"}


@dataclass(frozen=True)
class Case:
    name: str
    culprit: str = ""
    activity: str = ""
    # The stack shown must have one of these. There is none for a sleep that no daemon saw.
    frames: Sequence[str] = ()
    append: str = ""
    root: Mapping[str, str] = field(default_factory=dict)
    initrd: Mapping[str, str] = field(default_factory=dict)

    def faults(self, result: Mapping[str, Any]) -> list[str]:
        """What is wrong with the result of `pevctl check --json`."""
        if result["verdict"] != "regression":
            return [f"the verdict is {result['verdict']}"]
        first = result["findings"][0]
        if first["culprit"] != self.culprit:
            return [f"the first culprit is {first['culprit']}"]
        shown = (first["stack"] or {}).get("frames", [])
        faults = [] if first["activity"] == self.activity else [f"it {first['activity']}"]
        if self.frames and not set(self.frames) & set(shown):
            faults.append("the stack lacks the cause")
        return faults


def _oneshot(name: str, target: str, command: str) -> dict[str, str]:
    return {f"{UNITS}/{name}": f"[Service]\nType=oneshot\nExecStart={command}\n",
            f"{UNITS}/{target}.d/planted.conf": f"[Unit]\nWants={name}\nAfter={name}\n"}


UNCHANGED = Case("unchanged")
CASES = [
    Case("busy-initcall", "pev_delay_init", "ran", ["pev_delay_spin"],
         append="pev_test_initcall.spin_ms=200"),
    Case("sleeping-initcall", "pev_delay_init", "waited", append="pev_test_initcall.sleep_ms=200"),
    Case("slow-module", "pev_test_module", "ran", ["pev_delay_spin"],
         append="pev_test_module.spin_ms=300"),
    Case("burning-initramfs-unit", "burner.service", "ran", ["early_seventy"],
         initrd=_oneshot("burner.service", "initrd.target", "/early burn 1")),
    Case("sleeping-unit", "systemd-tmpfiles-setup.service", "waited", ["do_nanosleep"],
         root={f"{UNITS}/systemd-tmpfiles-setup.service.d/planted.conf":
               "[Service]\nExecStartPost=/bin/sleep 2\n"}),
    Case("forking-unit", "forker.service", "ran", ["alpha_fork", "kernel_clone"],
         root=_oneshot("forker.service", "multi-user.target", f"{WORKLOAD} fork 500")),
]

# It runs for up to 0.7 s, which is a standard deviation of 0.2 s. Then it gets a sleep of 0.2 s.
_SPIN = ("bash -c 'end=$(($${EPOCHREALTIME/./} + RANDOM * 21)); "
         "while (($${EPOCHREALTIME/./} < end)); do :; done'")
UNSTEADY = Case("unsteady", root=_oneshot("unsteady.service", "multi-user.target", _SPIN))
NEW_SLEEP = Case("new-sleep", root=_oneshot("unsteady.service", "multi-user.target",
                                            f"{_SPIN}\nExecStartPost=/bin/sleep 0.2"))


def _write(folder: Path, files: Mapping[str, str]) -> Path:
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def bench_command(case: Case, built: image.Image, scratch: Path) -> list[str | Path]:
    """pevd-bootbench for the case's image, which is made in `scratch`. It lacks --boots and -o."""
    root = _write(scratch / "root-overlay", {**ALWAYS, **case.root})
    initrd = _write(scratch / "initrd-overlay", case.initrd)
    shutil.copy(product.build() / "tests/programs/early", initrd)
    return [built.folder / "root/usr/bin/pevd-bootbench", "--kernel", built.kernel.image,
            "--initrd", built.initrd(initrd, scratch), "--disk", built.disk(root, scratch),
            "--memory", "1G", "--append", f"rootfstype=ext4 pty.legacy_count=0 {case.append}"]
