# SPDX-License-Identifier: GPL-2.0
"""What one file means, however it was saved, and what is said of one that is wrong."""

import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
CONFIG = HERE.parents[1] / "config"
CLEAN = (HERE / "everything.conf").read_text()
S, MS = 10**9, 10**6

DEFAULTS = {
    "summary_interval_ns": 3600 * S, "off_cpu": "boot", "waits": True,
    "deadline_ns": 600 * S, "max_records": 100,
    "minutes": True, "minutes_max_age_ns": 7 * 86400 * 10**9, "minutes_max_size_bytes": 128 << 20,
    "max_size_bytes": 64 << 20, "baseline_boots": 20, "default_events": True, "ring_bytes": None,
    "timed_functions": [], "budgets": [], "events": {},
}
EVERYTHING = {
    "summary_interval_ns": 5400 * S, "off_cpu": "always", "waits": False, "deadline_ns": 90 * S,
    "minutes": False, "minutes_max_age_ns": 14 * 86400 * 10**9, "minutes_max_size_bytes": 16 << 20,
    "max_records": 2500, "max_size_bytes": 1536 << 20, "baseline_boots": 30,
    "default_events": False, "ring_bytes": 2 << 20,
    "timed_functions": ["do_one_initcall", "acpi_ps_*", "ZSTD_*"],
    "budgets": [dict(zip(["kind", "pattern", "limit"], budget)) for budget in [
        ("phase", "boot", 20 * S), ("phase", "kernel", 4350 * MS), ("phase", "initrd", 2500 * MS),
        ("phase", "userspace", 65 * S), ("initcall", "acpi_*", 200 * MS),
        ("module", "snd_hda_intel", 50 * MS), ("unit", r"dev-disk-by\x2duuid-*.device", 2 * S),
        ("unit", "ssh.service", S), ("count", "mce_record", 0)]],
    "events": {
        "sectors": "block:block_rq_issue,name=sectors,period=1000,raw,addr=sector",
        "grace_periods":
            "ftrace:function,name=grace_periods,hz=19,boot_hz=499,stack,func=synchronize_rcu*",
    },
}


def edited(pattern, replacement):
    return re.sub(pattern, replacement, CLEAN, flags=re.MULTILINE)


