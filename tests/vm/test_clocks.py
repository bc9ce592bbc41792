# SPDX-License-Identifier: GPL-2.0
"""Time stamps and windows across a suspend and a step of the wall clock."""

import socket
import threading
import time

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

def suspend_to_idle():
    # QEMU's RTC wakes only a machine that QEMU has stopped, so the host answers on a serial port.
    import tty
    with open("/dev/ttyS1", "r+b", buffering=0) as port:
        tty.setraw(port)
        Path("/sys/class/tty/ttyS1/power/wakeup").write_text("enabled")
        port.write(b"?")
        Path("/sys/power/state").write_text("freeze")
        port.read(1)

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


def answer_late(path, seconds):
    with socket.socket(socket.AF_UNIX) as port:
        port.connect(str(path))
        while port.recv(1):
            time.sleep(seconds)
            port.send(b"!")


@pytest.fixture(scope="module", params=[None, "stock"], ids=["patched", "stock"])
def sleepy(boot, request, tmp_path_factory):
    port = tmp_path_factory.mktemp("wake") / "port"
    with boot(kernel=request.param, append="8250.nr_uarts=2",
              qemu_args=["-chardev", f"socket,id=wake,path={port},server=on,wait=off",
                         "-device", "isa-serial,chardev=wake,index=1"]) as guest:
        threading.Thread(target=answer_late, args=[port, 8 * guest.slowness], daemon=True).start()
        eventually(guest, lambda: snapshot(guest)["Phase"] == "runtime")
        guest.booted = snapshot(guest)
        yield guest


def asleep(guest):
    return python(guest, "print(time.clock_gettime(time.CLOCK_BOOTTIME) - time.monotonic())")


def assert_loads_lie_within(guest, spans):
    times = [event["time_ns"] for event in pevctl(guest, "events module_load")["events"]
             if event["fields"]["name"] == "loop"][-len(spans):]
    print(spans, times)
    for stamp, (before, after) in zip(times, spans, strict=True):
        assert before <= stamp <= after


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


def test_so_they_do_around_s2idle(sleepy):
    spans = python(sleepy, LOAD + """
print([load(), suspend_to_idle() or load(), suspend_to_idle() or load()])""")

    assert sleepy.run("dmesg").stdout.count("PM: suspend entry (s2idle)") == 2
    assert spans[2][0] - spans[0][1] > 16e9
    assert_loads_lie_within(sleepy, spans)
    assert_the_boot_has_not_moved(sleepy)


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


def test_a_throttling_keeps_its_time_though_drained_after_a_suspend(boot):
    with boot(kernel="stock") as guest:
        eventually(guest, lambda: snapshot(guest)["Phase"] == "runtime")
        start, end = python(guest, LOAD + f"""
now = lambda: time.clock_gettime_ns(time.CLOCK_BOOTTIME)
limit = Path("/proc/sys/kernel/perf_event_max_sample_rate")
subprocess.run("systemctl service-watchdogs no; pkill -STOP -x pevd", shell=True, check=True)
start, old = now(), limit.read_text()
limit.write_text("1")
subprocess.run(["{PROGRAMS}/alpha", "burn", "2"], check=True)
limit.write_text(old)
subprocess.run(["{PROGRAMS}/alpha", "burn", "0.2"], check=True)
end = now()
suspend(20)
subprocess.run("pkill -CONT -x pevd", shell=True, check=True)
print([start, end])""")
        ends = [until for cpu, since, until in snapshot(guest)["Gaps"]["cpu_clock"]
                if cpu == 0 and since > start]

        assert asleep(guest) > 15
        assert len(ends) >= 10 and max(ends) < end


@pytest.mark.parametrize("step", ["+ 400 days", "- 800 days"])
def test_a_step_of_the_wall_clock_moves_nothing(sleepy, step):
    sleepy.run(f"cp {PROGRAMS}/alpha /run/stepped; taskset -c 0 /run/stepped burn 1")
    weight = top(sleepy, "--last 1h --by task")["stepped"]
    spans = python(sleepy, LOAD + f"""
print([load(), subprocess.check_output(["date", "-s", "now {step}"]) and load()])""")

    assert_loads_lie_within(sleepy, spans)
    assert top(sleepy, "--last 1h --by task")["stepped"] == weight
    assert_the_boot_has_not_moved(sleepy)
