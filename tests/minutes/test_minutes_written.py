# SPDX-License-Identifier: GPL-2.0
"""What is appended comes back, once, at its time."""

import subprocess
from collections import Counter

import pytest

from folders import DAY, HOUR, NEW_YEAR, SECOND, Folder, boot_id, chunk
from pevdev import paths

ONE = boot_id(1)
VARIED = f"""
chunk {ONE}
clock 0 {NEW_YEAR}
event cpu_clock ns,sampled
event off_cpu ns,sampled
event oom recorded
slice 0 10 kernel
count cpu_clock 5,6 2
sample cpu_clock [none] swapper 0 1 11 start@[kernel];init@[kernel]
slice 10 60
count cpu_clock 7,8
count off_cpu -
count oom 0,3 1 1 9
sample cpu_clock a.service a 0 2 7 main;f
sample cpu_clock b.service b 1 1 8 main;g
sample off_cpu a.service a 1 1 {2**55} main;nap
hit oom 12.5 1 pid=-7 comm=x
append
"""


def stacks(answer):
    weights = Counter()
    for entry in answer["entries"]:
        weights[entry["stack"]] += entry["weight"]
    return weights


def test_each_kind_of_value_comes_back(folder):
    folder.write(VARIED)
    answer = folder.ask("detail=stacks hits=yes")

    assert stacks(answer) == {"start;init": 11, "main;f": 7, "main;g": 8}
    assert answer["hits"] == [{"name": "oom", "time": 12_500_000_000, "cpu": 1,
                               "wall": NEW_YEAR * SECOND + 12_500_000_000,
                               "fields": {"pid": -7, "comm": "x"}}]
    assert answer["sums"]["oom"] == {"per_cpu": [0, 3], "covered": 50 * SECOND, "count": 3,
                                     "lost": 1, "unlisted": 1, "unwatched": 9, "redefined": 0}
    assert answer["sums"]["off_cpu"]["count"] is None
    assert (folder.path.stat().st_mode, folder.files()[0].stat().st_mode) == (0o40700, 0o100600)


@pytest.mark.parametrize("words, expected", [
    ("unit=a", {"main;f": 7}), ("unit=?.service cpu=1", {"main;g": 8}),
    ("phase=kernel", {"start;init": 11}), ("event=off_cpu", {"main;nap": 2**55}),
    (f"boot={ONE} to=10", {"start;init": 11}), (f"from={NEW_YEAR + 59} cpu=0", {"main;f": 7}),
    (f"boot={boot_id(2)}", {}), (f"from={NEW_YEAR + 60}", {})])
def test_filters_select_samples(folder, words, expected):
    folder.write(VARIED)
    assert stacks(folder.ask(f"detail=stacks {words}")) == expected


def test_names_that_are_not_text_come_back_escaped(folder):
    folder.write(VARIED.replace("main;f", "main;\udcff\x1b").replace(" a 0", " \udcfe 0"))
    entry, = folder.ask("detail=stacks unit=a")["entries"]
    assert (entry["task"], entry["stack"]) == ("\\xfe", "main;\\xff\\x1b")


def test_buckets_have_each_slice_once(folder):
    folder.write(chunk(1, 0, 300), chunk(1, 600, 720))
    answer = folder.ask(f"from={NEW_YEAR} to={NEW_YEAR + 720} bucket=180 detail=tasks")

    assert [bucket["counts"].get("switches") for bucket in answer["buckets"]] == [
        540, 360, None, 360]
    assert {entry["bucket"]: entry["weight"] for entry in answer["entries"]} == {
        0: 180, 1: 120, 3: 120}


@pytest.mark.parametrize("chunks, seconds", [
    ([(0, 300), (0, 300)], 300),
    ([(0, 300), (0, 420), (420, 480)], 480),
    ([(0, 150, True), (0, 170, True), (0, 300)], 300),
    ([(0, 150, True), (0, 120), (120, 300)], 300),
    ([(0, 20, True), (0, 20, True), (0, 60)], 60),
    ([(0, 150, True), (150, 160)], 160),
    ([(0, 150, True), (240, 300)], 210),
], ids=["twice", "again and further", "a stop in a minute", "that minute comes later",
        "only that minute", "the last seconds of a dead boot", "a gap"])
def test_no_time_is_counted_twice(folder, chunks, seconds):
    folder.write(*(chunk(1, first, last, is_open=bool(more)) for first, last, *more in chunks))
    assert folder.seconds() == seconds


def test_a_writer_learns_how_far_a_boot_is_stored(folder):
    ends = folder.write(chunk(1, 0, 150, is_open=True), chunk(2, 0, 60),
                        f"end {ONE}", f"end {boot_id(3)}")
    assert ends.splitlines() == [f"{150 * SECOND} switches=450", "0"]


def test_a_chunk_without_a_clock_goes_on_with_its_boots(folder):
    folder.write(chunk(1, 0, 60), chunk(1, 60, 70).replace(f"clock 0 {NEW_YEAR}", ""))
    assert folder.times() == [(NEW_YEAR, NEW_YEAR + 70)]


def test_quiet_minutes_are_joined_and_a_busy_one_is_not(folder):
    quiet = chunk(1, 0, 2 * HOUR).replace("web 1 60 60", "web 1 1 60")
    folder.write(quiet.replace("slice 660 720", "slice 660 720\nsample cpu_clock c c 0 99 0 c"))

    assert folder.ask(f"boot={ONE} from=670 to=671")["covered"] == 60 * SECOND
    assert folder.ask(f"boot={ONE} from=10 to=11")["covered"] == 600 * SECOND
    assert folder.ask()["sums"]["switches"]["count"] == 3 * 2 * HOUR


