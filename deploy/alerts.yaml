# Prometheus rules, for a job named "rushline" that scrapes /metrics on each node's `private_listen`.
groups:
  - name: rushline
    rules:
      - alert: RushlineAnswersLost
        # A node that finds the loss as it starts never shows a count of 0.
        expr: >-
          increase(rushline_ledger_replaced_tails_total[1h]) > 0
          or rushline_ledger_replaced_tails_total > 0 unless rushline_ledger_replaced_tails_total offset 1h
        labels:
          severity: critical
        annotations:
          summary: A restore or a failover took away decisions that people were told of
          description: The log of {{ $labels.instance }} says how far the journal had got.

      - alert: RushlineClockWrong
        expr: abs(rushline_ledger_clock_skew_seconds) > 5
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} keeps a time that is {{ $value | humanizeDuration }} off its store's clock"
          description: Set the clock, or if it is right, run `rushline accept clock`.

      - alert: RushlineStoreDown
        # On a full disk the gauge flickers, since only turns that write fail.
        expr: avg_over_time(rushline_ledger_store_up[1m]) < 0.9
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} cannot write to its store, and answers store_down"

      - alert: RushlineNodeDown
        expr: up{job="rushline"} == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      - alert: RushlineDoubtfulCommits
        expr: increase(rushline_ledger_doubtful_commits_total[15m]) > 3
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} keeps losing its connection or its lock during turns"

      - alert: RushlineSlowCommits
        expr: histogram_quantile(0.99, sum by (job, le) (rate(rushline_ledger_commit_seconds_bucket[5m]))) > 0.1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Commits take {{ $value | humanizeDuration }}, and each node waits for the others'

      - alert: RushlineQueueFilling
        # At 100,000 the node answers `busy`.
        expr: rushline_ledger_queued > 50000
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} commands wait for a turn on {{ $labels.instance }}"

      - alert: RushlineRouteDown
        expr: rushline_gate_down == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Calls on the route {{ $labels.route }} are failing

      - alert: RushlineTurningAway
        expr: sum by (job, route) (rate(rushline_gate_refused_total[5m])) > 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The route {{ $labels.route }} turns away {{ $value | humanize }} requests a second

      - alert: RushlineShortOfFiles
        expr: rate(rushline_files_calls_refused_total[5m]) + rate(rushline_files_accept_paused_total[5m]) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} refuses calls or delays connections for lack of open files"
          description: Look for a page that hangs, and raise the limit on open files.
