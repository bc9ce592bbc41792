# SPDX-License-Identifier: GPL-2.0
"""The profile and the store of symbols, when they are full."""

import hashlib
import subprocess

import pytest

from driving import eventually, folded, pevctl, python, set_cpu, top

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def share(tmp_path_factory):
    return tmp_path_factory.mktemp("share")


@pytest.fixture(scope="module")
def guest(boot, share):
    """Of six CPUs, 0 and 5 are online."""
    with boot(cpus=6, share=share, append="maxcpus=1 perf_persistent_ring=16M perf_persistent="
              "syscalls:sys_enter_sched_rr_get_interval,name=hits,period=1,addr=pid") as booted:
        booted.run(set_cpu(5, True))
        yield booted


def test_a_fold_on_many_cpus_keeps_the_totals_of_each_cpu_and_task(guest):
    python(guest, """
        import ctypes
        call = ctypes.CDLL(None).sched_rr_get_interval
        for cpu, n in (0, 50000), (5, 70000):
            os.sched_setaffinity(0, [cpu])
            for address in range(n):
                call(address + 100000, None)
        print(0)""", timeout=300)
    status = pevctl(guest, "status")
    print(f"{status['folded']} samples are folded")

    assert status["folded"] > 0 == status["events"]["hits"]["lost"]
    assert top(guest, "--event hits --by task") == {"python3": 120000}
    for cpu, n in (0, 50000), (5, 70000):
        answer = pevctl(guest, f"top --event hits --by task --cpu {cpu}")
        assert answer["top"] == [{"name": "python3", "weight": n}] and "shortfall" not in answer
    assert folded(guest, "--event hits").total() == 120000
    assert "CPU 3 is offline." in pevctl(guest, "top --cpu 3")["empty_reason"]


def test_a_user_who_fills_the_kept_symbols_costs_only_themselves_names(guest, share):
    """Each program has 1.5 MiB of symbols, and has been deleted when its names are asked for."""
    source = "".join(f"void f{i}_{'x' * 1000}(void) {{}}" for i in range(1500)) + """
        #include <time.h>
        void spin(void) { for (volatile int i = 0; i < 1000000; i++); }
        int main(void) { while (clock() < CLOCKS_PER_SEC / 2) spin(); }"""
    subprocess.run(["gcc", "-x", "c", "-", "-static", f"-Wl,--build-id=0x{'ab' * 20}", "-o",
                    share / "model"], input=source, text=True, check=True)

    def run_and_delete(uid, *names):
        python(guest, f"""
            import hashlib, time
            data = Path("/mnt/share/model").read_bytes()
            for name in {names}:
                path, build_id = Path("/var/tmp", name), hashlib.sha1(name.encode())
                path.write_bytes(data.replace(b"\\xab" * 20, build_id.digest()))
                path.chmod(0o755)
                os.chown(path, {uid}, 0)
                subprocess.run([path], user={uid}, check=True)
                subprocess.run(["pevctl", "status"], stdout=subprocess.DEVNULL, check=True)
                while not Path("/run/pevd/symbols", build_id.hexdigest()).exists():
                    time.sleep(0.1)
                path.unlink()
            print(0)""")

    def named():
        return {stack[0] for stack in folded(guest) if "spin" in stack}

    def not_kept():
        return pevctl(guest, "status")["symbols_not_kept"]

    flood = [f"flood{i}" for i in range(14)]
    first, boots = not_kept(), folded(guest, "--phase boot")
    run_and_delete(1002, "before")
    run_and_delete(1001, *flood)
    run_and_delete(1002, "after")
    run_and_delete(0, "roots")
    lost = set(flood) - named()
    print(f"{first} not kept after the boot; the flood lost {sorted(lost)}")

    assert {"before", "after", "roots"} < named()
    assert lost == set(flood[:len(lost)]) and 5 <= len(lost) <= 10
    assert folded(guest, "--phase boot") == boots
    assert int(guest.run("du -sk /run/pevd/symbols").stdout.split()[0]) <= 16 << 10
    assert not_kept() == first + len(lost)
    assert f"{first + len(lost)} sampled files have no kept" in guest.run("pevctl").stdout

    # The next process finds the same. One without a profile needs none of it.
    guest.run("systemctl restart pevd")
    eventually(guest, lambda: not_kept() == first + len(lost))
    assert set(flood) - named() == lost
    guest.run("systemctl stop pevd; rm /run/pevd/checkpoint; systemctl start pevd")
    ours = {hashlib.sha1(name.encode()).hexdigest() for name in ["before", "roots", *flood]}
    eventually(guest, lambda: not ours & set(guest.run("ls /run/pevd/symbols").stdout.split()))
