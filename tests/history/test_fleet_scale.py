# SPDX-License-Identifier: GPL-2.0
"""A small version of the measurement in docs/fleets.md, on records of real size and real noise."""

import json
import os
import shutil
import subprocess

import fleets
from recording import REAL_RECORDS

FEW, MANY, BOOTS = 200, 800, 20


def measure(pevctl, *arguments):
    """The result, CPU seconds and peak megabytes."""
    child = subprocess.Popen([pevctl.path, "check", "--json", *arguments], env=pevctl.env,
                             stdout=subprocess.PIPE)
    with child.stdout:
        result = json.load(child.stdout)
    _, child.returncode, usage = os.wait4(child.pid, 0)
    return result, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def test_ten_thousand_records_would_take_under_a_minute_and_500_mb(pevctl, home):
    fleets.generate(REAL_RECORDS / "unchanged", home / "fleet", MANY, BOOTS, n_kinds=1)
    hosts = [home / f"fleet/host{i}" for i in range(MANY // BOOTS)]
    _, few_seconds, few_megabytes = measure(pevctl, *hosts[:FEW // BOOTS])
    result, seconds, megabytes = measure(pevctl, *hosts)
    shutil.rmtree(home / "fleet")

    first = result["findings"][0]
    assert (result["verdict"], result["n_boots"], first["culprit"]) == ("regression", MANY,
                                                                        fleets.SLOW_UNIT)
    assert {machine["hostname"] for machine in first["machines"]} == {
        host.name for i, host in enumerate(hosts) if fleets.is_slow(i)}

    further = (10_000 - MANY) / (MANY - FEW)
    assert seconds + (seconds - few_seconds) * further < 60
    assert megabytes + (megabytes - few_megabytes) * further < 500
