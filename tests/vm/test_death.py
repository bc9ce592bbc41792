# SPDX-License-Identifier: GPL-2.0
"""A boot that dies before any daemon has run. tests/flight/test_deaths.py has the other deaths."""

import re

from dying import (ADDRESS, REGION, SIZE, ask, death_entries, panic_in_an_initcall, read_region,
                   recovered)


def test_the_next_boot_records_a_panic_in_an_initcall(boot, tmp_path):
    with boot.lasting() as machine:
        console = panic_in_an_initcall(boot, machine)
        (tmp_path / "region").write_bytes(read_region(machine))
        with boot(again=machine, append=REGION) as guest:
            status = recovered(guest)
            record = ask(guest, "show -1")
            why = guest.run("pevctl why -1").stdout
            parameters = guest.run("pevctl cmdline --flight").stdout
            guest.run("systemctl restart pevd; systemctl start pevd-recover")
            again = recovered(guest)
            entry, = death_entries(guest)

    assert status == again == {"address": ADDRESS, "size_bytes": SIZE, "recording": True,
                               "found": "recorded", "boot_id": record["boot_id"]}
    assert parameters == REGION + "\n"
    assert (record["end"], record["stopped"]) == ("died", "panic")
    assert record["death"]["message"] == re.search("not syncing: (.*)", console)[1]
    assert [phase["name"] for phase in record["phases"]] == ["kernel"]

    called = re.findall(r"\] calling  (\w+)\+", console)
    names = [call["name"] for call in record["initcalls"]]
    assert len(called) > 100 and names == called
    assert [call["name"] for call in record["initcalls"] if call["duration_ns"] is None] == [
        "pev_delay_init"]
    assert sum(record["events"]["initcall_start"]["counts"]["kernel"]) == len(names)

    cpu = int(re.findall(r"CPU: (\d+) UID", console)[-1])
    assert (entry["PEVD_STOPPED"], entry["PEVD_BOOT_ID"]) == ("panic", record["boot_id"])
    assert entry[f"PEVD_INITCALL_{cpu}"] == "pev_delay_init"
    assert "pev_delay_init;do_one_initcall;" in entry[f"PEVD_STACK_{cpu}"]
    assert why.startswith("The boot ended in a panic") and f"CPU {cpu} panicked in swapper" in why
