# SPDX-License-Identifier: GPL-2.0
"""The history by the minute, from the daemon to the disk. The oracle is a known number of calls."""

import json

import pytest

from driving import KILL_PEVD, PROGRAMS, eventually, pevctl, python, snapshot

TOOL = f"{PROGRAMS}/minutes-tool-fast"
FOLDER = "/var/lib/pevd/history"
SECOND = 10**9
EVENT = """
[Event hits]
Source=syscalls:sys_enter_sched_rr_get_interval
Period=1
Stack=yes
"""
NEXT_MINUTE = "sleep $((61 - $(cut -d. -f1 /proc/uptime) % 60))"


def ask(guest, words="", folder="running"):
    return json.loads(guest.run(f"{TOOL} ask {folder} {words}").stdout)


def hit(guest, unit, n):
    guest.run(f"systemd-run -q --wait -u {unit} {PROGRAMS}/alpha hit {n}")


def hits_by_unit(guest, words="", folder="running"):
    answer = ask(guest, f"event=hits detail=tasks {words}", folder)
    assert (answer["damaged"], answer["sums"]["hits"]["lost"]) == (0, 0)
    assert answer["sums"]["hits"]["count"] == answer["weight"]
    return answer["units"]


def now(guest):
    return int(guest.run("date +%s").stdout)


def boot_id(guest):
    return guest.run("tr -d - </proc/sys/kernel/random/boot_id").stdout.strip()


def wait_for(guest, command):
    guest.run(f"until {command}; do sleep 1; done", timeout=180)


def stop_and_start(guest):
    guest.run("systemctl stop pevd; systemctl start pevd")
    wait_for(guest, "systemctl is-active pevd-history")


def warnings(guest):
    return guest.run("journalctl -b -o cat -t pevd -t pevd-history | grep 'The history'",
                     check=False).stdout.splitlines()


@pytest.fixture
def overlay(tmp_path):
    (tmp_path / "overlay/etc/pevd").mkdir(parents=True)
    (tmp_path / "overlay/etc/pevd/pevd.conf").write_text(EVENT)
    return tmp_path / "overlay"


@pytest.mark.parametrize("kernel", ["patched", "stock"])
def test_each_call_is_stored_once_across_kills_clock_steps_and_a_reboot(boot, overlay, kernel):
    with boot.lasting(overlay, kernel) as machine:
        with boot(again=machine, kernel=kernel, record=True,
                  qemu_args=["-rtc", "base=1971-01-01"]) as guest:
            first = boot_id(guest)
            hit(guest, "unset", 100)
            assert hits_by_unit(guest) == {"unset.service": 100}
            guest.run(f"date -s 2031-05-01; {KILL_PEVD}")
            began = now(guest)
            wait_for(guest, "pevctl status")
            hit(guest, "killed", 200)
            guest.run(KILL_PEVD)
            wait_for(guest, f"ls {FOLDER}/*")

            guest.run("systemctl restart pevd; modprobe loop")
            hit(guest, "restarted", 300)
            stop_and_start(guest)
            guest.run(f"{NEXT_MINUTE}; pevctl status; date -s 2030-05-01")
            stepped = now(guest)
            hit(guest, "last", 400)
            files = guest.run(f"stat -c '%n %s %y' {FOLDER}/*").stdout
            live = ask(guest)
            assert guest.run(f"stat -c '%n %s %y' {FOLDER}/*").stdout == files
            assert any(part["pending"] for part in live["stretches"])
            switches = pevctl(guest, "counts --per-cpu --phase boot sched_switch")
            assert warnings(guest) == []
            guest.run("systemd-run -u closing -p RemainAfterExit=yes "
                      f"-p 'ExecStop={PROGRAMS}/alpha hit 500' true")
            guest.reboot()

        with boot(again=machine, kernel=kernel) as guest:
            early = {"unset.service": 100, "killed.service": 200, "restarted.service": 300}
            late = {"last.service": 400, "closing.service": 500}
            assert hits_by_unit(guest, f"boot={first}", FOLDER) == early | late
            assert hits_by_unit(guest, f"from={began - 3600}", FOLDER).items() >= early.items()
            assert hits_by_unit(guest, f"from={stepped} to={stepped + 3600}", FOLDER) == late

            assert ask(guest, f"to={stepped - 3600}", FOLDER)["stretches"] == []

            whole = ask(guest, f"boot={first} hits=yes event=hits detail=stacks", FOLDER)
            parts = whole["stretches"]
            assert whole["covered"] == parts[-1]["end"] - parts[0]["start"]
            assert all("alpha_hit" in entry["stack"] for entry in whole["entries"])
            assert [hit["fields"]["name"] for hit in whole["hits"]
                    if hit["name"] == "module_load"].count("loop") == 1

            booting = ask(guest, f"boot={first} phase=boot event=off_cpu detail=stacks", FOLDER)
            assert booting["weight"] > 0
            assert (booting["sums"]["sched_switch"]["per_cpu"]
                    == switches["per_cpu"]["sched_switch"])
            modes = guest.run(f"stat -c %a {FOLDER}/.. {FOLDER} {FOLDER}/* | uniq").stdout
            assert modes.split() == ["700", "600"]


