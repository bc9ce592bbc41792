# SPDX-License-Identifier: GPL-2.0
"""A guest with a flight recorder, and what the boot after its death is asked."""

import json

from pevdev.guest import Guest

ADDRESS = 0x20000000
SIZE = 4 << 20
INITCALL_PANIC = "pev_test_initcall.die=panic pev_test_initcall.spin_ms=300"
WAIT_FOR_RECOVERY = """
until pevctl status --json | grep '"found"' | grep -qv '"pending"'; do sleep 0.5; done
while systemctl -q is-active pevd-recover; do sleep 0.2; done
journalctl --sync
"""


def region_at(address):
    return f"memmap=4M${address:#x} perf_persistent_flight=4M@{address:#x}"


REGION = region_at(ADDRESS)


def read_region(machine):
    with open(machine.kept.memory, "rb") as memory:
        memory.seek(ADDRESS)
        return memory.read(SIZE)


def panic_in_an_initcall(boot, machine):
    """Returns what the console showed."""
    with boot(again=machine, append=f"{REGION} {INITCALL_PANIC} initcall_debug loglevel=8",
              wait=Guest.wait_for_stop) as guest:
        return guest.console()


def ask(guest, command):
    return json.loads(guest.run(f"pevctl {command} --json").stdout)


def recovered(guest):
    """What pevctl status says of the region, once that has been read."""
    guest.run(WAIT_FOR_RECOVERY)
    return ask(guest, "status")["flight_recorder"]


def death_entries(guest):
    lines = guest.run("journalctl -b -o json --all PEVD_KIND=death").stdout.splitlines()
    return [json.loads(line) for line in lines]
