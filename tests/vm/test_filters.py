# SPDX-License-Identifier: GPL-2.0
"""What the filters select, and what pevctl says when that is nothing."""

import json

import pytest

from driving import eventually, folded, pevctl, snapshot, top


def test_a_unit_is_named_as_for_systemctl(plain):
    whole = top(plain, "--phase boot --unit systemd-udevd.service")
    assert whole == top(plain, "--phase boot --unit systemd-udevd") != {}
    assert top(plain, "--phase boot --by unit --unit 'systemd-*'") == {
        unit: weight for unit, weight in top(plain, "--phase boot --by unit").items()
        if unit.startswith("systemd-")}
    assert sum(whole.values()) == folded(plain, "--phase boot --unit 'systemd-udev[d].*'").total()


@pytest.mark.parametrize("command, key, reason", [
    ("top --unit rescue", "top", "cpu_clock has no samples from rescue.service."),
    ("profile --unit 'zz*' --last 5min", "stacks", "no samples from a unit that matches zz*"),
    ("top --unit system.slice", "top", "A sample belongs to the service or scope"),
    ("top --unit dbus --phase kernel", "top", "no samples from dbus.service in the kernel phase."),
    ("profile --event off_cpu --unit rescue", "stacks", "off_cpu stopped "),
    ("top --event mce_record", "top", "mce_record has no samples at all."),
    ("events mce_record", "events", "No hit of mce_record was recorded since boot.")])
def test_an_empty_answer_says_why(plain, command, key, reason):
    eventually(plain, lambda: "until_ns" in snapshot(plain)["OffCpu"])
    text, as_json = plain.run(f"pevctl {command}"), plain.run(f"pevctl --json {command}")
    answer = json.loads(as_json.stdout)
    assert answer[key] == [] and reason in answer["empty_reason"]
    assert text.stderr == as_json.stderr == f"pevctl: {answer['empty_reason']}\n"


def test_an_offline_cpu_says_so(configured):
    assert "CPU 3 is offline." in pevctl(configured, "top --cpu 3 --phase boot")["empty_reason"]


def test_off_cpu_says_when_it_stopped_and_top_does_not_wait_for_more(plain):
    until = eventually(plain, lambda: snapshot(plain)["OffCpu"].get("until_ns"))
    stopped = f"off_cpu stopped {until / 1e9:.1f} s after"
    assert pevctl(plain, "top --event off_cpu")["shortfall"].startswith(stopped)
    assert "shortfall" not in pevctl(plain, "top --event off_cpu --phase initrd")
    assert stopped in plain.run("""
        python3 -c 'import pty; pty.spawn("pevctl top --event off_cpu".split())'""").stdout


@pytest.mark.parametrize("arguments, cause", [
    ("top --unit dbuss", "no unit called dbuss.service"),
    ("profile --unit /no/where", "no unit called no-where.mount"),
    ("top --since now --until today", "is after its end")])
def test_a_filter_that_cannot_be_met_is_an_error(plain, arguments, cause):
    result = plain.run(f"pevctl {arguments}", check=False)
    assert (result.returncode, result.stdout) == (2, "") and cause in result.stderr


def test_more_than_an_hour_comes_from_the_history(plain):
    answer = pevctl(plain, "top --last 2h --by unit")
    assert "init.scope" in [row["name"] for row in answer["top"]]
    assert answer["span"]["boots"] == [snapshot(plain)["BootId"]]
    assert "of the span has no data" in answer["shortfall"]


def test_a_full_disk_leaves_the_old_profile(plain):
    result = plain.run("""
        mkdir /run/small; mount -t tmpfs -o size=16k none /run/small
        trap 'umount /run/small; rmdir /run/small' EXIT
        echo old >/run/small/out; chown nobody /run/small/out; chmod 640 /run/small/out
        chmod 755 /run/small
        pevctl profile -o /run/small/out || echo $?; ls -A /run/small; cat /run/small/out
        pevctl profile --event mce_record -o /run/small/out; stat -c '%U %a %s' /run/small/out""")
    assert result.stdout.split() == ["2", "out", "old", "nobody", "640", "0"]
    assert "No space left on device" in result.stderr
