# SPDX-License-Identifier: GPL-2.0
"""Real regions of the flight recorder, whole and damaged, and the records that are made of them."""

import json
import platform
import random
import shutil
import statistics
import struct
import subprocess

import pytest

from pevdev import paths, regions
from recording import Program, history

SECOND = 1_000_000_000
PANICKED = regions.FIXTURES / "panicked.tar"


@pytest.fixture
def program(build_dir, home):
    return Program(build_dir / "pevd/worker/pevd-recover", home)


@pytest.fixture
def recover(program, pevctl, home):
    def recover(region, folder="boots"):
        """Returns the record."""
        (home / "region").write_bytes(region)
        boot_id = program("-D", folder, "region").strip()
        return pevctl.json("show", "-D", folder, boot_id)

    return recover


@pytest.fixture
def refusal(program, home):
    def refusal(region):
        (home / "region").write_bytes(region)
        done = program.run("-D", "boots", "region")
        assert (done.returncode, done.stdout, (home / "boots").exists()) == (1, "", False)
        return done.stderr

    return refusal


@pytest.fixture
def panicked(home):
    return shutil.copy(PANICKED, home) and PANICKED.name


def flipped(region, *offsets):
    changed = bytearray(region)
    for offset in offsets:
        changed[offset] ^= 0x10
    return bytes(changed)


def without(region, *records):
    return flipped(region, *(record.offset + 20 for record in records))


def unfinished(record):
    return [call["name"] for call in record["initcalls"] if call["duration_ns"] is None]


def start_of(record):
    """Two records of counts can differ by microseconds in how they relate the clocks."""
    return min(cpu["samples_since_ns"] for cpu in record["last_cpus"])


def samples(record):
    """Their stacks, innermost first, by CPU, weight and the time on the kernel's own clock."""
    def stack(call):
        caller, name, _ = record["last_calls"][call]
        return (record["last_names"][name], *(stack(caller) if caller >= 0 else ()))

    start = start_of(record)
    return {(row[0] - start, row[6], row[7]): stack(row[3]) for row in record["last_samples"]}


def wakes(record):
    start = start_of(record)
    return {(wake["time_ns"] - start, *list(wake.values())[1:]) for wake in record["last_wakes"]}


def test_a_panic_in_an_initcall_gives_a_whole_record(recover, pevctl):
    region = regions.load("initcall")
    record = recover(region)
    logged = [line.split()[3].split("+")[0] for line in record["last_log"] if "] calling " in line]

    assert (record["end"], record["stopped"], record["death"]["damaged_bytes"]) == (
        "died", "panic", 0)
    assert len(logged) > 50
    assert [call["name"] for call in record["initcalls"]][-len(logged):] == logged
    assert unfinished(record) == ["pev_delay_init"]
    assert sum(record["events"]["initcall_start"]["counts"]["kernel"]) == len(record["initcalls"])
    assert len(record["last_samples"]) == sum(len(regions.records(region, "clock", lane))
                                              for lane in range(2))
    assert sum(row[-1] for row in record["profile"]["samples"]) == len(record["last_samples"])
    assert pevctl("why", "-D", "boots").splitlines()[2:4] == [
        "CPU 0 panicked in swapper/0 (1), in the initcall pev_delay_init:", "    pev_delay_init"]
    assert pevctl.json("why", "-D", "boots")["death"]["message"] == "pev_test_initcall was told to"


def test_doing_it_twice_changes_nothing(recover, home):
    recover(regions.load("initcall"))
    stored, = (home / "boots").iterdir()
    before = stored.stat()
    recover(regions.load("initcall"))

    assert [path.stat().st_ino for path in (home / "boots").iterdir()] == [before.st_ino]


def test_a_dead_boot_is_in_no_baseline_and_is_judged_only_if_it_is_named(recover, pevctl, home):
    history(home / "boots", *range(1, 13))
    (home / "boots").chmod(0o777)
    before = pevctl.run("check", "-D", "boots", "--json")
    dead = recover(regions.load("initcall"))["boot_id"]
    after = pevctl.run("check", "-D", "boots", "--json")

    assert (after.returncode, after.stdout) == (0, before.stdout)
    assert "died before it was recorded" in pevctl("report", "-D", "boots", dead, "-o", "-")


