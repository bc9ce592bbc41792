# SPDX-License-Identifier: GPL-2.0
"""What it costs to name the frames of a boot's profile."""

import dataclasses
import functools

from .. import qemu
from . import history, meter
from .meter import Options
from .table import Row

PROFILE = "pevctl profile --phase boot >/dev/null"
TABLES = f"/{history.STATE}/modules"


def _measure(kernel: str, options: Options) -> list[Row]:
    with meter.boot(f"naming on the {kernel} kernel", qemu.Machine(kernel, cpus=1),
                    options) as guest:
        def row(title: str, script: str) -> Row:
            cost = guest.repeat(lambda: guest.cost(script) - guest.cost("true"))
            return Row(f"{kernel} kernel: {title}", (cost / 1e6).text(" M"))

        rows = [row("the boot's profile, with names", PROFILE),
                row("reading `/proc/kallsyms`", "cat /proc/kallsyms >/dev/null")]
        if kernel == "stock":
            guest.run(f"rm -r {TABLES}")
            rows.append(row("that profile without the modules' tables", PROFILE))
            guest.run(f"test ! -e {TABLES}")
    return rows


def run(options: Options) -> list[Row]:
    options = dataclasses.replace(options, kvm=False)
    return [row for rows in options.map([functools.partial(_measure, kernel, options)
                                         for kernel in ("patched", "stock")]) for row in rows]
