# SPDX-License-Identifier: GPL-2.0
"""The parts of ./dev that need no guest."""

import os
import subprocess

import pytest

from pevdev import cache, guest, kbuild, overlay, paths, proc, releases, splats, testing
from pevdev.ui import DevError


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_an_overlay_replaces_a_file_through_a_usr_merge_link(tmp_path):
    write(tmp_path / "base/usr/lib/unit", "old")
    (tmp_path / "base/lib").symlink_to("usr/lib")
    write(tmp_path / "extra/lib/unit", "new")
    (tmp_path / "extra/lib/masked").symlink_to("/dev/null")

    overlay.link_copy(tmp_path / "base", tmp_path / "root")
    overlay.lay(tmp_path / "extra", tmp_path / "root")

    assert (tmp_path / "root/lib").is_symlink()
    assert (tmp_path / "root/usr/lib/unit").read_text() == "new"
    assert os.readlink(tmp_path / "root/usr/lib/masked") == "/dev/null"
    assert (tmp_path / "base/usr/lib/unit").read_text() == "old"


def test_an_absolute_link_in_the_guest_does_not_lead_to_the_host(tmp_path):
    root, host = tmp_path / "root", tmp_path / "host"
    root.mkdir()
    host.mkdir()
    (root / "run").symlink_to(host)
    write(tmp_path / "extra/run/file")

    overlay.lay(tmp_path / "extra", root)

    assert list(host.iterdir()) == []
    assert (root / host.relative_to("/") / "file").exists()


def test_an_artefact_is_built_once_and_never_left_half_made(tmp_path, monkeypatch):
    monkeypatch.setenv("PEVD_CACHE", str(tmp_path))

    def fail(out):
        write(out / "half")
        raise RuntimeError

    with pytest.raises(RuntimeError):
        cache.artefact("kind", "a", fail)
    made = cache.artefact("kind", "a", lambda out: write(out / "whole"))

    assert cache.artefact("kind", "a", fail) == made
    assert os.listdir(made) == ["whole"]


def test_pruning_spares_an_artefact_in_use(tmp_path, monkeypatch):
    monkeypatch.setenv("PEVD_CACHE", str(tmp_path))
    write(tmp_path / "kind/unused/file")
    for name in "used", "new":
        os.utime(cache.artefact("kind", name, lambda out: None, keep=0), (0, 0))

    assert sorted(path.name for path in tmp_path.glob("kind/[!.]*")) == ["new", "used"]


def test_an_option_that_kconfig_dropped_is_reported():
    requested = "CONFIG_A=y\nCONFIG_B=y\nCONFIG_C=y\n# CONFIG_C is not set\n# CONFIG_D is not set\n"
    assert kbuild.unmet(requested, "CONFIG_A=y\nCONFIG_D=y\n") == ["CONFIG_B=y", "CONFIG_D=n"]


@pytest.mark.parametrize("line, is_bug", [
    ("WARNING: CPU: 0 PID: 1 at kernel/events/core.c:1", True),
    ("WARNING: possible circular locking dependency detected", True),
    ("BUG: KASAN: slab-use-after-free in perf_read", True),
    ("rcu: INFO: rcu_preempt self-detected stall on CPU", True),
    ("Oops: 0000 [#1] SMP", True),
    ("kasan: KernelAddressSanitizer initialized", False),
    ("rcu: \tRCU lockdep checking is enabled.", False),
    ("rcu: \tRCU CPU stall warnings timeout set to 120 (rcu_cpu_stall_timeout).", False),
])
def test_kernel_reports_are_told_from_boot_messages(line, is_bug):
    assert bool(splats.first(f"[    1.000000] {line}\n")) == is_bug


def test_errors_count_as_failures_and_each_test_counts_once():
    assert testing.tally("""<testsuite>
        <testcase name="good"/>
        <testcase name="bad"><failure/></testcase>
        <testcase name="bad"><error/></testcase>
        <testcase name="broken"><error/></testcase>
    </testsuite>""") == (1, 2)


