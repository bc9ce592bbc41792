# SPDX-License-Identifier: GPL-2.0
"""Faults around the daemon: each gets a clear message, and what can still work does."""

import json
from collections import Counter

import pytest

from driving import (CALL, PROGRAMS, eventually, folded, inject_machine_checks, journal, pevctl,
                     snapshot, weight_in)
from pevdev.soak import faults
from pevdev.soak.books import CALLS, HITS, kept, under_load

LIMITS_EXCEEDED = "org.freedesktop.DBus.Error.LimitsExceeded"
PEVD = "$(systemctl show -P MainPID pevd)"
slow = pytest.mark.slow


@pytest.fixture(scope="module")
def rough(boot):
    """For the tests that cannot leave a guest as they found it."""
    with boot(append=HITS) as guest:
        yield guest


def hit(guest, books, n):
    guest.run(f"{PROGRAMS}/alpha hit {n}")
    books.made += n


def said(guest, text):
    return eventually(guest, lambda: text in guest.run("journalctl -u pevd -o cat").stdout)


def peak_kib(guest):
    return int(guest.run(f"grep VmHWM /proc/{PEVD}/status").stdout.split()[1])


def answers(guest, arguments):
    snapshot(guest)  # It may be starting.
    return Counter(guest.run(f"{PROGRAMS}/bus-clients {arguments}", 400).stdout.split())


@slow
def test_a_full_or_read_only_var_costs_no_stored_record(plain):
    old = "00000001-" + 32 * "a" + ".tar"
    full, read_only = plain.run(f"""
        mkdir -p /var/lib/pevd; mount -t tmpfs -o size=64k small /var/lib/pevd
        trap 'cd /; umount /var/lib/pevd' EXIT
        mkdir /var/lib/pevd/boots; cd /var/lib/pevd/boots; echo earlier >{old}
        cat /dev/zero >../filler 2>/dev/null || :
        try() {{ pevctl record 2>&1 || echo $?; ls -A; cat {old}; }}
        try; echo ---; rm ../filler; mount -o remount,ro /var/lib/pevd; try""").stdout.split("---")

    for text, cause in (full, "No space left"), (read_only, "Read-only file system"):
        assert f"Cannot store the record in /var/lib/pevd/boots: {cause}" in text
        assert text.split()[-3:] == ["2", old, "earlier"]


def test_hidden_kernel_addresses_are_explained_and_the_rest_is_named(configured):
    level = configured.run("sysctl -n kernel.kptr_restrict").stdout
    configured.run("sysctl -q kernel.kptr_restrict=2")
    try:
        profile = configured.run(f"{PROGRAMS}/alpha hit 3; pevctl profile --event hits")
        reason = snapshot(configured)["Unavailable"]["kernel_symbols"]
        unnamed = configured.run("pevctl profile --phase kernel").stdout
    finally:
        configured.run(f"sysctl -q kernel.kptr_restrict={level}")

    assert "kptr_restrict is 2" in reason and reason in profile.stderr
    assert ";alpha_hit;" in profile.stdout
    assert ";[kernel]+0x" in unnamed and "do_one_initcall" not in unnamed
    assert weight_in(folded(configured, "--phase kernel"), "do_one_initcall")


@slow
def test_a_read_only_run_stops_only_the_checkpoint(rough):
    with kept(rough) as books:
        hit(rough, books, 100)
        snapshot(rough)
        stored = rough.run("""
            systemctl stop pevd; mount --bind -o ro /run/pevd /run/pevd
            sha256sum /run/pevd/checkpoint; systemctl start pevd""").stdout
        try:
            hit(rough, books, 200)
            assert "Read-only file system" in snapshot(rough)["CheckpointError"]
            said(rough, "Cannot listen on the private socket: Read-only file system")
            rough.run("pevctl record -o /var/tmp/record.json.gz; pevctl blame /var/tmp/record.*")
            assert rough.run("sha256sum /run/pevd/checkpoint").stdout == stored
        finally:
            rough.run("systemctl stop pevd; umount -l /run/pevd; systemctl start pevd")

    # What was drained meanwhile had nowhere to go.
    assert (books.samples, books.lost) == (100, 200)


