# SPDX-License-Identifier: GPL-2.0
"""A small version of the measurement in docs/fleets.md, on records of real size and real noise."""

import json
import shutil

import fleets
import metering
from recording import REAL_RECORDS

FEW, MANY, BOOTS = 200, 800, 20


def measure(pevctl, *arguments):
    text, *cost = metering.measure(pevctl, "check", "--json", *arguments)
    return json.loads(text), *cost


def test_time_grows_linearly_and_ten_thousand_records_would_fit_in_500_mb(pevctl, home):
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
    assert seconds < 1.5 * few_seconds * MANY / FEW
    assert megabytes + (megabytes - few_megabytes) * further < 500
