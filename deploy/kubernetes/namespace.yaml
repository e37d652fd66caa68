apiVersion: v1
kind: Namespace
metadata:
  name: oomcast
  labels:
    # The baseline standard forbids hostPID and hostPath.
    pod-security.kubernetes.io/enforce: privileged
---
# The agents report on the jobs of every namespace, so only Prometheus's namespace may connect to them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: oomcast
  namespace: oomcast
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: oomcast
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: 9763
