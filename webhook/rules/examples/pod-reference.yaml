apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      serviceAccountName: shops  # no such account
      containers:
        - name: main
          image: web:1
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: shop}
--- # good
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      serviceAccountName: shop
      containers:
        - name: main
          image: web:1
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: shop}