@slow
@pytest.mark.parametrize("offset, why", [
    (8, "it was written by a newer pevd"), (16, "it is from another boot"), (200, "it is damaged"),
])
def test_a_checkpoint_that_cannot_be_used_is_set_aside_whole(rough, offset, why):
    with kept(rough) as books:
        hit(rough, books, 50)
        before = snapshot(rough)
        rough.run(f"""
            systemctl stop pevd
            printf WRONG | dd of=/run/pevd/checkpoint bs=1 seek={offset} conv=notrunc status=none
            cp /run/pevd/checkpoint /run/copy; systemctl start pevd""")
        hit(rough, books, 7)
    after = snapshot(rough)

    said(rough, f"Cannot use the checkpoint: {why}")
    rough.run("cmp /run/copy /run/pevd/checkpoint.rejected")
    assert after["Samples"]["hits"] == 7 and after["PhaseEndNs"] == before["PhaseEndNs"]


@pytest.mark.parametrize("call, error", [
    ("Snapshot s now", "InvalidArgs"),
    ("Top", "InvalidArgs"),
    ("Top 'a{ss}' 1 By unit", "InvalidArgs"),
    ("Top 'a{sv}' 1 LastNs t 0", "InvalidArgs"),
    ("Profile 'a{sv}' 1 Cpu t 18446744073709551615", "InvalidArgs"),
    ("Counts 'a{sv}' 1 Event s $(printf %0100000d 0)", "org.pevd.Error.NoSuchEvent"),
    ("Dance", "UnknownMethod"),
])
def test_wrong_arguments_get_a_named_error(plain, call, error):
    text = plain.run(f"SYSTEMD_LOG_LEVEL=debug {CALL} -- {call} 2>&1 | grep -o 'error-name=\\S*'",
                     check=False).stdout
    assert text.split()[-1].endswith(error)


@slow
def test_200_clients_at_once_each_get_an_answer_and_draining_goes_on(configured):
    before = peak_kib(configured)
    with under_load(configured, 1) as books:
        got = answers(configured, "crowd system 200 Counts")
    print(got, books, f"{peak_kib(configured) - before} KiB more")

    assert got["ok"] >= 64 and got["ok"] + got[LIMITS_EXCEEDED] == 200
    assert books.lost == 0 and peak_kib(configured) - before < 8192


@slow
def test_a_bus_that_does_not_answer_does_not_hold_up_a_stop(rough):
    assert rough.run("""
        bus=$(systemctl show -P MainPID dbus); trap 'kill -CONT $bus; systemctl start pevd' EXIT
        systemctl stop pevd; rm -f /run/pevd/private; kill -STOP $bus; systemctl start pevd
        until [ -e /run/pevd/private ]; do sleep 0.2; done; sleep 3
        systemctl stop pevd; systemctl show -P Result pevd""").stdout == "success\n"


@slow
def test_a_client_that_reads_late_finds_its_later_calls_refused(rough):
    got = answers(rough, "late private 400 Snapshot")
    print(got)
    assert set(got) <= {"ok", LIMITS_EXCEEDED, "org.freedesktop.DBus.Error.NoReply"}
    assert 64 <= got["ok"] < 400 and got[LIMITS_EXCEEDED] > 0


@slow
@pytest.mark.parametrize("bus, calls, method, who", [
    ("private", 400, "Snapshot", "A client"), ("system", 300, "Profile", "The bus"),
])
def test_a_client_that_never_reads_is_cut_off_and_others_are_served(rough, bus, calls, method, who):
    pid, before = rough.run(f"echo {PEVD}").stdout, peak_kib(rough)
    with under_load(rough, 1) as books:
        deaf = rough.run(f"""
            rm -f /run/deaf; {PROGRAMS}/bus-clients deaf {bus} {calls} {method} >/run/deaf & echo $!
            until [ -s /run/deaf ]; do kill -0 $!; sleep 0.5; done""", 400).stdout
        try:
            eventually(rough, lambda: rough.run(f"{CALL} Snapshot", check=False).returncode == 0)
            said(rough, f"{who} has not read pevd's last")
        finally:
            rough.run(f"kill {deaf}")
    print(books, f"{peak_kib(rough) - before} KiB more")

    assert rough.run(f"echo {PEVD}").stdout == pid
    assert books.lost == 0 and peak_kib(rough) - before < 8192


