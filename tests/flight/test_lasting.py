# SPDX-License-Identifier: GPL-2.0
"""./dev vm with a script for each boot."""

import subprocess

from pevdev import paths


def test_the_disk_lasts_through_a_reboot_and_a_panic(tmp_path):
    scripts = ["echo one >/var/first; exit 3",
               "cat /var/first; echo two >/var/second; sync; echo c >/proc/sysrq-trigger",
               "cat /var/first /var/second; grep -c only.first /proc/cmdline"]
    command = [paths.CHECKOUT / "dev", "vm", "--append-first", "only.first",
               "--append", "systemd.mask=pevd-record.service"]
    for number, script in enumerate(scripts):
        (tmp_path / str(number)).write_text(script)
        command += ["--script", tmp_path / str(number)]

    done = subprocess.run(command, capture_output=True, text=True, check=False)

    assert (done.stdout.split(), done.returncode) == (["one", "one", "two", "0"], 3), done.stderr
    assert done.stderr.count("the guest's kernel panicked") == 1
