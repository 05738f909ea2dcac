# This folder as the ConfigMap that deploy/kubernetes mounts.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: tensorwire-mappings
    files:
      - passage.sd
      - passages.toml
    options:
      # The server follows a change by itself, so no pod need be replaced.
      disableNameSuffixHash: true
