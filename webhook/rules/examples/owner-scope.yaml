apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: web-reader
  ownerReferences:
    - apiVersion: apps/v1
      kind: Deployment  # namespaced, and a ClusterRole is not
      name: web
      uid: 5f0c9a52-7c1e-4d55-9d0b-3a1f6b2e8c47
--- # good
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: web-reader
  ownerReferences:
    - apiVersion: v1
      kind: Namespace
      name: shop
      uid: c3a8e610-94bd-4e27-a5f3-61d07b9c2f84
