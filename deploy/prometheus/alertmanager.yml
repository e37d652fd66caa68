route:
  receiver: team
  group_by: [alertname, node]
  # A critical alert means that 15 minutes are left, so no alert may wait long for its group.
  group_wait: 10s
  group_interval: 1m
  repeat_interval: 4h
  routes:
    - matchers: ['severity="info"']
      receiver: nobody

inhibit_rules:
  # The warning goes on firing under the critical alert, so that an escalation is not sent as "resolved".
  - source_matchers: ['alertname="OomcastMemoryCritical"']
    target_matchers: ['alertname="OomcastMemoryWarning"']
    equal: [node, job_id, resource]

receivers:
  # Until this has a destination, alerts are only shown on Alertmanager's page. For example:
  #   webhook_configs: [{url: "https://hooks.example.com/oomcast"}]
  - name: team
  - name: nobody
