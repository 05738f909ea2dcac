apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - services.yaml
  - autoscaler.yaml
  - disruption-budget.yaml
labels:
  - pairs:
      app.kubernetes.io/name: tensorwire
    includeSelectors: true
