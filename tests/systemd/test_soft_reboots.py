# SPDX-License-Identifier: GPL-2.0
"""
One machine for each release: a full boot and three soft reboots. With the patched kernel, a panic
and another boot follow. The guests count instructions, so a busy host causes no time-outs in them.
"""

import json
from types import SimpleNamespace

import pytest

from booting import MS, unit_of
from driving import pevctl
from dying import REGION, WAIT_FOR_RECOVERY
from rebooting import (GENERATOR_NAP, NAP, PATIENCE, S, STOP_NAP, entries, look, overlay,
                       soft_reboot, until_checked)

# It fails twice, and then waits 3 s where RestartSec= says 0.3 s.
RESTARTING = {
    "etc/systemd/system/flaky.service": """
        [Service]
        Type=oneshot
        RemainAfterExit=yes
        Restart=on-failure
        RestartSec=300ms
        RestartSteps=1
        RestartMaxDelaySec=3s
        ExecStartPre=sleep 0.5
        ExecStart=sh -c 'echo >>/run/tries; test $$(wc -l </run/tries) -ge 3'""",
    "etc/systemd/system/multi-user.target.d/flaky.conf": "[Unit]\nWants=flaky.service",
}
NUMBERED = {
    "usr/local/bin/9": "#!/bin/sh\ni=0; while [ $i -lt 40000 ]; do i=$((i + 1)); done",
    "etc/systemd/system/nine.service": "[Service]\nType=oneshot\nExecStart=/usr/local/bin/9",
    "etc/systemd/system/multi-user.target.d/nine.conf": "[Unit]\nWants=nine.service",
}
HELPER = {
    "usr/local/bin/tune": "#!/bin/sh\nsleep 4",
    "etc/udev/rules.d/99-tune.rules": 'ACTION=="add", KERNEL=="zero", RUN+="/usr/local/bin/tune"',
}


@pytest.fixture(scope="module", params=["trixie-patched", "forky-stock"])
def story(request, boot_any, build_dir, tmp_path_factory):
    release, kernel = request.param.split("-")
    home = tmp_path_factory.mktemp(release)
    options = {"kernel": kernel, "release": release}
    s = SimpleNamespace(kernel=kernel)

    def boot(machine, **more):
        return boot_any(again=machine, cpus=1, icount=True, **options, **more,
                        append=REGION if kernel == "patched" else "")

    def see(name):
        return look(guest, build_dir / "pevd/cli/pevctl", home / name)

    root = overlay(home / "root", RESTARTING | NUMBERED | HELPER)
    with boot_any.lasting(root, **options) as machine:
        with boot(machine, record=True, wait=until_checked) as guest:
            s.kernel_id = guest.run("tr -d - </proc/sys/kernel/random/boot_id").stdout.strip()
            s.full = see("full")
            s.restarted = entries(guest, "UNIT=flaky.service _PID=1")

            guest.run("echo 0 >/etc/nap; touch /etc/dawdle")
            soft_reboot(guest)
            s.first = see("first")

            guest.run("systemctl daemon-reexec; systemctl restart pevd", PATIENCE)
            guest.run("until pevctl status; do sleep 1; done", PATIENCE)
            s.after_restarts = pevctl(guest, "boots")["boots"]

            guest.run(f"echo {NAP} >/etc/nap")
            soft_reboot(guest)
            s.second = see("second")

            guest.run("echo 0 >/etc/nap")
            soft_reboot(guest)
            s.third = see("third")

            s.counts = pevctl(guest, "counts")["counts"]
            s.history = pevctl(guest, "counts --last 1d")["counts"]
            s.journal = entries(guest, "-t pevd")
            s.finished = entries(guest, "MESSAGE_ID=b07a249cd024414a82dd00cd181378ff")
            guest.stop_by("sync; echo c >/proc/sysrq-trigger")

        if kernel == "patched":
            with boot(machine, wait=lambda guest: guest.wait_for_agent()) as guest:
                guest.run(WAIT_FOR_RECOVERY, PATIENCE)
                s.after_panic = pevctl(guest, "boots")["boots"]

    s.soft = [s.first, s.second, s.third]
    return s


def test_each_soft_reboot_has_a_record_and_ends_the_boot_before(story):
    rows = story.third.boots
    assert [row["offset"] for row in rows] == [-3, -2, -1, 0]
    assert [row.get("soft_reboot") for row in rows] == [None] + [
        {"kernel_boot_id": story.kernel_id, "number": n} for n in (1, 2, 3)]
    assert [row["stopped"] for row in rows] == ["soft-reboot"] * 3 + [None]
    assert rows[0]["boot_id"] == story.kernel_id
    assert [row["realtime_ns"] for row in rows] == sorted({row["realtime_ns"] for row in rows})
    if story.kernel == "patched":
        assert [row["stopped"] for row in story.after_panic] == ["soft-reboot"] * 3 + ["panic"]


def test_a_restart_of_pevd_or_of_systemd_is_no_soft_reboot(story):
    assert story.after_restarts == story.first.boots


