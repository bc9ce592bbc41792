# SPDX-License-Identifier: GPL-2.0
"""On the patched kernel, pevd runs the configured events that the kernel did not create."""

from driving import eventually, journal, snapshot, top

SETTINGS = """
[Event counted]
Source=sample-trace:foo_bar
[Event sampled]
Source=sample-trace:foo_bar
Stack=yes
"""


def test_a_modules_tracepoint_starts_when_the_module_loads(configured):
    configured.run(f"printf '{SETTINGS}' >/run/pevd/pevd.conf; systemctl reload pevd")
    reason = eventually(configured, lambda: snapshot(configured)["Unavailable"].get("counted"))
    assert "module is not loaded" in reason

    # Its thread fires the tracepoint once a second. pevd has to notice it without being called.
    loading = configured.run("""
        cut -d ' ' -f 1 /proc/uptime; modprobe trace-events-sample
        until [ -e /sys/fs/bpf/pevd_count_1_counted ]; do sleep 0.1; done""").stdout
    eventually(configured, lambda: journal(configured, "PEVD_FIELD_NAME=trace_events_sample"))
    before = snapshot(configured)
    traced = int(configured.run("""
        cd /sys/kernel/tracing; echo sample-trace:foo_bar >set_event
        until [ "$(grep -c foo_bar: trace)" -ge 3 ]; do sleep 1; done
        : >set_event; grep -c foo_bar: trace; : >trace""").stdout)
    configured.run("systemctl restart pevd")
    after = snapshot(configured)

    assert (after["Sources"]["counted"], after["Sources"]["sched_switch"]) == ("bpf", "persistent")
    assert float(loading) * 1e9 < after["SinceNs"]["counted"] < before["TimeNs"]
    assert traced <= after["Counts"]["counted"] - before["Counts"]["counted"] <= (
        after["TimeNs"] - before["TimeNs"]) / 1e9 + 1
    assert after["Gaps"]["counted"] == after["Gaps"]["sampled"] == []
    assert after["Samples"]["sampled"] - before["Samples"]["sampled"] >= traced
    assert set(top(configured, "--event sampled --by task")) == {"event-sample"}
