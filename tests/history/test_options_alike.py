# SPDX-License-Identifier: GPL-2.0
"""A boot, a filter, a format and a file are given in the same way to every command."""

import gzip
import json
from xml.etree import ElementTree

import pytest

from recording import MS, boot_id, history, record, save, with_waits

PRINTERS = ["blame", "boots", "counts", "events", "functions", "top", "check", "diff 1 2"]


@pytest.fixture
def boots(home):
    history(home / "boots", *range(1, 13))
    return home / "boots"


@pytest.fixture
def boot(home):
    return save(home / "boot.tar", record())


@pytest.mark.parametrize("command", ["blame", "show", "counts", "events", "functions", "top",
                                     "profile", "check", "report -o -"])
def test_a_boot_is_an_argument_or_an_option(pevctl, boots, command):
    save(sorted(boots.iterdir())[-2], record(
        11, functions={"kernel": record()["functions"]["initrd"]}, recorded=[],
        events={"cpu_clock": record()["events"]["cpu_clock"]},
        profile={**record()["profile"], "samples": record()["profile"]["samples"][:1]}))

    def output(*words):
        done = pevctl.run(*command.split(), "-D", boots, *words)
        assert done.returncode != 2, done.stderr
        return done.stdout

    assert output("-1") == output("--boot", "-1") == output(boot_id(11)) != output()


def test_a_folder_that_a_path_leaves_unused_is_named(pevctl, boots, boot):
    done = pevctl.run("blame", boot, "-D", boots)
    assert (done.returncode, done.stdout) == (0, pevctl("blame", boot))
    assert "-D is not used" in done.stderr
    assert "-D is not used" in pevctl.run("diff", boot, boot, "-D", boots).stderr
    pevctl("diff", boot, "-1", "-D", boots)


def test_a_later_limit_replaces_an_earlier_one_and_says_so(pevctl, boot):
    done = pevctl.run("top", boot, "-n", 5, "--limit", 1)
    assert (done.returncode, done.stdout) == (0, pevctl("top", boot, "-n", 1))
    assert '"1" replaces "5"' in done.stderr


def test_an_event_is_an_argument_or_an_option(pevctl, boot):
    assert pevctl.json("counts", boot, "cpu_clock", "--event", "sched_switch")["counts"] == {
        "cpu_clock": 4 * MS, "sched_switch": 333}


def test_counts_are_of_one_cpu(pevctl, boot):
    assert pevctl.json("counts", boot, "--cpu", 1, "--phase", "initrd")["counts"][
        "sched_switch"] == 20
    assert "no CPU 2" in pevctl.error("counts", boot, "--cpu", 2)


@pytest.mark.parametrize("words, times", [
    ("", [-2, 999, 1000, 3000]), ("--phase kernel", [-2, 999]), ("--phase initrd", [1000]),
    ("--phase userspace", [3000]), ("--phase boot --cpu 1", [999, 3000]),
    ("-n 3", [999, 1000, 3000]), ("--cpu 0 --limit 1", [1000]),
    ("--limit 0", [-2, 999, 1000, 3000])])
