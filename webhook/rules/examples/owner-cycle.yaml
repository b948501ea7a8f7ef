apiVersion: v1
kind: ConfigMap
metadata:
  name: first
  ownerReferences:
    - apiVersion: v1
      kind: ConfigMap
      name: second  # whose own owner is first
      uid: 9e41b7c6-0d28-4a93-b6f5-82c3d15e7a09
--- # good
apiVersion: v1
kind: ConfigMap
metadata:
  name: first
  ownerReferences:
    - apiVersion: apps/v1
      kind: Deployment
      name: web
      uid: 5f0c9a52-7c1e-4d55-9d0b-3a1f6b2e8c47
