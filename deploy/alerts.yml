# Prometheus rules for the nodes of one hive, scraped as the job `credence`. docs/monitoring.md explains them,
# and `promtool test rules alerts.test.yml` tests them.
groups:
  - name: credence
    rules:
      - alert: CredenceNodeDown
        expr: up{job="credence"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped. Run `credence doctor --home DIR` on its host."
      # With no node to scrape there is no series for the other rules to compare, so this one asks for an absence.
      - alert: CredenceHiveDown
        expr: absent(up{job="credence"} == 1)
        for: 1m
        labels: {severity: critical, job: credence}
        annotations:
          summary: "No node can be scraped: all are down, or Prometheus has lost its token or its targets."
      - alert: CredenceQuorumLost
        expr: max by (job) (credence_ready) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No node can get a request ordered. Run `credence doctor`."
      - alert: CredenceNodeNotReady
        expr: credence_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is cut off or still catching up. Run `credence doctor`."
      - alert: CredencePeerUnreachable
        expr: credence_peer_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not hear {{ $labels.peer }}. Check that node, and the firewalls between them."
      - alert: CredenceNodeLagging
        expr: max by (job) (credence_height offset 2m) > on (job) group_right credence_height
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is over two minutes behind. Check its disk, processor and network."
      - alert: CredencePrimaryUnstable
        expr: changes(credence_view[15m]) >= 5
        labels: {severity: warning}
        annotations:
          summary: "The primary keeps changing. Look for an overloaded node, a bad link or a wrong clock."
      - alert: CredenceClockSkew
        expr: abs(credence_peer_clock_ahead_seconds) >= 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The clocks of {{ $labels.instance }} and {{ $labels.peer }} differ by {{ $value }} s. Run NTP on both."
      - alert: CredenceEquivocation
        expr: max by (job) (credence_equivocators) > 0
        labels: {severity: critical}
        annotations:
          summary: "A node signed conflicting messages: its key is stolen or runs twice. `credence doctor` names it."
      - alert: CredenceValidatorSilent
        expr: max by (job, validator) (credence_validator_silent) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The validator {{ $labels.validator }} does not answer. Check that it, or its node, is running."
      - alert: CredenceValidatorStandsAlone
        expr: max by (job, validator) (credence_validator_stands_alone) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The validator {{ $labels.validator }} keeps voting against the others. Read its ballots."
      - alert: CredenceValidatorFailing
        expr: max by (job, validator) (credence_validator_failing) == 1
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "The ballots of {{ $labels.validator }} keep saying that a judge is broken. Read its log."
      - alert: CredenceJudgeBroken
        expr: credence_judge_broken == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Judge {{ $labels.number }} ({{ $labels.judge }}) of {{ $labels.instance }} fails, or its source is gone or empty."
      # Rounds that no judge knew the answer to are no fault, so they do not count here.
      - alert: CredenceRoundsFailing
        expr: >-
          sum by (job) (rate(credence_round_results_total{reason=~"silent|broken"}[15m]))
          / sum by (job) (rate(credence_round_results_total[15m])) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Silent or broken validators leave over a quarter of the rounds undecided. Run `credence doctor`."
      - alert: CredenceRoundsSlow
        expr: min by (job) (credence_oldest_round_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A belief has waited over five minutes for its first verdict. Run `credence doctor`."
      - alert: CredenceChecksOverdue
        expr: min by (job) (credence_checks_overdue) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Beliefs fall due faster than they are judged again, so some may be out of date. Run `credence doctor`."
      - alert: CredencePeerHiveDown
        expr: max by (job, peer) (credence_peer_hive_up) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "No node reaches the peer hive {{ $labels.peer }}. `credence federation list` says why."
      - alert: CredenceWebhookFailing
        expr: credence_webhooks_failing > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A webhook of {{ $labels.instance }} cannot deliver. `credence doctor` says why."
      - alert: CredenceSheddingLoad
        expr: rate(credence_http_responses_total{code="429"}[5m]) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing requests. An agent is over its limits, or the hive is too small."
      - alert: CredenceDiskFilling
        expr: credence_disk_free_bytes < 2 * 2^30 or predict_linear(credence_disk_free_bytes[6h], 86400) < 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is running out of disk, and stops when it has none."
      - alert: CredenceCertificateExpiring
        expr: credence_tls_expiry_time_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The TLS certificate of {{ $labels.instance }} ends within two weeks. Renew it, and restart the node."
