# SPDX-License-Identifier: GPL-2.0
"""A full history for the guest whose boot is measured, made from that guest's own records."""

import gzip
import io
import json
import shutil
import tarfile
from collections.abc import Sequence
from pathlib import Path

from .. import image
from ..ui import DevError
from .meter import SCRIPT_SECONDS, Metered

STATE = "var/lib/pevd"
STORE = f"{STATE}/boots"
RECORDS = 100  # MaxRecords=
# A hundred would take an hour, so these are repeated under other IDs.
REAL_BOOTS = 6
DAY_NS = 86_400 * 10**9
SORTED_OUT = f"ls /{STORE}/.pevd/*.times.tar"
NOT_PASSED = "the verdict is no pass"


def record_of(guest: Metered) -> str:
    return guest.run("pevctl show 0")


def write(records: Sequence[str], root: Path) -> Path:
    """In version 1, one for each of the days before."""
    (root / STORE).mkdir(parents=True)
    parsed = [json.loads(text) for text in records]
    for number in range(1, RECORDS + 1):
        record = parsed[number % len(parsed)]
        copy = record | {"boot_id": f"{number:032x}", "number": number,
                         "realtime_ns": record["realtime_ns"] - (RECORDS + 1 - number) * DAY_NS}
        text = json.dumps(copy, separators=(",", ":"))
        (root / STORE / f"{number:08}-{number:032x}.json.gz").write_bytes(
            gzip.compress(text.encode(), 6))
    return root


def copy_out(guest: Metered, root: Path) -> None:
    """The records and the modules' symbols, as this boot has left them."""
    archive, errors = io.BytesIO(), io.BytesIO()
    if guest.guest.stream(f"tar -C / -c {STATE}".encode(), archive.write, errors.write,
                          SCRIPT_SECONDS):
        raise DevError(f"cannot copy the guest's history: {errors.getvalue().decode()}")
    archive.seek(0)
    with tarfile.open(fileobj=archive) as tar:
        tar.extractall(root)


def before_sorting_out(root: Path, copy: Path) -> Path:
    """A copy whose next record has a number that ten divides. Any file's name takes a number."""
    shutil.copytree(root, copy)
    (copy / STORE / f".pevd/{RECORDS + 9:08}-{0:032}.none").touch()
    return copy


def disks(built: image.Image, root: Path) -> image.Image:
    """With `root` laid over the disk, which is packed once for all boots."""
    folder = root.with_suffix(".image")
    folder.mkdir()
    built.disk(root, folder)
    (folder / "initrd.img").symlink_to(built.initrd(None, folder))
    return image.Image(built.kernel, folder)


def proof(mode: str) -> str:
    """A script that fails unless all defaults were at work, and the check has judged this boot."""
    return f"""
        set -x
        pevctl --json status | jq -e '.mode == "{mode}" and .off_cpu.samples > 0 and
                                      (.events.cpu_clock | .samples > 0 and .lost == 0)'
        pevctl --json blame 0 | jq -e '[.phases[] | select(any(.owners[]; .critical)).name] |
                                       contains(["initrd", "userspace"])'
        test "$(ls /{STORE} | wc -l)" = {RECORDS}
        (pevctl check --json || true) | jq -e '.baseline | length >= 10'
        verdict=$(journalctl -b -o json PEVD_KIND=check + PEVD_KIND=regression |
                  jq -ers '.[0].PEVD_VERDICT')
        test "$verdict" = pass || echo {NOT_PASSED}
        """
