# SPDX-License-Identifier: GPL-2.0
"""Time stamps and windows across a suspend and a step of the wall clock."""

import pytest

from driving import PROGRAMS, eventually, pevctl, python, snapshot, top

pytestmark = pytest.mark.slow

LOAD = """
def load():
    before = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    subprocess.run(["modprobe", "loop", "max_loop=0"], check=True)
    after = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    subprocess.run(["rmmod", "loop"], check=True)
    return [before, after]

def suspend(seconds):
    # The firmware does not give the chipset its ACPI ports back, and the next suspend needs them.
    with open("/sys/bus/pci/devices/0000:00:1f.0/config", "r+b") as chipset:
        ports = os.pread(chipset.fileno(), 8, 0x40)
        Path("/sys/class/rtc/rtc0/wakealarm").write_text(f"+{seconds}")
        Path("/sys/power/mem_sleep").write_text("deep")
        Path("/sys/power/state").write_text("mem")
        os.pwrite(chipset.fileno(), ports, 0x40)

def lead():
    # At least and at most, of the clock that stamps the kernel's log over CLOCK_MONOTONIC.
    with open("/dev/kmsg", "r+b", buffering=0) as log:
        before = time.monotonic_ns()
        log.seek(0, os.SEEK_END)
        log.write(b"<7>now\\n")
        stamp = int(log.read(8192).split(b",")[2]) * 1000
        return stamp - time.monotonic_ns(), stamp - before

# A stock kernel's events outlive a suspend only on this CPU.
os.sched_setaffinity(0, [0])
"""


@pytest.fixture(scope="module", params=[None, "stock"], ids=["patched", "stock"])
def sleepy(boot, request):
    with boot(kernel=request.param) as guest:
        eventually(guest, lambda: snapshot(guest)["Phase"] == "runtime")
        guest.booted = snapshot(guest)
        yield guest


def asleep(guest):
    return python(guest, "print(time.clock_gettime(time.CLOCK_BOOTTIME) - time.monotonic())")


def assert_loads_lie_within(guest, spans):
    times = [event["time_ns"] for event in pevctl(guest, "events module_load")["events"]
             if event["fields"]["name"] == "loop"][-len(spans):]
    print(spans, times)
    for time, (before, after) in zip(times, spans, strict=True):
        assert before <= time <= after


def assert_the_boot_has_not_moved(guest):
    for _ in "the same process", "the next":
        now = snapshot(guest)
        assert [now[key] for key in ("PhaseEndNs", "SinceNs", "OffCpu")] == [
            guest.booted[key] for key in ("PhaseEndNs", "SinceNs", "OffCpu")]
        guest.run("systemctl restart pevd")


def test_records_keep_their_time_and_minute_though_drained_after_a_suspend(sleepy):
    spans = python(sleepy, LOAD + f"""
subprocess.run("cp {PROGRAMS}/alpha /run/earlier; cp {PROGRAMS}/beta /run/later; "
               "systemctl service-watchdogs no; pkill -STOP -x pevd; /run/earlier burn 1",
               shell=True, check=True)
spans = [load()]
suspend(75)
spans.append(load())
subprocess.run("/run/later burn 1; pkill -CONT -x pevd", shell=True, check=True)
print(spans)""")
    recent, hour = top(sleepy, "--last 1s --by task"), top(sleepy, "--last 1h --by task")

    assert asleep(sleepy) > 62
    assert_loads_lie_within(sleepy, spans)
    assert "earlier" not in recent and min(hour["earlier"], hour["later"]) > 0.5e9
    assert_the_boot_has_not_moved(sleepy)


def test_so_they_do_between_two_suspends(sleepy):
    before = asleep(sleepy)
    spans = python(sleepy, LOAD + "print([load(), suspend(8) or load(), suspend(8) or load()])")

    assert asleep(sleepy) > before + 12
    assert_loads_lie_within(sleepy, spans)


def test_so_they_do_across_two_suspends_with_no_daemon(sleepy):
    """A stock kernel has no records from such a time, so there pevd is only held up."""
    stop, start = (("pkill -STOP -x pevd", "pkill -CONT -x pevd") if sleepy.kernel == "stock"
                   else ("systemctl stop pevd", "systemctl start pevd"))
    before = asleep(sleepy)
    sleepy.run(stop)
    spans, gain = python(sleepy, LOAD + """
spans, first = [load()], max(lead()[0] for _ in range(5))
suspend(8)
spans.append(load())
gain = min(lead()[1] for _ in range(5)) - first
suspend(8)
print([[*spans, load()], gain])""")
    sleepy.run(start)

    # What the persistent events' clock gains in a suspend is known only from the next drain.
    print(gain)
    if sleepy.kernel != "stock":
        spans[1][1] += max(gain, 0)

    assert asleep(sleepy) > before + 12
    assert_loads_lie_within(sleepy, spans)


def test_a_resume_wakes_a_daemon_that_no_record_would(boot):
    """Only a drain compares the clocks, and takes a suspend out of the pinned log."""
    with boot(append="perf_persistent=clear perf_persistent=sched:sched_switch") as guest:
        eventually(guest, lambda: snapshot(guest)["Phase"] == "runtime")
        assert python(guest, LOAD + """
log = mmap.mmap(bpf_pinned("pevd_suspends_1"), mmap.PAGESIZE)
counts = []
for _ in range(2):
    time.sleep(5)
    suspend(3)
    time.sleep(5)
    counts.append(struct.unpack_from("16xQ1024xQ", log))  # noted, and taken
print(json.dumps(counts))""") == [[1, 1], [2, 2]]


@pytest.mark.parametrize("step", ["+ 400 days", "- 800 days"])
def test_a_step_of_the_wall_clock_moves_nothing(sleepy, step):
    sleepy.run(f"cp {PROGRAMS}/alpha /run/stepped; taskset -c 0 /run/stepped burn 1")
    weight = top(sleepy, "--last 1h --by task")["stepped"]
    spans = python(sleepy, LOAD + f"""
print([load(), subprocess.check_output(["date", "-s", "now {step}"]) and load()])""")

    assert_loads_lie_within(sleepy, spans)
    assert top(sleepy, "--last 1h --by task")["stepped"] == weight
    assert_the_boot_has_not_moved(sleepy)
