# SPDX-License-Identifier: GPL-2.0
"""What the options ask of QEMU and the kernel, and which are refused."""

import json
import os
import subprocess

import pytest

from benching import FAKE_QEMU


def test_the_default_guest_is_emulated_has_no_network_and_leaves_its_disk_alone(bench):
    bench.run("--disk", "disk")

    assert (bench.given("-accel"), bench.given("-nic")) == (["tcg"], ["none"])
    assert bench.given("-machine")[0].startswith("q35")
    assert bench.given("-icount") == []
    assert bench.given("-drive") == [f"file={bench.folder}/disk,format=raw,if=virtio,snapshot=on"]
    assert {"root=/dev/vda", "systemd.wants=pevd-bootbench.service",
            "systemd.mask=pevd-record.service",
            "systemd.mask=pevd-check.service"} <= set(bench.cmdline())


def test_without_a_disk_the_kernel_is_given_no_root(bench):
    bench.run()

    assert bench.given("-drive") == []
    assert [word for word in bench.cmdline() if word.startswith("root=")] == []


def test_the_users_arguments_come_last(bench):
    bench.run("--root", "LABEL=os", "--cpus", "3", "--memory", "4g", "--append", "ro a=1,2",
              "--append", "b", "--", "-cpu", "Nehalem", "--help")

    assert (bench.given("-smp"), bench.given("-m")) == (["3"], ["4096M"])
    assert "root=LABEL=os" in bench.cmdline() and bench.cmdline()[-3:] == ["ro", "a=1,2", "b"]
    assert bench.runs()[0]["args"][-3:] == ["-cpu", "Nehalem", "--help"]


def test_icount_also_fixes_the_kernels_address(bench):
    bench.run("--icount")

    assert bench.given("-icount") == ["shift=0,sleep=off"] and "nokaslr" in bench.cmdline()


def test_kvm_is_asked_for_on_request(bench):
    bench.run("--kvm")

    assert (bench.given("-accel"), bench.given("-cpu")) == (["kvm"], ["host"])


def test_a_qemu_for_aarch64_gets_the_virt_machine(bench):
    (bench.folder / "qemu-system-aarch64").symlink_to(FAKE_QEMU)

    bench.run("--qemu", "./qemu-system-aarch64")

    assert bench.given("-machine")[0].startswith("virt") and "console=ttyAMA0" in bench.cmdline()


def test_a_qcow2_disk_is_known_by_its_content_and_its_name_may_be_odd(bench):
    (bench.folder / "nbd:a, b.img").write_bytes(b"QFI\xfb\0\0\0\3")

    bench.run("--disk", "nbd:a, b.img", "-o", "new, deep/folder")

    assert bench.given("-drive")[0].startswith(f"file={bench.folder}/nbd:a,, b.img,format=qcow2,")
    assert len(list((bench.folder / "new, deep/folder").iterdir())) == 1


@pytest.mark.parametrize("args, complaint", [
    (["--boots", "0"], "'0' is not a whole number from 1 up"),
    (["--cpus", "two"], "'two' is not a whole number"),
    (["--memory", "lots"], "not a size such as 512M"),
    (["--timeout", "nan"], "not a time such as 90"),
    (["--icount", "--kvm"], "--kvm: not allowed with argument --icount"),
    (["-o", ""], "the path is empty"),
    (["--", "-append", "x"], "use --append"),
    (["--append", "a 8250.nr_uarts=1"], "leave 8250.nr_uarts=1 out of --append"),
    (["--kernel", "nowhere"], "Cannot read --kernel nowhere: No such file"),
    (["--initrd", "."], "Cannot read --initrd .: Is a directory"),
    (["--initrd", "pipe"], "--initrd pipe is a pipe"),
    (["--disk", "empty"], "--disk empty is empty"),
    (["--disk", "packed"], "--disk packed is xz"),
    (["--qemu", "no-such-qemu"], "There is no program no-such-qemu"),
    (["--qemu", "./not-a-program"], "Cannot run ./not-a-program: Exec format error"),
    (["-o", "kernel"], "Cannot write to kernel: it is not a folder"),
])
def test_a_bad_argument_is_named_before_any_boot(bench, args, complaint):
    os.mkfifo(bench.folder / "pipe")
    (bench.folder / "empty").touch()
    (bench.folder / "not-a-program").touch(0o755)
    (bench.folder / "packed").write_bytes(b"\xfd7zXZ\0\0\4")

    done = bench.run(*args, status=2)

    assert complaint in done.stderr and "Traceback" not in done.stderr
    assert (done.stdout, bench.runs()) == ("", [])


def test_help_has_examples_and_the_version_is_the_projects(bench, build_dir):
    project = json.loads((build_dir / "meson-info/intro-projectinfo.json").read_text())
    link = bench.folder / "link"
    link.symlink_to(bench.program)

    assert "pevctl check --baseline" in bench.run("--help").stdout
    assert subprocess.check_output([link, "--version"], text=True) == \
        f"pevd-bootbench {project['version']}\n"
