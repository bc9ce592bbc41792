# SPDX-License-Identifier: GPL-2.0
"""The settings that the hooks copy into an initramfs."""

import json
import subprocess


def settings(build_dir, root):
    done = subprocess.run([build_dir / "pevd/cli/pevctl", "check-config", "--json"], check=True,
                          env={"PEVD_SETTINGS_ROOT": str(root)}, capture_output=True)
    return json.loads(done.stdout)["settings"]


def test_the_copy_means_the_same_without_what_its_links_point_to(build_dir, tmp_path):
    root, copy = tmp_path / "my root", tmp_path / "my copy"
    for name, text in {
        "usr/lib/pevd/pevd.conf": "[History]\nMaxRecords=7\n",
        "usr/lib/pevd/pevd.conf.d/masked.conf": "[History]\nMaxRecords=8\n",
        "usr/local/lib/pevd/pevd.conf.d/a name.CONF": "[Check]\nBaselineBoots=33\n",
        "etc/pevd/pevd.conf.d/ignored.conf~": "[Check]\nBaselineBoots=44\n",
        "profile": "[Daemon]\nOffCpu=no\n",
    }.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    (root / "etc/pevd/pevd.conf.d/masked.conf").symlink_to("/dev/null")
    (root / "etc/pevd/pevd.conf.d/linked.conf").symlink_to(root / "profile")
    expected = settings(build_dir, root)

    subprocess.run(["sh", build_dir / "initramfs/pevd-initrd", "copy-settings", copy, root],
                   check=True)
    (root / "profile").unlink()

    assert settings(build_dir, copy) == expected != settings(build_dir, tmp_path)
