global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: oomcast  # OomcastAgentDown and the dashboard look for this name
    honor_labels: true
    static_configs:
      - targets: ["agent:9763"]
