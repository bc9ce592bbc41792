# SPDX-License-Identifier: GPL-2.0
"""Guests that panic or hang with a flight recorder, and the boots after them."""

import json
import os
import re

from booting import failed_units
from driving import PROGRAMS
from dying import (ADDRESS, REGION, SIZE, ask, death_entries, panic_in_an_initcall, read_region,
                   recovered, region_at)

SECOND = 1_000_000_000
BOOT_ID = "tr -d '\\n-' </proc/sys/kernel/random/boot_id"
LOAD = f"""
systemd-run -q -u load -p CPUAffinity=1 {PROGRAMS}/alpha burn 600
systemd-run -q -u sleeper -p CPUAffinity=0 bash -c 'while sleep 0.1; do :; done'
modprobe pev_test_module
sleep 8
sync
"""
# The watchdog is fed from the CPU that is about to hang.
HANG = """
taskset -c 1 bash -c 'while echo; do read -t 0.2 <> <(:) || :; done >/dev/watchdog' &
sleep 1
sync
taskset -c 1 modprobe pev_test_module spin_ms=500 die=hang
"""


def write_memory(machine, address, data):
    with open(machine.kept.memory, "r+b") as memory:
        memory.seek(address)
        memory.write(data)


def dead_boots(guest):
    return [row["boot_id"] for row in ask(guest, "boots")["boots"] if row["end"] == "died"]


def test_a_stock_kernel_records_the_panic_of_a_patched_one(boot):
    with boot.lasting(kernel="stock") as machine:
        panic_in_an_initcall(boot, machine)
        with boot(again=machine, kernel="stock", append=REGION) as guest:
            status = recovered(guest)
            record = ask(guest, "show -1")
            entry, = death_entries(guest)
            assert failed_units(guest) == []

            # As the next boot would find it.
            guest.run("rm /run/pevd/flight; systemctl restart pevd")
            assert recovered(guest) == status
            assert (death_entries(guest), ask(guest, "show -1")) == ([entry], record)

    assert (status["recording"], status["found"]) == (False, "recorded")
    assert (record["boot_id"], record["stopped"]) == (status["boot_id"], "panic")
    assert record["initcalls"][-1]["name"] == "pev_delay_init"
    assert "pev_delay_init < do_one_initcall" in entry["MESSAGE"]


def test_stock_boots_count_only_the_deaths_without_a_record_and_say_why_they_cannot_read(boot):
    with boot.lasting(kernel="stock") as machine:
        panic_in_an_initcall(boot, machine)
        with boot(again=machine, kernel="stock", append=REGION) as guest:
            status = recovered(guest)
            guest.reboot()

        # The kernel was never told that the first panic has its record.
        panic_in_an_initcall(boot, machine)
        panic_in_an_initcall(boot, machine)
        with boot(again=machine, kernel="stock", append=REGION) as guest:
            assert recovered(guest)["boot_id"] != status["boot_id"]
            assert [entry["PEVD_UNREAD"] for entry in death_entries(guest)] == ["1"]

            guest.run("""echo integrity >/sys/kernel/security/lockdown
                         rm /run/pevd/flight; systemctl restart pevd""")
            assert "lockdown" in recovered(guest)["reason"]