def test_a_step_forward_leaves_a_gap_and_a_step_back_a_time_that_came_twice(folder):
    clocks = [(0, NEW_YEAR), (120, NEW_YEAR + DAY), (480, NEW_YEAR + 60)]
    folder.write(chunk(1, 0, 600, clocks=clocks))

    assert folder.times() == [(NEW_YEAR, NEW_YEAR + 120), (NEW_YEAR + 60, NEW_YEAR + 180),
                              (NEW_YEAR + DAY, NEW_YEAR + DAY + 360)]
    assert folder.seconds(f"from={NEW_YEAR + 60} to={NEW_YEAR + 120}") == 120
    assert folder.seconds(f"from={NEW_YEAR + 180} to={NEW_YEAR + DAY}") == 0


def test_a_minute_with_a_step_is_found_by_both_its_times_and_counted_once(folder):
    folder.write(chunk(1, 0, 60, clocks=[(0, NEW_YEAR), (20, NEW_YEAR + DAY)]))
    assert [folder.seconds(words) for words in
            (f"to={NEW_YEAR + 1}", f"from={NEW_YEAR + DAY}", "")] == [60, 60, 60]


@pytest.mark.parametrize("unset", [0, 1_680_000_000], ids=["1970", "systemd's build"])
def test_the_minutes_before_the_clock_was_set_get_their_true_times(folder, unset):
    folder.write(chunk(1, 0, 300, wall=unset))
    assert folder.times() == [(unset, unset + 300)]

    folder.write(chunk(1, 300, 600, clocks=[(0, unset), (400, NEW_YEAR + 400)]))
    assert folder.times() == [(NEW_YEAR, NEW_YEAR + 600)]


@pytest.mark.parametrize("steps, shift", [
    ([(400, HOUR)], HOUR), ([(10, 200 * DAY), (400, 201 * DAY)], 201 * DAY),
    ([(2 * HOUR, 200 * DAY)], 200 * DAY), ([(2 * HOUR, DAY)], 0),
    ([(400, 900 * DAY), (500, 0)], 0)],
    ids=["soon", "twice", "late", "after a sleep", "taken back"])
def test_without_an_rtc_a_step_that_sets_the_clock_dates_what_came_before(folder, steps, shift):
    clocks = [(0, NEW_YEAR), *((since, NEW_YEAR + since + ahead) for since, ahead in steps)]
    folder.write(chunk(1, 0, 3 * HOUR, clocks=clocks).replace("append", "no-rtc\nappend"))
    assert folder.times(f"boot={ONE} to=1") == [(NEW_YEAR + shift, NEW_YEAR + shift + 60)]


def test_a_storm_of_one_event_costs_no_other_its_hits_and_is_counted(folder):
    storm = [f"hit oom 11 0 pid={n**7 % 1000003}" for n in range(30000)]
    folder.write(chunk(1, 0, 60).replace("slice", "event oom recorded\nevent mce recorded\nslice")
                 .replace("append", "\n".join(["count oom =30000", *storm, "count mce =1",
                                               "hit mce 59 0", "append"])))
    answer = folder.ask("hits=yes")
    listed = Counter(hit["name"] for hit in answer["hits"])

    assert listed["mce"] == 1 and listed["oom"] > 500
    assert listed["oom"] + answer["sums"]["oom"]["unlisted"] == 30000
    assert folder.files()[0].stat().st_size <= 20 << 10


def test_folding_to_fit_keeps_each_units_and_each_cpus_weight(folder):
    units = folder.busy("hours=0.25")
    answer = folder.ask("detail=stacks entries=no")

    assert folder.files()[0].stat().st_size == 3 * (20 << 10)
    assert answer["units"] == units
    assert 0 < answer["folded"] < answer["weight"] * 0.7
    assert folder.ask("detail=tasks entries=no")["folded"] == 0
    assert folder.ask("detail=leaves cpu=3 entries=no")["weight"] == sum(units.values()) // 8


def test_a_load_that_repeats_itself_is_kept_whole(folder):
    folder.busy("hours=0.5 paths=64")
    assert folder.ask(f"from={NEW_YEAR + 900} detail=stacks entries=no")["folded"] == 0


def test_a_quiet_service_keeps_its_stacks_beside_a_busy_one(folder):
    noise = [f"sample cpu_clock loud loud 0 3 3 main;a{n % 97};b{n**5 % 100003}"
             for n in range(20000)]
    folder.write(chunk(1, 0, 60).replace("1 60 60", "1 1 1").replace(
        "append", "\n".join([*noise, "append"])))
    assert stacks(folder.ask("detail=stacks unit=web")) == {"main;serve;from_0": 1}


def test_a_chunk_that_breaks_a_rule_is_refused_and_nothing_is_written(folder):
    done = subprocess.run([folder.tool, "write", folder.path], capture_output=True, text=True,
                          input=chunk(1, 0, 120).replace("slice 60", "slice 59"))
    assert "Invalid argument" in done.stderr and folder.files() == []


@pytest.mark.parametrize("path", sorted(paths.TESTS.glob("fixtures/history-v*")),
                         ids=lambda p: p.name)
def test_a_real_folder_opens_whole(build_dir, path):
    answer = Folder(build_dir, path).ask("event=hits detail=stacks hits=yes")

    assert (answer["damaged"], answer["newer"], answer["sums"]["hits"]["count"]) == (0, 0, 1500)
    assert answer["units"] == {"unset.service": 100, "killed.service": 200,
                               "restarted.service": 300, "last.service": 400,
                               "closing.service": 500}
    assert all("alpha_hit" in stack for stack in stacks(answer))
    assert any(hit["fields"].get("symbol") == "acpi_init" for hit in answer["hits"])
