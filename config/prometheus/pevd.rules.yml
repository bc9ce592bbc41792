# SPDX-License-Identifier: GPL-2.0
# Example alerts on what pevd-metrics.timer writes. Add this file to rule_files in prometheus.yml.
groups:
  - name: pevd
    rules:
      - alert: PevdDown
        expr: pevd_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "pevd does not answer on {{ $labels.instance }}. See systemctl status pevd."

      # By the machine's own clock, so that one which is set wrong does not count.
      - alert: PevdMetricsStale
        expr: node_time_seconds - pevd_metrics_timestamp_seconds > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "pevd's metrics on {{ $labels.instance }} are old. See systemctl status pevd-metrics.timer."

      - alert: PevdMetricsMissing
        expr: max_over_time(pevd_up[1d]) >= 0 unless pevd_up and node_time_seconds
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "pevd's metrics on {{ $labels.instance }} are gone. See systemctl status pevd-metrics."

      - alert: PevdBootRegression
        expr: pevd_check_largest_finding_info and on (job, instance) pevd_check_verdict{verdict="regression"} == 1
        labels: {severity: warning}
        annotations:
          summary: "The boot of {{ $labels.instance }} has regressed, most in {{ $labels.culprit }}. See pevctl check."

      - alert: PevdLosingSamples
        expr: >
          rate(pevd_samples_lost_total[10m])
          / (rate(pevd_samples_lost_total[10m]) + rate(pevd_samples_total[10m])) > 0.01
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} loses {{ $value | humanizePercentage }} of the samples of {{ $labels.event }}. Sample less often, or enlarge the rings."

      # Some events are never there on a machine. This is about one that it used to have.
      - alert: PevdEventUnavailable
        expr: pevd_event_unavailable and on (job, instance, event) max_over_time(pevd_event_info[1d])
        for: 10m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.event }} no longer runs on {{ $labels.instance }}: {{ $labels.reason }}."

      - alert: PevdCheckpointFailing
        expr: pevd_checkpoint_failing == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "pevd cannot write to /run on {{ $labels.instance }}. See pevctl status."

      # The total and not its increase, which would miss the errors logged during the boot.
      - alert: PevdMachineCheck
        expr: sum without (cpu) (pevd_event_hits_total{event="mce_record"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "Machine checks on {{ $labels.instance }} since it booted: {{ $value }}. See pevctl events mce_record."

      - alert: PevdOutOfMemoryKill
        expr: sum without (cpu) (increase(pevd_event_hits_total{event="mark_victim"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has killed a task for lack of memory. See pevctl events mark_victim."

      - alert: PevdCostly
        expr: rate(pevd_process_cpu_seconds_total[30m]) > 0.05
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "pevd uses {{ $value | humanizePercentage }} of a CPU on {{ $labels.instance }}. See pevctl status."
