# SPDX-License-Identifier: GPL-2.0
"""What leaves a machine arrives whole at a real Prometheus and a real systemd-journal-remote."""

import base64
import json
import os
import subprocess
import time
import urllib.error
import urllib.parse
from pathlib import Path

import pytest

import servers
from driving import PROGRAMS, eventually, journal, pevctl, snapshot

RULES = Path(__file__).parents[2] / "config/prometheus"
FOLDER = "/var/lib/prometheus/node-exporter"
FILE = f"{FOLDER}/pevd.prom"
FORKS = 'pevd_event_hits_total{event="sched_process_fork"}'


@pytest.fixture(scope="module")
def programs():
    return servers.unpacked()


@pytest.fixture
def node(plain):
    """With the collector's folder, which Debian gives to node_exporter's user."""
    plain.run(f"install -d -o nobody {FOLDER}")
    yield plain
    plain.run("""
        systemctl stop pevd-metrics.timer pevd-metrics; systemctl reset-failed
        rm -r /var/lib/prometheus""")


def parse(text):
    return {series: float(value) for series, value in (
        line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))}


def lint(programs, text):
    done = subprocess.run([programs / "promtool", "check", "metrics"], input=text, text=True,
                          capture_output=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
    assert len(parse(text)) == sum(not line.startswith("#") for line in text.splitlines())
    return parse(text)


def test_the_alert_rules_pass_their_tests(programs):
    subprocess.run([programs / "promtool", "test", "rules", RULES / "pevd.rules.test.yml"],
                   check=True)


def test_the_metrics_are_the_snapshots_and_satisfy_promtool(configured, programs):
    before = snapshot(configured)
    metrics = lint(programs, configured.run("pevctl metrics").stdout)
    after = snapshot(configured)

    for name, family, scale in [("sched_switch", "hits", 1), ("cpu_clock", "seconds", 1e9)]:
        for cpu, (least, most) in enumerate(zip(before["PerCpu"][name], after["PerCpu"][name])):
            value = metrics.get(f'pevd_event_{family}_total{{event="{name}",cpu="{cpu}"}}')
            assert least <= round(value * scale) <= most if most else value is None

    unavailable = [series for series in metrics if series.startswith("pevd_event_unavailable")]
    assert len(unavailable) == len(after["Unavailable"]) > 0
    assert metrics['pevd_samples_lost_total{event="hits"}'] == after["Lost"]["hits"]
    # Neither is known: the first is not sampled, and the second does not run.
    assert 'pevd_samples_total{event="only_counted"}' not in metrics
    assert {series for series in metrics if '"cycles"' in series} < set(unavailable)

    families = pevctl(configured, "metrics")["metrics"]
    assert sum(len(family["samples"]) for family in families) == len(metrics)


def test_prometheus_gets_the_rate_of_a_known_load_from_the_timer(node, programs, tmp_path):
    exporter, prometheus = servers.free_address(), servers.free_address()
    (tmp_path / "prometheus.yml").write_text(json.dumps({
        "rule_files": [str(RULES / "pevd.rules.yml")],
        "scrape_configs": [{"job_name": "node", "scrape_interval": "200ms",
                            "static_configs": [{"targets": [exporter]}]}]}))

    def query(expression, **more):
        words = urllib.parse.urlencode({"query": expression, **more})
        try:
            answer = json.loads(servers.get(f"http://{prometheus}/api/v1/query?{words}"))
        except urllib.error.HTTPError as error:
            assert error.code == 503  # It is still starting.
            return []
        return [float(item["value"][1]) for item in answer["data"]["result"]]

    def publish(text):
        """Returns once Prometheus has had it for a second."""
        (tmp_path / "fetched").write_text(text)
        (tmp_path / "fetched").rename(tmp_path / "pevd.prom")
        stamp = parse(text)["pevd_metrics_timestamp_seconds"]
        eventually(node, lambda: query("pevd_metrics_timestamp_seconds offset 1s") == [stamp])

    def write(load, trigger):
        """The text, with /proc/stat's count of forks before and after it was made."""
        least, most, text = node.run(f"""
            forks() {{ sed -n 's/^processes //p' /proc/stat; }}
            {load}; forks; {trigger}; forks
            setpriv --reuid daemon --regid daemon --clear-groups cat {FILE}
            """).stdout.split("\n", 2)
        return int(least), int(most), text

    with (servers.serving(exporter, programs / "prometheus-node-exporter",
                          f"--web.listen-address={exporter}", "--collector.disable-defaults",
                          "--collector.textfile", f"--collector.textfile.directory={tmp_path}"),
          servers.serving(prometheus, programs / "prometheus", f"--web.listen-address={prometheus}",
                          f"--config.file={tmp_path}/prometheus.yml",
                          f"--storage.tsdb.path={tmp_path}/data")):
        least, most, text = write(":", f"""
            mkdir /run/systemd/system/pevd-metrics.timer.d; cd $_
            printf '[Timer]\\nOnActiveSec=1ms\\n' >now.conf; systemctl start pevd-metrics.timer
            until [ -e {FILE} ]; do sleep 0.5; done
            systemctl stop pevd-metrics.timer; cd /; rm -r $OLDPWD""")
        publish(text)
        start = time.time() - 0.9
        at_least, at_most, text = write(f"{PROGRAMS}/alpha fork 500",
                                        "systemctl start pevd-metrics")
        publish(text)

        end = time.time() - 0.3
        span = round(end - start, 3)
        rate, = query(f"sum(rate({FORKS}[{round(span * 1000)}ms]))", time=end)
        # On a busy host a scrape can time out, and then there is neither.
        eventually(node, lambda: query("node_textfile_scrape_error") + query("pevd_up") == [0, 1])

    # rate() extends the first and last scrapes to the ends of the span.
    assert 500 <= at_least - most <= rate * span * 1.01
    assert rate * span <= (at_most - least) * span / (span - 1)


def test_a_stopped_pevd_is_reported_as_down_and_is_not_started(node, programs):
    try:
        done = node.run(f"""
            pevctl metrics -o {FILE}; systemctl stop pevd
            pevctl metrics -o {FILE} || echo "# status $?"
            echo "# $(systemctl is-active pevd) $(ls -A {FOLDER})"; cat {FILE}""")
    finally:
        node.run("systemctl start pevd")

    metrics = lint(programs, done.stdout)
    assert done.stdout.startswith("# status 2\n# inactive pevd.prom\n")
    assert "pevd does not answer" in done.stderr
    assert (metrics.pop("pevd_up"), list(metrics)) == (0, ["pevd_metrics_timestamp_seconds"])


@pytest.mark.slow
def test_a_hung_pevd_is_reported_as_down_before_the_units_timeout(node, programs):
    try:
        result, text = node.run(f"""
            pkill -STOP -x pevd; systemctl start pevd-metrics
            systemctl show -P Result pevd-metrics; cat {FILE}""").stdout.split("\n", 1)
    finally:
        node.run("pkill -CONT -x pevd")

    assert (result, lint(programs, text)["pevd_up"]) == ("success", 0)


def test_the_unit_gives_the_phases_and_the_verdict_of_this_boots_record(node, programs):
    culprit = 'dev-a\\x2db"c.mount'
    boot = {"format": "pevd-boot", "version": 1, "boot_id": snapshot(node)["BootId"],
            "end": "deadline",
            "phases": [{"name": "kernel", "start_ns": -5, "end_ns": 1_500_000_000},
                       {"name": "userspace", "start_ns": 1_500_000_000, "end_ns": 9 * 10**9}],
            "units": [{"name": culprit, "phase": "userspace", "start_ns": 2 * 10**9}]}
    try:
        text = node.run(f"""
            install -d -m 700 /var/lib/pevd/boots
            echo '{json.dumps(boot)}' >/var/lib/pevd/boots/1.json
            systemctl start pevd-metrics; cat {FILE}""").stdout
        # A kept verdict is used, but only for the record that it is of.
        kept, fresh = node.run("""
            export PEVD_METRICS_CACHE=/run/pevd-metrics
            sed -i s/regression/pass/ /run/pevd-metrics/*; pevctl metrics | grep 'verdict=.* 1'
            touch /var/lib/pevd/boots/1.json; pevctl metrics | grep 'verdict=.* 1'
            """).stdout.splitlines()
    finally:
        node.run("rm /var/lib/pevd/boots/1.json; rmdir /var/lib/pevd/boots /var/lib/pevd || :")

    assert {series: value for series, value in lint(programs, text).items()
            if series.startswith(("pevd_boot", "pevd_check_"))} == {
        'pevd_boot_phase_duration_seconds{phase="kernel"}': 1.500000005, "pevd_boot_finished": 0,
        'pevd_check_verdict{verdict="pass"}': 0, 'pevd_check_verdict{verdict="regression"}': 1,
        'pevd_check_verdict{verdict="inconclusive"}': 0, "pevd_check_findings": 1,
        f'pevd_check_largest_finding_info{{culprit={json.dumps(culprit)},metric="unit_time"}}': 1}
    assert '"pass"' in kept and '"regression"' in fresh


def ours(entries):
    return {(entry["_BOOT_ID"], entry["__MONOTONIC_TIMESTAMP"]): {
        key: value for key, value in entry.items()
        if key.startswith(("PEVD_", "MESSAGE", "PRIORITY"))} for entry in entries}


def test_summaries_and_a_fleets_verdict_reach_journal_remote_intact(plain, tmp_path):
    stuck = {"format": "pevd-boot", "version": 1, "end": "deadline",
             "phases": [{"name": "kernel", "start_ns": 0, "end_ns": 10**9}]}
    one, two = (json.dumps({**stuck, "boot_id": name * 32, "hostname": name}) for name in "ab")
    try:
        plain.run(f"""
            mkdir -p /run/pevd/pevd.conf.d /run/fleet
            printf '[Daemon]\\nSummaryIntervalSec=2s\\n' >/run/pevd/pevd.conf.d/fleet.conf
            systemctl reload pevd; {PROGRAMS}/alpha burn 0.5 & {PROGRAMS}/beta burn 0.5; wait
            echo '{one}' >/run/fleet/a.json; echo '{two}' >/run/fleet/b.json
            pevctl check --log /run/fleet || [ $? = 1 ]""")
        # A value of several lines travels in another form.
        eventually(plain, lambda: any("\n" in entry.get("PEVD_TOP_CPU_CLOCK", "")
                                      for entry in journal(plain, "--all PEVD_KIND=summary")))
    finally:
        plain.run("rm -r /run/fleet /run/pevd/pevd.conf.d/fleet.conf; systemctl reload pevd")

    sent = journal(plain, "--all")
    packed = plain.run("""
        journalctl --sync; cd /run; mkdir journal-copy; shopt -s nullglob
        cp -r /{run,var}/log/journal/* journal-copy
        tar -cC journal-copy . | gzip -1 | base64; rm -r journal-copy""")
    for name in ("sent", "received"):
        (tmp_path / name).mkdir()
    subprocess.run(["tar", "-xzC", tmp_path / "sent"], input=base64.b64decode(packed.stdout),
                   check=True)

    def received():
        lines = subprocess.run(["journalctl", "-D", tmp_path / "received", "-t", "pevd", "--all",
                                "-o", "json"], capture_output=True, text=True).stdout
        return ours(map(json.loads, lines.splitlines()))

    address = servers.free_address()
    with servers.serving(address, "/lib/systemd/systemd-journal-remote", f"--listen-http={address}",
                         f"--output={tmp_path}/received"):
        subprocess.run(["/lib/systemd/systemd-journal-upload", f"--url=http://{address}",
                        f"--directory={tmp_path}/sent", "--follow=no"], check=True, timeout=60,
                       env={**os.environ, "no_proxy": "*"})
        eventually(plain, lambda: ours(sent).keys() <= received().keys())

    arrived = received()
    assert {key: arrived[key] for key in ours(sent)} == ours(sent)
    assert {"boot", "summary", "regression"} <= {entry.get("PEVD_KIND") for entry in sent}
    verdict, = (entry for entry in sent if "PEVD_MACHINES" in entry)
    assert sorted(verdict["PEVD_MACHINES"].split(", ")) == ["a", "b"]
