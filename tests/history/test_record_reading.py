# SPDX-License-Identifier: GPL-2.0
"""Records as anyone might have written them, read under the sanitizers."""

import gzip
import json
import os

import pytest

import tables
from recording import OWNERS, REST, boot_id, history, profile, record, save, three_lines

GONE = object()


def read(tool, part, path, **options):
    return [json.loads(line) for line in tool("read", part, path, **options).splitlines()]


def changed(path, value):
    boot = parent = record()
    *outer, last = path
    for key in outer:
        parent = parent[key]
    if value is GONE:
        del parent[last]
    else:
        parent[last] = value
    return boot


def places(value, path=()):
    """The path to each value, and of a list to those in its last item."""
    if isinstance(value, dict):
        items = list(value.items())
    elif isinstance(value, list):
        items = list(enumerate(value))
        items = items if path[-2:-1] in (("calls",), ("samples",)) else items[-1:]
    else:
        items = []
    for key, item in items:
        yield (*path, key), item
        yield from places(item, (*path, key))


LAYOUTS = {
    "three lines": lambda boot: gzip.compress(three_lines(boot)),
    "plain": three_lines,
    "version 2": tables.pack,
    "one line": lambda boot: gzip.compress(json.dumps(boot).encode()),
    "sorted and indented": lambda boot: gzip.compress(
        json.dumps(boot, indent=0, sort_keys=True).encode()),
    "CRLF": lambda boot: gzip.compress(three_lines(boot).replace(b"\n", b"\r\n")),
    "byte order mark": lambda boot: json.dumps(boot).encode("utf-8-sig"),
    "two gzip members": lambda boot: b"".join(
        gzip.compress(half) for half in (three_lines(boot)[:99], three_lines(boot)[99:])),
    "three lines with the head last": lambda boot: gzip.compress(
        json.dumps({key: boot[key] for key in ["format", *OWNERS, *REST, *boot]},
                   separators=(",", ":"))
        .replace(',"initcalls":', ',\n"initcalls":').replace(',"functions":', ',\n"functions":')
        .encode()),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_same_parts(tool, home, layout):
    (home / "boot").write_bytes(LAYOUTS[layout](record()))
    assert read(tool, "all", "boot") == [record()]
    for part, left_out in (("summary", OWNERS + REST), ("owners", REST)):
        [boot] = read(tool, part, "boot")
        assert {key for key, value in record().items() if boot[key] != value} == set(left_out)


def test_a_record_reads_from_a_pipe(tool, home):
    os.mkfifo(home / "pipe")
    with tool.start("read", "all", "pipe") as child:
        (home / "pipe").write_bytes(gzip.compress(three_lines(record())))
        assert json.loads(child.communicate(timeout=120)[0]) == record()


@pytest.mark.parametrize("part, needs", [("owners", "owners"), ("profile", "all")])
def test_a_damaged_part_troubles_only_those_who_read_it(tool, home, part, needs):
    (home / "boot").write_bytes(tables.with_changed_bit(tables.pack(record()), part))
    assert read(tool, "summary", "boot")[0]["boot_id"] == boot_id(1)
    assert f"its part {part} is damaged" in tool.error("read", needs, "boot")


@pytest.mark.parametrize("whole", [
    three_lines(record(9)).rstrip(), gzip.compress(three_lines(record(9))),
    tables.pack(record(9))[:-512]], ids=["plain", "gzip", "tar"])
def test_a_record_cut_anywhere_is_named_and_skipped_even_for_its_summary(tool, home, whole):
    history(home / "boots", 1, 2)
    sizes = sorted({*range(0, len(whole), 7), *range(len(whole) - 12, len(whole))})
    for size in sizes:
        (home / f"boots/00000001-cut-{size}.json.gz").write_bytes(whole[:size])

    done = tool.run("read", "summary", "boots")
    assert done.returncode == 0
    assert [json.loads(line)["boot_id"] for line in done.stdout.splitlines()] == [
        boot_id(1), boot_id(2)]
    assert [line.split(": ")[1] for line in done.stderr.splitlines()] == [
        f"Skipping boots/00000001-cut-{size}.json.gz" for size in sizes]


def test_one_changed_byte_in_the_profile_is_noticed_by_a_reader_of_the_summary(tool, home):
    stored = gzip.compress(three_lines(record()), 0)
    (home / "boot").write_bytes(stored.replace(b"do_mount", b"do_mounT"))
    assert "damaged" in tool.error("read", "summary", "boot")


@pytest.mark.parametrize("content, reason", [
    (lambda: b"", "it is empty"),
    (lambda: bytes(4096), "not JSON"),
    (lambda: b"\x7fELF\x02", "not JSON"),
    (lambda: b"[]", "not a JSON object"),
    (lambda: b"null\n", "not a JSON object"),
    (lambda: b"{}", "not a boot record"),
    (lambda: three_lines(record()) * 2, "not JSON"),
    (lambda: three_lines(record()) + b"\0{", "not JSON"),
    (lambda: b'{"a":' + b"[" * 100_000, "nesting too deep"),
])
def test_what_is_no_record_is_refused_with_its_name_and_the_reason(tool, home, content, reason):
    (home / "boot").write_bytes(content())
    message = tool.error("read", "all", "boot")
    assert "Cannot read boot: " in message and reason in message


@pytest.mark.parametrize("path, value, reason", [
    (["version"], 2, "version 2, and this pevctl reads up to 1. Use a newer pevctl."),
    (["version"], "1", "no valid version"),
    (["boot_id"], GONE, "boot_id is missing"),
    (["boot_id"], "AB" * 16, "boot_id is not 32 hex digits"),
    (["end"], "crashed", "end has an unknown value"),
    (["phases", 1, "start_ns"], 5, "phases[1] does not follow"),
    (["phases", 1, "name"], "kernel", "phases[1] does not follow"),
    (["phases", 2, "end_ns"], 0, "phases[2] ends before it starts"),
    (["events", "sched_switch", "counts", "initrd"], [2**62] * 2, "sched_switch overflow"),
    (["events", "sched_switch", "counts", "initrd", 1], 2**70, "initrd[1] is out of range"),
    (["initcalls", 1, "duration_ns"], -1, "initcalls[1].duration_ns is out of range"),
    (["initcalls", 1, "duration_ns"], 1.5, "initcalls[1].duration_ns is not an integer"),
    (["units", 0, "phase"], "kernel", "units[0].phase has an unknown value"),
    (["profile", "calls", 1, 0], 1, "calls[1] refers to nothing"),
    (["profile", "calls", 1, 1], 999, "calls[1] refers to nothing"),
    (["profile", "samples", 0], [0, 0, 0], "samples[0].task is missing"),
    (["profile", "samples", 0, 1], 3, "samples[0].phase is out of range"),
    *[(["profile", "samples", 0, column], 999, "samples[0] refers to nothing")
      for column in (0, 2, 3, 4, 6)],
    (["profile", "samples", 0, 7], 2**63 - 2, "weights of its profile overflow"),
    (["profile"], profile(("cpu_clock", "kernel", ["f"] * 9000, "u", 0, 1)), "8192 frames"),
])
def test_a_wrong_value_is_refused_with_its_place(tool, home, path, value, reason):
    assert reason in tool.error("read", "all", save(home / "boot", changed(path, value)))


def test_every_documented_key_has_its_type_checked(tool, home):
    cases = list(places(record()))
    for n, (path, value) in enumerate(cases):
        wrong = "text" if isinstance(value, (dict, list)) else [[]]
        (home / f"{n}.json").write_text(json.dumps(changed(path, wrong)))

    done = tool.run("judge", ".")
    assert (done.returncode, done.stdout) == (0, "")
    assert len(done.stderr.splitlines()) == len(cases) > 150


def test_whatever_is_accepted_can_be_blamed_and_compared(tool, home):
    n = 0
    for path, value in places(record()):
        extremes = [0, -2**60, 2**60, 2**63 - 2] if isinstance(value, int) else [type(value)()]
        for other in [GONE, None, *extremes]:
            n += 1
            (home / f"{n}.json").write_text(json.dumps(changed(path, other)))

    done = tool.run("judge", ".")
    assert done.returncode == 0, done.stderr[-3000:]
    results = [line.split() for line in done.stdout.splitlines()]
    assert len(results) + len(done.stderr.splitlines()) == n and len(results) > 400
    assert all(numbers[::2] == numbers[1::2] for numbers in results), "durations and shares' sums"


def test_unknown_keys_and_columns_are_ignored(pevctl, home):
    boot = record(later={"a": [1.5, None]})
    boot["units"][0]["later"] = []
    boot["profile"]["samples"][0].append("later")
    save(home / "new", boot)
    save(home / "old", record())
    for command in (["blame"], ["profile", "--boot"]):
        assert pevctl(*command, "new") == pevctl(*command, "old")


def test_a_whole_number_may_have_an_exponent(tool, home):
    boot = record(realtime_ns=1.7e18)
    boot["events"]["sched_switch"]["counts"]["kernel"][0] = 5.0
    [result] = read(tool, "summary", save(home / "boot", boot))
    assert repr(result["realtime_ns"]) == str(17 * 10**17)
    assert repr(result["events"]["sched_switch"]["counts"]["kernel"]) == "[5, 2]"


def test_strings_and_keys_become_text(tool, home):
    text = three_lines(record(hostname="a\0\x1b[2J\u202eé@", unavailable={"k\n@": "\x9b"}))
    (home / "boot").write_bytes(text.replace(b"@", b"\xff"))
    [result] = read(tool, "summary", "boot")
    assert result["hostname"] == r"a\x00\x1b[2J\xe2\x80\xaeé\xff"
    assert result["unavailable"] == {r"k\x0a\xff": r"\xc2\x9b"}
