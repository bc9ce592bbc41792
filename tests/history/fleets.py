# SPDX-License-Identifier: GPL-2.0
"""Fleets of records of real size, made from a few real ones.

    python3 tests/history/fleets.py REAL_FOLDER FOLDER RECORDS BOOTS_A_MACHINE [KINDS]

Each record has its own IDs, and its own noise on every time. Its profile is a real record's.
"""

import gzip
import json
import random
import sys
from pathlib import Path

import tables

NOISE = 0.05
SLOW_UNIT, SLOW_NS = "systemd-sysctl.service", 5 * 10**9


def is_slow(machine):
    """Of every tenth machine, the last three boots or, of a short history, the last one."""
    return machine % 10 == 3


def pack_parts(boot, *parts):
    texts = tables.texts_of(boot)
    return {f"{part}.tsv.zst": tables.compress(texts[part]) for part in parts}


def read_templates(folder):
    """Each one without its profile, and a profile that is packed only once."""
    records = [json.loads(gzip.decompress(path.read_bytes()))
               for path in sorted(folder.glob("*.json.gz"))]
    profile = pack_parts(records[0], "functions", "recorded", "profile")
    return [({**record, "profile": {}, "recorded": []}, profile) for record in records]


def vary(template, machine, kind, sequence, slow):
    boot, profile = template
    chance = random.Random(f"{machine} {sequence}")

    def noisy(item):
        factor = chance.lognormvariate(0, NOISE)
        item = {**item, **{key: round(item[key] * factor) for key in ("duration_ns", "running_ns")
                           if item.get(key)}}
        if slow and (item["name"], item["phase"]) == (SLOW_UNIT, "userspace"):
            item["duration_ns"] += SLOW_NS
        return item

    phases, start = [], boot["phases"][0]["start_ns"]
    for phase in boot["phases"]:
        end = start + round((phase["end_ns"] - phase["start_ns"]) * chance.lognormvariate(0, NOISE))
        end += SLOW_NS * (slow and phase["name"] == "userspace")
        phases.append({**phase, "start_ns": start, "end_ns": end})
        start = end

    boot = {**boot, "boot_id": f"{chance.getrandbits(128):032x}", "machine_id": f"{machine:032x}",
            "hostname": f"host{machine}", "phases": phases,
            "system": {**boot["system"], "product": f"Model {kind}"},
            **{key: list(map(noisy, boot[key])) for key in ("initcalls", "units")}}
    return boot["boot_id"], tables.archive(pack_parts(boot, "summary", "owners") | profile)


def generate(real, folder, n_records, n_boots, n_kinds=7):
    templates = read_templates(real)
    for machine in range(n_records // n_boots):
        (folder / f"host{machine}").mkdir(parents=True)
        for sequence in range(1, n_boots + 1):
            template = random.Random(f"{sequence} {machine}").choice(templates)
            slow = is_slow(machine) and n_boots - sequence < (3 if n_boots > 12 else 1)
            boot_id, data = vary(template, machine, machine % n_kinds, sequence, slow)
            (folder / f"host{machine}/{sequence:08}-{boot_id}.tar").write_bytes(data)


if __name__ == "__main__":
    generate(Path(sys.argv[1]), Path(sys.argv[2]), *map(int, sys.argv[3:]))
