apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - roles.yaml
  - rbac.yaml
  - certificates.yaml
  - flow-control.yaml
  - server.yaml
  - audit.yaml
  - webhooks.yaml
labels:
  - pairs:
      app.kubernetes.io/name: draftmark
