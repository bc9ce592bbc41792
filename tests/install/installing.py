# SPDX-License-Identifier: GPL-2.0
"""What the tests of installing ask a guest."""

import json

CALL = "busctl --json=short call org.pevd /org/pevd org.pevd.Manager1"
PMU = "/sys/bus/event_source/devices/persistent"
HITS = ("perf_persistent=syscalls:sys_enter_sched_rr_get_interval,name=hits,period=1,stack "
        "perf_persistent_ring=1M")


def snapshot(guest):
    text = guest.run(f"{CALL} Snapshot").stdout
    return {key: value["data"] for key, value in json.loads(text)["data"][0].items()}


def hits_by_task(guest, phase):
    text = guest.run(f"pevctl top --json --event hits --by task --phase {phase}").stdout
    return {row["name"]: row["weight"] for row in json.loads(text)["top"]}


def stop_pacing(guest):
    """How often the workload, started as `pace /run/paced`, has hit the event."""
    return int(guest.run("""
        touch /run/paced; until [ -s /run/paced ]; do sleep 0.1; done
        cat /run/paced; rm /run/paced""").stdout)


def failed_units(guest):
    lines = guest.run("systemctl list-units --failed --plain --no-legend").stdout.splitlines()
    return [line.split()[0] for line in lines]


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
