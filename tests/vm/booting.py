# SPDX-License-Identifier: GPL-2.0
"""How the tests of whole boots set one up, and what they ask about it."""

import json
import textwrap

MS = 1_000_000
BOOTS = "/var/lib/pevd/boots"
# The links of `systemctl enable pevd-gate`. Version 0.1 made only the first.
GATE_LINKS = ["boot-complete.target.requires", "multi-user.target.wants"]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text) + "\n")
    return folder


def read_record(guest, path=f"{BOOTS}/*"):
    return json.loads(guest.run(f"pevctl show {path}").stdout)


def unit_of(record, name, phase="userspace"):
    unit, = (u for u in record["units"] if (u["name"], u["phase"]) == (name, phase))
    return unit


def shown(guest, properties, unit=""):
    lines = guest.run(f"systemctl show -p {properties} {unit}").stdout.split()
    return {key: int(value) for key, value in (line.split("=") for line in lines)}


def link_unit(root, unit, *folders):
    for folder in folders:
        path = root / "etc/systemd/system" / folder
        path.mkdir(parents=True, exist_ok=True)
        (path / unit).symlink_to(f"/usr/lib/systemd/system/{unit}")


def failed_units(guest):
    lines = guest.run("systemctl list-units --failed --plain --no-legend").stdout.splitlines()
    return [line.split()[0] for line in lines]
