# One standing trace on every node, written to the pod's log as JSON lines. Put in your registry
# and your spec; docs/fleets.md has the rest.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: varsnoop
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: varsnoop
  template:
    metadata:
      labels:
        app.kubernetes.io/name: varsnoop
    spec:
      # Without this, every task outside the pod has the ID 0.
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: varsnoop
          image: REGISTRY/varsnoop:0.1.0
          args:
            - --json
            - --wall-clock
            - --rate=100
            - exec=sys_execve file=$arg1:string $uid
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # Some kernels and specs need SYS_ADMIN too; see docs/production.md.
              add: [BPF, PERFMON]