def test_a_panic_under_load_is_added_to_the_record_of_its_boot(boot, tmp_path):
    with boot.lasting() as machine:
        with boot(again=machine, append=REGION, record=True) as guest:
            dead = guest.run(BOOT_ID).stdout
            before = ask(guest, "show 0")
            guest.run(LOAD)
            switches = ask(guest, "counts")["counts"]["sched_switch"]
            uptime = float(guest.run("cat /proc/uptime").stdout.split()[0])
            guest.stop_by("taskset -c 0 bash -c 'echo c >/proc/sysrq-trigger'")
            logged = float(re.search(r"\[ *([\d.]+)\] Kernel panic", guest.console())[1])

        (tmp_path / "region").write_bytes(read_region(machine))
        with boot(again=machine, append=REGION, record=True) as guest:
            assert recovered(guest)["boot_id"] == dead
            record = ask(guest, "show -1")
            entry, = death_entries(guest)
            why = guest.run("pevctl why -1").stdout
            verdict = json.loads(guest.run("pevctl check --json", check=False).stdout)
            (tmp_path / "record.tar").write_bytes(os.fsencode(
                guest.run(f"cat /var/lib/pevd/boots/*{dead}*").stdout))
            top = ask(guest, "top --boot -1 --last 5s --cpu 1")["top"]
            units = ask(guest, "top --boot -1 --last 5s --by unit")["top"]
            events = ask(guest, "events --boot -1 --last 1min")["events"]
            history = ask(guest, "top --boot -1 --last 1h --unit load --by task")
            guest.reboot()

        with boot(again=machine, append=REGION) as guest:
            assert recovered(guest)["found"] == "shutdown"
            assert guest.run("systemctl show -P ExecMainPID pevd-recover").stdout == "0\n"

    assert {key: record[key] for key in before} == before
    assert (record["stopped"], record["death"]["phase"]) == ("panic", "runtime")
    assert uptime <= record["death"]["time_ns"] / SECOND < uptime + 30
    assert abs((record["death"]["time_ns"] + record["log_offset_ns"]) / SECOND - logged) < 1
    assert sum(row["count"] for row in record["last_counts"]
               if row["name"] == "sched_switch") > switches
    assert "sleep" in {wake["task"] for wake in record["last_wakes"]}

    assert (entry["PEVD_CPU"], entry["PEVD_PANIC"]) == ("0", "sysrq triggered crash")
    assert "sysrq_handle_crash" in entry["PEVD_STACK_0"]
    assert why.startswith("The boot ended in a panic") and "It waited for:" in why
    assert verdict["verdict"] != "regression"
    assert (top[0]["name"], units[0]["name"]) == ("alpha_seventy", "load.service")
    assert "reach_ns" not in history["span"]
    assert sum(row["weight"] for row in history["top"]) == sum(
        row[7] for row in record["last_samples"] if record["last_names"][row[5]] == "load.service")
    assert "pev_test_module" in [event["fields"].get("name") for event in events]


def test_a_hang_that_the_watchdog_ends_names_its_cpu_and_its_module(boot, tmp_path):
    options = {"append": f"{REGION} i6300esb.heartbeat=6", "qemu_args": ["-device", "i6300esb"]}
    with boot.lasting() as machine:
        with boot(again=machine, **options) as guest:
            dead = guest.run(BOOT_ID).stdout
            guest.stop_by(HANG)
            assert "Kernel panic" not in guest.console()

        (tmp_path / "region").write_bytes(read_region(machine))
        with boot(again=machine, **options) as guest:
            assert recovered(guest)["boot_id"] == dead
            record = ask(guest, "show -1")
            entry, = death_entries(guest)

    hung = record["last_cpus"][1]
    assert (record["stopped"], entry["PEVD_STOPPED"]) == ("unclean", "unclean")
    assert (hung["task"], hung["initcall"]) == ("modprobe", "pev_delay_init")
    assert "pev_delay_spin;pev_delay_init;do_one_initcall;" in hung["stack"]
    assert "CPU 1 was running modprobe" in entry["MESSAGE"]


def test_memory_that_was_damaged_moved_or_wiped_is_not_misread(boot):
    with boot.lasting() as machine:
        panic_in_an_initcall(boot, machine)
        region = read_region(machine)

        write_memory(machine, ADDRESS + SIZE, region)
        with boot(again=machine, append=region_at(ADDRESS + SIZE)) as guest:
            assert f"written at {ADDRESS:#x}, and has moved" in recovered(guest)["reason"]
            assert (death_entries(guest), dead_boots(guest)) == ([], [])
            guest.reboot()

        machine.cut_power()
        with boot(again=machine, append=REGION) as guest:
            assert recovered(guest)["found"] == "nothing"
            assert (death_entries(guest), dead_boots(guest)) == ([], [])
            guest.reboot()

        # Its first 128 KiB after the header are symbols.
        write_memory(machine, ADDRESS, region[:256] + bytes(128 << 10) + region[256 + (128 << 10):])
        with boot(again=machine, append=REGION) as guest:
            assert recovered(guest)["found"] == "recorded"
            entry, = death_entries(guest)

    assert 128 << 10 <= int(entry["PEVD_DAMAGED_BYTES"]) <= 136 << 10
    assert re.search(r"pev_delay_init < \[kernel\]\+0xffffffff\w+ < ", entry["MESSAGE"])


def test_the_record_is_made_once_the_disk_is_writable(boot):
    with boot.lasting() as machine:
        panic_in_an_initcall(boot, machine)
        with boot(again=machine, append=f"{REGION} ro") as guest:
            assert recovered(guest)["reason"] == "Read-only file system"
            guest.run("""mount -o remount,rw /
                         until pevctl status | grep -q 'see pevctl why'; do sleep 1; done""", 400)
            assert dead_boots(guest) == [recovered(guest)["boot_id"]]
            assert len(death_entries(guest)) == 1
