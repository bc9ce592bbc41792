# SPDX-License-Identifier: GPL-2.0
"""pevd-bootbench with the real QEMU. tests/bootbench has the rest."""

import gzip
import json
import subprocess

import pytest

from pevdev import qemu


@pytest.mark.slow
@pytest.mark.background
def test_a_real_boot_gives_a_record_and_leaves_the_disk_as_it_was(boot, pytestconfig, tmp_path):
    machine = qemu.Machine(kernel=pytestconfig.getoption("kernel"))
    built = boot.image_for(machine.kernel)
    files, out = tmp_path / "my files, 1", tmp_path / "my boots, 2"
    files.mkdir()
    (files / "kernel").symlink_to(built.kernel.image)
    (files / "initrd").symlink_to(built.folder / "initrd.img")
    (files / "disk").symlink_to(built.folder / "disk.img")
    modified = (files / "disk").stat().st_mtime_ns

    done = subprocess.run(
        [built.folder / "root/usr/bin/pevd-bootbench", "--kernel", files / "kernel",
         "--initrd", files / "initrd", "--disk", files / "disk", "--boots", "1", "-o", out,
         "--append", "pty.legacy_count=0", "--timeout", str(300 * machine.slowness), "--json"],
        capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    path, = out.iterdir()
    record = json.loads(gzip.decompress(path.read_bytes()))
    assert path.name == f"00000001-{record['boot_id']}.json.gz"
    assert [item["path"] for item in json.loads(done.stdout)["records"]] == [str(path)]
    assert (record["end"], record["mode"], record["system"]["cpus"]) == \
        ("finished", "persistent", 2)
    assert [phase["name"] for phase in record["phases"]] == ["kernel", "initrd", "userspace"]
    assert "pty.legacy_count=0" in record["system"]["cmdline"].split()
    units = {unit["name"] for unit in record["units"]}
    assert "dbus.service" in units and not units & {"pevd-record.service", "pevd-check.service"}
    assert (files / "disk").stat().st_mtime_ns == modified