def test_events_take_a_phase_a_cpu_and_a_limit(pevctl, home, words, times):
    hits = [{"name": "module_load", "time_ns": ms * MS, "cpu": n % 2, "fields": {}}
            for n, ms in enumerate([-2, 999, 1000, 3000])]
    result = pevctl.json("events", save(home / "a.tar", record(recorded=hits)), *words.split())
    assert [hit["time_ns"] // MS for hit in result["events"]] == times
    assert result.get("omitted") == (1 if words in ("-n 3", "--cpu 0 --limit 1") else None)


def test_functions_take_a_limit(pevctl, boot):
    assert [row["name"] for row in pevctl.json("functions", boot, "-n", 1)["functions"]] == [
        "vfs_read"]


@pytest.mark.parametrize("words, offsets", [
    (["--limit", 2], [-1, 0]), (["--last", "150min"], [-2, -1, 0]),
    # Boot 1 starts at 23:13:20, and each of the others an hour later.
    (["--until", "2023-11-15 01:00"], [-11, -10]),
    (["--since", "2023-11-15 01:00", "--until", "2023-11-15 04:00", "-n", 2], [-8, -7]),
    (["--until", "2023-11-15 04:00", "--last", "1h"], [-7]), (["--since", "2024-01-01"], [])])
def test_boots_take_a_span_and_a_limit_and_keep_their_offsets(pevctl, boots, words, offsets):
    assert [row["offset"] for row in pevctl.json("boots", "-D", boots, *words)["boots"]] == offsets


@pytest.mark.parametrize("command", PRINTERS)
def test_every_command_writes_text_or_json_to_a_file(pevctl, home, boots, command):
    words = [*command.split(), "-D", boots]
    text, as_json = pevctl(*words), pevctl(*words, "--json")

    assert pevctl(*words, "--format", "json") == as_json != text
    assert pevctl(*words, "-o", "-") == text
    for name, more, expected in [("a.txt", [], text), ("a.JSON", [], as_json),
                                 ("b.json", ["--format", "text"], text),
                                 ("b.txt", ["--json"], as_json)]:
        assert pevctl(*words, "-o", name, *more) == ""
        assert (home / name).read_text() == expected


def test_a_command_that_fails_leaves_the_old_file(pevctl, home, boot):
    pevctl("blame", boot, "-o", "out")
    assert "no offset" in pevctl.error("blame", "nothing", "-o", "out")
    assert (home / "out").read_text() == pevctl("blame", boot)
    assert "Cannot write no/out" in pevctl.error("blame", boot, "-o", "no/out")


def test_a_file_gets_the_verdict_and_the_exit_status_stays(pevctl, home, boot):
    done = pevctl.run("check", boot, "--baseline", save(home / "a.tar", record(2)), "-o", "a.xml")
    assert (done.returncode, done.stdout) == (3, "")
    assert ElementTree.parse(home / "a.xml").getroot().tag.startswith("testsuite")

    (home / "bad.conf").write_text("nonsense\n")
    pevctl.error("check-config", "bad.conf", "-o", "a.json")
    assert json.loads((home / "a.json").read_text())["valid"] is False


@pytest.mark.parametrize("command, name, format", [
    ("profile", "a.svg", "svg"), ("profile", "A.SVG", "svg"), ("profile", "a.pb.gz", "pprof"),
    ("profile", "a.pprof", "pprof"), ("profile", "perf.data", "perf"),
    ("profile", "a.json", "json"), ("profile", "a.folded", "folded"),
    ("profile", "a.svg.txt", "folded"), ("profile", "svg", "folded"), ("check", "a.xml", "junit"),
    ("check", "a.Tap", "tap"), ("show", "a.json", "json"), ("show", "a.JSON.GZ", "json.gz"),
    ("show", "a.tar", "tar")])
def test_a_files_name_chooses_the_format_unless_one_is_given(pevctl, home, boots, command, name,
                                                             format):
    pevctl(command, "-D", boots, "-o", name)
    assert (home / name).read_bytes() == pevctl(command, "-D", boots, "--format", format,
                                                text=False)

    pevctl(command, "-D", boots, "-o", name, "--format", "json")
    assert json.loads((home / name).read_text())


def test_a_record_is_packed_only_if_its_name_says_so(pevctl, home, boot):
    for name in "a.json", "a.json.gz":
        pevctl("show", boot, "-o", name)
        assert pevctl("blame", name) == pevctl("blame", boot)
    assert gzip.decompress((home / "a.json.gz").read_bytes()) == (home / "a.json").read_bytes()


@pytest.mark.parametrize("words, message", [
    ("profile -o a.png", "a.png is named like a png file, but profile writes folded, svg,"),
    ("blame -o a.svg", "but blame writes text or json. Choose another name, or add --format."),
    ("report -o a.pdf", "but report writes html."), ("trace -o a.json", "trace writes perfetto."),
    ("check -o a.tar", "named like a boot record"), ("blame -o json", "use --format json"),
    ("blame --format svg", 'blame has no format called "svg"; use text or json.'),
    ("profile --json --format svg", "--json and --format svg exclude each other.")])
def test_a_format_that_a_command_lacks_is_refused(pevctl, home, words, message):
    boot = with_waits(home, "ordinary")
    assert message in pevctl.error(*words.split(), boot)
    assert list(home.iterdir()) == [boot]
