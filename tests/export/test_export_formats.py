# SPDX-License-Identifier: GPL-2.0
"""Each format, as its own tools read it."""

import re
import subprocess
from collections import Counter
from xml.etree import ElementTree

import pytest

from exporting import CPU_FOLDED, FILE, FOLDED, KERNEL, UNKNOWN, Object, Request, named, run

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
TEMPLATE = "std::vector<int, A>::operator()"
STACKS = {
    ("init", "main", "read", "copy"): 5_000_000_000,
    ("init", "main", TEMPLATE): 300,
    ("kworker/0:1", "[kernel]+0xffffffff81000010", "größe"): 20,
    ("a b", "[unknown]", "gone+0x1f"): 4,
    ("[folded]", "[folded]"): 1,
}
TOTAL = sum(STACKS.values())


def example():
    request = Request()
    request.add(named("main", "read", "copy"), 3_000_000_000, "init", samples=3)
    request.add(named("main", "read", "copy"), 2_000_000_000, "init", cpu=1, phase=3, samples=2)
    request.add(named("main", TEMPLATE), 300, "init", address=0x7f00)
    request.add([(Object(KERNEL), 0xffffffff81000010), *named("größe")], 20, "kworker/0:1")
    request.add([(Object(UNKNOWN), 5), (Object(FILE, "/gone (deleted)", "ab"), 31)], 4, "a b")
    request.add([(Object(FOLDED), 0)], 1, "[folded]", "[folded]", CPU_FOLDED)
    return request.add(named("of_another_event"), 7, event=1)


def pprof(*arguments):
    return run("go", "tool", "pprof", *arguments).decode()


def perf(command, path, *arguments):
    return run("perf", command, "--input", path, *arguments).decode()


def flamegraph(path):
    """The weight of each box, by its name."""
    titles = ElementTree.fromstring(run("perl", FLAMEGRAPH, path)).iterfind(".//{*}title")
    found = (re.fullmatch(r"(.*) \(([\d,]+) samples, .*", title.text) for title in titles)
    return {match[1]: int(match[2].replace(",", "")) for match in found}


def test_folded_merges_equal_stacks(pevd):
    lines = pevd.export(example(), "folded").read_text().splitlines()
    assert sorted(lines) == sorted(f"{';'.join(stack)} {n}" for stack, n in STACKS.items())


def test_flamegraph_pl_finds_the_total(pevd):
    boxes = flamegraph(pevd.export(example(), "folded"))
    assert (boxes["all"], boxes["copy"]) == (TOTAL, 5_000_000_000)


def test_no_name_can_break_a_folded_line(pevd):
    request = Request().add(named("[u8; 4]", "worker 12"), 5, "a;b\n\udcff")
    path = pevd.export(request.add(named("v 1.5"), 5, ""), "folded")
    assert path.read_text() == ("a\\x3bb\\x0a\\xff;[u8\\x3b 4];worker\\x2012 5\n"
                                "[unknown];v\\x201.5 5\n")
    assert flamegraph(path)["all"] == 10


def test_pprof_finds_every_stack_and_label(pevd):
    path = pevd.export(example(), "pprof")
    stacks = Counter()
    for trace in re.split(r"-+\+-+\n", pprof("-traces", "-unit=ns", path))[1:-1]:
        task = re.search(r"task:  (.*)", trace)[1]
        weight, frames = re.search(r"(\d+)ns   (.*)", trace, re.DOTALL).groups()
        stacks[(task, *map(str.strip, reversed(frames.splitlines())))] += int(weight)
    assert stacks == STACKS

    raw = pprof("-raw", path)
    assert "samples/count weight/nanoseconds" in raw and "cpu_clock" in raw
    assert re.search(r" 2 2000000000: .*\n +cpu:\[1\] phase:\[runtime\] task:\[init\] "
                     r"unit:\[a.service\]", raw)
    assert re.findall(r"address:\S+", raw) == ["address:[0x7f00]"]
    assert "cpu:[0]" in raw and "cpu:[[folded]]" in raw


