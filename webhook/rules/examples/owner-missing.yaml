apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  ownerReferences:
    - apiVersion: apps/v1
      kind: Deployment
      name: web
      uid: 0b6e1d34-52aa-4f09-8c11-97d2c40e5a63  # from before web was recreated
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
