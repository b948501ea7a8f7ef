apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  ownerReferences:
    - apiVersion: v1  # Deployments are in apps/v1
      kind: Deployment
      name: web
      uid: 5f0c9a52-7c1e-4d55-9d0b-3a1f6b2e8c47
--- # good
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  ownerReferences:
    - apiVersion: apps/v1
      kind: Deployment
      name: web
      uid: 5f0c9a52-7c1e-4d55-9d0b-3a1f6b2e8c47
