apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tensorwire
spec:
  maxUnavailable: 1
  # A replica that serves nothing must not block the draining of its node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tensorwire