def test_a_disk_that_is_full_read_only_or_away_delays_the_history_and_loses_none(boot, overlay):
    def is_refused(cause):
        eventually(guest, lambda: cause in snapshot(guest)["HistoryError"], 180)
        guest.run("systemctl reload pevd-history; systemctl reload pevd-history; journalctl --sync")
        assert cause in guest.run("pevctl status").stdout
        assert sum(cause in line for line in warnings(guest)) == 1

    with boot(overlay=overlay) as guest:
        guest.run(f"""
            mkdir -p {FOLDER}; mount -t tmpfs -o size=512K none {FOLDER}
            ! cat /dev/zero >{FOLDER}/filler""")
        hit(guest, "full", 100)
        guest.run(f"{NEXT_MINUTE}; pevctl status")
        is_refused("No space left")
        guest.run(f"rm {FOLDER}/filler; mount -o remount,ro {FOLDER}; "
                  "systemctl reload pevd-history")
        is_refused("Read-only file system")
        guest.run(f"""
            umount {FOLDER}; echo 'none {FOLDER} tmpfs noauto' >>/etc/fstab; systemctl daemon-reload
            systemctl reload pevd-history""")
        is_refused(f"{FOLDER} is not mounted")
        assert hits_by_unit(guest) == {"full.service": 100}
        assert guest.run(f"ls -A {FOLDER}; systemctl --failed -q").stdout == ""

        guest.run(f"mount {FOLDER}; systemctl reload pevd-history")
        assert snapshot(guest)["HistoryError"] == ""

        hit(guest, "asleep", 200)
        guest.run("echo +65 >/sys/class/rtc/rtc0/wakealarm; echo deep >/sys/power/mem_sleep; "
                  "echo mem >/sys/power/state", timeout=200)
        hit(guest, "awake", 300)
        stop_and_start(guest)
        assert hits_by_unit(guest, "", FOLDER) == {
            "full.service": 100, "asleep.service": 200, "awake.service": 300}
        slept = python(guest, "import time; "
                       "print(time.clock_gettime(time.CLOCK_BOOTTIME) - time.monotonic())")
        assert [(part["end"] - part["start"]) / SECOND for part in ask(guest)["stretches"]
                if part["suspended"]] == [pytest.approx(slept, abs=0.1)]

        stored = guest.run(f"cksum {FOLDER}/*").stdout
        guest.run("printf '[History]\\nMinutes=no\\n' >>/etc/pevd/pevd.conf; systemctl reload pevd")
        hit(guest, "unwatched", 1)
        guest.run("systemctl stop pevd; test ! -e /run/pevd/milestones")
        assert guest.run(f"cksum {FOLDER}/*").stdout == stored
