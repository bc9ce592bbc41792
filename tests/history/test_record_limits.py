# SPDX-License-Identifier: GPL-2.0
"""Past its limits a record is refused within a cap on memory and CPU time, and the others work."""

import gzip
import json
import resource

import pytest

import tables
from recording import boot_id, event, function, profile, record, save, three_lines, unit

MIB = 1 << 20


def capped(memory=256 * MIB):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    return cap


def packed(start, piece, n, end=b""):
    """gzip's members are joined when it is unpacked, so a bomb takes no time to make."""
    return gzip.compress(start) + gzip.compress(piece, 1) * n + gzip.compress(end)


def wide_profile(depth, name, n):
    """One stack, in n samples."""
    made = profile(("cpu_clock", "kernel", ["task", *[name] * depth], "u", 0, 1))
    return three_lines(record(9, profile={**made, "samples": made["samples"] * n}))


TOO_MUCH = {
    "gzip bomb": (lambda: packed(b"{", b" " * MIB, 1024), "more than 64 MiB"),
    "rows": (lambda: packed(b'{"format":"pevd-boot","version":1,"units":[',
                            b'{"name":"","phase":"initrd"},' * 30_000, 60, b"{}]}"), "items"),
    "values behind a quote": (
        lambda: packed(b"""{'"':[""", b"[]," * MIB, 16, b"""[]],'"':1}"""), "not JSON"),
    "colons": (lambda: packed(b"{", b":" * MIB, 16, b"}"), "not JSON"),
    "string": (lambda: packed(b'{"a":"', b"\xff" * MIB, 60, b'"}'), "more than 256 KiB"),
    "nesting": (lambda: packed(b'{"a":', b"[" * MIB, 3), "nesting too deep"),
    "frames": (lambda: wide_profile(8000, "f", 3000), "stacks add up to more than"),
    "text of stacks": (lambda: wide_profile(100, "f" * 200_000, 100), "stacks add up to more than"),
    "zstd bomb": (lambda: tables.pack_texts({"summary": b" " * 200 * MIB}), "more than 64 MiB"),
    "table": (lambda: tables.pack_texts({**tables.texts_of(record()), "owners": (
        b"units\t9000000\nname\tphase\n" + b"\t\n" * 9_000_000)}), "past a limit"),
    "CPUs": (lambda: three_lines(record(9, events={"a": event("a", [[0] * 8193])})), "8192 items"),
    "events": (lambda: three_lines(record(9, events={f"e{n}": {} for n in range(513)})),
               "512 items"),
    "times": (lambda: three_lines(record(9, units=[unit("a", 0, 2**60 / 1e6)] * 9)), "overflow"),
}


@pytest.mark.parametrize("kind", TOO_MUCH)
def test_what_is_past_a_limit_is_refused_under_the_cap(pevctl, home, kind):
    content, reason = TOO_MUCH[kind]
    (home / "boot").write_bytes(content())
    message = pevctl.error("profile", "--boot", "boot", preexec_fn=capped())
    assert "Cannot read boot: " in message and reason in message


@pytest.mark.parametrize("kind", ["gzip bomb", "colons"])
def test_a_bomb_in_a_fleets_folder_is_named_and_the_rest_is_judged(pevctl, home, kind):
    for n in range(1, 7):
        save(home / f"fleet/{n}.json.gz", record(n, machine_id=f"{n % 2:032}"))
    (home / "fleet/bomb.json.gz").write_bytes(TOO_MUCH[kind][0]())

    done = pevctl.run("check", "--json", "fleet", preexec_fn=capped())
    result = json.loads(done.stdout)
    assert (result["n_boots"], result["left_out"]["unreadable"]) == (6, 1)
    assert done.stderr.count("Skipping fleet/bomb.json.gz") == 1


def test_a_good_record_that_memory_is_short_for_is_not_called_damaged(pevctl, home):
    names = [f"{n:03000}" for n in range(10_000)]
    save(home / "boot.tar", record(modules=[{"name": name, "time_ns": 1} for name in names]))
    assert pevctl.json("blame", "boot.tar")["boot_id"] == boot_id(1)
    assert pevctl.error("blame", "boot.tar", preexec_fn=capped(25 * MIB)).endswith(
        "Cannot read boot.tar: Cannot allocate memory.\n")


def test_blame_refuses_a_phase_in_which_too_many_owners_overlap(pevctl, home):
    save(home / "boot", record(units=[unit(f"u{n}", 3000 + n / 100, 900) for n in range(40_000)]))
    assert "Too many owners overlap in the userspace phase" in pevctl.error(
        "blame", "boot", preexec_fn=capped())


def test_what_a_later_version_has_added_takes_no_memory(pevctl, home):
    start = three_lines(record()).rstrip()[:-1] + b',"later":['
    (home / "boot").write_bytes(packed(start, b"{}," * MIB, 16, b"{}]}"))
    assert pevctl.json("blame", "boot", preexec_fn=capped(25 * MIB))["boot_id"] == boot_id(1)


def test_one_long_name_does_not_pad_every_row(pevctl, home):
    names = ["x" * 200_000, *(f"f{n}" for n in range(1000))]
    save(home / "boot", record(functions={"kernel": [function(n, 1, 1, 1, 1) for n in names]}))
    table = pevctl("functions", "--boot", "boot")
    assert names[0] in table and len(table) < 300_000
