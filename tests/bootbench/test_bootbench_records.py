# SPDX-License-Identifier: GPL-2.0
"""Runs that go well: the records, the result and the progress."""

import json
import os
import pty
import stat
import termios
from contextlib import suppress

from benching import HELLO, boot_id, console, good_boot, link, message, record


def test_each_boot_gives_one_private_record_as_the_guest_sent_it(bench):
    bench.plan(good_boot(7, seconds=2), good_boot(3, seconds=9), good_boot(5, seconds=3))

    done = bench.run()

    assert bench.files() == [f"00000001-{boot_id(7)}.json.gz", f"00000002-{boot_id(3)}.json.gz",
                             f"00000003-{boot_id(5)}.json.gz"]
    second = bench.out / bench.files()[1]
    assert second.read_bytes() == record(3, seconds=9)
    assert stat.S_IMODE(second.stat().st_mode) == 0o600
    assert done.stdout == "Added 3 records to out. Boot time: median 3.00 s, from 2.00 to 9.00 s.\n"


def test_numbers_go_on_from_the_highest_in_the_folder(bench):
    bench.out.mkdir()
    others = [f"00000002-{boot_id(8)}.json.gz", f"00000041-{boot_id(9)}.tar", "00000099-a.txt"]
    for name in others:
        (bench.out / name).touch()

    bench.run()

    assert bench.files() == sorted([*others, f"00000042-{boot_id(1)}.json.gz"])


def test_a_record_that_comes_in_pieces_after_noise_is_whole(bench):
    sent = b"\0firmware\r\n" + message("hello") + message("record", record(1))
    pieces = [sent[:20], sent[20:55], sent[55:-1], sent[-1:]]
    bench.plan([step for piece in pieces for step in (link(piece), ["sleep", 0.15])])

    bench.run()

    assert (bench.out / bench.files()[0]).read_bytes() == record(1)


def test_a_boot_recorded_at_the_deadline_is_kept_and_reported_with_its_console(bench):
    bench.plan(good_boot(1, end="deadline", seconds=600), good_boot(2))

    done = bench.run()

    assert len(list(bench.out.glob("*.json.gz"))) == 2
    assert (bench.out / f"00000001-{boot_id(1)}.log").read_text() == "boot 1\n"
    assert "Boot 1 of 2 had not finished at the deadline" in done.stderr
    assert done.stdout.endswith("Boot time: 2.00 s. 1 had not finished at the deadline.\n")


def test_json_lists_the_records_and_an_unknown_time_is_null(bench):
    bench.plan(good_boot(1), good_boot(2, phases=[]))

    result = json.loads(bench.run("--json").stdout)

    assert result == {"error": None, "records": [
        {"path": f"out/0000000{n}-{boot_id(n)}.json.gz", "boot_id": boot_id(n), "end": "finished",
         "duration_ns": ns, "console_log": None} for n, ns in [(1, 2 * 10**9), (2, None)]]}


def test_warnings_of_pevctl_and_qemu_are_passed_on_as_plain_text(bench):
    bench.plan([["stderr", "qemu: odd CPU\n"], HELLO,
                link(message("stderr", b"pevctl: \x1b[2Jno \xff\x07symbols\n")),
                link(message("record", record(1)))])

    stderr = bench.run().stderr

    assert "Boot 1 of 1: qemu: odd CPU\n" in stderr
    assert "Boot 1 of 1: pevctl: no \\xffsymbols\n" in stderr


def test_a_guest_that_said_hello_may_be_slow_after_its_login_prompt(bench):
    bench.plan([HELLO, console("box login: "), ["sleep", 3.5], link(message("record", record(1)))])

    assert bench.run().stdout.startswith("Added 1 record ")


def test_progress_is_plain_lines_in_a_pipe(bench):
    bench.plan(good_boot(1), good_boot(2))

    assert bench.run().stderr.splitlines() == [
        "Boot 1 of 2: booting",
        f"Boot 1 of 2: 2.00 s, out/00000001-{boot_id(1)}.json.gz",
        f"Boot 2 of 2: 2.00 s, out/00000002-{boot_id(2)}.json.gz"]


def test_progress_is_one_line_that_fits_a_terminal_and_is_wiped(bench):
    bench.plan(*([["sleep", 0.2], *good_boot(n)] for n in (1, 2)))
    terminal, stderr = pty.openpty()
    termios.tcsetwinsize(stderr, (24, 30))

    bench.run(stderr=stderr)

    os.close(stderr)
    shown = b""
    with open(terminal, "rb", buffering=0) as file, suppress(OSError):
        while data := file.read(4096):
            shown += data
    states = shown.decode().replace("\x1b[K", "").split("\r")
    assert b"\n" not in shown and states[-1] == ""
    assert {state[:11] for state in states if state} == {"Boot 1 of 2", "Boot 2 of 2"}
    assert max(map(len, states)) == 29


def test_the_records_are_collected_though_nobody_reads_the_output(bench):
    bench.plan(good_boot(1), good_boot(2))
    reader, writer = os.pipe()
    os.close(reader)

    bench.run(stdout=writer, stderr=writer)

    os.close(writer)
    assert len(bench.files()) == 2