SPELLINGS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN[CLEAN.index("["):],
    "boms of joined files": CLEAN.replace("\n[", "\n\ufeff["),
    "no final newline": CLEAN.rstrip(),
    "lower case": edited(r"^\w+=|^\[.*", lambda m: m[0].lower()),
    "upper case": edited(r"^\w+=|^\[.*|(?<==)(always|yes|no|\d.*|\w+:.*)$",
                         lambda m: m[0].upper()),
    "indented": edited(r"^", " \t"),
    "stray spaces": CLEAN.replace(" ", " \t ").replace("=", " = ").replace("[", "[ ")
                         .replace("]", " ]").replace("\n", "  \n"),
    "double quotes": edited(r"=(.*)", r'="\1"'),
    "single quotes": edited(r"=(.*)", r"=' \1 '"),
    "quoted words": edited(r"^(Unit=|Count=|TimeFunctions=)(\S+) (.*)", r'\1"\2" "\3"'),
    "quoted names": edited(r"^\[Event (.*)\]", r'[Event "\1"]'),
    "comments after": edited(r"(.)$", r"\1 # why ; not"),
    "long comments": edited(r"^$", "# " + "MaxRecords=1 " * 1000),
    "long lines": edited(r"=", "=" + " " * 1000),
    "latin-1 in a comment": b"; caf\xe9\n" + CLEAN.encode(),
    "said twice": edited(r"^(\w+=.*\n)", r"\1\1"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_means_the_same_however_it_is_spelled(root, spelling):
    root.write(SPELLINGS[spelling])
    assert root.settings() == EVERYTHING


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_a_file_in_a_wide_encoding_sets_nothing_and_its_bytes_are_shown(root, encoding):
    root.write(CLEAN.encode(encoding))
    result = root.check()
    first = result["problems"][0]
    assert first["line"] == 1 and r"#\x00" in first["message"] and "as UTF-8" in first["message"]
    assert result["settings"] == DEFAULTS


@pytest.mark.parametrize("stray", ["\xa0", "\u201c", "\u2019", "\u200b", "\u3000", "\0", "\x01"])
def test_a_stray_character_anywhere_in_a_line_is_shown_with_that_line(root, stray):
    shown = "".join(f"\\x{byte:02x}" for byte in stray.encode())
    heading, cases = "", []
    for line in [*re.findall(r"(?m)^[\w\[].*", CLEAN), "[Budget]", "Unit=/home 1s"]:
        places = {0, len(line), *(at for m in re.finditer(r"[][= ]", line) for at in m.span())}
        is_heading = line.startswith("[")
        heading = line if is_heading else heading
        cases += [f"{'' if is_heading else heading}\n{line[:at]}{stray}{line[at:]}\n"
                  for at in places]
    paths = [str(root.write(case, f"etc/pevd/pevd.conf.d/{i}.conf"))
             for i, case in enumerate(cases)]

    told = {problem["file"] for problem in root.check()["problems"]
            if problem["line"] == 2 and shown in problem["message"]}
    assert len(cases) > 100
    assert [case for case, path in zip(cases, paths) if path not in told] == []


@pytest.mark.parametrize("path", ["/mnt/caf\xe9", "/mnt/cafe\u0301", "/\u30c7\u30fc\u30bf"])
def test_a_path_may_have_the_letters_of_any_script(root, path):
    unit = subprocess.run(["systemd-escape", "--path", "--suffix=mount", path], text=True,
                          capture_output=True, check=True).stdout.strip()
    root.write(f"[Budget]\nUnit={path} 1s")
    assert root.settings()["budgets"] == [{"kind": "unit", "pattern": unit, "limit": S}]


def test_the_shipped_file_shows_the_defaults_and_every_key(root):
    shipped = (CONFIG / "pevd.conf").read_text()
    assert root.settings() == root.settings(CONFIG / "pevd.conf") == DEFAULTS
    assert root.settings(root.write(re.sub(r"(?m)^#(?=\w+=)", "", shipped))) == DEFAULTS

    manual = (HERE.parents[1] / "docs/settings.md").read_text()
    for key in re.findall(r"(?m)^\w+=", CLEAN):
        assert key in shipped and key in manual


def test_an_empty_value_brings_back_the_default(root):
    root.write(CLEAN[:CLEAN.index("[Event")])
    root.write(re.sub(r"=.*", "=", CLEAN[:CLEAN.index("[Event")]), "etc/pevd/pevd.conf.d/a.conf")
    assert root.settings() == DEFAULTS


@pytest.mark.parametrize("span", ["90", "1.1s", "1 h", "2hours 3min4s", "1d", "1w 500ms", "1m 5",
                                  "1500000us"])
def test_a_time_is_what_systemd_makes_of_it(root, span):
    told = subprocess.run(["systemd-analyze", "timespan", span], capture_output=True, text=True,
                          check=True).stdout
    root.write(f"[History]\nDeadlineSec={span}")
    assert root.settings()["deadline_ns"] == int(re.search(r"s: (\d+)", told)[1]) * 1000


@pytest.mark.parametrize("value", ["0", "0s", "no", "OFF", "infinity"])
def test_the_interval_can_be_turned_off(root, value):
    root.write(f"[Daemon]\nSummaryIntervalSec={value}")
    assert root.settings()["summary_interval_ns"] == 0


@pytest.mark.parametrize("text, line, cause", [
    ("MaxRecords=5", 1, "belongs under [History]"),
    ("[Daemon]\nMaxRecords=5", 2, "belongs under [History]"),
    ("[History]\nMaxRecord=5", 2, "It has DeadlineSec= MaxRecords= MaxSize="),
    ("[Histroy]\nMaxRecords=5", 1, "no section [Histroy]"),
    ("[History\nMaxRecords=5", 1, 'lacks its "]"'),
    ("[History] MaxRecords=5", 1, "a line of its own"),
    ("[History old]", 1, "takes no name"),
    ("[History]\nMaxRecords 5", 2, "is not KEY=VALUE"),
    ("[History]\nMaxRecords=1,000", 2, "digits alone"),
    ("[History]\nMaxRecords=1.000", 2, "digits alone"),
    ("[History]\nMaxRecords=-1", 2, "digits alone"),
    ("[History]\nMaxRecords=0", 2, "from 1 to"),
    ("[History]\nMaxRecords=18446744073709551617", 2, "from 1 to"),
    ('[History]\nMaxRecords="5', 2, 'not ""5"'),
    ("[History]\nMinutesMaxAgeSec=7", 2, "at least 1h"),
    ("[History]\nMinutesMaxSize=128", 2, "not 128 bytes"),
    ("[History]\nMaxSize=64", 2, "not 64 bytes"),
    ("[History]\nMaxSize=1,5G", 2, "a size such as"),
    ("[History]\nMaxSize=65.536", 2, "a size such as"),
    ("[History]\nDeadlineSec=5M", 2, "minutes or months"),
    ("[History]\nDeadlineSec=1:30", 2, "a time such as"),
    ("[History]\nDeadlineSec=0", 2, "at least 1s"),
    ("[Daemon]\nSummaryIntervalSec=10ms", 2, "at least 1s"),
    ("[Daemon]\nOffCpu=yes", 2, "boot, always or no"),
    ("[Daemon]\nOffCpu=\x1b[2J", 2, r"\x1b[2J"),
    ("[History]\nMaxRecords=5\x000", 2, r'"MaxRecords=5\x000" has a NUL'),
    ("[Budget]\nUnit=\u201cssh\u201d 1s", 2, r"\xe2\x80\x9cssh\xe2\x80\x9d"),
    ("[Budget]\nBoot=1,5s", 2, "a time such as"),
    ("[Budget]\nBoot=1 500ms", 2, "a time such as"),
    ("[Budget]\nBoot=0s", 2, "lifts the budget"),
    ("[Budget]\nInitcall=acpi_init 200", 2, "could be s or ms"),
    ("[Budget]\nUnit=ssh.service", 2, "one name or glob and a time"),
    ("[Budget]\nUnit=a.service,b.service 1s", 2, "one name or glob and a time"),
    ("[Budget]\nCount=sched:sched_switch 5", 2, "cannot be an event's name"),
    ("[Kernel]\nRingSize=512M", 2, "from 4K to 256M"),
    ("[Kernel]\nTimeFunctions=!schedule", 2, "a function's name or a glob"),
    ("[Kernel]\nTimeFunctions=schedule \\", 2, "cannot be continued"),
    pytest.param("[Kernel]\nTimeFunctions=" + "a " * 3000, 2, "longer than", id="long"),
    ("\r\n\r\n[Check]\r\n\r\nBaselineBoots=many", 5, "digits alone"),
])
def test_a_wrong_line_gets_its_file_line_and_cause_and_the_rest_holds(root, text, line, cause):
    path = root.write(text + "\n[Check]\nBaselineBoots=17\n")
    result = root.check()
    problem, = result["problems"]
    assert (problem["file"], problem["line"]) == (str(path), line)
    assert cause in problem["message"]
    assert result["settings"] == {**DEFAULTS, "baseline_boots": 17}

    done = root.run("check-config", path)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == f"pevctl: {path}:{line}: {problem['message']}\n"


def test_two_values_for_one_key_in_one_file_are_both_named(root):
    root.write("[History]\nMaxRecords=5\n[Check]\n[History]\nmaxrecords=6\n")
    result = root.check()
    problem, = result["problems"]
    assert problem["line"] == 5 and '"6" here, but "5" on line 2' in problem["message"]
    assert result["settings"]["max_records"] == 6


def test_every_problem_is_reported_in_one_run(root):
    root.write("nonsense\n[Daemon]\nmore of it\nOffCpu=maybe\n[Nothing]\n")
    assert [problem["line"] for problem in root.check()["problems"]] == [1, 3, 4, 5]
