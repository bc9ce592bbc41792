# SPDX-License-Identifier: GPL-2.0
"""Soft reboots of a guest, and what systemd and pevd then say about it."""

import json
import subprocess
from types import SimpleNamespace

from booting import GATE_LINKS, failed_units, link_unit, write
from pevdev import proc

S = 10**9
# Of the host's time, for any one step.
PATIENCE = 1200
UNITS = "etc/systemd/system"
# work.service is over the gate's budget when it naps.
NAP, BUDGET, GENERATOR_NAP, STOP_NAP = 14, 12, 8, 5

FILES = {
    "etc/pevd/pevd.conf": f"[Budget]\nUnit=work.service {BUDGET}s",
    "etc/nap": str(NAP),
    "usr/local/bin/work": '#!/bin/sh\nsleep "$(cat /etc/nap)"',
    "usr/local/bin/flush": f"#!/bin/sh\nsleep {STOP_NAP}",
    "etc/systemd/system-generators/dawdle":
        f"#!/bin/sh\nif [ -e /etc/dawdle ]; then sleep {GENERATOR_NAP}; fi",
    f"{UNITS}/work.service": """
        [Service]
        Type=oneshot
        RemainAfterExit=yes
        ExecStartPre=/usr/local/bin/work
        ExecStart=true
        ExecStop=/usr/local/bin/flush""",
    # It is killed without being stopped, so the new systemd takes it to be running at first.
    f"{UNITS}/dev-agent.service.d/again.conf": "[Service]\nRestart=always",
    f"{UNITS}/multi-user.target.d/work.conf": "[Unit]\nWants=work.service",
}


def overlay(folder, more=None):
    files = FILES | (more or {})
    write(folder, files)
    for name, text in files.items():
        if text.startswith("#!"):
            (folder / name).chmod(0o755)
    link_unit(folder, "pevd-gate.service", *GATE_LINKS)
    return folder


def until_checked(guest):
    """Waits until the boot has finished, and its record has been stored and checked."""
    guest.wait_for_agent()
    guest.run("""
        systemctl is-system-running --wait || :
        until test ! -e /run/pevd/record-due -a -e /run/pevd/boot-logged; do sleep 2; done
        while systemctl show -P ActiveState,Job pevd-record pevd-check | grep -qE '^(activ|[0-9])'
        do sleep 2; done""", PATIENCE)


def soft_reboot(guest):
    # The script must have ended before its agent is killed.
    guest.run("(sleep 1; systemctl soft-reboot) &")
    until_checked(guest)


def times(guest, unit=""):
    """systemd's own, in nanoseconds of CLOCK_MONOTONIC."""
    lines = guest.run(f"systemctl show {unit} | grep 'TimestampMonotonic='").stdout.split()
    return {key.removesuffix("TimestampMonotonic"): int(value) * 1000
            for key, value in (line.split("=") for line in lines)}


def entries(guest, match):
    lines = guest.run(f"journalctl --sync; journalctl -b -o json --all {match}", PATIENCE).stdout
    return [json.loads(line) for line in lines.splitlines()]


def look(guest, pevctl, folder):
    """At the running boot. Its record is read on the host, which is far faster."""
    def ask(*words):
        return json.loads(subprocess.run([pevctl, *words, "--json", "-D", folder / "boots"],
                                         stdout=subprocess.PIPE, check=False).stdout)

    folder.mkdir()
    (folder / "journal").write_text(guest.run("journalctl -b -o short-monotonic", PATIENCE).stdout,
                                    errors="surrogateescape")
    store = guest.run("tar -cC /var/lib/pevd boots", PATIENCE).stdout
    (folder / "boots.tar").write_bytes(store.encode(errors="surrogateescape"))
    proc.output(["tar", "-xf", "boots.tar"], cwd=folder)

    return SimpleNamespace(
        ask=ask, record=ask("show"), why=ask("why"), failed=failed_units(guest),
        boots=json.loads(guest.run("pevctl boots --json").stdout)["boots"],
        manager=times(guest), work=times(guest, "work.service"),
        target=times(guest, "default.target"),
        forks=int(guest.run("grep ^processes /proc/stat").stdout.split()[1]))
