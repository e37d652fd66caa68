route:
  receiver: team
  group_by: [alertname, node]
  # A critical alert leaves 15 minutes, so neither the first of a group nor a later one may wait long.
  group_wait: 10s
  group_interval: 1m
  repeat_interval: 4h
  routes:
    - matchers: ['severity="info"']
      receiver: nobody

inhibit_rules:
  # The warning goes on firing under the critical alert, so that a turn for the worse is not sent as "resolved".
  - source_matchers: ['alertname="OomcastMemoryCritical"']
    target_matchers: ['alertname="OomcastMemoryWarning"']
    equal: [node, job_id, resource]

receivers:
  # Until this has a destination, alerts are only shown on Alertmanager's page. For example:
  #   webhook_configs: [{url: "https://hooks.example.com/oomcast"}]
  - name: team
  - name: nobody
