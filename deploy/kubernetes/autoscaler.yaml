apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: tensorwire
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: tensorwire
  minReplicas: 2
  maxReplicas: 10
  # Not memory: the allocator keeps freed pages, so that figure stays high after the load has gone.
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 70
