# SPDX-License-Identifier: GPL-2.0
"""How often pevctl why is right, and how well it predicts a saving, over real boots."""

import base64
import dataclasses
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from .. import guest, image, proc, product, qemu, slowboots
from ..ui import say
from .request import Request, Run

MAX_UNEXPLAINED = {"patched": 0.02, "stock": 0.05}
ORDINARY = slowboots.SlowBoot("ordinary", 0, {})
SAVERS = ["second-chain", "no-saving", "initramfs", "missing-disk", "generator", "twice", "socket",
          "lock", "udev-helper", "deferred-probe"]
MAX_ERROR = 0.15


def _why(case: slowboots.SlowBoot, kernel: str, path: Path,
         seconds: float | None = None, icount: bool = False) -> dict[str, Any]:
    """Boots unless the record is there."""
    if not path.exists():
        say(f"booting {path.parent.name}/{path.stem}")
        with qemu.scratch_folder() as scratch:
            machine = case.machine(scratch, kernel, seconds)
            if icount:
                # Else the clock would jump to the next timer whenever all wait for the disk.
                machine = dataclasses.replace(
                    machine, icount=True, qemu_args=[*machine.qemu_args, "-icount", "sleep=on"])
            with guest.boot(machine, image.build(kernel)) as running:
                record = slowboots.HUNG_RECORD if case.hangs else "/var/lib/pevd/boots/*.tar"
                data = base64.b64decode(running.run(f"base64 {record}").stdout)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)

    why: dict[str, Any] = json.loads(
        proc.output([product.build() / "pevd/cli/pevctl", "why", "--json", path]))
    return why


def unexplained_share(why: dict[str, Any]) -> float:
    """Of the time since the waits began to be recorded."""
    early = why["unrecorded_ns"]
    return float((why["unexplained_ns"] - early) / (why["duration_ns"] - early))


def _causes(request: Request, kernel: str) -> bool:
    folder = request.records / f"why-{kernel}"
    shares = [unexplained_share(_why(ORDINARY, kernel, folder / f"ordinary-{n}.tar"))
              for n in range(request.scaled(5))]
    print(f"{kernel}: at most {max(shares):.2%} of {len(shares)} ordinary boots is unexplained")

    n_wrong = 0
    for case in slowboots.BOOTS:
        if kernel == "patched" or not case.needs_patches:
            why = _why(case, kernel, folder / f"{case.name}-0.tar")
            faults = case.faults(why)
            n_wrong += bool(faults)
            print(f"{case.name:16} {'; '.join(faults) or 'right'}: {why['causes'][0]['text']}")
    return n_wrong == 0 and max(shares) <= MAX_UNEXPLAINED[kernel]


def _savings(request: Request) -> bool:
    """By the guest's own instruction clock, since the host's makes a boot vary by seconds."""
    def why(case: slowboots.SlowBoot, name: str, seconds: float | None) -> dict[str, Any]:
        return _why(case, "patched", request.records / f"savings/{case.name}-{name}.tar", seconds,
                    icount=True)

    cases = [case for name in SAVERS for case in slowboots.BOOTS if case.name == name]
    image.build("patched")
    with ThreadPoolExecutor(proc.JOBS) as pool:
        pairs = [(pool.submit(why, case, "with", None), pool.submit(why, case, "without", 0))
                 for case in [*cases, ORDINARY]]
    *results, (one, other) = ((slow.result(), fast.result()) for slow, fast in pairs)
    noise, n_wrong = abs(one["duration_ns"] - other["duration_ns"]) / 1e9, 0

    print(f"Two ordinary boots differ by {noise:.3f} s.")
    print(f"{'CASE':16} {'TIME':>6} {'SAVES':>6} {'SAVED':>6}")
    for case, (slow, fast) in zip(cases, results):
        time, saves = (slow["causes"][0][key] / 1e9 for key in ["time_ns", "saving_ns"])
        saved = (slow["duration_ns"] - fast["duration_ns"]) / 1e9
        is_right = not case.faults(slow) and abs(saves - saved) <= max(MAX_ERROR * saved, noise)
        n_wrong += not is_right
        print(f"{case.name:16} {time:6.2f} {saves:6.2f} {saved:6.2f}"
              f"{'' if is_right else '  wrong'}")
    return n_wrong == 0


RUNS: dict[str, Run] = {
    "why": lambda request: _causes(request, "patched"),
    "why-stock": lambda request: _causes(request, "stock"),
    "savings": _savings,
}
