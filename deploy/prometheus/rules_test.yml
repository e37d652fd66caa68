# promtool test rules rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: a forecast rises and is withdrawn
    interval: 1m
    input_series:
      - series: oomcast_alert_level{node="n1", job_id="a", resource="job"}
        values: 0 1 2 3 0
      - series: oomcast_memory_time_left_seconds{node="n1", job_id="a", resource="job"}
        values: _ 7200 1800 600 stale
      - series: oomcast_memory_time_left_seconds{node="n1", job_id="a", resource="gpu0"}
        values: 90000x4
    alert_rule_test:
      - {eval_time: 1m, alertname: OomcastMemoryWarning, exp_alerts: []}
      - eval_time: 2m
        alertname: OomcastMemoryWarning
        exp_alerts:
          - exp_labels: {severity: warning, node: n1, job_id: a, resource: job}
            exp_annotations: {summary: a on n1 runs out of host memory in about 30m 0s}
      - {eval_time: 2m, alertname: OomcastMemoryCritical, exp_alerts: []}
      - eval_time: 3m
        alertname: OomcastMemoryCritical
        exp_alerts:
          - exp_labels: {severity: critical, node: n1, job_id: a, resource: job}
            exp_annotations: {summary: a on n1 runs out of host memory in about 10m 0s}
      - eval_time: 3m
        alertname: OomcastMemoryWarning
        exp_alerts:
          - exp_labels: {severity: warning, node: n1, job_id: a, resource: job}
            exp_annotations: {summary: a on n1 runs out of host memory in about 10m 0s}
      - {eval_time: 4m, alertname: OomcastMemoryWarning, exp_alerts: []}
      - {eval_time: 4m, alertname: OomcastMemoryCritical, exp_alerts: []}

  - name: a pushed kill goes stale between two evaluations
    interval: 10s
    input_series:
      - series: oomcast_job_oom_kills_total{node="n1", job_id="a"}
        values: 0x7 1 stale
    alert_rule_test:
      - {eval_time: 1m, alertname: OomcastJobOomKilled, exp_alerts: []}
      - eval_time: 2m
        alertname: OomcastJobOomKilled
        exp_alerts: &killed
          - exp_labels: {severity: critical, node: n1, job_id: a}
            exp_annotations: {summary: The kernel killed a process of a on n1 for lack of memory}
      - {eval_time: 12m, alertname: OomcastJobOomKilled, exp_alerts: []}

  - name: a job's only sample has the kill
    interval: 10s
    input_series:
      - series: oomcast_job_oom_kills_total{node="n1", job_id="a"}
        values: _ 1 stale
    alert_rule_test:
      - {eval_time: 1m, alertname: OomcastJobOomKilled, exp_alerts: *killed}

  - name: a job that outlives a kill is alerted on again only for the next
    interval: 1m
    input_series:
      - series: oomcast_job_oom_kills_total{node="n1", job_id="a"}
        values: 0 1x19 _x30 1x9 2
    alert_rule_test:
      - {eval_time: 1m, alertname: OomcastJobOomKilled, exp_alerts: *killed}
      - {eval_time: 15m, alertname: OomcastJobOomKilled, exp_alerts: []}
      - {eval_time: 52m, alertname: OomcastJobOomKilled, exp_alerts: []}
      - {eval_time: 62m, alertname: OomcastJobOomKilled, exp_alerts: *killed}

  - name: a container restarts, and is killed again
    interval: 1m
    input_series:
      - series: oomcast_job_oom_kills_total{node="n1", job_id="a"}
        values: 1x19 0 0 1
    alert_rule_test:
      - {eval_time: 21m, alertname: OomcastJobOomKilled, exp_alerts: []}
      - {eval_time: 22m, alertname: OomcastJobOomKilled, exp_alerts: *killed}

  - name: a leak is compared with other jobs
    interval: 1m
    input_series:
      - {series: 'oomcast_leak_seen_in_jobs{node="n1", job_id="a"}', values: "4"}
      - {series: 'oomcast_leak_seen_in_jobs{node="n2", job_id="b"}', values: "0"}
      - {series: 'oomcast_leak_unlike_peers{node="n1", job_id="a"}', values: "0"}
      - {series: 'oomcast_leak_unlike_peers{node="n2", job_id="b"}', values: "7"}
    alert_rule_test:
      - eval_time: 0m
        alertname: OomcastKnownLeak
        exp_alerts:
          - exp_labels: {severity: info, node: n1, job_id: a}
            exp_annotations: {summary: a on n1 has a leak that other jobs had (4)}
      - eval_time: 0m
        alertname: OomcastLeakUnlikePeers
        exp_alerts:
          - exp_labels: {severity: info, node: n2, job_id: b}
            exp_annotations: {summary: "b on n2 leaks, and most of its peers do not"}

  - name: the agent on n1 is in trouble, and that on n2 is not for long
    interval: 1m
    input_series:
      - {series: 'up{job="oomcast", instance="n1"}', values: 0x20}
      - {series: 'up{job="oomcast", instance="n2"}', values: 1x18 0 0}
      - {series: 'up{job="other", instance="n2"}', values: 0x20}
      - {series: 'oomcast_agent_last_round_timestamp_seconds{node="n1"}', values: 0x20}
      - {series: 'oomcast_agent_last_round_timestamp_seconds{node="n2"}', values: 0x9 600x10}
      - {series: 'oomcast_agent_interval_seconds{node="n1"}', values: 5x20}
      - {series: 'oomcast_agent_interval_seconds{node="n2"}', values: 600x20}
      - {series: 'oomcast_agent_config_ok{node="n1"}', values: 0x20}
      - {series: 'oomcast_agent_config_ok{node="n2"}', values: 1x18 0 0}
      - {series: 'oomcast_agent_skipped_jobs{node="n1"}', values: 12x20}
      - {series: 'oomcast_agent_skipped_jobs{node="n2"}', values: 0x18 3 3}
      - {series: 'oomcast_errors_total{node="n1", part="query"}', values: 0+1x20}
      - {series: 'oomcast_errors_total{node="n2", part="query"}', values: 0x14 1x5}
    alert_rule_test:
      - eval_time: 20m
        alertname: OomcastAgentDown
        exp_alerts:
          - exp_labels: {severity: warning, job: oomcast, instance: n1}
            exp_annotations: {summary: The agent at n1 cannot be scraped}
      - eval_time: 20m
        alertname: OomcastAgentStalled
        exp_alerts:
          - exp_labels: {severity: warning, node: n1}
            exp_annotations: {summary: The agent on n1 has stopped sampling}
      - eval_time: 20m
        alertname: OomcastAgentConfigRefused
        exp_alerts:
          - exp_labels: {severity: warning, node: n1}
            exp_annotations: {summary: The agent on n1 refused its new config; `oomcast config check` says why}
      - eval_time: 20m
        alertname: OomcastAgentSkipsJobs
        exp_alerts:
          - exp_labels: {severity: warning, node: n1}
            exp_annotations: {summary: The agent on n1 leaves jobs unwatched (12); raise agent.max_jobs}
      - eval_time: 20m
        alertname: OomcastKeepsFailing
        exp_alerts:
          - exp_labels: {severity: warning, node: n1, part: query}
            exp_annotations: {summary: oomcast on n1 keeps failing at "query"}