def test_after_a_reset_the_hung_cpu_has_its_task_and_counts_are_lower_bounds(recover, pevctl):
    record = recover(regions.load("hang"))
    hung = record["last_cpus"][1]

    assert (record["stopped"], record["death"]["phase"]) == ("unclean", "runtime")
    assert "message" not in record["death"]
    # Without the module's file, its frames stay places.
    assert hung["task"] == "modprobe" and hung["initcall"].startswith("[pev_test_module.init]+0x")
    assert ";do_one_initcall;do_init_module;" in hung["stack"]
    assert "was reset without a panic or a shutdown" in pevctl("why", "-D", "boots")
    assert [phase["name"] for phase in record["phases"]] == ["kernel", "initrd", "userspace"]


def test_counts_after_a_reset_in_the_last_phase_are_called_lower_bounds(recover, pevctl):
    region = regions.load("initcall")
    recover(without(region, *regions.records(region, "panic"),
                    regions.records(region, "state")[-1]))
    done = pevctl.run("counts", "-D", "boots")

    assert done.returncode == 0 and "these are lower bounds" in done.stderr


def test_each_phase_has_the_counts_that_the_boot_itself_recorded(recover, pevctl, panicked):
    made, own = recover(regions.load("load")), pevctl.json("show", panicked)

    assert made["boot_id"] == own["boot_id"]
    assert {name: event["counts"] for name, event in made["events"].items()} == {
        name: event["counts"] for name, event in own["events"].items()}
    ours, theirs = ([call for call in record["initcalls"] if call["phase"] == "kernel"]
                    for record in (made, own))
    assert [(call["name"], call["result"]) for call in ours] == [
        (call["name"], call["result"]) for call in theirs]
    # Each of the two rings reads the clock for itself.
    assert statistics.median(abs(one["duration_ns"] - other["duration_ns"])
                             for one, other in zip(ours, theirs)) < 100_000


@pytest.mark.parametrize("name, lane", [("initcall", 1), ("hang", 1), ("hang", 0)])
def test_an_older_task_does_not_stand_in_for_a_damaged_one(recover, name, lane):
    region = regions.load(name)
    record = recover(without(region, regions.records(region, "task", lane)[-1]))

    assert (record["last_cpus"][lane]["task"], record["death"]["damaged_bytes"]) == (None, 64)


def test_an_initcall_whose_end_is_damaged_is_not_called_unfinished(recover):
    region = regions.load("initcall")
    hits = regions.records(region, "rare")
    whole = recover(region, "whole")
    middle = recover(without(region, hits[101]), "middle")
    last = recover(without(region, *hits[-2:]), "last")

    assert middle["initcalls"] == whole["initcalls"][:50] + whole["initcalls"][51:]
    assert (middle["faults"]["initcalls_missed"], middle["death"]["damaged_bytes"]) == (1, 64)
    assert (unfinished(last), last["faults"]["initcalls_missed"]) == ([], 2)


def test_a_damaged_state_leaves_the_ending_unknown(recover, pevctl):
    region = regions.load("hang")
    record = recover(without(region, regions.records(region, "state")[-1]))

    assert "stopped" not in record
    assert "the memory that says how is damaged" in pevctl("why", "-D", "boots")


def test_a_phase_whose_counts_are_damaged_has_none(recover):
    region = regions.load("load")
    record = recover(without(region, regions.records(region, "phases", 1)[1]))

    assert list(record["events"]["sched_switch"]["counts"]) == ["kernel"]


@pytest.mark.parametrize("name", ["initcall", "load", "hang"])
@pytest.mark.parametrize("flips", [30, 3000])
def test_decay_takes_things_away_and_changes_none(recover, name, flips):
    region = regions.load(name)
    # Without its description, an event has no samples to compare.
    offsets = [offset for offset in random.Random(flips).sample(range(192, len(region)), flips)
               if offset not in regions.place(region, "boot")]
    whole, decayed = recover(region, "whole"), recover(flipped(region, *offsets), "decayed")
    expected = samples(whole)

    assert decayed["death"]["damaged_bytes"] > 0
    assert 0 < len(decayed["last_samples"]) <= len(expected)
    for key, stack in samples(decayed).items():
        assert all(frame == right or frame.startswith("[kernel]+0x")
                   for frame, right in zip(stack, expected[key], strict=True))
    assert wakes(decayed) <= wakes(whole)


