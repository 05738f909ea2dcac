apiVersion: apps/v1
kind: Deployment
metadata:
  name: tensorwire
spec:
  # No replica count: each apply would undo the autoscaler's.
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      # The Services would otherwise add TENSORWIRE_* variables, which is where settings are read from.
      enableServiceLinks: false
      # The drain delay, the drain timeout, and time to send the last spans.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: tensorwire
      volumes:
        - name: mappings
          configMap:
            name: tensorwire-mappings
        # For large transposes. On the node's disk, since one in memory would count towards the limit.
        - name: spill
          emptyDir: {}
      containers:
        - name: tensorwire
          image: tensorwire
          ports:
            - name: grpc
              containerPort: 50051
            - name: admin
              containerPort: 9464
          env:
            - name: TENSORWIRE_MAPPINGS
              value: /mappings
            # With no CPU limit, the default is a thread for each of the node's CPUs.
            - name: TENSORWIRE_THREADS
              value: "2"
            - name: TENSORWIRE_MEMORY_BUDGET
              value: 256MiB
            - name: TENSORWIRE_SPILL_BUDGET
              value: 8GiB
            - name: TENSORWIRE_MAX_CONNECTIONS
              value: "512"
            # Clients look for new replicas only when they reconnect.
            - name: TENSORWIRE_MAX_CONNECTION_AGE
              value: 1m
            # SIGTERM comes before proxies and DNS have dropped the pod.
            - name: TENSORWIRE_DRAIN_DELAY
              value: 10s
            - name: TENSORWIRE_DRAIN_TIMEOUT
              value: 20s
          resources:
            requests:
              cpu: "1"
              # The spill budget. Files with no name are not seen by a limit, so the server keeps to it.
              ephemeral-storage: 8Gi
              memory: 640Mi
            limits:
              # The budget, 128 MiB for the process, and 0.5 MiB for each connection's socket buffers.
              memory: 640Mi
          volumeMounts:
            # With no subPath, which would hide changes.
            - name: mappings
              mountPath: /mappings
            - name: spill
              mountPath: /tmp
          startupProbe:
            grpc:
              port: 50051
            periodSeconds: 1
            failureThreshold: 30
          readinessProbe:
            grpc:
              port: 50051
              service: tensorwire.v1.CodecService
            periodSeconds: 5
            timeoutSeconds: 3
          # Not gRPC: a replica at its connection cap refuses that probe, and is full rather than dead.
          livenessProbe:
            httpGet:
              port: admin
              path: /healthz
            periodSeconds: 10
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
