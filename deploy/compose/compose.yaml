# One machine's agent, with Prometheus, Alertmanager and Grafana. See docs/deploying.md.
name: oomcast

services:
  agent:
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    image: oomcast:local
    pull_policy: build
    command: [agent, --config, /etc/oomcast/config.toml]
    pid: host
    cgroup: host
    uts: host  # for the label `node`
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    mem_limit: 512m
    volumes:
      - ./agent.toml:/etc/oomcast/config.toml:ro
      - /sys/fs/cgroup:/host/sys/fs/cgroup:ro
      - /etc/passwd:/etc/passwd:ro  # for the label `user`
      - agent:/var/lib/oomcast
    ports: ["127.0.0.1:9763:9763"]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.enable-remote-write-receiver  # for `oomcast run --remote-write`
    volumes:
      - ../prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/rules.yml:/etc/prometheus/rules.yml:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

  alertmanager:
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
    volumes:
      - ../prometheus/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager
    ports: ["127.0.0.1:9093:9093"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose a password for the user admin}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/oomcast.json
    volumes:
      - ../grafana/datasource.yml:/etc/grafana/provisioning/datasources/oomcast.yml:ro
      - ../grafana/provider.yml:/etc/grafana/provisioning/dashboards/oomcast.yml:ro
      - ../grafana/dashboard.json:/etc/grafana/dashboards/oomcast.json:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]
    restart: unless-stopped

volumes:
  agent:
  prometheus:
  alertmanager:
  grafana:
