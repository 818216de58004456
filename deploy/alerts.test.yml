# For `promtool test rules`. Each test gives 40 minutes of series, a sample a minute, and lists every alert that then fires.
rule_files: [alerts.yml]
tests:
  - name: a healthy hive, whose judges often do not know
    interval: 1m
    input_series:
      - {series: 'up{job="credence", instance="a"}', values: 1+0x40}
      - {series: 'credence_ready{job="credence", instance="a"}', values: 1+0x40}
      - {series: 'credence_height{job="credence", instance="a"}', values: 0+9x40}
      - {series: 'credence_validator_stands_alone{job="credence", instance="a", validator="v"}', values: 0+0x40}
      - {series: 'credence_oldest_round_seconds{job="credence", instance="a"}', values: 2+0x40}
      - {series: 'credence_checks_overdue{job="credence", instance="a"}', values: 0+0x30 500+0x10}
      - {series: 'credence_round_results_total{job="credence", instance="a", result="undecided", reason="unknown"}', values: 0+90x40}
      - {series: 'credence_round_results_total{job="credence", instance="a", result="undecided", reason="broken"}', values: 0+1x40}
      - {series: 'credence_peer_hive_up{job="credence", instance="a", peer="p"}', values: 0+0x40}
      - {series: 'credence_peer_hive_up{job="credence", instance="b", peer="p"}', values: 1+0x40}
    promql_expr_test:
      - expr: group by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: []
  - name: one node is down
    interval: 1m
    input_series:
      - {series: 'up{job="credence", instance="a"}', values: 1+0x40}
      - {series: 'up{job="credence", instance="b"}', values: 0+0x40}
      - {series: 'credence_peer_up{job="credence", instance="a", peer="b"}', values: 0+0x40}
    promql_expr_test:
      - expr: group by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="CredenceNodeDown", severity="warning"}', value: 1}
          - {labels: '{alertname="CredencePeerUnreachable", severity="warning"}', value: 1}
  - name: every node is down
    interval: 1m
    input_series:
      - {series: 'up{job="credence", instance="a"}', values: 1+0x10 0+0x30}
      - {series: 'up{job="credence", instance="b"}', values: 1+0x10 0+0x30}
      - {series: 'credence_ready{job="credence", instance="a"}', values: 1+0x10 stale}
    promql_expr_test:
      - expr: group by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="CredenceHiveDown", severity="critical"}', value: 1}
          - {labels: '{alertname="CredenceNodeDown", severity="warning"}', value: 1}
  - name: Prometheus has no targets
    interval: 1m
    input_series: []
    promql_expr_test:
      - expr: group by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="CredenceHiveDown", severity="critical"}', value: 1}
  - name: the nodes that are up have no quorum
    interval: 1m
    input_series:
      - {series: 'up{job="credence", instance="a"}', values: 1+0x40}
      - {series: 'credence_ready{job="credence", instance="a"}', values: 0+0x40}
    promql_expr_test:
      - expr: group by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="CredenceQuorumLost", severity="critical"}', value: 1}
          - {labels: '{alertname="CredenceNodeNotReady", severity="warning"}', value: 1}
  - name: consensus is ailing
    interval: 1m
    input_series:
      - {series: 'up{job="credence", instance="a"}', values: 1+0x40}
      - {series: 'credence_height{job="credence", instance="a"}', values: 0+9x40}
      - {series: 'credence_height{job="credence", instance="b"}', values: 5+0x40}
      - {series: 'credence_view{job="credence", instance="a"}', values: 0+1x40}
      - {series: 'credence_peer_clock_ahead_seconds{job="credence", instance="a", peer="b"}', values: -4+0x40}
      - {series: 'credence_equivocators{job="credence", instance="a"}', values: 1+0x40}
    promql_expr_test:
      - expr: group by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="CredenceNodeLagging", severity="warning"}', value: 1}
          - {labels: '{alertname="CredencePrimaryUnstable", severity="warning"}', value: 1}
          - {labels: '{alertname="CredenceClockSkew", severity="warning"}', value: 1}
          - {labels: '{alertname="CredenceEquivocation", severity="critical"}', value: 1}
  - name: validators and judges are ailing
    interval: 1m
    input_series:
      - {series: 'up{job="credence", instance="a"}', values: 1+0x40}
      - {series: 'credence_validator_silent{job="credence", instance="a", validator="v"}', values: 1+0x40}
      - {series: 'credence_validator_stands_alone{job="credence", instance="a", validator="w"}', values: 1+0x40}
      - {series: 'credence_validator_failing{job="credence", instance="a", validator="x"}', values: 1+0x40}
      - {series: 'credence_judge_broken{job="credence", instance="a", number="1", judge="facts"}', values: 1+0x40}
    promql_expr_test:
      - expr: group by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="CredenceValidatorSilent", severity="warning"}', value: 1}
          - {labels: '{alertname="CredenceValidatorStandsAlone", severity="warning"}', value: 1}
          - {labels: '{alertname="CredenceValidatorFailing", severity="warning"}', value: 1}
          - {labels: '{alertname="CredenceJudgeBroken", severity="warning"}', value: 1}
  - name: rounds fail, wait and fall behind
    interval: 1m
    input_series:
      - {series: 'up{job="credence", instance="a"}', values: 1+0x40}
      - {series: 'credence_round_results_total{job="credence", instance="a", result="confirmed", reason="none"}', values: 0+6x40}
      - {series: 'credence_round_results_total{job="credence", instance="a", result="undecided", reason="silent"}', values: 0+4x40}
      - {series: 'credence_oldest_round_seconds{job="credence", instance="a"}', values: 0+60x40}
      - {series: 'credence_checks_overdue{job="credence", instance="a"}', values: 7+0x40}
    promql_expr_test:
      - expr: group by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="CredenceRoundsFailing", severity="warning"}', value: 1}
          - {labels: '{alertname="CredenceRoundsSlow", severity="warning"}', value: 1}
          - {labels: '{alertname="CredenceChecksOverdue", severity="warning"}', value: 1}
  - name: other systems cannot be reached
    interval: 1m
    input_series:
      - {series: 'up{job="credence", instance="a"}', values: 1+0x40}
      - {series: 'credence_peer_hive_up{job="credence", instance="a", peer="p"}', values: 0+0x40}
      - {series: 'credence_webhooks_failing{job="credence", instance="a"}', values: 1+0x40}
    promql_expr_test:
      - expr: group by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="CredencePeerHiveDown", severity="warning"}', value: 1}
          - {labels: '{alertname="CredenceWebhookFailing", severity="warning"}', value: 1}
  - name: a host runs short
    interval: 1m
    input_series:
      - {series: 'up{job="credence", instance="a"}', values: 1+0x40}
      - {series: 'credence_http_responses_total{job="credence", instance="a", code="429"}', values: 0+600x40}
      - {series: 'credence_disk_free_bytes{job="credence", instance="a"}', values: 1000000+0x40}
      - {series: 'credence_tls_expiry_time_seconds{job="credence", instance="a"}', values: 86400+0x40}
    promql_expr_test:
      - expr: group by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="CredenceSheddingLoad", severity="warning"}', value: 1}
          - {labels: '{alertname="CredenceDiskFilling", severity="warning"}', value: 1}
          - {labels: '{alertname="CredenceCertificateExpiring", severity="warning"}', value: 1}
