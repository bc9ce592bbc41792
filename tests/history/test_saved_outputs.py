# SPDX-License-Identifier: GPL-2.0
"""Every command still prints for the real records what tests/fixtures/outputs.txt has saved."""

import outputs


def differing(pevctl, folder):
    saved = outputs.saved()
    assert list(saved) == list(outputs.commands())
    return [command for command, digest in saved.items()
            if outputs.digest(pevctl.path, folder, command) != digest]


def test_records_of_version_1_give_the_saved_outputs(pevctl):
    assert differing(pevctl, outputs.RECORDS) == []
