# An agent on each GPU node. It never calls the Kubernetes API, so it has no token and no role.
apiVersion: v1
kind: ConfigMap
metadata:
  name: oomcast-agent
  namespace: oomcast
data:
  config.toml: |
    [agent]
    listen = "0.0.0.0:9763"

    [prometheus]
    url = "http://prometheus-operated.monitoring.svc:9090"
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: oomcast-agent
  namespace: oomcast
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: oomcast
      app.kubernetes.io/component: agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: oomcast
        app.kubernetes.io/component: agent
    spec:
      # NVIDIA's GPU Operator makes this class and this label. For nodes without GPUs, remove both.
      runtimeClassName: nvidia
      nodeSelector:
        # The agent keeps the driver open. The operator changes this label to remove the pod for a driver upgrade or a
        # MIG change. Before GPU Operator 26.7 there is no such label: use nvidia.com/gpu.deploy.dcgm-exporter.
        nvidia.com/gpu.deploy.client: "true"
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      hostPID: true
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
          args: [agent, --node, $(NODE_NAME), --config, /etc/oomcast/config.toml]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            # Shows every GPU. A request for nvidia.com/gpu would take one from the jobs.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
          ports:
            - {name: metrics, containerPort: 9763}
          # There is no readiness probe, since an unhealthy agent's metrics say what is wrong with it.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 5
            failureThreshold: 10
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/oomcast, readOnly: true}
            - {name: cgroups, mountPath: /host/sys/fs/cgroup, readOnly: true}
            - {name: pod-names, mountPath: /var/log/containers, readOnly: true}
            - {name: state, mountPath: /var/lib/oomcast}
      volumes:
        - name: config
          configMap: {name: oomcast-agent}
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        # Links whose names give each container's pod. The logs that they point to are not mounted.
        - name: pod-names
          hostPath: {path: /var/log/containers, type: Directory}
        - name: state
          emptyDir: {sizeLimit: 512Mi}
