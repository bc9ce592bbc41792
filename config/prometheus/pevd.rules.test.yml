# SPDX-License-Identifier: GPL-2.0
# promtool test rules pevd.rules.test.yml
# In each test the instance "bad" has the fault, and the others come close to it.
rule_files: [pevd.rules.yml]
tests:
  - name: down, but not for a restart
    interval: 1m
    input_series:
      - {series: 'pevd_up{instance="bad"}', values: 1 0x10}
      - {series: 'pevd_up{instance="restarted"}', values: 1x7 0 0 0}
    alert_rule_test:
      - eval_time: 10m
        alertname: PevdDown
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: pevd does not answer on bad. See systemctl status pevd.}

  - name: stale, but not for a clock that is set wrong
    interval: 1m
    input_series:
      - {series: 'node_time_seconds{instance="bad"}', values: 0+60x20}
      - {series: 'pevd_metrics_timestamp_seconds{instance="bad"}', values: 0x20}
      - {series: 'node_time_seconds{instance="behind"}', values: -9000+60x20}
      - {series: 'pevd_metrics_timestamp_seconds{instance="behind"}', values: -9050+60x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: PevdMetricsStale
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: pevd's metrics on bad are old. See systemctl status pevd-metrics.timer.

  - name: missing, but not where the machine is off or never had pevd
    interval: 1m
    input_series:
      - {series: 'pevd_up{instance="bad"}', values: 1 1 stale}
      - {series: 'node_time_seconds{instance="bad"}', values: 0+60x20}
      - {series: 'pevd_up{instance="good"}', values: 1x20}
      - {series: 'node_time_seconds{instance="good"}', values: 0+60x20}
      - {series: 'pevd_up{instance="off"}', values: 1 1 stale}
      - {series: 'node_time_seconds{instance="off"}', values: 0 60 stale}
      - {series: 'node_time_seconds{instance="without"}', values: 0+60x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: PevdMetricsMissing
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: pevd's metrics on bad are gone. See systemctl status pevd-metrics.

  - name: a regression, but not a suspect
    interval: 1m
    input_series:
      - {series: 'pevd_check_verdict{instance="bad",verdict="regression"}', values: 1x2}
      - series: 'pevd_check_largest_finding_info{instance="bad",culprit="a.service"}'
        values: 1x2
      - {series: 'pevd_check_verdict{instance="unsure",verdict="regression"}', values: 0x2}
      - {series: 'pevd_check_verdict{instance="unsure",verdict="inconclusive"}', values: 1x2}
      - series: 'pevd_check_largest_finding_info{instance="unsure",culprit="a.service"}'
        values: 1x2
    alert_rule_test:
      - eval_time: 1m
        alertname: PevdBootRegression
        exp_alerts:
          - exp_labels: {instance: bad, culprit: a.service, severity: warning}
            exp_annotations:
              summary: The boot of bad has regressed, most in a.service. See pevctl check.

  - name: losses that go on, but not old ones
    interval: 1m
    input_series:
      - {series: 'pevd_samples_total{instance="bad",event="cpu_clock"}', values: 0+900x30}
      - {series: 'pevd_samples_lost_total{instance="bad",event="cpu_clock"}', values: 0+100x30}
      - {series: 'pevd_samples_total{instance="once",event="cpu_clock"}', values: 0+900x30}
      - {series: 'pevd_samples_lost_total{instance="once",event="cpu_clock"}', values: 5000x30}
      - {series: 'pevd_samples_total{instance="idle",event="mce_record"}', values: 0x30}
      - {series: 'pevd_samples_lost_total{instance="idle",event="mce_record"}', values: 0x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: PevdLosingSamples
        exp_alerts:
          - exp_labels: {instance: bad, event: cpu_clock, severity: warning}
            exp_annotations:
              summary: bad loses 10% of the samples of cpu_clock. Sample less often, or enlarge the rings.

  - name: an event that has gone, but not one that never ran
    interval: 1m
    input_series:
      - {series: 'pevd_event_info{instance="bad",event="cycles"}', values: 1 1 stale}
      - series: 'pevd_event_unavailable{instance="bad",event="cycles",reason="no counter"}'
        values: _ _ 1x20
      - series: 'pevd_event_unavailable{instance="never",event="cycles",reason="no counter"}'
        values: 1x22
    alert_rule_test:
      - eval_time: 15m
        alertname: PevdEventUnavailable
        exp_alerts:
          - exp_labels: {instance: bad, event: cycles, reason: no counter, severity: info}
            exp_annotations: {summary: "cycles no longer runs on bad: no counter."}

  - name: a checkpoint that keeps failing
    interval: 1m
    input_series:
      - {series: 'pevd_checkpoint_failing{instance="bad"}', values: 1x15}
      - {series: 'pevd_checkpoint_failing{instance="briefly"}', values: 0x10 1x4}
    alert_rule_test:
      - eval_time: 15m
        alertname: PevdCheckpointFailing
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: pevd cannot write to /run on bad. See pevctl status.}

  - name: machine checks from before the first scrape
    interval: 1m
    input_series:
      - {series: 'pevd_event_hits_total{instance="bad",event="mce_record",cpu="0"}', values: 2x5}
      - {series: 'pevd_event_hits_total{instance="bad",event="mce_record",cpu="1"}', values: 1x5}
      - {series: 'pevd_event_hits_total{instance="good",event="mce_record",cpu="0"}', values: 0x5}
    alert_rule_test:
      - eval_time: 3m
        alertname: PevdMachineCheck
        exp_alerts:
          - exp_labels: {instance: bad, event: mce_record, severity: critical}
            exp_annotations:
              summary: "Machine checks on bad since it booted: 3. See pevctl events mce_record."

  - name: a new kill, but not an old one or a reboot
    interval: 1m
    input_series:
      - series: 'pevd_event_hits_total{instance="bad",event="mark_victim",cpu="0"}'
        values: 0x15 1x5
      - series: 'pevd_event_hits_total{instance="rebooted",event="mark_victim",cpu="0"}'
        values: 4x15 0x5
    alert_rule_test:
      - eval_time: 20m
        alertname: PevdOutOfMemoryKill
        exp_alerts:
          - exp_labels: {instance: bad, event: mark_victim, severity: warning}
            exp_annotations:
              summary: bad has killed a task for lack of memory. See pevctl events mark_victim.

  - name: a cost that lasts
    interval: 1m
    input_series:
      - {series: 'pevd_process_cpu_seconds_total{instance="bad"}', values: 0+6x70}
      - {series: 'pevd_process_cpu_seconds_total{instance="good"}', values: 0+0.06x70}
    alert_rule_test:
      - eval_time: 65m
        alertname: PevdCostly
        exp_alerts:
          - exp_labels: {instance: bad, severity: info}
            exp_annotations: {summary: pevd uses 10% of a CPU on bad. See pevctl status.}
