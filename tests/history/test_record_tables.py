# SPDX-License-Identifier: GPL-2.0
"""Records of version 2 as users repack them and as later versions add to them."""

import gzip
import json
import shutil
import subprocess

import pytest

import tables
from recording import REAL_RECORDS, record, save
from test_record_reading import read

TEXTS = tables.texts_of(record())
MEMBERS = {f"{part}.tsv.zst": tables.compress(text) for part, text in TEXTS.items()}


def with_text(part, old, new):
    assert old in TEXTS[part]
    return tables.pack_texts({**TEXTS, part: TEXTS[part].replace(old, new, 1)})


@pytest.mark.parametrize("folder", ["records-v2", "records-v2-places"])
def test_what_a_real_boot_has_stored_opens_whole(pevctl, home, folder):
    [real] = (REAL_RECORDS.parent / folder).glob("*.tar")
    boot = json.loads(pevctl("show", shutil.copyfile(real, home / "boot.tar")))
    assert tables.parts_of(boot) == tables.read(real)
    assert len(boot["initcalls"]) > 400 and boot["profile"]["samples"] and boot["recorded"]


SAME = {
    "in gzip": lambda: gzip.compress(tables.pack(record())),
    "backwards": lambda: tables.archive(dict(reversed(MEMBERS.items()))),
    "a later member": lambda: tables.archive({"later.tsv.zst": b"?" * 9000, **MEMBERS}),
    "a later value": lambda: with_text("summary", b"\nend\t", b"\nlater\ta\tb\nend\t"),
    "a later table": lambda: with_text("owners", b"modules\t", b"later\t1\na\tb\n\t\n\nmodules\t"),
    "a later column": lambda: with_text("owners", b"name\ttime_ns\nloop\t",
                                        b"name\tlater\ttime_ns\nloop\t?\t"),
}


@pytest.mark.parametrize("how", SAME)
def test_it_reads_as_the_same_boot(tool, home, how):
    (home / "boot").write_bytes(SAME[how]())
    assert read(tool, "all", "boot") == [record()]


@pytest.mark.parametrize("form", ["gnu", "pax"])
def test_it_may_be_unpacked_and_packed_anew_by_tar(pevctl, home, form):
    pevctl("show", save(home / "boot.json.gz", record()), "-o", "BOOT.TAR")
    subprocess.run(f"mkdir d; tar -C d -xf BOOT.TAR; tar -C d -H {form} -cf again.tar .",
                   shell=True, cwd=home, check=True)
    assert json.loads(pevctl("show", "again.tar")) == record()


@pytest.mark.parametrize("part, old, new, reason", [
    ("summary", b"version\t2", b"version\t3", "version 3, and this pevctl reads up to 2"),
    ("summary", b"\nboot_id\t", b"\nlater\t", "its summary lacks a value"),
    ("summary", b"\nboot_id\tb", b"\nboot_id\tB", "line 3 of its summary"),
    ("summary", b"board", b"bo\x1bard", "line 5 of its summary"),
    ("summary", b"board", b"bo\xffard", "line 5 of its summary"),
    ("summary", b"\ninitrd\t1000000000", b"\ninitrd\t5", "phases[1] does not follow"),
    ("owners", b"initcalls\t3", b"initcalls\t4", "line 6 of its owners"),
    ("owners", b"\t300000000\t", b"\t-1\t", "line 3 of its owners"),
    ("owners", b"\t300000000\t", b"\t" + b"9" * 20 + b"\t", "line 3 of its owners"),
    ("owners", b"\t300000000\t", b"\t3e8\t", "line 3 of its owners"),
    ("owners", b"\tphase\t", b"\tlater\t", "line 2 of its owners"),
    ("profile", b"\n0\t1\t1\n", b"\n1\t1\t1\n", "calls[1] refers to nothing"),
])
def test_a_wrong_value_is_refused_with_its_place(tool, home, part, old, new, reason):
    (home / "boot").write_bytes(with_text(part, old, new))
    assert reason in tool.error("read", "all", "boot")


@pytest.mark.parametrize("part", list(tables.PARTS)[1:])
def test_a_part_that_is_lost_to_zeros_is_not_an_empty_one(tool, home, part):
    data = tables.pack(record())
    (home / "boot").write_bytes(data[:tables.place_of(data, part)[0] - 512].ljust(len(data), b"\0"))
    assert f"its part {part} is missing" in tool.error("read", "all", "boot")


def test_json_is_not_taken_for_a_tar_file(tool, home):
    start = b'{"later":"'.ljust(257, b"m") + b'ustar",'
    (home / "boot").write_bytes(start + json.dumps(record()).encode()[1:])
    assert read(tool, "all", "boot") == [record()]


def test_no_text_that_is_cut_short_or_has_a_wrong_byte_troubles_the_sanitizers(tool, home):
    texts = [{**TEXTS, part: changed} for part, text in TEXTS.items()
             for at in range(0, len(text), 3)
             for changed in (text[:at], text[:at] + b"\t\n\0-["[at % 5:][:1] + text[at + 1:])]
    for n, parts in enumerate(texts):
        (home / f"{n}.tar").write_bytes(tables.pack_texts(parts))

    done = tool.run("judge", ".")
    assert done.returncode == 0, done.stderr[-3000:]
    assert len(done.stdout.splitlines() + done.stderr.splitlines()) == len(texts) > 1500


def test_what_is_empty_is_told_from_what_is_unknown(pevctl, home):
    boot = record(system={"cmdline": "", "cpus": 2, "memory_bytes": 1})
    pevctl("show", save(home / "boot.json.gz", boot), "-o", "boot.tar")
    assert json.loads(pevctl("show", "boot.tar")) == boot
