# For the Prometheus Operator. Add the labels that your Prometheus's podMonitorSelector asks for.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: oomcast
  namespace: oomcast
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: oomcast
  podMetricsEndpoints:
    - port: metrics
      interval: 15s
      honorLabels: true
      relabelings:
        # Otherwise a job outside any pod would be labelled with the agent's.
        - action: labeldrop
          regex: namespace|pod|container
        # A pod's address changes when it is replaced, which would start every series and alert anew.
        - sourceLabels: [__meta_kubernetes_pod_node_name]
          targetLabel: instance
        - sourceLabels: [__meta_kubernetes_pod_name]
          regex: (oomcast-shard-\d+)
          targetLabel: instance
