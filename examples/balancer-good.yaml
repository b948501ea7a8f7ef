# Accepted as it is: seven replicas in zone-a and three in zone-b.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront-a
spec:
  replicas: 7
  selector:
    matchLabels: {app: storefront, zone: a}
  template:
    metadata:
      labels: {app: storefront, zone: a}
    spec:
      containers:
        - name: main
          image: storefront:1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront-b
spec:
  replicas: 3
  selector:
    matchLabels: {app: storefront, zone: b}
  template:
    metadata:
      labels: {app: storefront, zone: b}
    spec:
      containers:
        - name: main
          image: storefront:1
---
apiVersion: balancer.x-k8s.io/v1alpha1
kind: Balancer
metadata:
  name: storefront
spec:
  replicas: 10
  selector:
    matchLabels: {app: storefront}
  targets:
    - name: zone-a
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: storefront-a}
    - name: zone-b
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: storefront-b}
      minReplicas: 1
      maxReplicas: 5
  policy:
    policyName: proportional
    proportions:
      targetProportions: {zone-a: 70, zone-b: 30}
