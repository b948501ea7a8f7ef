# Accepted with a warning. The Deployment would stay at 4/10, with the reason in a ReplicaSet's events.
apiVersion: v1
kind: Namespace
metadata:
  name: search
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: team
  namespace: search
spec:
  hard: {requests.cpu: 4}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: indexer
  namespace: search
spec:
  replicas: 10
  selector:
    matchLabels: {app: indexer}
  template:
    metadata:
      labels: {app: indexer}
    spec:
      containers:
        - name: main
          image: indexer:1
          resources:
            requests: {cpu: 1}
