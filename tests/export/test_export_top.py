# SPDX-License-Identifier: GPL-2.0
"""What `top` ranks, in the worker and from a record."""

import json
from pathlib import Path

import pytest

from exporting import (CUT, FILE, FOLDED, KERNEL, KSYMBOL, MODULE, MODULE_INIT, UNKNOWN, Object,
                       Request, named)
from programs import compile_to, frames

FIXTURES = Path(__file__).parent.parent / "fixtures"


def stored_top(pevd, record, *arguments):
    answer = json.loads(pevd.ctl("top", "--json", "--boot", record, *arguments).stdout)
    return [(row["name"], row["weight"]) for row in answer["top"]]


def test_by_object_adds_up_the_innermost_frames_of_each_file(pevd, tmp_path):
    main, shown = frames(compile_to(tmp_path / "program"), "main", "__shown")
    request = Request().add([main], 600).add([main, shown], 400)
    for weight, leaf in [
        (512, (Object(KERNEL), 0xffffffff81000010)),
        (100, (Object(MODULE, "loop"), 16)), (156, (Object(MODULE_INIT, "loop"), 16)),
        (128, (Object(KSYMBOL, "bpf_prog_0123_filter"), 0)),
        (64, (Object(FILE, "/lib/\udcff.so (deleted)", "ab"), 31)),
        (32, (Object(FILE, "[vdso]"), 2000)), (16, (Object(FILE, "//anon"), 5)),
        (8, (Object(UNKNOWN), 5)), (4, (Object(FOLDED), 0)),
    ]:
        request.add([CUT, main, leaf], weight)

    expected = [("program", 1000), ("[kernel]", 512), ("[loop]", 256), ("[bpf]", 128),
                ("\\xff.so", 64), ("[vdso]", 32), ("[anon]", 16), ("[unknown]", 8), ("[folded]", 4)]
    assert pevd.top(request, "object") == expected
    assert stored_top(pevd, pevd.record(request), "--by", "object") == expected


@pytest.mark.parametrize("by", ["symbol", "object"])
@pytest.mark.parametrize("event", ["cpu_clock", "off_cpu"])
def test_the_mark_of_a_cut_stack_is_never_ranked_and_no_weight_is_lost(pevd, by, event):
    stacks = [[CUT], [CUT, *named("__schedule")] if event == "off_cpu" else [CUT]]
    live, stored = Request(event), Request()
    for stack in stacks:
        live.add(stack, 3)
        stored.add(stack, 3, event=int(event == "off_cpu"))

    assert pevd.top(live, by) == [("[unknown]", 6)]
    assert stored_top(pevd, pevd.record(stored), "--by", by, "--event", event) == [("[unknown]", 6)]


# From real boots, innermost first.
SLEEPS = {
    "do_nanosleep": "do_nanosleep;hrtimer_nanosleep;common_nsleep",
    "pipe_read": "pipe_read;vfs_read;ksys_read",
    "do_wait": "do_wait;kernel_wait4;__do_sys_wait4",
    "futex_wait_queue": "futex_wait_queue;__futex_wait;futex_wait",
    "do_epoll_wait": "schedule_hrtimeout_range_clock;do_epoll_wait;__x64_sys_epoll_wait",
    "do_sys_poll": "schedule_hrtimeout_range_clock;poll_schedule_timeout.constprop.0;do_sys_poll",
    "unix_stream_read_generic": "schedule_timeout;unix_stream_read_generic;unix_stream_recvmsg",
    "kernel_clone": "schedule_timeout;__wait_for_common;wait_for_completion_state;kernel_clone",
    "filemap_fault (on I/O)": "io_schedule;folio_wait_bit_common;filemap_fault;__do_fault",
    "submit_bio_wait (on I/O)":
        "schedule_timeout;io_schedule_timeout;__wait_for_common;submit_bio_wait",
    "load_module (on a kernel lock)":
        "schedule_preempt_disabled;__mutex_lock.constprop.0;load_module;__do_sys_init_module",
    "path_openat (on a kernel lock)":
        "schedule_preempt_disabled;rwsem_down_write_slowpath;down_write;path_openat",
}


def test_a_sleep_is_named_by_the_function_that_wanted_it(pevd):
    live, stored, expected = Request("off_cpu"), Request(), []
    for i, (name, callers) in enumerate(SLEEPS.items()):
        stack = [CUT, *named(*f"tracer;__schedule;schedule;{callers}".split(";")[::-1])]
        live.add(stack, 100 - i)
        stored.add(stack, 100 - i, event=1)
        expected.append((name, 100 - i))

    assert pevd.top(live) == expected
    assert stored_top(pevd, pevd.record(stored), "--event", "off_cpu") == expected


def test_time_spent_running_in_the_scheduler_stays_there(pevd):
    assert pevd.top(Request().add(named("pipe_read", "schedule", "__schedule"))) == [
        ("__schedule", 1)]


def test_a_sleep_whose_callers_were_folded_is_not_the_schedulers(pevd):
    request = Request("off_cpu").add([(Object(FOLDED), 0), *named("__schedule")])
    assert pevd.top(request) == [("[folded]", 1)]


@pytest.mark.parametrize("event", ["cpu_clock", "off_cpu"])
def test_each_ranking_of_a_real_boot_has_all_of_its_weight(pevd, event):
    record = FIXTURES / "waits/ordinary.tar"
    profile = json.loads(pevd.ctl("show", record).stdout)["profile"]
    total = sum(row[7] for row in profile["samples"] if profile["events"][row[0]] == event)

    for by in "symbol", "object", "task", "unit":
        rows = stored_top(pevd, record, "--event", event, "--by", by, "--limit", "0")
        assert sum(weight for _, weight in rows) == total > 0
        assert event == "cpu_clock" or not any("schedule" in name for name, _ in rows)


def test_an_older_record_says_that_it_has_no_objects(pevd):
    done = pevd.ctl("top", "--by", "object", "--json", "-b", FIXTURES / "waits/ordinary.tar")
    answer = json.loads(done.stdout)
    assert {row["name"] for row in answer["top"]} == {"[kernel]", "[unknown]"}
    assert "kept no objects" in answer["shortfall"] and answer["shortfall"] in done.stderr


@pytest.mark.parametrize("arguments, cause", [
    (["--by", "address"], "no addresses"), (["--by", "file"], 'Cannot rank by "file"')])
def test_what_a_record_cannot_answer_is_an_error(pevd, arguments, cause):
    done = pevd.ctl("top", "-b", FIXTURES / "waits/ordinary.tar", *arguments, status=2)
    assert cause in done.stderr and done.stdout == ""