def test_the_leftovers_of_another_boot_are_neither_data_nor_damage(recover):
    region, earlier = regions.load("initcall"), regions.load("load")
    mixed = bytearray(earlier)
    mixed[:regions.HEADER.size] = region[:regions.HEADER.size]
    for number, area in enumerate(regions.AREAS):
        for lane in range(2 if number >= regions.FIRST_LANE_AREA else 1):
            span, found = regions.place(region, area, lane), regions.records(region, area, lane)
            used = min(found[-1].position + len(found[-1].data), len(span)) if found else 0
            used = len(span) if area in ("state", "task", "panic") else used
            mixed[span.start:span.start + used] = region[span.start:span.start + used]

    assert recover(bytes(mixed), "mixed") == recover(region, "clean")


@pytest.mark.parametrize("change, reason", [
    (lambda region: bytes(len(region)), "it holds no flight record"),
    (lambda region: b"", "it holds no flight record"),
    (lambda region: region[4096:], "it holds no flight record"),
    (lambda region: region[:8] + struct.pack("=I", 7) + region[12:], "it is of version 7"),
    (lambda region: flipped(region, 2), "its header is damaged"),
    (lambda region: flipped(region, 50), "its header is damaged"),
    (lambda region: region[:1 << 20], "it had 4194304 bytes, and now has 1048576"),
    (lambda region: region[:192].ljust(len(region), b"\0"), "only its header is left"),
])
def test_what_cannot_be_used_is_refused_with_the_reason(refusal, change, reason):
    assert reason in refusal(change(regions.load("initcall")))


def test_a_stored_record_says_how_its_boot_died_and_then_what_it_had_waited_for(pevctl, panicked):
    text, result = pevctl("why", panicked), pevctl.json("why", panicked)

    assert text.startswith("The boot ended in a panic ")
    assert text.index("sysrq_handle_crash") < text.index("The last wake-ups:") < text.index(
        "It waited for:")
    assert result["death"]["message"] == "sysrq triggered crash" and result["causes"]


def test_a_span_selects_the_last_samples_exactly(pevctl, panicked):
    record = pevctl.json("show", panicked)
    since = record["death"]["time_ns"] - 3 * SECOND
    weights = [row[7] for row in record["last_samples"] if row[0] >= since and row[6] == 1]
    options = ["--boot", panicked, "--last", "3s", "--cpu", "1"]
    top, profile = pevctl.json("top", *options), pevctl.json("profile", *options)

    assert sum(row["weight"] for row in top["top"]) == sum(weights) > 2 * SECOND
    assert sum(row["weight"] for row in profile["stacks"]) == sum(weights)
    assert top["top"][0]["name"] == "alpha_seventy"
    assert top["span"]["covered_ns"] == 3 * SECOND < top["span"]["reach_ns"]
    assert max(profile["stacks"], key=lambda row: row["weight"])["frames"] == [
        "[cut]", "alpha_seventy"]


def test_a_span_beyond_the_rings_says_how_far_they_reach(pevctl, panicked):
    record = pevctl.json("show", panicked)
    reach = record["death"]["time_ns"] - max(cpu["clock_since_ns"] for cpu in record["last_cpus"])
    done = pevctl.run("top", "--boot", panicked, "--last", "1h")

    assert done.returncode == 0 and f"reaches back {reach / SECOND:.3f} s" in done.stdout
    assert "has only the last" in done.stderr


def test_an_isolated_cpu_adds_to_that_warning(pevctl, panicked, home):
    record = pevctl.json("show", panicked)
    record["events"]["cpu_clock"]["gaps"] = [[0, 0, SECOND]]
    (home / "isolated.json").write_text(json.dumps(record))
    top = json.loads(
        pevctl.run("top", "--json", "--boot", home / "isolated.json", "--last", "1h").stdout)

    assert "has only the last" in top["shortfall"]
    assert top["shortfall"].endswith(
        f"cpu_clock was not sampled for {top['span']['covered_ns'] / SECOND:.3f} s on CPU 0.")


