apiVersion: 1
providers:
  - name: oomcast
    type: file
    options:
      path: /etc/grafana/dashboards