def test_perf_script_finds_every_stack(pevd):
    path = pevd.export(example(), "perf")
    stacks = Counter()
    for sample in perf("script", path, "--fields=comm,period,ip,sym").strip().split("\n\n"):
        head, *frames = sample.splitlines()
        task, weight = head.strip().rsplit(maxsplit=1)
        stacks[(task, *(frame.split(maxsplit=1)[1] for frame in frames[::-1]))] += int(weight)
    assert stacks == STACKS
    assert perf("script", path).count(" cpu_clock:") == 6


def test_perf_selects_by_cpu_unless_a_sample_has_lost_its_own(pevd):
    request = Request().add(named("a"), 5).add(named("b"), 7, cpu=300)
    path = pevd.export(request, "perf")
    assert [perf("script", path, "--fields=period", "--cpu", cpu).split()
            for cpu in ("0", "1", "300")] == [["5"], [], ["7"]]
    assert "Event count (approx.): 7\n" in perf("report", path, "--stdio", "--cpu", "300")

    done = subprocess.run(["perf", "report", "--stdio", "--cpu", "0", "--input",
                           pevd.export(example(), "perf")], capture_output=True, text=True)
    assert "Requested CPU 0" in done.stderr and "Event count" not in done.stdout


def test_perf_report_finds_the_total(pevd):
    report = perf("report", pevd.export(example(), "perf"), "--stdio")
    assert "of event 'cpu_clock'" in report
    assert f"Event count (approx.): {TOTAL}\n" in report
    assert TEMPLATE in report


def test_top_ranks_the_innermost_frames(pevd):
    assert pevd.top(example()) == [(stack[-1], weight) for stack, weight in STACKS.items()]


def test_only_what_the_query_selects_is_written(pevd):
    request = Request(phases=(1, 2), unit="b", cpu=1)
    for phase, unit, cpu in (0, "b", 1), (1, "b", 1), (1, "a", 1), (1, "b", 0):
        request.add(named("f"), phase=phase, unit=unit, cpu=cpu)
    assert pevd.work(request, "profile", "folded") == b"task;f 1\n"


def test_an_empty_selection_is_a_valid_export(pevd):
    request = Request(ns=False)
    assert pevd.work(request, "top") == pevd.work(request, "profile", "folded") == b""
    assert "weight/count" in pprof("-raw", pevd.export(request, "pprof"))
    assert perf("script", pevd.export(request, "perf")) == ""
    svg = ElementTree.fromstring(pevd.work(request, "profile", "svg"))
    assert "cpu_clock: 0 hits" in svg.itertext()


@pytest.mark.parametrize("arguments, cut", [(["profile", "png"], 0), (["top"], 1), ([], 0)])
def test_a_bad_request_is_one_line_and_status_1(pevd, arguments, cut):
    data = pevd.encode(example())
    done = subprocess.run([pevd.worker, *arguments], input=data[:len(data) - cut],
                          capture_output=True)
    assert (done.returncode, done.stdout, done.stderr.count(b"\n")) == (1, b"", 1)


def test_a_full_disk_is_an_error(pevd):
    with open("/dev/full", "wb") as full:
        done = subprocess.run([pevd.worker, "profile", "svg"], input=pevd.encode(example()),
                              stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr.count(b"\n")) == (1, 1)


def test_a_large_profile_is_written_whole(pevd):
    request, where = Request(), Object(FILE, "/usr/lib/liblarge.so")
    for i in range(80_000):
        request.add([(where, 4096 * depth + (i >> max(0, 26 - depth))) for depth in range(27)])
    data = pevd.encode(request)

    for kind in "pprof", "perf", "svg", "folded":
        output = run(pevd.worker, "profile", kind, input=data, env=pevd.env)
    assert len(output) > 40_000_000 and output.count(b" 1\n") == 80_000