def test_events_gives_those_of_the_span(pevctl, panicked):
    record = pevctl.json("show", panicked)
    loaded = [hit for hit in record["last_recorded"] if hit["name"] == "module_load"][-1]
    age = record["death"]["time_ns"] - loaded["time_ns"]

    def events(span):
        return pevctl.run("events", "module_load", "--boot", panicked, "--last", span).stdout

    assert "pev_test_module" in events(f"{age // 1000 + 1}us")
    assert "pev_test_module" not in events(f"{age // 1000 - 1}us")


def test_the_history_gets_the_last_seconds_once(program, pevctl, recover, home):
    record = recover(regions.load("initcall"), "copy/boots")
    for _ in range(2):
        program("-D", "copy/boots", "-H", "copy/history", "region")
    options = ["-D", "copy", "--boot", record["boot_id"], "--last", "1h"]
    top = pevctl.json("top", *options, "--limit", "0")
    events = pevctl.json("events", "initcall_start", *options)["events"]

    assert "reach_ns" not in top["span"]
    assert sum(row["weight"] for row in top["top"]) == sum(row[7] for row in record["last_samples"])
    assert sorted(event["fields"]["symbol"] for event in events) == sorted(
        call["name"] for call in record["initcalls"])


PC = """\
00000000-00000fff : Reserved
00001000-0009fbff : System RAM
{low}
fed00000-fed003ff : HPET 0
{high}
"""


def machine(home, low, high="", cpus="0-1", cmdline="ro"):
    for name, text in {"proc/iomem": PC.format(low=low, high=high), "proc/cmdline": cmdline + "\n",
                       "sys/devices/system/cpu/present": cpus + "\n"}.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)


SPLIT = ("00100000-2fffffff : System RAM\n30000000-307fffff : Reserved\n"
         "30800000-3ffdefff : System RAM")


@pytest.mark.parametrize("setup, place", [
    ({"low": "00100000-3ffdefff : System RAM\n  01000000-01ffffff : Kernel code"}, "4M$0x20000000"),
    ({"low": "00100000-7ffdefff : System RAM", "cpus": "0-15"}, "10M$0x50000000"),
    ({"low": "00100000-1ffdefff : System RAM"}, "4M$0x10000000"),
    ({"low": "00100000-7ffdefff : System RAM", "high": "100000000-47fffffff : System RAM",
      "cpus": "0-1023"}, "256M$0x110000000"),
    ({"low": SPLIT, "cmdline": "perf_persistent_flight=8M@768m quiet"}, "8M$0x30000000"),
    # The one on the command line is not reserved, or is init's.
    ({"low": SPLIT, "cmdline": "perf_persistent_flight=8M@0x8000000"}, "4M$0x10000000"),
    ({"low": SPLIT, "cmdline": "-- perf_persistent_flight=8M@768m"}, "4M$0x10000000"),
])
def test_cmdline_chooses_an_address_well_inside_ram_or_keeps_the_one_in_use(pevctl, home, setup,
                                                                            place):
    machine(home, **setup)
    parameters = pevctl.json("cmdline", "--flight")["parameters"]

    if platform.machine() == "x86_64":
        assert parameters == [f"memmap={place}",
                              f"perf_persistent_flight={place}".replace("$", "@")]
    else:
        assert parameters[1] == "perf_persistent_flight=pevd"


def test_cmdline_keeps_a_named_region_and_takes_one_where_ram_is_scarce(pevctl, home):
    named = "reserve_mem=8M:4096:mine perf_persistent_flight=mine"
    machine(home, "00100000-3ffdefff : System RAM", cmdline=f"reserve_mem=1M:4096:oops {named}")
    assert pevctl("cmdline", "--flight") == named + "\n"

    machine(home, "00100000-07ffffff : System RAM")
    assert pevctl("cmdline", "--flight") == "reserve_mem=4M:2M:pevd perf_persistent_flight=pevd\n"


def test_the_recipe_for_grub_keeps_the_dollar():
    text = (paths.CHECKOUT / "docs/crashes.md").read_text()
    recipe = text[text.index("parameters=$("):text.index(">/etc/default/grub.d")]
    script = f"""pevctl() {{ echo 'memmap=4M$0x10'; }}
                 eval "$({recipe})"; printf %s "$GRUB_CMDLINE_LINUX" """

    assert subprocess.check_output(["sh", "-c", script], text=True) == " memmap=4M\\$0x10"