@slow
def test_50000_rare_events_become_a_few_lines_and_the_summary_still_arrives(rough):
    def summaries():
        return journal(rough, "--all PEVD_KIND=summary")

    # The kernel's own lines about each would keep journald busy for an hour.
    rough.run("""
        printf '[Daemon]\\nSummaryIntervalSec=5s\\n' >/run/pevd/pevd.conf; systemctl reload pevd
        mkdir -p /run/systemd/journald.conf.d; dmesg -n 1
        printf '[Journal]\\nReadKMsg=no\\n' >/run/systemd/journald.conf.d/test.conf
        systemctl restart systemd-journald""")
    inject_machine_checks(rough, 50000)

    def told():
        event = pevctl(rough, "status")["events"]["mce_record"]
        entries = journal(rough, "PEVD_KIND=event PEVD_EVENT=mce_record")
        return sum(int(entry.get("PEVD_SUPPRESSED", 1)) for entry in entries) == event[
            "samples"] and (event, entries)

    event, entries = eventually(rough, told)
    eventually(rough, lambda: summaries()[-1]["PEVD_COUNT_MCE_RECORD"] == str(event["count"]))
    rough.run("rm /run/pevd/pevd.conf; systemctl reload pevd; dmesg -n 5")
    seconds = (int(entries[-1]["__MONOTONIC_TIMESTAMP"])
               - int(entries[0]["__MONOTONIC_TIMESTAMP"])) / 1e6
    print(event, f"{len(entries)} lines for {seconds:.0f} s")

    assert event["samples"] + event["lost"] == event["count"] >= 50000
    assert entries[-1]["PEVD_COUNT_MCE_RECORD"] == str(event["count"])
    assert len(entries) <= 12 + seconds / 10


@slow
def test_under_lockdown_what_is_left_runs_and_the_rest_has_its_reason(boot):
    """Had pevd mounted tracefs in the initramfs, the kernel would oops at switch-root."""
    with boot(kernel="stock", append="lockdown=confidentiality sysctl.kernel.kptr_restrict=2 "
              "init_on_alloc=0 mitigations=off modprobe.blacklist=kvm_amd", record=True) as guest:
        guest.run(f"{PROGRAMS}/alpha burn 2")
        now = snapshot(guest)
        print(guest.run("pevctl status; journalctl -u pevd -u pevd-record").stdout)
        eventually(guest, lambda: journal(guest, "PEVD_KIND=check"), 300)
        record = json.loads(guest.run("pevctl show").stdout)

        assert "[confidentiality]" in guest.run("cat /sys/kernel/security/lockdown").stdout
        assert weight_in(folded(guest), "alpha_seventy") > 0.5e9
        assert now["Counts"]["page_faults"] > 0
        assert "lockdown" in now["Unavailable"]["sched_switch"]
        assert "lockdown" in now["Unavailable"]["off_cpu"]
        assert {"sched_switch", "kernel_symbols"} <= set(record["unavailable"])


def test_a_short_soak_of_random_calls_and_forks(rough):
    with under_load(rough, 7):
        rough.run(f"{CALLS} root 7 5000; {CALLS} user 8 5000")
    print(faults.forks(rough, 7, 100))


@slow
@pytest.mark.parametrize("fault, size", [
    (faults.hotplug, 10), (faults.kills, 6), (faults.restarts, 1), (faults.overflow, 2),
    (faults.calls, 20000), (faults.flood, 20000),
], ids=lambda value: getattr(value, "__name__", ""))
def test_a_short_soak(rough, fault, size):
    print(fault(rough, 7, size))
