# Turns the corpus on the claim `corpus` into a feed on the claim `feed`, a file for each shard.
# The ConfigMap `mappings` has items.toml and its schema. docs/clusters.md has the commands.
apiVersion: batch/v1
kind: Job
metadata:
  name: tensorwire-feed
spec:
  completionMode: Indexed
  # SHARDS below must be the same number, or documents would be left out.
  completions: 16
  parallelism: 4
  # A shard's file appears whole or not at all, so a shard is safe to run again.
  backoffLimitPerIndex: 2
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
      # Bad usage is the same in every shard.
      - action: FailJob
        onExitCodes:
          operator: In
          values: [2]
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      volumes:
        - name: corpus
          persistentVolumeClaim:
            claimName: corpus
            readOnly: true
        - name: feed
          persistentVolumeClaim:
            claimName: feed
        - name: mappings
          configMap:
            name: mappings
        # For a compressed file of Parquet or Arrow, which is unpacked first.
        - name: scratch
          emptyDir: {}
      containers:
        - name: feed
          image: tensorwire
          args:
            - feed
            - /corpus
            - --mapping=/mappings/items.toml
            - --shard=$(SHARD)/$(SHARDS)
            - --output=/feed/part-$(SHARD).jsonl
            # With no CPU limit, the default is a thread for each of the node's CPUs.
            - --threads=2
          env:
            - name: SHARD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
            - name: SHARDS
              value: "16"
          resources:
            requests:
              cpu: "2"
              memory: 1Gi
            limits:
              # The command's 512 MiB, and room for Parquet's pages.
              memory: 1Gi
          volumeMounts:
            - name: corpus
              mountPath: /corpus
              readOnly: true
            - name: feed
              mountPath: /feed
            - name: mappings
              mountPath: /mappings
            - name: scratch
              mountPath: /tmp
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
