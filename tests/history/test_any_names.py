# SPDX-License-Identifier: GPL-2.0
"""Names of any bytes in the check's outputs, judged by Python's Unicode tables, expat and prove."""

import json
import re
import subprocess
import unicodedata
from xml.etree import ElementTree

import pytest

from recording import event, record, stored_name, three_lines
from test_check_verdicts import made, sleeper

# All but the backslash, which stands for itself and so would not read back.
EVERY_BYTE = bytes(range(256)).replace(b"\\", b"")
NAME = EVERY_BYTE + "\nok 9 # TODO ]]></failure>\u202e\u200f\ufffe€".encode()
MARKS = "\u200e\u200f\u061c"
STEERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def in_json(name):
    """With the bytes that are not UTF-8 as they are."""
    return json.dumps(name.decode("latin-1"), ensure_ascii=False)[1:-1].encode("latin-1")


def unescaped(text):
    return re.sub(rb"\\x([0-9a-f]{2})", lambda found: bytes.fromhex(found[1].decode()),
                  text.encode())


def assert_harmless(text):
    for character in set(text) - {"\n"}:
        assert unicodedata.category(character) not in ("Cc", "Cs", "Zl", "Zp")
        assert unicodedata.bidirectional(character) not in STEERING and character not in MARKS


def test_every_code_point_comes_out_harmless_and_reads_back(pevctl, home):
    points = [*range(ord("\\")), *range(ord("\\") + 1, 0x10000), 0x1f600, 0x1fffe, 0x10ffff]
    name = "".join(map(chr, points)).encode(errors="surrogatepass")
    (home / "boot.json").write_bytes(three_lines(record(hostname="@")).replace(b"@", in_json(name)))
    shown = pevctl.json("boots", "-D", ".")["boots"][0]["hostname"]
    assert_harmless(shown)
    assert "\n" not in shown and unescaped(shown) == name


@pytest.fixture
def check(pevctl, home):
    """A unit is slow. It, its task, a frame and an event whose count has risen have the name."""
    (home / "boots").mkdir()
    for n in range(1, 24):
        slow = {**sleeper("@"), "samples": [("off_cpu", "userspace", "@;@", "@", 0, 2 * 10**9)]}
        boot = made(n, **(slow if n > 20 else {}))
        boot["events"]["€" * 30 + "@"] = event("a:b", [[1000 if n > 20 else 10]])
        (home / "boots" / stored_name(n)).write_bytes(
            three_lines(boot).replace(b"@", in_json(NAME[1:])))

    def check(*options):
        done = pevctl.run("check", "-D", "boots", *options, "-2", "-1", "0")
        assert (done.returncode, done.stderr) == (1, "")
        assert_harmless(done.stdout)
        return done.stdout

    return check


def test_json_and_a_terminal_get_the_name_whole(check):
    result = json.loads(check("--json"))
    finding, = result["findings"]
    names = [finding["culprit"], finding["stack"]["task"], *finding["stack"]["frames"]]
    assert [unescaped(name) for name in names] == [NAME[1:]] * 3

    lines = check().splitlines()
    assert f"    {names[0]}" in lines and f"  {'€' * 30}{names[0]}: 10 -> 1000" in lines


def test_junit_has_one_failure_with_the_name(check):
    case, = ElementTree.fromstring(check("--format", "junit")).iter("testcase")
    assert unescaped(case.get("name")) == NAME[1:] and case.get("name") in case.find("failure").text


def test_prove_finds_one_test_and_that_it_failed(check, home):
    (home / "boot.tap").write_text(check("--format", "tap"))
    said = subprocess.run(["prove", "--exec", "cat", home / "boot.tap"], capture_output=True).stdout
    assert b"Failed 1/1 subtests" in said and b"Parse errors" not in said
