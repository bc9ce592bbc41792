# SPDX-License-Identifier: GPL-2.0
"""Every command still prints for the real records what tests/fixtures/outputs.txt has saved."""

import subprocess

import outputs


def differing(pevctl, folder):
    saved = outputs.saved()
    assert list(saved) == list(outputs.commands())
    return [command for command, digest in saved.items()
            if outputs.digest(pevctl.path, folder, command) != digest]


def test_records_of_version_1_give_the_saved_outputs(pevctl):
    assert differing(pevctl, outputs.RECORDS) == []


def test_so_do_the_same_records_in_version_2(pevctl, tmp_path):
    for path in outputs.RECORDS.glob("*/*"):
        copy = tmp_path / path.parent.name / path.name.replace(".json.gz", ".tar")
        copy.parent.mkdir(exist_ok=True)
        subprocess.run([pevctl.path, "show", path, "-o", copy], check=True)
    assert differing(pevctl, tmp_path) == []