@pytest.mark.parametrize("earlier, byte, is_emulators", [
    ("", "66", True), ("", "cc", False), ("[ 1.0] WARNING: CPU: 0 PID: 1\n", "66", False)])
def test_only_a_first_report_of_a_trap_without_a_breakpoint_is_the_emulators(earlier, byte,
                                                                             is_emulators):
    log = (f"{earlier}[ 1.2] Oops: int3: 0000 [#1] SMP\n[ 1.2] RIP: 0010:tick+0x5\n"
           f"[ 1.2] Code: 0f 1f 00 {byte} <90> c3\n")
    assert splats.is_emulators(splats.first(log)) == is_emulators


def test_only_the_tests_whose_guest_the_emulator_killed_are_run_again(tmp_path, monkeypatch):
    (tmp_path / "tests/vm").mkdir(parents=True)
    (tmp_path / "pytest.ini").touch()
    (tmp_path / "tests/vm/test_luck.py").write_text(f"""if True:
        import pytest
        @pytest.mark.parametrize("name", ["a.b", "always", "wrong"])
        def test_it(name):
            with open(name, "a") as runs:
                if runs.write("x") and (runs.tell() == 1 or name == "always"):
                    raise Exception("a bug" if name == "wrong" else "{guest.EMULATOR_FAULT}")
        """)
    monkeypatch.setattr(paths, "CHECKOUT", tmp_path)

    assert testing._pytest(["tests/vm"], []) == (1, 2)
    assert [(tmp_path / name).read_text() for name in ("a.b", "always", "wrong")] == [
        "xx", "x" * (1 + testing.RETRIES), "x"]


def test_a_test_that_had_failed_before_the_emulator_killed_its_guest_is_not_run_again():
    assert testing.emulators_victims(f"""<testsuite>
        <testcase classname="vm" name="good"/>
        <testcase classname="vm" name="wrong"><failure message="assert 6 == 7"/></testcase>
        <testcase classname="vm" name="wrong"><error message="{guest.EMULATOR_FAULT}"/></testcase>
        <testcase classname="vm" name="hit"><failure message="{guest.EMULATOR_FAULT}"/></testcase>
        <testcase classname="vm" name="hit"><error message="{guest.EMULATOR_FAULT}"/></testcase>
    </testsuite>""") == ["vm.py::hit"]


def test_an_unknown_suite_fails_and_still_ends_with_the_count():
    done = subprocess.run([paths.CHECKOUT / "dev", "test", "absent"], capture_output=True,
                          text=True)
    assert (done.returncode, done.stdout) == (1, "0 passed, 1 failed\n")
    assert "no suite named absent" in done.stderr


@pytest.mark.parametrize("os_release, called", [
    ('ID=ubuntu\nID_LIKE=debian\nVERSION_ID="24.04"\n', "ubuntu 24.04"),
    ('ID=debian\nVERSION_ID="11"\n', "debian 11"),
    ("ID=debian\nVERSION_CODENAME=forky\n", "debian forky"),
    ("ID=arch\n", "arch"),
    ("", "Linux"),
])
def test_another_host_is_told_at_once_what_is_needed(tmp_path, os_release, called):
    write(tmp_path / "os-release", os_release)
    done = subprocess.run(
        proc.as_owner(["unshare", "--mount", "sh", "-ec",
                       'mount --bind os-release /etc/os-release; "$0" lint no-such-linter',
                       paths.CHECKOUT / "dev"]), cwd=tmp_path, capture_output=True, text=True)

    assert (done.returncode, done.stdout) == (125, "")
    assert f"needs Debian 12 or 13 on x86_64, and this is {called} on x86_64." in done.stderr


def test_a_guest_is_the_hosts_release_or_a_later_one(monkeypatch):
    monkeypatch.setattr(releases, "host", lambda: "trixie")

    assert [releases.for_guest(name) for name in (None, "forky")] == ["trixie", "forky"]
    with pytest.raises(DevError, match="built on trixie do not run on bookworm"):
        releases.for_guest("bookworm")