def test_its_times_are_systemds(story):
    for seen in story.soft:
        phase, = seen.record["phases"]
        shift = phase["start_ns"] - seen.manager["Userspace"]
        work = unit_of(seen.record, "work.service")

        assert shift == pytest.approx(0, abs=MS)
        assert (phase["name"], phase["end_ns"]) == ("userspace", seen.manager["Finish"] + shift)
        assert all(unit["start_ns"] is None or unit["start_ns"] >= phase["start_ns"]
                   for unit in seen.record["units"])
        assert work["start_ns"] == pytest.approx(seen.work["InactiveExit"] + shift, abs=1000)
        assert work["duration_ns"] == seen.work["ActiveEnter"] - seen.work["InactiveExit"]


def test_its_total_is_the_one_that_systemd_logs(story):
    logged = [int(entry["USERSPACE_USEC"]) * 1000 for entry in story.finished[1:3]]
    # systemd 262 counts a second soft reboot from the first one's shutdown. That is no total.
    first, second = (int(entry["__MONOTONIC_TIMESTAMP"]) * 1000 for entry in story.finished[1:3])
    if logged[1] > second - first:
        logged[1] = None
    assert [row["startup_ns"] for row in story.third.boots[1:3]] == logged


def test_the_gate_is_decided_anew(story):
    assert [seen.failed for seen in (story.full, *story.soft)] == [
        ["pevd-gate.service"], [], ["pevd-gate.service"], []]


def test_soft_reboots_and_full_boots_are_never_compared(story):
    assert [story.third.ask("check", offset)["baseline"] for offset in ("-2", "-1")] == [
        [], [story.first.record["boot_id"]]]


def test_why_names_a_generator_that_ran_before_pevd_was_back(story):
    why = story.first.why
    cause, = (c for c in why["causes"] if c["name"] == "/etc/systemd/system-generators/dawdle")
    assert (cause["kind"], why["lost"]) == ("generator", 0)
    assert cause["time_ns"] >= GENERATOR_NAP * S
    assert why["unexplained_ns"] < why["duration_ns"] / 20


def test_why_names_a_units_command_and_not_the_executor(story):
    for why in story.full.why, story.second.why:
        cause = next(cause for cause in why["causes"] if cause["unit"] == "work.service")
        assert cause["name"] == "/usr/local/bin/work"
        assert "whose ExecStartPre= runs" in cause["text"]
        assert cause["time_ns"] >= NAP * S
        assert "/proc/self/fd" not in json.dumps(why)


def test_the_shutdown_before_it_is_explained(story):
    why = story.first.ask("why", "--shutdown")
    assert (why["boot_id"], why["action"], why["seen"]) == (story.kernel_id, "soft-reboot", "kill")
    assert why["causes"][0]["name"] == "/usr/local/bin/flush"
    assert why["causes"][0]["time_ns"] >= STOP_NAP * S


def test_a_record_counts_only_its_own_soft_reboot(story):
    """/proc/stat counts forks too, and was read before each soft reboot and after it."""
    for before, seen in zip((story.full, *story.soft), story.soft):
        forks = sum(seen.record["events"]["sched_process_fork"]["counts"]["userspace"])
        assert 0 < forks < seen.forks - before.forks


def test_a_record_has_only_its_own_samples(story):
    def weight(seen, event):
        profile = seen.record["profile"]
        return sum(row[7] for row in profile["samples"] if profile["events"][row[0]] == event
                   and profile["names"][row[4]] == "work.service")

    # The script and its sleep both wait.
    assert weight(story.second, "off_cpu") >= 2 * NAP * S > weight(story.first, "off_cpu")
    assert weight(story.third, "off_cpu") < NAP * S


def test_the_journal_has_one_entry_for_each_and_no_shutdown(story):
    def of_kind(kind, field):
        return [entry[field] for entry in story.journal if entry.get("PEVD_KIND") == kind]

    assert len(of_kind("boot", "PEVD_TIME_NS")) == 1
    assert of_kind("soft-reboot", "PEVD_BOOT_ID") == [seen.record["boot_id"] for seen in story.soft]
    assert set(of_kind("summary", "PEVD_REASON")) <= {"interval"}


def test_the_counts_go_on_from_the_kernels_start_and_the_history_has_each_once(story):
    """A few processes are made between two questions. A stock kernel has made more before pevd."""
    counted = story.counts["sched_process_fork"]
    assert -20 < story.third.forks - counted < (20 if story.kernel == "patched" else 400)
    assert story.history["sched_process_fork"] == pytest.approx(counted, abs=20)


def test_only_a_program_that_is_called_by_a_number_is_shown_so(story):
    for seen in story.full, story.first:
        profile = seen.record["profile"]
        tasks = {(profile["names"][row[3]], profile["names"][row[4]]) for row in profile["samples"]}
        actors = {(actor.get("name") or "", actor.get("unit")) for actor in seen.record["actors"]}
        for found in tasks, actors:
            assert {task for task in found if task[0].isdigit()} == {("9", "nine.service")}
            assert "systemd-executor" in {name for name, _ in found}


def test_the_wait_before_a_restart_is_no_part_of_the_start(story):
    scheduled = [int(entry["__MONOTONIC_TIMESTAMP"]) * 1000 for entry in story.restarted
                 if entry.get("N_RESTARTS") == "2"]
    unit = unit_of(story.full.record, "flaky.service")
    assert unit["start_ns"] == pytest.approx(scheduled[0], abs=S)
    assert unit["duration_ns"] >= 500 * MS


def test_a_helper_of_udevs_is_known_by_its_device(story):
    devices = {actor.get("device") for actor in story.full.record["actors"]}
    assert "/devices/virtual/mem/zero" in devices
