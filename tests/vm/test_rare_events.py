# SPDX-License-Identifier: GPL-2.0
"""Machine checks, OOM kills and module loads reach pevctl, a signal and the journal."""

from driving import PROGRAMS, Signals, best_of, eventually, journal, pevctl, snapshot, timing


def assert_told_everywhere(guest, signals, name, fields):
    """Returns the seconds that it took to reach the journal."""
    def matches(found):
        return all(str(found.get(key)) == str(value) for key, value in fields.items())

    # The journal first, for any call would make the daemon drain.
    entry, = eventually(guest, lambda: [
        entry for entry in journal(guest, f"PEVD_KIND=event PEVD_EVENT={name}")
        if all(f" {key}={value}" in entry["MESSAGE"] or f" {key}={value:#x}" in entry["MESSAGE"]
               if isinstance(value, int) else entry[f"PEVD_FIELD_{key.upper()}"] == value
               for key, value in fields.items())][-1:])
    signal = eventually(guest, lambda: [
        signal for signal in signals.of("EventRecorded") if signal[0] == name
        and matches({key: value["data"] for key, value in signal[3].items()})])[-1]
    event = [event for event in pevctl(guest, f"events {name}")["events"]
             if matches(event["fields"])][-1]

    assert event["time_ns"] == signal[1] == int(entry["PEVD_TIME_NS"])
    return int(entry["__MONOTONIC_TIMESTAMP"]) / 1e6 - event["time_ns"] / 1e9


def assert_prompt(guest, name, cause):
    """`cause` makes a hit that differs with its argument, and returns the hit's fields."""
    def measure(number):
        delay = assert_told_everywhere(guest, signals, name, cause(number))
        print(f"{delay:.3f} s to the journal")
        with timing():
            assert delay < guest.slowness

    with Signals(guest) as signals:
        best_of(6, measure)


def test_an_injected_machine_check_is_decoded_within_a_second(plain):
    def inject(number):
        address = 0x12345678000 + 0x1000 * number
        plain.run(f"""
            cd /sys/kernel/debug/mce-inject
            echo sw >flags; echo 1 >cpu; echo 0x9c00000000000135 >status
            echo {address:#x} >addr; echo 2 >bank""")
        return {"status": 0x9c00000000000135, "addr": address, "bank": 2, "cpu": 1}

    assert_prompt(plain, "mce_record", inject)


def test_a_real_oom_kill_is_decoded_within_a_second(plain):
    def exhaust(_):
        # systemd halves the dollars.
        pid = plain.run("""
            systemd-run -q --collect --wait --pipe -p MemoryMax=8M -p OOMScoreAdjust=123 \
                sh -c 'echo $$$$; exec tail /dev/zero' || true""").stdout
        return {"pid": int(pid), "comm": "tail", "oom_score_adj": 123}

    assert_prompt(plain, "mark_victim", exhaust)


def test_an_event_from_before_the_daemon_started_is_told_once(plain):
    with Signals(plain) as signals:
        plain.run("systemctl stop pevd; modprobe loop max_loop=0; rmmod loop; systemctl start pevd")
        assert_told_everywhere(plain, signals, "module_load", {"name": "loop"})
        plain.run("systemctl restart pevd")
        loads = snapshot(plain)["Counts"]["module_load"]
        assert len(signals.of("EventRecorded")) == 1
    assert len(journal(plain, "PEVD_EVENT=module_load")) == loads


def test_a_burst_becomes_a_few_lines_with_the_true_total(configured):
    configured.run("""
        cd /sys/kernel/debug/mce-inject; echo sw >flags; dmesg -n 1
        # The kernel drops what its own small pool of machine checks cannot hold.
        for _ in $(seq 10); do
            for _ in $(seq 30); do echo 0x9c00000000000135 >status; echo 2 >bank; done; sleep 0.2
        done
        dmesg -n 5""")

    def accounted_for():
        entries = journal(configured, "PEVD_KIND=event PEVD_EVENT=mce_record")
        told = sum(int(entry.get("PEVD_SUPPRESSED", 1)) for entry in entries)
        return told == snapshot(configured)["Counts"]["mce_record"] > 100 and entries

    entries = eventually(configured, accounted_for)
    # In each ten seconds, ten hits and a line for the rest.
    stamps = [int(entry["__MONOTONIC_TIMESTAMP"]) for entry in entries]
    assert len(entries) <= 11 * (2 + (stamps[-1] - stamps[0]) // 10_000_000)
    assert int(entries[-1]["PEVD_COUNT_MCE_RECORD"]) == len(
        pevctl(configured, "events mce_record")["events"])


def test_a_flood_of_samples_cannot_cost_a_rare_event(configured):
    before = snapshot(configured)
    configured.run(f"""
        pkill -STOP -x pevd; taskset -c 0 {PROGRAMS}/alpha hit {configured.flood}
        taskset -c 0 sh -c 'cd /sys/kernel/debug/mce-inject; echo sw >flags; echo 0 >cpu
                            echo 0x9c00000000000135 >status; echo 2 >bank'
        sync; pkill -CONT -x pevd""")
    eventually(configured, lambda: snapshot(configured)["Samples"]["mce_record"]
               == before["Samples"]["mce_record"] + 1)
    assert snapshot(configured)["Lost"]["hits"] > before["Lost"]["hits"]
