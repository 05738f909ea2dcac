apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - services.yaml
  - autoscaler.yaml
  - disruption-budget.yaml
  # Put your own application's folder here.
  - ../../examples/app
labels:
  - pairs:
      app.kubernetes.io/name: tensorwire
    includeSelectors: true
