# Prometheus rules for the nodes of one hive, scraped as the job `credence`. docs/monitoring.md explains them.
groups:
  - name: credence
    rules:
      - alert: CredenceNodeDown
        expr: up{job="credence"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped. Run `credence doctor --home DIR` on its host."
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
        expr: max by (job) (credence_validators_silent) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A validator does not answer. `credence doctor` names it."
      - alert: CredenceJudgeBroken
        expr: credence_judges_broken > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A judge of {{ $labels.instance }} fails, or its source is gone. `credence doctor` names it."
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
