# Example Prometheus alerts, for a scrape job named aaa. Every replica reports the same backlog,
# so those alerts take the max. Fit the thresholds to your reviewers and your traffic.
groups:
  - name: aaa-gateway
    rules:
      - alert: AaaReplicaDown
        expr: up{job="aaa"} == 0
        for: 2m
        labels: { severity: page }
        annotations: { summary: "{{ $labels.instance }} does not answer" }

      - alert: AaaDatabaseDown
        expr: aaa_database_up == 0
        for: 1m
        labels: { severity: page }
        annotations: { summary: "{{ $labels.instance }} cannot reach Postgres, so it gives no verdicts" }

      - alert: AaaDatabaseNotWritable
        expr: aaa_database_up == 1 and aaa_database_writable == 0
        for: 1m
        labels: { severity: page }
        annotations: { summary: "Postgres rejects the writes of {{ $labels.instance }}; /ready gives the cause" }

      - alert: AaaLogNotSealed
        expr: max(aaa_log_sealing_lag_seconds) > 60
        for: 2m
        labels: { severity: page }
        annotations: { summary: "The audit log is not being sealed; run aaa audit verify" }

      - alert: AaaServerErrors
        expr: >
          sum(rate(aaa_request_seconds_count{status=~"5.."}[5m]))
          / sum(rate(aaa_request_seconds_count[5m])) > 0.05
        for: 5m
        labels: { severity: page }
        annotations: { summary: "More than one request in twenty fails" }

      - alert: AaaJudgeDown
        expr: aaa_judge_up == 0
        for: 5m
        labels: { severity: ticket }
        annotations: { summary: "The judge gives no verdicts, so what the rules leave open is held" }

      - alert: AaaRulesStale
        expr: aaa_rules_stale == 1
        for: 5m
        labels: { severity: ticket }
        annotations: { summary: "The rules file was refused; aaa rules status says why" }

      - alert: AaaHoldsWaiting
        expr: max(aaa_oldest_hold_seconds) > 4 * 3600
        labels: { severity: ticket }
        annotations: { summary: "A hold has waited {{ $value | humanizeDuration }} for a reviewer" }

      - alert: AaaHalted
        expr: max(aaa_halted) == 1
        for: 1h
        labels: { severity: ticket }
        annotations: { summary: "Automatic approval is still halted" }

      - alert: AaaDeliveriesStuck
        expr: max(aaa_oldest_delivery_seconds) > 900
        labels: { severity: ticket }
        annotations: { summary: "A delivery has been due for {{ $value | humanizeDuration }}" }

      - alert: AaaSlowCommits
        expr: histogram_quantile(0.99, sum by (le) (rate(aaa_commit_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: { severity: ticket }
        annotations: { summary: "Postgres is slow to commit" }

      - alert: AaaShedding
        expr: sum by (limit) (rate(aaa_shed_total[5m])) > 1
        for: 10m
        labels: { severity: ticket }
        annotations: { summary: "Requests are being turned away at the limit on {{ $labels.limit }}" }
