# SPDX-License-Identifier: GPL-2.0
"""The guest and its agent. The slow tests share one boot; all of tests/vm uses the agent too."""

import subprocess

import pytest

from pevdev import paths
from pevdev.guest import GuestError

REPORT_UNIT = """\
[Unit]
DefaultDependencies=no
[Service]
Type=oneshot
ExecStart=/bin/sh -c ': >/run/initrd-overlay-ran'
"""


@pytest.fixture(scope="module")
def guest(boot, tmp_path_factory):
    """A guest whose boot is degraded, with both kinds of overlay."""
    root, initrd = tmp_path_factory.mktemp("root"), tmp_path_factory.mktemp("initrd")
    for tree in root, initrd:
        (tree / "lib/systemd/system").mkdir(parents=True)
    (root / "lib/systemd/system/fails.service").write_text(
        "[Service]\nType=oneshot\nExecStart=/bin/false\n")
    (initrd / "lib/systemd/system/report.service").write_text(REPORT_UNIT)
    with boot(overlay=root, initrd_overlay=initrd,
              append="systemd.wants=fails.service rd.systemd.wants=report.service") as guest:
        yield guest


@pytest.mark.slow
def test_scripts_run_after_a_degraded_boot_has_finished(guest):
    assert guest.run("systemctl is-system-running", check=False).stdout == "degraded\n"
    assert guest.run("systemctl list-jobs --no-legend").stdout == ""


@pytest.mark.slow
def test_the_initrd_overlay_reaches_the_initramfs(guest):
    guest.run("test -e /run/initrd-overlay-ran")


@pytest.mark.slow
def test_a_failure_inside_a_pipeline_stops_the_script(guest):
    result = guest.run("echo out; echo err >&2; (exit 3) | cat; echo late", check=False)
    assert (result.stdout, result.stderr, result.returncode) == ("out\n", "err\n", 3)


@pytest.mark.slow
def test_large_output_arrives_whole(guest):
    assert guest.run("head -c 3000000 /dev/zero").stdout == "\0" * 3000000


@pytest.mark.slow
def test_a_background_job_neither_blocks_nor_leaks_into_later_scripts(guest):
    pid = guest.run("while sleep 0.01; do echo noise >&2; done & echo $!").stdout
    assert guest.run(f"sleep 0.2; kill {pid}").stderr == ""


@pytest.mark.slow
def test_a_script_that_runs_out_of_time_leaves_the_guest_usable(guest):
    with pytest.raises(GuestError, match="did not finish"):
        guest.run("sleep infinity", timeout=0.5)
    guest.run("true")


@pytest.mark.slow
def test_the_agent_survives_restarts_and_hotplug(guest):
    guest.run("systemctl restart dbus; systemctl daemon-reexec")
    guest.run("chcpu --disable 1; chcpu --enable 1")
    assert guest.run("nproc").stdout == "2\n"


def test_dev_vm_passes_on_the_scripts_bytes_and_status(boot, pytestconfig, tmp_path):
    done = subprocess.run(
        [paths.CHECKOUT / "dev", "vm", "--kernel", pytestconfig.getoption("kernel"),
         "--cpus", "1", "--share", tmp_path, "--script", "-"],
        input=rb"false; printf '\0\377\r\n'; nproc >/mnt/share/cpus; exit 7", capture_output=True)

    assert (done.stdout, done.returncode) == (b"\0\xff\r\n", 7), done.stderr.decode()
    assert (tmp_path / "cpus").read_text() == "1\n"
