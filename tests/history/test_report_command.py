# SPDX-License-Identifier: GPL-2.0
"""pevctl report as a command, and its file as text."""

import base64
import hashlib
import html
import re

import pytest

from recording import record, save
from reporting import HOSTILE, boot, comparison, large_boot, regression


@pytest.fixture
def one(home):
    return save(home / "one.json.gz", record())


@pytest.mark.parametrize("arguments, message", [
    ([], "add -o FILE.html, or -o - for stdout"),
    (["-o", ""], "add -o FILE.html"),
    (["-o", "-", "--json"], "give -o a file"),
    (["-o", "missing/page.html"], "Cannot write missing/page.html: No such file or directory"),
    (["-o", "/dev/full"], "No space left"),
    (["-o", "one.json.gz"], "one.json.gz is named like a boot record"),
    (["-o", "page.html", "--config", "missing.conf"], "missing.conf"),
])
def test_an_error_names_its_cause_and_writes_nothing(pevctl, home, one, arguments, message):
    before = one.read_bytes()
    assert message in pevctl.error("report", one, *arguments)
    assert (list(home.iterdir()), one.read_bytes()) == ([one], before)


def test_a_regression_exits_with_0_and_json_has_the_verdict_and_the_path(pevctl, home):
    outcome = pevctl.json("report", *regression(home), "-o", "page.html")
    assert (outcome["verdict"], outcome["path"]) == ("regression", "page.html")


def test_the_file_is_private_even_if_it_replaces_one_that_was_not(pevctl, home, one):
    page = home / "page.html"
    page.write_text("old")
    page.chmod(0o666)
    assert pevctl("report", one, "-o", page) == ""
    assert page.stat().st_mode & 0o777 == 0o600
    assert page.read_text() == pevctl("report", one, "-o", "-")


def test_a_budget_from_config_decides_the_verdict(pevctl, home, one):
    (home / "budget.conf").write_text("[Budget]\nBoot=5s\n")
    assert pevctl.json("report", one, "-o", "a.html")["verdict"] == "inconclusive"
    assert pevctl.json("report", one, "--config", "budget.conf",
                       "-o", "a.html")["verdict"] == "regression"


def test_the_policy_allows_the_pages_own_code_and_nothing_else(pevctl, one):
    def hashes(tag):
        return [f"'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'"
                for code in re.findall(f"<{tag}>(.*?)</{tag}>", page, re.S)]

    page = pevctl("report", one, "-o", "-")
    policy = re.search('"Content-Security-Policy" content="([^"]*)"', page)[1]
    assert {name: values for name, *values in map(str.split, policy.split(";"))} == {
        "default-src": ["'none'"], "style-src": hashes("style"), "script-src": hashes("script"),
        "img-src": ["data:"], "base-uri": ["'none'"], "form-action": ["'none'"],
        "require-trusted-types-for": ["'script'"]}


def test_the_fallback_has_the_checks_text_and_the_gaps(pevctl, home):
    arguments = regression(home, HOSTILE)
    text = re.search("<pre>([^<]*)</pre>\n</noscript>", pevctl("report", *arguments, "-o", "-"))[1]
    checked, gaps = html.unescape(text).split("\nGaps in the records:\n")
    assert checked == pevctl.run("check", *arguments).stdout
    assert HOSTILE in checked and "watched from 1.100 s on" in gaps


def test_the_machine_id_stays_out_of_the_page(pevctl, one):
    assert record()["machine_id"] not in pevctl("report", one, "-o", "-")


def test_many_stacks_make_a_page_of_bounded_size(pevctl, home):
    path = save(home / "large.json.gz", large_boot())
    assert len(pevctl("report", path, "-o", "-")) < 1_000_000


def test_a_baseline_boot_with_damaged_stacks_is_named_and_the_rest_is_drawn(pevctl, home):
    damaged = boot(2)
    damaged["profile"]["calls"] = []
    done = pevctl.run("report", *comparison(home, [boot(1), damaged], [boot(3)]), "-o", "-")
    assert done.returncode == 0 and "refers to nothing" in done.stderr
    assert "Boot b0000002: Its stacks could not be read" in done.stdout
