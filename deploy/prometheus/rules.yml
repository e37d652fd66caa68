groups:
  - name: oomcast-jobs
    rules:
      # These two have no `for`, since oomcast has already waited for the forecast to hold.
      - alert: OomcastMemoryWarning
        expr: oomcast_alert_level >= 2
        labels:
          severity: warning
        annotations: &forecast
          summary: >-
            {{ $labels.job_id }} on {{ $labels.node }} runs out of
            {{ if eq $labels.resource "job" }}host{{ else }}{{ $labels.resource }}{{ end }} memory
            {{- with printf "oomcast_memory_time_left_seconds{node=%q, job_id=%q, resource=%q}"
            $labels.node $labels.job_id $labels.resource | query }}
            in about {{ . | first | value | humanizeDuration }}{{ end }}

      - alert: OomcastMemoryCritical
        expr: oomcast_alert_level >= 3
        labels:
          severity: critical
        annotations: *forecast

      # increase() alone misses a series whose first sample has the kill, and an instant selector misses a pushed one,
      # which goes stale right after it. increase() adds the container that restarts and is killed again.
      - alert: OomcastJobOomKilled
        expr: |
          max_over_time(oomcast_job_oom_kills_total[10m]) > (
            last_over_time(oomcast_job_oom_kills_total[6h] offset 10m)
            or 0 * max_over_time(oomcast_job_oom_kills_total[10m])
          )
          or increase(oomcast_job_oom_kills_total[10m]) > 0
        labels:
          severity: critical
        annotations:
          summary: The kernel killed a process of {{ $labels.job_id }} on {{ $labels.node }} for lack of memory

      - alert: OomcastKnownLeak
        expr: oomcast_leak_seen_in_jobs > 0
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.job_id }} on {{ $labels.node }} has a leak that other jobs had ({{ $value }})"

      - alert: OomcastLeakUnlikePeers
        expr: oomcast_leak_unlike_peers > 0
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.job_id }} on {{ $labels.node }} leaks, and most of its peers do not"

  - name: oomcast-agents
    rules:
      - alert: OomcastAgentDown
        expr: up{job="oomcast"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The agent at {{ $labels.instance }} cannot be scraped

      # The minute allows for the age of the scrape, and for clocks that differ.
      - alert: OomcastAgentStalled
        expr: time() - oomcast_agent_last_round_timestamp_seconds > 3 * oomcast_agent_interval_seconds + 60
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: The agent on {{ $labels.node }} has stopped sampling

      - alert: OomcastAgentConfigRefused
        expr: oomcast_agent_config_ok == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The agent on {{ $labels.node }} refused its new config; `oomcast config check` says why

      - alert: OomcastAgentSkipsJobs
        expr: oomcast_agent_skipped_jobs > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The agent on {{ $labels.node }} leaves jobs unwatched ({{ $value }}); raise agent.max_jobs

      # `for` is longer than the range, so that one failure is not enough.
      - alert: OomcastKeepsFailing
        expr: increase(oomcast_errors_total[10m]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: oomcast on {{ $labels.node }} keeps failing at "{{ $labels.part }}"
