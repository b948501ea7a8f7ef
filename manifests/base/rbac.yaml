# The webhook reads with the built-in `view` role, which leaves Secrets out, and its own in roles.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: draftmark-view
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects:
  - {kind: ServiceAccount, name: draftmark, namespace: draftmark-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: draftmark
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: draftmark}
subjects:
  - {kind: ServiceAccount, name: draftmark, namespace: draftmark-system}
