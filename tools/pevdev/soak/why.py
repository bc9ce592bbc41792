# SPDX-License-Identifier: GPL-2.0
"""How often pevctl why is right, and how well it predicts a saving, over real boots."""

import base64
import json
import statistics
from pathlib import Path
from typing import Any

from .. import guest, image, proc, product, qemu, slowboots
from ..ui import say
from .request import Request, Run

MAX_UNEXPLAINED = {"patched": 0.02, "stock": 0.05}
ORDINARY = slowboots.SlowBoot("ordinary", 0, {})
SAVERS = ["missing-disk", "generator", "twice", "socket", "lock", "udev-helper", "async-initcall",
          "deferred-probe", "slow-disk", "bus-call", "hog", "initramfs", "second-chain",
          "no-saving"]
REPEATS = 2
MAX_ERROR = 0.15


def _why(case: slowboots.SlowBoot, kernel: str, path: Path,
         seconds: float | None = None) -> dict[str, Any]:
    """Boots unless the record is there."""
    if not path.exists():
        say(f"booting {path.parent.name}/{path.stem}")
        with qemu.scratch_folder() as scratch, guest.boot(
                case.machine(scratch, kernel, seconds), image.build(kernel)) as running:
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
    """The noise is the wider of the two ranges of the boots' times."""
    folder, n_wrong = request.records / "why-patched", 0
    print(f"{'CASE':16} {'TIME':>6} {'SAVES':>6} {'SAVED':>6} {'NOISE':>6}")
    for case in (case for case in slowboots.BOOTS if case.name in SAVERS):
        pairs = [(_why(case, "patched", folder / f"{case.name}-{n}.tar"),
                  _why(case, "patched", folder / f"{case.name}-without-{n}.tar", 0))
                 for n in range(request.scaled(REPEATS))]
        slow, fast = ([why["duration_ns"] / 1e9 for why in side] for side in zip(*pairs))
        time, saves = (statistics.median(why["causes"][0][key] / 1e9 for why, _ in pairs)
                       for key in ["time_ns", "saving_ns"])
        saved = statistics.median(slow) - statistics.median(fast)
        noise = max(max(slow) - min(slow), max(fast) - min(fast))
        is_right = abs(saves - saved) <= max(MAX_ERROR * saved, noise)
        n_wrong += not is_right
        print(f"{case.name:16} {time:6.2f} {saves:6.2f} {saved:6.2f} {noise:6.2f}"
              f"{'' if is_right else '  wrong'}")
    return n_wrong == 0


RUNS: dict[str, Run] = {
    "why": lambda request: _causes(request, "patched"),
    "why-stock": lambda request: _causes(request, "stock"),
    "savings": _savings,
}
