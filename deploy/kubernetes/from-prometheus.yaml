# In place of agent.yaml: forecasts from the series that Prometheus already has. It needs nothing of the host.
apiVersion: v1
kind: Service
metadata:
  name: oomcast-shards
  namespace: oomcast
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: oomcast
    app.kubernetes.io/component: shard
  ports:
    - {name: metrics, port: 9763}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: oomcast-shard
  namespace: oomcast
spec:
  replicas: 2  # change the N of --shard with it
  serviceName: oomcast-shards
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: oomcast
      app.kubernetes.io/component: shard
  template:
    metadata:
      labels:
        app.kubernetes.io/name: oomcast
        app.kubernetes.io/component: shard
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 9763
        runAsGroup: 9763
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: oomcast:local
          args:
            - agent
            - --listen
            - 0.0.0.0:9763
            - --from-prometheus
            - http://prometheus-operated.monitoring.svc:9090
            - --shard
            - $(SHARD)/2
          env:
            - name: SHARD  # Kubernetes sets this label from 1.28 on
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['apps.kubernetes.io/pod-index']
          ports:
            - {name: metrics, containerPort: 9763}
          # Not /healthz: a restart does not bring back a Prometheus that is down.
          livenessProbe:
            tcpSocket: {port: metrics}
            periodSeconds: 30
            failureThreshold: 10
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: state, mountPath: /var/lib/oomcast}
      volumes:
        - name: state
          emptyDir: {sizeLimit: 512Mi}
